"""Telling a wild cut from a broken edge: which cuts' signals to believe."""

from dataclasses import dataclass
from enum import IntEnum
from math import isnan, nan

import numpy as np

from .._numeric import Floats, Indices, Mask
from ._history import Histories


class Finding(IntEnum):
    """What a cut's signal is, seen beside the tool's earlier ones."""

    STEADY = 0
    #: It jumped up, and has stayed there.
    JUMPED = 1
    #: It fell, and has stayed there, so the tool's first cut was the wild one.
    RESTARTED = 2
    #: It jumped up, which only later cuts can confirm.
    HIGH = 3
    #: It fell, as wear cannot.
    LOW = 4
    #: There is none, or the guard doubts it.
    UNUSABLE = 5


@dataclass(frozen=True)
class Screening:
    """For each cut: its finding, how far it rose, and the cut that counts as first."""

    findings: Indices
    rises: Floats
    references: Indices

    @property
    def used(self) -> Mask:
        """Whether each cut's signal is believed."""
        return self.findings <= Finding.RESTARTED


def screen(
    tools: Histories,
    single: Floats,
    *,
    usable: Mask,
    doubted: Mask,
    measured: Mask,
    expected: Floats,
    pace: Floats,
    jump: float,
    typical: float,
    patience: int,
) -> Screening:
    """Compare each cut's own estimate, `single`, with the last one that was believed.

    `expected` is the usual tool's wear at each cut. A change is odd if that leaves
    more than ``jump * (wear + typical)`` of it unexplained, or twice as much under
    another job. An odd or `doubted` cut is believed once `patience` of them in a row
    point up, and never if it points down: a lighter job or a dead sensor must not make
    a tool look sharper.
    """
    findings, rises, references = ([0] * len(single) for _ in range(3))
    columns = single, usable, doubted, measured, expected, pace
    for rows in tools.rows:
        last = last_expected = last_pace = nan
        reference, n_used, n_high, n_low = rows[0], 0, 0, 0
        cuts = zip(rows.tolist(), *(c[rows].tolist() for c in columns), strict=True)
        for row, value, is_usable, is_doubted, is_measured, due, job in cuts:
            rise, allowed = value - last, jump * (min(last, value) + typical)
            allowed *= 1 if job == last_pace else 2
            is_high = rise > allowed + due - last_expected
            if not is_usable or (is_doubted and rise < 0):
                finding = Finding.UNUSABLE
            elif rise < -allowed:
                n_high, n_low = 0, n_low + 1
                starts_anew = n_used == 1 and n_low >= patience
                finding = Finding.RESTARTED if starts_anew else Finding.LOW
            elif is_high or is_doubted:
                n_high, n_low = n_high + 1, 0
                if n_high >= patience:
                    finding = Finding.JUMPED if is_high else Finding.STEADY
                else:
                    finding = Finding.UNUSABLE if is_doubted else Finding.HIGH
            else:
                finding = Finding.STEADY

            if finding <= Finding.RESTARTED:
                if not n_used or finding == Finding.RESTARTED:
                    reference = row
                n_used, n_high, n_low = n_used + 1, n_high * is_doubted, 0
                rises[row] = 0 if isnan(rise) else rise - (due - last_expected)
                last, last_expected, last_pace = value, due, job
            elif is_measured:
                last = nan  # Whatever the signal did, the measurement has settled it.
            findings[row], references[row] = finding, reference
    return Screening(*map(np.array, (findings, rises, references)))
