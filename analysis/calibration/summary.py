"""What a fit says, how sure it is, and what it leaves open."""

from collections.abc import Callable

import cv2
import numpy as np

from analysis.arrays import Array
from analysis.calibration.bundle import LENS, Bundle, camera_matrix
from analysis.calibration.records import CameraCalibration, CameraIdentity, DepthOffset, FittedLens, Stereo
from analysis.calibration.start import as_motion
from analysis.calibration.views import View, covered
from analysis.errors import QualityError
from analysis.remedies import Argument, Text

CAMERA_NAMES = ("color", "infrared")
MORE_VIEWS = "Add views with the board near and far, tilted by 30 degrees in different directions."
SURE_SHARE = 0.005
"""Of the focal length: a standard deviation above this leaves focal length or centre undetermined."""
HOPELESS_SHARE = 0.1
SURE_ROTATION_DEG = 0.3
SURE_MM = 3.0
LEAST_COVERAGE = 0.4
SCALE_TOLERANCE = 0.06
"""A time-of-flight camera's offset can explain this much at a board's distance."""
_SQUARE = Argument("square_mm")


def summarise(
    bundle: Bundle,
    views: list[View],
    corners: tuple[int, int],
    square_mm: float | None,
    model: str,
    dropped: dict[str, str],
) -> CameraCalibration:
    undetermined: dict[str, Text] = {}
    lenses = [_lens(bundle, views, camera, undetermined) for camera in range(bundle.errors_px.shape[1])]
    stereo = offset = None
    if len(lenses) == 2:
        square_mm, offset = _against_depth(bundle, views, lenses[1], square_mm, undetermined)
        stereo = _stereo(bundle, square_mm, undetermined)
    return CameraCalibration(
        camera=CameraIdentity(model=model, width=lenses[0].width, height=lenses[0].height),
        color=lenses[0],
        infrared=lenses[1] if stereo else None,
        stereo=stereo,
        depth_offset=offset,
        board=corners,
        square_mm=square_mm,
        views={
            view.shots[min(view.shots)].name: np.nanmax(errors_px)
            for view, errors_px in zip(views, bundle.errors_px, strict=True)
        },
        dropped=dropped,
        undetermined=undetermined,
    )


def _deviation(bundle: Bundle, of: Callable[[Array], Array]) -> Array:
    """The larger of two estimates: from the corners' noise, and from leaving out each view in turn.

    The second also sees errors that a view's corners share, such as a board that is not flat.
    """
    steps = np.diag(1e-3 * np.sqrt(np.abs(np.diag(bundle.covariance))))
    jacobian = np.array([(of(bundle.shared + step) - of(bundle.shared)) / step.max() for step in steps])
    from_noise = np.einsum("ia,ij,ja->a", jacobian, bundle.covariance, jacobian)
    from_views = np.var([of(shared) for shared in bundle.without_each], axis=0) * (len(bundle.poses) - 1)
    return np.asarray(np.sqrt(np.maximum(from_noise, from_views)))


def _lens(bundle: Bundle, views: list[View], camera: int, undetermined: dict[str, Text]) -> FittedLens:
    name, part = CAMERA_NAMES[camera], slice(camera * LENS, (camera + 1) * LENS)
    shots = [view.shots[camera] for view in views if camera in view.shots]
    fx, fy, cx, cy, *distortion = bundle.shared[part].tolist()
    deviation = _deviation(bundle, lambda shared: shared[part])
    focal_sd, centre_sd = float(deviation[:2].max()), float(deviation[2:4].max())
    if not max(focal_sd, centre_sd) < HOPELESS_SHARE * fx:
        raise QualityError(
            f"These views do not determine the {name} camera's focal length and centre: they are too alike, "
            f"and leave them unsure by {max(focal_sd, centre_sd):.0f} px.",
            MORE_VIEWS,
        )
    for what, sd in (("focal length", focal_sd), ("centre", centre_sd)):
        if sd > SURE_SHARE * fx:
            undetermined[f"{name} {what}"] = Text(f"Known only to {sd:.1f} px.", f" {MORE_VIEWS}")
    coverage = float(covered(shots, shots[0].size).mean())
    # With a wide infrared camera, only the part that the colour camera sees matters.
    if coverage < LEAST_COVERAGE and camera == 0:
        undetermined[f"{name} distortion"] = Text(
            f"The board covered {coverage:.0%} of the image.", " Add views near its edges and corners."
        )
    return FittedLens(
        width=shots[0].size[0],
        height=shots[0].size[1],
        fx=fx,
        fy=fy,
        cx=cx,
        cy=cy,
        distortion=tuple(distortion),
        focal_sd_px=focal_sd,
        centre_sd_px=centre_sd,
        rms_px=_rms(bundle.errors_px[:, camera]),
        views=len(shots),
        coverage=coverage,
    )


