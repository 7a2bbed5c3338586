import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import Ridge
from sklearn.metrics import balanced_accuracy_score, r2_score, root_mean_squared_error
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_predict

from sdpimage import (
    Manifest,
    ToolKFold,
    WearDisplay,
    WearTracker,
    evaluate,
    make_classifier,
    make_regressor,
    wear_states,
)
from sdpimage.evaluation import state_tracking
from sdpimage.evaluation._alarms import count_alarms, score_cuts_left, time_alarms

THRESHOLDS = [0.2, 0.5]


@pytest.fixture(scope="module")
def wear(simulated):
    return np.where(np.arange(36) == 7, np.nan, simulated.wear)


@pytest.fixture(scope="module")
def result(simulated, wear):
    trackers = {
        "ours": WearTracker(THRESHOLDS, features=None),
        "silent": WearTracker(features=None),
    }
    return evaluate(
        trackers, simulated.recordings, wear, simulated.groups, cv=GroupKFold(3)
    )


@pytest.mark.filterwarnings("ignore::sdpimage.DoubtWarning")
def test_scores_come_from_out_of_fold_estimates(result, simulated, wear):
    estimate = cross_val_predict(
        WearTracker(THRESHOLDS, features=None),
        simulated.recordings,
        wear,
        groups=simulated.groups,
        cv=GroupKFold(3),
    )
    table = result.predictions.query("method == 'ours'").sort_values("recording")
    assert_array_equal(table.predicted, estimate)
    assert list(result.summary.index) == ["ours", "silent", "cut number"]
    scores, measured = result.summary.loc["ours"], table.dropna(subset="true")
    assert scores.mean_absolute_error == pytest.approx(
        np.nanmean(np.abs(estimate - wear))
    )
    assert scores.coverage == ((table.low <= wear) & (wear <= table.high)).sum() / 35
    states = (wear_states(measured[c], THRESHOLDS) for c in ("true", "predicted"))
    assert scores.balanced_accuracy == pytest.approx(balanced_accuracy_score(*states))
    pair = measured.true, measured.predicted
    assert scores.r2 == pytest.approx(r2_score(*pair))
    assert scores.root_mean_squared_error == pytest.approx(
        root_mean_squared_error(*pair)
    )
    assert result.by_class.loc["ours"].recall.mean() == scores.balanced_accuracy
    assert np.isnan(result.summary.balanced_accuracy["silent"])


def test_alarms_are_timed_in_cuts(result, simulated):
    table = result.predictions.query("method == 'ours'").sort_values("recording")
    alarm = 1 + table.alarm.to_numpy(bool).reshape(6, 6).argmax(axis=1)
    worn = 1 + (simulated.wear >= 0.5).reshape(6, 6).argmax(axis=1)
    assert_array_equal(result.by_group.loc["ours"].alarm_delay, alarm - worn)


def test_each_outcome_and_the_cuts_left_by_hand():
    true = [[0, 0, 0, 1], [0, 1, 1, 1], [0, 0, 1, 1], [0, 0, 0, 0], [0, 0, 0, 0]]
    alarm = [[0, 0, 1, 1], [0, 0, 0, 1], [0, 0, 0, 0], [0, 1, 1, 1], [0, 0, 0, 0]]
    tools = np.repeat(range(5), 4)
    cuts = pd.DataFrame({"tool": tools, "order": [1, 2, 3, 4] * 5}).assign(
        repeat=0, fold=tools, group=0, true=np.ravel(true), measured=True
    )
    lives = time_alarms(cuts, 1, pd.Series(np.ravel(alarm) == 1))
    outcomes = ["in time", "late", "MISSED", "false alarm", "never worn"]
    assert lives.outcome.tolist() == outcomes
    assert list(count_alarms(lives).values()) == [1, 1, 1, 1, 0.25 / 3]
    # Truly 3 2 1 0, 1 0 and 2 1 0 are left, and the others' median lives 2.5, 3.5, 3.
    foretold = cuts.assign(cuts_left=1, cuts_left_low=1, cuts_left_high=2)
    assert list(score_cuts_left(foretold, 1).values()) == [7 / 9, 5 / 9, 7 / 9]


