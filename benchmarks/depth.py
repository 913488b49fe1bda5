"""Dense depth against published results, OpenCV's global smoother and the paper's inpainting."""

import csv
import pickle
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from analysis import images
from analysis.calibration.store import load_cameras
from analysis.dataset.take import StoredDepth
from analysis.depth.upsample import upsample
from analysis.images import preview
from analysis.truth.depth_maps import build_scene_depth
from benchmarks.measure import DATA, STATION, row, run
from drivers.depth.measure import robust_mean
from station.api import Station
from station.calibrate.cameras import calibrate_cameras
from station.rig.simulated import simulated_rig

MIDDLEBURY = DATA / "middlebury_upsampling"
SMOOTHER_SETTINGS = [(strength, edge) for strength in (3, 20, 150, 1000) for edge in (3, 5, 10)]


def rmse(estimate, truth):
    return float(np.sqrt(np.mean((estimate - truth) ** 2)))


def middlebury_rmse(folder, factor):
    """Our mean RMSE over the three scenes, and that of Liu et al.'s released images."""
    with (folder / "reference_errors.csv").open() as file:
        lines = [r for r in csv.DictReader(file) if r["factor"] == str(factor) and "liu" in r["method"]]
    ours = []
    for scene in (folder / line["scene"] for line in lines):
        dense = upsample(
            images.read_depth(scene / f"noisy_x{factor}.png"), images.read_image(scene / "rgb.png")
        )
        ours.append(rmse(dense, images.read_depth(scene / "truth.png")))
    return np.mean(ours), np.mean([float(line["rmse"]) for line in lines])


def calibrated_rig(folder, width=640, height=426):
    station = Station.create(
        folder, sim=True, settings={"simulator.width": width, "simulator.height": height}
    )
    calibrate_cameras(station.dataset, views=9)
    return simulated_rig(folder, station.settings), load_cameras(station.dataset, "setup-01")


def measured_scene(rig, scene):
    """What a gray pass stores of a scene's depth, and the exact answer."""
    rig.update(scene=scene)
    depth_mm, valid = robust_mean(np.stack([rig.depth_frame().depth_mm for _ in range(10)]))
    stored = StoredDepth(depth_mm, depth_mm, valid, rig.true_calibration().depth_matrix, np.zeros(5))
    return stored, rig.truth("W1", "W2")


def peer_estimates(sparse, guide):
    """The paper's inpainting, then the global smoother at each setting, from the same registered samples."""
    yield cv2.inpaint(sparse, np.uint8(sparse == 0), 3, cv2.INPAINT_TELEA)
    for setting in SMOOTHER_SETTINGS:
        smoother = cv2.ximgproc.createFastGlobalSmootherFilter(preview.display(guide), *setting)
        weight = smoother.filter(np.float32(sparse > 0))
        yield np.where(weight > 1e-30, smoother.filter(sparse) / (weight + 1e-38), sparse[sparse > 0].mean())


def kinect_errors(rig, calibration, scene, out):
    """(RMSE, mean absolute error, the same on objects) in mm, for ours and then each of `peer_estimates`."""
    stored, truth = measured_scene(rig, scene)
    build_scene_depth(stored, calibration, truth.gray, out)
    sparse = images.read_depth(out / "depth_measured.tif")
    estimates = [images.read_depth(out / "depth.tif"), *peer_estimates(sparse, truth.gray)]
    errors = [np.abs(estimate - truth.depth_mm) for estimate in estimates]
    return np.array([(rmse(error, 0), error.mean(), error[truth.objects].mean()) for error in errors])


def _middlebury():
    for factor in (2, 4, 8, 16):
        ours, liu = middlebury_rmse(MIDDLEBURY, factor)
        target = ("15% lower", ours <= 0.85 * liu) if factor >= 8 else ()
        row(
            f"Upsampling RMSE, Middlebury x{factor}",
            f"{ours:.2f}; Liu 2017 {liu:.2f} ({ours / liu:.2f}x)",
            *target,
        )


