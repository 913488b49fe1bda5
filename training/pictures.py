"""Painting and lighting a scene, then photographing part of it with an imperfect camera."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from analysis.arrays import Array, Image, Mask, Plane
from training import paints, raster
from training.chance import Rng, log_uniform, pick
from training.scenes import GROUNDS, LAMPS, SIDE, Scene

STORED_SIDE = 256
MEAN = np.full((1, 3), 1 / 3)


@dataclass(frozen=True)
class Picture:
    alone: bool
    seen: Array
    """RGB radiance, and how much of each pixel is a thing."""
    truth: Array
    """The RGB light that comes straight from the lamps and the sky, and the channel mean of reflectance."""


@dataclass(frozen=True)
class Photograph:
    image: Image
    mask: Mask
    reflectance: Plane
    light: Image


def picture(rng: Rng, scene: Scene, texture: Callable[[], Image], relief: Callable[[], Array]) -> Picture:
    """`texture` and `relief` each give a random one from a stock."""
    present = np.flatnonzero(np.bincount(scene.parts.ravel()))
    parts = cv2.LUT(scene.parts, np.searchsorted(present, np.arange(256)).astype(np.uint8))
    paint = albedo(rng, scene, parts, present, texture)
    slopes = raster.wrapped(relief()[None], np.zeros_like(parts), scene.uv, _mappings(rng, 1, 0))
    finishes = np.array([_finish(rng, scene.alone) for _ in present], np.float32)
    finishes[present == 0] = 0
    normals, reach = scene.normals.astype(np.float32), scene.reach.astype(np.float32)
    matte, gloss = raster.shade(
        normals, reach, slopes, finishes, parts, scene.lamps, lights(rng, scene.alone)
    )
    if scene.alone or rng.random() < 0.5:
        dark = (scene.parts == 0)[..., None]
        np.multiply(matte, 0.001, out=matte, where=dark)
    bounced = _bounced(rng, paint * matte, scene.enclosure.astype(np.float32))
    things = (scene.parts >= GROUNDS).astype(np.float32)
    seen = cv2.merge([paint * (matte + bounced) + gloss, things])
    truth = cv2.merge([matte, cv2.transform(paint, MEAN)])
    return Picture(scene.alone, *(_resized(each, STORED_SIDE) for each in (seen, truth)))


def photograph(rng: Rng, picture: Picture, side: int) -> Photograph:
    span = int(min(STORED_SIDE, log_uniform(rng, side, 1.2 * STORED_SIDE)))
    top, left = rng.integers(0, STORED_SIDE - span + 1, 2)
    seen, truth = (
        _resized(each[top : top + span, left : left + span], side) for each in (picture.seen, picture.truth)
    )
    if rng.random() < 0.5:
        seen, truth = cv2.flip(seen, 1), cv2.flip(truth, 1)
    if rng.random() < 0.25:
        seen, truth = cv2.transpose(seen), cv2.transpose(truth)
    if rng.random() < 0.4:
        sigma = log_uniform(rng, 0.4, 1.3)
        seen, truth = (cv2.GaussianBlur(each, (0, 0), sigma) for each in (seen, truth))
    mask = seen[..., 3] > 0.99
    if rng.random() > (0.85 if picture.alone else 0.06) or mask.mean() < 0.08:
        mask = np.ones_like(mask)
    cast = np.diag(_cast(rng, picture.alone))
    image, light = (cv2.transform(cv2.cvtColor(each, cv2.COLOR_RGBA2RGB), cast) for each in (seen, truth))
    brightness = cv2.transform(image, MEAN)
    if not picture.alone and rng.random() < 0.08:
        mask &= brightness >= np.quantile(brightness[mask], rng.uniform(0.02, 0.4))
    white = np.quantile(brightness[mask][::7], 0.97) * log_uniform(rng, 0.6, 2.2) + 1e-6
    image, contrast = _developed(rng, _through_lens(rng, image / np.float32(white)), picture.alone)
    return Photograph(image, mask, truth[..., 3] ** contrast, (light + np.float32(1e-6)) ** contrast)


def _resized(values: Array, side: int) -> Array:
    return np.asarray(cv2.resize(values, (side, side), interpolation=cv2.INTER_AREA))


def albedo(rng: Rng, scene: Scene, parts: Array, present: Array, texture: Callable[[], Image]) -> Image:
    """Some scenes are mostly one paint, as a plaster cast or a laboratory's gray set is."""
    common, sameness = paints.colour(rng), pick(rng, {0: 0.6, 0.5: 0.2, 0.9: 0.2})
    common = common if rng.random() < 0.5 else np.full(3, rng.uniform(0.2, 0.8), np.float32)
    patterned = 0.95 if scene.alone else rng.uniform(0.2, 0.9)
    textures = [np.ones((paints.SIDE, paints.SIDE, 3), np.float32)]
    chosen, tints = np.zeros(256, np.uint8), np.ones((256, 1, 3), np.float32)
    for k, part in enumerate(present):
        tries = range(rng.choice([1, 4, 6]) if part < GROUNDS else 1)  # walls and floors are seldom vivid
        if (
            rng.random() < patterned * (0.6 if part < GROUNDS else 1) * (1 - sameness / 3)
            and len(textures) < 8
        ):
            chosen[k] = len(textures)
            textures.append(min((texture() for _ in tries), key=lambda each: _vividness(each[::16, ::16])))
            tints[k] = np.exp(rng.normal(0, 0.03, 3))
        else:
            own = min((paints.colour(rng) for _ in tries), key=_vividness)
            tints[k] = common if rng.random() < sameness else own
    mappings = _mappings(rng, len(textures), 0.5 if scene.alone else 0.15)
    paint = raster.wrapped(np.stack(textures), cv2.LUT(parts, chosen), scene.uv, mappings)
    paint *= cv2.LUT(cv2.merge([parts] * 3), tints)
    purity = pick(rng, {1: 1, rng.uniform(0.45, 1): 1})  # a camera's own RGB is paler than sRGB
    return np.asarray(cv2.transform(paint, purity * np.eye(3) + (1 - purity) / 3))


