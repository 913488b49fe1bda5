"""The numbers behind the choices that libgphoto2 lists for shutter, aperture and ISO."""

import math
import re
from collections.abc import Iterable

TOLERANCE = 0.04
"""Wide enough for rounded labels, and under half of the smallest step between two choices."""
_NUMBER = re.compile(r"(?:f/)?(\d+(?:\.\d+)?)(?:/([1-9]\d*))?")


def numbers(texts: Iterable[str]) -> dict[str, float]:
    """`10/25`, `f/5.6` and `200` have a number; `Bulb`, `x 200` and their codes (`65535/...`) do not."""
    found = {}
    for text in texts:
        if (match := _NUMBER.fullmatch(text)) and not text.startswith("65535/"):
            found[text] = float(match[1]) / int(match[2] or 1)
    return {text: number for text, number in found.items() if number > 0}


def agree(first: float, second: float) -> bool:
    return math.isclose(first, second, rel_tol=TOLERANCE)


def nearest(listed: dict[str, float], wanted: float) -> str | None:
    close = [text for text, number in listed.items() if agree(number, wanted)]
    return min(close, key=lambda text: abs(listed[text] - wanted), default=None)
