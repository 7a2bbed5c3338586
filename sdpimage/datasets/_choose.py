"""Choosing a file's channels by name, pattern or index."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

import numpy as np

from ._cells import split_unit
from ._columns import MAX_CHANNELS, Column, name_apart

Selector = str | int
Channels = Selector | Sequence[Selector] | None


def as_selectors(channels: Channels) -> list[Selector]:
    """Return the choice of channels as a list."""
    if channels is None:
        return []
    listed = np.atleast_1d(np.array(channels, dtype=object))
    return [item.item() if isinstance(item, np.generic) else item for item in listed]


def choose(columns: list[Column], channels: Channels) -> dict[int, str]:
    """Return the index and the name of each chosen column."""
    sensors = [index for index, column in enumerate(columns) if column.role == "sensor"]
    if len(sensors) > MAX_CHANNELS or not (
        sensors or (columns and channels is not None)
    ):
        raise ValueError(
            f"it has {len(sensors)} channels; 1 to {MAX_CHANNELS} are read"
        )
    order = sensors + sorted(set(range(len(columns))) - set(sensors))
    ordered = [columns[index] for index in order]
    names = name_apart(column.name for column in ordered)
    if channels is None:
        return dict(zip(sensors, names, strict=False))
    chosen = [
        (order[place], name)
        for selector in as_selectors(channels)
        for place, name in _find(selector, ordered, names, len(sensors))
    ]
    if not chosen or len(dict(chosen)) < len(chosen):
        raise ValueError(
            f"channels must choose at least one, each once; got {channels}"
        )
    return dict(chosen)


def _find(
    selector: Selector, columns: list[Column], names: list[str], n_sensors: int
) -> list[tuple[int, str]]:
    """Return what a selector chooses. Only its name chooses a clock."""
    if isinstance(selector, str):
        wanted, listed = selector.casefold(), list(enumerate(names))
        # A name such as "Fx [N]" is no pattern, so exact matches come first.
        found = (
            [(i, name) for i, name in listed if name == selector]
            or [(i, name) for i, name in listed if name.casefold() == wanted]
            or [(i, selector) for i in _find_otherwise_named(selector, columns, names)]
            or [
                (i, n)
                for i, n in listed[:n_sensors]
                if fnmatchcase(n.casefold(), wanted)
            ]
        )
    elif -n_sensors <= selector < n_sensors:
        found = [(selector % n_sensors, names[selector % n_sensors])]
    else:
        found = []
    if not found:
        shown = names[:n_sensors]
        has = shown if any(shown) else f"{n_sensors} unnamed channels"
        raise ValueError(f"it has no channel {selector!r}, only {has}")
    return found


def _find_otherwise_named(
    selector: str, columns: list[Column], names: list[str]
) -> list[int]:
    """Match a name without its unit, with its unit, with its group, or by its alias."""
    stem, unit = split_unit(selector)
    aliases = name_apart(column.alias for column in columns)
    found = [
        index
        for index, (column, name) in enumerate(zip(columns, names, strict=True))
        if (
            name
            and split_unit(name)[0].casefold() == stem.casefold()
            and unit in ("", column.unit)
        )
        or selector == f"{column.parent}/{name}"
    ] or [index for index, alias in enumerate(aliases) if alias and alias == selector]
    if len(found) > 1:
        raise ValueError(
            f"channel {selector!r} may be any of {[names[i] for i in found]}; give one "
            "of these names"
        )
    return found
