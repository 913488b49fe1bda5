"""Normals and albedo from many lights, beside plain least squares on the same images and lights.

`python -m benchmarks.photometric [accuracy] [dataset] [cost]` runs some of it.
"""

import json
import sys
import tempfile
import time
from itertools import product
from pathlib import Path

import cv2
import numpy as np
from natsort import natsorted

from analysis import images
from benchmarks.measure import DATA, STATION, row, run

FOLDER = DATA / "photometric"


def degrees(normals, truth):
    return np.degrees(np.arccos(np.clip(np.sum(normals * truth, axis=-1), -1, 1)))


def albedo_error(estimate, truth):
    """The median over pixels, with one scale fitted."""
    ratios = estimate / truth
    return float(np.median(np.abs(ratios / np.median(ratios) - 1).mean(axis=-1)))


def least_squares(photographs, directions, powers):
    """Normals and albedo of (lights, pixels, 3) values under distant lights."""
    values = photographs / np.asarray(powers, np.float32)[:, None]
    scaled = np.linalg.pinv(directions).astype(np.float32) @ values.mean(axis=2)
    normals = scaled / np.maximum(np.linalg.norm(scaled, axis=0), 1e-12)
    shading = np.asarray(directions, np.float32) @ normals
    return normals.T, np.einsum("kn,knc->nc", shading, values) / np.maximum(
        np.sum(shading**2, axis=0), 1e-12
    )[:, None]


def both_ways(paths, mask, out, *flags):
    """Our normals and albedo on the mask, then those of least squares under the lights that we wrote."""
    run(STATION, "photometric", *paths, "-o", out, "--linear", *flags)
    lights = json.loads((out / "lights.json").read_text())["lights"]
    values = np.array([images.read_image(path, linear=True)[mask] for path in paths])
    plain = least_squares(
        values, *(np.array([light[key] for light in lights]) for key in ("direction", "power"))
    )
    return [images.read_stored(out / f"{name}.tif")[mask] for name in ("normals", "reflectance")], plain


def dome(out, folder=FOLDER / "dome"):
    """Errors of normals and of albedo, ours and the plain ones, and the share of pixels within our bound."""
    answer, mask = np.load(folder / "answer.npz"), images.read_mask(folder / "mask.png")
    normals, albedo = (answer[name].astype("f4")[mask] for name in ("normals", "albedo"))
    flags = "--spheres", folder / "spheres.png", "--card", folder / "card.png"
    ours, plain = both_ways(sorted(folder.glob("light_*.png")), mask, out, *flags)
    ratios = ours[1] / albedo
    within = (
        np.abs(ratios / np.median(ratios) - 1).mean(axis=1)
        <= images.read_stored(out / "uncertainty.tif")[mask]
    )
    errors = [(degrees(each[0], normals).mean(), albedo_error(each[1], albedo)) for each in (ours, plain)]
    return *errors, within.mean()


def ball(out):
    folder = FOLDER / "diligent_ball"
    mask = images.read_mask(folder / "mask.png")
    flags = "--lights", folder / "light_directions.txt", "--intensities", folder / "light_intensities.txt"
    found = both_ways(sorted(folder.glob("0*.png")), mask, out, *flags, "--mask", folder / "mask.png")
    return [degrees(normals, np.load(folder / "normal_gt.npy")[mask]).mean() for normals, _ in found]


def uw_files(name):
    folder = FOLDER / "uw_chrome_sphere" / name
    return natsorted(folder.glob(f"{name}.[0-9]*.png"), key=str), folder / f"{name}.mask.png"


def gray_sphere(out):
    """Its lights are found on the chrome sphere, which was photographed apart."""
    paths, mask_path = uw_files("chrome")
    run(STATION, "photometric", *paths, "-o", out / "chrome", "--linear", "--spheres", mask_path)
    paths, mask_path = uw_files("gray")
    mask = images.read_drawn_mask(mask_path)
    rows, columns = np.nonzero(mask)
    x, y = np.array([columns - columns.mean(), rows.mean() - rows]) / np.sqrt(mask.sum() / np.pi)
    truth = np.column_stack([x, y, np.sqrt(np.maximum(1 - x * x - y * y, 0))])
    truth /= np.linalg.norm(truth, axis=1, keepdims=True)
    found = both_ways(paths, mask, out, "--lights", out / "chrome/lights.lp", "--mask", mask_path)
    return [degrees(normals, truth).mean() for normals, _ in found]


