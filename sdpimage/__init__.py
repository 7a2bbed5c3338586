"""Tool wear from force and vibration signals, through images and pretrained CNNs."""

import lazy_loader

__version__ = "0.2.0.dev0"

# __init__.pyi lists the public names, and each loads on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
