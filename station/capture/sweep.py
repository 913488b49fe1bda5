"""One pass over one scene, from the first refusal to the accepted take."""

import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version

import numpy as np

from analysis.arrays import Plane
from analysis.dataset import Scene, Take
from analysis.dataset.records import CameraState, Pass, Plan, Polarizer, Step
from analysis.errors import FileError
from analysis.raw.mosaic import Mosaic
from station.campaign import rules
from station.campaign.description import adopt, setup_to_describe
from station.capture.admission import Admitted, admit
from station.capture.engine import run_take
from station.capture.exposure import FIRST_GUESS_S, await_steady_lamps, foreseen, meter, sampled, shared_times
from station.capture.instructions import POLARIZER, instruction, needs_refocusing
from station.capture.lamp_watch import watch_for
from station.capture.looks import Look
from station.capture.plan import Estimate, Pace, distinct_times, estimate, expand, route, travel_order
from station.capture.reposition import confirm_in_place
from station.capture.request import Options, Request, Work, comes_first, decide
from station.capture.watching import ShotWatch
from station.log import logger
from station.operator import Operator
from station.rig.devices import Given
from station.rig.opened import OpenRig, open_rig
from station.settings.schema import Settings
from station.version import __version__

_DISK_RESERVE_BYTES = 50_000_000
_SPARE_STOPS_ON_PAINT = 0.8
_LOW_BATTERY_PERCENT = 40


