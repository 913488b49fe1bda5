"""Dense depth from a small or holed depth map and an image of the same view."""

from pathlib import Path

from analysis import images
from analysis.arrays import Array, Image, Plane
from analysis.depth.samples import from_map
from analysis.depth.smooth import interpolate_smooth_parts
from analysis.errors import InputError
from analysis.images import preview
from analysis.progress import Progress, silent

MAX_MEGAPIXELS = 64
_BYTES_PER_PIXEL = 45


def upsample(depth: Plane, guide: Image, progress: Progress = silent) -> Plane:
    """Depth at every pixel of `guide`, in the units of `depth`.

    Each pixel of `depth` is the mean of the area that it covers. `analysis.depth_holes` says what a hole is.
    """
    return _upsample(depth, preview.display(guide), progress)


def upsample_files(
    depth: Path, guide: Path, out: Path, *, linear: bool = False, progress: Progress = silent
) -> None:
    """Write `upsample` of two files as a float TIFF."""
    if out.suffix.lower() not in images.TIFF_SUFFIXES:
        raise InputError(f"Dense depth is a float TIFF, which {out.name} cannot be.", "End the name in .tif.")
    if out.exists() and any(path.exists() and out.samefile(path) for path in (depth, guide)):
        raise InputError(f"{out} is one of the inputs.", "Name another output file.")
    images.require_memory(guide, _BYTES_PER_PIXEL, MAX_MEGAPIXELS)
    shown = preview.display(images.read_image(guide, linear=linear))
    images.write_image(out, _upsample(images.read_depth(depth), shown, progress))


def _upsample(depth: Plane, shown: Array, progress: Progress) -> Plane:
    rows, columns = shown.shape[:2]
    if rows * columns > MAX_MEGAPIXELS * 1e6:
        raise InputError(f"The guide is {columns}x{rows}, past the limit of {MAX_MEGAPIXELS} megapixels.")
    samples = from_map(depth, (rows, columns))
    from analysis.depth.solver import densify  # numba loads slowly, so refusals come first

    dense = densify(samples, shown, progress)
    if depth.shape != dense.shape:
        interpolate_smooth_parts(dense, depth)
    return dense
