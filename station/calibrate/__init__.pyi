from .cameras import BoardProgress
from .describe import described
from .polarizer import Reading
from .session import Calibrated

__all__ = ["BoardProgress", "Calibrated", "Reading", "described"]
