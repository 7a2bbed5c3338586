"""Time read_recording beside a bare pandas.read_csv, and the command's --help.

It exits with 1 if a 100 MB file is read at under 60 MB/s and under half of pandas'
speed, or if --help takes half a second.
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


def seconds(function):
    return min(repeat(function, number=1, repeat=5))


def compare(path, n_rows, line_end, **dialect):
    forces = np.random.default_rng(0).normal(100, 30, (n_rows, 3)).round(5)
    table = pd.DataFrame(forces, columns=["Fx", "Fy", "Fz"])
    table.insert(0, "Time", np.arange(n_rows) / 10_000)
    table.to_csv(path, index=False, lineterminator=line_end, **dialect)
    np.testing.assert_allclose(read_recording(path).signal, forces.T)
    megabytes = path.stat().st_size / 1e6
    ours = megabytes / seconds(partial(read_recording, path))
    bare = megabytes / seconds(partial(pd.read_csv, path, **dialect))
    print(f"{megabytes:5.1f} MB {dialect}: {ours:.0f} MB/s, pandas {bare:.0f} MB/s")
    return ours >= min(60, bare / 2)


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        path = Path(folder) / "cut.csv"
        compare(path, 10_000, "\n", sep=",")
        met = [
            compare(path, 2_700_000, "\n", sep=","),
            compare(path, 2_700_000, "\r\n", sep=";", decimal=","),
        ]
    command = [sys.executable, "-m", "sdpimage", "--help"]
    helping = seconds(partial(subprocess.run, command, check=True, capture_output=True))
    print(f"--help: {helping:.2f} s")
    sys.exit(not all(met) or helping >= 0.5)
