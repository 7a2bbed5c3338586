"""The CUDA path against the CPU. These skip where there is no GPU."""

import os
import pickle

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from skorch.callbacks import Callback

from sdpimage import CNNEmbedder, CNNRegressor, make_classifier, save_model
from sdpimage.cnn import _batches
from sdpimage.cnn._backbones import BACKBONES

from ..helpers import run_python, stripes
from .test_any_backbone import small_module
from .test_classifier import quick
from .test_regressor import contrasts

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")

ON_CPU = {"device": "cpu", "precision": "float32"}


class Types(Callback):
    def on_train_begin(self, net, **kwargs):
        self.seen_ = set()
        self.hook_ = net.module_.tuned[0].conv1.register_forward_hook(
            lambda _, inputs, maps: self.seen_.add((maps.device.type, maps.dtype))
        )

    def on_train_end(self, net, **kwargs):
        self.hook_.remove()


@pytest.mark.parametrize("name", BACKBONES)
def test_features_agree_with_the_cpu_even_from_random_weights(name):
    X, _ = stripes(4, size=64)
    on_gpu, on_cpu = (
        CNNEmbedder(name, weights=None, random_state=0, **options).fit_transform(X)
        for options in ({"device": "cuda"}, ON_CPU)
    )
    assert np.linalg.norm(on_gpu - on_cpu) < 1e-2 * np.linalg.norm(on_cpu)


@pytest.mark.parametrize("augment", [False, True])
@pytest.mark.parametrize("train", ["head", "top", "all"])
@pytest.mark.parametrize(
    ("backbone", "size"), [("resnet18", 56), ("efficientnet_b0", 48)]
)
def test_each_mode_learns_and_predicts_as_the_cpu_does(backbone, size, train, augment):
    X, y = stripes(64, n_planes=2, size=size)
    X = (255 * X).astype(np.uint8)
    options = {"train": train, "augment": augment, "validation_fraction": 0.2}
    model = quick(backbone=backbone, max_epochs=8, device="cuda", **options)
    model.fit(X[:48], y[:48], np.arange(48) // 4)
    assert model.score(X[48:], y[48:]) == 1
    on_gpu = model.predict_proba(X)
    assert_allclose(on_gpu, model.set_params(**ON_CPU).predict_proba(X), atol=2e-2)


@pytest.mark.parametrize("name", ["resnet18", "efficientnet_b0"])
def test_float32_is_not_rounded_to_tf32(name):
    X, _ = stripes(4, size=64)
    on_gpu, on_cpu = (
        CNNEmbedder(name, device=device, precision="float32").fit_transform(X)
        for device in ("cuda", "cpu")
    )
    assert np.linalg.norm(on_gpu - on_cpu) < 1e-4 * np.linalg.norm(on_cpu)
    assert torch.backends.cudnn.allow_tf32


@pytest.mark.parametrize("train", ["head", "top", "all"])
@pytest.mark.parametrize(
    "options",
    [{}, {"backbone": small_module()}, {"backbone": "test_vit", "weights": None}],
    ids=["resnet18", "module", "vit"],
)
def test_a_regressor_goes_on_embeds_and_explains_as_on_the_cpu(options, train):
    X, y = contrasts(size=64)
    model = CNNRegressor(train=train, device="cuda", random_state=0, **options)
    model.fit(X, y).set_params(warm_start=True, max_epochs=2).fit(X[:8], y[:8])
    assert model.history_[19, "train_loss"] < model.history_[0, "train_loss"]
    for method in (model.predict, model.embed, model.saliency):
        model.set_params(device="cuda")
        on_gpu = method(X)
        model.set_params(device="cpu")
        assert np.linalg.norm(on_gpu - method(X)) < 1e-2 * np.linalg.norm(on_gpu)


def test_layers_learn_in_mixed_precision():
    model = quick(train="all", callbacks=[Types()], device="cuda").fit(
        *stripes(size=64)
    )
    is_recent = torch.cuda.get_device_capability() >= (8, 0)
    expected = ("cuda", torch.bfloat16 if is_recent else torch.float32)
    assert dict(model.net_.callbacks_)["Types"].seen_ == {expected}
    assert {p.dtype for p in model.net_.module_.parameters()} == {torch.float32}


def test_features_past_the_cache_are_recomputed(monkeypatch):
    X, y = stripes()
    cached = quick(device="cuda").fit(X, y).predict_proba(X)
    monkeypatch.setattr(_batches, "MAX_CACHE_BYTES", 10_000)
    assert_allclose(quick(device="cuda").fit(X, y).predict_proba(X), cached, atol=2e-2)


def test_a_model_from_the_gpu_loads_where_there_is_none(simulated, tmp_path):
    small = {"estimator__encoder__transformer__image_size": 32, "max_windows": 2}
    model = make_classifier("sdp-resnet18", estimator__cnn__device="cuda", **small)
    model.set_params(estimator__cnn__max_epochs=2).fit(
        simulated.recordings, simulated.y
    )
    expected = model.predict_proba(simulated.recordings)
    save_model(model, tmp_path / "model")
    (tmp_path / "pickle").write_bytes(pickle.dumps((model, simulated.recordings)))
    code = """
import pickle, numpy, sdpimage
model, X = pickle.load(open("pickle", "rb"))
models = model, sdpimage.load_model("model")
numpy.save("result", [model.predict_proba(X) for model in models])
"""
    run_python("-c", code, cwd=tmp_path, env=os.environ | {"CUDA_VISIBLE_DEVICES": ""})
    assert_allclose(np.load(tmp_path / "result.npy"), [expected] * 2, atol=2e-2)
