import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sdpimage import SDP_PAPER_STATES, make_milling


@pytest.fixture(scope="module")
def data():
    return make_milling(duration=0.6, random_state=0)


def spectrum(recording):
    """Return the amplitudes of Fx, with bin i at 100 * i turns a minute."""
    return np.abs(np.fft.rfft(recording.signal[0]))


def test_the_papers_rig(data):
    assert len(data.recordings) == len(data.y) == len(data.wear) == 140
    assert set(data.y) == set(SDP_PAPER_STATES)
    assert all("simulated" in recording.name for recording in data.recordings)
    assert {(r.sample_rate, r.signal.shape) for r in data.recordings} == {
        (12_000, (3, 7200))
    }
    tooth_passes = [1 + spectrum(r)[1:].argmax() for r in data.recordings[::10]]
    rpm = [23, 23, 23, 24, 24, 24, 25, 25, 25, 23, 23, 25, 25, 25]
    assert tooth_passes == [3 * turns for turns in rpm]


def test_wear_rises_and_raises_the_force_of_every_tool(data):
    force = np.array([np.linalg.norm(r.signal) for r in data.recordings])
    assert np.all(np.diff(data.wear.reshape(14, 10)) > 0)
    assert np.all(np.diff(force.reshape(14, 10)) > 0)
    assert [r.order for r in data.recordings[:10]] == list(range(1, 11))
    assert len(set(data.wear[9::10])) == 14


def test_wear_makes_the_teeth_unequal(data):
    # Equal teeth would leave nothing at the spindle's own frequency.
    once_a_turn = np.array([spectrum(r)[23:26].max() for r in data.recordings])
    assert once_a_turn[9::10].mean() > 1.5 * once_a_turn[::10].mean()


def test_the_seed_decides():
    first, again, other = (
        make_milling(n_tools=1, n_cuts=1, random_state=seed).recordings[0].signal
        for seed in (1, 1, 2)
    )
    assert_array_equal(first, again)
    assert not np.allclose(first, other)


def test_a_seed_gives_the_signals_that_it_always_gave():
    recording = make_milling(n_tools=2, n_cuts=3, random_state=0).recordings[-1]
    assert_allclose(recording.signal[:, -1], [47.12384, 62.05585, 21.32478], rtol=1e-5)
    assert recording.settings is None


def test_idle_stretches_surround_the_same_cut():
    plain, padded = (
        make_milling(n_tools=1, n_cuts=2, idle=idle, random_state=0).recordings[1]
        for idle in (0, 0.1)
    )
    assert_array_equal(padded.signal[:, 1200:-1200], plain.signal)
    for air in (padded.signal[:, :1200], padded.signal[:, -1200:]):
        assert 0 < air.std() < plain.signal.std() / 20


def test_the_forces_follow_a_job_that_changes(data):
    changing = make_milling(
        n_tools=1, duration=0.6, changing_jobs=True, settings=True, random_state=0
    )
    assert_array_equal(changing.wear, data.wear[:10])
    assert len({cut.settings["depth_mm"] for cut in changing.recordings}) == 3
    for cut, steady in zip(changing.recordings, data.recordings, strict=False):
        assert 100 * (1 + spectrum(cut)[1:].argmax()) == 3 * cut.settings["rpm"]
        ratio = np.linalg.norm(cut.signal) / np.linalg.norm(steady.signal)
        assert ratio == pytest.approx(cut.settings["depth_mm"] / 0.4, rel=0.2)


@pytest.mark.parametrize(
    "name", ["n_tools", "n_cuts", "duration", "idle", "changing_jobs", "settings"]
)
def test_bad_parameters(name):
    with pytest.raises(ValueError, match=name):
        make_milling(**{name: -1})
