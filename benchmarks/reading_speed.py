"""Time read_recording beside a bare pandas.read_csv, and the command's --help.

It exits with 1 if a large file of numbers is read at under 70% of pandas' speed, if a
small file takes 5 ms, or if --help takes half a second.
"""

import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from timeit import repeat

import numpy as np
import pandas as pd

from sdpimage import read_recording

N_ROWS = 1_500_000


def seconds(function):
    return min(repeat(function, number=1, repeat=5))


def compare(title, path, time, line_end="\n", **dialect):
    """Return the seconds that read_recording takes, and its share of pandas' speed."""
    forces = np.random.default_rng(0).normal(100, 30, (len(time), 3)).round(5)
    table = pd.DataFrame(forces, columns=["Fx", "Fy", "Fz 0°"])
    table.insert(0, "Time", time)
    table.to_csv(path, index=False, lineterminator=line_end, **dialect)
    recording = read_recording(path)
    np.testing.assert_allclose(recording.signal, forces.T)
    assert recording.sample_rate == 10_000
    ours = seconds(partial(read_recording, path))
    bare = seconds(partial(pd.read_csv, path, **dialect))
    print(
        f"{path.stat().st_size / 1e6:5.1f} MB, {title}: {1e3 * ours:.1f} ms, pandas "
        f"{1e3 * bare:.1f} ms, {bare / ours:.1%}"
    )
    return ours, bare / ours


if __name__ == "__main__":
    time = np.arange(N_ROWS) / 10_000
    stamps = pd.date_range("2026-03-02", periods=N_ROWS // 2, freq="100us")
    european = {"sep": ";", "decimal": ",", "encoding": "cp1252"}
    with TemporaryDirectory() as folder:
        path = Path(folder) / "cut.csv"
        small, _ = compare("commas", path, time[:10_000])
        compare("dates and times", path, stamps)
        shares = [
            compare("decimal commas in cp1252", path, time, "\r\n", **european)[1],
            compare("commas", path, time)[1],
        ]
    command = [sys.executable, "-m", "sdpimage", "--help"]
    helping = seconds(partial(subprocess.run, command, check=True, capture_output=True))
    print(f"--help: {helping:.2f} s")
    sys.exit(min(shares) < 0.7 or small >= 0.005 or helping >= 0.5)
