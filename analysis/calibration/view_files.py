"""Checkerboard images as people name them, sorted into views and cameras."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from natsort import natsorted

from analysis import images, raw
from analysis.arrays import Plane
from analysis.calibration.board import Board
from analysis.calibration.cameras import LEAST_VIEWS, fit_cameras
from analysis.calibration.corners import guess_corners
from analysis.calibration.identity import raw_header
from analysis.calibration.records import CameraCalibration, Lens
from analysis.calibration.views import View, find_board
from analysis.errors import InputError, QualityError
from analysis.images import folders
from analysis.notes import note
from analysis.progress import Progress, silent
from analysis.raw.mosaic import read_noted_mosaic
from analysis.remedies import Argument, Text
from analysis.workers.parallel import threaded_map

FACTORY_NAME = "factory.json"
"""The depth camera's own intrinsics, where they lie beside its images."""
COLOR, INFRARED, DEPTH = range(3)
_KINDS = {"depth": DEPTH, "ir": INFRARED, "infrared": INFRARED} | dict.fromkeys(
    ("color", "colour", "rgb", "grey", "gray", "nikon"), COLOR
)
_SIDES = {"left": COLOR, "l": COLOR, "right": INFRARED, "r": INFRARED}
_CAMERA_WORD = re.compile(r"(?<![a-z])cam(?:era)?[-_ ]?(\d{1,2}(?!\d)|[a-z](?![a-z]))", re.IGNORECASE)
_VIEWS_TO_GUESS_FROM = 12
_BYTES_PER_PIXEL = 30


