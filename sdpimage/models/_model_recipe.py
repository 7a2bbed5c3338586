"""Fitted estimators as JSON and tensors: format version 1 of docs/model-file.md.

Every later release must open what this writes. To rename a step, a parameter or a
piece of state, raise the version and migrate the recipe as it is read.
"""

import os
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray

_WINDOWS = ("n_features_in_", "feature_names_in_", "window_shape_")
_ENCODER = (*_WINDOWS, "scale_", "image_shape_")
_ROWS = ("n_features_in_", "feature_names_in_")
_CNN = ("n_features_in_", "image_shape_")
_SENSORS = ("sensors_", "levels_", "reading_")
_SEARCH = (
    "best_estimator_",
    "best_params_",
    "best_score_",
    "best_index_",
    "cv_results_",
)

# scikit-learn's other parameters change no result, and differ between its releases.
_CONTAINER_PARAMS = ("steps", "transformer_list", "transformer_weights")

#: The only classes that a file can name: where each lives, and the state it keeps.
STEPS: dict[str, tuple[str, tuple[str, ...]]] = {
    "Pipeline": ("sklearn.pipeline", ()),
    "FeatureUnion": ("sklearn.pipeline", ()),
    "SDPTransformer": ("sdpimage", _ENCODER),
    "GASFTransformer": ("sdpimage", _ENCODER),
    "STFTTransformer": ("sdpimage", _ENCODER),
    "SDPSearch": ("sdpimage", (*_WINDOWS, *_SEARCH)),
    "SignalFeatures": ("sdpimage", (*_WINDOWS, "features_", "floor_")),
    "EnvelopeSpectrum": ("sdpimage", (*_WINDOWS, "features_")),
    "ViewScaler": ("sdpimage", (*_ROWS, "mean_", "scale_", "min_", "max_")),
    "GroupRidgeClassifier": (
        "sdpimage",
        (*_ROWS, "classes_", "coef_", "intercept_", "sharpness_"),
    ),
    "CNNEmbedder": ("sdpimage", (*_CNN, "stages_")),
    "CNNClassifier": ("sdpimage", (*_CNN, "classes_", "n_iter_", "validation_mask_")),
    "RecordingClassifier": ("sdpimage", (*_SENSORS, "estimator_", "classes_")),
    "WearTracker": (
        "sdpimage",
        (*_SENSORS, "views_", "coef_", "intercept_", "margin_", "typical_wear_"),
    ),
    "Sensors": (
        "sdpimage.signals._sensors",
        ("n_channels", "channels", "sample_rate", "has_channel_axis"),
    ),
    "Levels": (
        "sdpimage.signals._levels",
        ("low", "high", "usual_swing", "largest_swing"),
    ),
    "TrackerViews": (
        "sdpimage.models._tracker_views",
        ("features", "statistics", "amplitudes", "cut_number", "scales"),
    ),
    "ViewScale": ("sdpimage.models._tracker_views", ("mean", "size", "clip", "total")),
}


def _step_class(name: str) -> Any:
    return getattr(import_module(STEPS[name][0]), name)


class Writer:
    """Turn a value into JSON, setting its numeric arrays aside in `tensors`."""

    def __init__(self) -> None:
        self.tensors: dict[str, NDArray[Any]] = {}

    def write(self, value: Any) -> Any:
        """Return the JSON for a value."""
        if isinstance(value, np.generic):
            value = value.item()
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        if isinstance(value, np.dtype) or value is np.uint8 or value is np.float32:
            return np.dtype(value).name
        if isinstance(value, list | range):
            return [self.write(item) for item in value]
        if isinstance(value, tuple):
            return {"tuple": self.write(list(value))}
        if isinstance(value, dict):
            return {"dict": [self.write(list(item)) for item in value.items()]}
        if isinstance(value, np.ndarray):
            return self._write_array(value)
        return self._write_step(value)

    def _write_array(self, array: NDArray[Any]) -> Any:
        if array.dtype.kind not in "biuf":
            kind = "objects" if array.dtype == object else "strings"
            return {kind: self.write(array.tolist())}
        name = str(len(self.tensors))
        self.tensors[name] = np.array(array, order="C")
        return {"tensor": name}

    def _write_step(self, step: Any) -> Any:
        name = type(step).__name__
        if name not in STEPS or type(step) is not _step_class(name):
            raise TypeError(
                f"A model file cannot store {name}. Save this model with joblib.dump, "
                "which stores any estimator, but whose files run code when loaded."
            )
        params = step.get_params(deep=False) if hasattr(step, "get_params") else {}
        if STEPS[name][0] == "sklearn.pipeline":
            params = {key: params[key] for key in _CONTAINER_PARAMS if key in params}
        state = {key: vars(step)[key] for key in STEPS[name][1] if key in vars(step)}
        node = {
            "step": name,
            "params": self._write_each(params),
            "state": self._write_each(state),
        }
        if state and hasattr(step, "_export_network"):
            node["network"] = self._write_each(step._export_network())
        return node

    def _write_each(self, values: dict[str, Any]) -> dict[str, Any]:
        return {key: self.write(value) for key, value in values.items()}


class Reader:
    """Turn JSON and its tensors back into a value."""

    def __init__(self, tensors: dict[str, NDArray[Any]]) -> None:
        self.tensors = tensors

    def read(self, node: Any) -> Any:
        """Return the value that some JSON stands for."""
        match node:
            case list():
                return [self.read(item) for item in node]
            case {"tuple": items}:
                return tuple(self.read(items))
            case {"dict": items}:
                return dict(self.read(items))
            case {"tensor": name}:
                return self.tensors[name]
            case {"strings": items}:
                return np.array(items, str)
            case {"objects": items}:
                return np.array(self.read(items), object)
            case dict():
                return self._read_step(node)
        return node

    def _read_step(self, node: dict[str, Any]) -> Any:
        kind, state = _step_class(node["step"]), self._read_each(node["state"])
        if unknown := set(state) - set(STEPS[node["step"]][1]):
            raise ValueError(f"{node['step']} has no state {sorted(unknown)}")
        is_estimator = hasattr(kind, "get_params")
        step = (
            kind(**self._read_each(node["params"]))
            if is_estimator
            else object.__new__(kind)
        )
        vars(step).update(state)
        if "network" in node:
            step._import_network(**self._read_each(node["network"]))
        return step

    def _read_each(self, nodes: dict[str, Any]) -> dict[str, Any]:
        return {key: self.read(node) for key, node in nodes.items()}
