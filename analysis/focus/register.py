"""The first pass over a stack: each slice's focus measure, brought into the middle slice's frame."""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from analysis.arrays import Array, Mask, Plane
from analysis.errors import InputError
from analysis.focus import align
from analysis.focus.measure import Meter
from analysis.focus.stack import Stack
from analysis.progress import Progress

MIN_LIKENESS = 0.5
MAX_STOPS = 2
MIN_FOCUS_TRAVEL = 1.15
MIN_POINT_TRAVEL = 3.0


@dataclass(frozen=True)
class Registered:
    block: int
    motions: Array
    """(K, 3, 3), from the middle slice's pixels to each slice's."""

    gains: Array
    """(K,) factors on stored values that even out a flickering lamp or a changing exposure."""

    covered: Array
    """(K, rows', columns'), true where the slice saw the whole block, or as much of it as any did."""

    energy: Array
    """(K, rows', columns') focus measure."""

    colours: list[Array]
    """Each slice's display-encoded colour, (rows', columns', channels) float16, at an even exposure."""

    guide: Array
    """(rows', columns', channels) mean colour."""

    spill: Plane
    """Variance of each block's colour over the slices: light that defocus carries in from elsewhere."""


def register(stack: Stack, aligned: bool, progress: Progress) -> Registered:
    meter, motions, energy, colours, lights = _survey(stack, aligned, progress)
    seen = np.empty(energy.shape, np.uint8)
    cells = []
    for index, motion in enumerate(motions):
        colour, light = colours[index].astype(np.float32), lights[index]
        share = _visible_share(stack.visible(index), meter.block, light.shape)
        if not np.array_equal(motion, np.eye(3)):
            motion = align.on_blocks(motion, meter.block)
            share = align.warp(share, motion, cv2.BORDER_CONSTANT)
            colour, light, energy[index] = (
                align.warp(each, motion) for each in (colour, light, energy[index])
            )
            colours[index], lights[index] = colour.astype(np.float16), light
        seen[index] = 255 * share
        cells.append(np.stack([_cell_means(colour), _cell_means(light) ** (1 / meter.gamma)]))
    covered = seen >= 0.8 * seen.max(axis=0)
    if aligned:
        _check_same_view(stack, cells)
    gains = np.array([_gain(cells[stack.middle], each) for each in cells], np.float32)
    _check_exposure(stack, gains**meter.gamma)
    energy *= gains[:, None, None] ** 2
    shared = np.asarray(covered.all(axis=0))
    brightness = (gain * light ** (1 / meter.gamma) for gain, light in zip(gains, lights, strict=True))
    if not (_areas_come_into_focus(energy, shared) or _points_come_into_focus(brightness, shared)):
        raise InputError(
            "The focus never moved, or too little to tell: every slice is sharp in the same places.",
            "Check that the lens follows the focus commands and that the aperture is wide, then shoot again.",
        )
    guide, squares = np.zeros((2, *colours[0].shape), np.float32)
    for gain, stored in zip(gains, colours, strict=True):
        colour = gain * stored
        guide += colour / len(stack)
        squares += colour**2 / len(stack)
        if gain != 1:
            stored[:] = colour
    spill = np.maximum(squares - guide**2, 0).mean(axis=2)
    stored_gains = gains**2 if meter.linear else gains
    return Registered(meter.block, motions, stored_gains, covered, energy, colours, guide, spill)


def _survey(
    stack: Stack, aligned: bool, progress: Progress
) -> tuple[Meter, Array, Array, list[Array], list[Plane]]:
    """Read each slice once. Neighbours are the most alike, so motion is chained from one to the next."""
    energies, colours, lights, chain = [], [], [], [np.eye(3)]
    previous = None
    progress("Measuring focus", 0, len(stack))
    for pixels in stack.checked():
        if previous is None:
            meter, shape = Meter.suited_to(pixels, stack.linear), pixels.shape
        survey = meter.survey(pixels)
        del pixels
        if previous is not None:
            step = align.scaled(align.estimate_motion(previous, survey.half), 2) if aligned else np.eye(3)
            chain.append(step @ chain[-1])
        previous = survey.half
        energies.append(survey.energy)
        colours.append(survey.colour.astype(np.float16))
        lights.append(survey.light)
        progress("Measuring focus", len(energies), len(stack))
    motions = np.array(chain) @ np.linalg.inv(chain[stack.middle])
    motions[[align.largest_shift_px(motion, shape) < align.STILL_PX for motion in motions]] = np.eye(3)
    return meter, motions, np.stack(energies), colours, lights


