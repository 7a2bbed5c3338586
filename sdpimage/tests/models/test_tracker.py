"""The tracker on recordings. Its logic is tested on tables, in test_tracker_life.py."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from sklearn.utils.estimator_checks import parametrize_with_checks
from sklearn.utils.validation import check_is_fitted, validate_data

from sdpimage import (
    DoubtWarning,
    Recording,
    SignalFeatures,
    WearTracker,
    make_milling,
    wear_states,
)

STATES = {"thresholds": [0.2, 0.5], "names": ["new", "used", "worn"]}


@pytest.fixture(scope="module")
def tracker(simulated):
    return WearTracker(**STATES).fit(simulated.recordings[12:], simulated.wear[12:])


@pytest.fixture(scope="module")
def whole(tracker, simulated):
    return tracker.track(simulated.recordings[:12])


def test_the_table(whole, simulated):
    assert list(whole) == [
        *["tool", "order", "wear", "low", "high", "state", "alarm", "risk"],
        *["cuts_left", "cuts_left_low", "cuts_left_high", "status", "message"],
    ]
    assert ((whole.low >= 0) & (whole.low <= whole.wear)).all()
    assert (whole.wear < whole.high).all()
    assert whole.cuts_left.between(whole.cuts_left_low, whole.cuts_left_high).all()
    assert_array_equal(whole.state, wear_states(whole.wear, **STATES))
    assert whole.alarm.tolist()[:6:5] == [False, True]
    assert np.abs(whole.wear - simulated.wear[:12]).mean() < 0.1


def test_it_never_looks_ahead(tracker, whole, simulated):
    for k in (1, 2, 5, 7):
        part = tracker.track(simulated.recordings[:k])
        assert_frame_equal(part, whole[:k], check_exact=True)


def test_the_order_of_the_list_and_other_tools_are_irrelevant(
    tracker, whole, simulated, rng
):
    shuffle = rng.permutation(12)
    shuffled = tracker.track([simulated.recordings[i] for i in shuffle])
    assert_array_equal(shuffled.wear, whole.wear[shuffle])
    assert_array_equal(tracker.track(simulated.recordings[6:12]).wear, whole.wear[6:])


def test_rows_observed_one_by_one_and_kept_as_text_give_the_same(
    tracker, simulated, tmp_path
):
    cuts = simulated.recordings[:6]
    cuts[2] = cuts[2].replace(signal=cuts[2].signal[:, :9])
    rows = pd.concat(tracker.observe([cut]) for cut in cuts)
    assert rows.shape == (6, 11)
    rows.to_csv(tmp_path / "rows.csv", index=False)
    again = tracker.track(pd.read_csv(tmp_path / "rows.csv"))
    assert_frame_equal(again, tracker.track(cuts), check_exact=True)


@pytest.mark.parametrize(
    ("change", "status"),
    [
        (lambda signal: signal * 9.81, "flagged"),
        (lambda signal: signal * [[1], [0], [1]], "flagged"),
        (lambda signal: signal * 1e-4, "not cutting"),
        (lambda signal: signal[:, :100], "error"),
    ],
)
def test_a_bad_cut_gets_a_status_and_still_ages_the_tool(
    tracker, whole, simulated, change, status
):
    cuts = simulated.recordings[:6]
    cuts[1] = cuts[1].replace(signal=change(cuts[1].signal))
    table, verdicts = tracker.track(cuts), tracker.judge(cuts)
    assert table.status[1] == verdicts.status[1] == status
    assert table.message[1]
    assert table.wear[0] < table.wear[1] < table.wear[2]
    assert_allclose(table.wear[2:], whole.wear[2:6], atol=0.05)
    assert verdicts.verdict[:2].tolist() == ["new", None]
    if status == "flagged":
        with pytest.warns(DoubtWarning, match="cut 2 of tool 'tool01'"):
            assert_array_equal(tracker.predict(cuts), table.wear)
    else:
        with pytest.raises(ValueError, match="cut 2 of tool 'tool01'"):
            tracker.predict(cuts)


def test_judge_gives_probabilities_and_survives_an_item_without_a_tool(
    tracker, whole, simulated
):
    table = tracker.judge([*simulated.recordings[:3], "nowhere.csv"])
    assert table.status.tolist() == ["ok", "ok", "ok", "error"]
    assert table.verdict.tolist() == [*whole.state[:3], None]
    assert_array_equal(table.wear[:3], whole.wear[:3])
    assert_allclose(table.filter(like="proba_")[:3].sum(axis=1), 1)
    assert table.proba_new[0] > 0.5 > table.proba_new[2]


def test_score_skips_unmeasured_cuts_and_warns_of_training_tools(tracker, simulated):
    wear = np.where(np.arange(6) == 1, np.nan, simulated.wear[:6])
    assert tracker.score(simulated.recordings[:6], wear) > 0.8
    with pytest.warns(UserWarning, match="trained on tool06"):
        tracker.score(simulated.recordings[30:], simulated.wear[30:])


def test_a_lighter_job_does_not_silence_the_alarm_nor_a_heavier_one_sound_it():
    options = {
        "n_tools": 12,
        "n_cuts": 8,
        "duration": 0.05,
        "settings": True,
        "random_state": 0,
    }
    steady, changing = (make_milling(changing_jobs=c, **options) for c in (False, True))
    tracker = WearTracker([0.6], features=None)
    # It has never seen a tool change its job.
    tracker.fit(steady.recordings[24:], steady.wear[24:])
    first, second = (tracker.track(data.recordings[:24]) for data in (steady, changing))
    assert np.abs(first.wear - second.wear).mean() < 0.05
    n_silent = [(~table.alarm).groupby(table.tool).sum() for table in (first, second)]
    assert (np.abs(n_silent[0] - n_silent[1]) <= 1).all()
    assert second.alarm[changing.wear[:24] >= 0.6].all()


def test_units_only_scale_the_estimate_and_unmeasured_cuts_are_history(simulated):
    def estimate(signal_unit, wear_unit):
        cuts = [r.replace(signal=r.signal * signal_unit) for r in simulated.recordings]
        wear = np.where(np.arange(36) % 3 == 0, np.nan, simulated.wear) * wear_unit
        tracker = WearTracker(features=SignalFeatures()).fit(cuts[6:], wear[6:])
        return tracker.track(cuts[:6]).loc[:, "wear":"high"] / wear_unit

    assert_allclose(estimate(2.0**-20, 1000), estimate(1, 1), atol=1e-4)


def test_a_feature_that_changes_only_by_rounding_gets_no_weight(rng):
    # Louder cuts of one waveform have the same shape, but for the last digit.
    shape = rng.exponential(size=(4, 512))
    cuts = [(tool, cut) for tool in range(4) for cut in range(1, 6)]
    recordings = [Recording(shape[t] * 1.1**c, tool=t, order=c) for t, c in cuts]
    tracker = WearTracker(features=SignalFeatures())
    tracker.fit(recordings, [cut / 10 for _, cut in cuts])
    names = tracker.views_["features"].get_feature_names_out()
    weighed = set(names[tracker.scorer_.coef_["change"][: len(names)] != 0])
    sizes = ("mean", "std", "rms", "peak", "peak_to_peak")
    assert weighed == {f"ch0_{name}" for name in sizes}


def lives(*tools):
    signals = np.random.default_rng(0).normal(size=(4, 8))
    orders = [tools[:i].count(tool) + 1 for i, tool in enumerate(tools)]
    cuts = zip(signals, tools, orders, strict=True)
    return [Recording(signal, tool=t, order=order) for signal, t, order in cuts]


@pytest.mark.parametrize(
    ("params", "changes", "message"),
    [
        ({}, {"X": [np.zeros(4)] * 4}, "recording 0 needs a tool and an order"),
        ({}, {"X": lives(*"AAAA")}, "at least two tools"),
        ({}, {"X": lives(*"AABB")[1:3] * 2}, "both cut 2 of tool 'A'"),
        ({}, {"y": ["new", "worn"] * 2}, "measured wear, not states"),
        ({}, {"y": [0.1]}, "expected 4 values"),
        ({}, {"y": [0.1, -1, 0.1, 0.2]}, "wear of 0 or more"),
        ({"thresholds": [2, 1]}, {}, "thresholds must increase"),
        ({"thresholds": [0]}, {}, "the last of thresholds"),
        ({"coverage": 1}, {}, "coverage"),
        ({"max_risk": 25}, {}, "max_risk"),
        ({"patience": 0}, {}, "patience"),
        ({"settings": "feed"}, {}, "list of columns"),
        ({"features": "sdp"}, {}, "features"),
        ({"amplitudes": False, "cut_number": False}, {}, "Keep at least one"),
    ],
)
def test_bad_input(params, changes, message):
    arguments = {"X": lives(*"AABB"), "y": [0.1, 0.2] * 2}
    tracker = WearTracker(**{"features": None, "window": 4} | params)
    with pytest.raises((TypeError, ValueError), match=message):
        tracker.fit(**arguments | changes)


class RowTracker(WearTracker):
    """Takes each row for the first cut of a tool."""

    def fit(self, X, y):
        X, y = validate_data(self, X, y, y_numeric=True, ensure_min_samples=2)
        self.least_ = y.min() - 1  # The checks' targets can be negative, unlike wear.
        return super().fit(self._first_cuts(X), y - self.least_, np.arange(len(y)) % 2)

    def predict(self, X):
        check_is_fitted(self)
        X = validate_data(self, X, reset=False)
        return self.track(self._first_cuts(X)).wear.to_numpy() + self.least_

    def score(self, X, y):
        return 1 - np.mean((self.predict(X) - np.ravel(y)) ** 2) / np.var(y)

    def _first_cuts(self, X):
        return pd.DataFrame(X).assign(tool=range(len(X)), order=1)


@parametrize_with_checks([RowTracker()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)
