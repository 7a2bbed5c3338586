"""The command that shows the whole job, on simulated tools."""

from pathlib import Path
from typing import Annotated

from typer import Option

from .. import shop
from ._help import FIRST_STEPS
from ._learn import show_comparison
from ._options import Json, Weights
from ._output import as_text, remark, show
from ._predict import as_line


def demo(
    out: Annotated[Path, Option(help="A new or empty folder.")] = Path("sdpimage-demo"),
    weights: Weights = None,
    as_json: Json = False,
) -> None:
    """Go from a simulated shop's folder to a report and a watched tool."""
    remark(f"Simulating a shop in {out}, and judging the models on it.")
    done = shop.run_demo(out, weights=weights, verbose=1)
    comparison = done.comparison
    scores = comparison.advice.states.summary["balanced_accuracy"]
    scores = scores.sort_values(ascending=False).reset_index()
    files = {
        "report.html": "the report: open this first",
        "gallery.png": "dot patterns of fresh, used and worn tools",
        "verdicts.html": "the watched tool",
    }
    parts = [
        "\n".join(["A simulated shop", *shop.describe_data(comparison.data)]),
        "The states of tools that were left out of training\n"
        f"{as_text(scores)}\n"
        f"'{done.paper}' is the SDP paper's pipeline, made quick: its images are "
        "small, and only the network's last layer is trained.",
        "\n".join(
            ["A new tool, as the tracker watched it", *map(as_line, done.verdicts)]
        ),
        done.note,
        "\n".join(f"{out / name}: {what}" for name, what in files.items()),
        f"The same for your own data\n{FIRST_STEPS}",
    ]
    _, result = show_comparison(comparison)
    result |= {"verdicts": done.verdicts, "folder": out, "note": done.note}
    show("\n\n".join(parts), result, as_json=as_json)
