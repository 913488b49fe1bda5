"""What a sweep is asked to capture, and whether that starts a take, resumes one or is done already."""

from dataclasses import dataclass
from typing import Any

from pydantic import Field

from analysis.dataset import Scene, Take
from analysis.dataset.records import Pass, Polarizer, Positions, Record
from analysis.errors import InputError
from analysis.remedies import Argument, Setting, Task, Text
from station.settings.schema import MAX_FRAMES, MAX_SLICES, Settings


class Options(Record):
    """The command's own choices; None leaves one to the settings, or to the take that is resumed."""

    conditions: tuple[str, ...] | None = None
    frames: int | None = None
    slices: int | None = None
    retake: bool = False


class Request(Record):
    """Everything that shapes a take's steps, apart from the metered times."""

    frames: dict[str, int]
    """By condition."""
    dark_frames: int
    iso: int | None
    """None, with `f_number`, where the gray pass has frozen them."""
    f_number: float | None
    spare_stops: float | None
    polarizer: Polarizer
    focus_steps: tuple[int, ...]
    depth_frames: int
    simulator: dict[str, Any] | None
    dark: str = Field(exclude=True)
    positions: dict[str, Positions] = Field(exclude=True)
    """By condition, with the dark. They are stored in the steps."""

    def is_of_lamps_alone(self, condition: str) -> bool:
        return self.positions[condition].slots == self.positions[self.dark].slots


@dataclass(frozen=True)
class Work:
    options: Options
    request: Request
    resumes: Take | None


def decide(scene: Scene, pass_: Pass, options: Options, settings: Settings) -> Work | None:
    """None when the pass already holds every condition that is asked for."""
    options = _checked(options, pass_, settings)
    scene.refuse_other_lights(settings.lighting)
    take = scene.unfinished_take(pass_)
    if take is not None:
        resumed = _resumed(scene, pass_, options, settings, take)
        if resumed is not None:
            return resumed
    request = _request(scene, pass_, options, settings)
    return Work(options, request, None) if request.frames else None


def _resumed(scene: Scene, pass_: Pass, options: Options, settings: Settings, take: Take) -> Work | None:
    if take.plan.import_key:
        if options.retake:
            return None
        raise InputError(
            f"The import into {take.folder} is unfinished.",
            Text("Run it again, or sweep with ", Argument("retake", True), "."),
        )
    stored = Options.model_validate(take.plan.options)
    merged = stored.model_copy(update=options.model_dump(exclude_defaults=True))
    before, lighting = take.plan.settings, settings.lighting
    if changes := _changed_lights(take, settings):
        request = None
    else:
        follows_the_lights = merged.conditions is None and settings.capture.conditions == lighting.conditions
        as_begun = (
            {"conditions": tuple(before["frames"])}
            if comes_first(scene, pass_) and follows_the_lights
            else {}
        )
        request = _request(scene, pass_, merged.model_copy(update=as_begun), settings)
        now = request.model_dump(mode="json")
        changes = [f"{key} was {before[key]} and is now {now[key]}" for key in now if now[key] != before[key]]
    if pass_ != "focus" and take.plan.setup != scene.dataset.current_setup().id:
        changes.append(f"it was begun in {take.plan.setup}, and the rig has changed since")
    if options.retake and (changes or not stored.retake):
        return None
    if changes or request is None:
        raise InputError(
            f"The unfinished {pass_} {take.name} of {scene.name} cannot resume: {'; '.join(changes)}.",
            Text(
                "Restore the earlier settings to resume it, or start a new take with ",
                Argument("retake", True),
                ".",
            ),
        )
    return Work(merged, request, take)


def _changed_lights(take: Take, settings: Settings) -> list[str]:
    """The first of its conditions that the wheels and lamps would now make otherwise."""
    planned = {step.condition: step.state for step in take.plan.steps if step.state}
    for name, state in planned.items():
        if name not in settings.lighting.states:
            return [f"{name} is no longer a condition"]
        before, now = (slots | levels for slots, levels in (state.positions, settings.positions(name)))
        if before != now:
            return [f"the slots and levels of {name} were {before} and are now {now}"]
    return []


