"""Where a network runs, and in what precision."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch


def choose_device(device: str, *, fall_back: bool = False) -> torch.device:
    """Return the device asked for; "auto" is the first of CUDA, MPS and the CPU."""
    counts = {
        "cuda": torch.cuda.device_count() if torch.cuda.is_available() else 0,
        "mps": int(torch.backends.mps.is_available()),
        "cpu": 1,
    }
    if device == "auto":
        return torch.device(next(kind for kind in counts if counts[kind]))
    kind, colon, index = str(device).partition(":")
    if kind not in counts or (colon and not index.isdecimal()):
        raise ValueError(
            "device must be 'auto', 'cpu', 'cuda', 'cuda:<n>' or 'mps'; "
            f"got {device!r}."
        )
    if int(index or 0) < counts[kind]:
        return torch.device(device)
    if fall_back:
        return torch.device("cpu")
    raise ValueError(f"device={device!r} is not on this machine; use 'auto' or 'cpu'.")


def frozen_dtype(device: torch.device) -> torch.dtype:
    """Return the type of frozen convolutions; float16 has the digits of CUDA's TF32."""
    return torch.float16 if device.type == "cuda" else torch.float32


def training_precision(
    layers: torch.nn.Module, device: torch.device
) -> AbstractContextManager[Any]:
    """Return the context of layers that learn; bfloat16 needs no loss scaling."""
    is_training = device.type == "cuda" and torch.is_grad_enabled()
    if not is_training or torch.cuda.get_device_capability(device) < (8, 0):
        return nullcontext()
    # In bfloat16, EfficientNet's depthwise convolutions learn less and are no faster.
    is_dense = all(getattr(layer, "groups", 1) == 1 for layer in layers.modules())
    return torch.autocast("cuda", torch.bfloat16, enabled=is_dense)
