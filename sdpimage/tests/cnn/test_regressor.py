import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.utils.estimator_checks import parametrize_with_checks
from sklearn.utils.validation import check_is_fitted, validate_data
from skorch import NeuralNetRegressor
from torch import nn

from sdpimage import CNNRegressor, load_model, save_model


def contrasts(n=48, size=40):
    """Return noise whose contrast is the target."""
    rng = np.random.default_rng(0)
    y = rng.uniform(0.1, 0.9, n)
    return 0.5 + y[:, None, None, None] * rng.uniform(-0.5, 0.5, (n, 1, size, size)), y


@pytest.mark.parametrize("train", ["head", "top", "all"])
def test_each_mode_learns_and_is_saved(train, tmp_path):
    X, y = contrasts(64)
    model = CNNRegressor(train=train, max_epochs=10, random_state=0).fit(X[:48], y[:48])
    assert model.score(X[48:], y[48:]) > 0.7
    save_model(model, tmp_path / "model")
    loaded = load_model(tmp_path / "model")
    assert_array_equal(loaded.predict(X), model.predict(X))
    assert isinstance(loaded.net_, NeuralNetRegressor)
    assert loaded.history_[:, "train_loss"] == model.history_[:, "train_loss"]


def test_the_targets_unit_does_not_matter():
    X, y = contrasts(16)
    in_mm, in_um = (
        CNNRegressor(max_epochs=3, random_state=0).fit(X, target).predict(X)
        for target in (y, 1000 * y + 50)
    )
    assert_allclose(in_um, 1000 * in_mm + 50, rtol=1e-4)


def test_validation_holds_out_whole_groups_and_learns_nothing_from_them():
    (X, y), groups = contrasts(24), np.arange(24) // 4
    model = CNNRegressor(validation_fraction=0.3, max_epochs=2, random_state=0)
    expected, held_out = model.fit(X, y, groups).predict(X), model.validation_mask_
    assert len(set(groups[held_out])) == 2
    assert not set(groups[held_out]) & set(groups[~held_out])
    assert_array_equal(model.fit(X, y + 9 * held_out, groups).predict(X), expected)


class RowRegressor(CNNRegressor):
    """Takes each value for a plane of one pixel, as the checks have only rows."""

    def fit(self, X, y, groups=None, sample_weight=None):
        return super().fit(self._images(X, reset=True), y, groups, sample_weight)

    def predict(self, X):
        check_is_fitted(self)
        return super().predict(self._images(X, reset=False))

    def _images(self, X, *, reset):
        rows = validate_data(self, X, reset=reset, dtype=np.float64)
        return expit(rows)[:, :, None, None]


@parametrize_with_checks(
    [RowRegressor(nn.Identity(), max_epochs=3, device="cpu")],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": (
            "a repeated row changes the mini-batches, which a weight does not"
        ),
    },
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)
