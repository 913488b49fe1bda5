"""One low-noise depth map from many frames of any depth camera."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from drivers.clock import Clock
from drivers.protocols import DepthCamera, Intrinsics

OUTLIER_MM = 15.0
"""About five times the sensor's noise at the far end of a table."""
LEAST_AGREEING = 0.6
WARM_UP_POLL_S = 1.0


@dataclass(frozen=True)
class DepthMeasurement:
    depth_mm: NDArray[np.float32]
    """0 where not valid."""
    infrared: NDArray[np.float32]
    valid: NDArray[np.bool_]
    intrinsics: Intrinsics


def measure_depth(
    camera: DepthCamera,
    clock: Clock,
    *,
    frames: int,
    warm_up_s: float = 0.0,
    on_warming: Callable[[float], None] = lambda seconds_left: None,
) -> DepthMeasurement:
    """Warm up, average `frames` frames and leave the emitter off. `on_warming` may raise to cancel."""
    try:
        intrinsics = camera.start()
        warm_at_s = clock.now_s() + warm_up_s
        while (left_s := warm_at_s - clock.now_s()) > 0:
            on_warming(left_s)
            clock.sleep(min(left_s, WARM_UP_POLL_S))
        grabbed = [camera.grab() for _ in range(frames)]
    finally:
        camera.stop()
    depth_mm, valid = robust_mean(np.stack([frame.depth_mm for frame in grabbed]))
    infrared = np.stack([frame.infrared for frame in grabbed]).mean(axis=0)
    return DepthMeasurement(depth_mm, infrared, valid, intrinsics)


def robust_mean(depths_mm: NDArray[np.float32]) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
    """Per pixel, the mean of the samples near their median, valid where most frames gave such a sample."""
    measured = depths_mm > 0
    ordered = np.sort(np.where(measured, depths_mm, np.inf), axis=0)
    median = np.take_along_axis(ordered, measured.sum(axis=0, keepdims=True) // 2, axis=0)
    agreeing = measured & (np.abs(depths_mm - median) < OUTLIER_MM)
    count = agreeing.sum(axis=0)
    valid = count >= LEAST_AGREEING * len(depths_mm)
    total = depths_mm.sum(axis=0, where=agreeing)
    return np.divide(total, count, out=np.zeros_like(total), where=valid), valid
