"""Ground truth on frames from an independent polarized, spectral renderer, photographed with a lab's flaws.

It needs `data/physics` and `tools/physics` of the shared material, which are not part of the repository.
`python -m benchmarks.physics FILE.npz...` scores other rendered layouts.
"""

import importlib.util
import sys
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import tifffile

from analysis import images
from analysis.errors import QualityError
from benchmarks.measure import DATA, row
from station.api import Station

SEEDS = range(5)
MOST_WRONG = {"A": 0.12, "B": 0.24}
MISHAPS = {
    "The renderer's mishaps": ("polarizer-return", "new-dust", "object-shift"),
    "The image shifted by 2 px": ("day-shift=2",),
    "One object shifted by 2 px": ("object-shift=2",),
    "One lamp 10% up and the other 10% down": ("lamp-day=0.1",),
}


@cache
def tool(name):
    spec = importlib.util.spec_from_file_location(name, DATA.parent / "tools" / "physics" / f"{name}.py")
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@dataclass(frozen=True)
class Outcome:
    """Shares are of the valid object pixels of the scene's reflectance."""

    wrong: float
    valid: float
    covered: float
    covered_by_quintile: list[float]
    median_bound: float
    specular_bias: float
    """The worse of the two conditions', as a share of the diffuse light."""


def photograph(layout, folder, seed=0, effects=(), frames=10):
    shoot = tool("shoot")
    basis = shoot.Basis.load(layout)
    shoot.shoot(basis, folder, shoot.parse_effects(["lab", *effects]), seed, frames)
    return basis


def imported(basis, raw, folder, witnesses=True):
    settings = {
        "truth.gray_paint_rgb": basis.gray_paint[2].astype(float).round(4).tolist(),
        "truth.witnesses": basis.witnesses.astype(float).round(3).tolist() if witnesses else [],
    }
    station = Station.create(folder, settings=settings)
    for pass_ in ("gray", "color", "specular"):
        station.import_pass("scene", pass_, raw / pass_)
    return station


def scored(station, raw, out):
    """From the export, by the renderer's own scoring. None if the scene is refused."""
    try:
        station.truth()
    except QualityError as error:
        print(error, file=sys.stderr)
        return None
    station.export(out)
    score = tool("score")
    answer, scene = score.Answer(raw / "answer.npz"), out / "scene"
    scores = score.score(scene, answer)
    exact = answer.reflectance("W1W2", "W1N", "NW2")
    counted = answer.objects & images.read_mask(scene / "mask.png")
    errors = score.reflectance_error(tifffile.imread(scene / "reflectance.tif"), exact)[counted]
    bound = tifffile.imread(scene / "uncertainty.tif")[counted]
    within = (errors <= bound)[np.argsort(bound)]
    objects = scores["scene reflectance, objects"]
    return Outcome(
        wrong=objects["over 3%"] / 100,
        valid=objects["valid"] / 100,
        covered=float(within.mean()),
        covered_by_quintile=[float(part.mean()) for part in np.array_split(within, 5)],
        median_bound=float(np.median(bound)),
        specular_bias=max((scores[f"{name} specular"]["bias"] / 100 for name in ("W1W2", "OB")), key=abs),
    )


def trial(layout, seed, effects=(), witnesses=(True,)):
    with tempfile.TemporaryDirectory() as scratch:
        raw = Path(scratch) / "raw"
        basis = photograph(layout, raw, seed, effects)
        return [
            scored(
                imported(basis, raw, Path(scratch) / f"lab-{marked}", marked),
                raw,
                Path(scratch) / f"out-{marked}",
            )
            for marked in witnesses
        ]


def span(values):
    return f"{min(values):.1%} to {max(values):.1%}"


def report(layout):
    name = layout.stem
    marked, unmarked = zip(*(trial(layout, seed, witnesses=(True, False)) for seed in SEEDS), strict=True)
    refused = (marked + unmarked).count(None)
    row(f"{name}: refused, with and without witnesses", f"{refused} of {2 * len(SEEDS)}", "none", not refused)
    if refused:
        return
    both, most = marked + unmarked, MOST_WRONG.get(name)
    wrong = [each.wrong for each in marked]
    row(f"{name}: over 3% wrong", span(wrong), f"{most:.0%}" if most else "", most and max(wrong) <= most)
    row(f"{name}: the same without witnesses", span([each.wrong for each in unmarked]))
    valid = [each.valid for each in both]
    row(f"{name}: valid object pixels", span(valid), "85%", min(valid) >= 0.85)
    bias = [each.specular_bias for each in both]
    row(f"{name}: specular bias", span(bias), "within 3%", max(map(abs, bias)) <= 0.03)
    covered = [each.covered for each in both]
    row(f"{name}: within the bound", span(covered), "90 to 99%", min(covered) >= 0.9 and max(covered) <= 0.99)
    least = min(min(each.covered_by_quintile) for each in both)
    row(f"{name}: the same in the bound's worst quintile", f"{least:.1%}", "85%", least >= 0.85)
    bounds = [each.median_bound for each in both]
    row(f"{name}: median bound", span(bounds), *(("5%", max(bounds) < 0.05) if name == "A" else ()))
    for what, effects in MISHAPS.items():
        [outcome] = trial(layout, 0, effects)
        rise = 100 * (outcome.wrong - marked[0].wrong) if outcome else np.inf
        text = (
            f"{rise:+.1f} points; {outcome.valid:.1%} valid, {outcome.covered:.1%} covered"
            if outcome
            else "refused"
        )
        row(f"{name}: {what.lower()}", text, "+3 points", rise < 3)


def main(*layouts):
    for layout in map(Path, layouts or (DATA / "physics" / "A.npz", DATA / "physics" / "B.npz")):
        report(layout)


if __name__ == "__main__":
    main(*sys.argv[1:])
