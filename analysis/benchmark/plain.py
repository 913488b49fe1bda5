"""A plain folder of inputs with their true albedo, and perhaps shading, mask and depth."""

import re
from collections import defaultdict
from functools import partial
from pathlib import Path

from natsort import natsorted

from analysis import images
from analysis.benchmark.suite import Case, Sample, Suite, colour_columns, file_stamp, layer_columns
from analysis.decompose.method import Inputs
from analysis.decompose.scores import DISPLAY_METRICS, LAYERS
from analysis.errors import InputError
from analysis.images.folders import is_layer, most_exact

_ROLES = {"input": "input", "image": "input", "rgb": "input", "albedo": "reflectance"} | {
    role: role for role in (*LAYERS, "mask", "depth")
}
_ROLE = f"({'|'.join(_ROLES)})s?"
_DEEPEST = 4


def plain(folder: Path, *, linear: bool = False) -> Suite:
    """`<case>/albedo.png`, `albedo/<case>.png` or `<case>_albedo.png`, and the other files likewise."""
    found = _files_by_case(folder)
    whole = {name: own for name, own in found.items() if own.keys() >= {"input", "reflectance"}}
    notes = [
        f"{name} is left out: it has no {'albedo' if 'input' in own else 'input'}."
        for name, own in found.items()
        if name not in whole
    ]
    unshaded = [name for name, own in whole.items() if "shading" not in own]
    if 0 < len(unshaded) < len(whole):
        notes.append(f"Shading is not scored, since {unshaded[0]} has none.")
    layers = LAYERS[:1] if unshaded else LAYERS
    parents = {name.rpartition("/")[0] for name in whole}
    cases = [
        Case(
            name,
            name.rpartition("/")[0] if len(parents) > 1 and "" not in parents else name,
            partial(_read, own, layers, linear),
            file_stamp(own.values()) + repr((layers, linear)),
            read_depth=partial(images.read_depth, own["depth"]) if "depth" in own else None,
        )
        for name, own in whole.items()
    ]
    tables = {
        "Grosse's LMSE and the whole-object error": layer_columns("grosse-lmse", "whole-mse", layers=layers),
        "Chen and Koltun's measures (sRGB-encoded layers)": layer_columns(*DISPLAY_METRICS, layers=layers),
        "PSNR in decibels (higher is better)": layer_columns("psnr", layers=LAYERS[:1])
        + layer_columns("si-psnr", layers=layers),
        "Colour": colour_columns(layers),
    }
    colour_space = "linear RGB, as stored" if linear else "integer files decoded as sRGB, float files linear"
    return Suite("Plain folder", cases, tables, "the mask, if there is one", colour_space, notes=tuple(notes))


def _files_by_case(folder: Path) -> dict[str, dict[str, Path]]:
    paths = [path for depth in range(1, _DEEPEST + 1) for path in folder.glob("/".join(["[!.]*"] * depth))]
    stems = defaultdict(list)
    for path in natsorted((path for path in paths if is_layer(path) and path.is_file()), key=str):
        stems[path.with_suffix("")].append(path)
    roles = {stem: _role(stem.relative_to(folder)) for stem in stems}
    albedos = {found[0] for found in roles.values() if found and found[1] == "reflectance"}
    inputs = {found[0] for found in roles.values() if found and found[1] == "input"}
    by_case: dict[str, dict[str, Path]] = defaultdict(dict)
    for stem, found in roles.items():
        name, role = found or (stem.relative_to(folder).as_posix(), "input")  # cup.png beside cup_albedo.png
        if found or (name in albedos and name not in inputs):
            own, path = by_case[name or folder.name], most_exact(stems[stem])
            if own.setdefault(role, path) != path:
                raise InputError(f"{own[role]} and {path} may each be the {role} of one case.", "Keep one.")
    return by_case


def _role(stem: Path) -> tuple[str, str] | None:
    """The case's name, which is what remains of the path without the words that give the role."""
    *folders, name = stem.parts
    words = [match[1] for part in folders if (match := re.fullmatch(_ROLE, part, re.IGNORECASE))]
    folders = [part for part in folders if not re.fullmatch(_ROLE, part, re.IGNORECASE)]
    if match := re.fullmatch(rf"(?:(.*)[_. -])?{_ROLE}", name, re.IGNORECASE):
        name, words = match[1], [*words, match[2]]
    return ("/".join(filter(None, (*folders, name))), _ROLES[words[-1].lower()]) if words else None


def _read(own: dict[str, Path], layers: tuple[str, ...], linear: bool) -> Sample:
    picture = images.read_picture(own["input"], working_bytes=60)
    mask = images.read_drawn_mask(own["mask"]) if "mask" in own else picture.visible
    truth = {layer: images.read_image(own[layer], linear=linear) for layer in layers}
    return Sample(Inputs(picture.image(linear=linear), mask), truth)
