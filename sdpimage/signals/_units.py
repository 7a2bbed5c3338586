"""Converting between the units that files state."""

import re
from functools import cache
from typing import Any

_NAME_AND_UNIT = re.compile(r"(.+?)\s*[\[(]([^\[\]]*)[\])]\s*")
# What instruments mean by these, where pint knows them otherwise or not at all.
_MEANINGS = {
    "g": "standard_gravity",
    "G": "standard_gravity",
    "gn": "standard_gravity",
    "mg": "millistandard_gravity",
    "Nm": "N*m",
    "Nmm": "N*mm",
    "Ncm": "N*cm",
    "kNm": "kN*m",
    "µε": "micrometer/meter",
    "με": "micrometer/meter",
    "microstrain": "micrometer/meter",
    "strain": "meter/meter",
    "ε": "meter/meter",
}


def without_unit(channel: str) -> str:
    """Return a channel's name without a unit in brackets."""
    stated = _NAME_AND_UNIT.fullmatch(channel)
    return stated[1] if stated else channel


@cache
def conversion(unit: str, wanted: str) -> tuple[float, float] | None:
    """Return the gain and the offset that take `unit` to `wanted`, if any do."""
    if not unit or not wanted or unit == wanted:
        return 1.0, 0.0
    try:
        source, target = (_parse(text) for text in (unit, wanted))
        zero, one = (_registry().Quantity(x, source).m_as(target) for x in (0.0, 1.0))
    except Exception:  # pint's parser raises many kinds of error.
        return None
    return one - zero, zero


def _parse(unit: str) -> Any:
    # Instruments write m/s2. Only single digits are powers, so none can be huge.
    text = re.sub(r"(?<=[a-z])(\d)\b", r"^\1", _MEANINGS.get(unit, unit))
    if re.search(r"\d[\W\d]*\d", text):
        raise ValueError(unit)
    return _registry().parse_units(text)


@cache
def _registry() -> Any:
    import pint  # It takes a while to load, and most data is in one unit.

    return pint.UnitRegistry()
