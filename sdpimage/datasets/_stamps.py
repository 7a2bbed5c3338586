"""Reading the time of day from text, so that the order of day and month is moot."""

import re
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

_STAMPS_A_CHUNK = 2**14
_DECIMALS = 9


def read_stamps(cells: NDArray[Any]) -> NDArray[np.float64]:
    """Return the seconds since the first stamp, and NaN where there is no time."""
    if cells.dtype.kind != "S":
        cells = np.array([f"{cell} ".encode() for cell in cells])
    first = cells[0].decode(errors="ignore").strip()
    has_hours = re.search(r"\d:\d\d:\d\d", first) is not None
    if not (has_hours or re.search(r"\d:\d\d[.,]\d", first)):
        return np.full(
            len(cells), np.nan
        )  # A date, or 08:15, which may count anything.
    seconds = np.concatenate(
        [
            _seconds(cells[start : start + _STAMPS_A_CHUNK], 3 if has_hours else 2)
            for start in range(0, len(cells), _STAMPS_A_CHUNK)
        ]
    )
    seconds -= seconds[0]
    if not np.any(seconds[1:] < seconds[:-1]):
        return seconds
    half_days = 1 if re.search("(?i)[ap]m$", first) else 2
    return np.unwrap(seconds, period=half_days * 43_200 if has_hours else 3600)


def _seconds(cells: NDArray[Any], n_fields: int) -> NDArray[np.float64]:
    """Read the fields around each stamp's first colon, for all the stamps at once."""
    width = 3 * n_fields + _DECIMALS
    text = cells.view(np.uint8)
    colon = (text == ord(":")).reshape(len(cells), -1).argmax(axis=1)
    starts = colon + cells.itemsize * np.arange(len(cells))
    characters = sliding_window_view(np.pad(text, (2, width)), width)[starts].T.copy()
    digits = characters - np.uint8(ord("0"))
    is_digit = digits < 10
    digits *= is_digit
    seconds, is_valid = np.zeros(len(cells)), colon > 0
    for place in range(0, 3 * n_fields, 3):
        seconds = 60 * seconds + (10 * digits[place] + digits[place + 1])
        is_valid &= is_digit[place + 1]
    goes_on = np.isin(characters[3 * n_fields - 1], list(b".,:"))
    for power, place in enumerate(range(3 * n_fields, width), 1):
        goes_on &= is_digit[place]
        seconds += digits[place] * goes_on * 10.0**-power
    return np.where(is_valid, seconds, np.nan)
