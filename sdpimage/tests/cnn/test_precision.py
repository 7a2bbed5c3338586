import os

import pytest
import torch
from numpy.testing import assert_allclose

from sdpimage.cnn._resnet import ResidualBlock

from ..helpers import run_python, stripes
from .test_classifier import quick


@pytest.mark.parametrize(
    ("backbone", "size", "has_it", "dtype"),
    [
        ("resnet18", 56, True, torch.bfloat16),
        ("vgg16", 56, True, torch.bfloat16),
        ("resnet18", 56, False, torch.float32),
        ("resnet18", 48, True, torch.float32),
        ("efficientnet_b0", 56, True, torch.float32),
    ],
)
def test_auto_precision_rounds_only_where_that_is_safe_and_fast(
    monkeypatch, backbone, size, has_it, dtype
):
    monkeypatch.setattr("sdpimage.cnn._devices.has_bfloat16", lambda _: has_it)
    model = quick(backbone=backbone, train="top", max_epochs=1, device="cpu")
    assert model.fit(*stripes(2, size=size)).net_.module_.learning_dtype == dtype


def test_bfloat16_learns_as_float32_does_and_keeps_float32_weights():
    X, y = stripes(32)
    exact, rounded = (
        quick(train="all", precision=precision, batch_size=8, device="cpu").fit(X, y)
        for precision in ("float32", "bfloat16")
    )
    losses = [model.history_[-1, "train_loss"] for model in (exact, rounded)]
    assert losses[0] != losses[1] == pytest.approx(losses[0], rel=0.15)
    assert {p.dtype for p in rounded.net_.module_.parameters()} == {torch.float32}


@pytest.mark.parametrize("n_out", [4, 8])
@pytest.mark.parametrize("shape", [(2, 1), (3, 4), (9, 7)])
def test_a_block_learns_the_same_on_narrow_maps(rng, n_out, shape):
    block = ResidualBlock(4, n_out).double()  # Autocast leaves float64 as it is.
    torch.nn.init.ones_(block.bn2.weight)
    x = torch.tensor(rng.normal(size=(5, 4, *shape)), requires_grad=True)
    gradients = []
    for is_mixed in (False, True):
        with torch.autocast("cpu", enabled=is_mixed):
            loss = block(x).square().sum()
        gradients.append(torch.autograd.grad(loss, (x, block.conv1.weight)))
    for plain, rearranged in zip(*gradients, strict=True):
        assert_allclose(rearranged, plain, atol=1e-9)


def test_bfloat16_gradients_of_narrow_maps_hold_no_stale_memory():
    code = """
import torch
from sdpimage.cnn._resnet import ResidualBlock
torch.manual_seed(0)
block = ResidualBlock(64, 128).to(memory_format=torch.channels_last)
torch.nn.init.ones_(block.bn2.weight)
for shape in (1, 1), (6, 1), (2, 2), (4, 4), (7, 7):
    x = torch.randn(6, 64, *shape).contiguous(memory_format=torch.channels_last)
    with torch.autocast("cpu"):
        block(x).float().square().mean().backward()
print(all(p.grad.abs().max() < 1e3 for p in block.parameters()))
"""
    # glibc then fills new memory with bytes that make huge numbers.
    env = os.environ | {"MALLOC_PERTURB_": "128"}
    assert run_python("-c", code, env=env).strip() == "True"
