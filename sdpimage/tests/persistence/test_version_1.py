"""Files saved by the release that wrote format version 1. Never save them again."""

import json
import lzma
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sdpimage import Recording, load_model

FILES = Path(__file__).parent / "files"
EXPECTED = json.loads((FILES / "v1_steady.json").read_text())


def steady_cuts():
    """Return the cuts that these files were fitted on. Never change them."""
    rng, time = np.random.RandomState(0), np.arange(2100)
    return [
        Recording(
            [
                cut * np.sin(time * (0.3 + tool / 20)) + 0.2 * rng.randn(2100),
                np.cos(time / 3) + cut / 9 + 0.1 * cut * rng.randn(2100),
            ],
            ["Fx", "Fy"],
            1000,
            f"T{tool}",
            cut,
        )
        for tool in range(3)
        for cut in range(1, 5)
    ]


def unpack(name, folder):
    packed = (FILES / f"v1_{name}.safetensors.xz").read_bytes()
    (folder / "model").write_bytes(lzma.decompress(packed))
    return load_model(folder / "model")


@pytest.mark.parametrize("name", EXPECTED)
def test_each_file_gives_its_old_results(name, tmp_path):
    model = unpack(name, tmp_path)
    if name.endswith("tracker"):
        columns = ["wear", "low", "high", "alarm"]
        result = model.track(steady_cuts())[columns].astype(float)
    else:
        result = model.predict_proba(steady_cuts())
    assert_allclose(result, EXPECTED[name], atol=1e-4)
