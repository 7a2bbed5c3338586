from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal

from sdpimage.cnn import _fused
from sdpimage.cnn._backbones import BACKBONES, load_stages

from ..helpers import stripes
from .test_classifier import quick

CPU = torch.device("cpu")


@pytest.mark.parametrize("has_onednn", {False, _fused._HAS_ONEDNN})
@pytest.mark.parametrize("name", BACKBONES)
def test_a_fused_network_computes_the_same(monkeypatch, rng, name, has_onednn):
    monkeypatch.setattr(_fused, "_HAS_ONEDNN", has_onednn)
    weights = "imagenet" if BACKBONES[name].library == "timm" else None
    stages = load_stages(BACKBONES[name], weights, 0)
    grey = torch.tensor(rng.random((3, 1, 45, 62), np.float32))
    if weights is None:
        torch.optim.swa_utils.update_bn([grey], stages.eval())
    fused = _fused.fuse(stages, CPU)
    for images in (grey, grey[:1, :, :33, :40]):
        expected = stages(images)
        assert_allclose(fused(images), expected, atol=5e-4 * expected.abs().max())
    kinds = [type(layer) for layer in fused.modules()]
    assert kinds.count(_fused.GreyStem) == 1
    assert name == "densenet201" or not any(
        issubclass(k, torch.nn.BatchNorm2d) for k in kinds
    )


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
