"""Time each command from start to end, on folders of simulated cuts.

python benchmarks/commands.py FOLDER [small] [large] [predict] [watch] [demo]

The folder keeps the simulated files for later runs. With --against, predict is timed
in another checkout of sdpimage too.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from statistics import median
from time import perf_counter

import numpy as np
import pandas as pd

import sdpimage as sdp

PATTERN = "{tool}/{tool}_cut{order}.csv"
STATES = "--thresholds 0.3,0.6 --names fresh,used,worn"
#: Tools, cuts a tool, and seconds a cut.
SIZES = {"small": (5, 8, 0.5), "large": (10, 20, 5)}
ONE_FILE = "cuts/tool01/tool01_cut2.csv"
COMMANDS = {
    "manifest": f"manifest cuts --pattern {PATTERN} --wear wear.csv",
    "check --report": "check . --report checks.html",
    "plot": f"plot {ONE_FILE}",
    "evaluate --report": f"evaluate . {STATES} --report report.html",
    "train": f"train . {STATES} --out single",
    "train --tracker": f"train . {STATES} --tracker --out tracker",
    "info": "info tracker",
    "predict, the folder": "predict single cuts",
    "encode": "encode . --max-windows 1 --out images",
    "search": f"search . {STATES} --max-windows 1 --image-size 64",
}
N_REPEATS = 3


def command(words):
    return [sys.executable, "-m", "sdpimage", *words.split()]


def seconds(words, folder, checkout=None):
    env = os.environ | ({"PYTHONPATH": str(checkout)} if checkout else {})
    started = perf_counter()
    done = subprocess.run(command(words), cwd=folder, env=env, capture_output=True)
    if done.returncode == 2 or b"Traceback" in done.stderr:
        raise RuntimeError(done.stderr.decode())
    return perf_counter() - started


def write_shop(folder, n_tools, n_cuts, duration):
    if (folder / "manifest.csv").exists():
        return
    data = sdp.make_milling(
        n_tools=n_tools, n_cuts=n_cuts, duration=duration, random_state=0
    )
    for cut in data.recordings:
        file = folder / "cuts" / PATTERN.format(tool=cut.tool, order=cut.order)
        file.parent.mkdir(parents=True, exist_ok=True)
        table = np.vstack([np.arange(cut.n_times) / cut.sample_rate, cut.signal]).T
        np.savetxt(
            file, table, "%.7f,%.2f,%.2f,%.2f", header="Time,Fx,Fy,Fz", comments=""
        )
    orders = [cut.order for cut in data.recordings]
    wear = pd.DataFrame({"tool": data.groups, "cut": orders, "wear": data.wear})
    wear.to_csv(folder / "wear.csv", index=False)
    options = {"wear": folder / "wear.csv", "out": folder / "manifest.csv"}
    sdp.make_manifest(folder / "cuts", PATTERN, **options)


def time_commands(folder):
    shutil.rmtree(folder / "images", ignore_errors=True)
    for name, words in COMMANDS.items():
        print(f"{folder.name}, {name}: {seconds(words, folder):.2f} s", flush=True)


def time_predict(folder, against):
    checkouts = {"this": None, "other": against} if against else {"this": None}
    times = {name: [] for name in checkouts}
    for name, checkout in checkouts.items():
        if not (folder / name).exists():
            kind = "" if checkout else "--classifier"
            seconds(f"train . {STATES} {kind} --out {name}", folder, checkout)
    for _ in range(N_REPEATS):
        for name, checkout in checkouts.items():
            times[name].append(seconds(f"predict {name} {ONE_FILE}", folder, checkout))
    for name, each in times.items():
        print(f"predict on one file, {name} checkout: {median(each):.2f} s")


def time_watch(folder, n_earlier):
    """Time the next verdicts on a tool that has made that many cuts."""
    machine, log = folder / f"machine{n_earlier}", folder / f"log{n_earlier}.csv"
    (machine / "A").mkdir(parents=True, exist_ok=True)
    words = f"watch watched {machine.name} --pattern {PATTERN} --json"

    def arrive(order):
        file = machine / PATTERN.format(tool="A", order=order)
        return Path(shutil.copy(folder / ONE_FILE, file))

    if not (folder / "watched").exists():
        seconds(f"train . {STATES} --tracker --out watched", folder)
    if not log.exists():
        for order in range(1, n_earlier):
            arrive(order)
        seconds(f"{words} --once --log {log.name}", folder)
    shutil.copy(log, folder / "log.csv")
    times, files = [], []
    options = {"cwd": folder, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command(f"{words} --log log.csv"), **options) as watcher:
        for order in range(n_earlier, n_earlier + 1 + N_REPEATS):
            files.append(arrive(order))
            started = perf_counter()
            assert json.loads(watcher.stdout.readline())["order"] == order
            times.append(perf_counter() - started)
        watcher.kill()
    for file in files:
        file.unlink()
    print(f"watch, cut {n_earlier + 1}: {median(times[1:]):.2f} s from file to verdict")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "parts", nargs="*", default=[*SIZES, "predict", "watch", "demo"]
    )
    parser.add_argument("--against", type=Path)
    args = parser.parse_args()
    small = args.folder.resolve() / "small"
    write_shop(small, *SIZES["small"])
    for part in args.parts:
        if part in SIZES:
            write_shop(small.with_name(part), *SIZES[part])
            time_commands(small.with_name(part))
        elif part == "predict":
            time_predict(small, args.against and args.against.resolve())
        elif part == "watch":
            for n_earlier in (9, 999):
                time_watch(small, n_earlier)
        else:
            print(f"{part}: {seconds(part, args.folder):.2f} s")


if __name__ == "__main__":
    main()
