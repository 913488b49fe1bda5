"""RGBF on Sintel by its paper's protocol, what the stack adds, and the solver beside plain CG."""

import tempfile
import time
from pathlib import Path

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg
from threadpoolctl import threadpool_limits

from analysis import images
from analysis.decompose.default.method import default_method
from analysis.decompose.energy.workspace import Workspace
from analysis.decompose.jeon import jeon
from analysis.decompose.method import Decomposition, Inputs
from analysis.decompose.rgbf import rgbf, rgbf_energy
from analysis.focus.fusion import fuse_files
from analysis.images import srgb
from analysis.metrics import chen_lmse, si_mse
from benchmarks.measure import DATA, STATION, row, run


def scores(frame, layers):
    """Mean si-MSE and LMSE of two display-encoded layers, against the truth's stored values."""
    truths = [images.read_image(frame / name, linear=True) for name in ("albedo.png", "shading.png")]
    return [np.mean(list(map(metric, truths, layers))) for metric in (si_mse, chen_lmse)]


def encoded(result: Decomposition):
    return srgb.encode(result.reflectance), srgb.encode(result.shading)


def variants(frame, stack):
    """Each variant's two layers."""
    stored = images.read_image(frame / "clean.png", linear=True)
    fusion = fuse_files([stack])
    image, focus = fusion.linear_image(), fusion.probabilities
    uniform = np.full_like(focus, 1 / focus.shape[2])
    shuffled = np.random.default_rng(0).permutation(focus.reshape(-1, focus.shape[2])).reshape(focus.shape)
    brightness = (stored.mean(axis=2, keepdims=True) + 1e-3) ** 0.7
    depth = images.read_depth(frame / "depth.npz")
    return {
        "RGBF, focus features shuffled": encoded(rgbf(Inputs(image, focus=shuffled))),
        "RGBF, focus features uniform": encoded(rgbf(Inputs(image, focus=uniform))),
        "RGBF, focus terms off": encoded(
            rgbf(Inputs(image, focus=uniform), local_weight=0, smoothness_weight=0)
        ),
        "RGBF, the paper's own energy": encoded(rgbf(Inputs(image, focus=focus), anchor_weight=1e-5)),
        "The default method, on the fused image": encoded(default_method(Inputs(image))),
        "Jeon, true depth": encoded(jeon(Inputs(srgb.decode(stored), depth=depth))),
        "shading = brightness^0.7": (stored / brightness, brightness),
        "square root": (np.sqrt(stored),) * 2,
        "constant reflectance": (np.ones_like(stored), stored),
        "constant shading": (stored, np.ones_like(stored)),
    }


def solver_times_s(stack):
    """Ours with its set-up, then SciPy's CG on the ready assembled matrix, to the same residual."""
    fusion = fuse_files([stack])
    workspace = Workspace.of(Inputs(fusion.linear_image()))
    energy = rgbf_energy(workspace, fusion.probabilities, **rgbf.__kwdefaults__)
    near, rows, samples = energy.matrix.assembled().tocsr(), energy.matrix.rows, energy.matrix.samples
    whole = LinearOperator(near.shape, lambda x: near @ x + samples.T @ (rows.T @ (rows @ (samples @ x))))
    with threadpool_limits(1):
        started = time.process_time()
        ours = energy.minimiser()
        between = time.process_time()
        plain, failed = cg(whole, energy.rhs.ravel().astype(float), rtol=1e-4)
        ended = time.process_time()
    assert not failed and np.std(ours.ravel() - plain) < 0.01
    return between - started, ended - between


def main():
    results, times = {}, []
    with tempfile.TemporaryDirectory() as folder:
        stack, output = Path(folder) / "stack", Path(folder) / "layers"
        for frame in sorted(path for path in (DATA / "sintel").iterdir() if path.is_dir()):
            for name, flags in (("RGBF with `--linear`", ["--linear"]), ("RGBF", [])):
                run(STATION, "defocus", frame / "clean.png", frame / "depth.npz", "-o", stack, *flags)
                run(STATION, "decompose", stack, "--method", "rgbf", "-o", output, *flags)
                layers = [images.read_image(output / file) for file in ("reflectance.tif", "shading.tif")]
                results.setdefault(name, []).append(
                    scores(frame, layers if flags else [*map(srgb.encode, layers)])
                )
            for name, layers in variants(frame, stack).items():
                results.setdefault(name, []).append(scores(frame, layers))
            times.append(solver_times_s(stack))
    means = {name: np.mean(values, axis=0) for name, values in results.items()}
    for name in ("RGBF", "RGBF with `--linear`"):
        mean = means.pop(name)
        met = (mean < means["square root"]).all()
        row(f"Sintel si-MSE / LMSE: {name}", "{:.4f} / {:.4f}".format(*mean), "below the square root", met)
    for name, mean in means.items():
        row(f"Sintel si-MSE / LMSE: {name}", "{:.4f} / {:.4f}".format(*mean))
    ours_s, plain_s = np.mean(times, axis=0)
    measured = f"{ours_s:.2f} CPU s; plain CG {plain_s:.2f} ({plain_s / ours_s:.1f}x)"
    row("RGBF solve, 1024x436", measured, "5x", plain_s >= 5 * ours_s)


if __name__ == "__main__":
    main()