def _other_data():
    sets = {
        "Sintel inverse depth": [
            (1 / images.read_depth(p), p.with_name("clean.png"))
            for p in sorted(DATA.glob("sintel/*/depth.npz"))
        ],
        "MIT shapes, which have no steps": [
            (images.read_depth(p), p.with_name("diffuse.png"))
            for p in sorted(DATA.glob("mit_intrinsic/*/depth.npz"))
        ],
    }
    for name, scenes in sets.items():
        ratios = []
        for truth, guide in scenes:
            rows, columns = (size // 8 for size in truth.shape)
            truth = truth[: 8 * rows, : 8 * columns]
            small = cv2.resize(truth, (columns, rows), interpolation=cv2.INTER_AREA)
            bilinear = cv2.resize(small, truth.shape[::-1])
            dense = upsample(small, images.read_image(guide, linear="MIT" in name)[: 8 * rows, : 8 * columns])
            known = np.isfinite(bilinear)
            ratios.append(rmse(dense[known], truth[known]) / rmse(bilinear[known], truth[known]))
        row(
            f"Upsampling RMSE, noise-free x8, {name}",
            f"{np.mean(ratios):.2f}x bilinear's, {len(ratios)} scenes",
        )


def _kinect(folder):
    rig, calibration = calibrated_rig(folder / "small")
    errors = np.mean(
        [kinect_errors(rig, calibration, name, folder / "out") for name in ("a", "b", "c", "d")], axis=0
    )
    for what, (ours, inpainting, *smoother) in zip(
        ("RMSE", "mean error", "mean error on objects"), errors.T, strict=True
    ):
        row(
            f"Dense depth {what}, simulated Kinect",
            f"{ours:.2f} mm; global smoother at its best setting {min(smoother):.2f} ({ours / min(smoother):.2f}x); "
            f"inpainting {inpainting:.2f} ({ours / inpainting:.2f}x)",
            "under 1x and 0.5x",
            ours < min(smoother) and ours <= 0.5 * inpainting,
        )


def _cpu_s(function, *arguments):
    started = time.process_time()
    function(*arguments)
    return time.process_time() - started


def _speed(folder):
    guide = cv2.resize(
        images.read_stored(MIDDLEBURY / "art/rgb.png"), (4288, 2848), interpolation=cv2.INTER_CUBIC
    )
    depth = cv2.resize(images.read_depth(MIDDLEBURY / "art/truth.png"), (4288, 2848))
    images.write_image(folder / "guide.jpg", guide)
    small = cv2.resize(depth, None, fx=1 / 16, fy=1 / 16, interpolation=cv2.INTER_AREA)
    rough = cv2.resize(small, depth.shape[::-1])
    smoother_s = _cpu_s(cv2.ximgproc.fastGlobalSmootherFilter, guide, rough, 1000, 5)
    bilateral_s = 8 * _cpu_s(
        cv2.ximgproc.jointBilateralFilter, np.float32(guide[:356]), rough[:356], 33, 20, 16
    )
    ours_s = _cpu_s(upsample, small, images.to_linear(guide))
    for peer, peer_s in (("joint bilateral filter", bilateral_s), ("global smoother", smoother_s)):
        measured = f"{ours_s:.2f} CPU s; OpenCV {peer_s:.2f} ({peer_s / ours_s:.1f}x as fast)"
        row(
            f"Upsampling x16 to 12 MP beside the {peer}, in process",
            measured,
            "4x as fast",
            peer_s >= 4 * ours_s,
        )
    depth[1000:1300, 1000:1500] = 0
    for name, values in (("x16", small), ("full size with holes", depth)):
        np.save(folder / "depth.npy", values)
        cost = run(
            STATION,
            "upsample",
            folder / "depth.npy",
            "--guide",
            folder / "guide.jpg",
            "-o",
            folder / "out.tif",
        )
        measured = f"{cost.cpu_s:.1f} CPU s, {cost.peak_mb:.0f} MB"
        row(f"`station upsample`, 12 MP, {name}", measured, "under 2 GB", cost.peak_mb < 2000)


def _scene_cost(folder):
    """At the default size, then with the same scene and calibration enlarged to the D300's."""
    rig, calibration = calibrated_rig(folder / "timed")
    stored, truth = measured_scene(rig, "vase")
    small_s = _cpu_s(build_scene_depth, stored, calibration, truth.gray, folder / "out")
    row("A scene's depth products, 640x426, in process", f"{small_s:.2f} CPU s")
    lens, scale = calibration.color, 4288 / 640
    changes = {name: getattr(lens, name) * scale for name in ("fx", "fy", "cx", "cy")} | {
        "width": 4288,
        "height": 2848,
    }
    large = calibration.model_copy(update={"color": lens.model_copy(update=changes)})
    arguments = (stored, large, cv2.resize(truth.gray, (4288, 2848)), folder / "large")
    (folder / "job").write_bytes(pickle.dumps(partial(build_scene_depth, *arguments)))
    cost = run(
        sys.executable, "-c", "import pickle, sys; pickle.load(open(sys.argv[1], 'rb'))()", folder / "job"
    )
    disk_mb = sum(path.stat().st_size for path in (folder / "large").rglob("*")) / 1e6
    measured = f"{cost.cpu_s:.1f} CPU s, {cost.peak_mb:.0f} MB; {disk_mb:.0f} MB on disk"
    row("A scene's depth products, 12 MP", measured, "under 2 GB", cost.peak_mb < 2000)


def main():
    _middlebury()
    _other_data()
    with tempfile.TemporaryDirectory() as folder:
        _kinect(Path(folder))
        _speed(Path(folder))
        _scene_cost(Path(folder))


if __name__ == "__main__":
    main()
