"""A 12 MP scene of ten-frame shots, in losslessly compressed RAW files as a camera writes them."""

import shutil
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import tifffile

from benchmarks.measure import STATION, row, run
from benchmarks.simulated import new_station
from benchmarks.sweep import Stopwatch
from drivers.sim import sensor
from station.api import Station
from station.calibrate.cameras import calibrate_cameras
from station.operator import Stored

CAREFUL = """
import sys, numpy, rawpy, tifffile
total = 0
for path in sys.argv[2:]:
    raw = rawpy.imread(path)
    total += raw.raw_image.astype(numpy.float32)
raw.raw_image[:] = total / len(sys.argv[2:]) + 0.5
image = raw.postprocess(gamma=(1, 1), no_auto_bright=True, output_bps=16, user_wb=[1, 1, 1, 1],
    output_color=rawpy.ColorSpace.raw, adjust_maximum_thr=0, demosaic_algorithm=rawpy.DemosaicAlgorithm.LINEAR)
tifffile.imwrite(sys.argv[1], image / numpy.float32(65535), photometric="rgb")
"""
UNPACK = """
import sys, rawpy
for path in sys.argv[1:]:
    with rawpy.imread(path) as raw:
        raw.raw_image_visible
"""


def capture(folder):
    station = new_station(folder, 4288, simulator_sensor="d300")
    lossless = {
        "compression": "jpeg",
        "compressionargs": {"lossless": True, "bitspersample": 16},
        "bitspersample": 16,
    }
    writer = SimpleNamespace(
        TIFF=tifffile.TIFF, imwrite=partial(tifffile.imwrite, rowsperstrip=2848, **lossless)
    )
    calibrate_cameras(station.dataset, views=12)
    with mock.patch.object(sensor, "tifffile", writer):
        for pass_ in ("gray", "color", "specular"):
            early = station.sweep("vase", pass_, operator=(watch := Stopwatch())).checked.verdict
            waited_s = time.perf_counter() - watch.at_s[Stored]
            row(
                f"From the {pass_} pass's last frame to its verdict",
                f"{waited_s:.1f} s of wall time",
                "6 s",
                waited_s <= 6,
            )
    shutil.rmtree(station.dataset.derived)
    return early


def size_gb(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e9


def measure(folder, scratch, early):
    burst = sorted(folder.glob("scenes/vase/gray/take-01/W1W2/*.dng"))
    commands = ((STATION, "develop", "-o"), (sys.executable, "-c", CAREFUL))
    runs = [[run(*command, scratch / "developed.tif", *burst) for command in commands] for _ in range(3)]
    ours, peer = (min(costs, key=lambda cost: cost.cpu_s) for costs in zip(*runs, strict=True))
    ratio = peer.cpu_s / ours.cpu_s
    text = f"{ours.cpu_s:.1f} CPU s, {ratio:.1f}x as fast as a careful rawpy script; {ours.peak_mb:.0f} MB"
    row("`develop`, ten 12 MP frames, least of 3", text, "4x, 500 MB", ratio >= 4 and ours.peak_mb < 500)

    raws = sorted(folder.glob("scenes/vase/[gcs]*/take-01/*/*.dng"))
    floor, truth = run(sys.executable, "-c", UNPACK, *raws), run(STATION, "truth", folder)
    ratio = truth.cpu_s / floor.cpu_s
    text = f"{truth.cpu_s:.0f} CPU s, {ratio:.2f}x unpacking its {len(raws)} files; {truth.peak_mb:.0f} MB"
    row(
        "`truth` with checks and dense depth, 12 MP scene",
        text,
        "1.6x, 2 GB",
        ratio <= 1.6 and truth.peak_mb < 2000,
    )
    same = Station(folder).check("vase").verdict == early
    row("That verdict, from the files, against the sweep's", "equal" if same else "different", "equal", same)
    derived, captured = size_gb(folder / "derived"), size_gb(folder / "scenes")
    row(
        "Its derived files",
        f"{derived:.1f} GB beside {captured:.1f} GB of RAW",
        "no more",
        derived <= captured,
    )
    diffuse = scratch / "export/vase/OB/diffuse.tif"
    for what, command in (
        ("`truth` again, up to date", ("truth", folder)),
        ("`verify`", ("verify", folder)),
        ("`export`", ("export", folder, scratch / "export")),
        ("`decompose` of an exported image", ("decompose", diffuse, "-o", scratch / "layers")),
        (
            "`bench` of the default method and the baselines",
            ("bench", folder, "-o", scratch / "scores", "--methods", "default"),
        ),
        ("`sweep` of a simulated focus pass", ("sweep", folder, "vase", "--pass", "focus", "--yes")),
        ("`truth` with that focus pass", ("truth", folder)),
        ("`truth --joint`", ("truth", folder, "--joint")),
    ):
        cost = run(STATION, *command)
        text = (
            f"{cost.cpu_s:.1f} CPU s, {cost.cpu_s / floor.cpu_s:.2f}x that unpacking; {cost.peak_mb:.0f} MB"
        )
        row(f"Then {what}", text, *(("24 CPU s", cost.cpu_s <= 24) if command[0] == "bench" else ()))
    layers = list(scratch.glob("export/vase/[A-Z]*/*.tif"))
    share = sum(path.stat().st_size for path in layers) / (len(layers) * 4288 * 2848 * 12)
    text = f"{share:.2f}x plain floats; {size_gb(scratch / 'export'):.1f} GB in all"
    row("The exported layers' size", text, "a third", share <= 1 / 3)


def main():
    with tempfile.TemporaryDirectory() as scratch:
        measure(Path(scratch) / "data", Path(scratch), capture(Path(scratch) / "data"))


if __name__ == "__main__":
    main()
