from dataclasses import replace

import numpy as np
import pytest

from sdpimage import (
    Recording,
    RecordingClassifier,
    WearTracker,
    check_recordings,
    make_windows,
    read_manifest,
)

from ..helpers import FirstSample


@pytest.fixture
def recordings(rng):
    signals = rng.normal(size=(6, 2, 2000)) * [[1e-5], [1e3]] + [[1], [0]]
    return [Recording(x, ["a", "b"], 100, i // 3, i % 3) for i, x in enumerate(signals)]


def found(recordings, wear=None):
    table = check_recordings(recordings, wear)
    return table[["recording", "channel", "problem"]].to_numpy().tolist()


def test_sound_recordings_have_no_findings(recordings, simulated):
    assert found(recordings) == []
    assert found(simulated.recordings, simulated.wear) == []


@pytest.mark.parametrize(
    ("damage", "problem"),
    [
        (lambda a, b: b / 100 + 5, "dead"),
        (lambda a, b: b.clip(None, 1500), "clipping"),
        (lambda a, b: np.append(b[1:], 1e30), "absurd values"),
        (lambda a, b: np.append(b[1:], np.nan), "not finite"),
    ],
)
def test_a_faulty_sensor(recordings, damage, problem):
    a, b = recordings[4].signal
    recordings[4] = replace(recordings[4], signal=[a, damage(a, b)])
    assert found(recordings) == [[4, "b", problem]]


def test_duplicates_rates_channels_and_falling_wear(recordings):
    recordings[1] = replace(recordings[1], signal=recordings[0].signal)
    recordings[2] = replace(recordings[2], sample_rate=200)
    recordings[3] = replace(
        recordings[3], signal=recordings[3].signal[[0, 0]], channels=["a", "c"]
    )
    assert found(recordings, [1, 2, 3, 2, np.nan, 1]) == [
        [1, None, "duplicate recording"],
        [2, None, "other sample rate"],
        [3, "c", "duplicate channel"],
        [3, None, "other channels"],
        [5, None, "wear falls"],
    ]


def test_a_label_in_the_file_is_found_and_never_trained_on(recordings):
    y = np.arange(6) % 3
    leaky = [
        replace(r, signal=[r.signal[0], np.full(2000, label)], channels=["a", "VB"])
        for r, label in zip(recordings, y, strict=True)
    ]
    assert found(leaky) == [[i, "VB", "constant"] for i in range(6)]
    for learn in (
        make_windows,
        RecordingClassifier(FirstSample()).fit,
        WearTracker().fit,
    ):
        with pytest.raises(ValueError, match=r"\['VB'\] are constant within each"):
            learn(leaky, y)


def test_a_model_doubts_dead_and_out_of_range_sensors(recordings):
    model = RecordingClassifier(FirstSample()).fit(recordings[1:], [0, 1, 0, 1, 0])
    a, b = recordings[0].signal
    assert model.doubts(np.array([[a, b], [a, b / 100], [a + 1, b], [a, 10 * b]])) == [
        "",
        "channel b looks dead",
        "channel a is out of the training range",
        "channel b is out of the training range",
    ]


def test_the_known_faults_of_the_real_sets(real_data):
    nasa, nuaa = (
        read_manifest(real_data / f"{name}_milling") for name in ("nasa", "nuaa")
    )
    table = check_recordings(nasa.recordings, nasa.wear)
    assert (table.problem == "wear falls").sum() == 2
    assert table.channel[table.problem == "clipping"].mode()[0] == "current_dc"
    dead = check_recordings(nuaa.recordings).query("problem == 'dead'")
    assert dead.channel.str.startswith("vibration").all()
    assert 15 <= dead.recording.nunique() <= 25
