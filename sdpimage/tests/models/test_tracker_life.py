"""The filter, the alarm and the cuts left, on tables whose force follows the wear."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from sklearn.base import clone

from sdpimage import WearTracker, load_model, save_model

LIMIT = 0.5


def life(wear, *, tool="T", order=None, feed=1.0, gain=1.0):
    order = np.arange(1, len(wear) + 1) if order is None else order
    noise = np.random.default_rng(len(wear)).normal(1, 0.01, len(wear))
    force = gain * noise * np.exp(np.sqrt(wear) + feed / 3)
    return pd.DataFrame({"tool": tool, "order": order, "feed": feed, "force": force})


def steady(n_cuts=20):
    """Return wear that reaches the limit at that cut, and goes on a little."""
    return 0.05 + 0.45 * np.arange(n_cuts * 6 // 5) / (n_cuts - 1)


@pytest.fixture(scope="module")
def training():
    tools = [(36, 1, 1.0), (26, 1, 0.98), (20, 2, 1.02), (14, 2, 1), (12, 3, 0.99)]
    tools += [(9, 3, 1.01), (30, 1, 1.02), (17, 2, 0.98)]
    tables = [
        life(steady(n), tool=f"T{n}", feed=feed, gain=gain) for n, feed, gain in tools
    ]
    return pd.concat(tables), np.concatenate([steady(n) for n, _, _ in tools])


@pytest.fixture(scope="module")
def tracker(training):
    return WearTracker([0.2, LIMIT], settings=["feed"]).fit(*training)


def first_alarm(table):
    return table.order[table.alarm].min()


def test_the_alarm_comes_before_the_limit_and_the_cuts_left_count_down(tracker):
    table = tracker.track(life(steady(), feed=2))
    assert_allclose(table.wear, steady(), atol=0.05)
    assert 16 <= first_alarm(table) < 20
    assert table.alarm.is_monotonic_increasing
    assert table.wear.is_monotonic_increasing
    true = (20 - table.order).clip(0)
    assert_allclose(table.cuts_left, true, atol=4)
    assert true.between(table.cuts_left_low, table.cuts_left_high).all()


def test_the_settings_set_a_new_tools_life(tracker):
    light, heavy = (tracker.track(life([0.05], feed=f)).cuts_left[0] for f in (1, 3))
    assert light > 20
    assert heavy < 14


def test_less_risk_sounds_the_alarm_sooner_with_no_new_fit(training):
    tracker = WearTracker([LIMIT], settings=["feed"]).fit(*training)
    alarms = [
        first_alarm(tracker.set_params(max_risk=risk).track(life(steady(30))))
        for risk in (0.001, 0.5, None)
    ]
    assert alarms[0] < alarms[1] < alarms[2]


@pytest.mark.parametrize("at", [0, 1, 5])
def test_one_wild_cut_leaves_no_trace(tracker, at):
    wear = steady(30)[:12]
    wild = tracker.track(life(np.where(np.arange(12) == at, 0.9, wear)))
    assert_allclose(
        wild.wear[at + 2 :], tracker.predict(life(wear))[at + 2 :], atol=0.03
    )
    assert not wild.alarm[2:].any()
    if at:
        assert not wild.alarm.any()
        assert wild.status.tolist() == [
            "flagged" if i == at else "ok" for i in range(12)
        ]


def test_breakage_sounds_the_alarm_although_the_wear_is_below_the_limit(tracker):
    table = tracker.track(life(np.array([0.05, 0.06, 0.08, 0.35, 0.35, 0.36])))
    assert table.alarm.tolist() == [False] * 4 + [True] * 2
    assert "breaks" in table.message[4]
    assert table.wear.max() < 0.4


def test_the_signal_overrules_the_cut_number(tracker):
    fresh = tracker.track(life(np.full(50, 0.05)))
    assert fresh.wear.max() < 0.2
    assert not fresh.alarm.any()
    assert fresh.message.str.contains("older").tolist() == [False] * 43 + [True] * 7
    mounted_worn = tracker.track(life(np.array([0.7])))
    assert (mounted_worn.state[0], mounted_worn.alarm[0]) == (2, True)


def test_a_signal_that_falls_for_good_does_not_silence_the_alarm(tracker):
    table = tracker.track(life(steady(30), gain=np.where(np.arange(36) < 15, 1, 0.7)))
    assert (table.status[15:20] == "flagged").all()
    assert first_alarm(table) <= 30


def test_a_measurement_corrects_its_row_and_later_ones(tracker):
    cuts, wear = life(steady(30), gain=1.08), steady(30)
    measured = np.where(np.arange(36) == 10, wear, np.nan)
    plain, told = tracker.track(cuts), tracker.track(cuts, measured)
    assert_frame_equal(told[:10], plain[:10], check_exact=True)
    assert told.wear[10] == wear[10]
    errors = [np.abs(table.wear - wear)[11:20].mean() for table in (plain, told)]
    assert errors[1] < errors[0] / 2
    assert (told.high - told.low)[11] < (plain.high - plain.low)[11]


def test_a_measurement_sounds_or_clears_the_alarm(tracker):
    fresh, worn = life(np.full(3, 0.05)), life(np.full(3, 0.6))
    assert tracker.track(fresh, [None, 0.6, None]).alarm.tolist() == [False, True, True]
    assert tracker.track(worn, [None, 0.1, None]).alarm.tolist() == [True, False, False]


@pytest.mark.parametrize("kept", [slice(15, None), slice(None, None, 7)])
def test_a_late_or_sparse_history_gets_a_wider_interval(tracker, kept):
    cuts = life(steady(30))
    whole, part = tracker.track(cuts)[kept][1:], tracker.track(cuts[kept])[1:]
    assert (part.status == "ok").all()
    assert_allclose(part.wear, steady(30)[kept][1:], atol=0.06)
    assert (part.high - part.wear > whole.high - whole.wear).all()


def test_a_late_start_is_refused_only_if_asked(training):
    tracker = WearTracker(max_first_cut=3).fit(*training)
    with pytest.raises(ValueError, match="tool 'T' starts at cut 5"):
        tracker.track(life(steady())[4:])


def test_bad_rows_get_a_status(tracker):
    cuts = life(steady(30)[:6]).astype({"force": object})
    cuts.loc[1, "force"], cuts.loc[2, "force"] = "n/a", 1e6
    cuts.loc[3, "feed"], cuts.loc[4, "feed"] = np.nan, 30
    table = tracker.track(cuts)
    assert table.status.tolist() == ["ok", "error", "flagged", "error", "flagged", "ok"]
    assert table.wear.is_monotonic_increasing


def test_a_tracker_of_tables_is_saved_whole(tracker, tmp_path):
    save_model(tracker, tmp_path / "model")
    tables = (
        t.track(life(steady())) for t in (tracker, load_model(tmp_path / "model"))
    )
    assert_frame_equal(*tables, check_exact=True)


def test_one_measurement_at_the_end_of_each_life_is_enough(tracker, training):
    cuts, wear = training
    is_last = ~cuts.duplicated("tool", keep="last").to_numpy()
    sparse = clone(tracker).fit(cuts, np.where(is_last, wear, np.nan))
    table = sparse.track(life(steady(), feed=2))
    assert np.isfinite(table.select_dtypes(float)).all(axis=None)
    assert first_alarm(table) <= 20


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X, y: X.assign(vb=y), "'vb' is the wear itself"),
        (lambda X, y: X.assign(note="dry"), "'note' must hold finite numbers"),
        (lambda X, y: X.drop(columns="order"), r"lacks the columns \['order'\]"),
        (lambda X, y: X.assign(order=1), "both cut 1 of tool"),
    ],
)
def test_bad_tables(training, change, message):
    with pytest.raises(ValueError, match=message):
        WearTracker().fit(change(*training), training[1])


def test_bad_calls(tracker, simulated):
    rows = tracker.observe(life(steady()))
    assert_array_equal(tracker.track(rows).wear, tracker.track(life(steady())).wear)
    with pytest.raises(
        ValueError, match="measured must hold a value for each of the 24"
    ):
        tracker.track(rows, [0.1])
    with pytest.raises(ValueError, match="same cut of one tool"):
        tracker.track(pd.concat([rows, rows]))
    with pytest.raises(ValueError, match="that observe gives"):
        tracker.track(rows.drop(columns="load"))
    with pytest.raises(TypeError, match="fitted on a table"):
        tracker.track(simulated.recordings)
