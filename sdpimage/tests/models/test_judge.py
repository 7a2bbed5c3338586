"""No verdict that cannot be trusted is marked ok."""

import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import resample_poly
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sdpimage import (
    DoubtWarning,
    LiveMonitor,
    RecordingClassifier,
    SettingsCompensator,
    SignalFeatures,
    load_model,
    make_classifier,
    make_milling,
    read_manifest,
    read_recording,
    save_model,
)


def quick(*middle, **options):
    steps = (
        SignalFeatures(log=True),
        *middle,
        StandardScaler(),
        LogisticRegression(C=0.1),
    )
    return RecordingClassifier(make_pipeline(*steps), **options)


@pytest.fixture(scope="module")
def data():
    return make_milling(n_tools=7, n_cuts=6, duration=0.5, random_state=0)


@pytest.fixture(scope="module")
def model(data):
    y = np.where(data.wear < 0.35, "fresh", "worn")
    return quick().fit([r.replace(units="N") for r in data.recordings[6:]], y[6:])


@pytest.fixture
def fresh(data):
    return data.recordings[0]


@pytest.fixture
def worn(data):
    return data.recordings[5]


def air(rng, n_times=6000):
    return rng.normal(0, 0.8, (3, n_times))


def test_the_table(model, data):
    with warnings.catch_warnings(action="error"):
        table, expected = (
            model.judge(data.recordings[:6]),
            model.predict(data.recordings[:6]),
        )
    assert list(table) == [
        *["name", "status", "verdict", "message", "cutting"],
        *["proba_fresh", "proba_worn"],
    ]
    assert set(table.status) == {"ok"}
    assert set(table.cutting) == {1}
    assert_array_equal(table.verdict, expected)
    assert_array_equal(
        table.filter(like="proba"), model.predict_proba(data.recordings[:6])
    )


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda x: x / 9.81, "gain"),
        (lambda x: x * 9.81, "out of the training range"),
        (lambda x: x[[1, 0, 2]], "swapped"),
        (lambda x: x * [[1], [0], [1]], "Fy looks dead"),
        (lambda x: resample_poly(x, 2, 1, axis=1), "sample rate"),
        (lambda x: np.random.default_rng(0).permuted(x, axis=1), "unlike any"),
    ],
)
def test_what_is_unlike_training_is_flagged(model, worn, damage, cause):
    damaged = [worn.replace(signal=damage(worn.signal))]
    [row] = model.judge(damaged).to_dict("records")
    assert (row["status"], row["verdict"]) == ("flagged", None)
    assert cause in row["message"]
    assert np.isnan(row["proba_worn"])
    with pytest.warns(DoubtWarning, match=cause):
        [answer] = model.predict(damaged)
    assert model.judge(damaged, withhold=False).verdict[0] == answer


def test_air_and_an_unplugged_cable_are_not_cutting(model, rng):
    signals = [air(rng), np.zeros((3, 6000))]
    table = model.judge(signals)
    assert table[["status", "cutting"]].to_numpy().tolist() == [["not cutting", 0]] * 2
    with pytest.raises(ValueError, match="recording 0 is not cutting"):
        model.predict(signals)


def test_idle_stretches_do_not_change_a_verdict(model, worn, rng):
    first, second = np.hsplit(worn.signal, 2)
    idle = air(rng, 24_000)
    layouts = [idle, first, second], [first, idle, second], [first, second, idle]
    table = model.judge([np.hstack(parts) for parts in layouts])
    assert table.verdict.tolist() == ["worn"] * 3
    assert_allclose(table.cutting, 0.2, atol=0.02)
    assert_allclose(table.proba_worn, model.predict_proba([worn])[0, 1], atol=0.02)


def test_clipping_is_a_remark(model, worn):
    top = np.quantile(worn.signal[1], 0.97)
    [row] = model.judge([np.minimum(worn.signal, [[np.inf], [top], [np.inf]])]).iloc
    assert (row.verdict, row.message) == ("worn", "channel Fy is clipped")


def test_the_same_signal_in_another_unit_gets_the_same_verdict(model, worn):
    others = [worn.replace(signal=worn.signal / 1000, units=u) for u in ("kN", "mV")]
    table = model.judge([worn, *others])
    assert table.status.tolist() == ["ok", "ok", "error"]
    assert table.proba_worn[1] == pytest.approx(table.proba_worn[0], abs=1e-5)


def test_a_file_may_state_its_unit_in_the_names(data, worn, tmp_path):
    def names(unit):
        return [f"F{axis} [{unit}]" for axis in "xyz"]

    cuts = [r.replace(channels=names("N"), units="N") for r in data.recordings]
    table = pd.DataFrame(worn.signal.T / 1000, columns=names("kN"))
    table.to_csv(tmp_path / "cut.csv", index=False)
    model = quick().fit(cuts, data.wear > 0.35)
    first, second = model.judge([cuts[5], tmp_path / "cut.csv"]).proba_True
    assert first == pytest.approx(second, abs=1e-5)


def test_a_change_of_state_is_never_the_milder_state_marked_ok(
    model, data, fresh, worn
):
    def joined(share):
        at = round(share * fresh.n_times)
        return np.hstack([fresh.signal[:, :at], worn.signal[:, at:]])

    [row] = model.judge([joined(0.6)]).iloc
    assert row.status == "flagged"
    assert "changes from fresh to worn about 60%" in row.message
    y = np.where(data.wear < 0.35, "fresh", "worn")
    ordered = pd.Categorical(y, ["fresh", "worn"], ordered=True)
    table = (
        quick().fit(data.recordings[6:], ordered[6:]).judge([joined(0.7), joined(0.3)])
    )
    assert table.verdict.tolist() == [None, "worn"]
    assert table.message.str.contains("changes from fresh to worn").all()


def test_beyond_the_loudest_cut_only_the_most_worn_state_is_ok(data):
    y = np.where(data.wear < 0.35, "quiet", "loud")
    loudest = max(data.recordings, key=lambda recording: recording.signal.std())
    beyond = [loudest.replace(signal=1.3 * loudest.signal)]
    for states, verdict in [(["quiet", "loud"], "loud"), (["loud", "quiet"], None)]:
        model = quick().fit(data.recordings, pd.Categorical(y, states, ordered=True))
        assert model.judge(beyond).verdict[0] == verdict


def test_a_data_frame_of_the_channels_is_one_recording(model, worn):
    frame = pd.DataFrame(worn.signal.T, columns=worn.channels).iloc[:, ::-1]
    assert model.judge(frame).verdict.tolist() == ["worn"]
    with pytest.raises(TypeError, match="is a path"):
        model.predict(["cut.csv"])


def test_one_bad_item_stops_nothing(model, worn, tmp_path):
    (tmp_path / "words.csv").write_text("no\nnumbers")
    items = {
        "There is no file": tmp_path / "gone.csv",
        "Cannot read": str(tmp_path / "words.csv"),
        "fewer than window": worn.signal[:, :99],
        "has 2 channels": worn.signal[:2],
        "NaN": worn.signal * np.nan,
        "6000 Hz": worn.replace(sample_rate=6000),
        "must hold numbers": [["a"]],
    }
    table = model.judge([*items.values(), worn])
    assert table.status.tolist() == ["error"] * len(items) + ["ok"]
    assert all(map(str.__contains__, table.message, items))
    assert list(model.judge(list(items.values()))) == list(table)


