import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sdpimage import RecurrenceTransformer, recurrence_images


def pyts_plot(X, **params):
    from pyts.image import RecurrencePlot  # Slow, so not at collection.

    return RecurrencePlot(**params).fit_transform(X)


@pytest.mark.parametrize(("dimension", "time_delay"), [(1, 1), (2, 1), (4, 3)])
def test_distances_equal_pyts(rng, dimension, time_delay):
    X, params = (
        rng.normal(size=(3, 80)),
        {"dimension": dimension, "time_delay": time_delay},
    )
    largest = np.ptp(X, axis=1)[:, None, None] * np.sqrt(dimension)
    images = recurrence_images(X, image_size=None, **params)[:, 0]
    assert_allclose(images, pyts_plot(X, **params) / largest, atol=1e-6)


@pytest.mark.parametrize("dimension", [1, 3])
@pytest.mark.parametrize("threshold", ["point", "distance"])
@pytest.mark.parametrize("percentage", [0, 0.5, 10, 37, 50])
def test_thresholds_equal_pyts_even_with_ties(rng, dimension, threshold, percentage):
    X = np.vstack([rng.normal(size=(3, 61)), rng.integers(3, 14, (3, 61))])
    params = {"dimension": dimension, "threshold": threshold, "percentage": percentage}
    images = recurrence_images(X, image_size=None, **params)[:, 0]
    assert_array_equal(images, pyts_plot(X, **params))


def test_a_number_is_a_share_of_the_range(rng):
    x = rng.normal(size=(1, 50))
    image = recurrence_images(x, threshold=0.2, image_size=None)[0]
    assert_array_equal(image, pyts_plot(x, threshold=0.2 * np.ptp(x)))


@pytest.mark.parametrize("threshold", [None, "point"])
def test_a_smaller_image_is_the_whole_plot_averaged(rng, threshold):
    X, params = rng.normal(size=(1, 103)), {"dimension": 2, "threshold": threshold}
    whole = recurrence_images(X, image_size=None, **params)[0, 0]
    cuts = np.linspace(0, 102, 24).astype(int)[1:-1]
    means = [[b.mean() for b in np.hsplit(a, cuts)] for a in np.vsplit(whole, cuts)]
    assert_allclose(
        recurrence_images(X, image_size=23, **params)[0, 0], means, atol=1e-6
    )


def test_dataset_scale_clips_before_the_threshold():
    encoder = RecurrenceTransformer(threshold=0.5, scale="dataset", image_size=None)
    image = encoder.fit([[0, 0, 4, 4]]).transform([[0, 1, 4, 99]])[0, 0]
    assert_array_equal(image, np.kron(np.eye(2), np.ones((2, 2))))


@pytest.mark.parametrize(
    "params",
    [
        {"dimension": 0},
        {"dimension": 31},
        {"time_delay": 0.5},
        {"threshold": "radius"},
        {"threshold": -1},
        {"percentage": 101},
    ],
    ids=str,
)
def test_bad_parameters(params):
    with pytest.raises((TypeError, ValueError), match=next(iter(params))):
        recurrence_images(np.zeros((1, 30)), **params)
