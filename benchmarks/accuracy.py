"""Ground truth against the simulator's exact answer, at the default size, over three scenes and both sensors."""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks.measure import STATION, row, run
from benchmarks.simulated import capture, joint_noise_ratios, new_station, score_truth

FIGURES = (
    ("reflectance", "Median reflectance error, W1W2", "{:.2%}", "<", 0.01),
    ("scene_reflectance", "Median error of the scene's reflectance", "{:.2%}", "<", 0.01),
    ("over_noise", "Error over predicted noise, worst condition, on measured samples", "{:.2f}x", "<", 1.3),
    ("over_noise_interpolated", "The same with interpolated values included", "{:.2f}x", "<", 1.3),
    ("illumination_deg", "Median illumination error, W1W2", "{:.2f} degrees", "<", 0.5),
    ("specular_bias", "Specular bias, of the diffuse level", "{:.2%}", "<", 0.01),
    ("lit_valid", "Lit object pixels that are valid", "{:.2%}", ">", 0.9),
    ("highlight_valid", "Highlight pixels that are valid", "{:.2%}", ">", 0.99),
)


def score_scene(scene, sensor, width=640):
    with tempfile.TemporaryDirectory() as scratch:
        station = new_station(Path(scratch) / "data", width, simulator_sensor=sensor, depth_driver="none")
        capture(station, scene)
        station.truth()
        return score_truth(station, scene)


def main():
    scores = [
        score_scene(scene, sensor) for sensor in ("modern", "d300") for scene in ("vase", "toys", "blocks")
    ]
    for key, what, form, side, target in FIGURES:
        worst = (max if side == "<" else min)(score[key] for score in scores)
        row(what, form.format(worst), f"{side} {form.format(target)}", (worst < target) == (side == "<"))
    row(
        "Automatic object mask, intersection over union",
        f"{min(score['objects_iou'] for score in scores):.2f}",
    )
    wider = score_scene("vase", "d300", 2144)["over_noise_interpolated"]
    row(
        "Error over predicted noise, interpolated values included, at 2144 px",
        f"{wider:.2f}x",
        "< 1.30x",
        wider < 1.3,
    )
    with tempfile.TemporaryDirectory() as scratch:
        ratios = joint_noise_ratios(Path(scratch))
        mean, worst = np.mean(list(ratios.values())), max(ratios, key=ratios.get)
        text = f"{mean:.2f}x on average; {ratios[worst]:.2f}x at worst ({worst})"
        row("Noise of `--joint` from 5 frames over a 10-frame mean", text, "1x on average", mean <= 1)
        demo = run(STATION, "demo", Path(scratch) / "demo")
        row("`station demo`", f"{demo.wall_s:.0f} s", "60 s", demo.wall_s < 60)


if __name__ == "__main__":
    main()
