"""`camera.json`: the lens of a scene's exported images, its body, and its lights."""

import io
from contextlib import suppress
from typing import Any

import numpy as np
import rawpy

from analysis.calibration.identity import raw_header
from analysis.errors import InputError
from analysis.products.export.pictures import Canvas
from analysis.truth.calibrations import cameras_for
from analysis.truth.scene import Truth


def camera_of(truth: Truth, canvas: Canvas) -> dict[str, Any]:
    """What is not known is None. The images are not undistorted."""
    scene, estimate = truth.scene, truth.estimate
    matrix = estimate and estimate.record.camera_matrix
    distortion, origin = None, "estimated from the lights" if matrix else None
    with suppress(InputError):
        calibration = cameras_for(scene)
        if ((lens := calibration.color).height, lens.width) == truth.shape:
            matrix = [[lens.fx, 0, lens.cx], [0, lens.fy, lens.cy], [0, 0, 1]]
            distortion = list(lens.distortion)
            origin = "calibrated before the setup changed" if calibration.needs_recheck else "calibrated"
    frame = next(iter(scene.bursts(scene.first_pass).values())).frames[0]
    with rawpy.RawPy() as raw:
        raw.open_buffer(io.BytesIO(frame.read()))
        lens_name, focal_mm = raw.lens.model, raw.other.focal_length
    places = estimate.record.lights if estimate else {}
    return {
        "width": canvas.shape[1],
        "height": canvas.shape[0],
        "camera_matrix": canvas.camera_matrix(np.array(matrix)).tolist() if matrix else None,
        "distortion": distortion,
        "intrinsics": origin,
        "body": raw_header(frame.path)[0].model or None,
        "lens": {"model": lens_name or None, "focal_length_mm": focal_mm or None},
        "lights": {
            name: {"colour": truth.lighting.colours_of(name)[0], "direction": None, "position": None}
            | places.get(name, {})
            for name in truth.lighting.singles
        },
        "light_unit": estimate and estimate.record.unit,
    }
