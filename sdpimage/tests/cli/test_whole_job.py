import json
import re
import shlex
import shutil

import numpy as np
import pandas as pd
import pytest

from ..helpers import ROOT
from ..shop.folders import PATTERN, write, write_shop
from .running import run, run_json

STATES = ["--thresholds", "0.2,0.45", "--names", "fresh,used,worn"]


def test_the_commands_in_the_manual_run(tmp_path, monkeypatch):
    monkeypatch.chdir(write_shop(tmp_path))
    for name in ("new_cut", "cut_41", "cut_42"):
        shutil.copy("machine/T06/T06_cut002.csv", f"{name}.csv")
    done = set()
    for page in ("docs/shop", "docs/getting-started", "docs/command-line", "README"):
        text = (ROOT / f"{page}.md").read_text("utf-8").replace("\\\n", "")
        blocks = "".join(re.findall(r"```sh\n(.*?)```", text, re.S))
        commands = re.findall(r"^sdpimage (?!demo)(.*)", blocks, re.M)
        assert len(commands) >= 3
        for words in (tuple(shlex.split(line, comments=True)) for line in commands):
            if words in done:
                continue
            done.add(words)
            if words[0] == "watch":
                (tmp_path / "verdicts.csv").unlink(missing_ok=True)
                assert "ALARM" in run(*words, "--once", code=3).stdout
            else:
                is_alarm = words[0] == "predict" and "--pattern" in words
                quickly = ["--folds", 2] * (words[0] == "evaluate")
                assert run(*words, *quickly, code=3 * is_alarm).stdout


def test_the_demo(tmp_path, monkeypatch):
    for name, value in {"_N_TOOLS": 4, "_N_CUTS": 5, "_N_FOLDS": 2}.items():
        monkeypatch.setattr(f"sdpimage.shop._demo.{name}", value)
    monkeypatch.setattr("sdpimage.shop._demo._MEASURED_EVERY", 1)
    printed = run("demo", "--out", tmp_path).stdout
    for part in ("simulated", "frozen ResNet18", "ALARM", "sdpimage manifest cuts"):
        assert part in printed
    assert "simulated" in (tmp_path / "report.html").read_text("utf-8")
    assert (tmp_path / "gallery.png").stat().st_size
    assert "an earlier demo" in run("demo", "--out", tmp_path / "cuts", code=2).stderr


def test_a_table_of_cuts_goes_from_report_to_alarm(tmp_path, monkeypatch, rng):
    monkeypatch.chdir(tmp_path)
    table = pd.DataFrame({"tool": np.repeat([*"ABCDE"], 10), "order": [*range(10)] * 5})
    wear = 0.02 + table["order"] * np.repeat(rng.uniform(0.06, 0.09, 5), 10)
    table["load"] = 30 + 20 * wear + rng.normal(0, 0.1, 50)
    table[:40].assign(wear=wear.where(table.index % 3 == 0)).to_csv(
        "old.csv", index=False
    )
    table[40:].to_csv("new.csv", sep=";", decimal=",", index=False)
    found = run_json("evaluate", "old.csv", *STATES, "--report", "report.html")
    assert found["recommended"] == "tracker"
    run(*shlex.split(found["command"])[1:])
    assert run_json("info", "model.safetensors")["expects"] == {"columns": ["load"]}
    rows = run_json("predict", "model.safetensors", "new.csv", code=3)["predictions"]
    assert [row["wear"] for row in rows] == pytest.approx(list(wear[40:]), abs=0.08)
    assert "names no recordings" in run("check", "old.csv", code=2).stderr


def test_nasas_whole_files_go_from_a_folder_to_an_alarm(
    real_data, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    cuts = pd.read_csv(real_data / "nasa_milling/manifest.csv")
    for cut in cuts.itertuples():
        signals = dict(np.load(real_data / "nasa_milling" / cut.file))
        place = tmp_path / ("machine" if cut.group == "case11" else "cuts") / cut.group
        file = place / f"{cut.group}_cut{cut.order:03d}.csv"
        write(file, np.array(list(signals.values())), list(signals), cut.sample_rate)
    settings = ["depth_mm", "feed_mm_per_rev", "material"]
    sheet = cuts[cuts.groupby("group").cumcount() % 3 == 0]
    sheet = sheet.assign(tool=sheet["group"], cut=sheet["order"])
    sheet.loc[sheet["tool"] == "case11", "wear"] = None
    sheet[["tool", "cut", "wear", *settings]].to_excel("wear.xlsx", index=False)

    folder = ["--pattern", PATTERN, "--wear", "wear.xlsx"]
    assert run_json("manifest", "cuts", *folder)["tools"] == 14
    assert run_json("check", ".", code=1)["likely_settings"] == settings
    options = [*STATES, *(f"--setting={name}" for name in settings)]
    found = run_json("evaluate", ".", *options, "--folds", 3, "--report", "report.html")
    assert "the alarm came in time" in (tmp_path / "report.html").read_text("utf-8")
    run(*shlex.split(found["command"])[1:])
    printed = run(
        "watch", "model.safetensors", "machine", *folder, "--once", "--json", code=3
    )
    verdicts = pd.DataFrame(map(json.loads, printed.stdout.splitlines()))
    own = cuts[cuts["group"] == "case11"]
    assert verdicts["order"].tolist() == own["order"].tolist()
    alarm = verdicts["order"][verdicts["alarm"]].min()
    first_used, first_worn = (own["order"][own["wear"] >= w].min() for w in (0.2, 0.45))
    assert first_used <= alarm <= first_worn
