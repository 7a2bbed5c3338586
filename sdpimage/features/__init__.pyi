from ._compensator import SettingsCompensator as SettingsCompensator
from ._envelope import EnvelopeSpectrum as EnvelopeSpectrum
from ._sources import Sources as Sources
from ._spectrum import LogSpectrum as LogSpectrum
from ._statistics import SignalFeatures as SignalFeatures
from ._view_scaler import ViewScaler as ViewScaler