def calibrate_from_files(
    paths: Sequence[Path], board: Board, progress: Progress = silent
) -> CameraCalibration:
    """Calibrate one camera or two from images or folders of them, paired by `sort_into_views`."""
    groups = sort_into_views(paths)
    colour_files = [group[COLOR] for group in groups.values() if COLOR in group]
    images.require_memory(colour_files[0], _BYTES_PER_PIXEL)
    headers = [raw_header(path) for path in colour_files if images.is_raw(path)]
    if len(models := {camera.model for camera, _ in headers}) > 1:
        raise InputError(f"The files come from several cameras: {', '.join(sorted(models))}.")
    flip = max((flip for _, flip in headers), key=[flip for _, flip in headers].count, default=0)
    spread = colour_files[:: 1 + len(colour_files) // (_VIEWS_TO_GUESS_FROM + 1)]
    corners = board.corners or guess_corners(read_gray(path, flip) for path in spread)
    if corners is None:
        raise QualityError(
            "No checkerboard was found in these images.",
            Text("If there is one, give its size, as in ", Argument("board", "9x6"), "."),
        )
    views = []
    for view in threaded_map(lambda name: read_view(name, groups[name], corners, flip), groups):
        views.append(view)
        progress("Finding the board", len(views), len(groups))
    beside = [group[INFRARED].with_name(FACTORY_NAME) for group in groups.values() if INFRARED in group]
    factory = Lens.load(beside[0]) if beside and beside[0].exists() else None
    return fit_cameras(views, corners, board.square_mm, model=min(models, default=""), factory=factory)


def read_view(name: str, group: dict[int, Path], corners: tuple[int, int], flip: int) -> View:
    shots = {}
    for camera in sorted(group.keys() - {DEPTH}):
        gray = read_gray(group[camera], flip)
        depth_mm = images.read_depth(group[DEPTH]) if camera == INFRARED and DEPTH in group else None
        if depth_mm is not None and depth_mm.shape != gray.shape:
            raise InputError(f"{group[DEPTH]} and {group[camera]} differ in size.", "Use unregistered depth.")
        named_alike = len({path.name for path in group.values()}) < len(group)
        label = "/".join(group[camera].parts[-1 - named_alike :])
        shots[camera] = find_board(label, gray, corners, depth_mm)
    return View(name, shots)


def read_gray(path: Path, flip: int) -> Plane:
    """The stored brightness. RAW files are all turned by `flip`, whatever a tilt sensor wrote into each."""
    stored = (
        raw.average([read_noted_mosaic(path)], flip).image()
        if images.is_raw(path)
        else images.read_stored(path)
    )
    values = np.nan_to_num(images.unit_range(stored), copy=False, posinf=0, neginf=0)
    return values if values.ndim == 2 else np.asarray(cv2.cvtColor(values, cv2.COLOR_RGB2GRAY))


def sort_into_views(paths: Sequence[Path]) -> dict[str, dict[int, Path]]:
    """For each view's name, its files by `COLOR`, `INFRARED` and `DEPTH`.

    A word in a file's name or in its folder's tells the camera, and the numbers in its name the view.
    """
    found = list(dict.fromkeys(file for path in paths for file in _images_under(path)))
    by_role: dict[int, list[Path]] = defaultdict(list)
    numbered = _numbered_cameras(found)
    for path, role in zip(found, numbered or _roles(found), strict=True):
        by_role[role].append(path)
    if not by_role.keys() - {DEPTH}:
        raise InputError("These are depth maps only.", "Add the colour and infrared images of the board.")
    if not (COLOR in by_role and INFRARED in by_role):
        alone = by_role.get(COLOR) or by_role[INFRARED]
        folders.note_passed_over(by_role[DEPTH], "depth serves only beside colour and infrared images")
        _note_two_series(alone)
        return {str(path): {COLOR: path} for path in alone}
    keyed = {
        role: {_view_name(path, bool(numbered)): path for path in group} for role, group in by_role.items()
    }
    unique = all(len(keyed[role]) == len(group) for role, group in by_role.items())
    if not (unique and keyed[COLOR].keys() & keyed[INFRARED].keys()):
        if len({len(group) for group in by_role.values()}) > 1:
            raise InputError(
                "Cannot tell which images were taken together: their numbers and their counts differ.",
                "Name each view's files alike, as in 01_color.nef and 01_ir.png.",
            )
        keyed = {
            role: {f"{n + 1}": path for n, path in enumerate(natsorted(group))}
            for role, group in by_role.items()
        }
    names = natsorted(keyed[COLOR].keys() | keyed[INFRARED].keys())
    unpaired = [path for name, path in keyed.get(DEPTH, {}).items() if name not in keyed[INFRARED]]
    folders.note_passed_over(unpaired, "no infrared image has the same number")
    return {name: {role: named[name] for role, named in keyed.items() if name in named} for name in names}


def _images_under(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    inner = natsorted({file.parent for file in path.glob("[!._]*/*") if folders.is_image(file)})
    entries = sorted(set(path.iterdir()) - {path / FACTORY_NAME})
    if inner and not any(map(folders.is_image, entries)):
        folders.note_passed_over([entry for entry in entries if entry not in inner], "no images")
        found = []
    else:  # beside loose images, a folder such as rejected/ is not meant
        inner = [folder for folder in inner if folder.name.lower() in _KINDS | _SIDES]
        found = folders.images_in(path, used_otherwise=[path / FACTORY_NAME, *inner])
    return found + [
        file for folder in inner for file in folders.images_in(folder, used_otherwise=[folder / FACTORY_NAME])
    ]


def _numbered_cameras(paths: list[Path]) -> list[int] | None:
    """The roles of files named like `camera0_12` and `camera1_12`, or in such folders."""
    words = [
        _CAMERA_WORD.search(path.stem) or _CAMERA_WORD.search(path.absolute().parent.name) for path in paths
    ]
    labels = [word[1].lower() for word in words if word]
    cameras = natsorted(set(labels))
    if len(labels) < len(paths) or len(cameras) < 2 or len(paths) < LEAST_VIEWS * len(cameras):
        return None
    if any(_named_role(path, _KINDS) in (INFRARED, DEPTH) for path in paths):
        return None
    if len(cameras) > 2:
        raise InputError(
            f"The names tell of {len(cameras)} cameras: {', '.join(cameras)}.",
            "Give the files of one or two.",
        )
    return [cameras.index(label) for label in labels]


def _note_two_series(paths: list[Path]) -> None:
    """Such as `a_01` and `b_01`, which may be two cameras or two sittings."""
    parts = [re.findall(r"\d+|[^\W\d_]+", path.stem.lower()) for path in paths]
    for place in range(min(map(len, parts))):
        series = sorted({each[place] for each in parts})
        rests = Counter((*each[:place], *each[place + 1 :]) for each in parts)
        if len(series) == 2 and sum(count == 2 for count in rests.values()) >= max(
            LEAST_VIEWS, len(rests) / 2
        ):
            note(
                f"The names come in pairs, with '{series[0]}' and '{series[1]}', which suggests two cameras. All are "
                "fitted as one. For two, call them left and right, or put each camera's files in a folder of its own."
            )


def _roles(paths: list[Path]) -> list[int]:
    kinds = [COLOR if images.is_raw(path) else _named_role(path, _KINDS) for path in paths]
    if INFRARED in kinds:
        return [kind or COLOR for kind in kinds]
    sides = [_named_role(path, _SIDES) for path in paths]
    if None not in sides:
        return [side or COLOR for side in sides]
    parents = Counter(path.parent for path in paths)
    if DEPTH not in kinds and len(parents) == 2 and set(Counter(map(_view_name, paths)).values()) == {2}:
        return [list(parents).index(path.parent) for path in paths]  # such as a/ and b/
    return [kind or COLOR for kind in kinds]


def _named_role(path: Path, roles: dict[str, int]) -> int | None:
    for name in (path.stem, path.absolute().parent.name):
        words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]
        if named := [roles[word] for word in words if word in roles]:
            return named[-1]
    return None


def _view_name(path: Path, names_camera: bool = False) -> str:
    stem = _CAMERA_WORD.sub("", path.stem) if names_camera else path.stem
    return "-".join(str(int(number)) for number in re.findall(r"\d+", stem)) or stem
