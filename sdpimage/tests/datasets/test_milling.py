import numpy as np
import pytest
from numpy.testing import assert_array_equal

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


@pytest.mark.parametrize("name", ["n_tools", "n_cuts", "duration"])
def test_bad_parameters(name):
    with pytest.raises(ValueError, match=name):
        make_milling(**{name: 0})
