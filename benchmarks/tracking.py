"""How well WearTracker follows tools that it has not seen, one tool left out at a time.

    python benchmarks/tracking.py DATA [--sets nasa nuaa phm femto] [--ablate] [--speed]

DATA is a folder of data sets, laid out as docs/public-data.md describes.
"""

import argparse
from pathlib import Path
from statistics import median
from timeit import repeat

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold, LeaveOneGroupOut

import sdpimage as sdp

#: The folder, the settings and the thresholds of each set of recordings.
SETS = {
    "nasa": ("nasa_milling", ["depth_mm", "feed_mm_per_rev", "material"], [0.2, 0.45]),
    "nuaa": ("nuaa_milling", ["depth_mm", "feed_mm_per_tooth", "rpm"], [0.15, 0.22]),
    "femto": ("femto_bearings", ["rpm", "load_n"], [0.5, 0.9]),
}
SCORES = ["mean_absolute_error", "coverage", "balanced_accuracy", "withheld"]


def load(root, name):
    """Return a set's cuts, wear, thresholds and splitter."""
    if name == "phm":
        table = pd.read_csv(root / "tables" / "phm2010_features.csv")
        wear = table.pop("wear").to_numpy()
        return table, wear, None, LeaveOneGroupOut()
    folder, settings, thresholds = SETS[name]
    manifest = root / folder / "manifest.csv"
    data = sdp.read_manifest(manifest, settings=settings).load()
    if name == "femto":
        wear = pd.read_csv(manifest)["life_used"].to_numpy()
        return data.recordings, wear, thresholds, GroupKFold(10)
    return data.recordings, data.wear, thresholds, LeaveOneGroupOut()


def odd_histories(result, cuts, wear):
    """Track each left-out tool again: measured, thinned, and in made-up histories."""
    parts, counts = [], []
    folds = result.predictions.query("method == 'WearTracker'").groupby("fold")
    for tracker, (_, fold) in zip(result.estimators["WearTracker"], folds, strict=True):
        indices = fold.sort_values("order")["recording"].to_numpy()
        own, true = [cuts[i] for i in indices], wear[indices]
        rows, place = tracker.observe(own), np.arange(len(own))
        everything, nothing = place >= 0, place < 0
        histories = {
            "cuts 1, 5, 9... measured": (everything, place % 4 == 0),
            "cuts 4, 8, 12... measured": (everything, place % 4 == 3),
            "only every third cut": (place % 3 == 0, nothing),
            "only the second half": (place >= len(own) // 2, nothing),
        }
        for name, (kept, told) in histories.items():
            table = tracker.track(rows[kept], np.where(told, true, np.nan)[kept])
            error = (table.wear - true[kept]).abs()
            held = (table.low <= true[kept]) & (true[kept] <= table.high)
            part = pd.DataFrame({"history": name, "error": error, "coverage": held})
            parts.append(part[~told[kept]])

        def replay(places, own=own, tracker=tracker):
            again = [
                own[p].replace(order=own[0].order + i) for i, p in enumerate(places)
            ]
            return tracker.track(again)

        broken, fresh = replay([0, *[true.argmax()] * 2]), replay([0] * 30)
        counts.append(
            {
                "first cut, then the most worn twice: alarms": broken.alarm.any(),
                "first cut 30 times: called worn": (fresh.state == 2).any(),
                "first cut 30 times: alarms": fresh.alarm.any(),
            }
        )
    print(pd.concat(parts).groupby("history", sort=False).mean().round(4))
    print(pd.DataFrame(counts).sum().to_string(), f"\nof {len(counts)} tools")


def ablate(cuts, wear, thresholds, cv):
    """Score the tracker without its images, its history and the settings."""
    methods = {
        "no images": sdp.WearTracker(thresholds, features=None),
        "one cut alone": sdp.make_regressor(thresholds),
    }
    print(sdp.evaluate(methods, cuts, wear, cv=cv, baselines=False).summary[SCORES])
    bare = [cut.replace(settings=None) for cut in cuts]
    methods = {"no images or settings": sdp.WearTracker(thresholds, features=None)}
    print(sdp.evaluate(methods, bare, wear, cv=cv, baselines=False).summary[SCORES])


def speed():
    """Time one more cut of a tool: its signal work, and a pass over all its rows."""
    data = sdp.make_milling(n_tools=5, duration=3, random_state=0)
    tracker = sdp.WearTracker([0.5]).fit(data.recordings[10:], data.wear[10:])
    cut = data.recordings[0]
    row = tracker.observe([cut])

    def milliseconds(call):
        return 1000 * median(repeat(call, number=1, repeat=21))

    print(f"observe one cut: {milliseconds(lambda: tracker.observe([cut])):.1f} ms")
    for count in (10, 1000, 10_000):
        rows = row.loc[[0] * count].assign(order=range(1, count + 1))
        taken = milliseconds(lambda rows=rows: tracker.track(rows))
        print(f"track {count} rows: {taken:.1f} ms")


def main():
    """Print the tables of docs/benchmarks-tracking.md."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sets", nargs="*", default=[*SETS, "phm"])
    parser.add_argument("--ablate", action="store_true")
    parser.add_argument("--speed", action="store_true")
    options = parser.parse_args()
    pd.set_option("display.width", 200, "display.max_columns", None)
    for name in options.sets:
        cuts, wear, thresholds, cv = load(options.data, name)
        tracker = sdp.WearTracker(thresholds)
        result = sdp.evaluate(tracker, cuts, wear, cv=cv, return_estimators=True)
        print(f"\n== {name}\n{result}\n{result.summary.round(4).T}", flush=True)
        if name in ("nasa", "nuaa"):
            odd_histories(result, cuts, wear)
            if options.ablate:
                ablate(cuts, wear, thresholds, cv)
    if options.speed:
        speed()


if __name__ == "__main__":
    main()
