"""Tool wear from force and vibration signals, through images and pretrained CNNs."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0.dev0"

if TYPE_CHECKING:
    from ._groups import hold_out_groups
    from .cnn._classifier import CNNClassifier
    from .cnn._embedder import CNNEmbedder
    from .datasets._manifest import read_manifest
    from .datasets._milling import make_milling
    from .datasets._read import read_recording
    from .encoders._gasf import GASFTransformer, gasf_images
    from .encoders._sdp import SDPTransformer, sdp_images
    from .encoders._search import SDPSearch
    from .encoders._stft import STFTTransformer, stft_images
    from .evaluation._evaluate import evaluate
    from .evaluation._result import Evaluation
    from .evaluation._wear import WearEvaluation
    from .models._group_ridge import GroupRidgeClassifier
    from .models._model_file import load_model, save_model
    from .models._monitor import LiveMonitor
    from .models._recipes import make_classifier
    from .models._recording_classifier import RecordingClassifier
    from .models._tracker import WearTracker
    from .models._view_scaler import ViewScaler
    from .plots._gallery import GalleryDisplay
    from .plots._loss import LossCurveDisplay
    from .plots._parameters import SearchDisplay, SensitivityDisplay
    from .plots._report import make_report
    from .plots._scores import ComparisonDisplay, ConfusionDisplay
    from .plots._wear import WearDisplay
    from .signals._checks import check_recordings
    from .signals._envelope import EnvelopeSpectrum
    from .signals._features import SignalFeatures
    from .signals._idle import trim_idle
    from .signals._recording import Recording
    from .signals._wear import SDP_PAPER_STATES, SDP_PAPER_THRESHOLDS, wear_states
    from .signals._windows import make_windows

__all__ = [
    "SDP_PAPER_STATES",
    "SDP_PAPER_THRESHOLDS",
    "CNNClassifier",
    "CNNEmbedder",
    "ComparisonDisplay",
    "ConfusionDisplay",
    "EnvelopeSpectrum",
    "Evaluation",
    "GASFTransformer",
    "GalleryDisplay",
    "GroupRidgeClassifier",
    "LiveMonitor",
    "LossCurveDisplay",
    "Recording",
    "RecordingClassifier",
    "SDPSearch",
    "SDPTransformer",
    "STFTTransformer",
    "SearchDisplay",
    "SensitivityDisplay",
    "SignalFeatures",
    "ViewScaler",
    "WearDisplay",
    "WearEvaluation",
    "WearTracker",
    "check_recordings",
    "evaluate",
    "gasf_images",
    "hold_out_groups",
    "load_model",
    "make_classifier",
    "make_milling",
    "make_report",
    "make_windows",
    "read_manifest",
    "read_recording",
    "save_model",
    "sdp_images",
    "stft_images",
    "trim_idle",
    "wear_states",
]

# Names load on first use, so that encoders and readers never import torch.
_MODULE_OF = {
    "CNNClassifier": ".cnn._classifier",
    "CNNEmbedder": ".cnn._embedder",
    "ComparisonDisplay": ".plots._scores",
    "ConfusionDisplay": ".plots._scores",
    "EnvelopeSpectrum": ".signals._envelope",
    "Evaluation": ".evaluation._result",
    "GASFTransformer": ".encoders._gasf",
    "GalleryDisplay": ".plots._gallery",
    "GroupRidgeClassifier": ".models._group_ridge",
    "LiveMonitor": ".models._monitor",
    "LossCurveDisplay": ".plots._loss",
    "Recording": ".signals._recording",
    "RecordingClassifier": ".models._recording_classifier",
    "SDPSearch": ".encoders._search",
    "SDPTransformer": ".encoders._sdp",
    "SDP_PAPER_STATES": ".signals._wear",
    "SDP_PAPER_THRESHOLDS": ".signals._wear",
    "STFTTransformer": ".encoders._stft",
    "SearchDisplay": ".plots._parameters",
    "SensitivityDisplay": ".plots._parameters",
    "SignalFeatures": ".signals._features",
    "ViewScaler": ".models._view_scaler",
    "WearDisplay": ".plots._wear",
    "WearEvaluation": ".evaluation._wear",
    "WearTracker": ".models._tracker",
    "check_recordings": ".signals._checks",
    "evaluate": ".evaluation._evaluate",
    "gasf_images": ".encoders._gasf",
    "hold_out_groups": "._groups",
    "load_model": ".models._model_file",
    "make_classifier": ".models._recipes",
    "make_milling": ".datasets._milling",
    "make_report": ".plots._report",
    "make_windows": ".signals._windows",
    "read_manifest": ".datasets._manifest",
    "read_recording": ".datasets._read",
    "save_model": ".models._model_file",
    "sdp_images": ".encoders._sdp",
    "stft_images": ".encoders._stft",
    "trim_idle": ".signals._idle",
    "wear_states": ".signals._wear",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(import_module(_MODULE_OF[name], __name__), name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
