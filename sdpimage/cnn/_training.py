"""The three ways to train: the head, the top of the backbone, or all of it."""

from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from skorch.helper import predefined_split
from torch import Tensor, nn

from .._numeric import spread
from ._augment import augment
from ._batches import Batches, Examples, Outputs, Targets
from ._fused import fuse
from ._inputs import to_grey, to_tensor
from ._module import Head, PlaneNet
from ._net import Net

#: The backbone's stages that stay frozen in each mode.
N_FROZEN = {"head": 4, "top": 3, "all": 0}
OPTIMIZERS: dict[str, tuple[type[torch.optim.Optimizer], dict[str, Any]]] = {
    "sgdm": (torch.optim.SGD, {"momentum": 0.9, "fused": True}),
    "adam": (torch.optim.Adam, {"fused": True}),
    "rmsprop": (torch.optim.RMSprop, {"alpha": 0.9}),
}
AUTO_LR = {
    "head": {"sgdm": 1e-3, "adam": 1e-3, "rmsprop": 1e-3},
    "top": {"sgdm": 1e-4, "adam": 1e-5, "rmsprop": 1e-5},
    "all": {"sgdm": 1e-3, "adam": 1e-4, "rmsprop": 1e-4},
}

_WARM_UP_EPOCHS = 20
# A head that starts from nothing has further to go than pretrained layers.
_NEW_HEAD_SPEED = 10
# The head is scaled, and warmed up, on no more features than this.
_MAX_SAMPLE_BYTES = 100 * 10**6
# Enough images to measure a mean and a variance on.
_N_FOR_STATISTICS = 512


