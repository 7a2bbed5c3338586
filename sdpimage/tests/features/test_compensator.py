import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.utils.estimator_checks import parametrize_with_checks

from sdpimage import SettingsCompensator, load_model, save_model


@parametrize_with_checks([SettingsCompensator()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.fixture
def shop(rng):
    """Twelve tools, of which those that cut deep wear more."""
    groups = np.repeat(np.arange(12), 20)
    depth, steel = 1.0 + groups % 3, groups % 2
    wear = rng.uniform(0, 1, 240) + 0.2 * depth
    force = 2 * wear + 3 * depth + 5 * steel + rng.normal(0, 0.05, 240)
    settings = pd.DataFrame({"depth": depth, "stock": np.where(steel, "steel", "iron")})
    return force[:, np.newaxis], wear, groups, settings


@pytest.fixture
def fitted(shop):
    X, wear, groups, settings = shop
    return SettingsCompensator().fit(X, wear, groups, settings=settings)


def test_the_settings_part_goes_and_the_wear_that_came_with_it_stays(shop, fitted):
    X, wear, _, settings = shop
    errors = fitted.transform(X, settings)[:, 0] - (2 * wear + 8.5)
    assert np.sqrt(np.mean(errors**2)) < 0.1  # The noise alone is 0.05.


def test_classes_serve_as_the_target(shop):
    X, wear, groups, settings = shop
    states = np.array(["fresh", "used", "worn"])[np.digitize(wear, [0.7, 1.1])]
    left = SettingsCompensator().fit_transform(X, states, groups, settings=settings)
    assert np.corrcoef(left[:, 0], wear)[0, 1] > 0.98


def test_differences_between_tools_are_not_put_down_to_settings(rng):
    groups = np.repeat(np.arange(6), 10)
    X = rng.normal(size=(6, 200))[groups]
    settings = pd.DataFrame(rng.normal(size=(6, 3))[groups])
    step = SettingsCompensator().fit(X, rng.random(60), groups, settings=settings)
    assert np.median(step.strength_) == 0
    # A plain regression on three settings would take 60% of the variance of six tools.
    assert (step.transform(X, settings) - X).var() < 0.2 * X.var()


@pytest.mark.parametrize("settings", [None, {"depth": [0.1] * 6}, {"job": [*"aaabbb"]}])
def test_with_nothing_to_learn_from_the_features_stay(rng, settings):
    X, y, groups = rng.normal(size=(6, 4)), [0, 1, 2] * 2, [0, 0, 0, 1, 1, 1]
    left = SettingsCompensator().fit_transform(X, y, groups, settings=settings)
    assert_allclose(left, X, atol=1e-9)


def test_an_unseen_category_is_the_average_and_a_far_value_is_bounded(fitted):
    job = {"depth": [2, 5, 500], "stock": ["brass"] * 3}
    assert_allclose(
        fitted.transform(np.zeros((3, 1)), job)[:, 0], [0, -9, -9], rtol=0.02, atol=1e-9
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (None, "must give 'depth'"),
        ({"depth": [1]}, "must give 'stock'"),
        ({"depth": [1], "stock": [None]}, "must give 'stock'"),
        ({"depth": [1, 2], "stock": ["iron"] * 2}, "each of the 1 rows"),
        ({"depth": ["deep"], "stock": ["iron"]}, "'depth' must hold finite numbers"),
    ],
)
def test_missing_settings_are_refused(fitted, settings, message):
    with pytest.raises(ValueError, match=message):
        fitted.transform([[0]], settings)


def test_the_model_file_keeps_it(shop, fitted, tmp_path):
    X, _, _, settings = shop
    save_model(fitted, tmp_path / "step.safetensors")
    loaded = load_model(tmp_path / "step.safetensors")
    assert_array_equal(loaded.transform(X, settings), fitted.transform(X, settings))