def accuracy(out):
    ours, plain, covered = dome(out / "dome")
    row(
        "Rendered dome, mean normal error",
        f"{ours[0]:.2f} degrees; least squares {plain[0]:.1f}",
        "4",
        ours[0] <= 4,
    )
    row("Its median albedo error", f"{ours[1]:.1%}; least squares {plain[1]:.1%}", "5%", ours[1] <= 0.05)
    row("Its pixels within their bound", f"{covered:.1%}", "90%", covered >= 0.9)
    for name, errors, most in (
        ("DiLiGenT ball", ball(out / "ball"), 2),
        ("UW gray sphere", gray_sphere(out / "uw"), 5),
    ):
        measured = f"{errors[0]:.2f} degrees; least squares {errors[1]:.2f}"
        row(f"{name}, mean normal error", measured, f"{most}", errors[0] <= most)


def simulated(folder, scene="vase", width=640, *, calibrated):
    """A painted scene of the simulated dome. Per valid object pixel: how far the lights' reflectance is from the
    paint's, its error, its bound and the normal's error."""
    from analysis.truth import load_truth
    from station.api import Station
    from station.operator import Operator
    from station.rig.simulated import simulated_rig

    size = {"simulator.width": width, "simulator.height": width // 3 * 2}
    quick = {"capture.frames": 3, "depth.frames": 5} | ({} if calibrated else {"depth.driver": "none"})
    station = Station.create(folder, sim=True, rig="dome", settings=size | quick)
    if calibrated:
        station.calibrate_cameras(operator=Operator(yes=True))
    for pass_ in ("gray", "color"):
        station.sweep(scene, pass_, yes=True, check=False)
    truth = load_truth(station.dataset.scene(scene))
    exact = simulated_rig(folder, station.settings).truth(
        lit=dict.fromkeys(("L01", "L05", "L09", "L13"), "on")
    )
    at = exact.objects & truth.estimate.valid & truth.reflectance_valid.all(axis=2)
    own = truth.estimate.reflectance[at]
    apart, error = (
        np.abs(own / other[at] - 1).mean(axis=1) for other in (truth.reflectance, exact.reflectance)
    )
    return apart, error, truth.estimate.uncertainty[at], degrees(truth.normals[at], exact.normals[at])


def dataset(out):
    for scene, calibrated in product(("vase", "toys", "desk"), (True, False)):
        apart, error, bound, angles = simulated(out / f"{scene}{calibrated}", scene, calibrated=calibrated)
        row(
            f"Simulated dome, {scene}, {'with' if calibrated else 'without'} calibration and depth: against the paint",
            f"{np.median(apart):.1%}; normals {angles.mean():.1f} degrees; {np.mean(error <= bound):.0%} in bound",
            "2%",
            np.median(apart) <= 0.02,
        )


def solve_enlarged():
    """The rendered dome at 12 MP. Prints the CPU seconds after reading, ours and those of least squares."""
    from analysis.photometric import Photograph, Stack, solve

    def enlarged(values):
        return cv2.resize(values, (4288, 2848))

    folder, photographs = FOLDER / "dome", []
    for path in sorted(folder.glob("light_*.png")):
        image = enlarged(images.read_image(path, linear=True))
        photographs.append(Photograph.of(image, image[..., 1] > 0.995))
    spheres, card = (
        enlarged(images.read_mask(folder / f"{n}.png").astype("f4")) > 0.5 for n in ("spheres", "card")
    )
    stack, started = Stack(photographs), time.process_time()
    del image
    lights = solve(stack, spheres=spheres, card=card).lights
    ours_s, started = time.process_time() - started, time.process_time()
    for top in range(0, 2848, 16):
        least_squares(
            stack.values(np.s_[top : top + 16]).reshape(16, 3, -1).mT, lights.directions, lights.powers
        )
    Path(sys.argv[1]).write_text(f"{ours_s} {time.process_time() - started}")


def cost(out):
    peak_mb = run(
        sys.executable, "-c", f"import {__spec__.name} as b; b.solve_enlarged()", out / "times"
    ).peak_mb
    ours_s, plain_s = map(float, (out / "times").read_text().split())
    measured = f"{ours_s:.1f} CPU s, {ours_s / plain_s:.1f}x least squares; {peak_mb:.0f} MB"
    row("16 lights at 12 MP, after reading", measured, "30 s, 2 GB", ours_s < 30 and peak_mb < 2000)


if __name__ == "__main__":
    for part in sys.argv[1:] or ("accuracy", "dataset", "cost"):
        with tempfile.TemporaryDirectory() as scratch:
            globals()[part](Path(scratch))
