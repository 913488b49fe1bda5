"""Accuracy, time and memory of the decomposition methods: `python -m benchmarks.methods [PART...]`."""

import csv
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
from skimage.metrics import structural_similarity

from analysis import images, metrics
from analysis.benchmark.run import run_benchmark
from analysis.decompose.method import Inputs
from analysis.decompose.registry import METHODS
from analysis.decompose.run import decompose
from analysis.images import srgb
from benchmarks.measure import DATA, STATION, row, run
from benchmarks.simulated import capture, new_station

SINTEL = DATA / "sintel"
HEADLINES = {
    "Sintel si-MSE": ("sintel", "average/si-mse", 4),
    "Sintel chen-lmse": ("sintel", "average/chen-lmse", 4),
    "Sintel DSSIM": ("sintel", "average/dssim", 3),
    "MIT grosse-lmse": ("mit_intrinsic", "average/grosse-lmse", 4),
    "Two lights, degrees": ("two_illuminant_lab", "illumination/angular", 2),
    "Simulated MultiColor, degrees": ("simulated", "illumination/angular", 2),
}
REFERENCES = {"GR-RET": "gray-retinex", "COL-RET": "color-retinex", "W": "weiss", "W+RET": "weiss-retinex"}


def line(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def folders(scratch):
    """The three public datasets, and two simulated scenes under the MultiColor conditions."""
    if not (scratch / "simulated").exists():
        conditions = ["W1W2", "OB", "OG", "YB", "YG"]
        station = new_station(scratch / "simulated", 480, capture_conditions=conditions, capture_frames=4)
        for scene in ("teapot", "blocks"):
            capture(station, scene, ("gray", "color"))
        station.truth()
    return {name: (scratch if name == "simulated" else DATA) / name for name, _, _ in HEADLINES.values()}


def accuracy(scratch):
    reports = {name: run_benchmark(path, scratch / f"{name}.out") for name, path in folders(scratch).items()}
    assert not any(report.failures for report in reports.values())

    def mean(method, headline):
        data, score, _ = HEADLINES[headline]
        results = [r for r in reports[data].results if r.method == method and r.group in ("", "MultiColor")]
        return np.mean([result.outcome.scores[score] for result in results]) if results else None

    line("Method", *HEADLINES)
    for method in METHODS:
        means = [(mean(method, name), digits) for name, (_, _, digits) in HEADLINES.items()]
        line(f"`{method}`", *("" if value is None else f"{value:.{digits}f}" for value, digits in means))
    scores = {(r.method, r.case): r.outcome.scores for r in reports["mit_intrinsic"].results}
    for method, score, most in (("sirfs", "shading/whole-mse", 0.8), ("serra", "average/grosse-lmse", 1)):
        ours, retinex = (
            np.mean([each[score] for (name, _), each in scores.items() if name == wanted])
            for wanted in (method, "color-retinex")
        )
        row(
            f"`{method}` on MIT, {score}",
            f"{ours / retinex:.2f}x colour Retinex",
            f"{most}x",
            ours <= most * retinex,
        )
    gap = max(
        abs(
            scores[REFERENCES[each["method"]], each["object"]]["average/grosse-lmse"] / float(each["score"])
            - 1
        )
        for each in csv.DictReader((DATA / "mit_intrinsic/reference_baselines.csv").read_text().splitlines())
        if each["method"] in REFERENCES
    )
    row("Retinex and Weiss against Grosse's code, worst object", f"{gap:.2%} apart", "within 3%", gap <= 0.03)


def cost(scratch):
    """The whole command, on a Sintel frame and on a photograph enlarged to the D300's size."""
    room, size = DATA / "nyuv2/metric/0171", (4288, 2848)
    large = cv2.resize(images.read_stored(room / "rgb.png"), size, interpolation=cv2.INTER_CUBIC)
    images.write_image(scratch / "large.tif", large)
    images.write_image(scratch / "depth.tif", cv2.resize(images.read_depth(room / "depth_mm.png"), size))
    inputs = [
        (SINTEL / "05/clean.png", SINTEL / "05/depth.npz"),
        (scratch / "large.tif", scratch / "depth.tif"),
    ]
    line("Method", "1024x436", "12 MP")
    costs = {}
    for method, entry in METHODS.items():
        costs[method] = []
        for image, depth in inputs:
            extra = {None: [], "lightings": [image] * 10}.get(entry.needs, ["--depth", depth])
            costs[method].append(
                run(STATION, "decompose", image, *extra, "-o", scratch / "out", "--method", method)
            )
        line(f"`{method}`", *(f"{each.cpu_s:.1f} s, {each.peak_mb:.0f} MB" for each in costs[method]))
    peak_mb, method = max((pair[1].peak_mb, method) for method, pair in costs.items())
    row("Decomposing 12 MP, largest peak", f"{peak_mb:.0f} MB ({method})", "under 2 GB", peak_mb < 2000)


def agreement(scratch):
    for folder in sorted((DATA / "nyuv2/chen_koltun").iterdir()):
        image, depth = images.read_image(folder / "rgb16.png"), images.read_depth(folder / "depth_mm.png")
        result = decompose(Inputs(image, depth=depth), "chen-koltun")
        albedo, shading = (
            np.corrcoef(srgb.encode(layer).ravel(), images.read_stored(folder / name).ravel())[0, 1]
            for layer, name in (
                (result.reflectance, "authors_albedo.png"),
                (result.shading, "authors_shading.png"),
            )
        )
        measured = f"correlation {albedo:.2f} in albedo, {shading:.2f} in shading"
        row(f"Chen and Koltun against the authors' result, NYU {folder.name}", measured)


def scoring(scratch):
    """The peer runs the same scale search, with one call of scikit-image's SSIM for each scale that it tries."""
    truth, estimate = (images.read_stored(SINTEL / "05" / name) / 255 for name in ("albedo.png", "clean.png"))
    options = {"data_range": 1, "channel_axis": 2, "gaussian_weights": True, "use_sample_covariance": False}
    started = time.process_time()
    ours = metrics.dssim(truth, estimate)
    between = time.process_time()
    scale = np.vdot(truth, estimate) / np.vdot(estimate, estimate)
    best = structural_similarity(truth, scale * estimate, **options)
    for step in (sign / 2**halvings for halvings in range(2, 11) for sign in (-1, 1)):
        while (tried := structural_similarity(truth, (scale + step) * estimate, **options)) > best:
            best, scale = tried, scale + step
    ratio = (time.process_time() - between) / (between - started)
    assert abs(ours - (1 - best) / 2) < 1e-6
    row("DSSIM at 1024x436", f"{between - started:.2f} CPU s, {ratio:.0f}x scikit-image", "4x", ratio >= 4)


def main():
    parts = {part.__name__: part for part in (accuracy, cost, agreement, scoring)}
    with tempfile.TemporaryDirectory() as scratch:
        for name in sys.argv[1:] or parts:
            parts[name](Path(scratch))


if __name__ == "__main__":
    main()
