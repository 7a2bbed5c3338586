from ._envelope import EnvelopeSpectrum as EnvelopeSpectrum
from ._statistics import SignalFeatures as SignalFeatures
from ._view_scaler import ViewScaler as ViewScaler
