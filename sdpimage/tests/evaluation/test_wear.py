import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import GroupKFold, cross_val_predict

from sdpimage import WearDisplay, WearTracker, evaluate, wear_states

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


def test_scores_come_from_out_of_fold_estimates(result, simulated, wear):
    estimate = cross_val_predict(
        WearTracker(features=None),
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
    assert np.isnan(result.summary.balanced_accuracy["silent"])


def test_alarms_are_timed_in_cuts(result, simulated):
    table = result.predictions.query("method == 'ours'").sort_values("recording")
    alarm = 1 + table.alarm.to_numpy(bool).reshape(6, 6).argmax(axis=1)
    worn = 1 + (simulated.wear >= 0.5).reshape(6, 6).argmax(axis=1)
    assert_array_equal(result.by_group.loc["ours"].alarm_delay, alarm - worn)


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
    word = {-1: "early", 0: "on time", 1: "late"}[np.sign(delay)]
    assert display.axes_[0].get_title().endswith(word)
    assert (
        WearDisplay.from_evaluation(result, "silent").axes_[0].get_title() == "tool01"
    )


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"estimators": {"a": WearTracker(), "b": RidgeClassifier()}}, "two calls"),
        ({"groups": np.arange(36)}, "must keep each tool whole"),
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
