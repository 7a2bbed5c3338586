"""What the figures share."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.font_manager import get_font_names

OURS, BASELINE, ACCENT = "#0072b2", "#7f7f7f", "#d55e00"

# Fonts for the scripts that matplotlib's own lacks, on Linux, Windows and macOS.
_FALLBACKS = {
    *("Noto Sans CJK JP", "Microsoft YaHei", "Malgun Gothic"),
    *("Nirmala UI", "Leelawadee UI", "Arial Unicode MS"),
}


@contextmanager
def any_script() -> Iterator[None]:
    """Let the text that is made meanwhile fall back on the system's other fonts."""
    installed = sorted(_FALLBACKS.intersection(get_font_names()))
    with plt.rc_context({"font.family": [*plt.rcParams["font.family"], *installed]}):
        yield


def literal(text: Any) -> str:
    """Return a user's text so that matplotlib shows it as it is, not as mathematics."""
    return str(text).replace("$", r"\$")


def literals(texts: Iterable[Any]) -> list[str]:
    """Return each of a user's texts as `literal` does."""
    return [literal(text) for text in texts]


class Display:
    """A figure on one Axes."""

    def _open(self, ax: Axes | None, size: tuple[float, float] = (5.5, 3.8)) -> Axes:
        if ax is None:
            ax = plt.subplots(figsize=size, layout="constrained")[1]
        self.ax_, self.figure_ = ax, ax.figure
        return ax