@dataclass(frozen=True)
class Trainer:
    """Train a `PlaneNet` on images, given checked settings."""

    mode: str
    optimizer: str
    lr: float
    batch_size: int
    max_epochs: int
    kernel_size: int
    augment: bool
    #: Whether a callback chooses the final weights by their validation loss.
    keeps_best: bool
    callbacks: list[Any]
    device: torch.device
    rng: np.random.Generator
    verbose: int

    def fit(
        self,
        stages: nn.Sequential,
        images: NDArray[Any],
        targets: Targets,
        rows: NDArray[np.intp],
        valid_rows: NDArray[np.intp],
    ) -> Net:
        """Return the trained net, on the CPU and holding none of the data."""
        module = self._build(stages, images, targets, rows)
        entry = "features" if self.mode == "head" else "maps"
        plain, varied = self._frozen_outputs(module, images)
        train = Examples(entry, varied, targets, rows)
        self._start_head(module, train)
        net = self._train(module, train, Examples(entry, plain, targets, valid_rows))
        if module.learn_statistics and not self.keeps_best:
            self._measure_statistics(module, train)
        return self._release(net, train)

    def _build(
        self,
        stages: nn.Sequential,
        images: NDArray[Any],
        targets: Targets,
        rows: NDArray[np.intp],
    ) -> PlaneNet:
        n_classes, trained = targets.labels.max() + 1, targets[rows]
        priors = np.bincount(trained.labels, trained.weights, n_classes) / len(rows)
        n_channels = stages(to_grey(to_tensor(images[:1, :1]))).shape[1]
        head = Head(
            images.shape[1] * n_channels, torch.tensor(priors), self.kernel_size
        )
        # A few tools' images make worse statistics than ImageNet's, unless the layers
        # before them change too.
        learn_statistics = self.mode == "all" and self.batch_size > 1
        module = PlaneNet(
            stages,
            head,
            n_frozen=N_FROZEN[self.mode],
            learn_statistics=learn_statistics,
        )
        return module.to(self.device)

    def _frozen_outputs(
        self, module: PlaneNet, images: NDArray[Any]
    ) -> tuple[Outputs, Outputs]:
        """Return the frozen layers' output for validation, and for training."""
        if self.mode == "all":
            frozen = module.to_maps
        else:
            fused = fuse(module, self.device)
            frozen = fused.embed if self.mode == "head" else fused.to_maps
        keep = not (self.augment or self.mode == "all")
        plain = Outputs(frozen, images, self.device, keep=keep, verbose=self.verbose)
        if not self.augment:
            return plain, plain
        generator = torch.Generator().manual_seed(int(self.rng.integers(2**63)))

        def augmented(batch: Tensor) -> Tensor:
            return frozen(augment(to_grey(batch).view_as(batch), generator))

        return plain, Outputs(augmented, images, self.device, keep=False)

    def _start_head(self, module: PlaneNet, train: Examples) -> None:
        """Scale the head to the features and, before tuning the top, train it alone."""
        adaptive = self.optimizer != "sgdm" or self.mode == "top"
        if module.learn_statistics:
            features = self._measure_statistics(module, train)
            module.head.standardise(features, adaptive=adaptive)
            return
        count = min(len(train), max(2, _MAX_SAMPLE_BYTES // module.head.mean.nbytes))
        sample = replace(train, rows=train.rows[spread(count, len(train))])
        features = self._find_features(module, sample)
        module.head.standardise(features, adaptive=adaptive)
        if self.mode == "top":
            warm_up = replace(
                self,
                optimizer="adam",
                lr=AUTO_LR["head"]["adam"],
                max_epochs=_WARM_UP_EPOCHS,
                callbacks=[],
                verbose=0,
            )
            targets = train.targets[sample.rows]
            examples = Examples("features", features, targets, np.arange(count))
            warm_up._train(module, examples, None)

    @torch.no_grad()
    def _find_features(self, module: PlaneNet, examples: Examples) -> Tensor:
        to_features = module.to_features if examples.entry == "maps" else nn.Identity()
        features = module.head.mean.new_empty((len(examples), len(module.head.mean)))
        for start in range(0, len(examples), self.batch_size):
            batch = slice(start, start + self.batch_size)
            features[batch] = to_features(examples.inputs[examples.rows[batch]])
        return features

    def _measure_statistics(self, module: PlaneNet, train: Examples) -> Tensor:
        """Set BatchNorm's statistics from a sample, and return the sample's features.

        Their running means lag behind the weights, far behind on a small data set.
        """
        norms = [m for m in module.modules() if isinstance(m, nn.BatchNorm2d)]
        momenta = [norm.momentum for norm in norms]
        for norm in norms:
            norm.reset_running_stats()
            norm.momentum = None
        batches = Batches(train, self.batch_size, self.rng)
        sample = islice(batches, max(1, _N_FOR_STATISTICS // self.batch_size))
        module.train()
        with torch.no_grad():
            features = [module.to_features(x["maps"]) for x, _ in sample]
        for norm, momentum in zip(norms, momenta, strict=True):
            norm.momentum = momentum
        return torch.cat(features)

    def _train(self, module: PlaneNet, train: Examples, valid: Examples | None) -> Net:
        optimizer, options = OPTIMIZERS[self.optimizer]
        head_lr = self.lr * (_NEW_HEAD_SPEED if self.mode == "all" else 1)
        net = Net(
            module,
            criterion=nn.CrossEntropyLoss,
            criterion__reduction="none",
            optimizer=optimizer,
            optimizer__param_groups=[("head.*", {"lr": head_lr})],
            lr=self.lr,
            batch_size=self.batch_size,
            max_epochs=self.max_epochs,
            iterator_train=Batches,
            iterator_train__rng=self.rng,
            iterator_valid=Batches,
            train_split=predefined_split(valid) if valid else None,
            classes=np.arange(len(module.head.bias)),
            callbacks=self.callbacks,
            device=self.device,
            verbose=self.verbose > 1,
            **{f"optimizer__{name}": value for name, value in options.items()},
        )
        return net.fit(train, None)

    def _release(self, net: Net, train: Examples) -> Net:
        # No batch has yet seen what the last step did to the weights.
        net.validation_step(next(iter(Batches(train, self.batch_size))))
        net.module_.zero_grad()
        net.module_.cpu()
        net.optimizer_.state.clear()
        net.device, net.train_split = "cpu", None
        # Otherwise skorch pickles the weights twice, as `module` and as `module_`.
        net.module = PlaneNet
        return net
