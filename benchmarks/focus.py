"""Fusion and RGBF on a 12 MP stack of ten slices, beside enfuse and align_image_stack.

A folder given as the argument keeps the generated stacks for the next run.
"""

import sys
import tempfile
from pathlib import Path

import cv2

from analysis import images
from benchmarks.measure import DATA, STATION, row, run

ENFUSE = (
    *("enfuse", "--exposure-weight=0", "--saturation-weight=0", "--contrast-weight=1", "--hard-mask"),
    *("--compression=none", "--contrast-window-size=11"),
)


def make_stack(folder, columns=4288, rows=2848, breathing=0.0):
    if not (folder / "slice_09.tif").exists():
        script = DATA.parent / "tools" / "make_stack.py"
        run(sys.executable, script, folder, columns, rows, "--breathing", breathing)
    return sorted(folder.glob("slice_*.tif"))


def psnr_db(result, slices):
    paths = (result, slices[0].with_name("truth.tif"))
    return cv2.PSNR(*(images.read_stored(path)[32:-32, 32:-32] for path in paths), 65535)


def compare_cpu(what, ours, peer_s, peer, factor=None):
    measured = f"{ours.cpu_s:.1f} CPU s; {peer} {peer_s:.1f} ({peer_s / ours.cpu_s:.1f}x)"
    row(what, measured, f"{factor}x" if factor else "", factor and peer_s >= factor * ours.cpu_s)


def still(slices, work):
    peer = run(*ENFUSE, "-o", work / "peer.tif", *slices)
    ours = run(STATION, "fuse", *slices, "--no-align", "-o", work / "ours.tif")
    ours_db, peer_db = (psnr_db(work / name, slices) for name in ("ours.tif", "peer.tif"))
    what = "`fuse --no-align`, 12 MP x 10"
    compare_cpu(what, ours, peer.cpu_s, "enfuse", 4)
    row(f"{what}: PSNR", f"{ours_db:.1f} dB; enfuse {peer_db:.1f}", "1 dB above", ours_db >= peer_db + 1)
    row(f"{what}: memory", f"{ours.peak_mb:.0f} MB; enfuse {peer.peak_mb:.0f}", "500 MB", ours.peak_mb < 500)

    layers = run(STATION, "decompose", *slices, "--method", "rgbf", "-o", work / "layers")
    what = "`decompose --method rgbf`, 12 MP x 10"
    compare_cpu(what, layers, peer.cpu_s, "enfuse, only fusing,", 1)
    row(f"{what}: memory", f"{layers.peak_mb:.0f} MB", "2000 MB", layers.peak_mb < 2000)

    deep = run(STATION, "fuse", *slices * 10, "--no-align", "-o", work / "ours.tif")
    growth = f"{(deep.peak_mb - ours.peak_mb) / 90:.1f} MB more per slice of {slices[0].stat().st_size / 2**20:.0f}"
    row("`fuse --no-align`, 12 MP x 100", f"{deep.cpu_s:.1f} CPU s, {deep.peak_mb:.0f} MB: {growth}")


def breathing(slices, work):
    aligning = run("align_image_stack", "-m", "--use-given-order", "-a", work / "aligned_", *slices)
    fusing = run(*ENFUSE, "-o", work / "peer.tif", *sorted(work.glob("aligned_*")))
    ours = run(STATION, "fuse", *slices, "-o", work / "ours.tif")
    ours_db, what = psnr_db(work / "ours.tif", slices), "`fuse`, 12 MP x 10 with breathing"
    compare_cpu(what, ours, aligning.cpu_s + fusing.cpu_s, "align_image_stack + enfuse", 8)
    row(f"{what}: PSNR", f"{ours_db:.1f} dB", "35 dB", ours_db >= 35)


def small_photographs(work):
    slices = sorted((DATA / "focal_stacks" / "pcb").glob("slice_*"))
    peer = run(*ENFUSE, "-o", work / "peer.tif", *slices)
    ours = run(STATION, "fuse", *slices, "--no-align", "-o", work / "ours.tif")
    compare_cpu("`fuse --no-align`, 3 MP x 7 JPEG", ours, peer.cpu_s, "enfuse", 4)


def main(stacks=None):
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        stacks = Path(stacks or work)
        # Numba compiles once per installation, which is not what is measured.
        run(
            STATION,
            "decompose",
            DATA / "focal_stacks" / "amber_flies",
            "--method",
            "rgbf",
            "-o",
            work / "warm",
        )
        small_photographs(work)
        still(make_stack(stacks / "still"), work)
        breathing(make_stack(stacks / "breathing", breathing=0.002), work)


if __name__ == "__main__":
    main(*sys.argv[1:])
