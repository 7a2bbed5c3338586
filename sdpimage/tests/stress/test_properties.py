"""Every estimator under seeded random parameters, shapes, types and layouts."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import BaseEstimator, clone, is_regressor

import sdpimage as sdp

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

BOOLEANS = [False, True]
ENCODER = {
    "image_size": [1, 2, 7, 33],
    "scale": ["window", "dataset"],
    "dtype": ["float32", np.uint8],
    "flatten": BOOLEANS,
    "n_jobs": [None, 2, -1, -99],
}
WINDOWING = {"window": [2, 9, 16], "max_windows": [None, 1, 3]}
SMALL_SDP = sdp.SDPTransformer(image_size=9)
#: Each estimator, what it takes, and values that suit all the data drawn below.
ESTIMATORS = {
    sdp.SDPTransformer(image_size=9): (
        "windows",
        ENCODER
        | {
            "image_size": [3, 4, 7, 33],
            "lag": [0, 1, 15],
            "gain": [0, 12.5, 360],
            "n_arms": [6, 12, 18],
            "render": ["dots", "density"],
            "dot_size": [1, 2, 3],
            "layout": ["planes", "arms"],
        },
    ),
    sdp.GASFTransformer(image_size=9): (
        "windows",
        ENCODER
        | {"method": ["summation", "difference"], "reduce": ["signal", "field"]},
    ),
    sdp.STFTTransformer(frame_length=8, image_size=9): (
        "windows",
        ENCODER
        | {
            "image_size": [None, 1, 2, 7, 33],
            "frame_length": [2, 7, 16],
            "hop": [1, 5, 1000],
            "taper": ["hann", "boxcar", ("kaiser", 8)],
            "dynamic_range": [0.5, 80, 120],
        },
    ),
    sdp.CWTTransformer(image_size=9): ("windows", ENCODER),
    sdp.RecurrenceTransformer(image_size=9): ("windows", ENCODER),
    sdp.MTFTransformer(image_size=9): ("windows", ENCODER),
    sdp.SDPSearch(SMALL_SDP, {"lag": [1, 2]}): (
        "windows",
        {
            "transformer": [SMALL_SDP, sdp.GASFTransformer(image_size=5)],
            "param_grid": [{}, {"scale": ["window", "dataset"]}, [{"image_size": [4]}]],
            "criterion": ["correlation", "contrast"],
            "n_jobs": [None, 2],
        },
    ),
    sdp.SignalFeatures(): ("windows", {"n_bands": [0, 1, 50], "log": BOOLEANS}),
    sdp.EnvelopeSpectrum(): ("windows", {"n_bands": [1, 5, 500]}),
    sdp.ViewScaler(): ("rows", {"per_feature": BOOLEANS}),
    sdp.LogSpectrum(): (
        "windows",
        {
            "n_bands": [1, 5, 500],
            "spacing": ["linear", "geometric"],
            "relative": BOOLEANS,
        },
    ),
    sdp.SettingsCompensator(): ("rows", {}),
    sdp.ViewWeighter(): ("rows", {"per_feature": BOOLEANS, "power": [0, 4, 32]}),
    sdp.GroupKernelClassifier(): (
        "rows",
        {"alpha": [1e-4, 1e6], "gamma": [1e-3, 1, 1e3], "n_landmarks": [2, 512]},
    ),
    sdp.GroupRidgeRegressor(): ("rows", {"alpha": [1e-4, 1, 1e6]}),
    sdp.GroupRidgeClassifier(): (
        "rows",
        {"alpha": [1e-6, 1, 1e6], "between_groups": [1e-6, 0.5, 1]},
    ),
    sdp.CNNEmbedder(stages=1): (
        "images",
        {"backbone": ["resnet18", "mobilenet_v2"], "stages": [None, 1, (3, 1)]},
    ),
    sdp.CNNClassifier(max_epochs=1, random_state=0, device="cpu"): (
        "images",
        {
            "train": ["head", "top", "all"],
            "optimizer": ["sgdm", "adam", "rmsprop"],
            "batch_size": [5, 100],
            "head_kernel_size": [1, 3, 5],
            "augment": BOOLEANS,
            "class_weight": [None, "balanced", {"b": 3}],
            "validation_fraction": [None, 0.01, 0.99],
            "early_stopping": BOOLEANS,
        },
    ),
    sdp.CNNRegressor(max_epochs=1, random_state=0, device="cpu"): (
        "images",
        {"train": ["head", "top"], "augment": BOOLEANS, "early_stopping": BOOLEANS},
    ),
    sdp.make_regressor(window=16): (
        "recordings",
        WINDOWING | {"thresholds": [None, [0.1, 0.3]], "coverage": [0.01, 0.99]},
    ),
    sdp.make_classifier(window=16): ("recordings", WINDOWING | {"step": [None, 5, 99]}),
    sdp.WearTracker(features=None, window=16): (
        "recordings",
        WINDOWING
        | {
            "thresholds": [None, 0.2, [0.1, 0.3]],
            "coverage": [0.01, 0.99],
            "patience": [1, 100],
            "features": ["images", sdp.SignalFeatures()],
            "amplitudes": BOOLEANS,
            "cut_number": BOOLEANS,
        },
    ),
}
DTYPES = ["i1", "u1", "i2", "u2", "i8", "u8", "f2", "f4", "f8", ">f4", ">i2", "g", "?"]
LAYOUTS = [
    np.ascontiguousarray,
    np.asfortranarray,
    lambda X: X[..., ::-1].copy()[..., ::-1],
    lambda X: np.broadcast_to(X, X.shape),
]
JUNK = [None, -1, 0, 2.5, np.nan, np.inf, 10**15, "x", "", [], [[1]], {}, True, len]
SCIKIT_LEARNS_WORDS = {"param_grid": "grid", "random_state": "seed"}
Y, GROUPS = np.array(list("abc") * 4), np.repeat(list("ABCD"), 3)


def each_estimator(test):
    return pytest.mark.parametrize("base", ESTIMATORS, ids=lambda e: type(e).__name__)(
        test
    )


def pick(rng, values):
    return values[rng.integers(len(values))]


def draw_values(rng, kind):
    """Return small whole numbers, which every type holds exactly."""
    n_channels, n_times = rng.integers(1, 4), rng.integers(16, 70)
    shape = {
        "rows": (n_times,),
        "images": (n_channels, *rng.integers(1, 20, 2)),
    }.get(kind, (n_channels, n_times))
    values = rng.integers(0, 2 if kind == "images" else 128, (len(Y), *shape))
    values[rng.integers(len(Y)), 0] = 1  # A dead channel.
    return values


def wrap(X, kind):
    if kind != "recordings":
        return X
    return [sdp.Recording(x, tool=GROUPS[i], order=i % 3) for i, x in enumerate(X)]


def fit(model, X):
    y = np.arange(len(Y)) % 3 / 5 if is_regressor(model) else Y
    takes_groups = isinstance(model, sdp.SDPSearch) or hasattr(model, "predict")
    return model.fit(X, y, **({"groups": GROUPS} if takes_groups else {}))


def use(model, X):
    methods = ("transform", "predict_proba", "predict")
    return next(getattr(model, m) for m in methods if hasattr(model, m))(X)


def test_every_public_estimator_is_listed():
    public = [getattr(sdp, name) for name in sdp.__all__]
    kinds = {k for k in public if isinstance(k, type) and issubclass(k, BaseEstimator)}
    assert kinds - {sdp.BaseEncoder} == set(map(type, ESTIMATORS))


@each_estimator
def test_the_type_and_layout_of_the_input_change_nothing(base, tmp_path):
    kind, options = ESTIMATORS[base]
    for seed in range(5 if kind in ("images", "recordings") else 25):
        rng = np.random.default_rng(seed)
        params = {name: pick(rng, values) for name, values in options.items()}
        X = pick(rng, LAYOUTS)(draw_values(rng, kind).astype(pick(rng, DTYPES)))
        plain = X.astype(np.float64, order="C")
        if kind == "images" and X.dtype == np.uint8:
            X = 255 * X
        before, case = X.copy(), f"{seed=} {X.dtype} {X.shape} {params}"
        model = fit(clone(base).set_params(**params), wrap(X, kind))
        result = use(model, wrap(X, kind))
        expected = use(fit(clone(model), wrap(plain, kind)), wrap(plain, kind))
        assert len(result) == len(X), case
        assert np.isfinite(result).all(), case
        assert_allclose(result, expected, atol=1e-4, rtol=1e-5, err_msg=case)
        assert_array_equal(X, before)
        if seed < 3:
            sdp.save_model(model, tmp_path / "model")
            for copy in (
                sdp.load_model(tmp_path / "model"),
                pickle.loads(pickle.dumps(model)),
            ):
                assert_array_equal(use(copy, wrap(X, kind)), result, case)


@each_estimator
def test_any_parameter_either_works_or_is_named_in_the_error(base, rng, capsys):
    kind, _ = ESTIMATORS[base]
    X, unclear = wrap(draw_values(rng, kind).astype(float), kind), []
    for name in base.get_params(deep=False):
        for value in JUNK:
            if (name, value) in [("max_epochs", 10**15), ("criterion", len)]:
                continue  # As far as the estimator can tell, these are valid.
            try:
                result = use(fit(clone(base).set_params(**{name: value}), X), X)
            except (TypeError, ValueError) as error:
                if SCIKIT_LEARNS_WORDS.get(name, name) not in str(error).lower():
                    unclear.append((name, value, error))
            except Exception as error:
                unclear.append((name, value, error))
            else:
                assert np.isfinite(result).all(), (name, value)
    assert not unclear, "\n".join(map(repr, unclear))


@each_estimator
@pytest.mark.parametrize("unit", [1e-30, 1e30])
def test_extreme_units_give_finite_results(base, unit, rng):
    kind, _ = ESTIMATORS[base]
    X = draw_values(rng, kind) * (min(unit, 1) if kind == "images" else unit)
    X = wrap(X.astype(np.float32), kind)
    assert np.isfinite(use(fit(clone(base), X), X)).all()


@each_estimator
def test_one_fitted_model_serves_several_threads(base, rng):
    kind, _ = ESTIMATORS[base]
    values = draw_values(rng, kind).astype(float)
    inputs = [wrap(rng.permuted(values, axis=-1), kind) for _ in range(12)]
    model = fit(clone(base), inputs[0])
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(use, [model] * len(inputs), inputs))
    assert_allclose(results, [use(model, X) for X in inputs], atol=1e-6)


@each_estimator
def test_an_interrupted_refit_leaves_the_earlier_model_whole(base, rng):
    kind, _ = ESTIMATORS[base]
    values = draw_values(rng, kind).astype(float)
    X, other = wrap(values, kind), wrap(np.tile(values, 2), kind)
    expected = use(fit(clone(base), X), X)

    class Interrupted(type(base)):
        n_left = np.inf

        def __setattr__(self, name, value):
            super().__setattr__(name, value)
            Interrupted.n_left -= name.endswith("_")
            if Interrupted.n_left == 0:
                raise KeyboardInterrupt

    model = fit(Interrupted(**clone(base).get_params(deep=False)), X)
    for Interrupted.n_left in (1, 2, 3):
        with pytest.raises(KeyboardInterrupt):
            fit(model, other)
        assert_array_equal(use(model, X), expected)


@each_estimator
def test_other_libraries_global_settings_change_nothing(base, rng):
    kind, _ = ESTIMATORS[base]
    X = wrap(draw_values(rng, kind).astype(float), kind)
    expected = use(fit(clone(base), X), X)
    torch.set_default_dtype(torch.float64)
    try:
        with config_context(transform_output="pandas", enable_metadata_routing=True):
            result = use(fit(clone(base), X), X)
    finally:
        torch.set_default_dtype(torch.float32)
    assert_allclose(result, expected, atol=1e-6)


@pytest.mark.parametrize(
    "call",
    [
        sdp.sdp_images,
        partial(sdp.make_windows, window=2),
        lambda X: sdp.make_windows(list(X), window=2),
    ],
)
def test_masked_samples_are_refused_like_nan(call):
    with pytest.raises(ValueError, match="1, channel 0 contains NaN"):
        call(np.ma.masked_equal([[1, 2, 3], [4, -999, 6]], -999))
