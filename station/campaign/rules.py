"""The refusals that protect a campaign's data. Each yields only to an override with a reason."""

from pathlib import Path

from analysis.calibration.store import load_cameras
from analysis.dataset import Dataset, Scene
from analysis.dataset.records import TRUTH_PASSES, Pass, Setup, checked_text
from analysis.errors import InputError, QualityError
from analysis.remedies import Override, Task, Text, joined
from station.operator import Operator

_OVERRIDE = Text(Override())


class Refusal(InputError):
    """Going on would endanger the data. It yields to an override."""

    def __init__(self, cause: str, remedy: str = _OVERRIDE) -> None:
        super().__init__(cause, remedy)


class Misplaced(QualityError):
    """The objects do not stand where they stood in the gray pass. Like a refusal, it yields to an override."""

    def __init__(self, cause: str, remedy: str, picture: Path | None = None) -> None:
        super().__init__(cause, remedy)
        self.picture = picture


def refuse_unless_overridden(
    scene: Scene, refusals: list[str], override: str | None, *, record: bool = True
) -> None:
    if not refusals:
        return
    reason = checked_reason(override, Refusal(joined(" ", refusals)))
    if record:
        scene.add_override(" ".join(refusals), reason)


def checked_reason(override: str | None, refusal: Exception) -> str:
    if override is None:
        raise refusal
    refuse_blank_reason(override)
    return override


def refuse_blank_reason(override: str | None) -> None:
    if override is not None and not override.strip():
        raise InputError("An override needs a reason, which is recorded with the scene.")
    checked_text(override or "", "The override's reason")


def start_setup(dataset: Dataset, reason: str, override: str | None) -> Setup:
    found = setup_change_refusals(dataset, "This") + [
        f"This endangers {lost}." for lost in _unmatched(dataset)
    ]
    if found:
        reason += f" (overridden: {checked_reason(override, Refusal(joined(' ', found)))})"
    return dataset.start_setup(reason)


def refusals(scene: Scene, pass_: Pass, *, on_this_rig: bool = True) -> list[str]:
    """Why this pass should not be added to this scene. Imported files do not depend on the rig's state."""
    found: list[str] = []
    record = scene.record
    if record.abandoned_utc:
        found.append(f"{scene.name} was abandoned.")
    if on_this_rig and pass_ == "gray" and record.painted_utc:
        found.append(
            f"The objects of {scene.name} are painted, so a gray pass would record their colours as shading."
        )
        if not scene.takes("color"):
            found.append(Text("If they are in fact still gray, say so with ", Task.UNPAINT, "."))
    elif on_this_rig and pass_ == "gray" and scene.never_painted:
        found.append(f"{scene.name} began with its color pass, so its objects are never painted gray.")
    if on_this_rig and pass_ == "focus":
        found += setup_change_refusals(scene.dataset, "Moving the focus")
    return found


def setup_change_refusals(dataset: Dataset, change: str) -> list[str]:
    waiting = [
        scene.name
        for scene in _scenes_at_this_focus(dataset)
        if not scene.accepted_takes("color") or scene.unfinished_take("color")
    ]
    if not waiting:
        return []
    return [
        f"{change} starts a new setup, and the gray pass of {', '.join(waiting)} still awaits its color pass, "
        "which must match it. Sweep that color pass first, or give the scene up with "
        + Text(Task.ABANDON, ".")
    ]


def foreclosed(dataset: Dataset) -> list[str]:
    """What else is lost when the focus moves, unless it can be put back exactly."""
    scenes = _scenes_at_this_focus(dataset)
    lost = _unmatched(dataset)
    if names := [s.name for s in scenes if s.accepted_takes("color") and not s.accepted_takes("specular")]:
        lost.append(f"the specular pass of {', '.join(names)}")
    measured = {scene.name: take.plan.setup for scene in scenes if (take := scene.depth_take())}
    uncalibrated = {setup for setup in set(measured.values()) if load_cameras(dataset, setup) is None}
    if names := [name for name, setup in measured.items() if setup in uncalibrated]:
        lost.append(f"the dense depth of {', '.join(names)}, unless you calibrate the cameras first")
    return lost


def confirm_focus_move(dataset: Dataset, operator: Operator, instruction: str) -> None:
    if lost := foreclosed(dataset):
        losses = "".join(f"\n- {what}" for what in lost)
        operator.confirm_loss(
            f"{instruction}\n\nUnless the focus can be put back exactly, this forecloses:{losses}."
        )
    else:
        operator.confirm(instruction)


def _unmatched(dataset: Dataset) -> list[str]:
    lost = []
    for scene in _scenes_at_this_focus(dataset):
        color = scene.conditions("color")
        if color and (unmatched := [name for name in scene.conditions("gray") if name not in color]):
            lost.append(f"the color pass of {scene.name} under {', '.join(unmatched)}")
    return lost


def _scenes_at_this_focus(dataset: Dataset) -> list[Scene]:
    setups = _setups_at_this_focus(dataset)
    return [
        scene
        for scene in dataset.scenes()
        if not scene.record.abandoned_utc
        and scene.takes(scene.first_pass)
        and any(take.plan.setup in setups for pass_ in TRUTH_PASSES for take in scene.takes(pass_))
    ]


def _setups_at_this_focus(dataset: Dataset) -> set[str]:
    """The last bracket's, and those since: a new bulb alone ends no scene."""
    takes = (take for scene in dataset.scenes() for take in scene.takes("focus") if not take.plan.import_key)
    bracketed, setups = {take.plan.setup for take in takes}, [setup.id for setup in dataset.setups()]
    return set(setups[max((n for n, setup in enumerate(setups) if setup in bracketed), default=0) :])
