"""OpenEXR, by its own library."""

from pathlib import Path
from typing import Any

import numpy as np
import OpenEXR

from analysis.errors import InputError
from analysis.images.colour import made_profile
from analysis.images.picture import Header, Page, Picture, unreadable
from analysis.notes import note


def header(path: Path) -> Header:
    with path.open("rb") as file, OpenEXR.File(file, header_only=True) as exr:
        fields = exr.header()
        columns, rows = np.max([_size(fields[window]) for window in ("dataWindow", "displayWindow")], axis=0)
        return Header(int(columns), int(rows), 4 * len(fields["channels"]) + 32, len(exr.parts))


def decode(source: Page, mapped: bool) -> Picture:
    with source.path.open("rb") as file, OpenEXR.File(file, separate_channels=True) as exr:
        if len(exr.parts) <= (source.index or 0):
            raise unreadable(source.path)
        fields = dict(exr.header(source.index or 0))
        channels = {name: channel.pixels for name, channel in exr.channels(source.index or 0).items()}
    names = _colour_channels(list(channels), source)
    alpha = names[0].removesuffix(names[0].rpartition(".")[2]) + "A"
    if others := sorted(channels.keys() - {*names, alpha}):
        note(f"Of {source}, {', '.join(names)} are read, and not {', '.join(others)}.")
    planes = [_as_displayed(channels[name], fields) for name in names]
    colours = fields.get("chromaticities")
    return Picture(
        str(source),
        planes[0] if len(planes) == 1 else np.dstack(planes),
        _as_displayed(channels[alpha], fields) if alpha in channels and alpha not in names else None,
        made_profile(colours[:6], colours[6:], gamma=1.0) if colours else None,
    )


def _colour_channels(names: list[str], source: Page) -> list[str]:
    """R, G and B, bare or of the one layer that has them; or else the one channel that there is."""
    layers = [name[:-1] for name in names if name.rpartition(".")[2] == "R"]
    layers = [layer for layer in layers if {layer + "G", layer + "B"} <= set(names)]
    if "" in layers or len(layers) == 1:
        return [min(layers) + colour for colour in "RGB"]
    single = [name for name in names if name.rpartition(".")[2] != "A"] or names
    if len(single) != 1:
        raise InputError(
            f"Cannot tell which channels of {source} are meant: {', '.join(names)}.",
            "Save the one layer as a file of its own.",
        )
    return single


def _size(window: Any) -> Any:
    return np.subtract(window[1], window[0], dtype=np.int64) + 1


def _as_displayed(plane: Any, fields: dict[str, Any]) -> Any:
    """A renderer may store only the part that holds something, or more than the frame."""
    (first, last), (frame_first, frame_last) = fields["dataWindow"], fields["displayWindow"]
    before, after = np.subtract(first, frame_first)[::-1], np.subtract(frame_last, last)[::-1]
    if not (before.any() or after.any()):
        return plane
    shown = np.zeros(_size(fields["displayWindow"])[::-1], plane.dtype)
    part = plane[max(-before[0], 0) :, max(-before[1], 0) :]
    target = shown[max(before[0], 0) :, max(before[1], 0) :][: len(part), : part.shape[1]]
    target[:] = part[: len(target), : target.shape[1]]
    return shown
