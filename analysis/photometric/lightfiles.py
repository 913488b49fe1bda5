"""Files that list lights: RTI's `.lp`, plain rows of numbers, and our own `lights.json`."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PureWindowsPath

import numpy as np

from analysis import files
from analysis.arrays import Array
from analysis.errors import InputError
from analysis.notes import note
from analysis.photometric.geometry import Camera, Lights

_MOST_BYTES = 1_000_000
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"


def read_lights(path: Path, images: Sequence[str]) -> tuple[Lights, Camera | None]:
    """One light for each image's name. Lights that are named are matched by name, and others taken in order."""
    text = _text(path)
    names, lights, camera = (
        _from_json(path, text) if text.lstrip().startswith("{") else _from_rows(path, text)
    )
    if np.mean(lights.directions[:, 2]) <= 0:
        raise InputError(
            f"The lights of {path} lie behind the scene.",
            "Give x to the right, y up and z towards the camera.",
        )
    order = _order(path, names, images)
    powers = None if lights.powers is None else lights.powers[order]
    return replace(
        lights, directions=lights.directions[order], nearness=lights.nearness[order], powers=powers
    ), camera


def read_intensities(path: Path, count: int) -> Array:
    """(count, 3), from rows of R G B or of one number, in the order of the images."""
    rows = [_fields(line) for line in _lines(_text(path))]
    if len(rows) == 1 and len(rows[0]) == count:
        rows = [[field] for field in rows[0]]
    for number, row in enumerate(rows, 1):
        if len(row) not in (1, 3) or not all(re.fullmatch(_NUMBER, x) and 0 < float(x) < np.inf for x in row):
            raise InputError(f"Row {number} of {path} is neither one positive number nor three.")
    if len(rows) != count:
        raise InputError(f"{path} lists {len(rows)} intensities, but there are {count} images.")
    return np.array([row * (3 // len(row)) for row in rows], float)


def write_lp(path: Path, images: Sequence[str], lights: Lights) -> None:
    rows = (
        f"{name} {x:.6f} {y:.6f} {z:.6f}\n" for name, (x, y, z) in zip(images, lights.directions, strict=True)
    )
    files.write_bytes(path, f"{len(images)}\n{''.join(rows)}".encode(errors="surrogateescape"))


def write_json(path: Path, images: Sequence[str], lights: Lights, camera: Camera, unit: str) -> None:
    assert lights.powers is not None
    rows = zip(images, lights.directions.tolist(), lights.positions(), lights.powers.tolist(), strict=True)
    described = {
        "camera_matrix": camera.matrix.tolist(),
        "unit": unit,
        "origin": lights.origin.tolist(),
        "lights": [dict(zip(("image", "direction", "position", "power"), row, strict=True)) for row in rows],
    }
    files.write_bytes(path, json.dumps(described, indent=1).encode())


def _text(path: Path) -> str:
    if path.is_file() and path.stat().st_size > _MOST_BYTES:
        raise InputError(f"{path} is too large to be a list of lights.")
    data = files.read_bytes(path)
    return data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig", errors="replace")


def _lines(text: str) -> list[str]:
    return [line for line in map(str.strip, text.splitlines()) if line and not line.startswith("#")]


def _fields(line: str) -> list[str]:
    """Commas part the fields, unless spaces or semicolons do and each number has one inside it."""
    spaced = re.split(r"[\s;]+", line)
    if len(spaced) > 1 and not any(field.endswith(",") or field.count(",") > 1 for field in spaced[-3:]):
        return [*spaced[:-3], *(field.replace(",", ".") for field in spaced[-3:])]
    return re.split(r"[\s;,]+", line.rstrip(","))


def _from_rows(path: Path, text: str) -> tuple[list[str], Lights, None]:
    rows = [_fields(line) for line in _lines(text)]
    if rows and len(rows[0]) == 1 and rows[0][0].isdecimal():
        if (stated := int(rows.pop(0)[0])) != len(rows):
            raise InputError(f"{path} says that it lists {stated} lights, but it lists {len(rows)}.")
    elif rows and [field.lower() for field in rows[0][-3:]] == ["x", "y", "z"]:
        rows.pop(0)
    for number, row in enumerate(rows, 1):
        numeric = len(row) >= 3 and all(re.fullmatch(_NUMBER, field) for field in row[-3:])
        if not numeric or not 0 < np.linalg.norm(np.array(row[-3:], float)) < np.inf:
            raise InputError(f"Light {number} of {path} has no direction.", "Each row ends with x, y and z.")
    if not rows:
        raise InputError(f"{path} lists no lights.")
    vectors = np.array([row[-3:] for row in rows], float)
    lengths = np.linalg.norm(vectors, axis=1)
    if lengths.max() > 1.1 * lengths.min():
        note(f"The vectors of {path} differ in length. Only their directions are used.")
    return [" ".join(row[:-3]).strip('"') for row in rows], Lights.distant(vectors), None


def _from_json(path: Path, text: str) -> tuple[list[str], Lights, Camera]:
    try:
        described = json.loads(text)
        (focal_px, _, column), (_, _, row), _ = np.array(described["camera_matrix"], float).tolist()
        origin, listed = np.array(described["origin"], float).reshape(3), described["lights"]
        directions, powers = (
            np.array([x[key] for x in listed], float).reshape(len(listed), 3)
            for key in ("direction", "power")
        )
        distances = np.array(
            [np.linalg.norm(x["position"] - origin) if x["position"] else np.inf for x in listed]
        )
        if not (
            np.isfinite([directions, powers]).all() and powers.min() > 0 < distances.min() and origin[2] < 0
        ):
            raise ValueError("a number is out of range")
        lights = replace(Lights.distant(directions, powers), nearness=1 / distances, origin=origin)
        return [str(x["image"]) for x in listed], lights, Camera(focal_px, (column, row))
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is not a list of lights as this program writes them: {error}.") from error


def _order(path: Path, names: Sequence[str], images: Sequence[str]) -> list[int]:
    """An `.lp` often names another computer's folder, or the JPEG beside a RAW file, so only stems count."""
    listed, given = ([PureWindowsPath(name).stem.casefold() for name in group] for group in (names, images))
    unique = len(set(listed)) == len(listed) and len(set(given)) == len(given)
    if unique and set(given) <= set(listed):
        return [listed.index(stem) for stem in given]
    if unique and set(given) & set(listed):
        missing = next(image for image, stem in zip(images, given, strict=True) if stem not in listed)
        raise InputError(
            f"{path} lists some of the images, but not {missing}.", "Leave it out, or add its light."
        )
    if len(names) != len(images):
        raise InputError(f"{path} lists {len(names)} lights, but there are {len(images)} images.")
    if any(names) and listed != given:
        note(
            f"{path} names other images, so its lights are taken in order: {names[0]} for {images[0]}, and so on."
        )
    return list(range(len(names)))
