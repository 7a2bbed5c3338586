import numpy as np
import pytest

from sdpimage import SDP_PAPER_STATES, SDP_PAPER_THRESHOLDS, wear_states


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_intervals_are_closed_on_the_left(dtype):
    wear = np.array([0, 0.199, 0.2, 0.449, 0.45, 9], dtype)
    assert wear_states(wear, [0.2, 0.45]).tolist() == [0, 0, 1, 1, 2, 2]


def test_the_papers_table():
    states = wear_states(
        [0, 0.1, 0.3, 0.5, 0.8], SDP_PAPER_THRESHOLDS, SDP_PAPER_STATES
    )
    assert states.tolist() == ["initial", "slight", "stable", "sharp", "failure"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([0.1, np.nan], [0.2]), "wear is NaN or infinity at index 1"),
        (([0.1], [0.3, 0.3]), "thresholds must increase"),
        (([0.1], []), "thresholds must be finite"),
        (([0.1], None), "thresholds must be finite"),
        (([0.1], [0.2], ["only"]), "names must list 2 states"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(ValueError, match=message):
        wear_states(*arguments)
