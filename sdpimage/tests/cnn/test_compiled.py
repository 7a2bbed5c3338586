import os
from functools import partial

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from torch import nn
from torch.nn import functional as F

from sdpimage import CNNEmbedder
from sdpimage.cnn._compiled._conv import Conv
from sdpimage.cnn._compiled._network import GREY, Network, Node
from sdpimage.cnn._compiled._tracing import UnsupportedError, trace
from sdpimage.cnn._inputs import GreyToColour

from ..helpers import run_python, stripes

ACTIVATIONS = [nn.Identity(), nn.ReLU(), nn.ReLU6(), nn.SiLU(), nn.Sigmoid()]


def check_compiled(forward, planes):
    grey = torch.tensor(planes)[:, None]
    with torch.no_grad():
        expected = forward(grey).permute(0, 2, 3, 1).numpy()
        nodes = trace(lambda grey: [forward(grey)], grey[:1])
    (maps,) = Network(nodes, planes.shape[1:])(planes, n_threads=2)
    assert_allclose(maps, expected, atol=2e-5 * np.abs(expected).max())
    return nodes


def random_network(rng):
    """Return layers of every kind, which may or may not fill vectors and tiles."""

    def pick(*options):
        return options[rng.integers(len(options))]

    def conv(n_in, n_out, groups=1):
        size, stride = pick(1, 2, 3, 3, 3, 5), pick(1, 1, 1, 2, 3)
        padding = size // 2 + pick(0, 0, 0, 1)
        return nn.Conv2d(n_in, n_out, size, stride, padding, groups=groups)

    n_in, n_out = pick(5, 16, 32, 64, 70), pick(2, 24, 32, 40, 96)
    norm = nn.BatchNorm2d(n_in).eval()
    for tensor in norm.weight, norm.bias, norm.running_mean, norm.running_var:
        nn.init.uniform_(tensor, 0.1, 2)
    pool = pick(
        nn.MaxPool2d(3, 2, 1, ceil_mode=pick(True, False)), nn.AvgPool2d(3, 1, 1)
    )
    first = nn.Sequential(GreyToColour(), conv(3, n_in), norm, pick(*ACTIVATIONS))
    second = nn.Sequential(conv(n_in, n_out), pick(*ACTIVATIONS), pool, nn.ReLU())
    branch = pick(
        nn.Conv2d(n_in, n_in, 3, padding=1),
        nn.Conv2d(n_in, n_in, 5, padding=2, groups=n_in),
        norm,
    )
    last, activation = conv(2 * n_out, 2 * n_out, 2 * n_out), pick(*ACTIVATIONS)

    def forward(grey):
        x = first(grey)
        x = second(activation(branch(x) + x))
        return last(torch.cat([x, x * x.mean((2, 3), keepdim=True)], 1))

    return forward


def check_random_network(seed):
    rng = np.random.default_rng(seed)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        forward = random_network(rng)
    check_compiled(forward, rng.random(rng.integers(1, (6, 50, 50)), np.float32))


@pytest.mark.parametrize("seed", range(60))
def test_compiled_layers_give_torchs_results(seed):
    check_random_network(seed)


@pytest.mark.parametrize("activation", ACTIVATIONS, ids=str)
@pytest.mark.parametrize(("size", "stride", "n_wide"), [(3, 1, 40), (5, 2, 64)])
def test_an_expansion_runs_with_its_depthwise_layer(
    rng, activation, size, stride, n_wide
):
    depthwise = nn.Conv2d(n_wide, n_wide, size, stride, size // 2, groups=n_wide)
    layers = nn.Conv2d(1, 5, 3), nn.Conv2d(5, n_wide, 1), activation, depthwise
    planes = rng.random((3, 9, 25), np.float32)
    (node,) = check_compiled(nn.Sequential(*layers), planes)
    assert node.layer.expansion.weight.shape[0] == n_wide


def test_a_cpu_with_short_vectors_gives_torchs_results():
    code = f"""
from {__name__} import check_random_network
from sdpimage.cnn._compiled._vectors import WIDTH
print(WIDTH, len([check_random_network(seed) for seed in range(30)]))
"""
    env = os.environ | {"NUMBA_CPU_NAME": "generic"}
    assert run_python("-c", code, env=env).split() == ["16", "30"]


@pytest.mark.parametrize("activation", [F.silu, torch.sigmoid])
def test_smooth_activations_are_exact_over_all_of_float32(activation):
    x = np.geomspace(1e-30, 1e9, 2000, dtype=np.float32) * np.float32([[1], [-1]])
    nodes = trace(lambda grey: [activation(grey)], torch.tensor(x)[None, None])
    (maps,) = Network(nodes, x.shape)(x[None], n_threads=1)
    expected = activation(torch.tensor(x).double())
    assert_allclose(maps[0, ..., 0], expected, rtol=3e-6, atol=1e-9)


@pytest.mark.parametrize(("size", "stages"), [(32, (1, 2)), (100, None)])
def test_features_depend_on_neither_the_batch_nor_the_threads(size, stages):
    X, _ = stripes(60, size=size)
    embedder = CNNEmbedder(stages=stages, device="cpu").fit(X)
    features = embedder.transform(X)
    assert_array_equal(embedder.transform(X[7:8]), features[7:8])
    assert_array_equal(embedder.transform(X[::-1])[::-1], features)


def test_threads_share_the_planes_out(rng):
    conv = Conv(rng.normal(size=(4, 1, 3, 3)), np.zeros(4))
    network = Network([Node(conv, (GREY,))], (60, 60))
    planes = rng.random((203, 60, 60), np.float32)
    for n_threads in (2, 7, 300):
        assert_array_equal(network(planes, n_threads), network(planes, 1))


@pytest.mark.parametrize(
    "forward",
    [
        torch.tanh,
        nn.Conv2d(1, 2, 3, dilation=2),
        nn.Conv2d(1, 2, 3, stride=(1, 2)),
        nn.Conv2d(1, 2, 3, padding=1, padding_mode="reflect"),
        nn.Hardtanh(),
        GreyToColour(),
        lambda x: x + torch.ones_like(x),
        lambda x: x + 1,
        lambda x: x.mean((0, 1), keepdim=True),
        lambda x: x.relu() if x.sum() > 0 else x,
        lambda x: x.data.relu(),
        partial(F.dropout, training=True),
    ],
)
def test_what_no_kernel_does_is_not_traced(forward):
    with pytest.raises(UnsupportedError):
        trace(lambda grey: [forward(grey)], torch.ones(1, 1, 8, 8))


@pytest.mark.parametrize(
    ("weight", "bias", "n_inputs"),
    [
        ((2, 3, 1, 1), 2, 1),
        ((2, 1, 1, 1), 1, 1),
        ((2, 1, 9, 9), 2, 1),
        ((2, 1, 1, 1), 2, 2),
    ],
)
def test_weights_that_do_not_fit_never_reach_a_kernel(weight, bias, n_inputs):
    node = Node(Conv(np.ones(weight), np.ones(bias)), (GREY,) * n_inputs)
    with pytest.raises(ValueError, match="do not fit"):
        Network([node], (8, 8))
