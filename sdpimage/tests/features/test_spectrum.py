import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.utils.estimator_checks import parametrize_with_checks

from sdpimage import LogSpectrum


@parametrize_with_checks([LogSpectrum()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_the_bands_share_out_the_power_of_the_tapered_window(rng):
    X = rng.normal(5, 1, size=(3, 64))
    tapered = (X - X.mean(axis=1, keepdims=True)) * np.hanning(64)
    power = np.abs(np.fft.rfft(tapered)[:, 1:]) ** 2
    spectrum = LogSpectrum(n_bands=4).fit(X)
    assert spectrum.features_ == ("cycles1", "cycles9", "cycles17", "cycles25")
    expected = power.reshape(3, 4, 8).sum(axis=-1)
    assert_allclose(np.exp(spectrum.transform(X)), expected, rtol=1e-4)


def test_geometric_bands_double():
    spectrum = LogSpectrum(n_bands=4, spacing="geometric").fit(np.eye(32))
    assert spectrum.features_ == ("cycles1", "cycles2", "cycles4", "cycles8")


@pytest.mark.parametrize(("relative", "shift"), [(False, np.log(9)), (True, 0)])
def test_a_gain_shifts_the_bands_unless_they_are_relative(rng, relative, shift):
    X = rng.normal(size=(5, 2, 512))
    spectrum = LogSpectrum(relative=relative).fit(X)
    assert_allclose(spectrum.transform(3 * X), spectrum.transform(X) + shift, atol=1e-3)


def test_a_dead_channel_gives_one_finite_value_whatever_its_level():
    features = LogSpectrum().fit_transform(np.ones((2, 100)) * [[0.1], [7.3]])
    assert np.isfinite(features).all()
    assert np.ptp(features) == 0


@pytest.mark.parametrize(
    "params", [{"n_bands": 0}, {"spacing": "mel"}, {"relative": 2}]
)
def test_bad_parameters(params):
    with pytest.raises(ValueError, match=next(iter(params))):
        LogSpectrum(**params).fit(np.eye(8))
