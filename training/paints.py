"""Reflectance: plain colours, and the print, grain and patterns that cover things."""

import string

import cv2
import numpy as np

from analysis.arrays import Array, Image, Plane
from training.chance import Rng, fractal, log_uniform, noise, pick

SIDE = 256
BLACKEST, WHITEST = 0.02, 0.92


def colour(rng: Rng) -> Array:
    """Linear RGB. Whites, blacks and earthy colours are commoner than vivid ones."""
    kind = pick(rng, {"white": 0.19, "black": 0.11, "gray": 0.12, "earth": 0.24, "any": 0.34})
    if kind == "earth":
        warmth = rng.uniform(0.05, 0.9)
        rgb = log_uniform(rng, 0.1, 0.85) * np.exp(-warmth * np.array([0, rng.uniform(0.5, 1.1), 2]))
    elif kind == "any":
        absorbed = rng.random(3) * [0.9, 0.9, 1.1]
        absorbed = (absorbed - absorbed.min()) / np.ptp(absorbed)
        rgb = rng.uniform(0.33, 0.95) ** 2 * np.exp(-rng.uniform(0.3, 3) * absorbed)
    else:
        low, high = {"white": (0.6, 0.9), "black": (0.022, 0.06), "gray": (0.08, 0.55)}[kind]
        rgb = log_uniform(rng, low, high) * np.exp(
            rng.normal(0, 0.025, 3) + rng.normal(0, 0.04) * np.arange(-1, 2)
        )
    return np.clip(rgb, 0.012, WHITEST).astype(np.float32)


def texture(rng: Rng) -> Image:
    """(SIDE, SIDE, 3): a ground colour, often paper's, under up to three patterns and then grain."""
    ground = colour(rng) if rng.random() < 0.8 else np.full(3, rng.uniform(0.6, 0.9), np.float32)
    canvas = np.empty((SIDE, SIDE, 3), np.float32)
    canvas[:] = ground
    patterns = {_leaves: 3, _strokes: 3, _text: 3, _stripes: 1.3, _tiles: 2.5, _blotches: 2.5, _blend: 1}
    for _ in range(pick(rng, {0: 0.14, 1: 0.56, 2: 0.22, 3: 0.08})):
        pick(rng, patterns)(rng, canvas, _inks(rng, ground))
    if rng.random() < 0.25:
        canvas = cv2.GaussianBlur(canvas, (0, 0), rng.uniform(0.5, 2))
    if rng.random() < 0.4 or (canvas == ground).all():
        canvas *= _grain(rng)
    return np.clip(canvas, 0.012, WHITEST)


def relief(rng: Rng) -> Array:
    """(SIDE, SIDE, 3): two slopes and the depth of hollows, of plaster, weave, wrinkles or engraving."""
    height = fractal(rng, SIDE, log_uniform(rng, 3, 40), pick(rng, {1: 3, 5: 1}))
    kind = pick(rng, {"rough": 3, "creased": 2, "terraced": 1, "ribbed": 1, "engraved": 1})
    if kind == "creased":
        height = np.abs(height)
    elif kind == "terraced":
        height = np.tanh(4 * height)
    elif kind == "ribbed":
        height = np.abs(
            np.sin(np.arange(SIDE, dtype=np.float32) * log_uniform(rng, 0.08, 0.7) + 0.2 * height)
        )
    elif kind == "engraved":
        marks = np.zeros((SIDE, SIDE, 3), np.float32)
        _strokes(rng, marks, [(1.0, 1.0, 1.0)])
        height = cv2.GaussianBlur(marks[..., 0], (0, 0), rng.uniform(1, 3))
    slopes = np.dstack(np.gradient(height))
    hollows = np.maximum(cv2.GaussianBlur(height, (0, 0), 4) - height, 0)
    scaled = [each / (each.std() + np.abs(each).max() / 8 + 1e-6) for each in (slopes, hollows)]
    return np.dstack(scaled).astype(np.float32)


def _inks(rng: Rng, ground: Array) -> list[tuple]:
    """Some are translucent, and some differ from their ground in brightness alone."""
    inks = []
    for _ in range(pick(rng, {1: 3, 2: 2, 4: 2, 24: 2})):
        ink = colour(rng)
        if rng.random() < 0.2:
            ink = ground * ink ** rng.uniform(0.2, 0.7)
        elif rng.random() < 0.2:
            ink = ground * log_uniform(rng, BLACKEST * 1.5, WHITEST) / ground.max()
        inks.append(tuple(ink.tolist()))
    return inks


def _any(rng: Rng, inks: list[tuple]) -> tuple:
    return inks[rng.integers(len(inks))]


def _leaves(rng: Rng, canvas: Image, inks: list[tuple]) -> None:
    largest, kind = log_uniform(rng, 6, 80), rng.integers(4)
    for _ in range(int(log_uniform(rng, 4, 160))):
        centre, size = rng.uniform(0, SIDE, 2), largest * log_uniform(rng, 0.2, 1)
        shape = rng.integers(3) if kind == 3 else kind
        if shape == 0:
            cv2.ellipse(
                canvas,
                (centre, (2 * size, size * rng.uniform(0.8, 2)), rng.uniform(0, 180)),
                _any(rng, inks),
                -1,
            )
        elif shape == 1:
            half = size * rng.uniform(0.2, 1, 2)
            cv2.rectangle(
                canvas, (centre - half).astype(int), (centre + half).astype(int), _any(rng, inks), -1
            )
        else:
            corners = centre + rng.normal(0, size, (rng.integers(3, 7), 2))
            cv2.fillPoly(canvas, [corners.astype(np.int32)], _any(rng, inks))


