"""What the repairs amount to, for the report."""

from collections.abc import Callable

import numpy as np

from analysis.dataset.records import Pass
from analysis.repair.measure import GrayPass, Measurements
from analysis.repair.records import Repair, RepairKind, Unit
from analysis.repair.register import Registration
from analysis.repair.warp import farthest_px
from analysis.views import Views

_WORTH_SAYING = {"frames": 0.5, "px": 0.05, "%": 0.5}
_WORTH_SAYING_BLUR_PX = 0.3


def of_bursts(views: dict[Pass, Views]) -> list[Repair]:
    repairs = []
    for pass_, shots in views.items():
        counts = {name: float(len(view.shot.record.left_out)) for name, view in shots.items()}
        repairs += _largest(
            "frame", pass_, counts, "frames", "Left out frames that differ from their burst", sum
        )
    return repairs


def of_first_pass(pass_: Pass, gray: GrayPass) -> list[Repair]:
    drifts = {name: 100 * change for name, (_, change) in gray.steadied.items()}
    return [
        *_moves(pass_, {name: gray.registrations[name] for name in gray.seatings}, "the rest of the pass"),
        *_largest("drift", pass_, drifts, "%", "Corrected the lamps' drift within the pass"),
    ]


def of_painted_passes(measured: Measurements) -> list[Repair]:
    color, specular, corrections = measured.color, measured.specular, measured.corrections
    drifts = {name: 100 * drift.size for name, drift in color.lamps.drifts.items()}
    blurs = {
        name: float(np.sqrt(np.abs(found.motion.blur_px2).max()))
        for name, found in color.registrations.items()
    }
    blurs = {name: blur for name, blur in blurs.items() if blur > _WORTH_SAYING_BLUR_PX}
    gains = {
        name: 100
        * abs(float(np.mean(shot.sheen.gain)) / shot.view.shot.gain_over(color.views[name].shot) - 1)
        for name, shot in specular.items()
    }
    fringes = max(farthest_px(move, measured.gray.tiles.shape) for move in corrections.fringes)
    return [
        *_moves("color", color.registrations, "the gray pass"),
        *_largest("focus", "color", blurs, "px", "Matched the gray pass's blur"),
        *_largest("drift", "color", drifts, "%", "Corrected the lamps' drift since the gray pass"),
        *_moves("specular", {name: shot.registration for name, shot in specular.items()}, "the color pass"),
        *_largest("specular-gain", "specular", gains, "%", "Divided out the change of diffuse light"),
        *of_scene("glare", 100 * corrections.glare, "%", "Subtracted veiling glare"),
        *of_scene("fringes", fringes, "px", "Aligned the reflectance's red and blue with its green"),
    ]


def of_scene(kind: RepairKind, size: float, unit: Unit, text: str) -> list[Repair]:
    return [Repair(kind=kind, pass_=None, conditions=(), size=round(size, 2), unit=unit, text=text)] * (
        size > 0
    )


def _moves(pass_: Pass, found: dict[str, Registration], onto: str) -> list[Repair]:
    whole = {name: each.movement.largest_px(0) for name, each in found.items()}
    objects = {name: each.motion.apart_px for name, each in found.items()}
    return [
        *_largest("shift", pass_, whole, "px", f"Registered the image on {onto}"),
        *_largest(
            "object",
            pass_,
            objects,
            "px",
            "Registered what had moved on its own, and masked what it uncovered",
        ),
    ]


def _largest(
    kind: RepairKind,
    pass_: Pass,
    sizes: dict[str, float],
    unit: Unit,
    text: str,
    total: Callable[[list[float]], float] = max,
) -> list[Repair]:
    sizes = {name: size for name, size in sizes.items() if size >= _WORTH_SAYING[unit]}
    if not sizes:
        return []
    size = round(total(list(sizes.values())), 2)
    return [Repair(kind=kind, pass_=pass_, conditions=tuple(sizes), size=size, unit=unit, text=text)]
