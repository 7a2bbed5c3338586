import json
import re
import shlex
import shutil

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from typer.testing import CliRunner

import sdpimage
from sdpimage.cli._app import app

from ..helpers import ROOT, run_python

FORMULA, MARKUP = "=1+1", "../<script>alert(1)</script>"


def run(*args, code=0):
    result = CliRunner().invoke(app, list(map(str, args)), catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def write(path, signal, names=("Fx", "Fy", "Fz"), rate=4000):
    table = pd.DataFrame(signal.T, columns=names)
    table.insert(0, "Time", np.arange(len(table)) / rate)
    table.to_csv(path, sep=";", decimal=",", index=False)


@pytest.fixture(scope="module")
def lab(simulated, tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    table = pd.DataFrame(
        {
            "File": [f"@{index}.csv" for index in range(36)],
            "Tool": simulated.groups,
            "Label": np.where(simulated.wear < 0.35, FORMULA, MARKUP),
            "Order": np.tile(range(1, 7), 6),
            "Wear": simulated.wear,
        }
    )
    table.to_csv(folder / "manifest.csv", index=False)
    for name, recording in zip(table.File, simulated.recordings, strict=True):
        write(folder / name, recording.signal)
    return folder


@pytest.fixture(scope="module")
def model(lab):
    assert "--tracker" in run("train", lab, "--out", lab / "model").stdout
    return lab / "model"


def test_help_imports_nothing_heavy():
    code = "import sys, sdpimage.cli._app; print({'numpy', 'torch'} & set(sys.modules))"
    assert run_python("-c", code).strip() == "set()"
    assert "predict" in run_python("-m", "sdpimage", "--help")


def test_check(lab, tmp_path):
    assert "Nothing looks wrong" in run("check", lab).stdout
    (tmp_path / "manifest.csv").write_text("file,tool\n" + f"{lab / '@0.csv'},A\n" * 2)
    [finding] = json.loads(run("check", tmp_path, "--json", code=1).stdout)["findings"]
    assert finding["problem"] == "duplicate recording"


def test_encode_stays_in_its_folder(lab, tmp_path):
    out = tmp_path / "deep" / "out"
    options = ["--out", out, "--channel", "0", "--image-size", 16, "--scale", "window"]
    run("encode", lab, *options)
    index = pd.read_csv(out / "index.csv")
    assert sorted(tmp_path.rglob("*.png")) == sorted(out / name for name in index.image)
    assert set(index.label) == {f"'{FORMULA}", MARKUP}
    window = sdpimage.read_recording(lab / "@0.csv").signal[:1, :512]
    expected = sdpimage.sdp_images(window, image_size=16, dtype="uint8")[0, 0]
    assert_array_equal(Image.open(out / index.image[0]), expected)
    assert "not an empty folder" in run("encode", lab, *options, code=2).stderr


def test_search(lab):
    result = run("search", lab, "--json", "--image-size", 16, "--criterion", "contrast")
    found = json.loads(result.stdout)
    assert found["best_params"].items() <= found["results"][0].items()
    assert "410/410" in result.stderr


def test_evaluate_and_its_report(lab, tmp_path):
    outputs = ["--report", tmp_path / "r.html", "--predictions", tmp_path / "p.csv"]
    result = json.loads(
        run("evaluate", lab / "manifest.csv", "--json", *outputs).stdout
    )
    assert [row["method"] for row in result["tracker"]] == ["tracker", "cut number"]
    score = result["summary"][0]["balanced_accuracy"]
    page = (tmp_path / "r.html").read_text("utf-8")
    assert 0 < page.index(f"balanced accuracy of {score:.2f}") < page.index("<img")
    assert "clearly above chance" in page
    assert page.count('src="data:image/png') == page.count("src=") == 3
    assert "<script" not in page
    assert "&lt;script&gt;" in page
    table = pd.read_csv(tmp_path / "p.csv")
    assert set(table.true) == {f"'{FORMULA}", MARKUP}
    assert table.recording.str.startswith("'@").all()


def test_predict_equals_the_library(lab, model):
    data = sdpimage.read_manifest(lab)
    expected = sdpimage.make_classifier().fit(data.recordings, data.y)
    rows = json.loads(run("predict", model, "--manifest", lab, "--json").stdout)[
        "predictions"
    ]
    table = pd.DataFrame(rows)
    assert_allclose(
        table.filter(like="proba_"), expected.predict_proba(data.recordings), atol=1e-5
    )
    assert_array_equal(table.verdict, expected.predict(data.recordings))


def test_predict_reports_each_bad_file_and_goes_on(lab, model, simulated, tmp_path):
    signal = simulated.recordings[0].signal
    write(tmp_path / "swapped.csv", signal[[2, 0, 0, 1]], ["FZ", "extra", "Fx", "Fy"])
    write(tmp_path / "dead.csv", signal * [[1], [1e-3], [1]])
    write(tmp_path / "loud.csv", signal * 1000)
    write(tmp_path / "fast.csv", signal, rate=8000)
    write(tmp_path / "short.csv", signal[:, :100])
    names = ["gone", "dead", "loud", "fast", "short", "swapped"]
    files = [*(tmp_path / f"{name}.csv" for name in names), lab / "@0.csv"]
    run("predict", model, *files, "--out", tmp_path / "out.csv", code=1)
    table = pd.read_csv(tmp_path / "out.csv")
    assert table.status.tolist() == [
        "error",
        "flagged",
        "flagged",
        "error",
        "error",
        "ok",
        "ok",
    ]
    causes = [
        "no file",
        "Fy looks dead",
        "out of the training range",
        "8000 Hz",
        "100 samples",
    ]
    assert all(map(str.__contains__, table.message, causes))
    assert table.verdict[:5].isna().all()
    assert_array_equal(*table.filter(like="proba_").to_numpy()[5:])


def test_the_tracker(lab, tmp_path):
    options = ["--tracker", "--thresholds", "0.5", "--names", "ok,worn"]
    run("train", lab, "--out", tmp_path / "tracker", *options)
    result = run("predict", tmp_path / "tracker", "--manifest", lab, "--json")
    table = pd.DataFrame(json.loads(result.stdout)["predictions"])
    assert table.state[[0, 5]].tolist() == ["ok", "worn"]
    refused = run("predict", tmp_path / "tracker", lab / "@5.csv", code=2)
    assert "needs --manifest" in refused.stderr


def test_the_demo(monkeypatch, simulated):
    monkeypatch.setattr(sdpimage, "make_milling", lambda random_state: simulated)
    printed = run("demo").stdout
    assert "tool06" in printed
    assert "simulated" in printed


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["check", "nowhere.csv"], "There is no file nowhere.csv"),
        (["check", ".", "--channel", "Mz"], "no channel 'Mz'"),
        (["check", ".", "--column", "VB"], "must look like wear=VB"),
        (["train", ".", "--thresholds", "low"], "must look like 0.2,0.45"),
        (["train", ".", "--thresholds", "0,3"], "with decimal points"),
        (["train", ".", "--thresholds", "200,450"], "every cut in one state"),
        (["train", ".", "--window", "9999"], "fewer than window=9999"),
        (["train", ".", "--out", "@3.csv"], "one of the inputs"),
        (["evaluate", ".", "--report", "manifest.csv"], "one of the inputs"),
        (["evaluate", ".", "--report", "no/folder.html"], "a folder that exists"),
        (["predict", "manifest.csv", "@0.csv"], "not a whole sdpimage model file"),
        (["predict", "model"], "either recordings or --manifest"),
    ],
)
def test_a_mistake_gets_one_message(lab, monkeypatch, arguments, message):
    monkeypatch.chdir(lab)
    result = run(*arguments, code=2)
    assert result.stderr.count("Error: ") == 1
    assert message in result.stderr
    assert not result.stdout


@pytest.mark.parametrize(
    "page", ["README.md", "docs/getting-started.md", "docs/command-line.md"]
)
def test_the_commands_in_the_manual_run(page, lab, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = pd.read_csv(lab / "manifest.csv")[:18]
    table["File"] = [lab / name for name in table.File]
    table.to_csv("manifest.csv", index=False)
    table.drop(columns="Label").to_excel("manifest.xlsx")
    table.drop(columns="Label").rename(columns={"Wear": "VB (mm)"}).to_excel(
        "wear.xlsx"
    )
    for name in ("new_cut", "cut_41", "cut_42"):
        shutil.copy(lab / "@2.csv", f"{name}.csv")
    text = (ROOT / page).read_text("utf-8").replace("\\\n", "")
    commands = re.findall(r"^sdpimage (?!demo|tells)(.*)", text, re.M)
    assert len(commands) >= 3
    for command in commands:
        assert run(*shlex.split(command)).stdout