def _checked(options: Options, pass_: Pass, settings: Settings) -> Options:
    if options.frames is not None and not 1 <= options.frames <= MAX_FRAMES:
        raise InputError(f"A shot takes 1 to {MAX_FRAMES} frames, not {options.frames}.")
    if options.slices is not None and pass_ != "focus":
        raise InputError("Only a focus pass has slices.")
    if options.slices is not None and not 2 <= options.slices <= MAX_SLICES:
        raise InputError(f"A bracket takes 2 to {MAX_SLICES} slices, not {options.slices}.")
    if options.conditions is None:
        return options
    if not options.conditions:
        raise InputError("No lighting condition is chosen.")
    return options.model_copy(update={"conditions": settings.lighting.parse(options.conditions)})


def _request(scene: Scene, pass_: Pass, options: Options, settings: Settings) -> Request:
    capture, dark = settings.capture, settings.lighting.dark
    conditions = _conditions(scene, pass_, options, settings)
    usual = dict.fromkeys(conditions, capture.frames) | capture.frames_by_condition
    frames = {
        c: options.frames or (settings.focus.frames if pass_ == "focus" else usual[c]) for c in conditions
    }
    first = comes_first(scene, pass_)
    own_aperture = capture.f_number if first else settings.focus.f_number if pass_ == "focus" else None
    whole_retake = options.retake and set(conditions) >= set(scene.conditions(pass_))
    needs_depth = first and settings.depth.driver != "none"
    needs_depth = needs_depth and (whole_retake or _moved_on(scene, pass_) or scene.depth_take() is None)
    return Request(
        frames=frames,
        dark_frames=min(capture.dark_frames, max(frames.values(), default=0)),
        iso=capture.iso if own_aperture else None,
        f_number=own_aperture,
        spare_stops=capture.spare_stops if pass_ == "gray" else None,
        polarizer=settings.specular.polarizer if pass_ == "specular" else "crossed",
        focus_steps=_focus_steps(options, settings) if pass_ == "focus" and frames else (),
        depth_frames=settings.depth.frames if needs_depth else 0,
        dark=dark,
        positions={name: settings.positions(name) for name in (dark, *frames)},
        simulator=settings.simulator.model_dump(exclude={"wire"}) if settings.simulated else None,
    )


def comes_first(scene: Scene, pass_: Pass) -> bool:
    """Whether the pass has no earlier one to match: it is metered, and takes the depth."""
    return pass_ == "gray" or (pass_ == "color" and scene.needs_no_gray)


def _moved_on(scene: Scene, pass_: Pass) -> bool:
    return scene.setup_of(pass_) not in (None, scene.dataset.current_setup().id)


def _conditions(scene: Scene, pass_: Pass, options: Options, settings: Settings) -> tuple[str, ...]:
    """Those asked for that the pass does not hold yet, or all of them in a retake."""
    first = comes_first(scene, pass_)
    if first or pass_ == "focus":
        wanted = options.conditions or (settings.capture if first else settings.focus).conditions
    else:
        earlier: Pass = "gray" if pass_ == "color" else "color"
        shot = scene.conditions(earlier)
        usual = shot if pass_ == "color" else tuple(c for c in settings.specular.conditions if c in shot)
        wanted = options.conditions or usual or settings.specular.conditions
        if lacking := [condition for condition in wanted if condition not in shot]:
            what = f"under {', '.join(lacking)}" if shot else "yet"
            raise InputError(
                f"{scene.name} has no finished {earlier} pass {what}.", f"Sweep its {earlier} pass first."
            )
    held = scene.conditions(pass_)
    if first and _moved_on(scene, pass_) and not scene.record.painted_utc:
        wanted, held = (*wanted, *held), ()  # what was shot in an earlier setup can get no color pass
    held = () if options.retake else held
    return tuple(name for name in settings.lighting.conditions if name in wanted and name not in held)


def _focus_steps(options: Options, settings: Settings) -> tuple[int, ...]:
    near, far, slices = (
        settings.focus.near_steps,
        settings.focus.far_steps,
        options.slices or settings.focus.slices,
    )
    if settings.camera.focus == "hand" and far == near:
        return tuple(range(slices))
    if far - near < slices - 1:
        raise InputError(
            f"The bracket from step {near} to step {far} has no room for {slices} slices.",
            Text(
                "Find its ends with ",
                Task.LIVE,
                ", or set ",
                Setting("focus.near_steps"),
                " and ",
                Setting("focus.far_steps"),
                ".",
            ),
        )
    return tuple(round(near + (far - near) * index / (slices - 1)) for index in range(slices))
