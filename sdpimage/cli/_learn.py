"""Commands that fit models: evaluate and train."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

import sdpimage

from .._files import write_whole
from ._explore import count_problems
from ._options import Json, Source, Window, takes_source
from ._output import as_text, check_output, show, write_csv


class Recipe(StrEnum):
    """The recipes of `make_classifier`."""

    default = "default"
    sdp = "sdp-resnet18"
    gasf = "gasf-efficientnet"


RecipeOption = Annotated[Recipe, Option(help="The classifier.")]

# Above this rate, the default window would span too few impacts.
_FAST_RATE, _FAST_WINDOW = 5000, 2048


@takes_source
def evaluate(
    source: Source,
    report: Annotated[Path | None, Option(help="Write an HTML report.")] = None,
    predictions: Annotated[
        Path | None, Option(help="Write each verdict as CSV.")
    ] = None,
    recipe: RecipeOption = Recipe.default,
    window: Window = None,
    folds: Annotated[
        int | None, Option(min=2, help="Grouped folds. [default: 5]")
    ] = None,
    leakage: Annotated[
        bool, Option("--leakage", help="Add the shuffled score.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Judge the classifier and the tracker on unseen tools."""
    inputs = source.files()
    for output in (report, predictions):
        check_output(output, inputs)
    data, findings = _read_and_check(source)
    model, labels = _classifier(recipe, window, data), _classes_by_wear(source, data)
    result: Any = sdpimage.evaluate(
        {recipe.value: model},
        data.recordings,
        data.y,
        data.groups,
        cv=folds,
        labels=labels,
        leakage=leakage,
        verbose=1,
    )
    tracking = _evaluate_tracker(source, data, window, folds)

    # Imported only now, since loading torch would hold up every mistake's message.
    from ..evaluation import state_finding, state_tracking

    finding = state_finding(result) + ([state_tracking(tracking)] if tracking else [])
    as_listed = list(dict.fromkeys(data.groups))
    by_group = result.by_group.loc[recipe.value].loc[as_listed].reset_index()
    if predictions is not None:
        names = [
            data.recordings[index].name for index in result.predictions["recording"]
        ]
        write_csv(predictions, result.predictions.assign(recording=names))
    if report is not None:
        import matplotlib

        matplotlib.use("agg")
        settings = {key: value for key, value in vars(source).items() if value}
        settings |= {"recipe": recipe.value, "window": model.window}
        settings |= {"recordings": len(data.y), "folds": result.times["fold"].nunique()}
        page = sdpimage.make_report(
            result, tracking=tracking, checks=findings, settings=settings
        )
        write_whole(report, page.encode())
    tables = {"summary": result.summary.reset_index(), "by_group": by_group}
    tracked = tracking and tracking.summary.reset_index()
    text = "\n\n".join(["\n".join(finding), repr(result), as_text(by_group)])
    show(
        text,
        {"finding": finding, **tables, "tracker": tracked, "checks": findings},
        as_json=as_json,
    )


@takes_source
def train(
    source: Source,
    out: Annotated[Path, Option(help="The model file.")] = Path("model.safetensors"),
    tracker: Annotated[
        bool, Option("--tracker", help="Train the wear tracker.")
    ] = False,
    recipe: RecipeOption = Recipe.default,
    window: Window = None,
    as_json: Json = False,
) -> None:
    """Fit a model on all the recordings and save it."""
    check_output(out, source.files())
    if tracker and recipe != "default":
        raise ValueError(
            "--recipe chooses a classifier, so it cannot go with --tracker."
        )
    data, _ = _read_and_check(source, require_labels=not tracker)
    if tracker:
        if not _can_track(data):
            raise ValueError("--tracker needs a manifest with order and measured wear.")
        model = _tracker(source, data, window).fit(data.recordings, data.wear)
    else:
        model = _classifier(recipe, window, data).fit(data.recordings, data.y)
    model.reading_ = {"channels": source.selectors, "trim": source.trim}
    sdpimage.save_model(model, out)
    kind = "tracker" if tracker else "classifier"
    text = f"Saved a {kind}, fitted on {len(data.y)} recordings, as {out}."
    if not tracker and _can_track(data):
        text += (
            "\nThe manifest has wear and order, so you can also train with --tracker."
        )
    show(text, {"model": out, "kind": kind, "recordings": len(data.y)}, as_json=as_json)


def _read_and_check(source: Source, *, require_labels: bool = True) -> tuple[Any, Any]:
    data = source.read(require_labels=require_labels)
    if require_labels and source.limits and len(set(data.y)) == 1:
        low, high = _wear_by_class(data).iloc[0]
        raise ValueError(
            f"Wear runs from {low:g} to {high:g}, so --thresholds {source.thresholds} "
            "puts every cut in one state. Is it in the same unit?"
        )
    findings = sdpimage.check_recordings(data.recordings, data.wear)
    if len(findings):
        typer.echo(f"The data checks found:\n{count_problems(findings)}", err=True)
    return data, findings


def _window(window: int | None, data: Any) -> dict[str, int]:
    is_fast = all(
        (r.sample_rate or 0) > _FAST_RATE and r.n_times >= _FAST_WINDOW
        for r in data.recordings
    )
    return {"window": window or _FAST_WINDOW} if window or is_fast else {}


def _classifier(recipe: Recipe, window: int | None, data: Any) -> Any:
    params: Any = _window(window, data) if window or recipe == "default" else {}
    if recipe != "default":
        params["estimator__cnn__verbose"] = 1
    return sdpimage.make_classifier(recipe.value, random_state=0, **params)


def _can_track(data: Any) -> bool:
    has_order = all(recording.order is not None for recording in data.recordings)
    return has_order and bool((data.wear > 0).any())


def _wear_by_class(data: Any) -> Any:
    """Return each class's least and most wear, least worn first."""
    import pandas as pd

    return pd.Series(data.wear).groupby(data.y).agg(["min", "max"]).sort_values("min")


def _classes_by_wear(source: Source, data: Any) -> list[Any]:
    return source.states or list(_wear_by_class(data).index)


def _tracker(source: Source, data: Any, window: int | None) -> Any:
    thresholds, names = source.limits, source.states
    ranges = _wear_by_class(data).drop("", errors="ignore")
    low, high = ranges["min"].to_numpy(), ranges["max"].to_numpy()
    # Labels that part the wear cleanly show where the thresholds were.
    if thresholds is None and len(ranges) > 1 and all(high[:-1] < low[1:]):
        thresholds, names = low[1:].tolist(), ranges.index.tolist()
    options: Any = _window(window, data)
    return sdpimage.WearTracker(thresholds, names=names, **options)


def _evaluate_tracker(source: Source, data: Any, window: int | None, folds: Any) -> Any:
    if not _can_track(data):
        if (data.wear > 0).any():
            hint = "give each cut's number in a column 'order' to judge the tracker too"
            typer.echo(f"The manifest has wear, so {hint}.", err=True)
        return None
    tracker = {"tracker": _tracker(source, data, window)}
    try:
        return sdpimage.evaluate(
            tracker, data.recordings, data.wear, data.groups, cv=folds, verbose=1
        )
    except ValueError as error:
        typer.echo(f"The tracker was not evaluated: {error}", err=True)
        return None
