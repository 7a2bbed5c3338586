from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GroupKFold, cross_val_predict

from sdpimage import Recording, SignalFeatures, WearTracker, wear_states


@pytest.fixture(scope="module")
def tracker(simulated):
    tracker = WearTracker([0.2, 0.5], names=["new", "used", "worn"])
    return tracker.fit(simulated.recordings[12:], simulated.wear[12:])


def life(levels, tool="T"):
    """Return cuts whose signal is their wear."""
    return [
        Recording([level] * 2, tool=tool, order=i) for i, level in enumerate(levels, 1)
    ]


@pytest.fixture(scope="module")
def exact():
    levels = np.linspace(0.1, 1, 10)
    options = {"features": None, "cut_number": False, "window": 2, "alpha": 1e-9}
    tracker = WearTracker([0.3, 0.7], **options)
    return tracker.fit(life(levels, "A") + life(levels, "B"), np.tile(levels, 2))


def test_it_never_looks_ahead(tracker, simulated):
    recordings = simulated.recordings[:12]
    whole = tracker.track(recordings)
    for k in range(1, 12):
        pd.testing.assert_frame_equal(
            tracker.track(recordings[:k]), whole[:k], check_exact=True
        )


def test_tools_are_independent_and_the_order_of_the_list_is_irrelevant(
    tracker, simulated, rng
):
    recordings, shuffle = simulated.recordings[:12], rng.permutation(12)
    whole = tracker.predict(recordings)
    assert_array_equal(
        tracker.predict([recordings[i] for i in shuffle]), whole[shuffle]
    )
    assert_array_equal(tracker.predict(recordings[6:]), whole[6:])


def test_the_table(tracker, simulated):
    table = tracker.track(simulated.recordings[:6])
    assert list(table) == ["tool", "order", "wear", "low", "high", "state", "alarm"]
    assert (
        (table.low >= 0) & (table.low <= table.wear) & (table.wear < table.high)
    ).all()
    assert_array_equal(table.state, wear_states(table.wear, [0.2, 0.5], tracker.names))
    assert table.alarm.tolist()[::5] == [False, True]


def test_wear_never_falls_and_one_spike_sounds_no_alarm(exact):
    worn, fresh = life([0.1, 0.9, 0.2, 0.9, 0.8, 0.2]), life([0.1, 0.9], "next")
    table = exact.track(worn + fresh)
    assert_allclose(table.wear, [0.1, 0.9, 0.9, 0.9, 0.9, 0.9, 0.1, 0.9], atol=1e-3)
    assert table.alarm.tolist() == [False] * 4 + [True] * 2 + [False] * 2


def test_a_late_cut_without_its_history_is_refused(tracker, simulated):
    with pytest.raises(ValueError, match="tool 'tool01' starts at cut 5"):
        tracker.predict(simulated.recordings[4:6])
    with pytest.raises(ValueError, match="tool 'tool01' starts at cut 5"):
        WearTracker().fit(simulated.recordings[4:], simulated.wear[4:])


def test_under_cross_val_predict_signals_beat_the_cut_number(simulated):
    # Tools that wear at very different rates, as under different loads.
    pace = np.repeat([1, 1, 2, 2, 4, 4], 6)
    recordings = [
        replace(r, order=1 + (r.order - 1) * p)
        for r, p in zip(simulated.recordings, pace, strict=True)
    ]
    options = {"groups": simulated.groups, "cv": GroupKFold(3)}
    ours, blind = (
        np.abs(
            cross_val_predict(t, recordings, simulated.wear, **options) - simulated.wear
        )
        for t in (WearTracker(), WearTracker(features=None, amplitudes=False))
    )
    assert ours.mean() < 0.7 * blind.mean()


def test_units_only_scale_the_estimate_and_unmeasured_cuts_are_history(simulated):
    def estimate(signal_unit, wear_unit):
        recordings = [
            replace(r, signal=r.signal * signal_unit) for r in simulated.recordings
        ]
        wear = np.where(np.arange(36) % 3 == 0, np.nan, simulated.wear) * wear_unit
        tracker = WearTracker(features=SignalFeatures()).fit(recordings[6:], wear[6:])
        return tracker.track(recordings[:6]).loc[:, "wear":] / wear_unit

    assert list(estimate(1, 1)) == ["wear", "low", "high"]
    assert_allclose(estimate(2.0**-20, 1000), estimate(1, 1), atol=1e-6)


@pytest.mark.parametrize(
    ("params", "changes", "message"),
    [
        ({}, {"X": [np.zeros(4)] * 4}, "recording 0 needs a tool and an order"),
        ({}, {"X": life([1, 2, 3, 4])}, "at least two tools"),
        ({}, {"y": ["new", "worn"] * 2}, "measured wear, not states"),
        ({}, {"y": [0.1]}, "expected 4 values"),
        ({}, {"y": [0.1, -1, 0.1, 0.2]}, "wear of 0 or more"),
        ({"thresholds": [2, 1]}, {}, "thresholds must increase"),
        ({"coverage": 1}, {}, "coverage"),
        ({"patience": 0}, {}, "patience"),
        ({"features": "sdp"}, {}, "features"),
        ({"amplitudes": False, "cut_number": False}, {}, "Keep at least one"),
    ],
)
def test_bad_input(params, changes, message):
    arguments = {"X": life([1, 2], "A") + life([1, 2], "B"), "y": [0.1, 0.2] * 2}
    with pytest.raises((TypeError, ValueError), match=message):
        WearTracker(**{"features": None, "window": 2} | params).fit(
            **arguments | changes
        )


def test_a_feature_that_changes_only_by_rounding_gets_no_weight(rng):
    # Louder cuts of one waveform have the same shape, but for the last digit.
    shape = rng.exponential(size=(4, 512))
    cuts = [(tool, cut) for tool in range(4) for cut in range(1, 6)]
    recordings = [Recording(shape[t] * 1.1**c, tool=t, order=c) for t, c in cuts]
    tracker = WearTracker(features=SignalFeatures())
    tracker.fit(recordings, [cut / 10 for _, cut in cuts])
    names = tracker.views_.features.get_feature_names_out()
    weighed = {
        name for name, weight in zip(names, tracker.coef_, strict=False) if weight
    }
    assert weighed == {
        f"ch0_{n}" for n in ("mean", "std", "rms", "peak", "peak_to_peak")
    }
