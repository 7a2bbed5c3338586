"""The cuts of each tool of a watched machine, and the state that they add up to."""

from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from ..datasets import Listing
from ..models import ERROR
from ..plots import draw_tool
from ..signals import Recording
from ._pattern import natural, tool_key
from ._predict import arrange, follow
from ._sheet import WearSheet

Row = dict[str, Any]


class Tools:
    """Judges each cut once, and keeps what a tool's later verdicts need of it."""

    def __init__(self, model: Any, options: dict[str, Any]) -> None:
        self._model, self._options = model, options
        self._is_tracker = hasattr(model, "track")
        #: For each tool, the row of each cut by its order, or else by its file.
        self._cuts: dict[str, dict[float | str, Row]] = {}
        self._latest: dict[str, Row] = {}
        self._cards: dict[str, Markup] = {}
        self._sheet = WearSheet(None)

    def rehearse(self) -> list[str]:
        """Judge noise, so that no cut waits for code to load; return the columns."""
        model, known = self._model, self._model.settings_
        choices = {**known.ranges, **known.categories} if known else {}
        shape = model.sensors_.n_channels, 2 * model.window_
        noise = np.random.default_rng(0).normal(size=shape)
        cut = Recording(
            noise * model.guard_.cutting.usual[0, :, np.newaxis],
            tool="",
            order=1,
            settings={name: values[0] for name, values in choices.items()},
        )
        return list(self._tabulate([self.observe(cut) | {"measured": None}]))

    def observe(self, cut: Listing | Recording) -> Row:
        """Do the signal work on a cut."""
        work = self._model.observe if self._is_tracker else self._model.judge
        row = work([cut], **self._options).iloc[0]
        return plain_row(row) | {"tool": cut.tool, "order": cut.order}

    def find_twin(self, cut: Listing) -> str | None:
        """Return another file that is already this cut of this tool."""
        cuts = self._cuts.get(tool_key(cut.tool or ""), {})
        other = cuts.get(cut.order) if cut.tool and cut.order is not None else None
        is_taken = other and other["name"] != cut.name and other["status"] != ERROR
        return other["name"] if other and is_taken else None

    def add(self, row: Row) -> str:
        """Keep a row of `observe`, and return its tool's key."""
        key = tool_key(row["tool"] or "")
        cuts = self._cuts.setdefault(key, {})
        if row["order"] is None:  # Without a place in a life, only the latest matters.
            cuts.clear()
        tool = next(iter(cuts.values()), row)["tool"]
        place = row["name"] if row["order"] is None else row["order"]
        cuts[place] = self._with_wear(row | {"tool": tool})
        return key

    def measure(self, sheet: WearSheet) -> None:
        """Take up a spreadsheet's measurements, and bring every tool up to date."""
        self._sheet = sheet
        for key, cuts in self._cuts.items():
            measured = {place: self._with_wear(row) for place, row in cuts.items()}
            if key not in self._cards or measured != cuts:
                self._cuts[key] = measured
                self.update(key)

    def _with_wear(self, row: Row) -> Row:
        cells = self._sheet.look_up(row["tool"] or "", row["order"])
        return row | {"measured": cells.get("wear")}

    def update(self, key: str) -> pd.DataFrame:
        """Work out a tool's state, and return its verdicts in order."""
        table = self._tabulate(list(self._cuts[key].values()))
        table = table.sort_values("order")
        unit = getattr(self._model, "training_", {}).get("wear_unit", self._sheet.unit)
        self._cards[key] = draw_tool(
            table, getattr(self._model, "thresholds", None), unit
        )
        self._latest[key] = plain_row(table.iloc[-1])
        return table

    def _tabulate(self, rows: list[Row]) -> pd.DataFrame:
        table = pd.DataFrame(rows)
        if self._is_tracker:
            texts = ["tool", "name", "status", "message"]
            table = table.astype(dict.fromkeys(table.columns.difference(texts), float))
            table = follow(self._model, table, table["measured"].to_numpy())
        return arrange(table)

    def latest(self) -> pd.DataFrame:
        """Return each tool's latest verdict."""
        return pd.DataFrame([self._latest[key] for key in self._keys()])

    def cards(self) -> list[Markup]:
        """Return each tool's part of the page."""
        return [self._cards[key] for key in self._keys()]

    def _keys(self) -> list[str]:
        """Return the tools with an alarm, and then the others."""
        return sorted(
            self._latest, key=lambda k: (not self._latest[k].get("alarm"), natural(k))
        )


def plain_row(row: pd.Series) -> Row:
    """Return a table's row as values that JSON can hold."""
    cells = row.astype(object).to_dict()
    return {name: None if pd.isna(cell) else cell for name, cell in cells.items()}
