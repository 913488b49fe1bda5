"""The checkerboard: its geometry, and a page to print."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from analysis import files
from analysis.arrays import Array
from analysis.errors import InputError

PRINTED_CORNERS = (9, 6)
PRINTED_SQUARE_MM = 30.0
MOST_CORNERS = 40
PAPERS_MM = {"A4": (297, 210), "A3": (420, 297), "A2": (594, 420), "A1": (841, 594), "A0": (1189, 841)}
MARGIN_MM = 15


@dataclass(frozen=True)
class Board:
    """What the operator states about the board. What is left out is found from the views."""

    corners: tuple[int, int] | None = None
    """Inner corners along each side."""
    square_mm: float | None = None

    def __post_init__(self) -> None:
        if self.corners and not all(3 <= count <= MOST_CORNERS for count in self.corners):
            raise InputError(f"A board needs 3 to {MOST_CORNERS} inner corners along each side.")
        if self.square_mm is not None and not 0 < self.square_mm <= 1000:
            raise InputError(f"A square cannot be {self.square_mm:g} mm wide.")

    def or_printed(self) -> tuple[tuple[int, int], float]:
        return self.corners or PRINTED_CORNERS, self.square_mm or PRINTED_SQUARE_MM


def parse_board(corners: str | None, square_mm: float | None) -> Board:
    """A board from text such as `9x6`."""
    if corners is None:
        return Board(None, square_mm)
    match = re.fullmatch(r"\s*(\d+)\s*[xX*,\u00d7]\s*(\d+)\s*", corners)
    if not match:
        raise InputError(f"{corners!r} is not a board's size.", "Count its inner corners, as in 9x6.")
    return Board((int(match[1]), int(match[2])), square_mm)


def corner_grid(corners: tuple[int, int]) -> Array:
    """The inner corners on the board, (rows, columns, 3), in squares."""
    x, y = np.meshgrid(np.arange(corners[0]), np.arange(corners[1]))
    return np.stack([x, y, 0 * x], axis=-1).astype(float)


def write_board(path: Path, board: Board) -> None:
    if path.suffix.lower() != ".svg":
        raise InputError(
            f"The board is an SVG drawing, which {path.name} cannot be.", "End the name in .svg."
        )
    files.write_text(path, _printable_svg(board))


def _printable_svg(board: Board) -> str:
    """The board at its true size, on the smallest sheet that holds it, with a scale to check the print by."""
    corners, square = board.or_printed()
    across, down = max(corners) + 1, min(corners) + 1
    needed = (across * square + 2 * MARGIN_MM, down * square + 2 * MARGIN_MM)
    fitting = [name for name, size in PAPERS_MM.items() if size[0] >= needed[0] and size[1] >= needed[1]]
    if not fitting:
        raise InputError("This board does not fit on an A0 sheet.", "Use fewer or smaller squares.")
    width, height = PAPERS_MM[fitting[0]]
    left, top = (width - across * square) / 2, (height - down * square) / 2
    squares = "".join(
        f"M{left + i * square:g} {top + j * square:g}h{square:g}v{square:g}h{-square:g}z"
        for j in range(down)
        for i in range(j % 2, across, 2)
    )
    caption = (
        f"{corners[0]}x{corners[1]} inner corners, {square:g} mm squares. Laser-print on {fitting[0]} at 100%: "
        f"the pattern must measure {across * square:g} x {down * square:g} mm."
    )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}mm" height="{height}mm" '
        f'viewBox="0 0 {width} {height}">\n<rect width="{width}" height="{height}" fill="white"/>\n'
        f'<path d="{squares}"/>\n<text x="{left:g}" y="{height - 6}" font-size="3.5" '
        f'font-family="sans-serif">{caption}</text>\n</svg>\n'
    )
