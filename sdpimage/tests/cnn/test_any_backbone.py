import pickle
from copy import deepcopy

import numpy as np
import pytest
import timm
import torch
from numpy.testing import assert_allclose, assert_array_equal
from torch import nn

from sdpimage import CNNEmbedder, load_model, save_model

from ..helpers import stripes
from .test_classifier import quick


def colours(X, config):
    mean, std = (torch.tensor(config[key])[:, None, None] for key in ("mean", "std"))
    return (torch.from_numpy(X) - mean) / std


def small_module(n_inputs=3):
    return nn.Sequential(
        nn.Conv2d(n_inputs, 8, 5, padding="same", padding_mode="reflect"),
        nn.BatchNorm2d(8),
        nn.ReLU(),
        nn.Dropout(0.1),
        nn.Conv2d(8, 16, 3),
        nn.ReLU(),
    )


@pytest.mark.parametrize(
    ("name", "size"),
    [("convnext_atto", 64), ("vit_tiny_patch16_224", 224)],
)
def test_features_equal_timms_feature_interface(name, size, tmp_path):
    X, _ = stripes(2, size=size)
    network = timm.create_model(name, num_classes=7)
    path = tmp_path / "weights.pth"
    torch.save(network.state_dict(), path)
    overlay = {"file": path, "custom_load": False}
    theirs = timm.create_model(
        name, pretrained=True, pretrained_cfg_overlay=overlay, features_only=True
    )
    with torch.no_grad():
        maps = theirs.eval()(colours(X, network.pretrained_cfg))
    expected = np.hstack([level.mean(dim=(2, 3)) for level in (maps[-3], maps[-1])])
    features = CNNEmbedder(
        name, weights=path, stages=[2, 4], device="cpu"
    ).fit_transform(X)
    assert_allclose(features, expected, atol=1e-3)


def test_a_pretrained_resnet50_gives_timms_features():
    X, _ = stripes(2, size=48)
    network = timm.create_model("resnet50", pretrained=True, num_classes=0).eval()
    with torch.no_grad():
        expected = network(colours(X, network.pretrained_cfg))
    assert_allclose(CNNEmbedder("resnet50").fit_transform(X), expected, atol=1e-3)


def test_a_file_of_another_timm_model_never_leaves_random_weights(tmp_path):
    torch.save(timm.create_model("resnet14t").state_dict(), tmp_path / "weights.pth")
    with pytest.raises(
        ValueError, match=r"state dict of resnet26t.*missing or unknown"
    ):
        CNNEmbedder("resnet26t", weights=tmp_path / "weights.pth").fit(stripes(2)[0])


@pytest.mark.parametrize(
    ("name", "learning"), [("test_convnext", "stages.3."), ("test_vit", "blocks.5.")]
)
def test_a_timm_model_tunes_its_last_stage_and_is_saved(name, learning, tmp_path):
    X, y = stripes(8, size=64)
    start, model = (
        quick(backbone=name, weights=None, train=train, max_epochs=1).fit(X, y)
        for train in ("head", "top")
    )
    before, after = (m._export_network()["weights"] for m in (start, model))
    changed = [key for key in before if not np.array_equal(before[key], after[key])]
    assert changed
    assert all(key.startswith(learning) for key in changed)
    save_model(model, tmp_path / "model")
    loaded = load_model(tmp_path / "model")
    assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize("n_inputs", [1, 3])
@pytest.mark.parametrize("train", ["head", "top", "all"])
def test_a_module_learns_as_a_copy_and_by_the_seed(train, n_inputs):
    X, y = stripes(40, n_planes=2)
    torch.manual_seed(0)
    module = small_module(n_inputs)
    before, state = deepcopy(module.state_dict()), torch.get_rng_state()
    model = quick(backbone=module, train=train, max_epochs=10, device="cpu")
    first = model.fit(X[:24], y[:24]).predict_proba(X)
    assert model.score(X[24:], y[24:]) == 1
    assert all(map(torch.equal, module.state_dict().values(), before.values()))
    assert torch.equal(torch.get_rng_state(), state)
    assert_array_equal(model.fit(X[:24], y[:24]).predict_proba(X), first)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict_proba(X), first)


class NormFirst(nn.Module):
    """Declares its BatchNorm after the convolution, but runs it before."""

    def __init__(self):
        super().__init__()
        self.conv, self.norm = nn.Conv2d(1, 1, 3), nn.BatchNorm2d(1)
        self.norm.running_mean.fill_(2)

    def forward(self, x):
        return self.conv(self.norm(x).relu() + x).flatten(1)[:, :5]


def test_a_module_that_fusing_would_change_is_not_fused():
    X, module = stripes(3)[0], NormFirst().eval()
    features = CNNEmbedder(module, device="cpu").fit_transform(X)
    assert_allclose(features, module(torch.from_numpy(X)).detach(), atol=1e-5)


def test_a_module_cannot_go_in_the_model_file(tmp_path):
    model = CNNEmbedder(small_module()).fit(stripes(2)[0])
    with pytest.raises(TypeError, match=r"Sequential.*timm name.*joblib.dump"):
        save_model(model, tmp_path / "model")


@pytest.mark.parametrize(
    ("backbone", "message"),
    [(nn.Conv2d(3, 4, 99), "cannot take images"), (nn.Flatten(0), "must return maps")],
)
def test_a_module_that_does_not_fit_is_explained(backbone, message):
    with pytest.raises((TypeError, ValueError), match=message):
        CNNEmbedder(backbone).fit(stripes(2)[0])
