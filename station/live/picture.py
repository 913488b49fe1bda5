"""An image made ready for a screen, or the part of it that a zoomed view needs."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from analysis.arrays import Array

Box = tuple[float, float, float, float]
"""Left, top, right and bottom, as fractions of the whole image."""
WHOLE: Box = (0.0, 0.0, 1.0, 1.0)


@dataclass(frozen=True)
class Picture:
    pixels: "Array"
    """8-bit sRGB, (rows, columns, 3)."""
    size: tuple[int, int]
    """Width and height of the whole image, in its own pixels."""
    values: "Array | None" = None
    """What `pixels` show, on the same grid, where that is not `pixels` themselves."""
    unit: str = ""
    box: Box = WHOLE
    span: tuple[float, float] | None = None
    """Of false colours: the values of the darkest and of the brightest."""

    @classmethod
    def of(cls, pixels: "Array", values: "Array | None" = None, unit: str = "") -> "Picture":
        return cls(pixels, (pixels.shape[1], pixels.shape[0]), values, unit)

    def readout(self, x: float, y: float) -> str | None:
        """The position and value at these fractions of the whole image; None outside this picture."""
        left, top, right, bottom = self.box
        if not (left <= x < right and top <= y < bottom):
            return None
        values = self.pixels if self.values is None else self.values
        row = int((y - top) / (bottom - top) * values.shape[0])
        column = int((x - left) / (right - left) * values.shape[1])
        numbers = [f"{number:.4g}" for number in values[row, column].reshape(-1).tolist()]
        if len(numbers) == 3:
            numbers = [f"{channel} {number}" for channel, number in zip("RGB", numbers, strict=True)]
        place = f"x {int(x * self.size[0])}  y {int(y * self.size[1])}"
        return f"{place}   {'  '.join(numbers)} {self.unit}".rstrip()
