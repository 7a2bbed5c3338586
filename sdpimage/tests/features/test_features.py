import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from sdpimage import EnvelopeSpectrum, SignalFeatures


def features(X):
    return SignalFeatures().set_output(transform="pandas").fit_transform(X)


def test_statistics_equal_numpys_and_scipys(rng):
    X = rng.exponential(size=(300, 2, 200)) - 5
    x, table = X[:, 1], features(X)
    rms, peak = np.sqrt((x**2).mean(axis=1)), np.abs(x).max(axis=1)
    expected = {
        "mean": x.mean(axis=1),
        "std": x.std(axis=1),
        "rms": rms,
        "peak": peak,
        "peak_to_peak": np.ptp(x, axis=1),
        "crest_factor": peak / rms,
        "skewness": stats.skew(x, axis=1),
        "kurtosis": stats.kurtosis(x, axis=1),
    }
    for name, values in expected.items():
        assert_allclose(table[f"ch1_{name}"], values, err_msg=name)


def test_the_spectrum_of_two_tones():
    time = 2 * np.pi * np.arange(100)
    row = features([7 + 2 * np.sin(0.1 * time) + np.sin(0.4 * time)]).iloc[0]
    assert row.ch0_dominant_frequency == pytest.approx(0.1)
    assert row.ch0_spectral_centroid == pytest.approx(0.8 * 0.1 + 0.2 * 0.4)
    assert row.ch0_spectral_spread == pytest.approx(0.12)
    assert row.ch0_spectral_entropy == pytest.approx(stats.entropy([0.8, 0.2]))
    assert_allclose(row.filter(like="band"), [0, 0.8, 0, 0, 0, 0, 0.2, 0], atol=1e-12)


def test_a_dead_channel_gives_zeros_where_nothing_is_defined():
    table = features(np.array([np.zeros(30), np.full(30, 0.1)]))
    assert_array_equal(table.iloc[0], 0)
    assert_array_equal(table.loc[1, "ch0_skewness":], 0)


@pytest.mark.parametrize("factor", [1e-6, 1e6])
def test_units_scale_the_amplitudes_and_nothing_else(rng, factor):
    X = rng.normal(size=(3, 64))
    ratio = features(X * factor) / features(X)
    assert_allclose(ratio.loc[:, :"ch0_peak_to_peak"], factor)
    assert_allclose(ratio.loc[:, "ch0_crest_factor":], 1)


def test_logarithms_are_finite_and_a_unit_only_shifts_them(rng):
    X = rng.normal(size=(9, 2, 64))
    X[0, 0], X[:, 1] = 0, 0
    logs = SignalFeatures(log=True).set_output(transform="pandas")
    table = logs.fit_transform(X)
    assert np.isfinite(table).all(axis=None)
    assert_allclose(np.exp(table.ch0_rms[1:]), features(X).ch0_rms[1:])
    shift = logs.fit_transform(1e-6 * X) - table
    assert_allclose(shift.loc[:, "ch0_std":"ch0_peak_to_peak"], np.log(1e-6))
    assert_allclose(shift.loc[:, "ch0_crest_factor":], 0, atol=1e-9)


def test_the_envelope_peaks_at_the_rate_of_bursts_whatever_they_ring_at():
    time = np.arange(2048)

    def bursts(period, ringing):
        return np.exp(-(time % period) / 15) * np.sin(ringing * time)

    X = [bursts(128, 1.1), 1e3 + 1e-3 * bursts(128, 2.3), bursts(89, 1.1), 0 * time]
    spectra = EnvelopeSpectrum().set_output(transform="pandas").fit_transform(X)
    assert_allclose(np.linalg.norm(spectra, axis=1), [1, 1, 1, 0])
    peaks = spectra.idxmax(axis=1).str.removeprefix("ch0_cycles").astype(int)
    # A band is named after its lowest rate.
    assert_allclose(peaks[:3], [2048 / 128, 2048 / 128, 2048 / 89], rtol=0.08)
