"""Laying out public data
======================

Write a manifest.csv for a folder with NASA's mill.mat or PHM 2010's cutters.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.io import loadmat

from sdpimage import wear_states

NASA_CHANNELS = {
    "current_ac": "smcAC",
    "current_dc": "smcDC",
    "vibration_table": "vib_table",
    "vibration_spindle": "vib_spindle",
    "emission_table": "AE_table",
}
# As (case, run): one has broken values, and the other is its tool's only run.
NASA_LEFT_OUT = [(2, 1), (6, 1)]


def nasa_rows(folder):
    """Save each measured run in a file of its own, and yield its row."""
    runs = loadmat(folder / "mill.mat", simplify_cells=True)["mill"]
    (folder / "recordings").mkdir(exist_ok=True)
    for run in runs:
        case, order, wear = int(run["case"]), int(run["run"]), run["VB"]
        if np.isnan(wear) or (case, order) in NASA_LEFT_OUT:
            continue
        file = f"recordings/case{case:02d}_run{order:02d}.npz"
        signals = {name: np.float32(run[key]) for name, key in NASA_CHANNELS.items()}
        np.savez(folder / file, **signals)
        [label] = wear_states([wear], [0.2, 0.45], ["fresh", "used", "worn"])
        row = {"file": file, "group": f"case{case:02d}", "order": order, "wear": wear}
        yield row | {"label": label, "sample_rate": 250, "start": 12, "end": 24.5}


def phm_rows(folder):
    """Yield a row for each cut of the measured cutters, with its worst flute in mm."""
    files = {path.name: path.relative_to(folder) for path in folder.rglob("c_*.csv")}
    for path in sorted(folder.rglob("c?_wear.csv")):
        worst = pd.read_csv(path, index_col="cut").filter(like="flute").max(axis=1)
        for cut, micrometres in worst.items():
            name = f"c_{path.name[1]}_{cut:03d}.csv"
            file = files.get(name, Path(name)).as_posix()
            row = {"file": file, "group": path.name[:2], "order": cut}
            yield row | {"wear": micrometres / 1000, "sample_rate": 50_000}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[-1])
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    manifest = folder / "manifest.csv"
    if manifest.exists():
        parser.error(f"{manifest} is there already")
    rows = list((nasa_rows if (folder / "mill.mat").exists() else phm_rows)(folder))
    if not rows:
        parser.error(f"{folder} holds neither mill.mat nor a file like c1_wear.csv")
    pd.DataFrame(rows).to_csv(manifest, index=False)
    print(f"{manifest} lists {len(rows)} recordings.")
