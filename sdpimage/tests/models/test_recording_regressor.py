import numpy as np
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks
from sklearn.utils.validation import check_is_fitted, validate_data

from sdpimage import (
    Recording,
    RecordingRegressor,
    load_model,
    make_milling,
    make_regressor,
    save_model,
)

STATES = {"thresholds": [0.3, 0.5], "names": ["fresh", "used", "worn"]}


def make_cuts(rng, n_tools, n_cuts=5):
    """Return cuts whose level is the root of their wear, plus the tool's offset."""
    wear = rng.uniform(0.1, 0.8, (n_tools, n_cuts))
    levels = np.sqrt(wear) + rng.normal(0, 0.03, (n_tools, 1))
    recordings = [
        Recording(level + rng.normal(0, 0.05, 64), tool=tool)
        for tool in range(n_tools)
        for level in levels[tool]
    ]
    return recordings, wear.ravel()


class RowRegressor(RecordingRegressor):
    """Takes each row for one window, and shifts targets that wear could not have."""

    def fit(self, X, y):
        X, y = validate_data(self, X, y, y_numeric=True, ensure_min_samples=2)
        self.least_ = y.min() - 1
        return super().fit(self._signals(X), y - self.least_)

    def predict(self, X):
        check_is_fitted(self)
        X = validate_data(self, X, reset=False)
        return super().predict(self._signals(X)) + self.least_

    def _signals(self, X):
        """Fill the window with a swing, since a constant row is not cutting."""
        return np.hstack([X, np.tile([-9.0, 9.0], (len(X), 16))])[:, :32]


@parametrize_with_checks([RowRegressor(LinearRegression(), window=32)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.fixture(scope="module")
def jobs():
    return make_milling(
        n_tools=6, duration=0.1, changing_jobs=True, settings=True, random_state=0
    )


@pytest.fixture(scope="module")
def model(jobs):
    return make_regressor(**STATES).fit(jobs.recordings[10:], jobs.wear[10:])


@pytest.mark.parametrize("coverage", [0.5, 0.9])
def test_the_interval_and_the_probabilities_hold_on_new_tools(rng, coverage):
    model = make_regressor(**STATES, coverage=coverage, window=64)
    model.fit(*make_cuts(rng, 150, 2))
    recordings, wear = make_cuts(rng, 300, 1)
    table = model.judge(recordings, withhold=False)
    inside = (table.low <= wear) & (wear <= table.high)
    assert inside.mean() == pytest.approx(coverage, abs=0.07)
    assert np.mean((table.proba_worn - (wear >= 0.5)) ** 2) < 0.05


def test_a_regressor_that_remembers_tools_is_calibrated_without_them(rng):
    wear = rng.uniform(0.1, 0.8, 10).repeat(3)
    signals = rng.normal(size=(10, 64)).repeat(3, axis=0) + rng.normal(
        0, 0.01, (30, 64)
    )
    model = RecordingRegressor(KNeighborsRegressor(1), window=64)
    model.fit(signals, wear, groups=np.arange(30) // 3)
    assert_allclose(model.predict(signals), wear)
    assert not np.isclose(model.held_out_, wear).any()


def test_a_step_that_sees_the_wear_is_fitted_again_for_each_fold(rng):
    noise, wear = rng.normal(size=(30, 2000)), rng.uniform(0.1, 0.8, 30)
    seen = []
    counter = FunctionTransformer(lambda X: seen.append(len(X)) or X)
    steps = counter, SelectKBest(f_regression), LinearRegression()
    model = RecordingRegressor(make_pipeline(*steps), window=2000).fit(noise, wear)
    assert seen == [30]
    assert np.corrcoef(model.held_out_, wear)[0, 1] < 0.5
    assert np.corrcoef(model.predict(noise), wear)[0, 1] > 0.8


def test_the_states_follow_the_wear_in_order(jobs, model):
    table = model.judge(jobs.recordings, withhold=False).sort_values("wear")
    shares = table[["proba_fresh", "proba_used", "proba_worn"]]
    assert_allclose(shares.sum(axis=1), 1)
    assert table.proba_fresh.is_monotonic_decreasing
    assert table.proba_worn.is_monotonic_increasing
    states = np.array(STATES["names"])[np.digitize(table.wear, STATES["thresholds"])]
    assert table.verdict.tolist() == states.tolist()
    assert_allclose(model.predict(jobs.recordings[10:]), table.wear.sort_index()[10:])


def test_settings_lower_the_error_when_jobs_change(jobs, model):
    bare = [recording.replace(settings=None) for recording in jobs.recordings[10:]]
    without = make_regressor().fit(bare, jobs.wear[10:])
    errors = [np.abs(m.held_out_ - jobs.wear[10:]).mean() for m in (model, without)]
    assert errors[0] < 0.9 * errors[1]


def test_without_thresholds_there_is_wear_and_no_state(rng):
    recordings, wear = make_cuts(rng, 6)
    table = make_regressor(window=64).fit(recordings, wear).judge(recordings[:3])
    assert table.columns[-4:].tolist() == ["cutting", "wear", "low", "high"]
    assert table.verdict.isna().all()


def test_unmeasured_cuts_are_left_out(rng):
    recordings, wear = make_cuts(rng, 6)
    measured = make_regressor(window=64).fit(recordings[::2], wear[::2])
    wear[1::2] = np.nan
    model = make_regressor(window=64).fit(recordings, wear)
    assert_allclose(model.held_out_[::2], measured.held_out_)
    assert np.isnan(model.held_out_[1::2]).all()
    with pytest.warns(UserWarning, match="flatters"):
        assert model.score(recordings[:5], wear[:5]) == pytest.approx(
            model.score(recordings[:5:2], wear[:5:2])
        )


def test_a_file_that_cannot_be_read_gets_a_row(model, tmp_path):
    row = model.judge([tmp_path / "missing.csv"]).iloc[0]
    assert row.status == "error"
    assert np.isnan(row.wear)


def test_one_tool_gives_a_warning(rng):
    with pytest.warns(UserWarning, match="too narrow for another tool"):
        make_regressor(window=64).fit(*make_cuts(rng, 1, 10))


def test_an_empty_last_state_gives_a_warning(rng):
    with pytest.warns(UserWarning, match="an empty state is extrapolated"):
        make_regressor([0.4, 0.9], window=64).fit(*make_cuts(rng, 4))


@pytest.mark.parametrize(
    ("params", "wear", "message"),
    [
        ({"coverage": 1}, [0.1, 0.4, 0.6], "coverage"),
        ({"names": ["a", "b"]}, [0.1, 0.4, 0.6], "names needs thresholds"),
        (STATES, [0, 400, 600], "1 fresh, 0 used, 2 worn"),
        ({"thresholds": [300]}, [0.1, 0.4, 0.6], "in the unit of the wear"),
        ({}, [0.1, np.nan, np.nan], "two different values"),
    ],
)
def test_bad_input(rng, params, wear, message):
    with pytest.raises(ValueError, match=message):
        make_regressor(window=64, **params).fit(make_cuts(rng, 3, 1)[0], wear)


def test_the_model_file_keeps_it(jobs, model, tmp_path):
    save_model(model, tmp_path / "wear.safetensors")
    loaded = load_model(tmp_path / "wear.safetensors")
    cuts = jobs.recordings[:10]
    assert_frame_equal(loaded.judge(cuts), model.judge(cuts))
