"""The choices that shape checks and ground truth: the `[truth]` section of `station.toml`."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, field_validator

Reflectance = Annotated[float, Field(gt=0, le=1)]
Patch = tuple[float, float, float, float]
"""Left, top, right and bottom, as fractions of the upright image."""


class TruthOptions(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    gray_paint_rgb: tuple[Reflectance, Reflectance, Reflectance] = Field(
        (0.270, 0.287, 0.283),
        description="The gray paint's linear reflectance (RAL 7042); its tint is divided out.",
    )
    witnesses: tuple[Patch, ...] = Field(
        (),
        description="Matte patches that are never painted: [left, top, right, bottom] as fractions of the image.",
    )
    min_snr: float = Field(10, gt=0, description="Shading with a lower signal-to-noise ratio is masked.")
    max_shift_px: float = Field(0.12, gt=0, description="How far an object may move between passes.")

    @field_validator("witnesses")
    @classmethod
    def _lie_inside_the_image(cls, patches: tuple[Patch, ...]) -> tuple[Patch, ...]:
        for left, top, right, bottom in patches:
            if not (0 <= left < right <= 1 and 0 <= top < bottom <= 1):
                raise ValueError("each patch is [left, top, right, bottom], as fractions between 0 and 1")
        return patches
