"""Names for the arrays that pass between functions."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Image = NDArray[np.float32]
"""Linear RGB, (rows, columns, 3)."""

Plane = NDArray[np.float32]
"""One value per pixel, (rows, columns)."""

Mask = NDArray[np.bool_]
"""True where a pixel counts."""

Array = NDArray[Any]
"""Any other array; the docstring that takes it gives shape and units."""
