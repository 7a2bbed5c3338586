from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal

from sdpimage import CNNEmbedder
from sdpimage.cnn import _fused, _onednn
from sdpimage.cnn._backbones import BACKBONES, load_stages
from sdpimage.cnn._resnet import ResidualBlock

from ..helpers import stripes
from .test_classifier import quick

CPU = torch.device("cpu")


@pytest.fixture(params=["present", "gone", "changed"])
def private_operators(request, monkeypatch):
    if request.param == "gone":
        monkeypatch.setattr(torch.ops, "mkldnn", object())
    elif request.param == "changed":
        monkeypatch.setattr(_onednn.FrozenConv, "in_one_pass", lambda _, x, __: x)
    _onednn.has_onednn.cache_clear()
    yield
    _onednn.has_onednn.cache_clear()


def check_fused(name, rng):
    weights = "imagenet" if BACKBONES[name].library == "timm" else None
    stages = load_stages(name, weights, (45, 62))
    grey = torch.tensor(rng.random((3, 1, 45, 62), np.float32))
    if weights is None:
        torch.optim.swa_utils.update_bn([grey], stages.eval())
    fused = _fused.FrozenStages(stages, (45, 62), CPU, torch.float32)
    for images in (grey, grey[:1, :, :33, :40]):
        expected = stages(images)
        assert_allclose(fused(images)[-1], expected, atol=5e-4 * expected.abs().max())
    kinds = [type(layer) for layer in fused.stages.modules()]
    assert kinds.count(_fused.GreyToPair) == 1
    assert name == "densenet201" or not any(
        issubclass(k, torch.nn.BatchNorm2d) for k in kinds
    )


@pytest.mark.parametrize("name", BACKBONES)
def test_a_fused_network_computes_the_same(rng, name):
    check_fused(name, rng)


@pytest.mark.usefixtures("private_operators")
@pytest.mark.parametrize("name", ["resnet18", "mobilenet_v2"])
def test_a_torch_without_the_private_operators_computes_the_same(rng, name):
    check_fused(name, rng)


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


@pytest.mark.parametrize(
    ("backbone", "size", "has_it", "is_rounded"),
    [
        ("resnet18", 224, True, True),
        ("vgg16", 224, True, True),
        ("resnet18", 224, False, False),
        ("resnet18", 64, True, False),
        ("efficientnet_b0", 224, True, False),
    ],
)
def test_auto_precision_rounds_only_where_that_is_safe_and_fast(
    monkeypatch, backbone, size, has_it, is_rounded
):
    monkeypatch.setattr("sdpimage.cnn._devices.has_bfloat16", lambda _: has_it)
    X, _ = stripes(1, size=size)
    embedder = CNNEmbedder(backbone, device="cpu").fit(X)
    auto = embedder.transform(X)
    exact = embedder.set_params(precision="float32").transform(X)
    moved = np.linalg.norm(auto - exact) / np.linalg.norm(exact)
    assert auto.dtype == np.float32
    assert (1e-4 < moved < 0.03) if is_rounded else moved == 0


def test_bfloat16_learns_as_float32_does_and_keeps_float32_weights():
    X, y = stripes(32)
    exact, rounded = (
        quick(train="all", precision=precision, batch_size=8, device="cpu").fit(X, y)
        for precision in ("float32", "bfloat16")
    )
    losses = [model.history_[-1, "train_loss"] for model in (exact, rounded)]
    assert losses[0] != losses[1] == pytest.approx(losses[0], rel=0.15)
    assert {p.dtype for p in rounded.net_.module_.parameters()} == {torch.float32}


@pytest.mark.parametrize(("n_out", "shape"), [(4, (2, 1)), (8, (3, 4))])
def test_a_block_learns_the_same_through_its_matrix_products(rng, n_out, shape):
    block = ResidualBlock(4, n_out).double()  # Autocast leaves float64 as it is.
    torch.nn.init.ones_(block.bn2.weight)
    x = torch.tensor(rng.normal(size=(5, 4, *shape)), requires_grad=True)
    gradients = []
    for is_mixed in (False, True):
        with torch.autocast("cpu", enabled=is_mixed):
            gradients += torch.autograd.grad(
                block(x).square().sum(), block.conv1.weight
            )
    assert_allclose(*gradients, atol=1e-9)


def test_rounding_errors_of_a_kernel_do_not_add_up_on_a_flat_area(rng):
    weight = torch.tensor(rng.normal(size=(64, 2, 7, 7)), dtype=torch.float32)
    carried = _onednn._round_with_carry(weight, torch.bfloat16)
    assert torch.equal(carried.bfloat16().float(), carried)
    ours, plain = (
        (w - weight).sum((2, 3)).norm() for w in (carried, weight.bfloat16())
    )
    assert ours < plain / 4
