"""A collection of recordings: its groups, its labels and the order of its states."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from numbers import Number
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import issparse
from sklearn.utils import check_array

from .._numeric import Indices, Mask
from .._validation import check_one_each, unmask
from ._reading import Labelling
from ._recording import Recording

# Between two digits a separator means something: 1-11 is not 11-1.
_SEPARATOR = re.compile(r"(?<=[^\W\d_])[\s_-]+(?=\w)|(?<=\w)[\s_-]+(?=[^\W\d_])")


def as_recordings(X: Any) -> list[Recording]:
    """Return a list of signals, or an array with one in each row, as recordings."""
    recordings = []
    for index, item in enumerate(as_items(X)):
        try:
            recordings.append(as_recording(item))
        except (TypeError, ValueError) as error:
            raise type(error)(f"recording {index}: {error}") from None
    return recordings


def as_recording(item: Any) -> Recording:
    """Return a signal as a recording."""
    if isinstance(item, str | PathLike):
        raise TypeError(
            f"{item!r} is a path. Read it with read_recording, or give it to judge."
        )
    return item if isinstance(item, Recording) else Recording(item)


def as_items(X: Any) -> list[Any]:
    """Return a collection as a list of what should each be a recording."""
    rows = X
    if issparse(X) or hasattr(X, "__array__"):
        rows = check_array(
            unmask(X),
            dtype=None,
            ensure_2d=False,
            allow_nd=True,
            ensure_all_finite=False,
        )
    if isinstance(rows, str) or not np.iterable(rows):
        raise TypeError(
            f"Expected a list of recordings, got {type(X).__name__}; "
            "put a single recording in a list."
        )
    items = list(rows)
    if any(isinstance(item, Number) for item in items):
        raise ValueError(
            "Expected a list of recordings, got one signal. Reshape your data: put a "
            "single recording in a list."
        )
    if not items:
        raise ValueError("No recordings were given; at least one is needed.")
    return items


def describe(recording: Recording, index: int) -> str:
    """Name a recording for an error message."""
    return f"recording {index}" + (f" ({recording.name})" if recording.name else "")


def plain(name: str) -> str:
    """Return a name without the differences that typing it again makes."""
    return _SEPARATOR.sub("", " ".join(name.casefold().split()))


def refuse_spellings(names: Iterable[Any], what: str) -> None:
    """Refuse names that are probably one name, typed in several ways."""
    spellings = defaultdict(list)
    for name in dict.fromkeys(names):
        if isinstance(name, str):
            spellings[plain(name)].append(repr(str(name)))
    if alike := [" and ".join(each) for each in spellings.values() if len(each) > 1]:
        raise ValueError(
            f"The {what}s {'; '.join(alike)} differ only in letter case or spacing. "
            f"Spell each {what} in one way, or give different ones clearly different "
            "names."
        )


def resolve_groups(
    recordings: Sequence[Recording], groups: ArrayLike | None
) -> NDArray[Any]:
    """Return `groups`, else each recording's own, else a group for it alone."""
    own = [recording.group for recording in recordings]
    if groups is not None:
        groups = check_one_each(groups, "groups", len(recordings), "recording")
    elif all(group is None for group in own):
        return np.arange(len(recordings))
    else:
        if not all(map(np.isscalar, own)):
            own = [
                describe(recordings[index], index) if group is None else str(group)
                for index, group in enumerate(own)
            ]
        groups = check_one_each(np.array(own), "tool", len(own), "recording")
    refuse_spellings((recording.tool for recording in recordings), "tool")
    refuse_spellings(groups.tolist(), "group")
    homes: dict[Any, Any] = {}
    for recording, group in zip(recordings, groups.tolist(), strict=True):
        if (tool := recording.tool) is not None and homes.setdefault(
            tool, group
        ) != group:
            raise ValueError(
                f"Tool {tool!r} lies in the groups {homes[tool]!r} and {group!r}, so "
                "it could reach both sides of a split; groups must keep each tool "
                "whole."
            )
    return groups


def refuse_repeated_cuts(recordings: Sequence[Recording]) -> None:
    """Refuse two recordings that claim the same cut of one tool."""
    first: dict[Any, int] = {}
    for index, recording in enumerate(recordings):
        tool, order = recording.tool, recording.order
        if tool is not None and order is not None:
            other = first.setdefault((tool, order), index)
            if other != index:
                raise ValueError(
                    f"{describe(recordings[other], other)} and "
                    f"{describe(recording, index)} are both cut {order:g} of tool "
                    f"{tool!r}. Give each cut its own order, and each tool a name."
                )


def keep_labelled(y: ArrayLike, count: int) -> tuple[Indices, NDArray[Any]]:
    """Return the recordings whose label is not "", and their labels."""
    labels = check_one_each(y, "y", count, "recording")
    if labels.dtype.kind not in "OU":
        return np.arange(count), labels
    rows = np.flatnonzero(labels != "")
    if not rows.size:
        raise ValueError("No recording has a label.")
    refuse_spellings(labels[rows].tolist(), "label")
    # Numbered states are held as objects only to make room for the "".
    return rows, labels if len(rows) == count else np.array(labels[rows].tolist())


def order_states(recordings: Sequence[Recording], y: Any) -> list[Any] | None:
    """Return the classes of `y` from least to most worn, if the data says."""
    kind = getattr(y, "dtype", None)
    if isinstance(kind, pd.CategoricalDtype) and kind.ordered:
        states = kind.categories.tolist()
    else:
        first = next((r.labelling for r in recordings if r.labelling), Labelling())
        states = list(first.states or ())
    present = set(np.asarray(y).ravel().tolist()) - {""}
    return [s for s in states if s in present] if present <= set(states) else None


def is_measured(recordings: Sequence[Recording]) -> Mask:
    """Tell which recordings' labels were not interpolated."""
    return np.array([not r.labelling or r.labelling.is_measured for r in recordings])
