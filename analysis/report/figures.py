"""The pictures of a scene's ground truth, as in figures 4 and 5 of Beigpour et al."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from analysis import files, images, preview
from analysis.arrays import Array, Image
from analysis.dataset.records import fingerprint
from analysis.parallel import threaded_map
from analysis.quality.alignment import reference_condition
from analysis.shots import Shot
from analysis.truth.extras import color_matrix
from analysis.truth.layers import Truth, all_channels, ratio

COLUMNS = 720
_WHITE_PAINT = 3.3
"""Relative to the gray paint."""


def previews_folder(truth: Truth) -> Path:
    return truth.scene.derived / "previews"


def display_matrix(truth: Truth) -> Array:
    """Camera RGB to linear sRGB: the colour calibration if there is one, and else the files' own."""
    matrix = color_matrix(truth)
    layers = truth[truth.conditions[0]]
    return np.array(layers.shot(layers.record.gray).record.to_srgb) if matrix is None else matrix


def write_previews(truth: Truth) -> None:
    """`<condition>-<layer>.jpg` for every layer, with `objects.jpg`; skipped when up to date."""
    folder, matrix = previews_folder(truth), display_matrix(truth)
    key, stamp = fingerprint(truth.record.key, matrix.tolist()), folder / "key.txt"
    if stamp.exists() and stamp.read_text() == key:
        return
    shutil.rmtree(folder, ignore_errors=True)

    def write(condition: str) -> None:
        for name, picture in _pictures(truth, condition, matrix):
            images.write_image(folder / f"{name}.jpg", picture)

    list(threaded_map(write, truth.conditions))
    files.write_text(stamp, key)


def reduced(shot: Shot) -> Image:
    return (
        shot.binned(COLUMNS) if shot.record.shape[1] >= 2 * COLUMNS else preview.shrink(shot.image(), COLUMNS)
    )


def _pictures(truth: Truth, condition: str, matrix: Array) -> Iterator[tuple[str, Array]]:
    layers = truth[condition]
    record, gray = layers.record, layers.shot(layers.record.gray)
    shading, diffuse = reduced(gray), reduced(layers.shot(record.color)) / np.float32(record.color_gain)
    white = 1.6 * preview.white_point(cv2.transform(shading, matrix).max(axis=2))

    def shown(linear: Array, level: float = white) -> Array:
        return preview.display(cv2.transform(linear.astype(np.float32), matrix), level)

    valid = shading > gray.record.noise.signal_for(layers.options.min_snr, gray.record.frames)
    light = shading / np.array(layers.options.gray_paint_rgb, np.float32)
    colour = np.maximum(cv2.transform(light, matrix), 0)
    seen = np.broadcast_to((valid.any(axis=2) & colour.any(axis=2))[..., None], colour.shape)
    reflectance = ratio(diffuse, shading, valid) * all_channels(valid)[..., None]
    yield f"{condition}-shading", shown(shading)
    yield f"{condition}-diffuse", shown(diffuse)
    yield f"{condition}-reflectance", shown(reflectance * np.linalg.solve(matrix, np.ones(3)), _WHITE_PAINT)
    yield (
        f"{condition}-illumination",
        preview.display(ratio(colour, colour.max(axis=2, keepdims=True), seen), 1.2),
    )
    if record.specular and record.specular_gain:
        original = reduced(layers.shot(record.specular)) / (
            record.color_gain * np.array(record.specular_gain)
        )
        yield f"{condition}-original", shown(original)
        yield f"{condition}-specular", shown(original - diffuse)
    if condition == reference_condition(list(truth.conditions)):
        inside = cv2.resize(
            truth.objects.view(np.uint8), diffuse.shape[1::-1], interpolation=cv2.INTER_NEAREST
        )
        yield (
            "objects",
            np.where(
                inside[..., None], shown(diffuse), shown(diffuse) // 3 + np.array([0, 12, 36], np.uint8)
            ),
        )