def _vividness(rgb: Array) -> float:
    return float(np.mean(rgb.max(-1) / rgb.min(-1)))


def _mappings(rng: Rng, count: int, projected: float) -> Array:
    """A share of the textures is projected from the camera, and so runs on across folds and joints."""
    mappings = np.zeros((count, 2, 5), np.float32)
    for mapping in mappings:
        angle = rng.uniform(0, 7) if rng.random() < 0.4 else rng.integers(4) * np.pi / 2
        turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        start = 2 * (rng.random() < projected)
        mapping[:, start : start + 2] = log_uniform(rng, 0.3, 1.25) * turn
        mapping[:, 4] = rng.uniform(0, paints.SIDE, 2)
    return mappings


def _finish(rng: Rng, alone: bool) -> tuple[float, ...]:
    bump = log_uniform(rng, 0.03, 0.5 if alone else 0.9) * (rng.random() < 0.45)
    gloss = rng.uniform(0.2, 1.3) * (rng.random() < (0.2 if alone else 0.4))
    return bump, gloss, log_uniform(rng, 6, 400), rng.uniform(-0.3, 0.5)


def _tint(rng: Rng, warmth: float, other: float) -> Array:
    """Most lights differ along the line from orange to blue."""
    return np.asarray(np.exp(rng.normal(0, warmth) * np.array([1, 0, -1]) + rng.normal(0, other, 3)))


def lights(rng: Rng, alone: bool) -> Array:
    """RGB for each lamp and the sky."""
    powers = np.zeros(LAMPS + 1)
    lit = rng.permutation(LAMPS)[: pick(rng, {1: 0.5, 2: 0.35, 3: 0.15})]
    powers[lit] = [1, *rng.uniform(0.15, 1, len(lit) - 1)]
    powers[-1] = log_uniform(rng, 0.005, 0.4) if alone or rng.random() < 0.5 else log_uniform(rng, 0.1, 3)
    spread = pick(rng, {(0.025, 0.01): 2.5 if alone else 0.5, (0.14, 0.03): 0.33, (0.45, 0.3): 0.17})
    colours = np.array([_tint(rng, *spread) for _ in powers])
    return np.asarray(colours / colours.mean(1, keepdims=True) * powers[:, None], np.float32)


def _bounced(rng: Rng, radiance: Image, enclosure: Plane) -> Image:
    """Where other surfaces hide the sky, they send their own colour in its place."""
    small = _resized(radiance, SIDE // 8)
    around = cv2.GaussianBlur(small, (0, 0), 1.5) + cv2.GaussianBlur(small, (0, 0), 5)
    share = (enclosure + np.float32(rng.uniform(0, 0.05))) * np.float32(log_uniform(rng, 0.06, 0.7))
    return np.asarray(cv2.resize(around, (SIDE, SIDE)) * cv2.merge([share] * 3))


def _cast(rng: Rng, alone: bool) -> Array:
    """White balance: right, a little off, far off, or not applied to a sensor's green picture."""
    kind = pick(rng, {"right": 5 if alone else 0.25, "off": 0.35, "wrong": 0.25, "sensor": 0.15})
    if kind == "sensor":
        return np.array([rng.uniform(0.4, 0.9), 1, rng.uniform(0.4, 0.85)])
    return _tint(rng, *{"right": (0.02, 0.01), "off": (0.2, 0.05), "wrong": (0.4, 0.15)}[kind])


def _through_lens(rng: Rng, image: Image) -> Image:
    """Colour fringes and flare."""
    if rng.random() < 0.3:
        red, green, blue = cv2.split(image)
        shift = rng.normal(0, 0.2, 2)
        red, blue = (
            cv2.warpAffine(
                plane, np.column_stack([np.eye(2), by]), plane.shape, borderMode=cv2.BORDER_REPLICATE
            )
            for plane, by in ((red, shift), (blue, -shift))
        )
        image = cv2.merge([red, green, blue])
    flare = cv2.transform(
        cv2.blur(image, (31, 31)), np.diag(log_uniform(rng, 0.0005, 0.02) * _tint(rng, 0.2, 0.1))
    )
    return np.asarray(image + flare)


def _developed(rng: Rng, image: Image, alone: bool) -> tuple[Image, float]:
    """Noise and clipping, and often a camera's tone curve, sharpening and JPEG. Also the curve's exponent."""
    grain = rng.standard_normal(image.shape, np.float32)
    if rng.random() < 0.4:
        grain = 1.5 * cv2.GaussianBlur(grain, (3, 3), 0.7)
    image = image + grain * cv2.sqrt(image + np.float32(0.01)) * np.float32(log_uniform(rng, 0.001, 0.02))
    if rng.random() < (0.75 if alone else 0.45):
        black = np.float32(rng.normal(0, 0.001) * _tint(rng, 0.3, 0.3))
        return np.clip(image + black, 0, rng.choice([1, 4])).astype(np.float32), 1.0
    contrast = rng.uniform(0.9, 1.3)
    coded = cv2.pow(np.maximum(image, 0), contrast / 2.2)
    if rng.random() < 0.35:
        coded += rng.uniform(0.2, 1) * (coded - cv2.GaussianBlur(coded, (5, 5), 1))
    codes = cv2.convertScaleAbs(np.maximum(coded, 0), alpha=255)
    if rng.random() < 0.6:
        jpeg = cv2.imencode(".jpg", codes[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(60, 99))])[
            1
        ]
        codes = cv2.imdecode(jpeg, cv2.IMREAD_COLOR_RGB)
    return np.asarray(cv2.LUT(codes, np.linspace(0, 1, 256, dtype=np.float32) ** 2.2)), contrast
