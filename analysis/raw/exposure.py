"""A frame's exposure: as a plan asks for it, as a file's tags give it, and as a dataset stores it."""

import math

from pydantic import BaseModel, ConfigDict

TAG_TOLERANCE = 0.07
"""Files and menus round one setting differently (1/13 s, f/5.6); the next third of a stop is 12% or more away."""


class CameraState(BaseModel):
    """0 stands for a value that a file does not give, such as a manual lens's aperture."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    exposure_s: float
    f_number: float
    iso: int

    def __str__(self) -> str:
        return f"{self.exposure_s:.4g} s, f/{self.f_number:.3g}, ISO {self.iso}"

    def matches(self, other: "CameraState") -> bool:
        """Whether both can be the same settings."""
        return all(math.isclose(*pair, rel_tol=TAG_TOLERANCE) for pair in self._pairs(other))

    def gain_over(self, other: "CameraState") -> float:
        """How many times brighter the same scene comes out with these settings than with the other ones."""
        time, aperture, iso = (ours / theirs for ours, theirs in self._pairs(other))
        return time * iso / aperture**2

    def _pairs(self, other: "CameraState") -> list[tuple[float, float]]:
        pairs = (self.exposure_s, other.exposure_s), (self.f_number, other.f_number), (self.iso, other.iso)
        return [pair if all(pair) else (1, 1) for pair in pairs]
