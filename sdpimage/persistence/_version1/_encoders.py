"""Version 1 files: the encoders."""

from collections.abc import Callable

from .._steps import Step


def _gasf(step: Step) -> Step:
    step.params["contrast"] = "full"
    if step.state:
        step.state["contrast_"] = None
    return step


def _stft(step: Step) -> Step:
    step.params["n_fft"] = None
    return step


MIGRATIONS: dict[str, Callable[[Step], Step]] = {
    "GASFTransformer": _gasf,
    "STFTTransformer": _stft,
}