def test_settings_must_be_there_and_like_those_in_training(data, worn):
    cuts = [
        r.replace(
            settings={"feed": 1 + i % 2, "material": ["Steel", "iron"][i // 6 % 2]}
        )
        for i, r in enumerate(data.recordings)
    ]
    model = quick(SettingsCompensator()).fit(cuts, data.wear > 0.35)
    jobs = [
        {"feed": "1.5", "material": "steel"},
        {"feed": 9, "material": "iron"},
        {"feed": 1, "material": "brass"},
        {"feed": 1},
        {"feed": "fast", "material": "iron"},
    ]
    table = model.judge([worn.replace(settings=job) for job in jobs])
    assert table.status.tolist() == ["ok", "flagged", "flagged", "error", "error"]
    assert model.judge([worn], settings=jobs[0]).status[0] == "ok"
    with pytest.raises(ValueError, match="lacks the setting 'feed'"):
        model.predict([worn])
    assert quick().fit(cuts, data.wear > 0.35).judge([worn]).status[0] == "ok"


def test_how_files_were_read_survives_from_training_to_a_loaded_model(
    data, tmp_path, rng
):
    rows = ["file,tool,label"]
    for index, recording in enumerate(data.recordings[:18]):
        signal = np.hstack([air(rng, 900), recording.signal[:, :2100], air(rng, 900)])
        table = pd.DataFrame(signal.T, columns=["Fx", "Fy", "Fz"]).assign(
            压力=signal[0]
        )
        table.to_csv(tmp_path / f"{index}.csv", encoding="gbk", index=False)
        rows.append(f"{index}.csv,{recording.tool},{data.wear[index] > 0.35}")
    (tmp_path / "manifest.csv").write_text("\n".join(rows))
    reading = {"channels": ["压力", "F[yz]"], "encoding": "gbk", "sample_rate": 1000}
    cuts = read_manifest(tmp_path, trim=True, **reading)
    model = make_classifier().fit(cuts.recordings, cuts.y)
    save_model(model, tmp_path / "model")
    files = [tmp_path / f"{index}.csv" for index in range(18)]
    expected = model.judge(cuts.recordings).drop(columns="name")
    assert set(expected.status) == {"ok"}
    untrimmed = [read_recording(file, encoding="gbk") for file in files]
    for X in (files, untrimmed):
        table = load_model(tmp_path / "model").judge(X).drop(columns="name")
        pd.testing.assert_frame_equal(table, expected)


def test_a_model_of_resampled_files_resamples_what_it_is_given(data, tmp_path):
    files = [tmp_path / f"{index}.npz" for index in range(12)]
    for file, recording in zip(files, data.recordings, strict=False):
        np.savez(file, Fx=recording.signal[0], fs=12_000)
    model = quick().fit([read_recording(f, resample=4000) for f in files], data.y[:12])
    by_path, by_recording = (
        model.judge(X) for X in (files, map(read_recording, files))
    )
    assert set(by_path.status) == {"ok"}
    pd.testing.assert_frame_equal(by_path, by_recording)


def test_a_score_on_training_tools_warns(model, data):
    with pytest.warns(UserWarning, match="trained on tool02"):
        model.score(data.recordings[:7], ["worn"] * 7)
    with warnings.catch_warnings(action="error"):
        model.score(data.recordings[:6], ["worn"] * 6)


def test_the_monitor_follows_the_current_pass(model, fresh, worn, rng):
    monitor = LiveMonitor(model)
    steps = [
        (np.zeros((3, 1024)), "not cutting", None),
        (fresh.signal[:, :5120], "ok", "fresh"),
        (air(rng, 1024), "not cutting", "fresh"),
        (worn.signal[:, :1024], "ok", "worn"),
        (worn.signal[:, :1024] * [[1], [0], [1]], "flagged", None),
        (np.tile(fresh.signal[:, :5120], 3), "ok", "fresh"),
        (worn.signal[:, :4096], "ok", "worn"),
    ]
    for samples, status, verdict in steps:
        table = monitor.push(samples)
        assert (set(table.status), monitor.verdict) == ({status}, verdict)
        assert (table.predicted.isna() == (status != "ok")).all()
        assert (table.proba_fresh.isna() == (status != "ok")).all()


def test_limestones_worn_files_are_called_worn_with_their_idle_ends(real_data):
    folder = real_data / "limestone_picks"
    data = read_manifest(folder)
    files = [
        folder / r.name
        for r, y in zip(data.recordings, data.y, strict=True)
        if y == "worn"
    ]
    table = make_classifier().fit(data.recordings, data.y).judge(files)
    assert len(table) == 48
    assert (table.verdict == "worn").sum() >= 44


def test_nasas_clipped_current_costs_no_worn_cut_its_verdict(real_data):
    data = read_manifest(real_data / "nasa_milling")
    is_held_out = np.isin(data.groups, np.unique(data.groups)[::3])
    train, test = (np.flatnonzero(side) for side in (~is_held_out, is_held_out))
    model = quick().fit([data.recordings[i] for i in train], data.y[train])
    table = model.judge([data.recordings[i] for i in test])
    clipped = table[table.message.str.contains("current_dc")]
    assert len(clipped) >= 5
    assert set(clipped.status) == {"ok"}
