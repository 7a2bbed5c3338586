"""The wear and the label of each row of a manifest."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from .._numeric import Floats
from ..signals import list_states, wear_states
from ._listing import Listing
from ._manifest_table import HOW_TO_MAP, Row


def find_wear(listings: Sequence[Listing], *, interpolate: bool) -> Floats:
    """Return each row's wear, and NaN where it has none."""
    table = pd.DataFrame(
        [(row.order, row.wear) for row in listings],
        columns=["order", "wear"],
        dtype=float,
    )
    wear = table["wear"].to_numpy(copy=True)
    if interpolate:
        if table["order"].hasnans:
            raise ValueError("interpolate needs an order in every row of the manifest.")
        for _, cuts in table.groupby(np.array([row.tool or "" for row in listings])):
            known = cuts.dropna().sort_values("order")
            gaps = cuts["order"][cuts["wear"].isna()]
            if len(known):
                orders, values = known["order"], known["wear"]
                wear[gaps.index] = np.interp(gaps, orders, values, np.nan, np.nan)
    return wear


def find_labels(
    manifest: Path,
    rows: Sequence[Row],
    wear: Floats,
    thresholds: ArrayLike | None,
    names: Sequence[Any] | None,
    *,
    require_labels: bool,
) -> tuple[NDArray[Any], list[Any] | None]:
    """Return each row's label or "", and the states if thresholds give them."""
    if thresholds is None and names is not None:
        raise ValueError("names are for the states between thresholds; give both.")
    states = None if thresholds is None else list_states(thresholds, names)
    labels: list[Any] = [row.label for row in rows]
    if thresholds is not None and states:
        labels = _label_by_wear(rows, wear, thresholds, states)
    if require_labels and not any(row.faults for row in rows):
        # One tool cannot be trained on, and need not have reached every state.
        needs_all = (
            names is not None and len({row.tool or row.group for row in rows}) > 1
        )
        _explain_lack_of_labels(manifest, labels, wear, states, needs_all=needs_all)
    if require_labels and states is None:
        for row in (row for row in rows if not row.label):
            hint = (
                "thresholds are needed to make one"
                if "wear" in row.numbers
                else "no wear"
            )
            row.faults.append(f"no label is given, and {hint}")
    is_mixed = len({isinstance(label, str) for label in labels}) > 1
    return np.array(labels, object if is_mixed else None), states


def _label_by_wear(
    rows: Sequence[Row], wear: Floats, thresholds: ArrayLike, states: list[Any]
) -> list[Any]:
    by_text = {str(state): state for state in states}
    labels = []
    for row, value in zip(rows, wear, strict=True):
        if not np.isnan(value):
            labels.append(states[wear_states(value, thresholds)])
            continue
        labels.append(by_text.get(row.label, ""))
        if row.label and row.label not in by_text:
            row.faults.append(f"it has no wear, and its label is not one of {states}")
    return labels


def _explain_lack_of_labels(
    manifest: Path,
    labels: list[Any],
    wear: Floats,
    states: list[Any] | None,
    *,
    needs_all: bool,
) -> None:
    """Say once what would be said of every row, or that a state has no rows."""
    counts, has_wear = Counter(labels), not np.isnan(wear).all()
    span = (
        f"wear from {np.nanmin(wear):g} to {np.nanmax(wear):g}"
        if has_wear
        else "no wear"
    )
    if set(counts) == {""} and has_wear:
        raise ValueError(
            f"{manifest} has {span} but no labels, so thresholds are needed: the wear "
            "at which each later state begins, as in thresholds=[0.2, 0.45]."
        )
    if set(counts) == {""}:
        raise ValueError(
            f"{manifest} needs a column 'label' or 'wear'. {HOW_TO_MAP.format('wear')}."
        )
    if needs_all and states and not all(counts[state] for state in states):
        listed = ", ".join(f"{counts[state]} {state}" for state in states)
        raise ValueError(
            f"{manifest} has {span}, so the thresholds leave a state empty: {listed}. "
            "Are they in the same unit as the wear?"
        )
