"""A shop's whole job: from a folder of cuts to a model and a watched machine."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
