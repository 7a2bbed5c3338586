import runpy
import sys
from dataclasses import replace
from importlib import import_module

import numpy as np
import pytest
import torchvision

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
    runpy.run_path(ROOT / "examples" / "live_monitor.py")
    assert capsys.readouterr().out.count("in batch") == 2