def test_the_printed_result_counts_alarms_and_shows_the_trade(result):
    trade, scores = result.trade.loc["ours"], result.summary.loc["ours"]
    assert trade.life_given_up.is_monotonic_decreasing
    assert trade.life_given_up[0.05] > trade.life_given_up[0.5]
    assert_allclose(trade.loc[0.3], scores[trade.columns])
    for words in ("MISSED", "life given up", "max_risk", "has no alarm"):
        assert words in repr(result)
        assert words in result._repr_html_()
    assert f"in time for {scores.alarms_in_time:g}" in state_tracking(result)


@pytest.mark.usefixtures("pyplot")
def test_interpolated_and_told_wear_is_marked_and_not_scored(simulated):
    place = np.arange(36) % 6
    data = Manifest(
        simulated.recordings, simulated.y, wear=simulated.wear, measured=place != 1
    )
    tracker = WearTracker(features=None)
    result = evaluate(
        tracker, data.recordings, data.wear, cv=2, measure_every=3, baselines=False
    )
    table = result.predictions.sort_values("recording")
    errors = (table.predicted - table.true).abs().to_numpy()
    assert_array_equal(errors == 0, np.isin(place, [0, 4]))
    assert result.summary.mean_absolute_error.item() == pytest.approx(
        errors[np.isin(place, [2, 3, 5])].mean()
    )
    lines = WearDisplay.from_evaluation(result).axes_[0].lines[1:]
    drawn = {line.get_label(): list(line.get_xdata()) for line in lines}
    assert drawn == {"Measured": [3, 4, 6], "Told": [1, 5], "Interpolated": [2]}


@pytest.mark.usefixtures("pyplot")
def test_regressors_of_recordings_and_of_rows(simulated, wear):
    result = evaluate(make_regressor(THRESHOLDS), simulated.recordings, wear, cv=2)
    errors = result.summary.mean_absolute_error
    assert list(errors.index[1:]) == ["classical features", "cut number", "chance"]
    assert errors.iloc[0] < errors["chance"]
    assert result.summary.coverage.notna().tolist() == [True, True, False, False]
    assert "alarm" not in repr(result) + state_tracking(result)

    rows = np.array([r.signal.std(axis=1) for r in simulated.recordings])
    plain = evaluate(Ridge(), rows, wear, simulated.groups, cv=2, baselines=False)
    assert len(plain.predictions) == 35
    assert len(WearDisplay.from_evaluation(plain).axes_) == 6


def test_a_search_over_a_tracker_of_tables(simulated):
    table = pd.DataFrame(
        (r.tool, r.order, r.signal.std(), r.tool[-1] < "4")
        for r in simulated.recordings
    ).set_axis(["tool", "order", "force", "job"], axis=1)
    tracker = WearTracker(THRESHOLDS, settings=["job"])
    search = GridSearchCV(tracker, {"alpha": [0.1]}, cv=ToolKFold(3))
    result = evaluate(search, table, simulated.wear, cv=2)
    assert list(result.summary.index[1:]) == ["cut number", "settings and cut number"]
    assert len(result.alarms.query("method == 'GridSearchCV'")) == 6


@pytest.mark.usefixtures("pyplot")
def test_the_figure(result, simulated):
    display = WearDisplay.from_evaluation(result, n_columns=4)
    display.figure_.canvas.draw()
    assert len(display.figure_.axes) == 6
    estimated, measured = display.axes_[0].lines[:2]
    assert_allclose(measured.get_ydata(), simulated.wear[:6])
    shown = result.predictions.query("method == 'ours' and group == 'tool01'")
    assert_allclose(estimated.get_ydata(), shown.predicted)
    delay = result.by_group.alarm_delay["ours", "tool01"]
    word = {-1: "early", 0: "in time", 1: "late"}[np.sign(delay)]
    assert display.axes_[0].get_title().endswith(word)
    assert (
        WearDisplay.from_evaluation(result, "silent").axes_[0].get_title() == "tool01"
    )


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"estimators": {"a": WearTracker(), "b": make_classifier()}}, "two calls"),
        ({"groups": np.arange(36)}, "must keep each tool whole"),
        ({"measure_every": 1}, "measure_every"),
        ({"estimators": make_regressor(), "measure_every": 2}, "for a WearTracker"),
        ({"leakage": True}, "for classifiers"),
    ],
)
def test_bad_input(simulated, changes, message):
    arguments = {
        "estimators": WearTracker(),
        "y": simulated.wear,
        "groups": simulated.groups,
    }
    with pytest.raises((TypeError, ValueError), match=message):
        evaluate(recordings=simulated.recordings, **arguments | changes)
