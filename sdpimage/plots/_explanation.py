"""Where a network looked, over the signal and over its images."""

from textwrap import fill
from typing import Self

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, to_rgba
from scipy.ndimage import uniform_filter1d

from .._validation import check_count
from ..models import Explanation
from ._style import ACCENT, OURS, literal

_HEAT = LinearSegmentedColormap.from_list(
    "heat", [to_rgba(ACCENT, a) for a in (0, 0.8)]
)
# A longer signal is drawn as its extremes in this many stretches.
_N_COLUMNS = 1500
# Weights are averaged over this share of a window, since those of dots are speckled.
_SMOOTHING = 1 / 32


class ExplanationDisplay:
    """Each channel's signal, shaded by its weights, beside an image with its map.

    Parameters
    ----------
    explanation : Explanation
        The result of :func:`explain`.

    Attributes
    ----------
    axes_ : ndarray of Axes, of shape (n_channels, 2)
        The signals and the images.
    figure_ : Figure
    window_ : int
        The index of the window whose images are shown.

    See Also
    --------
    explain : Compute the maps and the weights.
    """

    def __init__(self, explanation: Explanation) -> None:
        self.explanation = explanation

    @classmethod
    def from_explanation(
        cls, explanation: Explanation, *, window: int | None = None
    ) -> Self:
        """Show an explanation.

        Parameters
        ----------
        explanation : Explanation
            The result of :func:`explain`.
        window : int, default=None
            The window whose images are shown. None takes the one of most weight.

        Returns
        -------
        ExplanationDisplay
        """
        return cls(explanation).plot(window=window)

    def plot(self, *, window: int | None = None) -> Self:
        """Draw on a new figure. Stretches that the model did not judge are pale.

        Parameters
        ----------
        window : int, default=None
            The window whose images are shown. None takes the one of most weight.

        Returns
        -------
        self
        """
        e = self.explanation
        if window is None:
            window = int(e.maps.sum(axis=(1, 2, 3)).argmax())
        self.window_ = check_count(window, "window", low=0, high=len(e.starts) - 1)
        self.figure_, self.axes_ = plt.subplots(
            len(e.channels),
            2,
            figsize=(9, 1 + 1.6 * len(e.channels)),
            width_ratios=[4.5, 1],
            sharex="col",
            squeeze=False,
            layout="constrained",
        )
        self._draw_signals(self.axes_[:, 0].tolist())
        for plane, ax in enumerate(self.axes_[:, 1]):
            ax.set(xticks=[], yticks=[], visible=plane < e.images.shape[1])
            if ax.get_visible():
                ax.imshow(e.images[window, plane], cmap="gray_r", aspect="auto")
                heat = e.maps[window, plane]
                ax.imshow(heat, cmap=_HEAT, vmin=0, vmax=1, aspect="auto")
                ax.set_box_aspect(1)
        self.axes_[0, 1].set_title("The boxed window", fontsize="small")
        self.axes_[0, 0].set_title(self._title(), fontsize="medium", loc="left")
        return self

    def _title(self) -> str:
        e = self.explanation
        subject = "Orange" if e.weights.any() else "Nothing in the images"
        lines = [f'{subject} speaks for "{e.target}"']
        if e.verdict is not None:
            lines[0] += f'. The verdict is "{e.verdict}"'
        if e.message:
            lines.append(f"Status {e.status}: {e.message}")
        if e.other_views:
            lines.append(f"Also used, but not shown: {', '.join(e.other_views)}")
        return literal("\n".join(fill(line, 80) for line in lines))

    def _draw_signals(self, axes: list[Axes]) -> None:
        e = self.explanation
        n_times, rate = e.signal.shape[1], e.sample_rate or 1
        edges = np.arange(0, n_times, -(-n_times // _N_COLUMNS))
        extremes = [
            f.reduceat(e.signal, edges, axis=1) for f in (np.minimum, np.maximum)
        ]
        traces, times = np.stack(extremes, axis=-1), edges.repeat(2) / rate
        judged = np.zeros(n_times, bool)
        for start in e.starts:
            judged[start : start + e.window] = True
        is_pale = ~np.maximum.reduceat(judged, edges).repeat(2)
        smooth = uniform_filter1d(e.weights, max(int(e.window * _SMOOTHING), 1))
        shades = np.maximum.reduceat(smooth, edges, axis=1)
        first = e.starts[self.window_] / rate
        for ax, name, trace, shade in zip(
            axes, e.channels, traces, shades, strict=True
        ):
            ax.plot(times, trace.ravel(), color="0.8", lw=0.6)
            ax.plot(
                times, np.ma.array(trace.ravel(), mask=is_pale), color="0.15", lw=0.6
            )
            extent = (0, n_times / rate, *ax.get_ylim())
            top = shades.max() or 1
            ax.imshow([shade], _HEAT, vmin=0, vmax=top, aspect="auto", extent=extent)
            ax.axvspan(first, first + e.window / rate, fill=False, ec=OURS, zorder=3)
            ax.set_ylabel(literal(name))
        axes[-1].set_xlabel("Time (s)" if e.sample_rate else "Sample")
