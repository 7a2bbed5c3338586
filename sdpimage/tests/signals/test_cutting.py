import numpy as np
import pytest
from numpy.testing import assert_array_equal

from sdpimage import Recording, find_passes, make_windows

IDLE = 0.02


@pytest.fixture
def cut(rng):
    """Return two noisy channels that have each size for 2,000 samples."""
    return lambda *sizes: (
        np.repeat(sizes, 2000) * rng.normal(size=(2, 2000 * len(sizes)))
    )


def windows(recordings, y=None, **options):
    w = make_windows(recordings, y, window=256, find_cutting=True, **options)
    return [w.X[w.recording == index] for index in range(len(recordings))]


def least_swing(X):
    return X.reshape(-1, 32).std(axis=1).min()


@pytest.mark.parametrize(
    "sizes",
    [
        [IDLE] * 4 + [1],
        [1] + [IDLE] * 20,
        [1, IDLE, IDLE, 1],
        [0, IDLE, 1, 0],
    ],
)
@pytest.mark.parametrize("n_clean", [0, 3])
def test_idle_is_left_out_wherever_it_lies(cut, sizes, n_clean):
    X = windows([cut(*sizes), cut(*sizes), *(cut(1) for _ in range(n_clean))])[0]
    assert least_swing(X) > 0.4
    assert len(X) >= 7 * sizes.count(1)


def test_a_knock_in_the_air_is_no_cut(cut):
    signal = cut(IDLE, IDLE, 1)
    signal[:, 900:960] *= 5000
    [X] = windows([signal])
    assert least_swing(X) > 0.4
    assert np.abs(X).max() < 6


def test_a_sensor_that_goes_flat_halfway_is_left_out(cut):
    signal = cut(1, 1)
    signal[1, 2000:] = 0.3
    X = windows([signal, cut(1), cut(1)])[0]
    assert least_swing(X) > 0.4
    assert len(X) >= 7


def test_a_clipped_stretch_is_kept(cut):
    signals = [
        np.minimum(cut(1, 1) + np.repeat([9, top], 2000), 20) for top in (9, 17, 30)
    ]
    assert [len(X) for X in windows(signals)] == [15] * 3


def test_a_step_in_level_alone_is_idle_too(cut):
    power = [cut(0.1, 0.1, 0.1) + np.repeat([1, 8, 1], 2000) for _ in range(3)]
    assert min(X.min() for X in windows(power)) > 7


def test_a_set_without_idle_loses_no_window(cut):
    teeth = cut(1, 1) * (np.arange(4000) % 300 < 40)
    for recordings in [
        [cut(1, 1), cut(0.02, 0.02), cut(30, 30)],
        [cut(1, 0.2), cut(0.2, 0.2), cut(1, 1)],
        [teeth, 2 * teeth],
    ]:
        assert_array_equal(
            np.concatenate(windows(recordings)), make_windows(recordings, window=256).X
        )


def test_an_air_cut_in_training_does_not_pass_for_cutting_but_a_rare_class_does(cut):
    recordings = [cut(1, IDLE), cut(IDLE, IDLE), *(cut(1) for _ in range(30))]
    assert least_swing(windows(recordings, ["a"] * 32)[0]) > 0.4
    assert len(windows(recordings, ["a", "quiet", *"a" * 30])[0]) == 15


def test_find_passes(cut):
    signal = cut(IDLE, 1, IDLE, 0.2, 0.2, IDLE, 0, 3)
    passes = find_passes(Recording(signal, tool="T", order=4))
    assert [round(part.signal.std(), 1) for part in passes] == [1, 0.2, 3]
    assert [round(part.n_times / 2000) for part in passes] == [1, 2, 1]
    assert 4 == passes[0].order < passes[1].order < passes[2].order < 5
    assert [part.n_times for part in find_passes(cut(1, 1.5, 1))] == [6000]
