"""Fifty seeded scenes with random flaws: is a good one refused, and does a published one's bound hold?

`python -m benchmarks.flaws FOLDER [SEED...]` keeps the captures in FOLDER, and only judges those that are there.
"""

import shutil
import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from analysis.errors import QualityError
from analysis.presets import TWO_WHEELS
from analysis.truth import load_truth
from benchmarks.measure import row
from benchmarks.mishaps import Stage, mishaps, standing_flaws
from benchmarks.simulated import new_station, rig_of
from drivers.sim.scenes import layout_of
from drivers.sim.state import witness_patches
from station.api import Station
from station.operator import Operator, Planned

SCENES = 50
WIDTHS = (240, 320, 400, 480, 640)
REFERENCE = "W1W2"
"""The answer is that of this condition, as things stood in the middle of its gray shot."""
WRONG, MOST_WRONG, LEAST_VALID, LEAST_COVERED = 0.03, 0.10, 0.85, 0.90
GROSSLY_WRONG, MOST_SPOILT = 0.15, 0.15
_MOST_PIXELS_A_PASS = 12e6
_OUTLINE_PX = 3


class UnluckyOperator(Operator):
    """Lets each mishap happen at its moment, and otherwise does as told."""

    def __init__(self, rig, faults, schedule):
        super().__init__(yes=True)
        self.rig, self.faults, self.schedule = rig, faults, schedule
        self.reference_state = None

    def sweep(self, station, scene, pass_):
        self.pass_, self.steps, self.done = pass_, [], 0
        self._let_happen(lambda when: when is None)
        station.sweep(scene, pass_, operator=self, check=False, override="a trial")

    def notify(self, event):
        if isinstance(event, Planned) and not self.steps:
            self.steps = [step for step in event.missing if step.condition != TWO_WHEELS.dark]

    def checkpoint(self):
        if not self.steps:
            return
        self._let_happen(lambda when: when is not None and int(when * len(self.steps)) == self.done)
        burst = [index for index, step in enumerate(self.steps) if step.condition == REFERENCE]
        if self.pass_ == "gray" and self.done == burst[len(burst) // 2]:
            self.reference_state = self.rig.reload()
        self.done += 1

    def _let_happen(self, is_due):
        state = self.rig.reload()
        self.faults = replace(self.faults, outlier_every=0)  # a sleeve spoils one frame
        for mishap in self.schedule:
            if mishap.pass_ == self.pass_ and is_due(mishap.when):
                self.faults = mishap.change(self.faults, state.shutter_count + 1)
        if self.faults != state.faults:
            self.rig.update(faults=self.faults)


def _random_station(rng, folder, seed):
    width = WIDTHS[seed % len(WIDTHS)]
    others = [condition for condition in TWO_WHEELS.conditions if condition != REFERENCE]
    whites = ["W1N", "NW2"] if rng.random() < 0.7 else []
    chosen = {REFERENCE, *whites, *rng.choice(others, rng.choice([0, 2, 5, len(others)]), replace=False)}
    affordable = _MOST_PIXELS_A_PASS / (len(chosen) * width**2 / 1.5)
    return new_station(
        folder,
        width,
        simulator_seed=seed,
        simulator_sensor=str(rng.choice(["modern", "d300"])),
        capture_conditions=[condition for condition in TWO_WHEELS.conditions if condition in chosen],
        capture_frames=int(min(rng.choice([2, 3, 4, 5, 10]), max(affordable, 3))),
        depth_driver="none",
        **({"truth_witnesses": []} if rng.random() < 0.4 else {}),
    )


def _gloss(rig, condition):
    exact = rig.truth(lit=TWO_WHEELS.states[condition], as_seen=True)
    return exact.specular / np.maximum(exact.gray, 1e-9)


def capture(seed, folder):
    """Write the dataset `folder/data`, of one scene, and then `folder/answer.npz`."""
    rng, scene = np.random.default_rng(seed), f"scene {seed}"
    station = _random_station(rng, folder / "data", seed)
    rig, settings = rig_of(station), station.settings
    passes = ("gray", "color", "specular")[: 3 if rng.random() < 0.7 else 2]
    stage = Stage(rig.spec.width, len(layout_of(scene)), witness_patches(rig.spec), passes)
    faults, (ordinary, worse) = standing_flaws(rng, stage), mishaps(rng, stage)
    rig.update(lens_polarizer_error_deg=rng.uniform(-1, 1))
    operator = UnluckyOperator(rig, faults, ordinary + worse)
    for pass_ in passes:
        operator.sweep(station, scene, pass_)
    story = [
        f"{rig.spec.width} px, {rig.spec.sensor}, {len(settings.capture.conditions)} conditions x "
        f"{settings.capture.frames} frames, {len(settings.truth.witnesses)} witnesses",
        *(f"object {index} is painted all over" for index in faults.painted_all_over),
        *(
            f"{m.text} " + (f"before {m.pass_}" if m.when is None else f"at {m.when:.0%} of {m.pass_}")
            for m in worse
        ),
    ]
    rig.state = operator.reference_state
    exact = rig.truth(lit=TWO_WHEELS.states[REFERENCE], as_seen=True)
    surfaces = (exact.objects | exact.plate | exact.witness).astype(np.uint8)
    objects = exact.objects & (cv2.erode(surfaces, np.ones((2 * _OUTLINE_PX + 1,) * 2)) > 0)
    green = exact.gray[..., 1]
    np.savez_compressed(
        folder / "answer.npz",
        reflectance=exact.reflectance,
        objects=objects,
        lit=objects & (green > 0.1 * np.percentile(green[objects], 99)),
        painted=exact.painted,
        **{f"gloss {name}": _gloss(rig, name) for name in settings.specular.conditions},
        story="; ".join(story),
        test_shot_refused=bool(station.dataset.scene(scene).record.overrides),
    )


@dataclass(frozen=True)
class Outcome:
    story: str
    test_shot_refused: bool
    """At the time of the capture."""
    refused: bool
    failed_checks: tuple[str, ...]
    wrong: float = 1.0
    """Of the valid object pixels. The defaults stand for a truth that not even an override builds."""
    valid: float = 0.0
    """Of the lit object pixels."""
    covered: float = 0.0
    """The share of the valid object pixels whose error is within their bound."""
    spoilt: float = 1.0
    """The largest share of them that is grossly wrong in any one condition's reflectance, or in the specular layer."""

    @property
    def good(self):
        return self.wrong <= MOST_WRONG and self.valid >= LEAST_VALID and self.spoilt <= MOST_SPOILT

    def __str__(self):
        verdict = f"refused ({', '.join(self.failed_checks)})" if self.refused else "published"
        figures = ", ".join(f"{getattr(self, n):.1%} {n}" for n in ("wrong", "valid", "covered", "spoilt"))
        return f"{verdict}, {'good' if self.good else 'poor'}: {figures}. {self.story}"


def judge(folder):
    """Check and build a copy of what `capture` wrote, from its frames alone."""
    with np.load(folder / "answer.npz") as stored:
        answer = dict(stored)
    with tempfile.TemporaryDirectory() as scratch:
        copy = shutil.copytree(
            folder / "data", Path(scratch) / "data", ignore=shutil.ignore_patterns("derived")
        )
        station = Station(copy)
        (scene,) = station.dataset.scenes()
        failed = sorted({finding.check for finding in station.check(scene.name).verdict.failures})
        refused = not _builds(station, None)
        outcome = Outcome(str(answer["story"]), bool(answer["test_shot_refused"]), refused, tuple(failed))
        if refused and not _builds(station, "a trial"):
            return outcome
        return _scored(outcome, load_truth(station.dataset.scene(scene.name)), answer)


def _builds(station, override):
    try:
        station.truth(override=override)
    except QualityError:
        return False
    return True


def _scored(outcome, truth, answer):
    valid = truth.reflectance_valid.all(axis=2)
    scored = valid & answer["objects"]
    if not scored.any():
        return outcome
    errors = np.abs(truth.reflectance / answer["reflectance"] - 1).mean(axis=2)[scored]
    return replace(
        outcome,
        wrong=float(np.mean(errors > WRONG)),
        valid=float(valid[answer["lit"]].mean()),
        spoilt=max(_spoilt(truth[name], answer) for name in truth.conditions),
        covered=float(np.mean(errors <= truth.uncertainty[scored])),
    )


def _spoilt(layers, answer):
    """The simulator's reflectance is the same under every light."""
    scored = layers.valid & answer["lit"][..., None]
    errors = np.abs(layers.reflectance / answer["reflectance"] - 1)
    if layers.specular is not None:
        gloss, exact = layers.specular / np.maximum(layers.shading, 1e-9), answer[f"gloss {layers.name}"]
        errors = np.maximum(errors, np.abs(gloss - exact) / (answer["reflectance"] + exact))
    return float(np.mean(errors[scored] > GROSSLY_WRONG))


def trial(seed, folder):
    if not (folder / "answer.npz").exists():
        capture(seed, folder)
    outcome = judge(folder)
    print(f"{seed:2} {outcome}", file=sys.stderr)
    return outcome


def main(kept=None, *seeds):
    outcomes = []
    for seed in map(int, seeds or range(SCENES)):
        with tempfile.TemporaryDirectory() as scratch:
            outcomes.append(trial(seed, Path(kept or scratch) / f"{seed:02}"))
    good = [outcome for outcome in outcomes if outcome.good]
    published = [outcome for outcome in outcomes if not outcome.refused]
    row("Scenes with random flaws whose truth is good", f"{len(good)} of {len(outcomes)}")
    refused = sum(outcome.refused for outcome in good)
    row("Good ones that are refused", f"{refused} of {len(good)}", "none", bool(good) and not refused)
    stopped = sum(outcome.test_shot_refused for outcome in good)
    row("Good ones whose test shot asked for a correction", f"{stopped} of {len(good)}")
    poor = sum(not outcome.good for outcome in published)
    row("Published ones whose truth is poor", f"{poor} of {len(published)}")
    covered = [outcome.covered for outcome in published]
    held = sum(share >= LEAST_COVERED for share in covered)
    row(
        f"Published ones whose bound covers {LEAST_COVERED:.0%} of the valid object pixels",
        f"{held} of {len(published)}; {min(covered, default=0):.1%} at worst",
        "all",
        bool(published) and held == len(published),
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
