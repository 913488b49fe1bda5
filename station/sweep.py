"""One pass over one scene, from the first refusal to the accepted take."""

import shutil
from dataclasses import dataclass
from importlib.metadata import version

from analysis.dataset import Scene, Take
from analysis.dataset.records import CameraState, Pass, Plan, now_utc
from analysis.errors import FileError
from station import rules
from station.bench import Bench, open_bench
from station.engine import run_take
from station.exposure import FIRST_GUESS_S, meter
from station.instructions import instruction, needs_refocusing
from station.operator import Notice, Operator
from station.plan import Estimate, Pace, estimate, expand, travel_order
from station.reposition import confirm_in_place
from station.request import Options, Request, Work, decide
from station.settings import Settings
from station.version import __version__
from station.witnesses import record_witnesses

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

    def dry_run(self) -> Estimate | None:
        """Touches neither a device nor a file. None when there is nothing left to shoot."""
        work = decide(self.scene, self.pass_, self.options, self.settings)
        if work is None:
            return None
        rules.refuse_unless_overridden(
            self.scene, rules.refusals(self.scene, self.pass_), self.override, record=False
        )
        simulator = self.settings.simulator
        frame_bytes = 2 * simulator.width * simulator.height if self.settings.simulated else Pace.frame_bytes
        return self._estimate(work, Pace(frame_bytes, warm_up_s=self.settings.depth.warm_up_s))

    def run(self, operator: Operator) -> Take | None:
        """The accepted take, or None when there was nothing left to shoot. The caller holds the lock."""
        work = decide(self.scene, self.pass_, self.options, self.settings)
        if work is None:
            return None
        take = work.resumes
        if take is None or take.missing_steps():
            rules.refuse_unless_overridden(self.scene, rules.refusals(self.scene, self.pass_), self.override)
            with open_bench(self.scene.dataset.folder, self.settings, operator) as bench:
                take = self._capture(bench, work)
        record_witnesses(self.scene, self.pass_, self.settings.truth.witnesses)
        self.scene.accept(self.pass_, take)
        return take

    def _capture(self, bench: Bench, work: Work) -> Take:
        request, pace = work.request, _pace_of(bench)
        if request.depth_frames and not (work.resumes and work.resumes.missing_steps()[0].state):
            bench.open("depth")
        self._require_disk_room(self._estimate(work, pace))
        power = bench.power()
        if power.on_mains is False and (power.battery_percent or 0) <= _LOW_BATTERY_PERCENT:
            bench.operator.notify(
                Notice("The camera's battery may not last the pass; changing it can move the camera.")
            )
        self._stage(bench, request)
        if standards := self._gray_to_match(request):
            confirm_in_place(bench, self.scene, standards, self.override)
        steps = (
            work.resumes.plan.steps
            if work.resumes
            else expand(request, self._meter(bench, request, pace), pace)
        )
        dataset = self.scene.dataset
        if self.pass_ == "focus":
            dataset.start_setup(f"focus bracket of {self.scene.name}")
        take = work.resumes or self.scene.new_take(
            self.pass_,
            Plan(
                setup=dataset.current_setup().id,
                options=work.options.model_dump(mode="json"),
                settings=request.model_dump(mode="json"),
                software=software_versions(),
                steps=steps,
            ),
        )
        run_take(bench, take, request, pace)
        return take

    def _stage(self, bench: Bench, request: Request) -> None:
        scene, painted = self.scene, self.pass_ in ("color", "specular")
        bench.operator.confirm(instruction(scene, self.pass_, request.polarizer))
        if painted and not scene.record.painted_utc:
            scene.update(painted_utc=now_utc())
        refocus = self.pass_ == "gray" and needs_refocusing(scene)
        bench.devices.stage(scene.name, paint=painted, polarizer=request.polarizer, refocus=refocus)

    def _gray_to_match(self, request: Request) -> list[str]:
        """The gray conditions that these frames will stand beside, so that a test shot must agree with them."""
        gray = self.scene.conditions("gray")
        if self.pass_ == "gray" and self.scene.setup_of("gray") == self.scene.dataset.current_setup().id:
            return [condition for condition in gray if condition not in request.frames]
        return list(gray) if self.pass_ == "color" else []

    def _known_exposures(self, request: Request) -> dict[str, CameraState]:
        """Frozen ones for a color pass; elsewhere the best guess from which to start metering."""
        frozen = self.scene.gray_exposures()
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

    def _meter(self, bench: Bench, request: Request, pace: Pace) -> dict[str, CameraState]:
        exposures = self._known_exposures(request)
        if self.pass_ == "color":
            return exposures
        frozen = self.scene.gray_exposures() if self.pass_ == "gray" else {}
        return {  # backwards, so that the wheels end where the frames begin
            condition: meter(
                bench,
                condition,
                exposures[condition],
                spare_stops=request.spare_stops or _SPARE_STOPS_ON_PAINT,
                keep_if_close=condition in frozen,
            )
            for condition in reversed(travel_order(request, pace))
        }

    def _estimate(self, work: Work, pace: Pace) -> Estimate:
        request, test_shots = work.request, int(self.pass_ == "color")
        if work.resumes:
            return estimate(work.resumes.missing_steps(), request, pace, extra_shots=test_shots, metered=True)
        exposures = self._known_exposures(request)
        if self.pass_ != "color":  # until they are metered, allow for darks at as many times as conditions
            exposures = {
                condition: camera.model_copy(update={"exposure_s": camera.exposure_s * (1 + 1e-6 * number)})
                for number, (condition, camera) in enumerate(exposures.items())
            }
        steps = expand(request, exposures, pace)
        return estimate(
            steps, request, pace, extra_shots=test_shots or len(exposures), metered=bool(test_shots)
        )

    def _require_disk_room(self, needed: Estimate) -> None:
        free = shutil.disk_usage(self.scene.dataset.folder).free
        if free < needed.disk_bytes + _DISK_RESERVE_BYTES:
            raise FileError(
                f"This pass needs {(needed.disk_bytes + _DISK_RESERVE_BYTES) / 1e9:.2f} GB, "
                f"but the disk has {free / 1e9:.2f} GB free.",
                "Make room (derived/ can be deleted and rebuilt), or move the dataset to a larger disk.",
            )


def software_versions() -> dict[str, str]:
    return {"intrinsic-station": __version__} | {
        name: version(name) for name in ("gphoto2", "rawpy", "numpy")
    }


def _pace_of(bench: Bench) -> Pace:
    left, right = bench.wheel_infos
    return Pace(
        frame_bytes=bench.camera_info.frame_bytes,
        frame_s=bench.camera_info.frame_s,
        slot_s=max(left.slot_s, right.slot_s),
        slot_counts=(len(left.slots), len(right.slots)),
        warm_up_s=bench.settings.depth.warm_up_s,
    )
