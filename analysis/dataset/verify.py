"""Checking every stored file against its checksum and its plan."""

from dataclasses import dataclass
from pathlib import Path

from analysis.dataset.dataset import Dataset
from analysis.dataset.records import PASSES, Step
from analysis.dataset.scene import Scene
from analysis.dataset.take import Take
from analysis.errors import FileError
from analysis.parallel import threaded_map
from analysis.progress import Progress, silent


@dataclass(frozen=True)
class Verification:
    files: int
    problems: list[str]


def verify(dataset: Dataset, progress: Progress = silent) -> Verification:
    problems: list[str] = []
    expected: list[tuple[Take, Step]] = []
    for scene in dataset.scenes():
        try:
            expected += _expected_frames(scene)
        except FileError as error:
            problems.append(error.cause)
    try:
        dataset.setups()
    except FileError as error:
        problems.append(error.cause)
    for done, problem in enumerate(threaded_map(lambda pair: _problem_with(*pair), expected), start=1):
        progress("Verifying", done, len(expected))
        problems += [problem] if problem else []
    return Verification(len(expected), problems)


def gray_is_intact(scene: Scene) -> bool:
    frames = [(take, step) for take in scene.accepted_takes("gray") for step in take.plan.steps]
    return not any(threaded_map(lambda pair: _problem_with(*pair), frames))


def _expected_frames(scene: Scene) -> list[tuple[Take, Step]]:
    """Every step of an accepted take, and the committed steps of the other takes."""
    expected = []
    for pass_ in PASSES:
        accepted: set[Path] = {scene.folder / pass_ / name for name in scene.record.accepted.get(pass_, ())}
        holding_frames = {path.parents[1] for path in (scene.folder / pass_).glob("take-*/*/[0-9]*.json")}
        for take in map(Take, sorted(accepted | holding_frames)):
            skipped = set() if take.folder in accepted else set(take.missing_steps())
            expected += [(take, step) for step in take.plan.steps if step not in skipped]
    return expected


def _problem_with(take: Take, step: Step) -> str | None:
    frame = take.frame(step)
    try:
        size = len(frame.read())
    except FileError as error:
        return error.cause
    if frame.sidecar.requested != step or frame.sidecar.bytes != size:
        return f"{frame.sidecar_path} disagrees with its frame or with {take.plan_path}."
    return None
