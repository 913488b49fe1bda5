"""RAW files: their samples, and bursts of them developed into linear images."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
