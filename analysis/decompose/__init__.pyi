from .files import decompose_files
from .method import Decomposition, Inputs
from .registry import METHODS
from .run import decompose

__all__ = ["METHODS", "Decomposition", "Inputs", "decompose", "decompose_files"]
