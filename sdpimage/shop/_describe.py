"""What a fitted model is, in plain values."""

from dataclasses import asdict
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from ..models import RecordingModel
from ..signals import list_states


def describe_model(model: RecordingModel) -> dict[str, Any]:
    """Return what a model was trained on, what it expects and how it scored.

    Parameters
    ----------
    model : RecordingClassifier, RecordingRegressor or WearTracker
        A fitted model, such as one from :func:`load_model`.

    Returns
    -------
    dict
        Its ``kind``, and the dicts ``gives``, ``trained_on``, ``expects`` and
        ``scores``. What is not known is left out. Only a model from
        :func:`train_model` has scores, which come from tools that it had not seen.

    Examples
    --------
    >>> from sdpimage import describe_model, make_milling, make_regressor
    >>> simulated = make_milling(n_tools=3, duration=0.1, random_state=0)
    >>> model = make_regressor().fit(simulated.recordings, simulated.wear)
    >>> describe_model(model)["expects"]["channels"]
    ['Fx', 'Fy', 'Fz']
    """
    check_model(model)
    training = getattr(model, "training_", {})
    kind = "classifier" if is_classifier(model) else "regressor"
    kind = "tracker" if hasattr(model, "track") else kind
    sections = {
        "gives": _gives(model, kind) | {"wear_unit": training.get("wear_unit")},
        "trained_on": {
            "cuts": model.n_recordings_,
            "groups": model.groups_,
            "states": training.get("counts"),
            "wear_measurements": training.get("n_measured"),
        },
        "expects": _expects(model),
        "scores": training.get("scores", {}),
    }
    for name in ("gives", "trained_on", "expects"):
        sections[name] = {key: value for key, value in sections[name].items() if value}
    return {"kind": kind, **sections}


def check_model(model: Any, *, of_signals: bool = False) -> None:
    """Refuse what is not a fitted model of recordings."""
    if not isinstance(model, RecordingModel):
        raise TypeError(
            "The model must be a RecordingClassifier, RecordingRegressor or "
            f"WearTracker; got {type(model).__name__}."
        )
    check_is_fitted(model)
    if of_signals and getattr(model, "table_", None):
        raise TypeError("This tracker takes a table of cuts, and no recordings.")


def _gives(model: Any, kind: str) -> dict[str, Any]:
    if kind == "classifier":
        return {"states": model.states_ or model.classes_.tolist()}
    gives: dict[str, Any] = {"interval": f"{model.coverage:.0%}"}
    if model.thresholds is not None:
        gives["states"] = list_states(model.thresholds, model.names)
        gives["thresholds"] = np.ravel(model.thresholds).tolist()
    if kind == "tracker" and model.thresholds is None:
        gives["alarm"] = "none, since it has no thresholds"
    elif kind == "tracker":
        gives["alarm"] = f"for a wear of {np.max(model.thresholds):g}"
        gives["max_risk"] = model.max_risk
    return gives


def _expects(model: Any) -> dict[str, Any]:
    settings = {}
    if known := model.settings_:
        settings = {name: "{:g} to {:g}".format(*r) for name, r in known.ranges.items()}
        settings |= {name: " or ".join(c) for name, c in known.categories.items()}
    if table := getattr(model, "table_", None):
        return {"columns": list(table.columns_), "settings": settings}
    sensors = model.sensors_
    reading = asdict(model.reading_) | {"channels": None}
    return {
        "channels": sensors.names,
        "units": list(sensors.units or ()),
        "sample_rate_hz": sensors.sample_rate,
        "least_samples": model.window_,
        "settings": settings,
        "reading": {name: value for name, value in reading.items() if value},
    }
