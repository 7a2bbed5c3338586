"""Carrying a map over the images back to the samples."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sdpimage import (
    CWTTransformer,
    GASFTransformer,
    MTFTransformer,
    RecurrenceTransformer,
    SDPTransformer,
    STFTTransformer,
)

SQUARE = [GASFTransformer, MTFTransformer, RecurrenceTransformer]


@pytest.mark.parametrize("size", [7, 150])
@pytest.mark.parametrize(
    "encoder",
    [
        STFTTransformer(frame_length=20, hop=10, taper="hamming"),
        CWTTransformer(),
        GASFTransformer(),
        MTFTransformer(),
        RecurrenceTransformer(dimension=3),
    ],
    ids=repr,
)
def test_an_even_map_favours_no_sample(rng, encoder, size):
    X = rng.normal(size=(2, 3, 100))
    images = encoder.set_params(image_size=size).fit_transform(X)
    assert_allclose(encoder.backproject(X, np.full(images.shape, 0.3)), 0.3, rtol=1e-5)


@pytest.mark.parametrize(
    "params", [{"dot_size": 2, "lag": 3}, {"layout": "arms"}, {"n_arms": 5}], ids=str
)
def test_a_dot_pattern_keeps_the_mean_of_its_map(rng, params):
    X, encoder = rng.normal(size=(2, 3, 100)), SDPTransformer(image_size=21, **params)
    images = encoder.fit_transform(X)
    maps = rng.random(images.shape)
    shares = encoder.backproject(X, maps).mean(axis=(1, 2))
    assert_allclose(shares, maps.mean(axis=(1, 2, 3)))


def test_a_lone_dot_weighs_more_than_one_in_a_crowd():
    X = [[0, 1, 1, 1, 1, 0.5]]  # Below 30 degrees, neighbouring arms do not meet.
    encoder = SDPTransformer(lag=0, gain=20, image_size=21).fit(X)
    weights = encoder.backproject(X, np.ones((1, 1, 21, 21)))[0, 0]
    assert_allclose(weights[1:5], weights[5] / 4)


@pytest.mark.parametrize("kind", SQUARE)
def test_a_pixel_of_a_field_goes_to_its_row_and_column(rng, kind):
    X, maps = rng.normal(size=(1, 2, 40)), np.zeros((1, 2, 10, 10))
    maps[0, 1, 2, 7] = 1
    weights = kind(image_size=10).fit(X).backproject(X, maps)[0]
    assert not weights[0].any()
    assert_array_equal(weights[1].nonzero()[0], np.r_[8:12, 28:32])


def test_a_frame_goes_to_its_samples(rng):
    X, maps = rng.normal(size=(1, 105)), np.zeros((1, 1, 11, 9))
    maps[..., 4, 3] = 1
    encoder = STFTTransformer(frame_length=20, hop=10, taper="hamming", image_size=None)
    weights = encoder.fit(X).backproject(X, maps)[0, 0]
    assert_array_equal(weights.nonzero()[0], np.r_[30:50])
    assert weights.argmax() == 40


@pytest.mark.parametrize("layout", ["planes", "arms"])
def test_the_dots_that_a_spike_adds_go_to_the_spike(layout):
    X = np.zeros((2, 3, 50))
    X[:, :, 0], X[1, 2, 20] = 1, 0.6
    encoder = SDPTransformer(lag=4, layout=layout, image_size=64)
    calm, spiked = encoder.fit_transform(X)
    weights = encoder.backproject(X[1:], [spiked > calm])[0]
    assert np.argwhere(weights).tolist() == [[2, 20], [2, 24]]


def test_maps_of_another_shape_are_refused(rng):
    X = rng.normal(size=(2, 30))
    with pytest.raises(ValueError, match=r"\(2, 1, 8, 8\); got \(2, 8, 8\)"):
        GASFTransformer(image_size=8).fit(X).backproject(X, np.zeros((2, 8, 8)))
