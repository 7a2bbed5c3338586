"""Ready models of recordings."""

from collections.abc import Callable, Sequence
from typing import Any

from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.pipeline import FeatureUnion, Pipeline

from .._validation import check_option
from ..cnn import CNNClassifier
from ..encoders import GASFTransformer, SDPSearch
from ..features import (
    EnvelopeSpectrum,
    LogSpectrum,
    SettingsCompensator,
    SignalFeatures,
)
from ._group_kernel import GroupKernelClassifier
from ._image_features import ImagePipeline, image_features
from ._recording_classifier import RecordingClassifier
from ._recording_regressor import RecordingRegressor
from ._ridge_regressor import GroupRidgeRegressor
from ._view_weighter import ViewWeighter

Steps = list[tuple[str, BaseEstimator]]


def _two_steps(encoder: Any, cnn: CNNClassifier, *, window: int) -> RecordingClassifier:
    return RecordingClassifier(
        Pipeline([("encoder", encoder), ("cnn", cnn)]), window=window
    )


def _sdp_paper(random_state: Any) -> RecordingClassifier:
    cnn = CNNClassifier("resnet18", train="all", random_state=random_state)
    return _two_steps(SDPSearch(), cnn, window=512)


def _gasf_paper(random_state: Any) -> RecordingClassifier:
    cnn = CNNClassifier(
        "efficientnet_b0",
        train="top",
        optimizer="adam",
        lr=1e-4,
        batch_size=8,
        max_epochs=50,
        head_kernel_size=3,
        augment=True,
        random_state=random_state,
    )
    return _two_steps(
        GASFTransformer(reduce="field", scale="dataset", contrast="dataset"),
        cnn,
        window=8192,
    )


def _view(steps: Steps, *, per_feature: bool = True) -> Steps:
    scaler = ViewWeighter(per_feature=per_feature)
    return [*steps, ("compensator", SettingsCompensator()), ("scaler", scaler)]


def _default(random_state: Any) -> RecordingClassifier:
    images = image_features().set_params(cnn__stages=1, cnn__random_state=random_state)
    shape = LogSpectrum(spacing="geometric", relative=True)
    # The envelope's bands share one unit, and the strong ones should count more.
    envelope = _view([("features", EnvelopeSpectrum())], per_feature=False)
    views = [
        ("images", ImagePipeline(_view(images.steps))),
        ("statistics", Pipeline(_view([("features", SignalFeatures(log=True))]))),
        ("envelope", Pipeline(envelope)),
        ("spectrum", Pipeline(_view([("features", LogSpectrum())]))),
        ("shape", Pipeline(_view([("features", shape)]))),
    ]
    steps = [("views", FeatureUnion(views)), ("head", GroupKernelClassifier())]
    return RecordingClassifier(Pipeline(steps), window="auto", max_windows="auto")


_RECIPES: dict[str, Callable[[Any], RecordingClassifier]] = {
    "default": _default,
    "sdp-resnet18": _sdp_paper,
    "gasf-efficientnet": _gasf_paper,
}


def make_classifier(
    recipe: str = "default", *, random_state: Any = None, **params: Any
) -> RecordingClassifier:
    """Return an unfitted classifier of recordings.

    Parameters
    ----------
    recipe : {"default", "sdp-resnet18", "gasf-efficientnet"}, default="default"
        "default" is what measures best on unseen tools, and may improve between
        releases: small SDP images through a frozen ResNet18, beside classical
        statistics and three spectra, under a kernel ridge head. It compensates for the
        recordings' cutting settings, and weighs each view by how well it does on
        held-out training groups. The others are the two papers' methods, as a
        ``Pipeline`` of the steps ``encoder`` and ``cnn``. The SDP search runs inside
        `fit`.
    random_state : int, RandomState or None, default=None
        Seeds every step.
    **params : dict
        Set on the result, as in ``window=1024`` or ``estimator__cnn__lr=1e-3``.

    Returns
    -------
    RecordingClassifier

    See Also
    --------
    make_regressor : Wear as a number, which is more accurate where it was measured.
    evaluate : Score a model on tools that it was not trained on.

    Examples
    --------
    >>> from sdpimage import make_classifier
    >>> model = make_classifier("sdp-resnet18", estimator__cnn__backbone="vgg16")
    >>> model.estimator["cnn"]
    CNNClassifier(backbone='vgg16', train='all')
    """
    check_option(recipe, "recipe", _RECIPES)
    return _RECIPES[recipe](random_state).set_params(**params)


def make_regressor(
    thresholds: ArrayLike | None = None,
    names: Sequence[Any] | None = None,
    random_state: Any = None,
    **params: Any,
) -> RecordingRegressor:
    """Return an unfitted model that estimates wear from one cut.

    It takes classical statistics of each window, compensates them for the recordings'
    cutting settings, and fits a linear model. The recipe may improve between releases.

    Parameters
    ----------
    thresholds : array-like of shape (n_states - 1,), default=None
        The wear at which each later state begins. With them, ``judge`` also gives the
        state and its probabilities.
    names : sequence of length n_states, default=None
        The states, least worn first. None numbers them from 0.
    random_state : int, RandomState or None, default=None
        Seeds every step that takes a seed, such as one swapped in by `params`. The
        recipe's own steps are not random.
    **params : dict
        Set on the result, as in ``coverage=0.8`` or ``estimator__head__alpha=0.3``.

    Returns
    -------
    RecordingRegressor

    See Also
    --------
    make_classifier : States from labels, where wear was not measured.
    WearTracker : Also uses a tool's earlier cuts.

    Examples
    --------
    >>> from sdpimage import make_milling, make_regressor
    >>> simulated = make_milling(n_tools=6, settings=True, random_state=0)
    >>> model = make_regressor([0.5], ["sound", "worn"])
    >>> model = model.fit(simulated.recordings[10:], simulated.wear[10:])
    >>> model.judge(simulated.recordings[:10:9]).verdict.tolist()
    ['sound', 'worn']
    """
    views = [("statistics", SignalFeatures(log=True))]
    steps = [
        ("views", FeatureUnion(views)),
        ("compensator", SettingsCompensator()),
        ("head", GroupRidgeRegressor()),
    ]
    model = RecordingRegressor(
        Pipeline(steps),
        thresholds=thresholds,
        names=names,
        window="auto",
        max_windows="auto",
    ).set_params(**params)
    unseeded = [
        name
        for name, value in model.get_params().items()
        if name.endswith("__random_state") and value is None
    ]
    return model.set_params(**dict.fromkeys(unseeded, random_state))