@dataclass(frozen=True)
class Sweep:
    scene: Scene
    pass_: Pass
    options: Options
    settings: Settings
    override: str | None = None
    warm_up: bool = False

    def dry_run(self) -> Estimate | None:
        """Touches neither a device nor a file. None when there is nothing left to shoot."""
        setup_to_describe(self.scene.dataset, self.settings.lighting)
        work = decide(self.scene, self.pass_, self.options, self.settings)
        if work is None:
            return None
        rules.refuse_unless_overridden(
            self.scene, rules.refusals(self.scene, self.pass_), self.override, record=False
        )
        simulator = self.settings.simulator
        frame_bytes = 2 * simulator.width * simulator.height if self.settings.simulated else Pace.frame_bytes
        return self._estimate(work, Pace(frame_bytes, warm_up_s=self.settings.depth.warm_up_s))

    def run(self, operator: Operator, given: Given | None = None) -> Admitted | None:
        """None when there was nothing left to shoot. The caller holds the lock."""
        adopt(self.scene.dataset, self.settings.lighting)
        work = decide(self.scene, self.pass_, self.options, self.settings)
        if work is None:
            return None
        self.scene.refuse_altered_records()
        take = work.resumes
        if take is None or take.missing_steps():
            rules.refuse_unless_overridden(self.scene, rules.refusals(self.scene, self.pass_), self.override)
            job = f"{self.pass_} pass of {self.scene.name}{f', resuming {take.name}' if take else ''}"
            with open_rig(self.scene.dataset.folder, self.settings, operator, job, given) as rig:
                take = self._capture(rig, work)
        return admit(self.scene, self.pass_, take, self.settings.truth, operator.progress)

    def _capture(self, rig: OpenRig, work: Work) -> Take:
        request, pace = work.request, _pace_of(rig)
        if request.depth_frames and not (work.resumes and work.resumes.missing_steps()[0].state):
            rig.open("depth")
        shots = len(request.frames) * max(len(request.focus_steps), 1) + 1  # each as large as two RAW files
        self._require_disk_room(self._estimate(work, pace).disk_bytes + 2 * shots * pace.frame_bytes)
        power = rig.power()
        if power.on_mains is False and (power.battery_percent or 0) <= _LOW_BATTERY_PERCENT:
            rig.warn("The camera's battery may not last the pass; changing it can move the camera.")
        self._prepare(rig, request)
        if self.warm_up:
            await_steady_lamps(rig, self.settings.capture.spare_stops)
        looks: dict[str, Look] = {}
        steps = work.resumes.plan.steps if work.resumes else self._metered_steps(rig, request, pace, looks)
        dataset = self.scene.dataset
        if self.pass_ == "focus":
            dataset.start_setup(f"focus bracket of {self.scene.name}")
        take = work.resumes or self.scene.new_take(
            self.pass_,
            Plan(
                setup=dataset.current_setup().id,
                options=work.options.model_dump(mode="json"),
                settings=request.model_dump(mode="json")
                | ({"across_setups": True} if self._across_setups else {}),
                software=software_versions(),
                steps=steps,
            ),
        )
        logger.info(
            "Shooting %d steps into %s", len(take.missing_steps()), take.folder.relative_to(dataset.folder)
        )
        watch = ShotWatch(self.scene, self.pass_, take, self.settings.truth)
        run_take(rig, take, request, pace, watch_for(rig, self.scene, self.pass_, take, looks), watch)
        return take

    @property
    def _across_setups(self) -> bool:
        moved_on = self.scene.setup_of(self.scene.first_pass) != self.scene.dataset.current_setup().id
        return self.pass_ in ("color", "specular") and not self._is_first and moved_on

    @property
    def _is_first(self) -> bool:
        return comes_first(self.scene, self.pass_)

    def _prepare(self, rig: OpenRig, request: Request) -> None:
        """Have the scene put in place, and see by a test shot that it is. Only then does it count as painted."""
        standards = self._to_match(request)
        # A test shot needs the polarizer crossed. With nobody there to turn it, the checks decide afterwards.
        if request.polarizer != "crossed" and rig.operator.yes:
            standards = []
        polarizer = "crossed" if standards else request.polarizer
        self._stage(rig, polarizer)
        if standards:
            # After another scene's bracket the focus is anywhere, and this one is about to move it again.
            confirm_in_place(
                rig,
                self.scene,
                standards,
                self.override,
                expect_paint=self.pass_ == "color" and not self._is_first,
                any_focus=self.pass_ == "focus",
            )
        if self.pass_ in ("color", "specular") and not self.scene.needs_no_gray:
            self.scene.mark_painted()
        if polarizer != request.polarizer:
            self._stage(rig, request.polarizer, POLARIZER[request.polarizer])

    def _stage(self, rig: OpenRig, polarizer: Polarizer, words: str = "") -> None:
        scene, words = self.scene, words or instruction(self.scene, self.pass_, polarizer)
        if self.pass_ == "focus":
            rules.confirm_focus_move(scene.dataset, rig.operator, words)
        else:
            rig.operator.confirm(words)
        if self._is_first and needs_refocusing(scene):
            rig.hands.focused()
        rig.hands.staged(scene.first_name, painted=self.pass_ in ("color", "specular"), polarizer=polarizer)

    def _to_match(self, request: Request) -> list[str]:
        """The first pass's conditions that these frames will stand beside, so that a test shot must agree with them."""
        scene = self.scene
        gray, same_setup = (
            scene.conditions(scene.first_pass),
            scene.setup_of(scene.first_pass) == scene.dataset.current_setup().id,
        )
        if self._is_first:
            return [condition for condition in gray if same_setup and condition not in request.frames]
        if self.pass_ == "focus":
            swept = not any(take.plan.import_key for take in scene.accepted_takes(scene.first_pass))
            return list(gray) if swept else []
        return list(gray) if self.pass_ == "color" or not same_setup else []

    def _known_exposures(self, request: Request) -> dict[str, CameraState]:
        """Frozen ones for a color pass; elsewhere the best guess from which to start metering."""
        frozen = self.scene.first_exposures()
        if request.iso is None or request.f_number is None:
            return {condition: frozen[condition] for condition in request.frames}
        guesses = {}
        for condition in request.frames:
            like = frozen.get(condition, CameraState(exposure_s=FIRST_GUESS_S, f_number=16, iso=200))
            gain = (request.f_number / (like.f_number or request.f_number)) ** 2
            guesses[condition] = CameraState(
                exposure_s=like.exposure_s * gain, f_number=request.f_number, iso=request.iso
            )
        return guesses

    def _metered_steps(
        self, rig: OpenRig, request: Request, pace: Pace, looks: dict[str, Look]
    ) -> tuple[Step, ...]:
        """`looks` is given how each metered condition looked."""
        exposures, order = self._known_exposures(request), travel_order(request, pace)
        if self._is_first or self.pass_ != "color":
            exposures = self._meter(rig, request, pace, order, exposures, looks)
        return expand(request, order, exposures, distinct_times(exposures[name] for name in order))

    def _meter(
        self,
        rig: OpenRig,
        request: Request,
        pace: Pace,
        order: list[str],
        guesses: dict[str, CameraState],
        looks: dict[str, Look],
    ) -> dict[str, CameraState]:
        """Lamps of one rig are much alike: each is metered from the time of the last, and they share times."""
        frozen = self.scene.first_exposures() if self._is_first else {}
        alike = [name for name in order if request.is_of_lamps_alone(name) and name not in frozen]
        metered: dict[str, CameraState] = {}
        last = None
        sums, per_second = self._foreseeable(order), dict[str, Plane]()

        def remember(name: str, mosaic: Mosaic) -> None:
            if self.settings.lamps:
                looks[name] = Look.of(mosaic)
            if any(name in lights for lights in sums.values()):
                per_second[name] = sampled(mosaic) / np.float32(mosaic.tags.exposure_s)

        spare_stops = request.spare_stops or _SPARE_STOPS_ON_PAINT
        shot = [name for name in order if name not in sums]
        for name in route(request, pace, order[0], shot):  # so that the wheels end where the frames begin
            start = last if last and name in alike else guesses[name]
            metered[name] = meter(
                rig,
                name,
                start,
                spare_stops=spare_stops,
                keep_if_close=name in frozen,
                seen=partial(remember, name),
            )
            last = metered[name] if name in alike else last
        for name, lights in sums.items():
            parts = (per_second[light] for light in lights)
            metered[name] = foreseen(
                rig, parts, guesses[name], spare_stops=spare_stops, keep_if_close=name in frozen
            )
        return metered | shared_times({name: metered[name] for name in alike})

    def _foreseeable(self, conditions: Iterable[str]) -> dict[str, tuple[str, ...]]:
        """Those that need no frame to be metered. Switched lamps are confirmed against a frame of each condition."""
        return {} if self.settings.lamps else self.settings.lighting.complete_sums(conditions)

    def _estimate(self, work: Work, pace: Pace) -> Estimate:
        request, metered = work.request, self.pass_ == "color" and not self._is_first
        test_shots = int(bool(self._to_match(request)))
        if work.resumes:
            return estimate(work.resumes.missing_steps(), request, pace, extra_shots=test_shots, metered=True)
        exposures = self._known_exposures(request)
        darks = distinct_times(exposures.values())
        if not metered:  # allow for darks at a time of its own behind each filter, and at one for all lamps
            times = {
                "" if request.is_of_lamps_alone(name) else name: guess for name, guess in exposures.items()
            }
            darks = list(times.values())
        steps = expand(request, travel_order(request, pace), exposures, darks)
        metering = 0 if metered else len(exposures) - len(self._foreseeable(exposures))
        return estimate(steps, request, pace, extra_shots=test_shots + metering, metered=metered)

    def _require_disk_room(self, needed_bytes: int) -> None:
        free = shutil.disk_usage(self.scene.dataset.folder).free
        if free < needed_bytes + _DISK_RESERVE_BYTES:
            raise FileError(
                f"This pass needs {(needed_bytes + _DISK_RESERVE_BYTES) / 1e9:.2f} GB, "
                f"but the disk has {free / 1e9:.2f} GB free.",
                "Make room (derived/ can be deleted and rebuilt), or move the dataset to a larger disk.",
            )


def software_versions() -> dict[str, str]:
    return {"intrinsic-station": __version__} | {
        name: version(name) for name in ("gphoto2", "rawpy", "numpy")
    }


def _pace_of(rig: OpenRig) -> Pace:
    infos = rig.source_infos
    return Pace(
        frame_bytes=rig.camera_info.frame_bytes,
        frame_s=rig.camera_info.frame_s,
        slot_s=max(info.travel_s for info in infos.values()),
        slot_counts={name: len(infos[name].positions) for name in rig.settings.wheels},
        switch_s=max(info.settle_s for info in infos.values()),
        warm_up_s=rig.settings.depth.warm_up_s,
    )
