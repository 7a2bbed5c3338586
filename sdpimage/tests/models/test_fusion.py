import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import Ridge
from sklearn.metrics import log_loss

from sdpimage import GroupRidgeClassifier, ViewScaler


@pytest.mark.parametrize("per_feature", [True, False])
def test_a_view_has_a_variance_of_one_between_recordings(rng, per_feature):
    X = rng.normal(size=(40, 4)) * [1, 10, 100, 0] + 0.1
    scaled = ViewScaler(per_feature=per_feature).fit_transform(
        X, recording=np.arange(40) // 4
    )
    variance = scaled.reshape(10, 4, 4).mean(axis=1).var(axis=0)
    assert variance.sum() == pytest.approx(1)
    assert variance[3] == 0
    assert np.allclose(variance[:3], 1 / 3) == per_feature


def test_a_wild_value_is_clipped():
    scaler = ViewScaler().fit([[0], [2]])
    assert_array_equal(scaler.transform([[1e9], [-1e9]]), [[1], [-1]])


def test_without_the_discount_it_is_a_balanced_ridge_on_recordings(rng):
    X, y = rng.normal(size=(30, 5)), np.repeat([0, 0, 0, 0, 0, 1, 1, 1, 2, 2], 3)
    model = GroupRidgeClassifier(between_groups=1).fit(
        X, y, recording=np.arange(30) // 3
    )
    pooled, labels = X.reshape(10, 3, 5).mean(axis=1), y[::3]
    weights = 1 / (3 * np.bincount(labels)[labels])
    variance = np.trace(np.cov(pooled.T, aweights=weights, ddof=0))
    ridge = Ridge(0.3 * variance).fit(pooled, np.eye(3)[labels], weights)
    assert_allclose(model.coef_, ridge.coef_)


def test_it_prefers_what_changes_within_a_tool_to_what_tells_tools_apart(rng):
    groups = np.repeat([0, 1], 20)
    y = (np.arange(40) % 20 < np.where(groups, 17, 3)).astype(int)
    X = np.column_stack([y + rng.normal(0, 0.5, 40), 2 * groups])
    plain, ours = (
        GroupRidgeClassifier(between_groups=weight).fit(X, y, groups).coef_[1]
        for weight in (1, 0.1)
    )
    assert 0 < ours[1] / ours[0] < plain[1] / plain[0] / 2


@pytest.mark.parametrize("separation", [0.0, 0.5, 3.0])
def test_probabilities_are_calibrated_on_new_groups(rng, separation):
    def draw(n):
        y = np.arange(n) % 2
        return rng.normal(size=(n, 1)) + separation * y[:, None], y

    model = GroupRidgeClassifier().fit(*draw(600), groups=np.arange(600) // 60)
    X, y = draw(4000)
    truth = 1 / (1 + np.exp(-separation * (X[:, 0] - separation / 2)))
    assert log_loss(y, model.predict_proba(X)) < log_loss(y, truth) + 0.02


@pytest.mark.parametrize("groups", [[0, 0, 0, 1, 1, 1], [0, 1, 2] * 2])
def test_too_few_groups_to_calibrate_give_the_fixed_setting(groups):
    model = GroupRidgeClassifier().fit(np.eye(6), [0, 1, 2] * 2, groups)
    assert model.sharpness_ == 8


def test_a_recording_has_one_class():
    with pytest.raises(ValueError, match="must share their class and group"):
        GroupRidgeClassifier().fit(np.eye(4), [0, 1, 0, 1], recording=[0, 0, 1, 1])
