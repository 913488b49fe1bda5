"""A scene's depth products, as files in a derived folder."""

from pathlib import Path

import cv2
import numpy as np
import tifffile

from analysis import files, images
from analysis.arrays import Array, Image
from analysis.calibration.records import CameraCalibration
from analysis.dataset.records import Record
from analysis.dataset.take import StoredDepth
from analysis.depth import surface
from analysis.depth.guide import crisp_outlines, gray_world
from analysis.depth.register import RECALIBRATE, color_in_depth, register, sparse_map
from analysis.errors import InputError
from analysis.images import preview
from analysis.progress import Progress, silent

FILES = {
    "depth.tif": "Estimated: dense depth in millimetres along the colour camera's axis, guided by the image.",
    "depth_measured.tif": "Measured: the depth camera's samples in the colour image; 0 where there is none.",
    "depth_confidence.png": "255 among measured samples on a smooth surface; 0 in holes and on steps.",
    "normals.png": "Estimated: unit normals as 127.5 (n + 1), with x right, y down and z ahead.",
    "cloud.ply": "Estimated: points in millimetres with normal, display colour and confidence.",
    "depth_sensor.tif": "Measured: the depth camera's own map in millimetres; 0 is a hole.",
    "color_in_depth.tif": "Linear camera RGB at the depth camera's pixels; 0 where hidden or unmeasured.",
}
"""The data files, and what each holds."""
PREVIEWS = {
    "depth_measured.jpg": "Measured samples",
    "depth.jpg": "Dense depth (estimated)",
    "normals.jpg": "Normals (estimated)",
    "depth_confidence.jpg": "Confidence",
    "color_in_depth.jpg": "Colour in the depth camera",
}
"""The pictures in `previews/`, and their captions."""
PREVIEW_WIDTH = 640
TRUSTED = 0.5
FACTORY_TOLERANCE_PX = 6
CLOUD_CONFIDENCE = 0.1


class SceneDepth(Record):
    samples: int
    flying: int
    occluded: int
    """Seen by the depth camera, but hidden from the colour camera."""
    spacing_px: float
    trusted_share: float
    """Of the image, with a confidence of a half or more."""
    near_mm: float
    far_mm: float
    """The ends of the previews' colour scale."""
    calibration_utc: str
    needs_recheck: bool
    notes: tuple[str, ...]
    """What a reader of these results must be told."""


def build_scene_depth(
    measurement: StoredDepth,
    calibration: CameraCalibration,
    guide: Image,
    out: Path,
    progress: Progress = silent,
) -> SceneDepth:
    """Write `FILES` and `PREVIEWS` into `out`.

    The best guide is the gray pass under both white lamps, whose edges are shape and not paint.
    """
    from analysis.depth.solver import densify

    _refuse_other_depth_camera(measurement, calibration)
    sensor_mm = np.where(measurement.valid, measurement.depth_mm, 0).astype(np.float32)
    registration = register(sensor_mm, calibration, (guide.shape[0], guide.shape[1]))
    samples, balance = registration.samples, gray_world(guide)
    shown = preview.display(guide * balance)
    depth_mm = densify(samples, crisp_outlines(shown), progress)

    # Normals and confidence hold nothing finer than the samples, so a reduced map serves.
    small_mm = preview.shrink(depth_mm, round(3 * guide.shape[1] / samples.spacing))
    places = surface.points(small_mm, calibration.color)
    normals = surface.normals(places, samples.spacing * small_mm.shape[1] / guide.shape[1])
    trust = surface.confidence(small_mm, samples)
    normal_codes, trust_codes = images.quantize((normals + 1) / 2, np.uint8), images.quantize(trust, np.uint8)
    colours = color_in_depth(guide, registration)

    images.write_image(out / "depth.tif", depth_mm)
    for name, codes in (("normals.png", normal_codes), ("depth_confidence.png", trust_codes)):
        images.write_image(
            out / name, cv2.resize(codes, guide.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        )
    _write_sparse(out / "depth_measured.tif", sparse_map(samples))
    _write_sparse(out / "depth_sensor.tif", sensor_mm)
    _write_sparse(out / "color_in_depth.tif", colours)
    kept = trust[::2, ::2] >= CLOUD_CONFIDENCE
    layers = (
        places,
        normals,
        cv2.resize(shown, trust.shape[::-1], interpolation=cv2.INTER_AREA),
        trust_codes,
    )
    files.write_bytes(out / "cloud.ply", surface.ply_bytes(*(layer[::2, ::2][kept] for layer in layers)))

    near_mm, far_mm = np.quantile(samples.value, (0.005, 0.995)).tolist()
    dots = sparse_map(samples.resized(preview.shrink(trust, PREVIEW_WIDTH).shape))
    pictures = {
        "depth_measured.jpg": preview.heat_map(np.where(dots > 0, dots, np.nan), far_mm, near_mm),
        "depth.jpg": preview.heat_map(small_mm, far_mm, near_mm),
        "normals.jpg": normal_codes ^ np.array([0, 255, 255], np.uint8),  # the familiar y up, z near
        "depth_confidence.jpg": trust_codes,
        "color_in_depth.jpg": preview.display(colours * balance),
    }
    for name, picture in pictures.items():
        images.write_image(out / "previews" / name, preview.shrink(picture, PREVIEW_WIDTH))
    return SceneDepth(
        samples=len(samples.value),
        flying=registration.flying,
        occluded=registration.occluded,
        spacing_px=samples.spacing,
        trusted_share=float(np.mean(trust >= TRUSTED)),
        near_mm=near_mm,
        far_mm=far_mm,
        calibration_utc=calibration.created_utc,
        needs_recheck=calibration.needs_recheck,
        notes=_notes(calibration),
    )


def _refuse_other_depth_camera(measurement: StoredDepth, calibration: CameraCalibration) -> None:
    """Each unit reports its own lens, so a calibration far from that is of another unit, or mirrored."""
    if lens := calibration.infrared:
        apart_px = np.abs(measurement.camera_matrix[[0, 1, 0, 1], [0, 1, 2, 2]] - lens.parameters[:4]).max()
        if apart_px > FACTORY_TOLERANCE_PX + 3 * max(lens.focal_sd_px, lens.centre_sd_px):
            cause = (
                f"The calibrated depth camera differs from this one's own intrinsics by {apart_px:.0f} px."
            )
            raise InputError(cause, RECALIBRATE)


def _write_sparse(path: Path, values: Array) -> None:
    with files.replacing(path) as partial:
        photometric = "rgb" if values.ndim == 3 else "minisblack"
        tifffile.imwrite(
            partial, values, photometric=photometric, compression="zlib", compressionargs={"level": 1}
        )


def _notes(calibration: CameraCalibration) -> tuple[str, ...]:
    notes = []
    if calibration.needs_recheck:
        notes.append(
            "The camera calibration needs a re-check: the setup has changed since it was made, "
            "and moved focus puts depth a few pixels off."
        )
    if calibration.undetermined:
        notes.append(f"The camera calibration leaves undetermined: {', '.join(calibration.undetermined)}.")
    return tuple(notes)
