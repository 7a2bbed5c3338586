"""The three ways to train: the head, the top of the backbone, or all of it."""

from contextlib import nullcontext
from copy import deepcopy
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np
import torch
from numpy.typing import NDArray
from skorch.helper import predefined_split
from torch import Tensor, nn

from .._numeric import spread
from ._augment import augment
from ._backbones import black_maps, load_stages, suits_16_bits
from ._base import Wanted
from ._batches import Batches, FrozenOutputs, Targets, TrainingRows
from ._checks import Images
from ._devices import choose_device, choose_dtype, own_precision, seeded
from ._frozen import FrozenStages
from ._inputs import chunk_pixels, to_grey
from ._module import Head, PlaneNet, batch_norms
from ._net import KeepBest, Net, Progress, copy_callbacks, make_net
from ._uncut import Uncut

if TYPE_CHECKING:
    from ._supervised import SupervisedCNN

_SGD = {"optimizer": torch.optim.SGD, "optimizer__momentum": 0.9}
_OPTIMIZERS: dict[str, dict[str, object]] = {
    "sgdm": {**_SGD, "optimizer__fused": True},
    "adam": {"optimizer": torch.optim.Adam, "optimizer__fused": True},
    "rmsprop": {"optimizer": torch.optim.RMSprop, "optimizer__alpha": 0.9},
}
_AUTO_LR = {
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


class Trainer:
    """Train a `PlaneNet` on images, as an estimator's checked parameters say."""

    def __init__(
        self, settings: "SupervisedCNN", size: tuple[int, ...], seed: int
    ) -> None:
        self.settings, self.size, self.seed = settings, size, seed
        self.rng = np.random.default_rng(seed)
        self.device = choose_device(settings.device)
        self.callbacks = copy_callbacks(settings.callbacks)
        if settings.verbose:
            self.callbacks.append(Progress())
        if settings.early_stopping:
            patience = settings.n_iter_no_change
            self.callbacks.append(KeepBest(patience=patience, load_best=True))

    def fit(
        self,
        images: Images,
        targets: Targets,
        rows: NDArray[np.intp],
        valid_rows: NDArray[np.intp],
        start: PlaneNet | NDArray[np.float64],
    ) -> Net:
        """Return the trained net, on the CPU and holding none of the data.

        It starts from a copy of a trained module, or from the bias of a new head.
        """
        is_warm = isinstance(start, PlaneNet)
        with own_precision(self.device), torch.enable_grad():
            module = self._build(start, n_planes=images.shape[1])
            # Only a network that is not in the table may have dropout.
            may_draw = isinstance(module.stages[0], Uncut)
            with seeded(self.seed) if may_draw else nullcontext():
                entry = "maps" if module.tuned else "features"
                plain, varied = self._frozen_outputs(module, images)
                train = TrainingRows(entry, varied, targets, rows)
                valid = TrainingRows(entry, plain, targets, valid_rows)
                if not is_warm:
                    self._start_head(module, train)
                net = self._train(
                    module, train, valid, self._choose_lr(is_warm=is_warm)
                )
                if module.learn_statistics and not self.settings.early_stopping:
                    self._measure_statistics(module, train)
                return self._release(net, train)

    def _build(self, start: PlaneNet | NDArray[np.float64], n_planes: int) -> PlaneNet:
        settings = self.settings
        if isinstance(start, PlaneNet):
            stages, head = deepcopy((start.stages.eval(), start.head))
        else:
            stages = load_stages(
                settings.backbone, settings.weights, self.size, seed=self.seed
            )
            kernel_size = int(settings.head_kernel_size)
            n_channels = n_planes * black_maps(stages, self.size)[-1].shape[1]
            head = Head(n_channels * kernel_size**2, torch.tensor(start), kernel_size)
        n_frozen = self._unfreeze(stages)
        # A few tools' images make worse statistics than ImageNet's, unless the layers
        # before them change too. A warm start may bring only a few, of one class.
        is_new = settings.train == "all" and not isinstance(start, PlaneNet)
        module = PlaneNet(
            stages,
            head,
            n_frozen=n_frozen,
            learn_statistics=is_new and settings.batch_size > 1,
            learning_dtype=self._dtype(learns=True),
        )
        return module.to(self.device)

    def _unfreeze(self, stages: nn.Sequential) -> int:
        """Mark what learns, and return how many leading parts have none of it."""
        mode, last = self.settings.train, stages[-1]
        if mode != "top":
            stages.requires_grad_(mode == "all")
            return 0 if mode == "all" else len(stages)
        black = torch.zeros(1, 1, *self.size, dtype=torch.float32)
        top = (
            last.top_parameters(black) if isinstance(last, Uncut) else last.parameters()
        )
        stages.requires_grad_(False)
        for parameter in top:
            parameter.requires_grad_()
        for norm in batch_norms(last):
            norm.requires_grad_(False)
        return len(stages) - 1

    def _dtype(self, *, learns: bool) -> torch.dtype:
        is_robust = suits_16_bits(self.settings.backbone)
        return choose_dtype(
            self.settings.precision,
            self.device,
            self.size,
            is_robust=is_robust,
            learns=learns,
        )

    def _frozen_outputs(
        self, module: PlaneNet, images: Images
    ) -> tuple[FrozenOutputs, FrozenOutputs]:
        """Return the frozen layers' output for validation, and for training."""
        stages, n_pixels = None, chunk_pixels(self.device)
        if module.frozen:
            dtype = self._dtype(learns=False)
            wanted = Wanted((-1,), not module.tuned and module.head.needs_only_means)
            stages = FrozenStages(module.frozen, self.size, self.device, dtype, wanted)
            n_pixels = stages.chunk_pixels

        def frozen(batch: Tensor) -> Tensor:
            maps = to_grey(batch) if stages is None else stages(batch)[-1]
            if module.tuned:
                return maps.unflatten(0, batch.shape[:2])
            return module.head.pool(maps, len(batch))

        keep = stages is not None and not self.settings.augment
        source = images, self.device, n_pixels
        plain = FrozenOutputs(frozen, *source, keep=keep, verbose=self.settings.verbose)
        if not self.settings.augment:
            return plain, plain
        generator = torch.Generator().manual_seed(int(self.rng.integers(2**63)))

        def augmented(batch: Tensor) -> Tensor:
            return frozen(augment(to_grey(batch).view_as(batch), generator))

        return plain, FrozenOutputs(augmented, *source, keep=False)

    def _start_head(self, module: PlaneNet, train: TrainingRows) -> None:
        """Scale the head to the features and, before tuning the top, train it alone."""
        adaptive = self.settings.optimizer != "sgdm" or self.settings.train == "top"
        if module.learn_statistics:
            features = self._measure_statistics(module, train)
            module.head.standardise(features, adaptive=adaptive)
            return
        count = min(len(train), max(2, _MAX_SAMPLE_BYTES // module.head.mean.nbytes))
        sample = replace(train, rows=train.rows[spread(count, len(train))])
        features = self._find_features(module, sample)
        module.head.standardise(features, adaptive=adaptive)
        if self.settings.train == "top":
            net = self._make_net(
                module,
                **_OPTIMIZERS["adam"],
                lr=_AUTO_LR["head"]["adam"],
                max_epochs=_WARM_UP_EPOCHS,
                train_split=None,
                verbose=0,
            )
            targets = train.targets[sample.rows]
            examples = TrainingRows("features", features, targets, np.arange(count))
            net.fit(examples, None)

    @torch.no_grad()
    def _find_features(self, module: PlaneNet, examples: TrainingRows) -> Tensor:
        to_features = module.to_features if examples.entry == "maps" else nn.Identity()
        features = module.head.mean.new_empty((len(examples), len(module.head.mean)))
        for start in range(0, len(examples), self.settings.batch_size):
            batch = slice(start, start + self.settings.batch_size)
            features[batch] = to_features(examples.inputs[examples.rows[batch]])
        return features

    def _measure_statistics(self, module: PlaneNet, train: TrainingRows) -> Tensor:
        """Set BatchNorm's statistics from a sample, and return the sample's features.

        Their running means lag behind the weights, far behind on a small data set.
        """
        norms = batch_norms(module)
        momenta = [norm.momentum for norm in norms]
        for norm in norms:
            norm.reset_running_stats()
            norm.momentum = None
        batches = Batches(train, self.settings.batch_size, self.rng)
        sample = islice(batches, max(1, _N_FOR_STATISTICS // self.settings.batch_size))
        module.train()
        with torch.no_grad():
            features = [module.to_features(x["maps"]) for x, _ in sample]
        for norm, momentum in zip(norms, momenta, strict=True):
            norm.momentum = momentum
        return torch.cat(features)

    def _choose_lr(self, *, is_warm: bool) -> float:
        settings, mode = self.settings, self.settings.train
        if not isinstance(settings.lr, str):
            return float(settings.lr)
        if mode == "all" and is_warm:
            # With BatchNorm's statistics fixed, nothing takes back a large step.
            mode = "top"
        elif mode == "all" and settings.weights is None:
            # From scratch, every layer is as new as a head.
            mode = "head"
        return _AUTO_LR[mode][settings.optimizer]

    def _train(
        self, module: PlaneNet, train: TrainingRows, valid: TrainingRows, lr: float
    ) -> Net:
        settings = self.settings
        head_lr = lr * (_NEW_HEAD_SPEED if settings.train == "all" else 1)
        net = self._make_net(
            module,
            **_OPTIMIZERS[settings.optimizer],
            optimizer__param_groups=[("head.*", {"lr": head_lr})],
            lr=lr,
            max_epochs=int(settings.max_epochs),
            train_split=predefined_split(valid) if valid else None,
            callbacks=self.callbacks,
            verbose=settings.verbose > 1,
        )
        return net.fit(train, None)

    def _make_net(self, module: PlaneNet, **options: object) -> Net:
        return make_net(
            module,
            batch_size=int(self.settings.batch_size),
            iterator_train=Batches,
            iterator_train__rng=self.rng,
            iterator_valid=Batches,
            device=self.device,
            **options,
        )

    def _release(self, net: Net, train: TrainingRows) -> Net:
        # No batch has yet seen what the last step did to the weights.
        net.validation_step(next(iter(Batches(train, self.settings.batch_size))))
        net.module_.zero_grad()
        net.module_.cpu()
        net.optimizer_.state.clear()
        net.device, net.train_split = "cpu", None
        # Otherwise skorch pickles the weights twice, as `module` and as `module_`.
        net.module = PlaneNet
        return net
