"""Where each scene stands, and its next step."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from analysis.dataset import Scene
from analysis.dataset.copies import gray_backup
from analysis.dataset.records import PASSES, Pass
from analysis.quality.verdict import Verdict, stored_verdict
from analysis.truth.record import current_truth
from station.campaign.painting import paint_clearance
from station.settings.schema import Settings

Action = Literal["sweep", "retake", "check", "backup", "truth", "export", "none"]


@dataclass(frozen=True)
class NextStep:
    action: Action
    text: str
    pass_: Pass | None = None


@dataclass(frozen=True)
class PassStatus:
    state: Literal["none", "unfinished", "done"]
    conditions: tuple[str, ...]
    """Those of its finished takes."""
    steps_done: int = 0
    """Like `steps_planned`, of the unfinished take."""
    steps_planned: int = 0

    def __str__(self) -> str:
        lit = f"{len(self.conditions)} condition{'s' * (len(self.conditions) != 1)}"
        return {"none": "-", "unfinished": f"{self.steps_done}/{self.steps_planned} frames", "done": lit}[
            self.state
        ]


@dataclass(frozen=True)
class SceneStatus:
    name: str
    passes: dict[Pass, PassStatus]
    verdict: Literal["unchecked", "passed", "failed"]
    failed_pass: Pass | None
    """The first that failed its checks."""
    safe_to_paint: bool
    """As `Station.check` decides it, but without reading every byte of the two copies again."""
    needs_backup: bool
    """Whether it has a gray pass, painted or not, that no reachable backup holds."""
    setup_changed: bool
    """Since its gray pass."""
    other_witnesses: bool
    """Whether its witness patches are not those of the settings."""
    painted: bool
    needs_no_gray: bool
    """Whether it has no gray pass, and enough lamps for its truth to be estimated without paint."""
    never_painted: bool
    """Whether it has begun that way."""
    abandoned: bool
    has_truth: bool
    age_days: float | None
    """Since its first take began."""
    notes: tuple[str, ...]
    next_step: NextStep


def scene_status(scene: Scene, settings: Settings) -> SceneStatus:
    record, verdict = scene.record, stored_verdict(scene, settings.truth)
    passes = {pass_: _pass_status(scene, pass_) for pass_ in PASSES}
    clearance = paint_clearance(scene, verdict, reread=False)
    safe = clearance is not None and not clearance.obstacles
    has_truth = current_truth(scene, settings.truth) is not None
    begun, marked = scene.begun_utc, settings.truth.witnesses
    in_work = bool(passes["gray"].conditions) and not record.abandoned_utc
    needs_backup = in_work and not (clearance.backup if clearance else gray_backup(scene, reread=False))
    return SceneStatus(
        name=scene.name,
        passes=passes,
        verdict="unchecked" if verdict is None else "passed" if verdict.passed else "failed",
        failed_pass=next((pass_ for pass_ in PASSES if verdict and verdict.failures_of(pass_)), None),
        safe_to_paint=safe,
        needs_backup=needs_backup,
        setup_changed=scene.setup_of(scene.first_pass) not in (None, scene.dataset.current_setup().id),
        other_witnesses=scene.witnesses(marked) != marked,
        painted=bool(record.painted_utc),
        needs_no_gray=scene.needs_no_gray,
        never_painted=scene.never_painted,
        abandoned=bool(record.abandoned_utc),
        has_truth=has_truth,
        age_days=(datetime.now(UTC) - datetime.fromisoformat(begun)).total_seconds() / 86400
        if begun
        else None,
        notes=tuple(note.text for note in record.notes),
        next_step=_next_step(scene, passes, verdict, safe, has_truth),
    )


def _pass_status(scene: Scene, pass_: Pass) -> PassStatus:
    conditions, take = scene.conditions(pass_), scene.unfinished_take(pass_)
    if take is None:
        return PassStatus("done" if conditions else "none", conditions)
    planned = len(take.plan.steps)
    return PassStatus("unfinished", conditions, planned - len(take.missing_steps()), planned)


def _next_step(
    scene: Scene, passes: dict[Pass, PassStatus], verdict: Verdict | None, safe: bool, has_truth: bool
) -> NextStep:
    record, current = scene.record, scene.dataset.current_setup().id
    if record.abandoned_utc:
        return NextStep("none", "Abandoned")
    for pass_ in PASSES:
        take = scene.unfinished_take(pass_)
        if take and (pass_ == "focus" or take.plan.setup == current):
            return NextStep("sweep", f"Resume the {pass_} pass", pass_)
    if not passes[first := scene.first_pass].conditions:
        return NextStep("retake" if scene.takes(first) else "sweep", f"Sweep the {first} pass", first)
    if verdict is None:
        return NextStep("check", "Check the scene")
    if verdict.truth_failures and not has_truth:
        failed = next(pass_ for pass_ in PASSES if verdict.failures_of(pass_))
        shows_paint = any(finding.check == "paint" for finding in verdict.failures_of("gray"))
        if failed != "gray" or not (record.painted_utc or shows_paint):
            return NextStep("retake", f"Mend what the checks found, then retake the {failed} pass", failed)
        return NextStep("check", "Read the findings, then abandon the scene or override them")
    if not passes["color"].conditions:
        if passes["color"].state == "unfinished":
            return NextStep("retake", "Its setup has changed in mid-pass: retake the color pass", "color")
        if record.painted_utc:
            return NextStep("sweep", "Sweep the color pass", "color")
        if scene.setup_of("gray") != current:  # the objects may well be painted by now
            return NextStep(
                "sweep",
                "Its setup has changed. If it is painted, sweep the color pass; if not, check it",
                "color",
            )
        if not safe:
            return NextStep("backup", "Back up before painting")
        return NextStep("sweep", "Paint, then sweep the color pass", "color")
    on_this_rig = current in (scene.setup_of("gray"), scene.setup_of("color"))
    by_hand = scene.accepted_takes("color")[-1].plan.import_key is not None
    if set(passes["gray"].conditions) - set(passes["color"].conditions) and on_this_rig and not by_hand:
        return NextStep("sweep", "Sweep the rest of the color pass", "color")
    if scene.never_painted and not scene.lighting.revealing(passes["color"].conditions):
        return NextStep("sweep", "Sweep the color pass under more lamps", "color")
    if not passes["specular"].conditions and on_this_rig and not by_hand and not has_truth:
        return NextStep("sweep", "Sweep the specular pass", "specular")
    if verdict.failures_of("focus") and has_truth:
        return NextStep("retake", "Mend what the checks found, then retake the focus pass", "focus")
    return NextStep("export", "Export") if has_truth else NextStep("truth", "Build the ground truth")
