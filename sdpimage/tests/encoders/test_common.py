"""What holds for every encoder."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from sdpimage import (
    CWTTransformer,
    GASFTransformer,
    MTFTransformer,
    Recording,
    RecurrenceTransformer,
    SDPTransformer,
    STFTTransformer,
    cwt_images,
    gasf_images,
    mtf_images,
    recurrence_images,
    sdp_images,
    stft_images,
)

FUNCTIONS = {
    SDPTransformer: sdp_images,
    GASFTransformer: gasf_images,
    STFTTransformer: stft_images,
    CWTTransformer: cwt_images,
    MTFTransformer: mtf_images,
    RecurrenceTransformer: recurrence_images,
}
ENCODERS = [
    SDPTransformer(image_size=33),
    SDPTransformer(image_size=32, render="density"),
    GASFTransformer(image_size=33),
    GASFTransformer(image_size=32, reduce="field", method="difference"),
    STFTTransformer(image_size=33, frame_length=32, hop=8),
    CWTTransformer(image_size=33, scales=12),
    MTFTransformer(image_size=33),
    RecurrenceTransformer(image_size=33, dimension=2),
]


@pytest.fixture(params=ENCODERS, ids=repr)
def unscaled(request):
    return clone(request.param)


@pytest.fixture(params=["window", "dataset"])
def encoder(request, unscaled):
    return unscaled.set_params(scale=request.param)


@pytest.fixture
def X(rng):
    return rng.normal(size=(7, 3, 100)) * [[1e-5], [1], [1e3]]


def test_the_estimator_equals_its_function(encoder, X):
    images = encoder.fit_transform(X)
    assert images.shape == (7, 3, encoder.image_size, encoder.image_size)
    assert images.dtype == np.float32
    assert 0 <= images.min() < images.max() <= 1
    assert_array_equal(images, FUNCTIONS[type(encoder)](X, **encoder.get_params()))


def test_uint8_is_float32_rounded(encoder, X):
    exact = encoder.fit_transform(X)
    rounded = encoder.set_params(dtype=np.uint8).fit_transform(X)
    assert rounded.dtype == np.uint8
    assert np.abs(rounded - 255 * exact).max() <= 0.5001


@pytest.mark.parametrize(
    ("factor", "offset"), [(1e-6, 0), (1e6, 0), (1, 1e6), (1e-30, 0)]
)
@pytest.mark.parametrize("seed", range(3))
def test_units_do_not_matter(encoder, factor, offset, seed):
    X = np.random.default_rng(seed).normal(size=(5, 2, 100))
    converted = encoder.fit_transform(X * factor + offset)
    assert_allclose(converted, encoder.fit_transform(X), atol=1e-4)


@pytest.mark.parametrize("dtype", ["int16", "uint16", "int64", "float32", ">f8"])
def test_the_input_type_does_not_matter(encoder, rng, dtype):
    low = 0 if dtype == "uint16" else -32768
    X = rng.integers(low, low + 65536, (4, 100))
    expected = encoder.fit_transform(X.astype(float))
    assert_array_equal(encoder.fit_transform(X.astype(dtype)), expected)


def test_a_window_does_not_depend_on_its_batch_or_thread(encoder, rng):
    X = rng.normal(size=(500, 3, 100))
    images = encoder.fit(X).transform(X)
    for rows in ([0], [499], rng.permutation(500)[:301]):
        assert_array_equal(encoder.transform(X[rows]), images[rows])
    assert_array_equal(encoder.set_params(n_jobs=3).transform(X), images)
    with ThreadPoolExecutor(4) as pool:
        for result in pool.map(encoder.transform, [X] * 4):
            assert_array_equal(result, images)


def test_each_channel_equals_its_own_result_even_beside_a_dead_one(encoder, X):
    X[:, 1] = 4.2
    images = encoder.fit_transform(X)
    assert np.isfinite(images).all()
    for channel in range(3):
        alone = encoder.fit_transform(X[:, channel])
        assert_array_equal(images[:, [channel]], alone)


def test_only_dataset_scale_keeps_amplitude(encoder, X):
    encoder.fit(X)
    same = np.array_equal(encoder.transform(X / 4), encoder.transform(X))
    assert same == (encoder.scale == "window")


def test_the_learned_range_is_the_percentiles(X):
    learned = SDPTransformer(scale="dataset").fit(X).scale_
    assert_allclose(learned, np.percentile(X, [0.1, 99.9], axis=(0, 2)).T)


def test_containers_give_the_same_images_and_are_left_alone(encoder, X, tmp_path):
    X = X[:, 1].copy()
    original = X.copy()
    np.save(tmp_path / "X.npy", X)
    expected = encoder.fit_transform(X)
    assert_array_equal(X, original)
    read_only = np.load(tmp_path / "X.npy", mmap_mode="r")
    for container in (X.tolist(), pd.DataFrame(X), np.asfortranarray(X), read_only):
        assert_array_equal(encoder.fit_transform(container), expected)


def test_last_step_of_a_pipeline_with_pandas_output(unscaled, X):
    images = unscaled.fit_transform(X)
    pipeline = make_pipeline(unscaled.set_params(flatten=True)).set_output(
        transform="pandas"
    )
    table = pipeline.fit(X).transform(X)
    assert_array_equal(table, images.reshape(7, -1))
    assert table.columns[1].endswith("transformer_0_0_1")


@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_dataframe_column_names_consistency,
        estimator_checks.check_transformer_get_feature_names_out,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_set_output_transform_pandas,
    ],
)
def test_feature_names(check):
    check("SDPTransformer", SDPTransformer(image_size=4, flatten=True))


@pytest.mark.parametrize("shape", [(2, 2, 100), (2, 3, 99), (2, 300), (2, 6, 50)])
def test_another_shape_is_refused_with_both_named(unscaled, X, shape):
    with pytest.raises(ValueError, match=rf"{shape[-1]}\).*\(3, 100\)"):
        unscaled.fit(X).transform(np.zeros(shape))


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_non_finite_samples_are_located(unscaled, X, value):
    unscaled.fit(X)
    X[4, 2, 17] = value
    function = partial(FUNCTIONS[type(unscaled)], **unscaled.get_params())
    over_all = partial(function, scale="dataset")
    for call in (unscaled.transform, unscaled.fit, function, over_all):
        with pytest.raises(ValueError, match="window 4, channel 2 contains NaN or inf"):
            call(X)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (np.zeros((0, 3, 300)), "0 sample"),
        (np.zeros((2, 0, 100)), "no empty axis"),
        (np.zeros((2, 1, 50, 50)), "must hold windows"),
        (np.zeros(100), "Reshape your data"),
        ([np.zeros(100), np.zeros(101)], "make_windows"),
        ([Recording(np.zeros(100))], "make_windows"),
    ],
)
def test_input_that_is_not_windows(unscaled, X, message):
    with pytest.raises(ValueError, match=message):
        unscaled.fit(X)


@pytest.mark.parametrize(
    "params",
    [
        {"scale": "global"},
        {"dtype": "float64"},
        {"image_size": 0},
        {"image_size": 1.0},
        {"image_size": 10**6},
        {"flatten": "yes"},
        {"n_jobs": 0},
    ],
    ids=str,
)
def test_fit_names_a_bad_parameter(unscaled, X, params):
    with pytest.raises((TypeError, ValueError), match=next(iter(params))):
        unscaled.set_params(**params).fit(X)
