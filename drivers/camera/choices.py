"""The numbers behind the choices that libgphoto2 lists."""

import math
import re
from collections.abc import Iterable

from drivers.camera.description import Dial

_NUMBER = re.compile(r"(?:f/)?(\d+(?:\.\d+)?)(?:/([1-9]\d*))?(s?)")
_SHORTEST_COARSE_S = 0.0025
"""A time such as `0.0015s` is cut off at 0.1 ms, which is too coarse below this."""


def number(text: str, dial: Dial) -> float | None:
    """`10/25`, `f/5.6`, `0.0166s` and `200` have one; `Bulb`, `x 200` and their codes (`65535/...`) do not."""
    if text in dial.mislabelled:
        return dial.mislabelled[text]
    match = _NUMBER.fullmatch(text.replace(",", "."))
    if not match or text.startswith("65535/"):
        return None
    value = float(match[1]) / int(match[2] or 1)
    return None if match[3] and value < _SHORTEST_COARSE_S else value or None


def numbers(texts: Iterable[str], dial: Dial) -> dict[str, float]:
    return {text: value for text in texts if (value := number(text, dial))}


def nearest(listed: dict[str, float], wanted: float, dial: Dial) -> str | None:
    close = [text for text, value in listed.items() if math.isclose(value, wanted, rel_tol=dial.tolerance)]
    return min(close, key=lambda text: abs(listed[text] - wanted), default=None)


def magnitude(text: str) -> int:
    """14 for `14`, and the number of pixels for `6016x4016`."""
    return math.prod(map(int, re.findall(r"\d+", text)))