def _strokes(rng: Rng, canvas: Image, inks: list[tuple]) -> None:
    width, curl = log_uniform(rng, 1, 9), log_uniform(rng, 0.03, 0.7)
    for _ in range(int(log_uniform(rng, 4, 45))):
        heading = rng.uniform(0, 7) + np.cumsum(
            rng.normal(rng.normal(0, curl / 2), curl, rng.integers(4, 45))
        )
        path = rng.uniform(0, SIDE, 2) + 4 * np.cumsum(np.column_stack([np.cos(heading), np.sin(heading)]), 0)
        cv2.polylines(
            canvas, [path.astype(np.int32)], False, _any(rng, inks), round(width * rng.uniform(0.8, 1.3))
        )


def _text(rng: Rng, canvas: Image, inks: list[tuple]) -> None:
    letters, row = list(string.ascii_letters + string.digits + " " * 9), 0
    usual, density = log_uniform(rng, 8, 36), rng.uniform(0.35, 1)
    while row < SIDE:
        size = int(usual * rng.choice([1, 1, 1, 2]))
        row += int(size * 1.2)
        if rng.random() < density:
            line, words = (
                np.zeros((2 * size, SIDE), np.uint8),
                "".join(rng.choice(letters, rng.integers(4, 45))),
            )
            start = (int(rng.integers(-20, SIDE // 3)), size)
            cv2.putText(
                line, words, start, int(rng.choice([0, 2, 3, 4])), size / 26, 255, int(rng.integers(1, 4))
            )
            band = canvas[row - size : row + size]
            _cover(band, line[: len(band)] / np.float32(255), _any(rng, inks))


def _stripes(rng: Rng, canvas: Image, inks: list[tuple]) -> None:
    """Bands, plaid or a bar code."""
    width, uneven = log_uniform(rng, 2, 35), rng.random() < 0.5
    span = np.s_[:] if rng.random() < 0.6 else np.s_[rng.integers(100) : rng.integers(130, SIDE)]
    for view in (canvas, canvas.swapaxes(0, 1))[: pick(rng, {1: 3, 2: 1})]:
        edges = np.cumsum(
            width * (rng.uniform(0.4, 2, 130) if uneven else np.tile([1, rng.uniform(0.2, 1)], 65))
        )
        for start, end in edges[edges < SIDE + 70].astype(int).repeat(2)[1:-1].reshape(-1, 2)[::2]:
            view[span, start:end] = _any(rng, inks)


def _tiles(rng: Rng, canvas: Image, inks: list[tuple]) -> None:
    """Checks, or patches with the ground showing between them."""
    height = log_uniform(rng, 9, 70)
    width, gap = height * rng.choice([1, 1, 1, 2]), rng.choice([0, 0.03, 0.1, 0.2]) * height
    stagger, checked = rng.choice([0, 0, 0.5]), gap == 0 and len(inks) < 4
    if gap and rng.random() < 0.5:
        canvas[:] = log_uniform(rng, 0.022, 0.06) if rng.random() < 0.6 else rng.uniform(0.5, 0.9)
    spread = rng.choice([0, 0.15, 0.6])
    for row in range(int(SIDE / height) + 1):
        for column in range(-1, int(SIDE / width) + 1):
            if not (checked and (row + column) % 2):
                x, y, gain = (
                    (column + stagger * (row % 2)) * width,
                    row * height,
                    np.exp(rng.normal(0, spread)),
                )
                ink = tuple(gain * value for value in _any(rng, inks))
                cv2.rectangle(
                    canvas, (int(x + gap), int(y + gap)), (int(x + width) - 1, int(y + height) - 1), ink, -1
                )


def _blotches(rng: Rng, canvas: Image, inks: list[tuple]) -> None:
    cell, sharpness, veined = log_uniform(rng, 4, 90), log_uniform(rng, 2, 40), rng.random() < 0.25
    for ink in inks[:3]:
        field = fractal(rng, SIDE, cell)
        field = 0.15 - np.abs(field) if veined else field - rng.uniform(0, 1.3)
        _cover(canvas, np.clip(0.5 + sharpness * field, 0, 1), ink)


def _blend(rng: Rng, canvas: Image, inks: list[tuple]) -> None:
    """Colours that run into each other, as on fruit, marbling or a printed photograph."""
    for ink in inks[:3]:
        field = fractal(rng, SIDE, log_uniform(rng, 15, 120))
        _cover(canvas, 0.5 + 0.5 * np.sin(rng.uniform(0.7, 4) * field - 0.7), ink)


def _cover(canvas: Image, share: Plane, ink: tuple) -> None:
    if canvas.size:
        share = share.astype(np.float32)
        canvas[:] = cv2.blendLinear(canvas, np.tile(np.float32(ink), (*share.shape, 1)), 1 - share, share)


def _grain(rng: Rng) -> Image:
    """Wood, stone, cloth or dirt. Darker places are usually more saturated."""
    kind = pick(rng, {"wood": 1, "speckle": 1, "mottle": 1})
    if kind == "wood":
        rings = np.sin(rng.uniform(3, 14) * noise(rng, SIDE, rng.uniform(25, 70), 5))
        field = rng.random() * rings + 0.7 * fractal(rng, SIDE, log_uniform(rng, 1.5, 8), rng.uniform(6, 30))
    else:
        field = fractal(rng, SIDE, log_uniform(rng, 1.2, 4) if kind == "speckle" else log_uniform(rng, 5, 40))
    depth = 1 + rng.uniform(0, 0.35) * np.arange(-1, 2) + rng.normal(0, 0.06, 3)
    gains = (log_uniform(rng, 0.04, 0.4) * depth).tolist()
    return np.asarray(cv2.exp(cv2.merge([field * gain for gain in gains])))
