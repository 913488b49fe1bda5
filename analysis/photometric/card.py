"""The gray card: a flat, matte, neutral patch of known reflectance, in any pose."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from analysis.arrays import Array, Mask
from analysis.errors import InputError
from analysis.photometric.geometry import Camera, Lights, unit
from analysis.photometric.stack import Stack, is_clipped

CARD_REFLECTANCE = 0.18
_TILES = 5
_MARGIN = 0.2
_SHADOWED = 0.7
"""Of the card's bright part under the same light. Fall-off across a card is less."""


@dataclass(frozen=True)
class Card:
    """It is read in tiles."""

    pixels: Array
    """(2, tiles) columns and rows."""
    values: Array
    """(lights, 3, tiles), over the card's reflectance."""
    usable: Mask
    """(lights, tiles): neither clipped nor in shadow."""

    @classmethod
    def read(cls, stack: Stack, mask: Mask, reflectance: float | Array) -> "Card":
        """From the middle of the mask's largest area."""
        labels, count = ndimage.label(mask)
        if not count:
            raise InputError("The card's mask marks nothing.")
        largest = np.bincount(labels.ravel())[1:].argmax()
        box = ndimage.find_objects(labels)[largest]
        inside = ndimage.distance_transform_edt(np.pad(labels[box] == largest + 1, 1))[1:-1, 1:-1]
        rows, columns = np.nonzero(inside > _MARGIN * inside.max())
        tiles = rows * _TILES // len(inside) * _TILES + columns * _TILES // inside.shape[1]
        sizes = np.bincount(tiles)
        members = [tiles == tile for tile in np.flatnonzero(sizes >= sizes.max() / 3)]
        values = np.array(
            [
                [
                    shot.table[shot.codes[:, *box][:, rows[tile], columns[tile]]].mean(axis=1)
                    for tile in members
                ]
                for shot in stack.photographs
            ]
        ).mT.astype(float)
        sound = ~is_clipped(values[:, 0]) & (values > 0).all(axis=1)
        gray = values.mean(axis=1) * sound
        usable = sound & (gray > _SHADOWED * np.quantile(gray, 0.8, axis=1, keepdims=True))
        if usable.any(axis=1).mean() < 0.5:
            raise InputError(
                "The card is clipped or black in most of the images.",
                "Check its mask, or do without the card.",
            )
        pixels = np.array(
            [(columns[t].mean() + box[1].start, rows[t].mean() + box[0].start) for t in members]
        )
        return cls(pixels.T, np.where(usable[:, None], values / np.reshape(reflectance, (-1, 1)), 1), usable)


@dataclass(frozen=True)
class PlacedCard:
    card: Card
    camera: Camera
    depth: float
    ambient: Array
    """(lights, 3, tiles)."""

    def powers(self, lights: Lights, tilt: Array) -> tuple[Array, Array]:
        """What the card calls for if its normal is (tilt, 1), as logarithms.

        They are each light's power, (lights, 3), and what each tile then has too much, (lights, tiles).
        """
        rays, normal = self.camera.rays(*self.card.pixels), unit(np.append(tilt, 1))
        facing = np.minimum(normal @ rays, -0.02)
        directions, strengths = lights.at(rays * self.depth * facing.mean() / facing)
        shading = (np.maximum(normal @ directions, 0.02)[:, None] + self.ambient) * strengths[:, None]
        wanted, usable = np.log(self.card.values / shading), self.card.usable
        powers = np.sum(wanted * usable[:, None], axis=2) / np.maximum(usable.sum(axis=1, keepdims=True), 1)
        uneven = (wanted - powers[..., None]).mean(axis=1) * usable
        texture = uneven.sum(axis=0) / np.maximum(usable.sum(axis=0), 1)  # and vignetting
        return powers, (uneven - texture) * usable
