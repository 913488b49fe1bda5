"""A plan is data: the ordered steps that the dry run, the progress bar and resuming all read."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from analysis.dataset.records import DEPTH, CameraState, Positions, RigState, Step
from station.capture.ordering import shortest_route
from station.capture.request import Request

_DEPTH_BYTES = 2_000_000
_DEPTH_FRAME_S = 0.1
_USUAL_SLOTS = 6


@dataclass(frozen=True)
class Pace:
    """What the devices cost. The defaults are a D300's and an FW102C's, for use before they are opened."""

    frame_bytes: int = 18_000_000
    frame_s: float = 2.0
    slot_s: float = 1.0
    slot_counts: Mapping[str, int] = field(default_factory=dict)
    switch_s: float = 0.0
    """Until a lamp is steady."""
    warm_up_s: float = 0.0

    def travel(self, stops: Sequence[Positions]) -> NDArray[np.int_]:
        """Between any two, the slots passed by the wheel that has furthest to go, the shorter way round."""
        furthest = np.zeros((len(stops), len(stops)), int)
        for wheel in stops[0].slots:
            slots = np.array([stop.slots[wheel] for stop in stops])
            apart = np.abs(slots[:, None] - slots)
            count = self.slot_counts.get(wheel, max(_USUAL_SLOTS, apart.max() + 1))
            furthest = np.maximum(furthest, np.minimum(apart, count - apart))
        return furthest

    def move_s(self, start: Positions, end: Positions) -> float:
        """All wheels and lamps change at once."""
        turning_s = 0 if start.slots == end.slots else self.travel([start, end])[0, 1] * self.slot_s
        return float(max(turning_s, self.switch_s * (start.levels != end.levels)))


@dataclass(frozen=True)
class Estimate:
    frames: int
    """Stored photographs, darks included."""
    shutter_releases: int
    """With those that metering and the test shot will probably take."""
    seconds: float
    disk_bytes: int
    metered: bool
    """False while exposure times, and so the number of darks, are still guesses."""


def travel_order(request: Request, pace: Pace) -> list[str]:
    """The conditions in the order of least wheel travel that leads into the darks."""
    return route(request, pace, request.dark, list(request.frames))


def route(request: Request, pace: Pace, end: str, conditions: Sequence[str]) -> list[str]:
    """The conditions in the order of least wheel travel that leads up to `end`, which may be one of them."""
    names = [end, *(name for name in conditions if name != end)]
    travel = pace.travel([request.positions[name] for name in names])
    order = [names[place] for place in shortest_route(travel)[:0:-1]] if travel.any() else names[1:]
    return order + [end] * (end in conditions)


def expand(
    request: Request, order: Sequence[str], exposures: Mapping[str, CameraState], darks: Sequence[CameraState]
) -> tuple[Step, ...]:
    """Depth first, so that its failure costs no frames; focus as the outer loop; darks last."""
    steps = [Step(condition=DEPTH, index=0, state=None)] if request.depth_frames else []
    counts = dict.fromkeys(request.positions, 0)

    def add(condition: str, camera: CameraState, frames: int, focus: int | None, slice_: int | None) -> None:
        state = RigState.at(
            request.positions[condition], camera=camera, polarizer=request.polarizer, focus_steps=focus
        )
        first, counts[condition] = counts[condition], counts[condition] + frames
        steps.extend(
            Step(condition=condition, index=first + n, slice=slice_, state=state) for n in range(frames)
        )

    positions: Sequence[int | None] = request.focus_steps or (None,)
    for number, focus in enumerate(positions):
        backwards = (len(positions) - number) % 2 == 0  # each slice starts where the last one ended
        for condition in reversed(order) if backwards else order:
            add(
                condition,
                exposures[condition],
                request.frames[condition],
                focus,
                None if focus is None else number,
            )
    for camera in darks:
        add(request.dark, camera, request.dark_frames, None, None)
    return tuple(steps)


def distinct_times(exposures: Iterable[CameraState]) -> list[CameraState]:
    """Those that need darks of their own."""
    return list({(camera.exposure_s, camera.iso): camera for camera in exposures}.values())


def durations_s(steps: Sequence[Step], request: Request, pace: Pace) -> list[float]:
    durations = []
    before = request.positions[request.dark]
    for step in steps:
        if step.state is None:
            durations.append(pace.warm_up_s + request.depth_frames * _DEPTH_FRAME_S)
            continue
        now = request.positions[step.condition]
        durations.append(pace.move_s(before, now) + step.state.camera.exposure_s + pace.frame_s)
        before = now
    return durations


def estimate(
    steps: Sequence[Step], request: Request, pace: Pace, *, extra_shots: int, metered: bool
) -> Estimate:
    move_s = pace.slot_s if request.positions[request.dark].slots else pace.switch_s
    frames = sum(step.state is not None for step in steps)
    return Estimate(
        frames=frames,
        shutter_releases=frames + extra_shots,
        seconds=sum(durations_s(steps, request, pace)) + extra_shots * (pace.frame_s + move_s),
        disk_bytes=frames * pace.frame_bytes + (len(steps) - frames) * _DEPTH_BYTES,
        metered=metered,
    )
