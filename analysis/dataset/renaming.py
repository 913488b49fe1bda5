"""Renaming a scene, and removing an empty one. The caller holds the lock; a kill at any point loses nothing."""

import shutil
from contextlib import suppress

from analysis.dataset.records import Renaming
from analysis.dataset.scene import Scene, checked_scene_name, folded
from analysis.dataset.transfer import Receiver
from analysis.errors import InputError
from analysis.remedies import Task, Text


def rename_scene(scene: Scene, text: str) -> Scene:
    name, dataset = checked_scene_name(text), scene.dataset
    if name == scene.name:
        return scene
    others = {other.name for other in dataset.scenes()} | set(dataset.inventory.listing().scenes)
    for other in others - {scene.name}:
        if folded(other) == folded(name):
            raise InputError(f"There is a scene {other!r} already.", "Choose another name.")
    scene.add_history(renamings=Renaming(former_name=scene.name))
    renamed = scene.moved_to(name)
    if folded(name) != folded(scene.name):  # on some disks the two are one folder
        shutil.rmtree(renamed.derived, ignore_errors=True)
    with suppress(OSError):
        scene.derived.rename(renamed.derived)
    return renamed


def remove_scene(scene: Scene) -> None:
    """Its notes go to `replaced/`."""
    if any(scene.folder.glob("*/take-*/*/*")) or any(scene.record.accepted.values()):
        raise InputError(
            f"{scene.name} holds frames, and nothing captured is ever deleted.",
            Text("Give it up with ", Task.ABANDON, "."),
        )
    scene.dataset.inventory.give_up([scene.folder])
    Receiver(scene.dataset.folder).retire(scene.folder)
    shutil.rmtree(scene.derived, ignore_errors=True)
