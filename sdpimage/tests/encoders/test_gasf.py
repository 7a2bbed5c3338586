import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sdpimage import GASFTransformer, gasf_images

METHODS = ["summation", "difference"]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("n_times", "size"), [(512, 128), (512, 224), (97, 97), (1000, 30)]
)
def test_equals_pyts(rng, method, n_times, size):
    from pyts.image import GramianAngularField  # Slow, so not at collection.

    X = rng.normal(size=(5, n_times)).cumsum(axis=1)
    field = GramianAngularField(image_size=size, method=method).fit_transform(X)
    images = gasf_images(X, image_size=size, method=method)
    assert_allclose(2 * images[:, 0] - 1, field, atol=1e-5)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("n_times", "size"), [(256, 32), (301, 47)])
def test_reduced_field_equals_the_resized_full_matrix(rng, method, n_times, size):
    x = rng.normal(size=n_times)
    phi = np.arccos(2 * (x - x.min()) / np.ptp(x) - 1)
    full = (
        np.cos(phi[:, None] + phi)
        if method == "summation"
        else np.sin(phi[:, None] - phi)
    )
    cuts = np.linspace(0, n_times, size + 1).astype(int)[1:-1]
    resized = [
        [b.mean() for b in np.hsplit(band, cuts)] for band in np.vsplit(full, cuts)
    ]
    image = gasf_images([x], image_size=size, method=method, reduce="field")[0, 0]
    assert_allclose(2 * image - 1, resized, atol=1e-5)


@pytest.mark.parametrize("reduce", ["signal", "field"])
def test_a_larger_image_repeats_samples(rng, reduce):
    X = rng.normal(size=(2, 10))
    native = gasf_images(X, image_size=10, reduce=reduce)
    doubled = gasf_images(X, image_size=20, reduce=reduce)
    assert_array_equal(doubled, native.repeat(2, axis=2).repeat(2, axis=3))


def test_summation_is_symmetric_and_difference_antisymmetric(rng):
    X = rng.normal(size=(3, 100))
    summed, differenced = (gasf_images(X, image_size=30, method=m) for m in METHODS)
    assert_array_equal(summed, summed.swapaxes(2, 3))
    assert_allclose(differenced, 1 - differenced.swapaxes(2, 3), atol=1e-6)


def test_rounding_noise_in_equal_bin_means_is_not_magnified():
    whole_periods = np.sin(2 * np.pi * np.arange(500) / 5)
    constant = np.full(500, 0.1)
    assert_array_equal(gasf_images([whole_periods, constant], image_size=100), 1)
    assert_array_equal(gasf_images([constant], image_size=77), 1)


def test_dataset_scale_averages_before_it_clips():
    encoder = GASFTransformer(image_size=2, scale="dataset").fit([[0, 0, 1, 1]])
    expected = encoder.transform([[0.5, 0.5, 1, 1]])
    assert_array_equal(encoder.transform([[-3, 4, 7, 7]]), expected)


@pytest.mark.parametrize("name", ["method", "reduce"])
def test_unknown_options(name):
    with pytest.raises(ValueError, match=f"{name} must be one of"):
        gasf_images([[0, 1]], **{name: "other"})


def test_contrast_stretches_each_channel_by_what_fit_saw(rng):
    X = rng.normal(size=(6, 3, 4096))
    X[:, 1], X[:, 2] = X[:, 1].cumsum(axis=-1), 7
    options = {"reduce": "field", "image_size": 32}
    plain = gasf_images(X, **options)
    encoder = GASFTransformer(contrast="dataset", **options).fit(X[:4])
    ends = np.percentile(plain[:4, :2], [0.1, 99.9], axis=(0, 2, 3)).T
    assert_allclose(encoder.contrast_, [*ends, (0, 1)], atol=1e-6)
    low, high = encoder.contrast_.T[..., None, None]
    images = encoder.transform(X)
    assert_allclose(images, ((plain - low) / (high - low)).clip(0, 1), atol=1e-4)
    assert plain[:, 0].std() < 0.02 < 0.1 < images[:, 0].std()


@pytest.mark.parametrize("contrast", ["window", [[1, 0]], [0, 1]])
def test_bad_contrast(contrast):
    with pytest.raises(ValueError, match="contrast must"):
        gasf_images([[0, 1]], contrast=contrast)
