"""One self-contained page that says how well a method does."""

import platform
from base64 import b64encode
from collections.abc import Mapping
from importlib.metadata import version
from io import BytesIO
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
from jinja2 import Environment, PackageLoader

from .. import __version__
from ..evaluation import Evaluation, WearEvaluation, state_finding, state_tracking
from ._scores import ComparisonDisplay, ConfusionDisplay
from ._wear import WearDisplay

_LIBRARIES = ("numpy", "scikit-learn", "torch", "timm", "skorch")


def make_report(
    evaluation: Evaluation,
    *,
    tracking: WearEvaluation | None = None,
    checks: pd.DataFrame | None = None,
    settings: Mapping[str, Any] | None = None,
    title: str = "Tool wear evaluation",
) -> str:
    """Return an HTML page on the first method of an evaluation.

    The page needs no other file and runs no script.

    Parameters
    ----------
    evaluation : Evaluation
        The result of :func:`evaluate`.
    tracking : WearEvaluation, default=None
        The result of :func:`evaluate` for a tracker on the same tools.
    checks : DataFrame, default=None
        The result of :func:`check_recordings`.
    settings : dict, default=None
        Listed beside the versions of the libraries.
    title : str, default="Tool wear evaluation"
        The heading.

    Returns
    -------
    str
    """
    method = evaluation.summary.index[0]
    figures = {
        "comparison": ComparisonDisplay.from_evaluation(evaluation),
        "confusion": ConfusionDisplay.from_evaluation(evaluation),
        "wear": tracking and WearDisplay.from_evaluation(tracking),
    }
    by_group = evaluation.by_group["accuracy"].unstack("method")
    by_group.insert(0, "recordings", evaluation.by_group.loc[method, "support"])
    versions = {"sdpimage": __version__, "Python": platform.python_version()}
    versions |= {name: version(name) for name in _LIBRARIES}
    pages = Environment(loader=PackageLoader("sdpimage.plots", "."), autoescape=True)
    pages.filters["cell"] = _cell
    return pages.get_template("report.html").render(
        title=title,
        finding=state_finding(evaluation),
        tracked=tracking and state_tracking(tracking),
        summary=evaluation.table(2),
        by_group=by_group,
        by_class=evaluation.by_class.loc[method],
        figures={name: _png(display) for name, display in figures.items() if display},
        checks=checks,
        settings={**(settings or {}), **versions},
    )


def _cell(value: Any) -> Any:
    if pd.isna(value):
        return ""
    return f"{value:.2f}" if isinstance(value, float) else value


def _png(display: Any) -> str:
    buffer = BytesIO()
    display.figure_.savefig(buffer, format="png", dpi=130)
    plt.close(display.figure_)
    return b64encode(buffer.getvalue()).decode()
