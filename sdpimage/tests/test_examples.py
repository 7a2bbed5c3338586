import runpy
import sys
from dataclasses import replace
from importlib import import_module

import numpy as np
import pytest
import torchvision
from numpy.testing import assert_array_equal
from scipy.io import savemat

from sdpimage import read_manifest

from .helpers import ROOT


@pytest.fixture
def folder(simulated, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples")
    lines = ["file,group,label,order"]
    for index, (recording, label) in enumerate(
        zip(simulated.recordings, simulated.y, strict=True)
    ):
        np.savez(tmp_path / f"{index}.npz", Fx=recording.signal[0])
        lines.append(f"{index}.npz,{recording.tool},{label},{recording.order}")
    (tmp_path / "manifest.csv").write_text("\n".join(lines))
    return tmp_path


def test_your_own_data(folder, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["", str(folder), "--image-size", "24"])
    runpy.run_module("your_own_data")
    printed = capsys.readouterr().out
    assert "tool06" in printed
    assert "Chance: 0.200" in printed


@pytest.mark.usefixtures("pyplot")
def test_the_sdp_study(folder, capsys):
    study = import_module("sdp_paper_study")
    small = {"image_size": 8, "gaf_size": 8, "n_repeats": 1, "backbones": ["resnet18"]}
    setting = replace(study.REDUCED, gains=[10], lags=[2], windows=[512], **small)
    study.run(
        study.load(folder, duration=None), setting, study.Output(folder / "out", "test")
    )
    printed = capsys.readouterr().out
    assert printed.index("LEAKAGE") < printed.index("split by tool")
    assert printed.count("STFT-resnet18") == 3
    assert len(list(folder.glob("out/*.pdf"))) == 6


@pytest.mark.usefixtures("pyplot")
def test_the_gasf_study_reports_a_backbone_without_weights(folder, monkeypatch, capsys):
    monkeypatch.setattr(torchvision.models.WeightsEnum, "get_state_dict", None)
    study = import_module("gasf_paper_study")
    setting = study.Setting(16, 1, 36, backbones=["shufflenet", "mobilenet_v2"])
    data = study.load(folder, duration=None)
    study.run(data, 1024, setting, study.Output(folder / "out", "test"))
    before, table = capsys.readouterr().out.split("Tables 4 and 5")
    assert "shufflenet: not run" in before
    assert "shufflenet" not in table
    assert all(name in table for name in ["mobilenet_v2", *study.CLASSICAL])
    assert (folder / "out" / "loss_mobilenet_v2.png").exists()


def test_the_live_monitor_example(capsys):
    runpy.run_path(ROOT / "examples" / "plot_live_monitor.py")
    assert capsys.readouterr().out.count("in batch") == 2


def prepare(folder, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["", str(folder)])
    runpy.run_path(ROOT / "examples" / "prepare_public_data.py", run_name="__main__")


def test_laying_out_a_file_shaped_like_nasas(tmp_path, monkeypatch, rng):
    channels = ["smcAC", "smcDC", "vib_table", "vib_spindle", "AE_table", "AE_spindle"]
    signals = rng.normal(size=(6, 9000, 1)).astype(np.float32)
    runs = [(1, 1, 0.0), (1, 2, np.nan), (1, 3, 0.45), (2, 1, 0.08), (2, 2, 0.2)]
    fields = [(name, object) for name in ["case", "run", "VB", *channels]]
    mill = np.array([[(*run, *signals) for run in runs]], fields)
    savemat(tmp_path / "mill.mat", {"mill": mill})
    prepare(tmp_path, monkeypatch)
    data = read_manifest(tmp_path)
    assert data.y.tolist() == ["fresh", "worn", "used"]
    assert data.groups.tolist() == ["case01", "case01", "case02"]
    assert_array_equal(data.recordings[0].signal, signals[:5, 3000:6125, 0])
    with pytest.raises(SystemExit):
        prepare(tmp_path, monkeypatch)


def test_laying_out_a_folder_shaped_like_phm_2010(tmp_path, monkeypatch, rng):
    signal = rng.normal(size=(50, 7)).round(3)
    for cutter in "12":
        (tmp_path / f"c{cutter}" / f"c{cutter}").mkdir(parents=True)
        path = tmp_path / f"c{cutter}" / f"c{cutter}" / f"c_{cutter}_001.csv"
        np.savetxt(path, signal, "%.3f", ",")
    wear = "cut,flute_1,flute_2,flute_3\n1,32.3,48.9,37.7\n"
    (tmp_path / "c1" / "c1_wear.csv").write_text(wear)
    prepare(tmp_path, monkeypatch)
    data = read_manifest(tmp_path, thresholds=[0.1])
    assert data.wear.tolist() == [0.0489]
    assert_array_equal(data.recordings[0].signal, signal.T)
