import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import spectrogram

from sdpimage import STFTTransformer, stft_images


def scipy_image(
    x, frame_length=256, hop=128, taper="hann", dynamic_range=80, n_fft=None
):
    magnitude = spectrogram(
        x - x.mean(),
        window=taper,
        nperseg=frame_length,
        noverlap=frame_length - hop,
        nfft=n_fft,
        detrend=False,
        mode="magnitude",
    )[2]
    return np.clip(1 + 20 * np.log10(magnitude / magnitude.max()) / dynamic_range, 0, 1)


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"n_fft": 1001},
        {"frame_length": 63, "hop": 10, "taper": "hamming", "dynamic_range": 30},
        {
            "frame_length": 128,
            "hop": 128,
            "taper": ("kaiser", 14),
            "dynamic_range": 160,
        },
    ],
)
def test_agrees_with_scipy(rng, params):
    x = 50 + np.sin(np.arange(1500) / 3) + 1e-3 * rng.normal(size=1500)
    image = stft_images([x], image_size=None, **params)[0, 0]
    assert_allclose(image, scipy_image(x, **params), atol=1e-4)


@pytest.mark.parametrize(
    ("n_times", "size"), [(512, 224), (8192, 32), (8192, 100), (256, 1)]
)
def test_resizing_is_bilinear_and_antialiased(rng, n_times, size):
    X = rng.normal(size=(2, n_times))
    native = torch.from_numpy(stft_images(X, image_size=None))
    resized = torch.nn.functional.interpolate(
        native.double(), (size, size), mode="bilinear", antialias=True
    )
    assert_allclose(stft_images(X, image_size=size), resized, atol=1e-5)


@pytest.mark.parametrize("scale", ["window", "dataset"])
def test_a_constant_window_is_black(scale):
    assert_array_equal(stft_images(np.full((2, 300), 0.1), scale=scale), 0)


def test_dataset_scale_keeps_decibels(rng):
    X = rng.normal(size=(1, 512))
    encoder = STFTTransformer(image_size=None, scale="dataset").fit(X)
    loud, quiet = encoder.transform(X), encoder.transform(X / 10)
    assert_allclose(loud, stft_images(X, image_size=None), atol=1e-6)
    assert_allclose(quiet, np.maximum(loud - 20 / 80, 0), atol=1e-5)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"frame_length": 301}, "frame_length must not exceed the window length"),
        ({"n_fft": 255}, "n_fft == 255, must be >= 256"),
        ({"hop": 0}, "hop == 0"),
        ({"taper": "triangle-ish"}, "taper must be"),
        ({"taper": 3}, "taper must be"),
        ({"dynamic_range": 0}, "dynamic_range == 0"),
    ],
)
def test_bad_parameters(params, message):
    with pytest.raises(ValueError, match=message):
        stft_images(np.zeros((1, 300)), **params)


@pytest.mark.parametrize("n_fft", [None, 301])
def test_the_axes_are_scipys(rng, n_fft):
    x = rng.normal(size=1000)
    hertz, seconds, _ = spectrogram(x, 8000, nperseg=256, noverlap=128, nfft=n_fft)
    encoder = STFTTransformer(n_fft=n_fft, image_size=None).fit([x])
    assert_allclose(encoder.get_frequencies(8000), hertz)
    assert_allclose(encoder.get_times(8000), seconds)


@pytest.mark.parametrize("size", [32, 224])
def test_the_axes_follow_resizing(size):
    encoder = STFTTransformer(image_size=size, dynamic_range=20)
    image = encoder.fit_transform([np.sin(2 * np.pi * np.arange(1024) / 8)])[0, 0]
    hertz = np.average(encoder.get_frequencies(8000), weights=image[:, 0])
    assert hertz == pytest.approx(1000, abs=5)
