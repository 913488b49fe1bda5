"""The public datasets: MIT, Sintel, Intrinsic Images in the Wild and the two-illuminant laboratory scenes."""

import re
from collections.abc import Iterable
from functools import partial
from pathlib import Path

import numpy as np
from natsort import natsorted

from analysis import files, images
from analysis.arrays import Plane
from analysis.benchmark.suite import (
    SAINI_TABLE,
    Case,
    Column,
    Sample,
    Suite,
    colour_columns,
    file_stamp,
    layer_columns,
)
from analysis.decompose.method import Inputs
from analysis.decompose.scores import ILLUMINATION
from analysis.errors import FileError
from analysis.judgements import read_judgements

_read_linear = partial(images.read_image, linear=True)
_DPT_TAG = b"PIEH"


def mit(folder: Path) -> Suite:
    """The depth that comes with some copies is from photometric stereo, so methods are not given it."""
    cases = [
        Case(
            each.name,
            each.name,
            partial(_read_masked, each, "diffuse.png", _mit_truth(each)),
            file_stamp(sorted(each.glob("*.png"))),
            read_lightings=tuple(
                partial(_read_linear, path) for path in sorted(each.glob("light[0-9]*.png"))
            ),
        )
        for each in _folders_with(folder, "diffuse.png")
    ]
    tables = {
        "Grosse's LMSE (gray layers, 20x20 windows)": layer_columns("grosse-lmse"),
        "Whole-object error (one scale, in colour)": layer_columns("whole-mse"),
        "Colour": colour_columns(),
    }
    return Suite("MIT intrinsic images", cases, tables, "mask.png", "linear RGB, as stored")


def _mit_truth(folder: Path) -> dict[str, str]:
    """Barron and Malik's relit copies have coloured shading."""
    coloured = (folder / "shading_color.png").exists()
    return {"reflectance": "reflectance.png", "shading": "shading_color.png" if coloured else "shading.png"}


def iiw(folder: Path) -> Suite:
    """`<id>.png` beside `<id>.json`."""
    patterns = ("*.json", "data/*.json", "iiw-dataset/data/*.json")
    found = [path for pattern in patterns for path in _visible(folder.glob(pattern))]
    found = [path for path in found if path.with_suffix(".png").is_file()]
    if not any(b"intrinsic_comparisons" in files.read_bytes(path) for path in found[:10]):
        found = []
    cases = [
        Case(path.stem, path.stem, partial(_read_judged, path), file_stamp([path, path.with_suffix(".png")]))
        for path in found
    ]
    tables = {"Disagreement with people's judgements": [Column("whdr", "reflectance", "whdr")]}
    colour_space = "sRGB files, decoded for the methods"
    return Suite(
        "Intrinsic Images in the Wild", cases, tables, "none", colour_space, truth="human judgements"
    )


def two_illuminant(folder: Path) -> Suite:
    cases = [
        Case(
            each.name,
            each.name.rsplit("_", 2)[0],
            partial(_read_masked, each, "image.png", {ILLUMINATION: "illuminant.png"}),
            file_stamp(sorted(each.glob("*.png"))),
        )
        for each in _folders_with(folder, "illuminant.png")
    ]
    tables = {"Light colour": [Column("angular, degrees", ILLUMINATION, "angular")]}
    return Suite("Two-illuminant scenes", cases, tables, "mask.png", "linear RGB, as stored")


def sintel(folder: Path) -> Suite:
    """Either a folder for each frame, or the published `training/<pass>/<shot>/frame_NNNN.png`."""
    cases = [
        _sintel_case(
            each.name, *(each / name for name in ("clean.png", "albedo.png", "shading.png", "depth.npz"))
        )
        for each in _folders_with(folder, "clean.png")
    ]
    root = folder / "training" if (folder / "training").is_dir() else folder
    for clean in _visible(root.glob("clean/*/*.png")):
        shot, number = clean.parent.name, re.sub(r".*_", "", clean.stem)
        others = [
            next(
                (root / kind / shot).glob(f"[!.]*_{number}{suffix}"),
                root / kind / shot / (clean.stem + suffix),
            )
            for kind, suffix in (("albedo", ".png"), ("shading", ".png"), ("depth", ".dpt"))
        ]
        cases.append(_sintel_case(f"{shot}/{clean.stem}", clean, *others))
    colour_space = "sRGB files, decoded for the methods; layers encoded again for scoring"
    return Suite("MPI Sintel", cases, SAINI_TABLE, "none", colour_space, simulated=True)


def _sintel_case(name: str, clean: Path, albedo: Path, shading: Path, depth: Path) -> Case:
    read_depth = _read_dpt if depth.suffix == ".dpt" else images.read_depth
    return Case(
        name,
        name.partition("/")[0],
        partial(_read_frame, clean, albedo, shading),
        file_stamp([clean, albedo, shading, depth]),
        read_depth=partial(read_depth, depth) if depth.exists() else None,
    )


def _folders_with(folder: Path, name: str) -> list[Path]:
    """The folder itself, or those in it, or those in the `data` folder of MIT's archive."""
    patterns = (name, f"*/{name}", f"data/*/{name}", f"MIT-intrinsic/data/*/{name}")
    return [path.parent for pattern in patterns for path in _visible(folder.glob(pattern))]


def _visible(paths: Iterable[Path]) -> list[Path]:
    return natsorted((path for path in paths if not path.name.startswith(".")), key=str)


def _read_masked(folder: Path, image: str, truth: dict[str, str]) -> Sample:
    inputs = Inputs(_read_linear(folder / image), images.read_mask(folder / "mask.png"))
    return Sample(inputs, {layer: _read_linear(folder / name) for layer, name in truth.items()})


def _read_judged(path: Path) -> Sample:
    return Sample(Inputs(images.read_image(path.with_suffix(".png"))), {}, read_judgements(path))


def _read_frame(clean: Path, albedo: Path, shading: Path) -> Sample:
    truth = {"reflectance": images.read_image(albedo), "shading": images.read_image(shading)}
    return Sample(Inputs(images.read_image(clean)), truth)


def _read_dpt(path: Path) -> Plane:
    """Sintel's depth format: a tag, the width and the height, then float32 rows."""
    data = files.read_bytes(path)
    columns, rows = (int.from_bytes(data[start : start + 4], "little") for start in (4, 8))
    if data[:4] != _DPT_TAG or len(data) != 12 + 4 * rows * columns:
        raise FileError(f"{path} is not a whole Sintel depth file.")
    return np.frombuffer(data, "<f4", offset=12).reshape(rows, columns).copy()
