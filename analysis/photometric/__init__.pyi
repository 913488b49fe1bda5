from .command import Inputs, solve_files
from .geometry import Camera, Lights
from .stack import Photograph, Stack
from .surface import Surface, solve

__all__ = [
    "Camera",
    "Inputs",
    "Lights",
    "Photograph",
    "Stack",
    "Surface",
    "solve",
    "solve_files",
]
