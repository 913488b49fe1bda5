"""One metric on a pair of files."""

from pathlib import Path

from analysis import images
from analysis.arrays import Array
from analysis.errors import InputError
from analysis.images import srgb
from analysis.images.colour import same_colours
from analysis.judgements import read_judgements, whdr
from analysis.metrics import METRICS
from analysis.notes import note

_BYTES_PER_PIXEL = {
    "angular": 152,
    "chen-lmse": 76,
    "dssim": 310,
    "si-mse": 120,
    "whole-mse": 120,
    "psnr": 150,
    "si-psnr": 120,
}
_USUAL_BYTES_PER_PIXEL = 96


def score_files(
    truth: Path, estimate: Path, metric: str, mask: Path | None = None, *, linear: bool = False
) -> float:
    """The metric on the stored values, with an integer file's largest code at 1 and no sRGB decoding.

    Where the files' colour profiles differ, both are first brought to sRGB, or to linear beside a float file.
    For `whdr` the truth is IIW's JSON, and an integer estimate is decoded from sRGB unless it is `linear`.
    """
    if metric == "whdr":
        reflectance = images.read_image(estimate, linear=linear)
        return whdr(read_judgements(truth), reflectance, images.read_drawn_mask(mask) if mask else None)
    if metric not in METRICS:
        cause = (
            "Several measures are called LMSE." if metric.lower() == "lmse" else f"{metric!r} is no metric."
        )
        raise InputError(cause, f"Use one of {', '.join(METRICS)}, whdr.")
    for path in (truth, estimate):
        images.require_memory(path, _BYTES_PER_PIXEL.get(metric, _USUAL_BYTES_PER_PIXEL))
    true_values, values, counted = _comparable(images.read_picture(truth), images.read_picture(estimate))
    if mask:
        given = images.read_drawn_mask(mask)
        counted = given if counted is None or counted.shape != given.shape else given & counted
    return METRICS[metric](true_values, values, counted)


def _comparable(*pair: images.Picture) -> tuple[Array, Array, Array | None]:
    """Both pictures' values, and the part of the truth that is not transparent."""
    truth, estimate = pair
    floats = [picture.codes.dtype.kind == "f" for picture in pair]
    like = (estimate if truth.profile else truth).codes
    if same_colours(truth.profile, estimate.profile, like, f"{truth.name} or {estimate.name}"):
        if any(floats) and any(picture.codes.itemsize == 1 for picture in pair):
            note("A float file, usually linear, is compared as stored with an 8-bit one, usually sRGB.")
        values = [images.unit_range(picture.pixels) for picture in pair]
    else:
        values = [picture.image() if any(floats) else srgb.encode(picture.image()) for picture in pair]
        note(f"The files' colour profiles differ, so they are compared as {'linear ' * any(floats)}sRGB.")
    return values[0], values[1], truth.visible
