"""Where a network runs, and in what precision."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import RLock

import torch

# There is one global generator, from which building a network and dropout both draw.
_GENERATOR_LOCK = RLock()
_TF32_LOCK = RLock()


def choose_device(device: str, *, fall_back: bool = False) -> torch.device:
    """Return the device asked for; "auto" is the first of CUDA, MPS and the CPU."""
    counts = {
        "cuda": torch.cuda.device_count() if torch.cuda.is_available() else 0,
        "mps": int(torch.backends.mps.is_available()),
        "cpu": 1,
    }
    if device == "auto":
        return torch.device(next(kind for kind in counts if counts[kind]))
    asked = torch.device(device)
    if (asked.index or 0) < counts[asked.type]:
        return asked
    if fall_back:
        return torch.device("cpu")
    raise ValueError(f"device={device!r} is not on this machine; use 'auto' or 'cpu'.")


def choose_dtype(
    precision: str,
    device: torch.device,
    size: tuple[int, ...],
    *,
    is_robust: bool,
    learns: bool = False,
) -> torch.dtype:
    """Return the type of the convolutions; `is_robust` if 16 bits keep the results."""
    if precision != "auto":
        return getattr(torch, precision)
    if not learns:
        # float16 has more digits than bfloat16, whose wider range only gradients need.
        # A CPU has the compiled layers, which gain as much without rounding.
        return torch.float16 if is_robust and device.type == "cuda" else torch.float32
    # The features of smaller planes are means of too few cells for rounding to cancel.
    is_safe_and_fast = is_robust and min(size) >= 56 and has_bfloat16(device)
    return torch.bfloat16 if is_safe_and_fast else torch.float32


def has_bfloat16(device: torch.device) -> bool:
    """Return whether the device has instructions for bfloat16; emulation is slow."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    if device.type != "cpu" or torch.backends.cpu.get_cpu_capability() != "AVX512":
        return False
    if hasattr(torch.cpu, "get_capabilities"):
        return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()


def computing_in(dtype: torch.dtype, device: torch.device) -> torch.autocast:
    """Return the context in which float32 layers compute in this type."""
    is_lower = dtype != torch.float32
    # Its cache lasts until the outermost context ends, so it would outlive a step.
    return torch.autocast(
        device.type, dtype if is_lower else None, enabled=is_lower, cache_enabled=False
    )


@contextmanager
def own_precision(device: torch.device) -> Iterator[None]:
    """Keep a caller's autocast from changing results, or what is kept for later."""
    with torch.autocast("cpu", enabled=False), computing_in(torch.float32, device):
        yield


@contextmanager
def without_tf32(device: torch.device) -> Iterator[None]:
    """Make float32 mean float32: cuDNN rounds it to float16's digits unless told."""
    if device.type != "cuda":
        yield
        return
    cudnn = torch.backends.cudnn
    conv = getattr(cudnn, "conv", None)
    owner, name, exact = (
        (conv, "fp32_precision", "ieee")
        if conv is not None
        else (cudnn, "allow_tf32", False)
    )
    with _TF32_LOCK:
        before = getattr(owner, name)
        setattr(owner, name, exact)
        try:
            yield
        finally:
            setattr(owner, name, before)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed torch's global generator on the CPU, and put it back afterwards."""
    with _GENERATOR_LOCK, torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield
