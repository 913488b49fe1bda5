"""One scene: its takes, and which of their frames count."""

import unicodedata
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from natsort import natsorted

from analysis import files
from analysis.dataset.inventory import INVENTORY_NAME, MEND, Inventory
from analysis.dataset.records import (
    DEPTH,
    PASSES,
    CameraState,
    Marking,
    Outlining,
    Override,
    Pass,
    Plan,
    Polarizer,
    Record,
    Remark,
    RigState,
    SceneHistory,
    SceneRecord,
    Step,
    Unpainting,
    checked_text,
    fingerprint,
    now_utc,
)
from analysis.dataset.take import Frame, Take
from analysis.errors import FileError, InputError
from analysis.images import folders
from analysis.lighting import Lighting
from analysis.options import Patch
from analysis.remedies import Task, Text

if TYPE_CHECKING:
    from analysis.dataset.dataset import Dataset

MAX_NAME_BYTES = 120
_RESERVED_NAMES = {
    "previews",
    "manifest.json",
    "readme.md",
    "index.html",
    "citation.cff",
    "splits.json",
    "load.py",
}


def checked_scene_name(text: str) -> str:
    """The name in one Unicode form. It becomes a folder's name, so it must not lead anywhere else."""
    name = unicodedata.normalize("NFC", text)
    problems = {
        "it is empty": not name,
        "it starts or ends with a space": name != name.strip(),
        "it starts with a dot": name.startswith("."),
        "it contains a slash": "/" in name or "\\" in name,
        "it contains a control character": any(unicodedata.category(c) in ("Cc", "Cs") for c in name),
        f"it is longer than {MAX_NAME_BYTES} bytes": len(name.encode(errors="replace")) > MAX_NAME_BYTES,
        "exports and reports use that name": name.lower() in _RESERVED_NAMES,
    }
    for problem, found in problems.items():
        if found:
            raise InputError(f"{text!r} cannot name a scene: {problem}.", "Choose another name.")
    return name


def folded(name: str) -> str:
    """Equal for names that some disks take for one."""
    return unicodedata.normalize("NFC", name).casefold()


def is_objects_mask(name: str) -> bool:
    return name.lower().rpartition(".")[0] == "objects" and folders.is_image(Path(name))


@dataclass(frozen=True)
class Burst:
    """The frames of one take that show the same thing, and are averaged into one shot."""

    take: Take
    steps: tuple[Step, ...]
    dark: str
    """The name of its take's darks."""

    @property
    def condition(self) -> str:
        return self.steps[0].condition

    @property
    def state(self) -> RigState:
        state = self.steps[0].state
        assert state is not None
        return state

    @property
    def camera(self) -> CameraState:
        return self.state.camera

    @property
    def polarizer(self) -> Polarizer:
        return self.state.polarizer

    @cached_property
    def frames(self) -> list[Frame]:
        return [self.take.frame(step) for step in self.steps]

    @cached_property
    def key(self) -> str:
        return fingerprint([frame.sidecar.sha256 for frame in self.frames])

    @property
    def place_in_take(self) -> int:
        return self.take.plan.steps.index(self.steps[0])

    def darks(self) -> "Burst | None":
        """The take's darks at this burst's exposure time and ISO. The aperture does not matter to them."""
        own = self.camera
        darks = [burst for burst in bursts_of(self.take, self.dark) if burst.condition == self.dark]
        darks.sort(key=lambda burst: abs(burst.camera.exposure_s - own.exposure_s))
        like = own.model_copy(update={"f_number": 0})
        return next((burst for burst in darks if burst.camera.matches(like)), None)


def bursts_of(take: Take, dark: str) -> list[Burst]:
    groups = defaultdict(list)
    for step in take.plan.steps:
        if step.condition != DEPTH and step.state:
            groups[step.condition, step.slice, step.state.camera].append(step)
    return [Burst(take, tuple(steps), dark) for steps in groups.values()]


@dataclass(frozen=True)
class Scene:
    dataset: "Dataset"
    name: str
    _tried: SceneRecord | None = field(default=None, compare=False, repr=False)

    @property
    def folder(self) -> Path:
        return self.dataset.folder / "scenes" / self.name

    @property
    def derived(self) -> Path:
        return self.dataset.derived / self.name

    @property
    def own_objects_mask(self) -> Path:
        """Where a user puts a mask of the objects to replace the automatic one."""
        own = folders.picture_named(self.folder, "objects") if self.folder.is_dir() else None
        return own or self.folder / "objects.png"

    @property
    def outlining(self) -> Outlining | None:
        """The labels and the approval of its own mask. They lapse when the file is changed elsewhere."""
        outlinings, mask = self.history.outlinings, self.own_objects_mask
        checksum = files.file_checksum(mask) if outlinings and mask.exists() else None
        return next((each for each in reversed(outlinings) if each.sha256 == checksum), None)

    @property
    def lighting(self) -> Lighting:
        """What its conditions' names stand for: the latest description that holds for all the takes that count."""
        takes = self.counting_takes()
        setups = natsorted({take.plan.setup for take in takes}) or [self.dataset.current_setup().id]
        for setup in reversed(setups):
            lighting = self.dataset.lighting(setup)
            if not (misfit := self._misfit(lighting, takes)):
                return lighting
        raise FileError(
            misfit, Text("See ", Task.VERIFY, ", or give the take up with ", Task.ABANDON_TAKE, ".")
        )

    def refuse_other_lights(self, lighting: Lighting) -> None:
        """Frames are compared by their conditions' names, which must mean the same in all of a scene's takes."""
        if misfit := self._misfit(lighting, self.counting_takes()):
            raise InputError(
                misfit,
                Text(
                    "Go back to those lights in a new setup, or give the take up with ",
                    Task.ABANDON_TAKE,
                    ".",
                ),
            )

    def _misfit(self, lighting: Lighting, takes: list[Take]) -> str:
        for take in takes:
            plan, name = take.plan, f"{take.folder.parent.name}/{take.name} of {self.name}"
            own = self.dataset.lighting(plan.setup)
            if unknown := plan.conditions - own.states.keys():
                return f"{name} holds frames of {', '.join(natsorted(unknown))}, which {plan.setup} does not describe."
            if own is not lighting and (altered := own.altered_by(lighting, plan.conditions)):
                return (
                    f"{name} was shot under the lights of {plan.setup}, and under the present ones {altered}."
                )
        return ""

    @property
    def inventory(self) -> Inventory:
        return Inventory(self.folder)

    @property
    def is_empty(self) -> bool:
        """Whether it holds nothing but its own records, such as notes."""
        own = {self.record_path.name, self.history_path.name, INVENTORY_NAME}
        held = (path.name for path in self.folder.rglob("[!.]*") if path.is_file())
        return all(name in own for name in held)

    @property
    def record_path(self) -> Path:
        return self.folder / "scene.json"

    @property
    def record(self) -> SceneRecord:
        if self._tried:
            return self._tried
        if self.record_path.exists():
            return SceneRecord.load(self.record_path)
        if any(self.folder.glob("*/take-*/plan.json")):
            raise FileError(f"{self.record_path} is missing.", "Restore it from a backup.")
        return SceneRecord()

    def update(self, **changes: Any) -> None:
        self._save(self.record_path, self.record.model_copy(update=changes))

    def refuse_altered_records(self) -> None:
        """Writing on top of a damaged or an older record would make it pass for a sound one."""
        for path in (self.record_path, self.history_path):
            if self.inventory.is_altered(path):
                raise FileError(f"{path} is not as the station left it.", MEND)

    def _save(self, path: Path, record: Record) -> None:
        self.refuse_altered_records()
        self.inventory.save(path, record)
        self.dataset.inventory.list_scenes(add=[self.name])

    def mark_painted(self) -> None:
        if not self.record.painted_utc:
            self.update(painted_utc=now_utc())

    def unmark_painted(self) -> None:
        """Take back a mistaken confirmation. Frames of painted objects say otherwise while they count."""
        record = self.record
        if not record.painted_utc:
            raise InputError(f"{self.name} is not recorded as painted.")
        for pass_ in ("color", "specular"):
            for take in filter(None, (*self.accepted_takes(pass_), self.unfinished_take(pass_))):
                raise InputError(
                    f"{self.name} has frames of painted objects, in {pass_}/{take.name}.",
                    Text("If that take was a mistake too, give it up first with ", Task.ABANDON_TAKE, "."),
                )
        self.add_history(unpaintings=Unpainting(painted_utc=record.painted_utc))
        note = Remark(text="Recorded as painted by mistake; that was taken back.")
        self.update(painted_utc=None, notes=(*record.notes, note))

    def add_note(self, text: str) -> None:
        self.update(notes=(*self.record.notes, Remark(text=checked_text(text, "The note"))))

    def add_override(self, refusal: str, reason: str) -> None:
        self.update(overrides=(*self.record.overrides, Override(refusal=refusal, reason=reason)))

    @property
    def history_path(self) -> Path:
        return self.folder / "history.json"

    @property
    def history(self) -> SceneHistory:
        return SceneHistory.load(self.history_path) if self.history_path.exists() else SceneHistory()

    def add_history(self, **entries: Any) -> None:
        history = self.history
        grown = {name: (*getattr(history, name), entry) for name, entry in entries.items()}
        self._save(self.history_path, history.model_copy(update=grown))

    def witnesses(self, default: tuple[Patch, ...]) -> tuple[Patch, ...]:
        """The patches that the scene was shot with; `default` where none were ever recorded."""
        markings = self.history.witnesses
        return markings[-1].patches if markings else default

    def mark_witnesses(self, patches: tuple[Patch, ...]) -> None:
        if not self.history.witnesses or self.witnesses(()) != patches:
            self.add_history(witnesses=Marking(patches=patches))

    @property
    def former_names(self) -> tuple[str, ...]:
        """Oldest first. Another scene may bear one of them now."""
        names = dict.fromkeys(renaming.former_name for renaming in self.history.renamings)
        return tuple(name for name in names if name != self.name)

    @property
    def first_name(self) -> str:
        """The name under which it was first photographed, with a mark if a renamed scene had that one before."""
        name, begun = self._first_shot_as()
        earlier = 0
        for scene in self.dataset.scenes():
            with suppress(FileError):
                if name in scene.former_names:
                    other, time = scene._first_shot_as()
                    earlier += other == name and time < begun
        return name + "+" * earlier

    def _first_shot_as(self) -> tuple[str, str]:
        begun = self.begun_utc or now_utc()
        later = (renaming.former_name for renaming in self.history.renamings if renaming.time_utc >= begun)
        return next(later, self.name), begun

    @property
    def begun_utc(self) -> str | None:
        """When its first take began."""
        return min(
            (takes[0].plan.created_utc for pass_ in PASSES if (takes := self.takes(pass_))), default=None
        )

    def moved_to(self, name: str) -> "Scene":
        """Rename the folder, in one step. A kill may leave the scene unlisted, which is no fault."""
        moved, inventory = Scene(self.dataset, name), self.dataset.inventory
        inventory.list_scenes(drop=[self.name])
        files.move(self.folder, moved.folder)
        inventory.list_scenes(add=[name])
        return moved

    def takes(self, pass_: Pass) -> list[Take]:
        """Every take that has a plan, oldest first."""
        return [
            Take(path.parent) for path in natsorted((self.folder / pass_).glob("take-*/plan.json"), key=str)
        ]

    def all_takes(self) -> list[Take]:
        return [take for pass_ in PASSES for take in self.takes(pass_)]

    def counting_takes(self) -> list[Take]:
        return [take for pass_ in PASSES for take in self.accepted_takes(pass_)]

    def unfinished_take(self, pass_: Pass) -> Take | None:
        takes, record = self.takes(pass_), self.record
        closed = (*record.accepted.get(pass_, ()), *record.abandoned_takes.get(pass_, ()))
        return takes[-1] if takes and takes[-1].name not in closed else None

    def abandon_take(self, name: str, *, undo: bool = False) -> None:
        """Stop counting a take, given as `color/take-02`, so that the one before it counts again."""
        known = {f"{pass_}/{take.name}": (pass_, take.name) for pass_ in PASSES for take in self.takes(pass_)}
        if name not in known:
            raise InputError(f"{self.name} has no take {name!r}.", f"It has {', '.join(known) or 'none'}.")
        (pass_, take), abandoned = known[name], self.record.abandoned_takes
        others = tuple(other for other in abandoned.get(pass_, ()) if other != take)
        changed = {"abandoned_takes": abandoned | {pass_: others if undo else (*others, take)}}
        after = Scene(self.dataset, self.name, self.record.model_copy(update=changed))
        self.update(**changed, exposures=after.first_exposures())

    def new_take(self, pass_: Pass, plan: Plan) -> Take:
        if not self.record_path.exists():
            self.update()
        number = 1
        while any(
            path.suffix != files.PARTIAL_SUFFIX for path in (self.folder / pass_).glob(f"take-{number:02d}/*")
        ):
            number += 1
        take = Take(self.folder / pass_ / f"take-{number:02d}")
        self.inventory.save(take.plan_path, plan)
        return take

    def accept(self, pass_: Pass, take: Take, *, set_aside: str | None = None) -> None:
        """With `set_aside`, which becomes a note, the take is finished and abandoned in one step."""
        self.inventory.enter_new(
            [take.plan_path, *(take.frame(step).sidecar_path for step in take.plan.steps)]
        )
        record, tried = self.record, self.trying(pass_, take).record
        if set_aside is None:
            self._save(self.record_path, tried)
        else:
            abandoned = {pass_: (*record.abandoned_takes.get(pass_, ()), take.name)}
            notes = (*record.notes, Remark(text=set_aside))
            self.update(
                accepted=tried.accepted, abandoned_takes=record.abandoned_takes | abandoned, notes=notes
            )

    def trying(self, pass_: Pass, take: Take) -> "Scene":
        """The scene as it would read if the take were accepted. Nothing is written."""
        record = self.record
        accepted = record.accepted | {pass_: (*record.accepted.get(pass_, ()), take.name)}
        dark = self.dataset.lighting(take.plan.setup).dark
        lit = {burst.condition: burst.camera for burst in bursts_of(take, dark) if burst.condition != dark}
        exposures = record.exposures | (lit if pass_ == "gray" else {})
        return Scene(
            self.dataset, self.name, record.model_copy(update={"accepted": accepted, "exposures": exposures})
        )

    def accepted_takes(self, pass_: Pass) -> list[Take]:
        """The takes that count; for each condition, the last one that holds it does.

        They are oldest first, but a take that strayed into another setup without being judged there gives way.
        """
        record = self.record
        names = [n for n in record.accepted.get(pass_, ()) if n not in record.abandoned_takes.get(pass_, ())]
        takes = [Take(self.folder / pass_ / name) for name in names]
        if len(takes) > 1 and pass_ in ("color", "specular"):
            of_gray = self.setup_of("gray")
            takes.sort(key=lambda take: take.plan.setup == of_gray or take.plan.across_setups)
        return takes

    def setup_of(self, pass_: Pass) -> str | None:
        takes = self.accepted_takes(pass_)
        return takes[-1].plan.setup if takes else None

    @property
    def needs_no_gray(self) -> bool:
        """Whether it has no gray pass, and enough lamps to do without one."""
        has_gray = self.accepted_takes("gray") or self.unfinished_take("gray")
        return not has_gray and bool(self.lighting.revealing(self.lighting.conditions))

    @property
    def never_painted(self) -> bool:
        """Whether it began with its color pass, so that its truth is estimated from the lights."""
        return bool(self.takes("color")) and self.needs_no_gray

    @property
    def first_pass(self) -> Pass:
        """The one that sets its geometry and its exposures, and has its depth."""
        return "color" if self.never_painted else "gray"

    def first_exposures(self) -> dict[str, CameraState]:
        return {condition: burst.camera for condition, burst in self.bursts(self.first_pass).items()}

    def bursts(self, pass_: Pass) -> dict[str, Burst]:
        """For each condition of a gray, color or specular pass, its newest accepted burst."""
        return {condition: bursts[-1] for condition, bursts in self._newest(pass_).items()}

    def brackets(self) -> dict[str, list[Burst]]:
        """For each condition of the focus pass, the slices of its newest accepted bracket, near to far."""
        return self._newest("focus")

    def _newest(self, pass_: Pass) -> dict[str, list[Burst]]:
        takes = self.accepted_takes(pass_)
        if not takes:
            return {}
        found: dict[str, list[Burst]] = {}
        for take in takes:
            own = defaultdict(list)
            for burst in bursts_of(take, self.dataset.lighting(take.plan.setup).dark):
                own[burst.condition].append(burst)
            found |= own
        return {condition: found[condition] for condition in self.lighting.conditions if condition in found}

    def conditions(self, pass_: Pass) -> tuple[str, ...]:
        return tuple(self.brackets() if pass_ == "focus" else self.bursts(pass_))

    def depth_take(self) -> Take | None:
        return next(
            (take for take in reversed(self.accepted_takes(self.first_pass)) if take.depth_frame()), None
        )
