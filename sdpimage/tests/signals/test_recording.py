import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sdpimage import Recording, check_recordings, make_windows


def test_a_data_frames_columns_are_its_channels(rng):
    frame = pd.DataFrame(rng.normal(size=(1800, 3)), columns=["Fx", "Fy", "Fz"])
    recording = Recording(frame)
    assert (recording.shape, recording.channels) == ((3, 1800), ("Fx", "Fy", "Fz"))
    assert_array_equal(Recording(frame, ["Fz", "Fx"]).signal, frame[["Fz", "Fx"]].T)
    first, second = make_windows([frame, frame.iloc[:, ::-1]], window=1800).X
    assert_array_equal(first, second)
    assert Recording(pd.DataFrame(frame.to_numpy())).channels is None
    with pytest.raises(TypeError, match=r"columns \['note'\]"):
        Recording(frame.assign(note="x"))
    with pytest.raises(ValueError, match=r"lacks the channels \['Mz'\]"):
        Recording(frame, ["Mz"])


def test_the_group_follows_the_tool_unless_it_is_given():
    assert Recording([0], tool="A").replace(tool="B").group == "B"
    assert Recording([0], tool="A", group="lot").replace(tool="B").group == "lot"


@pytest.mark.parametrize("settings", [{"feed": np.nan}, {"feed": None}, [0.5]])
def test_bad_settings(settings):
    with pytest.raises((TypeError, ValueError), match="setting"):
        Recording([0], settings=settings)


@pytest.mark.parametrize(
    ("unit", "other", "factor"),
    [
        ("m/s²", "g", 9.80665),
        ("g", "m/s2", 1 / 9.80665),
        ("m/s^2", "mg", 9.80665e-3),
        ("N", "kN", 1000),
        ("N", "daN", 10),
        ("N", "lbf", 4.4482216),
        ("Nm", "Ncm", 0.01),
        ("µε", "mm/m", 1000),
        ("counts/2", "counts/2", 1),
        ("N", "", 1),
    ],
)
def test_stated_units_are_converted(rng, unit, other, factor):
    signal = rng.normal(size=8)
    pair = [Recording(signal, units=unit), Recording(signal / factor, units=other)]
    assert_allclose(*make_windows(pair, window=8).X, rtol=1e-7)


@pytest.mark.parametrize("unit", ["V", "furlongs of cheese", "N^9^9^9"])
def test_a_unit_that_cannot_be_converted_is_an_error(unit):
    pair = [Recording([0, 1], "F", units="N"), Recording([0, 2], "F", units=unit)]
    with pytest.raises(ValueError, match="cannot be converted to the N"):
        make_windows(pair, window=2)
    assert check_recordings(pair)["problem"].tolist() == ["other unit"]


def test_no_window_spans_a_gap():
    recording = Recording(np.arange(12), gaps=[5])
    assert make_windows([recording], window=3).X[:, 0].tolist() == [0, 5, 8]
    assert recording.crop(2, 9).gaps == (3,)
    assert check_recordings([recording])["problem"].tolist() == ["gap in time"]
    with pytest.raises(ValueError, match="no stretch between them holds"):
        make_windows([recording], window=8)


@pytest.mark.parametrize(
    ("rate", "n_times", "window"),
    [(None, 4096, 512), (5000, 4096, 512), (12_000, 4096, 2048), (12_000, 2000, 512)],
)
def test_the_window_rule(rate, n_times, window):
    recordings = [Recording(np.zeros(n), sample_rate=rate) for n in (9000, n_times)]
    assert make_windows(recordings, window="auto").X.shape[-1] == window


def test_automatic_windows_keep_within_a_budget(monkeypatch):
    signals = np.zeros((10, 1000))
    assert len(make_windows(signals, window=10, max_windows="auto").X) == 160
    monkeypatch.setattr("sdpimage.signals._windows._AUTO_SAMPLES", 350)
    assert len(make_windows(signals, window=10, max_windows="auto").X) == 30


def test_unlabelled_recordings_give_no_windows():
    w = make_windows(np.eye(3), np.array([4, "", 5], object), window=3)
    assert (w.y.tolist(), w.recording.tolist()) == ([4, 5], [0, 2])
    assert w.y.dtype.kind == "i"
