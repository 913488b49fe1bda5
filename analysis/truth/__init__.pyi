from .build import load_truth
from .layers import Layers
from .scene import Truth

__all__ = ["Layers", "Truth", "load_truth"]
