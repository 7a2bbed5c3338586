import math
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sdpimage import sdp_images


def naive_counts(channels, *, lag, gain, n_arms, image_size, dot_size=1):
    """Return the fewest and the most dots that the formula allows in each pixel."""
    unit = [(x - x.min()) / np.ptp(x) for x in channels]
    half, corner = (image_size - 1) / 2, (dot_size - 1) / 2
    fewest, most = np.zeros((2, image_size, image_size), int)
    for k, side in product(range(n_arms), (1, -1)):
        u = unit[k % len(unit)]
        for i in range(len(u) - lag):
            angle = math.radians(360 * k / n_arms + side * gain * u[i + lag])
            row = half * (1 - u[i] * math.sin(angle)) - corner
            column = half * (1 + u[i] * math.cos(angle)) - corner
            top, top_at_most = round(row - 1e-3), round(row + 1e-3)
            left, left_at_most = round(column - 1e-3), round(column + 1e-3)
            fewest[
                max(top_at_most, 0) : top + dot_size,
                max(left_at_most, 0) : left + dot_size,
            ] += 1
            most[
                max(top, 0) : top_at_most + dot_size,
                max(left, 0) : left_at_most + dot_size,
            ] += 1
    return fewest, most


def random_params(rng):
    return {
        "lag": int(rng.integers(0, 9)),
        "gain": rng.uniform(0, 360),
        "n_arms": int(rng.integers(1, 9)),
        "image_size": int(rng.integers(4, 240)),
        "dot_size": int(rng.integers(1, 4)),
    }


def assert_follows_formula(image, channels, **params):
    fewest, most = naive_counts(channels, **params)
    assert set(np.unique(image)) <= {0, 1}
    assert image[fewest > 0].all()
    assert not image[most == 0].any()


@pytest.mark.parametrize("image_size", [1, 2, 224, 225, 2048])
def test_the_papers_pattern_follows_the_formula(rng, image_size):
    x = rng.normal(size=(1, 512))
    image = sdp_images(x, image_size=image_size)[0, 0]
    assert_follows_formula(image, x, lag=1, gain=30, n_arms=6, image_size=image_size)


@pytest.mark.parametrize("seed", range(40))
def test_any_pattern_follows_the_formula(seed):
    rng = np.random.default_rng(seed)
    x, params = rng.normal(size=(1, 80)), random_params(rng)
    assert_follows_formula(sdp_images(x, **params)[0, 0], x, **params)


@pytest.mark.parametrize("n_channels", [1, 2, 3, 4])
@pytest.mark.parametrize("arms_a_channel", [1, 2, 3])
def test_channels_take_turns_around_the_arms(rng, n_channels, arms_a_channel):
    x = rng.normal(size=(n_channels, 60))
    params = random_params(rng) | {"n_arms": n_channels * arms_a_channel}
    images = sdp_images([x], layout="arms", **params)
    assert images.shape[:2] == (1, 1)
    assert_follows_formula(images[0, 0], x, **params)


@pytest.mark.parametrize("seed", range(20))
def test_density_is_the_logarithm_of_the_count(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(1, 900))
    params = random_params(rng) | {"image_size": int(rng.integers(3, 30))}
    fewest, most = naive_counts(x, **params)
    image = sdp_images(x, render="density", **params)[0, 0]
    assert image.max() == 1
    assert np.all(image >= np.log1p(fewest) / np.log1p(most.max()) - 1e-6)
    assert np.all(image <= np.log1p(most) / np.log1p(fewest.max()) + 1e-6)


def test_dots_worked_out_by_hand():
    # Radius 1 at ±45°, radius 1/2 at 0°, and the centre.
    image = sdp_images([[2, 1, 0, 0]], gain=90, n_arms=1, image_size=9)[0, 0]
    assert np.argwhere(image).tolist() == [[1, 7], [4, 4], [4, 6], [7, 7]]


@pytest.mark.parametrize("seed", range(15))
def test_symmetry(seed):
    rng = np.random.default_rng(seed)
    params = random_params(rng)
    image = sdp_images(rng.normal(size=(1, 200)), render="density", **params)[0, 0]
    assert_array_equal(image, image[::-1])
    assert np.array_equal(image, image[:, ::-1]) == (params["n_arms"] % 2 == 0)


def test_a_constant_window_is_a_dot_in_the_centre():
    image = sdp_images(np.full((1, 20), 3.3), image_size=5)[0, 0]
    assert np.argwhere(image).tolist() == [[2, 2]]


def test_values_past_the_given_limits_are_clipped():
    wide = sdp_images([[-9, 0.5, 9, 0.25]], scale=[[0, 1]])
    assert_allclose(wide, sdp_images([[0, 0.5, 1, 0.25]]))


@pytest.mark.parametrize(
    ("params", "error", "message"),
    [
        ({"lag": 16}, ValueError, "lag must be below the window length"),
        ({"lag": -1}, ValueError, "lag == -1"),
        ({"lag": 1.0}, TypeError, "lag must be an integer"),
        ({"gain": np.nan}, ValueError, "gain must be finite"),
        ({"gain": -5}, ValueError, "gain == -5"),
        ({"gain": "30"}, TypeError, "gain must be a number"),
        ({"n_arms": 0}, ValueError, "n_arms == 0"),
        ({"dot_size": 0}, ValueError, "dot_size == 0"),
        ({"render": "heat"}, ValueError, "render must be one of 'dots', 'density'"),
        ({"layout": "rgb"}, ValueError, "layout must be one of"),
        ({"layout": "arms", "n_arms": 4}, ValueError, "multiple of the 3 channels"),
        ({"scale": [[0, 1]]}, ValueError, r"limits of shape \(3, 2\)"),
        ({"scale": [[1, 0]] * 3}, ValueError, r"\(low, high\)"),
    ],
)
def test_bad_parameters(rng, params, error, message):
    with pytest.raises(error, match=message):
        sdp_images(rng.normal(size=(2, 3, 16)), **params)
