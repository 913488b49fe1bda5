"""The refusals that protect a campaign's data. Each yields only to an override with a reason."""

from analysis.dataset import Dataset, Scene
from analysis.dataset.records import Pass, Setup, checked_text
from analysis.errors import InputError, QualityError


class Refusal(InputError):
    def __init__(self, cause: str, remedy: str = 'To go ahead anyway, give --override "reason".') -> None:
        super().__init__(cause, remedy)


class Misplaced(QualityError):
    """The objects do not stand where they stood in the gray pass. Like a refusal, it yields to an override."""


def refuse_unless_overridden(
    scene: Scene, refusals: list[str], override: str | None, *, record: bool = True
) -> None:
    if not refusals:
        return
    reason = checked_reason(override, Refusal(" ".join(refusals)))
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
        f"This forecloses {lost}." for lost in _unmatched(dataset)
    ]
    if found:
        reason += f" (overridden: {checked_reason(override, Refusal(' '.join(found)))})"
    return dataset.start_setup(reason)


def refusals(scene: Scene, pass_: Pass, *, on_this_rig: bool = True) -> list[str]:
    """Why this pass should not be added to this scene. Imported files do not depend on the rig's state."""
    found = []
    record, current = scene.record, scene.dataset.current_setup().id
    if record.abandoned_utc:
        found.append(f"{scene.name} was abandoned.")
    if on_this_rig and pass_ == "gray" and record.painted_utc:
        found.append(
            f"The objects of {scene.name} are painted, so a gray pass would record their colours as shading."
        )
    if on_this_rig and pass_ in ("color", "specular") and scene.setup_of("gray") != current:
        found.append(
            f"The gray pass of {scene.name} belongs to {scene.setup_of('gray')}, but the rig is now in {current}. "
            "No ratio is taken across setups, so these frames could not become ground truth."
        )
    if on_this_rig and pass_ == "focus":
        found += setup_change_refusals(scene.dataset, "Moving the focus")
    return found


def setup_change_refusals(dataset: Dataset, change: str) -> list[str]:
    waiting = [
        scene.name
        for scene in _scenes_in_current_setup(dataset)
        if not scene.accepted_takes("color") or scene.unfinished_take("color")
    ]
    if not waiting:
        return []
    return [
        f"{change} starts a new setup, and the gray pass of {', '.join(waiting)} still awaits its color pass in this "
        "one. Sweep that color pass first, or give the scene up with `station abandon`."
    ]


def foreclosed(dataset: Dataset) -> list[str]:
    """What else can no longer be shot once a new setup starts."""
    painted = [scene for scene in _scenes_in_current_setup(dataset) if scene.accepted_takes("color")]
    return _unmatched(dataset) + [
        f"the specular pass of {s.name}" for s in painted if not s.accepted_takes("specular")
    ]


def _unmatched(dataset: Dataset) -> list[str]:
    lost = []
    for scene in _scenes_in_current_setup(dataset):
        color = scene.conditions("color")
        if color and (unmatched := [name for name in scene.conditions("gray") if name not in color]):
            lost.append(f"the color pass of {scene.name} under {', '.join(unmatched)}")
    return lost


def _scenes_in_current_setup(dataset: Dataset) -> list[Scene]:
    current = dataset.current_setup().id
    return [
        scene
        for scene in dataset.scenes()
        if not scene.record.abandoned_utc and any(take.plan.setup == current for take in scene.takes("gray"))
    ]
