"""The methods in a benchmark: built-in ones, and anyone else's as a function, a command or a folder."""

import inspect
import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from analysis import files, images
from analysis.arrays import Image
from analysis.benchmark.suite import file_stamp
from analysis.decompose import outside
from analysis.decompose.method import Decomposition, Inputs
from analysis.decompose.registry import METHODS, Need, method_name
from analysis.decompose.resample import resized
from analysis.decompose.run import decompose
from analysis.errors import FileError, InputError
from analysis.images import srgb
from analysis.images.folders import picture_named

_PACKAGE = Path(__file__).parents[1]


@dataclass(frozen=True)
class Entrant:
    name: str
    run: Callable[[str, Inputs], Any]
    """Takes the case's name and its inputs; gives a `Decomposition` or (reflectance, shading)."""

    source: str
    stamp: str
    """Changes when the method does, so that kept results are not mistaken for new ones."""

    needs: Need | None = None
    takes_lightings: bool = False
    prepare: Callable[[], object] = lambda: None
    """Loads it, once in each worker and outside the timing."""

    def prepared(self) -> "Entrant":
        self.prepare()
        return self


def named(text: str) -> Entrant:
    """A built-in method, or anyone's by its address."""
    name = method_name(text)
    if name not in METHODS:
        return from_function(name, name)
    entry = METHODS[name]
    code = (path for part in ("decompose", "focus", "sparse") for path in _PACKAGE.glob(f"{part}/**/*"))
    stamp = file_stamp(sorted(path for path in code if path.parent.name != "__pycache__"))
    return Entrant(
        name, _runner(name), "built in", stamp, entry.needs, entry.needs == "lightings", entry.load
    )


def from_function(name: str, function: Callable[[Inputs], Any] | str, needs: Need | None = None) -> Entrant:
    """A function of `Inputs`, or the address of one, which then only the workers load."""
    if isinstance(function, str):
        file, (place, _, attribute) = outside.source_file(function), function.rpartition(":")
        address, text = f"{file if place.endswith('.py') else place}:{attribute}", b""
        with suppress(OSError):
            text = file.read_bytes()
        used = [file, *sorted(path for path in file.parent.glob("*.py") if os.fsencode(path.stem) in text)]
        load = partial(outside.load, address)
        return Entrant(name, _runner(address), function, address + file_stamp(used), needs, True, load)
    code = getattr(inspect.unwrap(function), "__code__", None)
    stamp = files.checksum(_pickled(name, function)) + file_stamp([Path(code.co_filename)] if code else [])
    return Entrant(name, lambda _, inputs: function(inputs), "function", stamp, needs, True)


def _runner(method: str) -> Callable[[str, Inputs], Decomposition]:
    return lambda _, inputs: decompose(inputs, method)


def from_command(name: str, template: str, *, linear: bool = False) -> Entrant:
    """A command line with {image} or {image_png}, {output}, and optionally {mask} and {depth}. No shell runs."""
    try:
        words = shlex.split(template)
    except ValueError as error:
        raise InputError(f"Cannot read the command of {name}: {error}.") from error
    if "{output}" not in template or not ("{image}" in template or "{image_png}" in template):
        raise InputError(f"The command of {name} needs {{output}}, and {{image}} or {{image_png}}.")
    if not shutil.which(words[0]):
        raise InputError(f"The command of {name} starts with {words[0]!r}, which is not a program here.")
    stamp = repr((words, linear)) + file_stamp(Path(word) for word in words if len(word) < 250)
    run = partial(_run_command, words, Path.cwd(), linear)
    return Entrant(name, run, template, stamp, "depth" if "{depth}" in template else None)


def from_folder(name: str, folder: Path, *, linear: bool = False) -> Entrant:
    """Results made elsewhere: `<folder>/<case>/reflectance.tif` and `shading.tif`, in any format."""
    if not folder.is_dir():
        raise InputError(f"The results of {name} should be in {folder}, which is not a folder.")
    root = folder.absolute()
    stamp = repr((root, linear)) + file_stamp(sorted(root.rglob("*")))
    return Entrant(name, lambda case, inputs: _read_layers(root / case, inputs, linear), str(folder), stamp)


def outside_entrants(
    functions: Sequence[str], commands: Sequence[str], folders: Sequence[str], *, linear: bool = False
) -> list[Entrant]:
    """Entrants from the `NAME=...` texts of the command line."""

    def split(text: str) -> tuple[str, str]:
        name, _, value = text.partition("=")
        if not (name and value):
            raise InputError(f"{text!r} gives the method no name.", "Write NAME=... .")
        return name, value

    return [
        *(from_function(*split(text)) for text in functions),
        *(from_command(*split(text), linear=linear) for text in commands),
        *(
            from_folder(name, Path(folder).expanduser(), linear=linear)
            for name, folder in map(split, folders)
        ),
    ]


def _pickled(name: str, function: object) -> bytes:
    try:
        return bytes(cloudpickle.dumps(function))
    except Exception as error:
        raise InputError(
            f"{name} cannot be sent to a worker process: {error}.", "Give its address, file.py:function."
        ) from error


def _run_command(words: list[str], folder: Path, linear: bool, case: str, inputs: Inputs) -> Decomposition:
    contents: dict[str, tuple[str, Callable[[], Any]]] = {
        "{image}": ("image.tif", lambda: inputs.image),
        "{image_png}": ("image.png", lambda: images.quantize(srgb.encode(inputs.image), np.uint16)),
        "{mask}": ("mask.png", lambda: _mask_codes(inputs)),
        "{depth}": ("depth.tif", lambda: inputs.depth),
    }
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch, "output")
        output.mkdir()
        words = [word.replace("{output}", str(output)) for word in words]
        for placeholder, (name, content) in contents.items():
            if any(placeholder in word for word in words):
                images.write_image(Path(scratch, name), np.asarray(content()))
                words = [word.replace(placeholder, str(Path(scratch, name))) for word in words]
        done = subprocess.run(
            words, cwd=folder, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, check=False
        )
        if done.returncode:
            last_words = done.stderr.decode(errors="replace").strip()[-300:]
            raise FileError(f"The command ended with status {done.returncode}.", last_words)
        return _read_layers(output, inputs, linear)


def _mask_codes(inputs: Inputs) -> Any:
    return np.uint8(255) * (np.ones(inputs.image.shape[:2], bool) if inputs.mask is None else inputs.mask)


def _read_layers(folder: Path, inputs: Inputs, linear: bool) -> Decomposition:
    rows, columns = inputs.image.shape[:2]

    def read(*stems: str) -> Image:
        path = picture_named(folder, *stems)
        if path is None:
            raise FileError(f"There is no {stems[0]}.tif, .png or other picture of that name in {folder}.")
        layer = images.read_image(path, linear=linear)
        same_view = abs(len(layer) * columns / layer.shape[1] - rows) <= 1 and len(layer) > rows
        return resized(layer, (rows, columns)) if same_view else layer

    return Decomposition(read("reflectance", "albedo"), read("shading"))
