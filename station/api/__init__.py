"""The station from Python. Whatever a command or the window does, it does through these names."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
