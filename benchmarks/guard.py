"""What the guard stops and what it lets through, on groups that it has not seen.

Usage: python benchmarks/guard.py FOLDER, where each subfolder holds a manifest.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import resample_poly

from sdpimage import ToolKFold, make_classifier, read_manifest, read_recording

RNG = np.random.default_rng(0)
SHORTEST_IDLE = 512


def swap_two(signal):
    order, pair = np.arange(len(signal)), RNG.choice(len(signal), 2, replace=False)
    order[pair] = pair[::-1]
    return signal[order]


def noise_like(signal):
    return RNG.normal(
        *(f(signal, 1, keepdims=True) for f in (np.mean, np.std)), signal.shape
    )


FAULTS = {
    "times 9.81": lambda x: x * 9.81,
    "divided by 9.81": lambda x: x / 9.81,
    "two channels swapped": swap_two,
    "twice the rate": lambda x: resample_poly(x, 2, 1, axis=1, padtype="line"),
    "white noise": noise_like,
    "times 2": lambda x: x * 2,
    "sign flipped": lambda x: -x,
}
LAYOUTS = {
    "before": lambda idle, first, second: [idle, first, second],
    "between": lambda idle, first, second: [first, idle, second],
    "after": lambda idle, first, second: [first, second, idle],
}


def idle_stretch(path):
    """Return a file's first or last samples, whichever are still, or else None.

    This is the benchmark's own rule, so that the product does not mark its own work.
    """
    signal = read_recording(path).signal
    ends = signal[:, :SHORTEST_IDLE], signal[:, -SHORTEST_IDLE:]
    idle = min(ends, key=lambda part: np.ptp(part, axis=1).sum())
    return (
        idle if np.min(np.ptp(idle, axis=1) / np.ptp(signal, axis=1)) < 0.05 else None
    )


def with_idle(layout, signal, idle):
    """Return the cut with four times as much idling."""
    size = 4 * signal.shape[1]
    long_idle = np.pad(idle, [(0, 0), (0, size - idle.shape[1])], mode="symmetric")
    return np.hstack(layout(long_idle, *np.array_split(signal, 2, axis=1)))


def judge_fold(model, cuts, y, idles):
    """Yield a row's name, and for each recording whether it counts in that row."""
    sound = model.judge(cuts, withhold=False)
    is_dead, is_stopped = sound.message.str.contains("looks dead"), sound.status != "ok"
    yield "withheld: all cuts", is_stopped
    yield "withheld: without a dead channel", is_stopped[~is_dead]
    for label in np.unique(y):
        yield f"withheld: {label}", is_stopped[~is_dead & (y == label)]
    yield "called not cutting", sound.status == "not cutting"
    for name, fault in FAULTS.items():
        if fault is not swap_two or cuts[0].n_channels > 1:
            faulty = [cut.replace(signal=fault(cut.signal)) for cut in cuts]
            yield f"stopped: {name}", model.judge(faulty).status != "ok"
    rows = [row for row, idle in enumerate(idles) if idle is not None]
    if rows:
        yield "stopped: idle", model.judge([idles[row] for row in rows]).status != "ok"
        for name, layout in LAYOUTS.items():
            padded = [with_idle(layout, cuts[row].signal, idles[row]) for row in rows]
            verdicts = model.judge(padded).verdict.to_numpy()
            clean = sound.verdict.where(~is_stopped, None).to_numpy()[rows]
            yield (
                f"same verdict: idle {name}",
                pd.Series(verdicts.astype(str) == clean.astype(str)),
            )


def measure(folder):
    data = read_manifest(folder).load()
    has_idle = "start" in pd.read_csv(folder / "manifest.csv")
    idles = [
        idle_stretch(folder / r.name) if has_idle else None for r in data.recordings
    ]
    rows = {}
    for train, test in ToolKFold().split(data.recordings, data.y):
        model = make_classifier().fit(
            [data.recordings[i] for i in train], data.y[train]
        )
        cuts, own_idles = ([part[i] for i in test] for part in (data.recordings, idles))
        for name, counts in judge_fold(model, cuts, data.y[test], own_idles):
            rows.setdefault(name, []).extend(counts)
    return {name: f"{sum(counts)}/{len(counts)}" for name, counts in rows.items()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    manifests = sorted(parser.parse_args().folder.glob("*/manifest.csv"))
    table = pd.DataFrame({path.parent.name: measure(path.parent) for path in manifests})
    print(table.fillna("").sort_index().to_string())
