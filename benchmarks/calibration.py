"""Calibration on real photographs beside OpenCV's usual recipe, and on the simulator against its true pose."""

import json
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

from analysis.calibration.board import Board, corner_grid
from analysis.calibration.color import color_from_files
from analysis.calibration.view_files import calibrate_from_files
from benchmarks.measure import DATA, row
from station.api import Station
from station.calibrate.cameras import calibrate_cameras
from station.calibrate.polarizer import calibrate_polarizer
from station.rig.simulated import simulated_rig


def pose_errors(stereo, true):
    """Millimetres and degrees."""
    turn = cv2.Rodrigues(np.array(stereo.rotation) @ true.rotation.T)[0]
    return np.linalg.norm(stereo.translation_mm - true.translation_mm), np.degrees(np.linalg.norm(turn))


def _opencv_stereo_rms(folder):
    """The steps of OpenCV's tutorial: find, `cornerSubPix`, calibrate each camera, then both."""
    stop = (cv2.TERM_CRITERIA_EPS | cv2.TERM_CRITERIA_MAX_ITER, 30, 0.001)
    corners, lenses = [], []
    for side in ("left", "right"):
        grays = [cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) for path in sorted(folder.glob(f"{side}*.jpg"))]
        corners.append(
            [
                cv2.cornerSubPix(g, cv2.findChessboardCorners(g, (9, 6))[1], (11, 11), (-1, -1), stop)
                for g in grays
            ]
        )
        points = [np.float32(corner_grid((9, 6)).reshape(-1, 3))] * len(grays)
        lenses += cv2.calibrateCamera(points, corners[-1], (640, 480), None, None)[1:3]
    return cv2.stereoCalibrate(points, *corners, *lenses, (640, 480), flags=cv2.CALIB_USE_INTRINSIC_GUESS)[0]


def _timed(function, *arguments):
    started = time.process_time()
    return function(*arguments), time.process_time() - started


def _real():
    folder = DATA / "stereo_opencv"
    published = json.loads((folder / "published_left_calibration.json").read_text())["fx"]
    pair, ours_s = _timed(calibrate_from_files, [folder], Board((9, 6), 25))
    peer_px, peer_s = _timed(_opencv_stereo_rms, folder)
    off = pair.color.fx / published - 1
    row(
        "Focal length, stereo_opencv",
        f"{pair.color.fx:.1f} px; published {published:.1f} ({off:+.2%})",
        "within 0.5%",
        abs(off) < 0.005,
    )
    rms_px = pair.stereo.rms_px
    row(
        "Stereo RMS, stereo_opencv",
        f"{rms_px:.3f} px; OpenCV's tutorial {peer_px:.3f} ({rms_px / peer_px:.2f}x)",
    )
    measured = f"{ours_s:.2f} CPU s; OpenCV's tutorial {peer_s:.2f} ({peer_s / ours_s:.1f}x as fast)"
    row("Calibrating 13 pairs, in process", measured, "4x as fast", peer_s >= 4 * ours_s)
    kinect = calibrate_from_files([DATA / "kinect_v2"], Board((5, 7), 30)).stereo
    row(
        "Stereo RMS, kinect_v2",
        f"{kinect.rms_px:.3f} px in {kinect.views} views",
        "under 0.3 px in 17",
        kinect.rms_px < 0.3 and kinect.views == 17,
    )
    row("Baseline, kinect_v2", f"{kinect.baseline_mm:.1f} mm", "52 +- 3 mm", abs(kinect.baseline_mm - 52) < 3)
    color = color_from_files([DATA / "camera_raw/nikon_d2h_colorchecker.nef"])
    measured = (
        f"{color.mean_delta_e:.2f} on {len(color.delta_e)} patches; held out {color.held_out_delta_e:.2f}"
    )
    row("Mean CIEDE2000, Nikon D2H", measured, "under 2.5", color.mean_delta_e < 2.5)


def _simulated(folder):
    poses, nulls_deg = [], []
    for seed, sensor in enumerate(("modern", "d300", "modern", "d300")):
        settings = {"simulator.seed": seed, "simulator.sensor": sensor}
        station = Station.create(folder / str(seed), sim=True, settings=settings)
        rig = simulated_rig(station.folder, station.settings)
        poses.append(pose_errors(calibrate_cameras(station.dataset).result.stereo, rig.true_calibration()))
        rig.update(lens_polarizer_error_deg=25 - 13 * seed, polarizer_errors_deg={"right": 9 * seed - 15})
        calibrate_polarizer(station.dataset)
        state = rig.reload()
        nulls_deg += [
            state.lens_polarizer_error_deg,
            state.lens_polarizer_error_deg + state.polarizer_errors_deg["right"],
        ]
    mm, degrees = np.max(poses, axis=0)
    measured = f"{mm:.2f} mm, {degrees:.3f} degrees"
    row("Pose error, simulator, worst of 4 rigs", measured, "1 mm, 0.1 degrees", mm < 1 and degrees < 0.1)
    row("Polarizer error after following the readings, worst of 8", f"{np.abs(nulls_deg).max():.1f} degrees")


def main():
    _real()
    with tempfile.TemporaryDirectory() as folder:
        _simulated(Path(folder))


if __name__ == "__main__":
    main()
