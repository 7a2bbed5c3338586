"""Values as JSON, with their numeric arrays set aside as tensors."""

import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._steps import Step, take_apart

Tensors = dict[str, NDArray[Any]]


def encode(value: Any, tensors: Tensors) -> Any:
    """Return the JSON for a value, adding its numeric arrays to `tensors`."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, np.dtype) or value is np.uint8 or value is np.float32:
        return np.dtype(value).name
    if isinstance(value, list | range):
        return [encode(item, tensors) for item in value]
    if isinstance(value, tuple):
        return {"tuple": encode(list(value), tensors)}
    if isinstance(value, dict):
        return {"dict": [encode(list(item), tensors) for item in value.items()]}
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        tensors[name := str(len(tensors))] = np.array(value, order="C")
        return {"tensor": name}
    if isinstance(value, np.ndarray):
        kind = "objects" if value.dtype == object else "strings"
        return {kind: encode(value.tolist(), tensors)}
    parts = vars(take_apart(value))
    return {"step": parts.pop("name")} | {
        part: {key: encode(item, tensors) for key, item in items.items()}
        for part, items in parts.items()
        if items is not None
    }


def decode(node: Any, tensors: Tensors) -> Any:
    """Return the value that some JSON stands for, with a `Step` for each estimator."""
    match node:
        case list():
            return [decode(item, tensors) for item in node]
        case {"tuple": items}:
            return tuple(decode(items, tensors))
        case {"dict": items}:
            return dict(decode(items, tensors))
        case {"tensor": name}:
            return tensors[name]
        case {"strings": items}:
            return np.array(items, str)
        case {"objects": items}:
            return np.array(decode(items, tensors), object)
        case dict():
            parts = {
                part: {key: decode(item, tensors) for key, item in items.items()}
                for part, items in node.items()
                if part != "step"
            }
            return Step(node["step"], **parts)
    return node
