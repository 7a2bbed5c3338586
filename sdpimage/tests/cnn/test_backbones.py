import os

import numpy as np
import pytest
import timm
import torch
import torchvision
from numpy.testing import assert_allclose, assert_array_equal

from sdpimage import CNNEmbedder
from sdpimage.cnn._backbones import BACKBONES
from sdpimage.persistence._steps import Step
from sdpimage.persistence._version1 import migrate

from ..helpers import run_python, stripes
from .test_classifier import quick

FROM_TIMM = [name for name, row in BACKBONES.items() if row.library == "timm"]
FROM_TORCHVISION = [name for name in BACKBONES if name not in FROM_TIMM]


@pytest.mark.parametrize("name", FROM_TIMM)
def test_features_equal_timms(name):
    grey = torch.from_numpy(stripes(1, size=224)[0])
    network = timm.create_model(BACKBONES[name].name, pretrained=True).eval()
    config = timm.data.resolve_model_data_config(network)
    normalise = torchvision.transforms.Normalize(config["mean"], config["std"])
    with torch.no_grad():
        expected = network.forward_features(normalise(grey.repeat(1, 3, 1, 1)))
    features = CNNEmbedder(name, precision="float32").fit_transform(grey.numpy())
    assert_allclose(features, expected.mean(dim=(2, 3)), atol=1e-3)


@pytest.mark.parametrize("name", FROM_TORCHVISION)
def test_features_from_a_file_equal_torchvisions(name, tmp_path):
    grey = torch.from_numpy(stripes(2, size=64)[0])
    network = torchvision.models.get_model(BACKBONES[name].name)
    mean, std = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
    colour = torchvision.transforms.Normalize(mean, std)(grey.repeat(1, 3, 1, 1))
    torch.optim.swa_utils.update_bn([colour], network)
    torch.save(network.state_dict(), tmp_path / "weights.pth")
    trunk = torch.nn.Sequential(*list(network.children())[:-1]).eval()
    features = CNNEmbedder(name, weights=tmp_path / "weights.pth").fit_transform(grey)
    assert_allclose(features, trunk(colour).mean(dim=(2, 3)).detach(), atol=1e-3)


@pytest.mark.parametrize(("train", "n_planes"), [("head", 3), ("top", 2), ("all", 1)])
@pytest.mark.parametrize("name", BACKBONES)
def test_every_backbone_learns_in_every_mode(name, train, n_planes):
    # From random weights, a network needs more examples than from ImageNet's.
    weights, n, epochs = ("imagenet", 32, 4) if name in FROM_TIMM else (None, 128, 10)
    n *= 2 if (name, train) == ("densenet201", "all") else 1  # It would memorise 32.
    X, y = stripes(n + 20, n_planes, size=40)
    model = quick(backbone=name, weights=weights, train=train, batch_size=n // 8 + 4)
    model.set_params(max_epochs=epochs).fit(X[:n], y[:n])
    assert model.score(X[n:], y[n:]) >= 0.95


@pytest.mark.parametrize("name", ["vgg16", "densenet201", "squeezenet"])
def test_the_least_image_size_is_exact(name):
    size = BACKBONES[name].min_size
    embedder = CNNEmbedder(name, weights="imagenet" if name in FROM_TIMM else None)
    assert np.isfinite(embedder.fit_transform(np.ones((1, 1, size, size)))).all()
    with pytest.raises(RuntimeError, match="too small"):
        embedder.module_(torch.ones(1, 1, size - 1, size))
    with pytest.raises(ValueError, match=f"at least {size} pixels"):
        embedder.fit(np.ones((1, 1, size - 1, size)))


def test_torchvision_weights_that_cannot_be_had_are_named(monkeypatch):
    def offline(*args, **kwargs):
        raise ConnectionError("no network")

    monkeypatch.setattr(torchvision.models.WeightsEnum, "get_state_dict", offline)
    with pytest.raises(OSError, match=r"no network.*squeezenet1_1-\w+.pth.*weights="):
        quick(backbone="squeezenet").fit(*stripes(4))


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


@pytest.mark.parametrize("name", BACKBONES)
def test_saved_weights_have_their_published_names_and_version_1_finds_them(name):
    embedder = CNNEmbedder(name, weights=None, stages=[1, 2, 3, 4]).fit(stripes(1)[0])
    saved = embedder._export_network()["weights"]
    row = BACKBONES[name]
    build = timm.create_model if name in FROM_TIMM else torchvision.models.get_model
    with torch.device("meta"):
        published = build(row.name).state_dict()
    assert saved.keys() - published.keys() == {"colours.mean", "colours.std"}

    by_position = torch.nn.Sequential(
        *(torch.nn.Sequential(*s) for s in embedder.module_)
    )
    old = {"weights": by_position.state_dict()}
    step = migrate(
        Step("CNNEmbedder", {"backbone": name}, {"stages_": (1, 2, 3, 4)}, old)
    )
    assert list(step.network["weights"]) == list(saved)
    assert step.state["n_channels_"] == embedder.n_channels_