def _stereo(bundle: Bundle, square_mm: float | None, undetermined: dict[str, Text]) -> Stereo:
    def to_colour(shared: Array) -> Array:
        return np.linalg.inv(as_motion(shared[-6:]))

    motion = to_colour(bundle.shared)
    turn_sd = _deviation(bundle, lambda s: cv2.Rodrigues(to_colour(s)[:3, :3] @ motion[:3, :3].T)[0].ravel())
    rotation_sd_deg = float(np.degrees(np.linalg.norm(turn_sd)))
    shift_sd = float(np.linalg.norm(_deviation(bundle, lambda shared: to_colour(shared)[:3, 3])))
    baseline = float(np.linalg.norm(motion[:3, 3]))
    if rotation_sd_deg > SURE_ROTATION_DEG:
        undetermined["rotation"] = Text(f"Known only to {rotation_sd_deg:.2f} degrees.", f" {MORE_VIEWS}")
    if square_mm is None:
        undetermined["baseline"] = Text(
            "Images cannot tell the board's true size.", " Give it with ", _SQUARE, "."
        )
    elif shift_sd * square_mm > SURE_MM:
        undetermined["translation"] = Text(f"Known only to {shift_sd * square_mm:.1f} mm.", f" {MORE_VIEWS}")
    paired = bundle.errors_px[~np.isnan(bundle.errors_px).any(axis=1)]
    return Stereo(
        rotation=motion[:3, :3].tolist(),
        rotation_deg=float(np.degrees(np.linalg.norm(bundle.shared[-6:-3]))),
        rotation_sd_deg=rotation_sd_deg,
        baseline_squares=baseline,
        translation_mm=(motion[:3, 3] * square_mm).tolist() if square_mm else None,
        translation_sd_mm=square_mm and shift_sd * square_mm,
        baseline_mm=square_mm and baseline * square_mm,
        rms_px=_rms(paired),
        views=len(paired),
    )


def _against_depth(
    bundle: Bundle,
    views: list[View],
    lens: FittedLens,
    square_mm: float | None,
    undetermined: dict[str, Text],
) -> tuple[float | None, DepthOffset | None]:
    """The size of a square and the depth offset, from the depth that was measured on the board."""
    pairs = [_board_depths(bundle, view, pose) for view, pose in zip(views, bundle.poses, strict=True)]
    if len(found := [pair for pair in pairs if pair]) < 3:
        return square_mm, None
    measured_mm, fitted_squares = np.transpose(found)
    seen_mm = float(np.median(measured_mm / fitted_squares))
    if square_mm is None:
        undetermined["depth offset"] = Text(
            f"Depth served to measure the squares, at {seen_mm:.1f} mm, and any offset is in that figure "
            "and in the baseline.",
            " Give their true size with ",
            _SQUARE,
            ".",
        )
        return seen_mm, None
    if abs(seen_mm / square_mm - 1) > np.hypot(SCALE_TOLERANCE, 2 * lens.focal_sd_px / lens.fx):
        raise QualityError(
            f"The depth camera measures the squares at {seen_mm:.3g} mm, not {square_mm:g} mm.",
            Text("Measure a printed square and give it with ", _SQUARE, ". Depth must be in millimetres."),
        )
    offsets_mm = measured_mm - fitted_squares * square_mm
    scale_sd_mm = measured_mm.mean() * lens.focal_sd_px / lens.fx
    offset_mm = float(np.median(offsets_mm))
    sd_mm = float(np.hypot(offsets_mm.std(ddof=1) / np.sqrt(len(found)), scale_sd_mm))
    if sd_mm > SURE_MM:
        undetermined["depth offset"] = Text(
            f"Known only to {sd_mm:.0f} mm, so none is applied.", f" {MORE_VIEWS}"
        )
    return square_mm, DepthOffset(offset_mm=offset_mm, sd_mm=sd_mm, applied=sd_mm <= SURE_MM)


def _board_depths(bundle: Bundle, view: View, pose: Array) -> tuple[float, float] | None:
    """The board's mean depth as measured, in millimetres, and as its pose has it, in squares."""
    probes = view.shots[1].depth_mm if 1 in view.shots else None
    if probes is None:
        return None
    lens, board = bundle.shared[LENS : 2 * LENS], as_motion(bundle.shared[-6:]) @ as_motion(pose)
    rays = cv2.undistortPoints(probes[:, None, :2].astype(float), camera_matrix(lens), lens[4:]).reshape(
        -1, 2
    )
    normal, origin = board[:3, 2], board[:3, 3]
    fitted = (normal @ origin) / (rays @ normal[:2] + normal[2])
    return float(np.median(probes[:, 2] / fitted) * fitted.mean()), float(fitted.mean())


def _rms(errors_px: Array) -> float:
    return float(np.sqrt(np.nanmean(errors_px**2)))
