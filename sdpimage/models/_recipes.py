"""Ready classifiers of recordings."""

from collections.abc import Callable
from typing import Any

from sklearn.pipeline import FeatureUnion, Pipeline

from .._validation import check_option
from ..cnn import CNNClassifier
from ..encoders import GASFTransformer, SDPSearch
from ..features import EnvelopeSpectrum, SignalFeatures, ViewScaler
from ._group_ridge import GroupRidgeClassifier
from ._image_features import image_features
from ._recording_classifier import RecordingClassifier


def _two_steps(encoder: Any, cnn: CNNClassifier, **windows: int) -> RecordingClassifier:
    return RecordingClassifier(
        Pipeline([("encoder", encoder), ("cnn", cnn)]), **windows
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
    return _two_steps(GASFTransformer(reduce="field"), cnn, window=8192)


def _default(random_state: Any) -> RecordingClassifier:
    images = image_features().set_params(cnn__random_state=random_state)
    views = {
        "images": [*images.steps, ("scaler", ViewScaler())],
        "statistics": [
            ("features", SignalFeatures(log=True)),
            ("scaler", ViewScaler()),
        ],
        "envelope": [
            ("features", EnvelopeSpectrum()),
            ("scaler", ViewScaler(per_feature=False)),
        ],
    }
    union = FeatureUnion([(name, Pipeline(steps)) for name, steps in views.items()])
    steps = [("views", union), ("head", GroupRidgeClassifier())]
    return RecordingClassifier(Pipeline(steps), window=512, max_windows=64)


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
        statistics and the envelope spectrum, under a ridge head. The others are the two
        papers' methods, as a ``Pipeline`` of the steps ``encoder`` and ``cnn``. The SDP
        search runs inside `fit`.
    random_state : int, RandomState or None, default=None
        Seeds every step.
    **params : dict
        Set on the result, as in ``window=1024`` or ``estimator__cnn__lr=1e-3``.

    Returns
    -------
    RecordingClassifier

    Examples
    --------
    >>> from sdpimage import make_classifier
    >>> model = make_classifier("sdp-resnet18", estimator__cnn__backbone="vgg16")
    >>> model.estimator["cnn"]
    CNNClassifier(backbone='vgg16', train='all')
    """
    check_option(recipe, "recipe", _RECIPES)
    return _RECIPES[recipe](random_state).set_params(**params)
