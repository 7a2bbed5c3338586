import dataclasses

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from sdpimage import Recording, make_windows


def test_no_window_spans_two_recordings():
    w = make_windows(
        [np.arange(7), np.arange(10, 15)], ["a", "b"], [8, 9], window=3, step=2
    )
    assert w.X.tolist() == [[0, 1, 2], [2, 3, 4], [4, 5, 6], [10, 11, 12], [12, 13, 14]]
    assert w.y.tolist() == ["a", "a", "a", "b", "b"]
    assert w.groups.tolist() == [8, 8, 8, 9, 9]
    assert w.recording.tolist() == [0, 0, 0, 1, 1]


@pytest.mark.parametrize(
    ("max_windows", "starts"), [(1, [40]), (3, [0, 40, 80]), (99, range(0, 90, 10))]
)
def test_max_windows_spreads_evenly(max_windows, starts):
    w = make_windows([np.arange(95)], window=10, max_windows=max_windows)
    assert w.X[:, 0].tolist() == list(starts)
    assert w.y is None


def test_an_array_holds_one_recording_a_row_and_is_not_shared(rng):
    rows, channels = rng.normal(size=(2, 8)), rng.normal(size=(2, 3, 8))
    assert_array_equal(make_windows(rows, window=4).X, rows.reshape(4, 4))
    X = make_windows(channels, window=8).X
    assert_array_equal(X, channels)
    assert not np.shares_memory(X, channels)


@pytest.mark.parametrize(
    ("tools", "n_groups"),
    [
        (["a", "b", "a"], 2),
        ([None] * 3, 3),
        ([1, None, 1], 2),
        ([None, None, 0], 3),
        ([(1, 2), (1, 3), (1, 2)], 2),
    ],
)
def test_groups_default_to_the_tool_then_the_recording(tools, n_groups):
    w = make_windows([Recording(np.zeros(4), tool=tool) for tool in tools], window=2)
    assert len(set(w.groups)) == n_groups
    assert_array_equal(w.groups[::2], w.groups[1::2])


def test_named_channels_are_matched_by_name():
    signal = np.arange(4).reshape(2, 2)
    recordings = [Recording(signal, ["x", "y"]), Recording(signal[::-1], ["y", "x"])]
    assert_array_equal(make_windows(recordings, window=2).X, [signal, signal])


def test_a_recording_is_frozen_but_leaves_its_array_writable():
    signal = np.zeros(4)
    recording = Recording(signal)
    assert recording != Recording(signal)
    assert signal.flags.writeable
    assert not recording.signal.flags.writeable
    with pytest.raises(dataclasses.FrozenInstanceError):
        recording.tool = "other"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((np.zeros((2, 2, 2)),), "signal must have shape"),
        (([],), "hold samples"),
        ((["a"],), "must hold numbers"),
        ((np.zeros((2, 9)), ["x"]), "2 distinct names"),
        ((np.zeros((2, 9)), ["x", "x"]), "2 distinct names"),
        ((np.zeros(9), None, 0), "sample_rate"),
    ],
)
def test_bad_recordings(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        Recording(*arguments)


GOOD = Recording(np.zeros((2, 8)), ["x", "y"], 100)


def but(**changes):
    return [GOOD, dataclasses.replace(GOOD, name="cut7", **changes)]


@pytest.mark.parametrize(
    ("recordings", "options", "message"),
    [
        ([], {}, "No recordings"),
        (GOOD, {}, "put a single recording in a list"),
        (np.zeros(8), {}, "put a single recording in a list"),
        (but(signal=np.zeros((2, 3))), {}, r"recording 1 \(cut7\) has 3 .*window=4"),
        (
            but(signal=[[0] * 8, [np.inf] * 8]),
            {},
            r"\(cut7\), channel 'y' contains NaN",
        ),
        (but(channels=["x", "z"]), {}, r"has the channels \('x', 'z'\)"),
        (but(sample_rate=200), {}, "200 Hz, but 100 Hz"),
        ([GOOD, np.zeros((3, 8))], {}, "recording 1 has 3 channels.*2 are expected"),
        ([GOOD], {"y": [0, 1]}, "y must hold one value for each recording"),
        ([GOOD], {"groups": [None]}, "groups is missing"),
        ([GOOD], {"step": 0}, "step"),
        ([GOOD], {"max_windows": 0}, "max_windows"),
        ([GOOD], {"window": 2.0}, "window must be an integer"),
    ],
)
def test_bad_input(recordings, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make_windows(recordings, **{"window": 4} | options)