def _visible_share(visible: Mask | None, block: int, shape: tuple[int, ...]) -> Plane:
    """Of each block."""
    if visible is None:
        return np.ones(shape, np.float32)
    padded = np.pad(visible, [(0, -side % block) for side in visible.shape], mode="edge")
    means = cv2.resize(padded * np.uint8(255), shape[::-1], interpolation=cv2.INTER_AREA)
    return np.asarray(means / np.float32(255))


def _cell_means(values: Array) -> Array:
    """Brightness on a 16x16 grid, flattened."""
    means = cv2.resize(values, (16, 16), interpolation=cv2.INTER_AREA).reshape(256, -1).mean(axis=1)
    return np.asarray(np.maximum(means, 1e-9))


def _gain(reference: Array, cells: Array) -> float:
    """Both hold means of encoded values, then means of light, encoded.

    Blur alone shifts one kind of mean or the other, so only a change that both show throughout counts.
    """
    ratios = np.log(reference / cells)[:, reference[0] > reference[0].max() / 4]
    low, high = np.percentile(ratios, [20, 80], axis=1)
    if low.min() < 0.002 and high.max() > -0.002:
        return 1.0
    return float(np.exp(min(np.median(ratios, axis=1), key=abs)))


def _check_same_view(stack: Stack, cells: list[Array]) -> None:
    for index in range(1, len(stack)):
        first, second = cells[index - 1][0], cells[index][0]
        if max(first.std() / first.mean(), second.std() / second.mean()) < 0.1:
            continue  # too even to tell
        if min(first.std(), second.std()) < 1e-6 or np.corrcoef(first, second)[0, 1] < MIN_LIKENESS:
            raise InputError(
                f"{stack.names[index - 1]} and {stack.names[index]} do not show the same view.",
                "Give only the photographs of one stack, in the order of their focus.",
            )


def _check_exposure(stack: Stack, light_gains: Array) -> None:
    stops = np.abs(np.log2(light_gains))
    if stops.max() > MAX_STOPS:
        raise InputError(
            f"{stack.names[int(stops.argmax())]} and {stack.names[stack.middle]} differ in exposure by more than "
            f"{MAX_STOPS} stops.",
            "Leave out any frame in which the lamp or flash failed.",
        )


def _areas_come_into_focus(energy: Array, shared: Mask) -> bool:
    """Over areas too wide for noise to matter, the best slice must beat the worst somewhere."""
    wide = np.stack([cv2.blur(plane * shared, (13, 13))[::2, ::2] for plane in energy])
    best, worst = wide.max(axis=0), wide.min(axis=0)
    floor = np.median(worst) + 1e-12
    travel = np.percentile((best + floor) / (worst + floor), 99.5)
    return bool(
        travel >= MIN_FOCUS_TRAVEL + 0.07 * np.log2(len(energy))
    )  # more slices give noise more chances


def _points_come_into_focus(brightness: Iterable[Plane], shared: Mask) -> bool:
    """A few small things vanish in a wide area's noise, but stand out of the blocks' means where they are sharp.

    It takes several, since dust or a stray photon makes one.
    """
    best, worst = np.zeros(shared.shape, np.float32), np.full(shared.shape, np.inf, np.float32)
    for plane in brightness:
        detail = cv2.GaussianBlur(cv2.Laplacian(plane, cv2.CV_32F) ** 2 * shared, (0, 0), 1.5)
        best, worst = np.maximum(best, detail), np.minimum(worst, detail)
    floor = 4 * np.median(best) + 1e-4 * best.max() + 1e-12
    places = cv2.connectedComponents((best > MIN_POINT_TRAVEL * (worst + floor)).view(np.uint8))[0] - 1
    return bool(places >= 3)
