"""A scene's own mask of the objects, with a label for each and its approval.

In `objects.png`, object n has the value 256 - n, so that any program reads the file as a plain mask.
"""

from collections.abc import Sequence

import numpy as np

from analysis import files, images
from analysis.arrays import Array
from analysis.dataset import Scene
from analysis.dataset.holdings import present_entry
from analysis.dataset.records import Outlining, checked_text
from analysis.dataset.transfer import Receiver
from analysis.errors import InputError
from analysis.truth.labels import MAX_OBJECTS


def save_outlines(
    scene: Scene, labels: Array, names: Sequence[str], shape: tuple[int, int], *, approved: bool
) -> None:
    """The caller holds the lock. A mask that was drawn elsewhere moves to `replaced/`."""
    _require_sound(labels, names, shape)
    scene.refuse_altered_records()
    data = images.encode(np.negative(labels.astype(np.uint8)), ".png")
    before, path = scene.own_objects_mask, scene.folder / "objects.png"
    foreign = before.exists() and scene.outlining is None
    scene.add_history(
        outlinings=Outlining(sha256=files.checksum(data), names=tuple(names), approved=approved)
    )
    if foreign:
        Receiver(scene.dataset.folder).retire(before)
    scene.inventory.give_up([before])  # or a kill from here on would make it look damaged
    files.write_bytes(path, data, durable=True)
    scene.inventory.enter({path: present_entry(scene.folder, path.name, {})})


def _require_sound(labels: Array, names: Sequence[str], shape: tuple[int, int]) -> None:
    if labels.shape != shape or labels.dtype.kind not in "biu":
        raise InputError(f"The labels must be whole numbers in the frames' shape, {shape}.")
    if not labels.any():
        raise InputError("The mask is empty.", "Mark at least one object.")
    if labels.min() < 0 or labels.max() > len(names) or len(names) > MAX_OBJECTS:
        raise InputError(f"Labels run from 1 to the number of names, which is at most {MAX_OBJECTS}.")
    for name in names:
        checked_text(name, "An object's name")
