"""A focus bracket must show its own scene under its own light, and its sharpness must be seen to travel."""

import cv2
import numpy as np

from analysis.arrays import Array, Image
from analysis.images import preview
from analysis.options import Limits
from analysis.quality.findings import Finding, Subject, then_retake
from analysis.quality.pictures import Pictures
from analysis.shots import Shot
from analysis.views import block_means, brightness, grown, strongest

_COLUMNS = 1100
_COARSE_COLUMNS = 160
_LARGEST_BREATHING = 0.1
_CHANGED = 0.22
"""In log units, once defocus is hidden by a wider blur."""


def check_bracket(
    condition: str, slices: list[Shot], references: list[Shot], limits: Limits, pictures: Pictures
) -> list[Finding]:
    """`references` are the scene's gray and color shots under this condition, of which one must match."""
    details, coarse = [], []
    for shot in slices:
        image = shot.binned(_COLUMNS)
        curvature = cv2.Laplacian(image[..., 1] / max(float(image[..., 1].mean()), 1e-6), -1)
        details.append(block_means(curvature**2, max(8, image.shape[1] // 12)).ravel())
        coarse.append(preview.shrink(image, _COARSE_COLUMNS) / shot.gain_over(slices[0]))
    findings = [_check_travel(condition, np.array(details), limits), _check_light(condition, coarse, limits)]
    same_size = [shot for shot in references if shot.record.shape == slices[0].record.shape]
    if same_size:
        findings.append(_check_scene(condition, coarse, same_size, limits, pictures))
    return findings


def magnification(before: Image, after: Image) -> float:
    """About the centre, as a change of focus causes it. Paint may differ."""

    def detail(image: Image) -> Array:
        level = np.log(np.maximum(brightness(image), 0) / preview.white_point(image) + 0.05)
        return np.asarray(cv2.GaussianBlur(level, (0, 0), 1.2) - cv2.GaussianBlur(level, (0, 0), 4))

    first, second, best = detail(before), detail(after), 1.0
    for reach, count in ((_LARGEST_BREATHING, 21), (_LARGEST_BREATHING / 10, 11)):
        factors = best + np.linspace(-reach, reach, count)
        best = min(
            factors,
            key=lambda factor: float(np.sqrt(np.abs(_magnified(first, factor) - second) + 0.01).sum()),
        )
    return float(best)


def _magnified(image: Array, factor: float) -> Array:
    matrix = cv2.getRotationMatrix2D(((image.shape[1] - 1) / 2, (image.shape[0] - 1) / 2), 0, factor)
    return np.asarray(cv2.warpAffine(image, matrix, image.shape[1::-1], borderMode=cv2.BORDER_REPLICATE))


def _check_travel(condition: str, details: Array, limits: Limits) -> Finding:
    """A focus drive can accept every move and make none."""
    sharpest, softest = details.max(axis=0), details.min(axis=0)
    textured = sharpest >= np.median(sharpest)
    change = float(np.percentile(sharpest[textured] / np.maximum(softest[textured], 1e-12), 75))
    return Subject("focus-travel", "focus", (condition,)).judged(
        1 / max(change, 1e-6),
        1 / limits.sharpness_change,
        f"Sharpness changes by a factor of {change:.2f} across the bracket.",
        then_retake("The focus did not move. Set lens and body to AF, widen the bracket"),
    )


def _check_light(condition: str, coarse: list[Array], limits: Limits) -> Finding:
    """Each slice against the one before it, in blocks too large for breathing to matter."""
    blocks = np.stack([preview.shrink(image, 6) for image in coarse])
    changes = np.abs(np.diff(blocks, axis=0)).sum(axis=(1, 2)) / (blocks[1:] + blocks[:-1]).sum(
        axis=(1, 2)
    ).clip(1e-9)
    change, place = 2 * float(changes.max()), int(changes.max(axis=1).argmax())
    return Subject("filters", "focus", (condition,)).judged(
        change,
        limits.lamp_colour * 0.6,
        f"The light changes by {change:.0%} from slice {place} to slice {place + 1}.",
        then_retake("A wheel or a lamp was out of place: check them"),
    )


def _check_scene(
    condition: str, coarse: list[Array], references: list[Shot], limits: Limits, pictures: Pictures
) -> Finding:
    size, outcomes = coarse[0].shape[1::-1], []
    for shot in references:
        reference = cv2.resize(shot.binned(2 * _COARSE_COLUMNS), size, interpolation=cv2.INTER_AREA)
        errors, tints = zip(
            *(_difference(reference, image) for image in coarse[:: max(1, len(coarse) // 8)]), strict=True
        )
        lit = brightness(reference) > 0.08 * preview.white_point(reference)
        error = np.min(errors, axis=0)  # a place need match only in the slice in which it is sharp
        outcomes.append(
            (np.count_nonzero(grown(error > _CHANGED, 1)) / max(lit.sum(), 1), float(np.median(tints)), error)
        )
    share, tint, error = min(outcomes, key=lambda outcome: outcome[0])
    if tint > limits.lamp_colour:
        message = f"Its light differs in colour by {tint:.0%} from the scene's other passes."
        remedy = then_retake("Check the filters")
        return Subject("filters", "focus", (condition,)).judged(tint, limits.lamp_colour, message, remedy)
    finding = Subject("displacement", "focus", (condition,)).judged(
        share,
        2 * limits.mismatch_share,
        f"{share:.1%} of the lit area is unlike the scene's other passes in every slice.",
        then_retake("Put this scene's objects in their places"),
    )
    return pictures.illustrate(finding, lambda: preview.heat_map(error, 0, 2 * _CHANGED))


def _difference(reference: Image, image: Image) -> tuple[Array, float]:
    """By pixel, beyond a smooth gain such as a wide aperture's vignetting; and the change of the light's colour."""
    moved = _magnified(reference, magnification(reference, image))
    before, after = (np.maximum(cv2.GaussianBlur(each, (0, 0), 1.5), 0) for each in (moved, image))
    gains = after.sum(axis=(0, 1)) / np.maximum(before.sum(axis=(0, 1)), 1e-9)
    white = preview.white_point(before)
    change = np.log((after / np.maximum(gains, 1e-9) + 0.1 * white) / (before + 0.1 * white)).astype(
        np.float32
    )
    change -= cv2.blur(np.clip(change, -_CHANGED, _CHANGED), (41, 41))
    error = strongest(np.abs(change))
    error[:5] = error[-5:] = error[:, :8] = error[:, -8:] = 0  # breathing brings other things into the frame
    visible = before.sum(axis=(0, 1)) >= 0.05 * before.sum(axis=(0, 1)).max()
    return error, float(np.ptp(np.log(np.maximum(gains[visible], 1e-9))))
