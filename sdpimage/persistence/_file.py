"""The model file: one safetensors file with a recipe, a version and a checksum."""

import json
import os
from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path
from typing import Any

from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save
from sklearn.utils.validation import check_is_fitted

from .._files import write_whole
from . import _version1
from ._codec import Tensors, decode, encode
from ._steps import map_steps, put_together

_FORMAT = "sdpimage-model"
_VERSION = 2
#: For each version that can be read, what turns its steps into today's.
_MIGRATIONS = {"1": [_version1.migrate], "2": []}


def save_model(model: Any, path: str | os.PathLike[str]) -> None:
    """Save a fitted model in one file, which runs no code when loaded.

    The file is replaced in one step, so a crash leaves an older one whole.

    Parameters
    ----------
    model : estimator
        A fitted model made of sdpimage's estimators, ``Pipeline`` and ``FeatureUnion``,
        such as any from :func:`make_classifier`, or a :class:`WearTracker`.
    path : path-like
        The file.

    Raises
    ------
    TypeError
        If a step or a parameter cannot be stored. ``joblib.dump`` stores any estimator.
    """
    check_is_fitted(model)
    tensors: Tensors = {}
    recipe = json.dumps(encode(model, tensors), separators=(",", ":"))
    metadata = {
        "format": _FORMAT,
        "version": str(_VERSION),
        "recipe": recipe,
        "sha256": _checksum(recipe, tensors),
    }
    write_whole(path, save(tensors, metadata))


def load_model(path: str | os.PathLike[str]) -> Any:
    """Load a model saved by :func:`save_model`, without a network.

    Parameters
    ----------
    path : path-like
        The file.

    Returns
    -------
    estimator
        The fitted model.

    Raises
    ------
    ValueError
        If the file is cut short, altered, not a model file or from a later release.
    """
    if not Path(path).is_file():
        raise FileNotFoundError(f"There is no file {path}.")
    try:
        with safe_open(path, "np") as file:
            metadata = file.metadata() or {}
            if metadata.get("format") != _FORMAT:
                raise SafetensorError("it has no sdpimage recipe")
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (SafetensorError, TypeError) as error:
        raise ValueError(
            f"{path} is not a whole sdpimage model file: {error}."
        ) from None
    if metadata.get("version") not in _MIGRATIONS:
        raise ValueError(
            f"{path} has format version {metadata.get('version')}, and this release "
            f"reads up to {_VERSION}; upgrade sdpimage."
        )
    recipe = metadata.get("recipe", "")
    if metadata.get("sha256") != _checksum(recipe, tensors):
        raise ValueError(f"{path} is damaged or altered: its checksum does not match.")
    try:
        model = decode(json.loads(recipe), tensors)
        for migrate in _MIGRATIONS[metadata["version"]]:
            model = map_steps(model, migrate)
        return map_steps(model, put_together)
    except (AttributeError, LookupError, RuntimeError, TypeError, ValueError) as error:
        raise ValueError(
            f"{path} has a recipe that is not valid: {error!r}."
        ) from error


def _checksum(recipe: str, tensors: Mapping[str, NDArray[Any]]) -> str:
    digest = sha256(recipe.encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name}:{tensor.dtype.name}:{list(tensor.shape)}".encode())
        digest.update(tensor.tobytes())
    return digest.hexdigest()
