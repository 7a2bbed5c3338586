"""Where in a recording a network found its verdict."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from statistics import mode
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, is_classifier
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from .._numeric import Floats, Indices, divide_or_zero
from .._routing import refitted
from .._validation import check_count, check_option
from ..cnn import CNNEmbedder
from ..signals import Cut, Recording, Sensors, Setting, Windowing, as_recording
from ._image_views import ImageView, average_features, find_views, gradients
from ._status import NOT_CUTTING, OK, warn_of_doubts
from ._window_model import WindowModel

_METHODS = ("predict_proba", "decision_function")
_DIRECTIONS = ("higher", "lower")
_NO_IMAGES = (
    "explain needs a model in which an encoder is followed by a CNNClassifier, a "
    "CNNRegressor or a CNNEmbedder. For any model, channel_importance tells which "
    "sensors matter."
)


@dataclass(frozen=True, eq=False)
class Explanation:
    """The result of :func:`explain`, which describes its fields."""

    target: Any
    verdict: Any
    status: str
    message: str
    channels: list[str]
    other_views: tuple[str, ...]
    sample_rate: float | None = field(repr=False)
    signal: NDArray[Any] = field(repr=False)
    weights: Floats = field(repr=False)
    window: int = field(repr=False)
    starts: Indices = field(repr=False)
    images: NDArray[Any] = field(repr=False)
    maps: NDArray[np.float32] = field(repr=False)


def explain(
    model: BaseEstimator,
    recording: Recording | ArrayLike | str | os.PathLike[str],
    *,
    target: Any = None,
    view: int = 0,
    settings: Mapping[str, Setting] | None = None,
) -> Explanation:
    """Show which stretches of which channel speak for a network's verdict.

    Grad-CAM gives a map over the image of each window that the model judges, and the
    encoder carries that map back to the samples that drew the image. Each image weighs
    as much as it raises the score above that of an average training image.

    Parameters
    ----------
    model : estimator
        A fitted :class:`RecordingClassifier` or :class:`RecordingRegressor`, or a
        fitted ``Pipeline`` of windows. Somewhere in it, a CNN must follow an encoder.
    recording : Recording, array-like or path-like
        One recording. A path is read as the training files were, which a bare
        ``Pipeline`` cannot do.
    target : class, "higher", "lower" or None, default=None
        The class whose evidence is shown, or for wear the direction. None means the
        verdict, or the direction with more evidence.
    view : int, default=0
        Which encoder to explain, where the model has several.
    settings : mapping, default=None
        The cutting settings, if the recording does not have its own.

    Returns
    -------
    Explanation
        ``weights`` has the shape of ``signal``, ``(n_channels, n_times)``, in the order
        of ``channels``. It runs from 0 to 1, and is 0 outside the judged windows, which
        are ``window`` samples from each of ``starts``. ``images`` and ``maps`` have the
        shape ``(n_windows, n_planes, height, width)``, and the maps also peak at 1.
        ``other_views`` names the features that bear on the verdict but are not shown.
        It also has the ``target`` and the ``sample_rate``, and the ``verdict``,
        ``status`` and ``message`` of ``judge``.

    See Also
    --------
    ExplanationDisplay : Draw the result.
    channel_importance : What each sensor adds to the whole model, on unseen tools.

    References
    ----------
    .. [1] R. R. Selvaraju et al., "Grad-CAM: Visual Explanations from Deep Networks
       via Gradient-based Localization", ICCV 2017.

    Examples
    --------
    >>> from sdpimage import explain, make_classifier, make_milling
    >>> simulated = make_milling(n_tools=2, n_cuts=5, duration=0.2, random_state=0)
    >>> model = make_classifier().fit(simulated.recordings, simulated.y)
    >>> explanation = explain(model, simulated.recordings[4])
    >>> explanation.weights.shape == simulated.recordings[4].signal.shape
    True
    """
    check_is_fitted(model)
    model = refitted(model)
    if isinstance(model, WindowModel):
        estimator, case = model.estimator_, _judge(model, recording, settings)
    elif isinstance(model, Pipeline):
        estimator, case = model, _judge_windows(model, recording)
    else:
        raise TypeError(
            "model must be a RecordingClassifier, a RecordingRegressor or a Pipeline; "
            f"got {type(model).__name__}."
        )
    classes = estimator.classes_.tolist() if is_classifier(estimator) else None
    if target is not None:
        check_option(target, "target", classes or _DIRECTIONS)
    targets = (
        [target] if target is not None else [case.verdict] if classes else _DIRECTIONS
    )

    method = next((name for name in _METHODS if hasattr(estimator, name)), "predict")
    windows = case.windowing.take(case.cut)
    found = _choose(find_views(estimator, windows, case.settings, method), view)
    images = found.encoder.transform(found.windows)
    each_target = {
        aim: _saliency(
            found, images, case, aim, partial(_evidence, method, classes, aim)
        )
        for aim in targets
    }
    target, maps = max(each_target.items(), key=lambda item: item[1].sum())

    recording, sensors = case.cut.recording, case.windowing.sensors
    signal = case.cut.alignment.apply(np.atleast_2d(recording.signal))
    each = found.encoder.backproject(found.windows, maps)
    weights = _lay_out(each, case.cut.starts, signal.shape, windows.shape[-1])
    return Explanation(
        target=target,
        verdict=case.verdict if case.status == OK else None,
        status=case.status,
        message=case.message,
        channels=sensors.names,
        other_views=found.others,
        sample_rate=recording.sample_rate or sensors.sample_rate,
        signal=signal,
        weights=divide_or_zero(weights, weights.max()),
        window=windows.shape[-1],
        starts=case.cut.starts,
        images=images,
        maps=divide_or_zero(maps, maps.max()),
    )


class _Case(NamedTuple):
    """A recording as a model sees it."""

    windowing: Windowing
    cut: Cut
    verdict: Any
    #: A row for each window.
    settings: pd.DataFrame | None = None
    status: str = OK
    message: str = ""


def _judge(
    model: WindowModel, recording: Any, settings: Mapping[str, Setting] | None
) -> _Case:
    [inspection] = inspections = list(model._inspect_each([recording], settings))
    if (cut := inspection.cut) is None or inspection.status == NOT_CUTTING:
        raise ValueError(f"The recording cannot be explained: {inspection.message}")
    row = model._tabulate(inspections, withhold=False).iloc[0]
    warn_of_doubts(inspections)
    table = model._settings_of(inspections, np.zeros_like(cut.starts))
    return _Case(model.windowing_, cut, row.verdict, table, row.status, row.message)


def _judge_windows(pipeline: Pipeline, recording: Any) -> _Case:
    """Cut a recording for a pipeline, which knows only the shape of its windows."""
    parts = pipeline.get_params().values()
    shapes = [part.window_shape_ for part in parts if hasattr(part, "window_shape_")]
    if not shapes:
        raise ValueError(_NO_IMAGES)
    recording = as_recording(recording)
    windowing = Windowing(Sensors.of([recording]), shapes[0][1])
    cut, verdict = windowing.locate(recording, "The recording"), None
    if is_classifier(pipeline):
        verdict = mode(pipeline.predict(windowing.take(cut)).tolist())
    return _Case(windowing, cut, verdict)


def _choose(views: Iterable[ImageView], view: int) -> ImageView:
    if not (found := list(views)):
        raise ValueError(_NO_IMAGES)
    return found[check_count(view, "view", low=0, high=len(found) - 1)]


def _saliency(
    view: ImageView,
    images: NDArray[Any],
    case: _Case,
    target: Any,
    evidence: Callable[[NDArray[Any]], Floats],
) -> NDArray[np.float32]:
    if not isinstance(view.network, CNNEmbedder):
        return view.network.saliency(images, target=target)
    features = np.asarray(view.network.transform(images))
    average = average_features(view, features, case.settings)
    # Away from the average, a kernel's slope points back to the training data, whatever
    # the class.
    at = features if average is None else average
    slopes = gradients(lambda rows, window: evidence(view.onward(rows, window)), at)
    if not slopes.any():
        raise ValueError(
            "The model's score does not change with the network's features, so there "
            "is nothing to explain. Its head needs smooth scores, which trees and "
            "votes do not give."
        )
    return view.network.saliency(images, slopes, baseline=average)


def _evidence(
    method: str, classes: list[Any] | None, target: Any, scores: NDArray[Any]
) -> Floats:
    """Return the wear, or how far the target's score is above the other classes'."""
    if classes is None:
        return np.ravel(scores) * (1 if target == "higher" else -1)
    if method == "predict":
        return (scores == target).astype(np.float64)
    if method == "predict_proba":
        # A probability near 1 hardly moves, while its logarithm's rivals still do.
        scores = np.log(np.maximum(scores, np.finfo(scores.dtype).tiny))
    if scores.ndim == 1:
        scores = np.column_stack([-scores, scores])
    return scores[:, classes.index(target)] - scores.mean(axis=1)


def _lay_out(
    each: Floats, starts: Indices, shape: tuple[int, ...], window: int
) -> Floats:
    """Place each window's weights in the signal, with the mean where they overlap."""
    if each.shape[1:] != (shape[0], window):
        raise ValueError(
            "A step before the encoder changes the shape of the windows, so its pixels "
            "cannot be traced to samples."
        )
    sums, counts = np.zeros(shape), np.zeros(shape[1])
    for start, weights in zip(starts, each, strict=True):
        sums[:, start : start + window] += weights
        counts[start : start + window] += 1
    return divide_or_zero(sums, counts)
