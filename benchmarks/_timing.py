"""Timing work beside a rival, and printing the rows of the table."""

from dataclasses import dataclass
from time import perf_counter

import numpy as np

HEADER = (
    "| Work | sdpimage, ms | Rival | Rival, ms | Ratio | Target |\n"
    "|---|--:|---|--:|--:|--:|"
)


@dataclass(frozen=True)
class Row:
    work: str
    ours: float
    rival: str
    theirs: float
    target: float | None = None

    @property
    def met(self):
        return self.target is None or self.theirs / self.ours >= self.target

    def __str__(self):
        target = f"{self.target:,g}×" if self.target else ""
        cells = (
            self.work,
            figure(self.ours * 1e3),
            self.rival,
            figure(self.theirs * 1e3),
            f"{figure(self.theirs / self.ours)}×",
            target + ("" if self.met else " MISSED"),
        )
        return f"| {' | '.join(cells)} |"


def figure(value):
    return f"{float(f'{value:.3g}'):,.10g}"


def seconds(function, repeats=5):
    """Return the shortest of several runs."""
    times = []
    for _ in range(repeats):
        start = perf_counter()
        function()
        times.append(perf_counter() - start)
    return min(times)


def seconds_in_turns(functions, rounds):
    """Return each one's shortest time. Taking turns evens out a busy machine.

    Each runs twice in its turn, since the threads of the one before may still spin.
    """
    times = [[seconds(function, 2) for function in functions] for _ in range(rounds)]
    return np.min(times, axis=0).tolist()


def signals(count, n_channels, length, dtype="float32"):
    """Return simulated windows: a noisy tone on an offset, in 12-bit counts."""
    rng = np.random.default_rng(count + length)
    windows = rng.standard_normal((count, n_channels, length), np.float32)
    pitch = rng.uniform(0.05, 0.5, (count, n_channels, 1)).astype(np.float32)
    windows += 3 * np.sin(pitch * np.arange(length, dtype=np.float32))
    return (200 * windows + 500).astype(dtype)


def describe(windows):
    return f"{' × '.join(f'{size:,}' for size in windows.shape)} {windows.dtype}"
