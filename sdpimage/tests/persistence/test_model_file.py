import json
import lzma
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from safetensors.numpy import save_file
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from sdpimage import (
    CNNClassifier,
    Recording,
    RecordingClassifier,
    SDPTransformer,
    SignalFeatures,
    STFTTransformer,
    WearTracker,
    load_model,
    make_classifier,
    save_model,
)
from sdpimage.persistence._file import _checksum

from ..helpers import run_python

FILES = Path(__file__).parent / "files"
CNN = {"estimator__cnn__max_epochs": 1, "max_windows": 1}
STFT = STFTTransformer(
    taper=("kaiser", 8), image_size=None, dtype=np.uint8, scale="dataset"
)
MODELS = {
    "default": make_classifier(),
    "sdp": make_classifier(
        "sdp-resnet18", estimator__encoder__transformer__image_size=16, **CNN
    ),
    "gasf": make_classifier(
        "gasf-efficientnet", window=1024, estimator__encoder__image_size=32, **CNN
    ),
    "own": RecordingClassifier(
        make_pipeline(
            STFT, CNNClassifier(early_stopping=True, class_weight={"sharp": 2})
        ),
        max_windows=1,
    ),
}


def fixture_recordings():
    """Return the cuts that the version 1 files were fitted on. Never change them."""
    time = np.arange(1100)
    return [
        Recording(
            [cut * np.sin(time * (0.3 + tool / 20)), np.cos(time**2 / 900) + cut / 9],
            ["Fx", "Fy"],
            1000,
            f"T{tool}",
            cut,
        )
        for tool in range(3)
        for cut in range(1, 5)
    ]


@pytest.fixture(scope="module")
def small(simulated):
    return WearTracker(features=None).fit(simulated.recordings, simulated.wear)


@pytest.mark.parametrize("name", MODELS)
def test_a_loaded_classifier_equals_the_saved_one(simulated, tmp_path, name):
    model = MODELS[name].fit(simulated.recordings, simulated.y)
    save_model(model, tmp_path / "model")
    loaded, recordings = load_model(tmp_path / "model"), simulated.recordings[:6]
    assert_array_equal(
        loaded.predict_proba(recordings), model.predict_proba(recordings)
    )
    assert_array_equal(loaded.classes_, model.classes_)
    assert (loaded.sensors_, loaded.window) == (model.sensors_, model.window)
    save_model(loaded, tmp_path / "again")
    assert (tmp_path / "again").stat().st_size == (tmp_path / "model").stat().st_size


def test_a_loaded_tracker_equals_the_saved_one(simulated, tmp_path):
    tracker = WearTracker(np.array([0.3]), names=["ok", "worn"])
    save_model(tracker.fit(simulated.recordings, simulated.wear), tmp_path / "model")
    tables = (
        t.track(simulated.recordings) for t in (load_model(tmp_path / "model"), tracker)
    )
    pd.testing.assert_frame_equal(*tables, check_exact=True)


def test_version_1_files_open_whole():
    expected, recordings = (
        json.loads((FILES / "v1.json").read_text()),
        fixture_recordings(),
    )
    model = load_model(FILES / "v1_classifier.safetensors")
    assert (model.sensors_.channels, model.sensors_.sample_rate) == (("Fx", "Fy"), 1000)
    assert model.classes_.tolist() == ["new", "worn"]
    assert_allclose(model.predict_proba(recordings), expected["classifier"], atol=1e-3)
    tracker = load_model(FILES / "v1_tracker.safetensors")
    columns = ["wear", "low", "high"]
    assert_allclose(tracker.track(recordings)[columns], expected["tracker"], atol=0.02)
    # This one weighs features that are only rounding, which differs between NumPy's
    # releases. Without those, it must agree closely.
    scale = tracker.scorer_.scalers_["change"].scale_
    scale[scale > 1e8] = 0
    steady = json.loads((FILES / "v1_steady_tracker.json").read_text())
    assert_allclose(tracker.track(recordings)[columns], steady, atol=1e-6)


def test_the_version_1_file_of_a_search_and_a_cnn_opens_whole(tmp_path):
    packed = (FILES / "v1_paper.safetensors.xz").read_bytes()
    (tmp_path / "model").write_bytes(lzma.decompress(packed))
    model = load_model(tmp_path / "model")
    search, cnn = model.estimator_
    assert search.best_params_ == {"gain": 40, "lag": 2}
    assert len(search.cv_results_["score"]) == 4
    assert len(cnn.history_[:, "valid_loss"]) == 5
    expected = json.loads((FILES / "v1_paper.json").read_text())
    assert_allclose(model.predict_proba(fixture_recordings()), expected, atol=1e-3)


def test_loading_needs_no_network(tmp_path):
    env = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path)}
    code = "import sys, sdpimage; print(*sdpimage.load_model(sys.argv[1]).classes_)"
    printed = run_python("-c", code, FILES / "v1_classifier.safetensors", env=env)
    assert printed.split() == ["new", "worn"]


def test_any_cut_or_changed_byte_is_refused(small, tmp_path, rng):
    path = tmp_path / "model"
    save_model(small, path)
    whole = path.read_bytes()
    for place in [0, *rng.integers(0, len(whole), 150), len(whole) - 1]:
        flipped = whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :]
        for damaged in (whole[:place], flipped):
            path.write_bytes(damaged)
            with pytest.raises(
                ValueError, match=r"not a whole|checksum|format version"
            ):
                load_model(path)


@pytest.mark.parametrize(
    ("version", "step", "message"),
    [
        ("3", "Pipeline", "upgrade sdpimage"),
        ("1", "os.system", "recipe that is not valid"),
    ],
)
def test_a_later_version_or_a_foreign_class_is_refused(
    tmp_path, version, step, message
):
    recipe = json.dumps({"step": step, "params": {}, "state": {}})
    metadata = {"format": "sdpimage-model", "version": version, "recipe": recipe}
    save_file({}, tmp_path / "model", metadata | {"sha256": _checksum(recipe, {})})
    with pytest.raises(ValueError, match=message):
        load_model(tmp_path / "model")


def test_what_cannot_be_stored_is_refused_before_anything_is_written(
    simulated, tmp_path
):
    class Subclass(SDPTransformer):
        pass

    Subclass.__name__ = "SDPTransformer"
    foreign = RecordingClassifier(make_pipeline(SignalFeatures(), SVC()))
    for model in (
        foreign.fit(simulated.recordings, simulated.y),
        Subclass().fit([[0, 1]]),
    ):
        with pytest.raises(TypeError, match=r"cannot store S.*joblib"):
            save_model(model, tmp_path / "model")
    with pytest.raises(NotFittedError):
        save_model(make_classifier(), tmp_path / "model")
    assert not list(tmp_path.iterdir())


def test_a_kill_during_saving_leaves_the_old_file_whole(small, tmp_path):
    save_model(small, tmp_path / "model")
    before = (tmp_path / "model").read_bytes()
    code = """
import os, sdpimage
os.fsync = lambda descriptor: os._exit(9)
sdpimage.save_model(sdpimage.SignalFeatures().fit([[0, 1]]), "model")
"""
    assert subprocess.run([sys.executable, "-c", code], cwd=tmp_path).returncode == 9
    assert (tmp_path / "model").read_bytes() == before
