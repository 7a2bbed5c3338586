import os

import numpy as np
import pytest
import timm
import torch
import torchvision
from numpy.testing import assert_allclose, assert_array_equal

from sdpimage.cnn._backbones import BACKBONES, load_stages

from ..helpers import run_python, stripes
from .test_classifier import quick

FROM_TIMM = [name for name, row in BACKBONES.items() if row.library == "timm"]


@pytest.mark.parametrize("name", FROM_TIMM)
def test_features_equal_timms(name):
    grey = torch.from_numpy(stripes(1, size=224)[0])
    network = timm.create_model(BACKBONES[name].name, pretrained=True).eval()
    config = timm.data.resolve_model_data_config(network)
    normalise = torchvision.transforms.Normalize(config["mean"], config["std"])
    with torch.no_grad():
        expected = network.forward_features(normalise(grey.repeat(1, 3, 1, 1)))
    assert_allclose(
        load_stages(BACKBONES[name], "imagenet", 0)(grey), expected, atol=1e-3
    )


def test_a_weights_file_gives_what_its_download_gives(tmp_path):
    X, y = stripes(8)
    network = timm.create_model("resnet18.tv_in1k", pretrained=True, num_classes=7)
    torch.save(network.state_dict(), tmp_path / "resnet.pth")
    from_file = quick(weights=tmp_path / "resnet.pth").fit(X, y).predict_proba(X)
    assert_array_equal(from_file, quick().fit(X, y).predict_proba(X))


@pytest.mark.parametrize(
    "content", [{"conv1.weight": torch.zeros(64, 3, 7, 7)}, np.sin, None]
)
def test_a_wrong_weights_file_never_leaves_random_weights(tmp_path, content):
    path = tmp_path / "weights.pth"
    torch.save(content, path)
    if content is None:
        path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(
        ValueError, match=r"weights='.*weights.pth' is not a.* state dict"
    ):
        quick(weights=path).fit(*stripes(4))


def test_offline_the_error_names_the_file_and_the_parameter(tmp_path):
    code = """
import numpy, sdpimage
try:
    sdpimage.CNNClassifier().fit(numpy.zeros((2, 1, 8, 8)), [0, 1])
except OSError as error:
    print(error)
"""
    env = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path)}
    message = run_python("-c", code, env=env)
    assert "resnet18.tv_in1k/resolve/main/model.safetensors" in message
    assert "weights=" in message
