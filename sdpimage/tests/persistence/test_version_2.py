"""Files of format version 2. Once it is released, never save them again."""

import json
import lzma

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from safetensors import safe_open
from sklearn.base import BaseEstimator

import sdpimage as sdp

from .test_version_1 import FILES, steady_cuts

NAMES = sorted(path.name[3:].partition(".")[0] for path in FILES.glob("v2_*.xz"))


def cuts():
    """Return the cuts that these files were fitted on. Never change them."""
    return [
        cut.replace(units="N", settings={"feed": 1 + i % 3 / 2, "stock": "ab"[i % 2]})
        for i, cut in enumerate(steady_cuts())
    ]


def log():
    rows = [(c.tool, c.order, c.signal[0].std(), c.settings["feed"]) for c in cuts()]
    return pd.DataFrame(rows, columns=["tool", "order", "load", "feed"])


def results(model):
    if isinstance(model, sdp.WearTracker):
        table = model.track(log() if model.table_ else cuts())
    else:
        table = model.judge(cuts(), withhold=False)
    return np.column_stack([table.select_dtypes("number"), table["status"] == "ok"])


def unpack(name, folder):
    packed = (FILES / f"v2_{name}.safetensors.xz").read_bytes()
    (folder / name).write_bytes(lzma.decompress(packed))
    return folder / name


@pytest.mark.parametrize("name", NAMES)
def test_each_file_gives_its_results(name, tmp_path):
    expected = json.loads((FILES / "v2.json").read_text())[name]
    assert_allclose(
        results(sdp.load_model(unpack(name, tmp_path))), expected, atol=1e-4
    )


def test_the_files_hold_every_public_estimator(tmp_path):
    recipes = ""
    for name in NAMES:
        with safe_open(unpack(name, tmp_path), "np") as file:
            recipes += file.metadata()["recipe"]
    for name in set(sdp.__all__) - {"BaseEncoder"}:
        if isinstance(kind := getattr(sdp, name), type) and issubclass(
            kind, BaseEstimator
        ):
            assert f'"step":"{name}"' in recipes
