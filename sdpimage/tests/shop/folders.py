"""A small simulated shop, as its files would lie on a disk."""

import numpy as np
import pandas as pd

from sdpimage import make_milling

PATTERN = "{tool}/{tool}_cut{order}.csv"
STATES = {"thresholds": [0.2, 0.45], "names": ["fresh", "used", "worn"]}
SETTINGS = ["rpm", "depth_mm", "feed_mm_per_min"]
N_CUTS = 6


def write(path, signal, names=("Fx", "Fy", "Fz"), rate=4000):
    table = pd.DataFrame(signal.T, columns=names)
    table.insert(0, "Time", np.arange(len(table)) / rate)
    path.parent.mkdir(parents=True, exist_ok=True)
    table.to_csv(path, sep=";", decimal=",", index=False, float_format="%.6g")


def write_shop(folder):
    """Write five tools' cuts and wear, and under machine/ a sixth tool's cuts."""
    data = make_milling(
        n_tools=6, n_cuts=N_CUTS, duration=0.1, settings=True, random_state=0
    )
    rows = []
    for cut, wear in zip(data.recordings, data.wear, strict=True):
        tool = cut.tool.replace("tool", "T")
        place = "machine" if tool == "T06" else "cuts"
        write(folder / place / tool / f"{tool}_cut{cut.order:03d}.csv", cut.signal)
        if place == "cuts":
            rows.append(
                {"Tool": tool, "Cut": cut.order, "VB (mm)": wear, **cut.settings}
            )
    pd.DataFrame(rows).to_excel(folder / "wear.xlsx", index=False)
    return folder
