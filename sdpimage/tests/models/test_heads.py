import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import log_loss
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.utils.estimator_checks import parametrize_with_checks

from sdpimage import GroupKernelClassifier, GroupRidgeRegressor, ViewWeighter


@parametrize_with_checks(
    [GroupKernelClassifier(), GroupRidgeRegressor(), ViewWeighter()]
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_with_every_window_a_landmark_it_is_a_balanced_kernel_ridge(rng):
    X, y = rng.normal(size=(30, 4)), np.repeat([0, 1, 2], [15, 10, 5])
    model = GroupKernelClassifier().fit(X, y)
    scaled = (X - X.mean(axis=0)) / np.sqrt(X.var(axis=0).sum())
    gram = rbf_kernel(scaled, gamma=1) + 0.1 * scaled @ scaled.T
    ridge = KernelRidge(model.alpha, kernel="precomputed")
    ridge.fit(gram, np.eye(3)[y] - 1 / 3, 1 / (3 * np.bincount(y)[y]))
    expected = softmax(model.sharpness_ * ridge.predict(gram), axis=1)
    assert_allclose(model.predict_proba(X), expected, atol=1e-4)


def test_a_rare_class_keeps_its_share_of_few_landmarks(rng):
    y = (np.arange(2000) % 100 == 0).astype(int)
    X = rng.normal(size=(2000, 2)) + 20 * y[:, np.newaxis]
    model = GroupKernelClassifier(n_landmarks=20).fit(X, y)
    assert np.sum(model.landmarks_[:, 0] > 2) == 10
    assert model.score(X, y) == 1


@pytest.mark.parametrize("distance", [1.5, 3, 10, 1000])
def test_far_past_the_worn_class_is_worn(rng, distance):
    stage = np.arange(300) % 3
    X = rng.normal(0, 0.5, (300, 20)) + stage[:, np.newaxis]
    model = GroupKernelClassifier().fit(X, np.array(["fresh", "used", "worn"])[stage])
    assert set(model.predict(X[stage == 2] * distance)) == {"worn"}


@pytest.mark.parametrize("separation", [0.0, 1.0, 3.0])
def test_probabilities_are_calibrated_on_new_groups(rng, separation):
    def draw(n):
        y = np.arange(n) % 2
        return rng.normal(size=(n, 1)) + separation * y[:, None], y

    model = GroupKernelClassifier(n_landmarks=50)
    model.fit(*draw(600), groups=np.arange(600) // 30)
    X, y = draw(4000)
    truth = 1 / (1 + np.exp(-separation * (X[:, 0] - separation / 2)))
    assert log_loss(y, model.predict_proba(X)) < log_loss(y, truth) + 0.03


def test_a_view_that_holds_only_within_a_tool_loses_its_weight(rng):
    groups, y = np.repeat(np.arange(4), 40), np.arange(160) % 2
    noise = rng.normal(0, 0.3, (160, 8))
    shared, private = noise + y[:, np.newaxis], noise + np.eye(8)[2 * groups + y] * 3
    variances = [
        ViewWeighter().fit_transform(view, y, groups=groups).var(axis=0).sum()
        for view in (shared, private)
    ]
    assert variances[0] > 0.8
    assert variances[1] < 0.01


def test_where_each_class_is_one_group_the_usual_values_stand():
    X, y = [[0], [0.1], [1], [1.1]], [0, 0, 1, 1]
    assert GroupKernelClassifier().fit(X, y, y).sharpness_ == pytest.approx(5)
    assert ViewWeighter().fit(X, y, y).skill_ == 0.1


def test_wear_is_found_among_idle_features_in_any_units(rng):
    wear = rng.uniform(0.05, 0.6, 200)
    X = np.column_stack([1e-6 * np.sqrt(wear), rng.normal(0, 1e6, (200, 300))])
    model = GroupRidgeRegressor().fit(X[:100], wear[:100])
    assert np.abs(model.predict(X[100:]) - wear[100:]).mean() < 0.025


def test_a_feature_that_only_tells_the_job_is_used_to_allow_for_it(rng):
    groups = np.repeat(np.arange(20), 10)
    root, job = rng.uniform(0.3, 0.8, 200), rng.normal(0, 0.2, 20)[groups]
    X = np.column_stack([root + job, job])
    model = GroupRidgeRegressor().fit(X[:150], root[:150] ** 2, groups[:150])
    assert model.broad_share_ == 1
    assert np.abs(model.predict(X[150:]) - root[150:] ** 2).mean() < 0.05


def test_wear_rises_past_the_training_range_within_bounds():
    model = GroupRidgeRegressor(alpha=1e-9).fit([[1], [2], [3]], [1, 4, 9])
    assert_allclose(model.predict([[4], [5], [1e9], [-1e9]]), [16, 25, 25, 0])


def test_negative_wear_is_refused():
    with pytest.raises(ValueError, match="wear of 0 or more"):
        GroupRidgeRegressor().fit([[0], [1]], [-1, 1])
