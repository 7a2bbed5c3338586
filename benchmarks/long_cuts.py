"""The peak memory of the commands on many long cuts, shaped like PHM 2010's.

Usage: python benchmarks/long_cuts.py [N_CUTS ...]. Each cut is simulated, and takes
5.6 MB of temporary disk space. This needs Linux or macOS.
"""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

N_CHANNELS, N_TIMES, RATE, N_TOOLS = 7, 200_000, 50_000, 5
ALLOWED_GB = 3


def write_cuts(folder, n_cuts):
    rng, n_each = np.random.default_rng(0), n_cuts // N_TOOLS
    noise = rng.standard_normal((N_CHANNELS, 2 * N_TIMES), np.float32)
    teeth = np.sin(np.arange(N_TIMES, dtype=np.float32) / 15) ** 4
    rows = ["file,tool,order,wear,sample_rate"]
    for index, start in enumerate(rng.choice(N_TIMES, n_cuts, replace=False)):
        tool, cut = divmod(index, n_each)
        wear = 0.05 + 0.2 * cut / n_each * (1 + tool / 20)
        signal = noise[:, start : start + N_TIMES] + np.float32(20 * wear) * teeth
        np.save(folder / f"{index}.npy", signal)
        rows.append(f"{index}.npy,T{tool},{cut + 1},{wear:.4f},{RATE}")
    (folder / "manifest.csv").write_text("\n".join(rows))


def run(folder, *arguments):
    """Return a command's peak memory in GB, and its seconds."""
    started = time.perf_counter()
    command = [sys.executable, "-m", "sdpimage", *arguments, "--thresholds", "0.12,0.2"]
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{arguments[0]} failed.")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return peak / 1e9, time.perf_counter() - started


if __name__ == "__main__":
    peaks = []
    for n_cuts in map(int, sys.argv[1:] or [100, 1000]):
        with TemporaryDirectory() as name:
            write_cuts(Path(name), n_cuts)
            for command in ("check", "train", "evaluate"):
                peak, seconds = run(name, command, "manifest.csv")
                print(
                    f"{n_cuts} cuts, {command}: {peak:.2f} GB, {seconds:.0f} s",
                    flush=True,
                )
                peaks.append(peak)
    sys.exit(max(peaks) > ALLOWED_GB)
