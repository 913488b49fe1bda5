"""The default method's scoreboard, through the plain command: `python -m benchmarks.scoreboard [METHOD]`."""

import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from analysis import images, metrics
from analysis.decompose import Inputs, decompose
from analysis.images import srgb
from benchmarks.measure import DATA, STATION, row, run

CHARTS = {
    "camera_raw/nikon_d2h_colorchecker.nef": ((0.300, 0.352), (0.686, 0.332), (0.306, 0.693), (0.689, 0.670)),
    "real_sensors/canon_g2_chart.crw": ((0.140, 0.181), (0.854, 0.176), (0.143, 0.754), (0.854, 0.749)),
}
"""The centres of the four corner patches, as shares of the width and height. White and black come last."""
WALL, HANDLE = np.s_[200:300, 800:900], np.s_[298:326, 476:490]
DOME_LIGHTS = ((0, 5), (3, 9), (6, 15), (1, 7, 12), (2, 10, 13), (4, 8, 14))
PHYSICS_LIGHTS = ((2,), (5,), (2, 5), (0, 3), (1, 4), (0, 5))
"""Either white lamp, both, and three coloured pairs."""
FIRST_OBJECT = 4


@dataclass(frozen=True)
class Case:
    image: Path | np.ndarray
    scores: Callable[[np.ndarray, np.ndarray], dict[str, float]]
    """From reflectance and shading."""
    mask: Path | None = None
    linear: bool = False


def chart():
    def scores(name, corners, reflectance, shading):
        rows, columns = shading.shape[:2]
        top_left, top_right, white, black = np.array(corners) * (columns, rows)
        centres = np.linspace(np.linspace(top_left, top_right, 6), np.linspace(white, black, 6), 4)
        half = int((black - white)[0] / 25)
        patches = [
            np.s_[y - half : y + half, x - half : x + half] for x, y in centres.reshape(-1, 2).astype(int)
        ]
        return {
            f"{name} ratio": reflectance[patches[18]].mean() / reflectance[patches[23]].mean(),
            f"{name} deviation": np.log([shading[patch].mean() for patch in patches]).std(),
        }

    for name, (path, corners) in zip(("chart", "second chart"), CHARTS.items(), strict=True):
        yield Case(DATA / path, partial(scores, name, corners))


def kitchen():
    for path in sorted((DATA / "multi_illumination").glob("*.jpg")):
        yield Case(path, lambda paint, _: {"knife": np.median(paint[WALL]) / np.median(paint[HANDLE])})


def grosse(name, true_reflectance, true_shading, mask, reflectance, shading):
    pairs = ((true_reflectance, reflectance), (true_shading, shading))
    return {name: np.mean([metrics.grosse_lmse(*pair, mask) for pair in pairs])}


def dome():
    """The method sees the whole picture, and is scored on the objects."""
    folder = DATA / "photometric/dome"
    albedo, mask = (
        np.load(folder / "answer.npz")["albedo"].astype("f4"),
        images.read_mask(folder / "mask.png"),
    )
    for lights in DOME_LIGHTS:
        image = sum(images.read_image(folder / f"light_{k:02}.png", linear=True) for k in lights) / len(
            lights
        )
        yield Case(image, partial(grosse, "dome", albedo, image / np.maximum(albedo, 0.01), mask))


def physics():
    for name in "AB":
        basis = np.load(DATA / f"physics/{name}.npz")
        gray, painted = np.moveaxis(basis["crossed"].astype("f4"), 2, -1)
        albedo = np.moveaxis(basis["albedo"].astype("f4"), 1, -1)
        mask = basis["part"] >= FIRST_OBJECT
        for lights in map(list, PHYSICS_LIGHTS):
            shading, image = gray[lights].sum(0), painted[lights].sum(0)
            image /= np.quantile(image, 0.999)
            yield Case(image, partial(grosse, f"physics {name}", albedo[2], shading, mask))


