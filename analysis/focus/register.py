"""The first pass over a stack: each slice's focus measure, brought into the middle slice's frame."""

from dataclasses import dataclass

import cv2
import numpy as np

from analysis.arrays import Array, Plane
from analysis.errors import InputError, QualityError
from analysis.focus import align
from analysis.focus.measure import Meter
from analysis.focus.stack import Stack
from analysis.progress import Progress

MIN_LIKENESS = 0.5
MIN_FOCUS_TRAVEL = 1.3
GAMMA = 2.2


@dataclass(frozen=True)
class Registered:
    block: int
    motions: Array
    """(K, 3, 3), from the middle slice's pixels to each slice's."""

    gains: Array
    """(K,) factors on stored values that even out a flickering lamp or a changing exposure."""

    covered: Array
    """(K, rows', columns'), true where the slice saw the whole block."""

    energy: Array
    """(K, rows', columns') focus measure."""

    guide: Array
    """(rows', columns', channels) mean colour."""

    spill: Plane
    """Variance of each block's colour over the slices: light that defocus carries in from elsewhere."""


def register(stack: Stack, aligned: bool, progress: Progress) -> Registered:
    energies, colours, chain = [], [], [np.eye(3)]
    previous = None
    progress("Measuring focus", 0, len(stack))
    for index, pixels in enumerate(stack.checked()):
        if index == 0:
            meter, shape = Meter.suited_to(pixels, stack.linear), pixels.shape
        survey = meter.survey(pixels)
        del pixels
        if previous is not None:
            step = align.scaled(align.estimate_motion(previous, survey.half), 2) if aligned else np.eye(3)
            chain.append(step @ chain[-1])
        previous = survey.half
        energies.append(survey.energy)
        colours.append(survey.colour.astype(np.float16))
        progress("Measuring focus", index + 1, len(stack))

    motions = np.array(chain) @ np.linalg.inv(chain[stack.middle])
    motions[[align.largest_shift_px(motion, shape) < align.STILL_PX for motion in motions]] = np.eye(3)
    energy = np.stack(energies)
    covered = np.ones(energy.shape, bool)
    guide, squares = np.zeros((2, *colours[0].shape), np.float32)
    lumas = []
    for index, motion in enumerate(motions):
        colour = colours[index].astype(np.float32)
        if not np.array_equal(motion, np.eye(3)):
            on_blocks = align.on_blocks(motion, meter.block)
            colour, energy[index] = align.warp(colour, on_blocks), align.warp(energy[index], on_blocks)
            covered[index] = align.warp(np.ones_like(energy[index]), on_blocks, cv2.BORDER_CONSTANT) > 0.8
        guide += colour / len(stack)
        squares += colour**2 / len(stack)
        lumas.append(_brightness_cells(colour))
    if aligned:
        _check_same_view(stack, lumas)
    gains = np.array([_gain(lumas[stack.middle], luma) for luma in lumas], np.float32)
    energy *= gains[:, None, None] ** 2
    _check_focus_moved(energy)
    return Registered(
        meter.block,
        motions,
        gains**2 if meter.linear else gains,
        covered,
        energy,
        guide,
        np.maximum(squares - guide**2, 0).mean(axis=2),
    )


def _brightness_cells(colour: Array) -> Array:
    """(2, 16, 16): mean brightness, averaged as encoded and as light."""
    luma = np.maximum(cv2.transform(colour, np.full((1, colour.shape[2]), 1 / colour.shape[2])), 1e-3)
    means = [cv2.resize(luma**p, (16, 16), interpolation=cv2.INTER_AREA) ** (1 / p) for p in (1, GAMMA)]
    return np.stack(means)


def _gain(reference: Array, cells: Array) -> float:
    """Blur alone shifts one kind of mean or the other, so only a change that both show throughout counts."""
    ratios = np.log(reference / cells).reshape(2, -1)
    low, high = np.percentile(ratios, [20, 80], axis=1)
    if low.min() < 0.002 and high.max() > -0.002:
        return 1.0
    return float(np.exp(min(np.median(ratios, axis=1), key=abs)))


def _check_same_view(stack: Stack, lumas: list[Array]) -> None:
    for index in range(1, len(stack)):
        first, second = lumas[index - 1][0].ravel(), lumas[index][0].ravel()
        if max(first.std() / first.mean(), second.std() / second.mean()) < 0.1:
            continue  # too even to tell
        if min(first.std(), second.std()) < 1e-6 or np.corrcoef(first, second)[0, 1] < MIN_LIKENESS:
            raise InputError(
                f"{stack.names[index - 1]} and {stack.names[index]} do not show the same view.",
                "Give only the photographs of one stack, in the order of their focus.",
            )


def _check_focus_moved(energy: Array) -> None:
    """Over areas too wide for noise to matter, the best slice must beat the worst somewhere."""
    wide = np.stack([cv2.blur(plane, (9, 9))[::2, ::2] for plane in energy]) + 1e-12
    travel = float(np.percentile(wide.max(axis=0) / wide.min(axis=0), 99))
    if travel < MIN_FOCUS_TRAVEL + 0.05 * np.log2(len(energy)):
        raise QualityError(
            "The focus never moved: every slice is as sharp as the others, in the same places.",
            "Check that the lens follows the focus commands and that the aperture is wide, then shoot again.",
        )
