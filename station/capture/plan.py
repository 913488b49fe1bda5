"""A plan is data: the ordered steps that the dry run, the progress bar and resuming all read."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise

from analysis.dataset.records import DEPTH, CameraState, RigState, Step
from analysis.lighting import DARK, FILTERS
from station.capture.request import Request

_DEPTH_BYTES = 2_000_000
_DEPTH_FRAME_S = 0.1


@dataclass(frozen=True)
class Pace:
    """What the devices cost. The defaults are a D300's and an FW102C's, for use before they are opened."""

    frame_bytes: int = 18_000_000
    frame_s: float = 2.0
    slot_s: float = 1.0
    slot_counts: tuple[int, int] = (6, 6)
    warm_up_s: float = 0.0

    def travel(self, start: tuple[int, int], end: tuple[int, int]) -> int:
        """Slots passed by the wheel that has further to go; both turn at once, the shorter way round."""
        return max(
            min((a - b) % n, (b - a) % n) for a, b, n in zip(start, end, self.slot_counts, strict=True)
        )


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


def slots_of(request: Request, condition: str) -> tuple[int, int]:
    left, right = FILTERS[condition]
    return request.left_slots[left], request.right_slots[right]


def travel_order(request: Request, pace: Pace) -> list[str]:
    """The conditions in the order of least wheel travel that leads into the darks."""
    slots = {condition: slots_of(request, condition) for condition in (DARK, *request.frames)}
    cost = {(a, b): pace.travel(slots[a], slots[b]) for a in slots for b in slots}

    def length(route: Sequence[str]) -> int:
        return sum(cost[pair] for pair in pairwise(route))

    routes = []
    for second in request.frames:
        route = [DARK, second]
        while rest := [condition for condition in request.frames if condition not in route]:
            route.append(min(rest, key=lambda condition: cost[route[-1], condition]))
        routes.append(_untangled(route, length))
        if length(routes[-1]) == len(request.frames):  # one slot a move cannot be beaten
            break
    return min(routes, key=length)[:0:-1]


def _untangled(route: list[str], length: Callable[[Sequence[str]], int]) -> list[str]:
    """Reverse stretches for as long as that shortens the route (2-opt)."""
    while True:
        spans = combinations(range(1, len(route) + 1), 2)
        best = min((route[:i] + route[i:j][::-1] + route[j:] for i, j in spans), key=length)
        if length(best) >= length(route):
            return route
        route = best


def expand(request: Request, exposures: Mapping[str, CameraState], pace: Pace) -> tuple[Step, ...]:
    """Depth first, so that its failure costs no frames; focus as the outer loop; darks last."""
    steps = [Step(condition=DEPTH, index=0, state=None)] if request.depth_frames else []
    counts = dict.fromkeys(FILTERS, 0)

    def add(condition: str, camera: CameraState, frames: int, focus: int | None, slice_: int | None) -> None:
        left, right = slots_of(request, condition)
        state = RigState(
            camera=camera, left_slot=left, right_slot=right, polarizer=request.polarizer, focus_steps=focus
        )
        first, counts[condition] = counts[condition], counts[condition] + frames
        steps.extend(
            Step(condition=condition, index=first + n, slice=slice_, state=state) for n in range(frames)
        )

    order = travel_order(request, pace)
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
    for camera in {(exposures[c].exposure_s, exposures[c].iso): exposures[c] for c in order}.values():
        add(DARK, camera, request.dark_frames, None, None)
    return tuple(steps)


def durations_s(steps: Sequence[Step], request: Request, pace: Pace) -> list[float]:
    durations = []
    before = slots_of(request, DARK)
    for step in steps:
        if step.state is None:
            durations.append(pace.warm_up_s + request.depth_frames * _DEPTH_FRAME_S)
            continue
        slots = slots_of(request, step.condition)
        durations.append(
            pace.travel(before, slots) * pace.slot_s + step.state.camera.exposure_s + pace.frame_s
        )
        before = slots
    return durations


def estimate(
    steps: Sequence[Step], request: Request, pace: Pace, *, extra_shots: int, metered: bool
) -> Estimate:
    frames = sum(step.state is not None for step in steps)
    return Estimate(
        frames=frames,
        shutter_releases=frames + extra_shots,
        seconds=sum(durations_s(steps, request, pace)) + extra_shots * (pace.frame_s + pace.slot_s),
        disk_bytes=frames * pace.frame_bytes + (len(steps) - frames) * _DEPTH_BYTES,
        metered=metered,
    )