def mit():
    def scores(folder, reflectance, shading):
        truth = [
            images.read_image(folder / f"{each}.png", linear=True) for each in ("reflectance", "shading")
        ]
        mask = images.read_mask(folder / "mask.png")
        tint = metrics.angular(np.ones_like(shading), shading, mask)
        return grosse("MIT", *truth, mask, reflectance, shading) | {"MIT tint": tint}

    for path in sorted((DATA / "mit_intrinsic").glob("*/diffuse.png")):
        yield Case(path, partial(scores, path.parent), path.with_name("mask.png"), linear=True)


def two_lamps():
    def scores(folder, _, shading):
        truth = images.read_image(folder / "illuminant.png", linear=True)
        return {"two lamps": metrics.angular(truth, shading, images.read_mask(folder / "mask.png"))}

    for path in sorted((DATA / "two_illuminant_lab").glob("*/image.png")):
        yield Case(path, partial(scores, path.parent), path.with_name("mask.png"), linear=True)


def sintel():
    def scores(folder, *layers):
        truth = [images.read_stored(folder / f"{each}.png") / 255 for each in ("albedo", "shading")]
        pairs = zip(truth, map(srgb.encode, layers), strict=True)
        return {"Sintel": np.mean([metrics.si_mse(*pair) for pair in pairs])}

    for path in sorted((DATA / "sintel").glob("*/clean.png")):
        yield Case(path, partial(scores, path.parent))


SETS = (chart, kitchen, dome, physics, mit, two_lamps, sintel)


def through_the_command(case, method, folder):
    image = case.image
    if isinstance(image, np.ndarray):
        images.write_image(folder / "image.tif", image)
        image = folder / "image.tif"
    flags = [*(["--mask", case.mask] if case.mask else []), *["--linear"] * case.linear]
    run(STATION, "decompose", image, "-o", folder / "out", "--method", method, *flags)
    return [images.read_stored(folder / f"out/{name}.tif") for name in ("reflectance", "shading")]


def in_process(case, method, **parameters):
    image = (
        case.image
        if isinstance(case.image, np.ndarray)
        else images.read_image(case.image, linear=case.linear)
    )
    found = decompose(Inputs(image, case.mask and images.read_mask(case.mask)), method, **parameters)
    return found.reflectance, found.shading


def means(cases, split):
    """By name, over the cases. `split` gives a case's two layers."""
    scores = defaultdict(list)
    for case in cases:
        for name, score in case.scores(*split(case)).items():
            scores[name].append(score)
    return {name: float(np.mean(values)) for name, values in scores.items()}


def main(method="default"):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        ours = means(
            (case for each in SETS for case in each()),
            partial(through_the_command, method=method, folder=folder),
        )
        frame = next((DATA / "sintel").glob("*/clean.png"))
        cost = min(
            (run(STATION, "decompose", frame, "-o", folder / "timed", "--method", method) for _ in range(3)),
            key=lambda cost: cost.cpu_s,
        )
    retinex = means((*dome(), *physics()), partial(in_process, method="color-retinex"))
    for name, what, least in (
        ("chart ratio", "ColorChecker, white over black", 18),
        ("knife", "Wall over knife handle", 5),
    ):
        row(what, f"{ours[name]:.1f}", f"at least {least}", ours[name] >= least)
    row("White over black on a second chart, another camera's", f"{ours['second chart ratio']:.1f}")
    for name, theirs in retinex.items():
        measured = f"{ours[name]:.4f}, {ours[name] / theirs:.2f}x colour Retinex"
        row(f"Grosse LMSE, {name}", measured, "0.8x", ours[name] <= 0.8 * theirs)
    for name, what, most in (
        ("MIT", "Grosse LMSE, MIT", 0.022),
        ("MIT tint", "Degrees of MIT's shading from white", 4),
        ("two lamps", "Degrees of light colour, two lamps", 3),
        ("Sintel", "si-MSE, Sintel", 0.026),
    ):
        row(what, f"{ours[name]:.3g}", f"{most}", ours[name] <= most)
    row("The command at 1024x436", f"{cost.cpu_s:.2f} CPU s, {cost.wall_s:.2f} s", "1 s", cost.wall_s < 1)


if __name__ == "__main__":
    main(*sys.argv[1:])
