import numpy as np
import pytest
import pywt
from numpy.testing import assert_allclose, assert_array_equal

from sdpimage import CWTTransformer, cwt_images


@pytest.mark.parametrize(
    ("wavelet", "n_times", "dynamic_range"),
    [
        ("cmor1.5-1.0", 512, 60),
        ("cmor1.5-1.0", 3001, 140),
        ("morl", 1500, 40),
        ("mexh", 97, 60),
        ("shan1.5-1.0", 300, 60),
        ("cgau3", 60, 60),
    ],
)
def test_equals_pywavelets(rng, wavelet, n_times, dynamic_range):
    X = 50 + rng.normal(size=(2, n_times))
    scales = np.geomspace(1.5, 55, 37)
    coefficients = pywt.cwt(X - X.mean(axis=1, keepdims=True), scales, wavelet)[0]
    magnitude = np.abs(coefficients).swapaxes(0, 1)
    decibels = 20 * np.log10(magnitude / magnitude.max(axis=(1, 2), keepdims=True))
    options = {"wavelet": wavelet, "scales": scales, "dynamic_range": dynamic_range}
    images = cwt_images(X, image_size=None, **options)[:, 0]
    assert_allclose(images, (1 + decibels / dynamic_range).clip(0), atol=1e-4)


@pytest.mark.parametrize("image_size", [None, 100, 40])
@pytest.mark.parametrize("wavelet", ["cmor1.5-1.0", "morl"])
def test_the_axes_find_a_burst_of_known_pitch_and_time(wavelet, image_size):
    t = np.arange(1000) / 5000
    X = [np.sin(2 * np.pi * 400 * t) * np.exp(-(((t - 0.13) / 0.01) ** 2))]
    encoder = CWTTransformer(wavelet=wavelet, image_size=image_size)
    image = encoder.fit_transform(X)[0, 0]
    row, column = np.unravel_index(image.argmax(), image.shape)
    assert encoder.get_frequencies(5000)[row] == pytest.approx(400, rel=0.08)
    assert encoder.get_times(5000)[column] == pytest.approx(0.13, abs=0.004)


def test_frequencies_are_those_of_pywavelets(rng):
    encoder = CWTTransformer(wavelet="morl", scales=[2, 9], image_size=None)
    expected = pywt.scale2frequency("morl", np.array([2, 9])) * 1000
    assert_allclose(encoder.fit(rng.random((1, 50))).get_frequencies(1000), expected)


def test_a_constant_window_is_black():
    assert_array_equal(cwt_images(np.full((2, 300), 0.1)), 0)


@pytest.mark.parametrize(
    "params",
    [
        {"wavelet": "db4"},
        {"wavelet": 3},
        {"scales": 0},
        {"scales": 2.5},
        {"scales": []},
        {"scales": [1, -1]},
        {"scales": [np.nan]},
        {"scales": [1e9]},
    ],
    ids=str,
)
def test_bad_parameters(params):
    with pytest.raises((TypeError, ValueError), match=next(iter(params))):
        cwt_images(np.zeros((1, 300)), **params)
