"""The calibrations: from files, or with the devices and an operator.

Each takes the dataset's lock, stores its result in the current setup, and keeps the frames that it shot.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
