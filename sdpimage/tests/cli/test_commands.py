import os
import shlex
import shutil
import stat
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import sdpimage
from sdpimage.cli._app import app

from ..helpers import run_python
from ..shop.folders import write
from .running import run, run_json

FORMULA, MARKUP = "=1+1", "../<script>alert(1)</script>"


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
            "Depth": np.repeat([0.4, 0.5, 0.6] * 2, 6),
        }
    )
    table.to_csv(folder / "manifest.csv", index=False)
    for name, recording in zip(table.File, simulated.recordings, strict=True):
        write(folder / name, recording.signal)
    return folder


@pytest.fixture(scope="module")
def model(lab):
    assert (
        "--tracker" in run("train", lab, "--classifier", "--out", lab / "model").stdout
    )
    return lab / "model"


def test_help_imports_nothing_heavy():
    code = "import sys, sdpimage.cli._app; print({'numpy', 'torch'} & set(sys.modules))"
    assert run_python("-c", code).strip() == "set()"
    assert "predict" in run_python("-m", "sdpimage", "--help")


def test_every_help_has_an_example_and_the_manifests_columns():
    assert run("--version").stdout == f"sdpimage {sdpimage.__version__}\n"
    for name in (command.callback.__name__ for command in app.registered_commands):
        printed = run(name, "--help").stdout
        assert f"Example:\n    sdpimage {name} " in printed
        assert "wear or label" in printed


def test_predict_loads_only_what_it_needs_and_survives_a_narrow_console(
    lab, model, tmp_path
):
    shutil.copy(lab / "@0.csv", tmp_path / "刀.csv")
    command = [sys.executable, "-X", "importtime", "-m", "sdpimage", "predict", model]
    env = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = subprocess.run([*command, tmp_path / "*.csv"], capture_output=True, env=env)
    assert done.returncode == 0
    assert rb"\u5200.csv" in done.stdout
    loaded = {line.split()[-1] for line in done.stderr.decode().splitlines()}
    assert not loaded & {"torch", "matplotlib", "jinja2", "watchdog"}


def test_windows_does_not_expand_patterns(monkeypatch):
    seen = {}
    monkeypatch.setattr("typer.core.TyperGroup.main", lambda *_, **kw: seen.update(kw))
    app([])
    assert seen["windows_expand_args"] is False


def test_check(lab, tmp_path):
    printed = run("check", lab).stdout
    assert "Nothing looks wrong" in printed
    assert "add: --setting Depth" in printed
    (tmp_path / "manifest.csv").write_text("file,tool\n" + f"{lab / '@0.csv'},A\n" * 2)
    for _ in range(2):
        found = run_json("check", tmp_path, "--report", tmp_path / "c.html", code=1)
    assert [finding["problem"] for finding in found["findings"]] == [
        "duplicate recording"
    ]
    assert "equals" in (tmp_path / "c.html").read_text("utf-8")


@pytest.mark.usefixtures("pyplot")
@pytest.mark.parametrize("suffix", ["png", "pdf"])
def test_plot(lab, model, tmp_path, suffix):
    arguments = ["plot", lab / "@0.csv", "--out", tmp_path / f"cut.{suffix}"]
    assert run_json(*arguments, "--channel", "Fy")["channels"] == ["Fy"]
    assert run_json(*arguments, "--model", model)["cutting"] == 1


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


@pytest.mark.parametrize("encoder", ["gasf", "stft", "cwt", "mtf", "recurrence"])
def test_every_encoder_encodes(lab, tmp_path, encoder):
    (tmp_path / "manifest.csv").write_text(f"file,tool\n{lab / '@0.csv'},A")
    options = ["--encoder", encoder, "--image-size", 16, "--out", tmp_path / "out"]
    assert run_json("encode", tmp_path, *options)["images"] == 2 * 3


def test_search(lab):
    found = run_json(
        "search",
        lab,
        "--channel",
        0,
        "--max-windows",
        1,
        "--image-size",
        16,
        "--criterion",
        "contrast",
    )
    assert found["best_params"].items() <= found["results"][0].items()


def test_evaluate_and_its_report(lab, tmp_path):
    outputs = ["--report", tmp_path / "r.html", "--predictions", tmp_path / "p.csv"]
    result = run_json("evaluate", lab / "manifest.csv", "--folds", 3, *outputs)
    assert [row["method"] for row in result["tracker"]] == ["tracker", "cut number"]
    assert result["summary"][0]["method"] == "default"
    assert shlex.split(result["command"])[-1] == f"--{result['recommended']}"
    page = (tmp_path / "r.html").read_text("utf-8")
    assert 0 < page.index(result["advice"][0]) < page.index("<svg")
    assert "clearly above chance" in page
    assert page.count('src="data:image/png') == page.count("src=") == 2
    assert "<script" not in page
    assert "&lt;script&gt;" in page
    table = pd.read_csv(tmp_path / "p.csv")
    assert set(table.true) == {f"'{FORMULA}", MARKUP}
    assert table.recording.str.startswith("'@").all()


