import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sdpimage import MTFTransformer, mtf_images


@pytest.mark.filterwarnings("ignore:Some quantiles are equal")
@pytest.mark.parametrize("strategy", ["quantile", "uniform"])
@pytest.mark.parametrize(
    ("n_times", "size", "n_bins"), [(512, 224, 8), (97, 97, 3), (300, 30, 20)]
)
def test_equals_pyts_even_with_ties(rng, strategy, n_times, size, n_bins):
    from pyts.image import MarkovTransitionField  # Slow, so not at collection.

    X = rng.normal(size=(6, n_times)).cumsum(axis=1)
    X[3:] = X[3:].round()
    params = {"image_size": size, "n_bins": n_bins, "strategy": strategy}
    expected = MarkovTransitionField(**params).fit_transform(X)
    assert_allclose(mtf_images(X, **params)[:, 0], expected, atol=1e-5)


def test_dataset_scale_learns_each_channels_quantiles(rng):
    X = rng.normal(size=(9, 2, 50)) * [[1], [100]]
    learned = MTFTransformer(n_bins=4, scale="dataset").fit(X).scale_
    expected = np.percentile(X, [25, 50, 75], axis=(0, 2), method="lower")
    assert_array_equal(learned, expected.T)


@pytest.mark.parametrize("scale", ["window", "dataset"])
@pytest.mark.parametrize(
    "params", [{"n_bins": 1}, {"n_bins": 2.0}, {"strategy": "normal"}], ids=str
)
def test_bad_parameters(params, scale):
    with pytest.raises((TypeError, ValueError), match=next(iter(params))):
        MTFTransformer(scale=scale, **params).fit(np.zeros((1, 30)))
