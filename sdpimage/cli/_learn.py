"""Commands that make models and tell of them: evaluate, train and info."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import sdpimage

from .. import shop
from .._files import write_whole
from ._options import Force, Json, ModelFile, Recipe, Source, given
from ._output import (
    as_cell,
    as_command,
    as_list,
    as_text,
    count_problems,
    point_out_settings,
    remark,
    show,
)

if TYPE_CHECKING:
    from ..datasets import Manifest


def evaluate(
    source: Source,
    recipe: Recipe,
    report: Annotated[Path | None, Option(help="Write an HTML report.")] = None,
    predictions: Annotated[
        Path | None, Option(help="Write each verdict as CSV.")
    ] = None,
    folds: Annotated[
        int | None, Option(min=2, help="Grouped folds. [default: 5]")
    ] = None,
    leakage: Annotated[
        bool, Option("--leakage", help="Add the shuffled score.")
    ] = False,
    measure_every: Annotated[
        int | None,
        Option(min=2, help="Tell the tracker every so many of a test tool's wears."),
    ] = None,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Judge the models on unseen tools, and recommend one."""
    outputs = {"report": report, "table of predictions": predictions}
    shop.check_outputs(outputs, [*source.files(), recipe.weights], force=force)
    data = _read_and_check(source)
    comparison = sdpimage.compare_models(
        data,
        folds=folds,
        leakage=leakage,
        measure_every=measure_every,
        **recipe.options,
    )
    for note in comparison.notes:
        remark(note)
    if predictions is not None:
        shop.write_csv(predictions, comparison.predictions())
    options = given(source, recipe)
    if report is not None:
        told = {"measure_every": measure_every} if measure_every else {}
        write_whole(report, comparison.report(options | told).encode())

    kind = comparison.recommended
    unused = {"classifier": ["max_risk"], "tracker": ["recipe"]}
    for name in unused.get(kind, ["recipe", "max_risk"]):
        options.pop(name, None)
    command = as_command("train", options.pop("manifest"), **options, **{kind: True})
    text, result = show_comparison(comparison)
    lines = [
        *point_out_settings(data.likely_settings),
        f"Recommended: the {kind}. Train it with\n  {command}",
    ]
    result |= {"recommended": kind, "command": command}
    show("\n\n".join([text, *lines]), result, as_json=as_json)


def show_comparison(comparison: "shop.Comparison") -> tuple[str, dict[str, Any]]:
    """Return a comparison as text, and as the values for JSON."""
    evaluation, tracking = comparison.evaluation, comparison.tracking
    data, advice = comparison.data, comparison.advice
    first: Any = evaluation or tracking
    by_group = first.by_group.loc[first.summary.index[0]]
    as_listed = [
        group for group in dict.fromkeys(data.groups) if group in by_group.index
    ]
    by_group = by_group.loc[as_listed].reset_index()
    wear: Any = tracking and tracking.summary.reset_index()
    has_tracker = tracking and "tracker" in tracking.summary.index
    result = {
        "finding": comparison.finding(),
        "summary": first.summary.reset_index(),
        "by_group": by_group,
        "tracker": wear.query("method != 'regressor'") if has_tracker else None,
        "wear": wear,
        "comparison": advice.states and advice.states.summary.reset_index(),
        "checks": [] if comparison.checks is None else comparison.checks,
        "counts": data.counts,
        "unlabelled": len(data.wear) - sum(data.counts.values()),
        "likely_settings": data.likely_settings,
        "advice": [advice.headline, *advice.reasons],
        "next_steps": advice.next_steps,
    }
    parts = ["\n".join(shop.describe_data(data))]
    if evaluation:
        parts += [f"States, from each cut alone\n{evaluation!r}", as_text(by_group)]
    if tracking:
        unit = f", in {data.wear_unit}" if data.wear_unit else ""
        parts.append(f"Wear{unit}\n{tracking!r}")
    return "\n\n".join([*parts, "\n".join(result["finding"]), str(advice)]), result


def train(
    source: Source,
    recipe: Recipe,
    out: Annotated[Path, Option(help="The model file.")] = Path("model.safetensors"),
    tracker: Annotated[
        bool, Option("--tracker", help="Follow tools through their lives, and alarm.")
    ] = False,
    regressor: Annotated[
        bool, Option("--regressor", help="Estimate the wear from one cut.")
    ] = False,
    classifier: Annotated[
        bool, Option("--classifier", help="Tell the state from one cut.")
    ] = False,
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Fit a model on all the recordings and save it.

    Unless you choose, it is the regressor or the classifier, whichever does better on
    held-out tools. A table of cuts, which has numbers and no files, gives a tracker.
    """
    asked = {"tracker": tracker, "regressor": regressor, "classifier": classifier}
    [kind, *more] = [name for name in asked if asked[name]] or ["auto"]
    if more:
        raise ValueError(f"--{kind} cannot go with --{more[0]}.")
    inputs = source.files()
    is_tracker = tracker or len(inputs) == 1  # A table of cuts lists no other files.
    output = {"tracker" if is_tracker else "model of single cuts": out}
    shop.check_outputs(output, [*inputs, recipe.weights], force=force)
    data = _read_and_check(source)
    model = sdpimage.train_model(data, kind, **recipe.options)
    sdpimage.save_model(model, out)
    about = sdpimage.describe_model(model)
    kind, count = about["kind"], about["trained_on"]["cuts"]
    lines = [
        *shop.describe_data(data),
        *point_out_settings(data.likely_settings),
        f"Saved a {kind}, fitted on {count} recordings, as {out}.",
    ]
    if about["scores"]:
        scores = dict(about["scores"])
        n_folds = scores.pop("folds")
        lines.append(f"On {n_folds} folds of unseen tools it had {_in_words(scores)}.")
    if is_tracker and data.thresholds is None:
        lines.append("Without --thresholds it has no alarm.")
    if not (is_tracker or shop.find_obstacle("tracker", data)):
        lines.append(
            "The manifest has wear and order, so you can also train with --tracker."
        )
    result = {"model": out, "kind": kind, "recordings": count, "counts": data.counts}
    show("\n".join(lines), result | {"scores": about["scores"]}, as_json=as_json)


def _read_and_check(source: Source) -> "Manifest | shop.CutLog":
    # With thresholds, reading also refuses a named state that is empty.
    data = source.read(require_labels=source.thresholds is not None)
    if not isinstance(data, shop.CutLog):
        findings = sdpimage.check_recordings(data.recordings, data.wear)
        if len(findings):
            remark(f"The data checks found:\n{count_problems(findings)}")
    return data


def info(model: ModelFile, as_json: Json = False) -> None:
    """Say what a model was trained on, what it expects and how it scored."""
    about = sdpimage.describe_model(sdpimage.load_model(model))
    titles = {
        "gives": "It gives",
        "trained_on": "It was trained on",
        "expects": "It expects",
        "scores": "On tools that it had not seen, it scored",
    }
    lines = [f"{model} holds a {about['kind']}."]
    for section, title in titles.items():
        rows = [_in_words({name: value}) for name, value in about[section].items()]
        lines += [title, *(f"  {row}" for row in rows or ["(the file does not say)"])]
    show("\n".join(lines), about, as_json=as_json)


def _in_words(value: Any) -> str:
    if isinstance(value, dict):
        pairs = value.items()
        return ", ".join(f"{k.replace('_', ' ')}: {_in_words(v)}" for k, v in pairs)
    return as_list(value) if isinstance(value, list) else as_cell(value)