def test_predict_equals_the_library(lab, model):
    data = sdpimage.read_manifest(lab)
    expected = sdpimage.make_classifier().fit(data.recordings, data.y)
    rows = run_json("predict", model, "--manifest", lab)["predictions"]
    table = pd.DataFrame(rows)
    assert_allclose(
        table[[f"proba_{label}" for label in expected.classes_]],
        expected.predict_proba(data.recordings),
        atol=1e-5,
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
    assert_allclose(*table.filter(like="proba_").to_numpy()[5:], atol=1e-6)


def test_reading_and_settings_go_from_train_to_predict(lab, simulated, tmp_path):
    model, options = tmp_path / "model", ["--channel", "F[xy]", "--resample", 2000]
    run("train", lab, "--out", model, "--regressor", "--setting", "depth", *options)
    expects = run_json("info", model)["expects"]
    assert (expects["channels"], expects["sample_rate_hz"]) == (["Fx", "Fy"], 2000)
    assert "depth: 0.4 to 0.6" in run("info", model).stdout
    listed = run_json("predict", model, "--manifest", lab)["predictions"][7]
    arguments = ["predict", model, lab / "@7.csv"]
    [alone] = run_json(*arguments, "--setting", "Depth=0.5")["predictions"]
    assert alone["wear"] == pytest.approx(listed["wear"])
    assert f"proba_{FORMULA}" in alone
    assert "--setting" in run(*arguments, code=1).stderr
    assert "flagged" in run(*arguments, "--setting", "depth=9", code=1).stdout
    assert "only depth" in run(*arguments, "--setting", "feed=1", code=2).stderr


def test_sample_rate_only_fills_in(model, simulated, tmp_path):
    signal = simulated.recordings[0].signal
    write(tmp_path / "fast.csv", signal, rate=8000)
    pd.DataFrame(signal.T, columns=["Fx", "Fy", "Fz"]).to_csv(
        tmp_path / "no.csv", index=False
    )
    found = run_json("predict", model, tmp_path, "--sample-rate", 4000, code=1)
    assert [row["status"] for row in found["predictions"]] == ["error", "ok"]


def test_an_output_replaces_only_its_own_kind_and_keeps_its_mode(lab, model, tmp_path):
    first, second = (shutil.copy(lab / f"@{i}.csv", tmp_path) for i in range(2))
    assert "--force" in run("predict", model, "--out", first, second, code=2).stderr
    assert sdpimage.read_recording(first).n_channels == 3
    assert (
        "inputs"
        in run("predict", model, "--out", first, tmp_path, "--force", code=2).stderr
    )
    (out := tmp_path / "out.csv").write_text("notes")
    out.chmod(0o600)
    mode = stat.S_IMODE(out.stat().st_mode)
    run("predict", model, first, "--out", out, "--force")
    run("predict", model, tmp_path, "--out", out)
    assert len(pd.read_csv(out)) == 2
    assert stat.S_IMODE(out.stat().st_mode) == mode


def test_the_tracker(lab, tmp_path):
    options = ["--tracker", "--thresholds", "0.5", "--names", "ok,worn"]
    run("train", lab, "--out", tmp_path / "tracker", *options)
    found = run_json("predict", tmp_path / "tracker", "--manifest", lab, code=3)
    table = pd.DataFrame(found["predictions"])
    assert table.state[[0, 5]].tolist() == ["ok", "worn"]
    assert_allclose(table.wear, table.measured)
    refused = run("predict", tmp_path / "tracker", lab / "@5.csv", code=2)
    assert "--manifest" in refused.stderr
    refused = run("train", lab, "--out", tmp_path / "tracker", code=2)
    assert "not an earlier model of single cuts" in refused.stderr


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
        (["train", ".", "--tracker", "--out", "model"], "not an earlier tracker"),
        (["train", ".", "--tracker", "--regressor"], "cannot go with"),
        (["train", ".", "--max-risk", "0.1"], "this is no tracker"),
        (["train", ".", "--setting", "speed"], "no columns ['speed']"),
        (["evaluate", ".", "--report", "x", "--predictions", "x"], "two outputs"),
        (["watch", "model", "nowhere"], "There is no folder nowhere"),
        (["plot", "@0.csv", "--out", "cut.doc"], "must end in .png"),
        (["train", ".", "--out", "@3.csv"], "one of the inputs"),
        (["evaluate", ".", "--report", "manifest.csv"], "one of the inputs"),
        (["evaluate", ".", "--report", "no/folder.html"], "a folder that exists"),
        (["predict", "manifest.csv", "@0.csv"], "not a whole sdpimage model file"),
        (["predict", "model"], "either recordings or --manifest"),
    ],
)
@pytest.mark.usefixtures("model")
def test_a_mistake_gets_one_message(lab, monkeypatch, arguments, message):
    monkeypatch.chdir(lab)
    result = run(*arguments, code=2)
    assert result.stderr.count("Error: ") == 1
    assert message in result.stderr
    assert not result.stdout


@pytest.mark.parametrize("name", ["cwru_bearings", "edge_damage"])
def test_the_command_and_python_give_one_table_on_real_sets(real_data, name, tmp_path):
    folder = real_data / name
    run("train", folder, "--out", tmp_path / "model")
    printed = run_json("predict", tmp_path / "model", "--manifest", folder)
    table = pd.DataFrame(printed["predictions"])
    data = sdpimage.read_manifest(folder)
    model = sdpimage.make_classifier().fit(data.recordings, data.y)
    expected = model.judge(data.recordings)
    assert model.window_ == (2048 if name == "cwru_bearings" else 512)
    assert_array_equal(table.verdict, expected.verdict)
    assert_allclose(*(t.filter(like="proba_") for t in (table, expected)), atol=1e-9)
