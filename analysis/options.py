"""The choices that shape checks, ground truth and exports: `[truth]` and `[publish]` of `station.toml`."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, field_validator

Reflectance = Annotated[float, Field(gt=0, le=1)]
Patch = tuple[float, float, float, float]
"""Left, top, right and bottom, as fractions of the upright image."""


class Limits(BaseModel):
    """Where a check fails. Each stands about where the truth begins to suffer in spite of its repairs."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    shift_px: float = Field(4.5, gt=0, le=7, description="The largest shift of an object to repair.")
    blur_px: float = Field(
        1.2, gt=0, description="The largest change of focus, as a blur's standard deviation."
    )
    mismatch_share: float = Field(
        0.01, gt=0, description="The share of the lit area that may match nothing in the pass before."
    )
    lamp_level: float = Field(0.4, gt=0, description="The largest change of a light's level to correct.")
    lamp_colour: float = Field(0.25, gt=0, description="The largest change of one channel against another.")
    misfit: float = Field(
        0.025, gt=0, description="What may be left once lights are added up or drift is corrected."
    )
    frame_deviation: float = Field(
        0.12, gt=0, description="How far a burst's frames may differ where no majority can outvote them."
    )
    clipped_share: float = Field(
        0.02, gt=0, description="The share of a shot that may be clipped, and so masked."
    )
    weak_share: float = Field(0.6, gt=0, description="The share of the lit area that may be under min_snr.")
    light_leak: float = Field(
        0.01, gt=0, description="The share of a shot's light that may remain in its darks."
    )
    glint: float = Field(
        1.0, gt=0, description="The brightest leftover glint, over the scene's bright level."
    )
    coloured_share: float = Field(
        0.004, gt=0, description="The share of the gray pass's lit area that may be coloured."
    )
    painted_share: float = Field(
        0.001, ge=0, description="The share of the lit area that must look painted in the color pass."
    )
    negative_share: float = Field(
        0.05,
        gt=0,
        description="The share of the lit area on which the specular layer may be clearly negative.",
    )
    sharpness_change: float = Field(1.15, ge=1, description="The least change of sharpness across a bracket.")


MARKS = {"spheres", "sphere_diameter_mm", "cards", "card_rgb"}
"""The options that belong to a setup."""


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
    spheres: tuple[Patch, ...] = Field(
        (),
        description="For six lamps or more: a tight box around each chrome sphere, written as a witness is.",
    )
    sphere_diameter_mm: float = Field(0, ge=0, description="The first one's, to give depth in millimetres.")
    cards: tuple[Patch, ...] = Field(
        (), max_length=1, description="A box within a flat, matte gray card, which gives each lamp's power."
    )
    card_rgb: tuple[Reflectance, Reflectance, Reflectance] = Field(
        (0.18, 0.18, 0.18), description="That card's linear reflectance."
    )
    min_snr: float = Field(10, gt=0, description="Shading with a lower signal-to-noise ratio is masked.")
    max_shift_px: float = Field(
        0.12, gt=0, description="An object that moved further is registered on its own."
    )
    max_uncertainty: float = Field(
        0.25, gt=0, description="The scene's reflectance is masked where its 95% bound is above this."
    )
    limits: Limits = Limits()

    @field_validator("witnesses", "spheres", "cards")
    @classmethod
    def _lie_inside_the_image(cls, patches: tuple[Patch, ...]) -> tuple[Patch, ...]:
        for left, top, right, bottom in patches:
            if not (0 <= left < right <= 1 and 0 <= top < bottom <= 1):
                raise ValueError("each patch is [left, top, right, bottom], as fractions between 0 and 1")
        return patches


class Publication(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    title: str = Field("", description="Of the published dataset.")
    authors: tuple[str, ...] = Field((), description='Each a person as "Family, Given", or a group\'s name.')
    licence: str = Field("", description="An SPDX identifier, such as CC-BY-4.0.")
    test_share: float = Field(
        0.25, ge=0, le=1, description="The share of the scenes that is held out for testing."
    )
    test_scenes: tuple[str, ...] = Field((), description="To choose those yourself, their names.")
