"""The methods in a benchmark: built-in ones, and anyone else's as a function, a command or a folder."""

import inspect
import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from analysis import files, images
from analysis.benchmark.suite import EXTRAS, UNSTATED, file_stamp
from analysis.decompose import outside
from analysis.decompose.method import Decomposition, Inputs
from analysis.decompose.registry import METHODS, Need, method_name
from analysis.decompose.returned import NAMES, as_decomposition
from analysis.decompose.run import decompose
from analysis.errors import FileError, InputError
from analysis.images import srgb
from analysis.images.folders import picture_named

_PACKAGE = Path(__file__).parents[1]


@dataclass(frozen=True)
class Entrant:
    name: str
    run: Callable[[str, Inputs], Any]
    """Takes the case's name and its inputs; gives what `as_decomposition` takes."""

    source: str
    stamp: str
    """Changes when the method does, so that kept results are not mistaken for new ones."""

    needs: Need | None = None
    takes: tuple[str, ...] | None = ()
    """Which of the `EXTRAS` it is handed. With None it gets them all, and the tables say which it read."""

    prepare: Callable[[], object] = lambda: None
    """Loads it, once in each worker and outside the timing."""

    def given(self, *extras: str) -> "Entrant":
        """The same, known to use the image and only these of `depth` and `lightings`."""
        if unknown := set(extras) - {"image", *EXTRAS}:
            raise InputError(
                f"{self.name} cannot be given {min(unknown)!r}.", "Name image, depth or lightings."
            )
        takes = tuple(each for each in EXTRAS if each in extras or each == self.needs)
        return replace(self, takes=takes, stamp=self.stamp + repr(takes))

    def prepared(self) -> "Entrant":
        self.prepare()
        return self


def named(text: str) -> Entrant:
    """A built-in method, or anyone's by its address."""
    name = method_name(text)
    if name not in METHODS:
        return from_function(name, name)
    entry = METHODS[name]
    takes = () if entry.needs is None else ("lightings" if entry.needs == "lightings" else "depth",)
    code = (path for part in ("decompose", "focus", "sparse") for path in _PACKAGE.glob(f"{part}/**/*"))
    stamp = file_stamp(sorted(path for path in code if path.parent.name != "__pycache__"))
    return Entrant(name, partial(_run_built_in, name), "built in", stamp, entry.needs, takes, entry.load)


def from_function(name: str, function: Callable[[Inputs], Any] | str, needs: Need | None = None) -> Entrant:
    """A function of `Inputs`, or the address of one, which then only the workers load."""
    if isinstance(function, str):
        file, (place, _, attribute) = outside.source_file(function), function.rpartition(":")
        address, text = f"{file if place.endswith('.py') else place}:{attribute}", b""
        with suppress(OSError):
            text = file.read_bytes()
        used = [file, *sorted(path for path in file.parent.glob("*.py") if os.fsencode(path.stem) in text)]
        load = partial(outside.load, address)
        return Entrant(
            name, lambda _, inputs: load()(inputs), function, address + file_stamp(used), needs, None, load
        )
    code = getattr(inspect.unwrap(function), "__code__", None)
    stamp = files.checksum(_pickled(name, function)) + file_stamp([Path(code.co_filename)] if code else [])
    return Entrant(name, lambda _, inputs: function(inputs), "function", stamp, needs, None)


def _run_built_in(method: str, case: str, inputs: Inputs) -> Decomposition:
    return decompose(inputs, method)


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
    needs: Need | None = "depth" if "{depth}" in template else None
    return Entrant(name, run, template, stamp, needs, (needs,) if needs else ())


def from_folder(name: str, folder: Path, *, linear: bool = False) -> Entrant:
    """Results made elsewhere: `<folder>/<case>/reflectance.tif`, and perhaps `shading` and `residual`."""
    if not folder.is_dir():
        raise InputError(f"The results of {name} should be in {folder}, which is not a folder.")
    root = folder.absolute()
    stamp = repr((root, linear)) + file_stamp(sorted(root.rglob("*")))
    return Entrant(
        name,
        lambda case, inputs: _read_layers(root / case, inputs, linear),
        str(folder),
        stamp,
        None,
        (UNSTATED,),
    )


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
    paths = {name: path for name, stems in NAMES.items() if (path := picture_named(folder, *stems))}
    if not paths:
        raise FileError(
            f"There is no reflectance.tif, albedo.png or other picture of such a name in {folder}."
        )
    return as_decomposition(
        {name: images.read_image(path, linear=linear) for name, path in paths.items()}, inputs
    )
