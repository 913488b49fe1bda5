"""False alarms and misses of the quality checks, over 50 seeded scenes at the default size."""

import shutil
import sys
import tempfile
from itertools import combinations
from pathlib import Path

from benchmarks.measure import row
from benchmarks.simulated import capture, new_station, set_faults
from station.api import Station

SWAPS = [*combinations(("O", "Y", "W1"), 2), *combinations(("B", "G", "W2"), 2)]
ORDINARY = {"flicker": 0.002, "shutter_error": 0.01}


def raised(result, levels):
    return {finding.check for finding in result.checked.verdict.remarks if finding.level in levels}


def trial(folder, seed):
    """Half the scenes have the D300's sensor, and half no witness patches. Three frames a shot, not ten."""
    settings = {"simulator_seed": seed, "simulator_sensor": ("modern", "d300")[seed % 2], "capture_frames": 3}
    station = new_station(
        folder / "clean", depth_driver="none", **settings, **({"truth_witnesses": []} if seed & 2 else {})
    )
    scene, outcomes = f"scene {seed}", {}
    set_faults(station, **ORDINARY)
    capture(station, scene, ["gray"])
    for check, pass_, faults in (
        ("displacement", "color", {"object_shift_px": 0.25}),
        ("lamp-drift", "color", {("left_gain", "right_gain")[seed % 3 % 2]: (1.03, 0.97)[seed % 5 % 2]}),
        ("filters", "gray", {"swapped_filters": SWAPS[seed % len(SWAPS)]}),
    ):
        faulty = Station(shutil.copytree(station.folder, folder / check))
        set_faults(faulty, **ORDINARY, **faults)
        only = ["W1W2"] if check == "displacement" else None
        result = capture(faulty, scene, [pass_], conditions=only, retake=True, override="a trial")
        outcomes[check] = check in raised(result, ["fail"])
    result = capture(station, scene, ["color", "specular"], override="a trial")
    outcomes["clean"] = (
        not raised(result, ["fail", "warning"]) and not station.dataset.scene(scene).record.overrides
    )
    if not all(outcomes.values()):
        print(seed, outcomes, *result.checked.verdict.failures, file=sys.stderr)
    return outcomes


def main(scenes=50):
    trials = []
    for seed in range(scenes):
        with tempfile.TemporaryDirectory() as scratch:
            trials.append(trial(Path(scratch), seed))
    for key, what in (
        ("clean", "Clean scenes with no alarm"),
        ("displacement", "Shifts of 0.25 px caught"),
        ("lamp-drift", "Changes of 3% in one lamp caught"),
        ("filters", "Swapped filters caught in the gray pass"),
    ):
        count = sum(outcomes[key] for outcomes in trials)
        row(what, f"{count} of {scenes}", "all", count == scenes)


if __name__ == "__main__":
    main()
