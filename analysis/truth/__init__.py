"""Ground truth: `load_truth(Dataset(folder).scene(name))` gives the layers as arrays."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
