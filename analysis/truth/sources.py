"""Frames are checked as they are read. The records that say which of them count, and how, are checked here."""

from analysis.dataset import Scene
from analysis.dataset.holdings import survey_dataset, survey_scene
from analysis.dataset.inventory import MEND
from analysis.dataset.records import PASSES
from analysis.errors import FileError


def require_sound_records(scene: Scene) -> None:
    """One wrong bit in a record that still reads could publish an abandoned take, or shift all depth.

    A mask or a calibration that is gone is no obstacle: the truth says that it was built without.
    """
    own, shared = survey_scene(scene, {}), survey_dataset(scene.dataset, {})
    takes = tuple(f"{pass_}/{take.name}/" for pass_ in PASSES for take in scene.accepted_takes(pass_))
    for held in (own, shared):
        for name in sorted(held.problems.keys() & held.listed.keys(), key=lambda name: name.count("/")):
            role = held.roles[name]
            unused = held is own and "/" in name and not name.startswith(takes)
            removed = role in ("edited", "replaceable") and not (held.folder / name).exists()
            if role != "frame" and not (unused or removed):
                raise FileError(held.problems[name], MEND)
