"""Calibrating a simulated dataset in one call."""

from analysis.dataset import Dataset
from station.calibrate.cameras import calibrate_cameras
from station.calibrate.chart import calibrate_color
from station.operator import Operator


def calibrate_simulated(dataset: Dataset, operator: Operator | None = None) -> None:
    """Cameras and colour, from the fewest views that still determine the cameras' pose."""
    calibrate_cameras(dataset, views=9, operator=operator)
    calibrate_color(dataset, operator=operator)
