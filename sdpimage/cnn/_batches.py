"""What training is fed: batches of whatever the frozen layers make of the images."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.utils.data import Dataset

from ._checks import Images
from ._inputs import map_images

#: The most that is kept of the frozen layers' output.
MAX_CACHE_BYTES = 400 * 10**6

Batch = tuple[dict[str, Tensor], Tensor]


class FrozenOutputs:
    """The output of `function` for any rows of the images, on the device.

    With `keep`, as many as the cache holds are computed once. The rest are computed
    each time that they are asked for.
    """

    def __init__(
        self,
        function: Callable[[Tensor], Tensor],
        images: Images,
        device: torch.device,
        n_pixels: int,
        *,
        keep: bool,
        verbose: int = 0,
    ) -> None:
        self.images = images
        self.map = partial(map_images, function, device=device, n_pixels=n_pixels)
        self.kept = torch.empty(0)
        if keep:
            count = MAX_CACHE_BYTES // self._compute(np.arange(1)).nbytes
            self.kept = self.map(images[:count], verbose=verbose)

    def _compute(self, rows: NDArray[np.intp]) -> Tensor:
        return self.map(self.images[rows])

    def __getitem__(self, rows: NDArray[np.intp]) -> Tensor:
        is_kept = rows < len(self.kept)
        if is_kept.all():
            return self.kept[rows]
        if not is_kept.any():
            return self._compute(rows)
        outputs = self.kept[rows * is_kept]
        outputs[torch.from_numpy(~is_kept)] = self._compute(rows[~is_kept])
        return outputs


@dataclass(frozen=True)
class Targets:
    """What to learn for each image, and its weight in the loss."""

    #: Indices of classes, or a standardised column of numbers.
    values: NDArray[np.number]
    weights: NDArray[np.float32]

    def __getitem__(self, rows: NDArray[np.intp]) -> "Targets":
        return Targets(self.values[rows], self.weights[rows])


@dataclass(frozen=True)
class TrainingRows(Dataset[Batch]):
    """Some `rows` of the inputs, fetched a batch at a time so that none is copied."""

    #: Where the inputs join `PlaneNet`: "maps" or "features".
    entry: str
    inputs: FrozenOutputs | Tensor
    targets: Targets
    rows: NDArray[np.intp]

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: NDArray[np.intp]) -> Batch:
        rows = self.rows[index]
        targets = self.targets[rows]
        inputs = {
            self.entry: self.inputs[rows],
            "weight": torch.from_numpy(targets.weights),
        }
        return inputs, torch.from_numpy(targets.values)


class Batches:
    """Batches of even size, shuffled by `rng` if there is one."""

    def __init__(
        self,
        dataset: TrainingRows,
        batch_size: int,
        rng: np.random.Generator | None = None,
    ) -> None:
        self.dataset, self.batch_size, self.rng = dataset, batch_size, rng

    def __len__(self) -> int:
        # BatchNorm cannot learn from one sample, so leave none over.
        most = len(self.dataset) // min(self.batch_size, 2)
        return max(1, min(-(-len(self.dataset) // self.batch_size), most))

    def __iter__(self) -> Iterator[Batch]:
        count = len(self.dataset)
        order = np.arange(count) if self.rng is None else self.rng.permutation(count)
        return (self.dataset[batch] for batch in np.array_split(order, len(self)))
