from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal

from sdpimage import CNNEmbedder
from sdpimage.cnn._backbones import BACKBONES, load_stages, stage_maps
from sdpimage.cnn._base import Wanted
from sdpimage.cnn._compiled._network import Network
from sdpimage.cnn._frozen import FrozenStages

from ..helpers import stripes
from .test_classifier import quick

CPU = torch.device("cpu")


def frozen_like_the_plain_net(name, rng):
    weights = "imagenet" if BACKBONES[name].library == "timm" else None
    stages = load_stages(name, weights, (45, 62))
    grey = torch.tensor(rng.random((3, 1, 45, 62), np.float32))
    if weights is None:
        torch.optim.swa_utils.update_bn([grey], stages.eval())
    wanted = Wanted((0, 1, 2, 3), as_means=False)
    frozen = FrozenStages(stages, (45, 62), CPU, torch.float32, wanted)
    for maps, expected in zip(frozen(grey), stage_maps(stages, grey), strict=True):
        assert_allclose(maps, expected, atol=5e-4 * expected.abs().max())
    return frozen


@pytest.mark.parametrize("name", BACKBONES)
def test_a_frozen_network_computes_the_same(rng, name):
    frozen = frozen_like_the_plain_net(name, rng)
    assert isinstance(frozen.copy, Network) == (name != "shufflenet")


@pytest.mark.parametrize("change", ["signature", "meaning"])
@pytest.mark.parametrize("name", ["resnet18", "mobilenet_v2"])
def test_a_torch_that_tracing_misreads_costs_only_speed(rng, monkeypatch, name, change):
    def ignore(graph, x, *args, **kwargs):
        return graph.nodes[x]

    method = ignore if change == "meaning" else lambda graph: None
    monkeypatch.setattr("sdpimage.cnn._compiled._tracing._Graph.batch_norm", method)
    layers = frozen_like_the_plain_net(name, rng).copy.modules()
    assert not any(isinstance(layer, torch.nn.BatchNorm2d) for layer in layers)


@pytest.mark.parametrize("train", ["head", "top", "all"])
@pytest.mark.parametrize("backbone", ["resnet18", "efficientnet_b0"])
def test_probabilities_equal_those_of_the_plain_net(backbone, train):
    X, y = stripes(size=48)
    model = quick(backbone=backbone, train=train, max_epochs=1, device="cpu").fit(X, y)
    X = (X + X[::-1]) / 2
    assert_allclose(model.predict_proba(X), model.net_.predict_proba(X), atol=1e-4)


def test_predictions_follow_a_net_that_is_changed_afterwards():
    X, y = stripes()
    model, other = (quick(train="top", device="cpu").fit(X, t) for t in (y, 1 - y))
    assert_array_equal(model.predict(X), y)
    model.net_.module_.load_state_dict(other.net_.module_.state_dict())
    assert_array_equal(model.predict_proba(X), other.predict_proba(X))


def test_threads_may_race_for_the_first_prediction():
    X, y = stripes()
    model = quick().fit(X, y)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(model.predict_proba, [X] * 8))
    assert_allclose(results, [model.predict_proba(X)] * 8, atol=1e-6)


def test_reversed_and_strided_images():
    X, y = stripes()
    model = quick().fit(X, y)
    for view in (X[::-1], X[:1][::-1], X[:, ::-1], np.asfortranarray(X)):
        assert_array_equal(model.predict_proba(view), model.predict_proba(view.copy()))


def last_conv(model):
    return model.net_.module_.frozen[3].layer4[1].conv2


EDITS = {
    "all but the first": lambda model: last_conv(model).weight.data[1:].mul_(2),
    "through NumPy": lambda model: last_conv(model).weight.numpy()[1:].fill(0.01),
    "a buffer": lambda m: m.net_.module_.frozen[0].bn1.running_var[1:].mul_(3),
    "an option": lambda model: setattr(model.net_.module_.frozen[0].bn1, "eps", 3.0),
    "a layer": lambda m: setattr(m.net_.module_.frozen[0], "act1", torch.nn.Tanh()),
    "a hook": lambda m: last_conv(m).register_forward_hook(lambda _, __, out: 2 * out),
    "the head": lambda model: model.net_.module_.head.weight.data[1].mul_(3),
}


@pytest.mark.parametrize("edit", EDITS)
def test_predictions_follow_any_edit(edit):
    X, y = stripes(8)
    model = quick(device="cpu", max_epochs=1).fit(X, y)
    before = model.predict_proba(X)
    EDITS[edit](model)
    assert np.abs(model.predict_proba(X) - before).max() > 1e-3
    assert_allclose(model.predict_proba(X), model.net_.predict_proba(X), atol=1e-4)


@pytest.mark.parametrize("train", ["head", "all"])
def test_a_callers_autocast_changes_nothing_then_or_later(train):
    X, y = stripes(8)
    model = quick(train=train, device="cpu", max_epochs=1)
    expected = model.fit(X, y).predict_proba(X)
    with torch.autocast("cpu", torch.bfloat16):
        assert_array_equal(model.fit(X, y).predict_proba(X), expected)
    assert_array_equal(model.predict_proba(X), expected)


@pytest.mark.parametrize("precision", ["auto", "bfloat16"])
@pytest.mark.parametrize("size", [56, 224])
def test_a_cpu_predicts_in_float32_unless_told_otherwise(monkeypatch, size, precision):
    monkeypatch.setattr("sdpimage.cnn._devices.has_bfloat16", lambda _: True)
    X, _ = stripes(1, size=size)
    embedder = CNNEmbedder(device="cpu", precision=precision).fit(X)
    features = embedder.transform(X)
    exact = embedder.set_params(precision="float32").transform(X)
    moved = np.linalg.norm(features - exact) / np.linalg.norm(exact)
    assert features.dtype == np.float32
    assert moved == 0 if precision == "auto" else 1e-4 < moved < 0.03
