"""Every dataset command on one small scene: through the command line, from Python, and beside its floor."""

import hashlib
import io
import shutil
import tempfile
import time
import warnings
from pathlib import Path

import rawpy

from analysis.notes import Note
from benchmarks.measure import STATION, row, run
from benchmarks.simulated import new_station, rig_of
from drivers.protocols import Exposure

PASSES = ("gray", "color", "specular", "focus")


def cpu_s(call, *arguments, **options):
    started = time.process_time()
    call(*arguments, **options)
    return time.process_time() - started


def frames_of(folder, passes=PASSES):
    return [path for pass_ in passes for path in folder.glob(f"scenes/a/{pass_}/*/*/*.dng")]


def hash_all(paths):
    for path in paths:
        hashlib.sha256(path.read_bytes()).digest()


def unpack_all(paths):
    for path in paths:
        with rawpy.imread(io.BytesIO(path.read_bytes())) as raw:
            raw.unpack()


def render(station, frames):
    rig = rig_of(station)
    for _ in range(frames):
        rig.expose(Exposure(0.5, 16, 200))


def steps(station, scratch):
    """Each command's words, its Python call, and what the least possible work for it is."""
    folder = station.folder
    for pass_ in PASSES:
        yield (
            ("sweep", folder, "a", "--pass", pass_, "--yes"),
            lambda pass_=pass_: station.sweep("a", pass_, yes=True),
            ("simulating the frames", lambda pass_=pass_: render(station, len(frames_of(folder, [pass_])))),
        )
    hashing, unpacking = (
        ("hashing", lambda: hash_all(frames_of(folder))),
        ("unpacking", lambda: unpack_all(frames_of(folder))),
    )
    yield ("status", folder), station.status, None
    yield ("verify", folder), station.verify, hashing
    yield ("backup", folder, scratch / "copy"), lambda: station.backup(scratch / "copy"), hashing
    shutil.rmtree(station.dataset.derived)
    yield ("check", folder, "a"), lambda: station.check("a"), unpacking
    yield ("truth", folder), station.truth, unpacking
    exported = ("hashing its files", lambda: hash_all((scratch / "export").rglob("*.tif")))
    yield ("export", folder, scratch / "export"), lambda: station.export(scratch / "export"), exported
    yield ("approve", folder, "a"), lambda: station.approve("a"), unpacking
    take = folder / "scenes/a/gray/take-01"
    yield (
        ("import", folder, "b", "--pass", "gray", take),
        lambda: station.import_pass("b", "gray", take),
        ("unpacking", lambda: unpack_all(frames_of(folder, ["gray"]))),
    )
    yield ("run", folder, "b", "--yes"), lambda: station.run("b", yes=True), None


def main():
    warnings.simplefilter("ignore", Note)  # on the sidecars beside the frames that are imported
    with tempfile.TemporaryDirectory() as name:
        warm, typed, called = (new_station(Path(name, part, "data")) for part in ("warm", "typed", "called"))
        for _, call, _ in steps(warm, Path(name, "warm")):  # so that no Python call pays for an import
            call()
        both = zip(steps(typed, Path(name, "typed")), steps(called, Path(name, "called")), strict=True)
        for (words, _, _), (_, call, floor) in both:
            text = f"{run(STATION, *words).cpu_s:.2f} CPU s; from Python {(own := cpu_s(call)):.2f}"
            text += f", {own / cpu_s(floor[1]):.1f}x {floor[0]}" if floor else ""
            row(f"`{words[0]}`{f', {words[4]} pass' if words[0] == 'sweep' else ''}, 640x426 scene", text)
        for what, call in (
            ("Showing a frame", lambda: called.look("a", "gray", "OB", 0)),
            ("Showing a shot", lambda: called.look("a", "gray", "OB")),
            ("Opening the mask", lambda: called.objects("a")),
            ("Selecting an object by GrabCut", lambda: called.select_object("a", (0.33, 0.45, 0.33, 0.45))),
        ):
            row(f"{what}, 640x426 scene", f"{cpu_s(call):.2f} CPU s from Python")


if __name__ == "__main__":
    main()
