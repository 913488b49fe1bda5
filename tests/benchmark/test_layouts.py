import csv
import struct
from collections import defaultdict

import numpy as np
import pytest

from analysis import images
from analysis.benchmark.captured import group_of
from analysis.benchmark.run import open_suite, run_benchmark
from analysis.errors import InputError
from analysis.presets import TWO_WHEELS
from benchmarks.simulated import capture


def test_sintel_baselines_equal_the_reference_table(real_data, tmp_path):
    report = run_benchmark(real_data / "sintel", tmp_path, [], scenes=["03"], workers=1)
    scores = {each.method: each.outcome.scores for each in report.results}
    rows = list(csv.DictReader((real_data / "sintel/reference_metrics.csv").read_text().splitlines()))
    for row in [row for row in rows if row["frame"] == "03"]:
        method, layer = (row[key].replace("albedo", "reflectance") for key in ("estimate", "layer"))
        ours = [
            scores[method.replace("_", "-")][f"{layer}/{name}"] for name in ("si-mse", "chen-lmse", "dssim")
        ]
        assert ours == pytest.approx([float(row[key]) for key in ("si_mse", "lmse", "dssim")], abs=1e-6)


def test_sintel_as_published(tmp_path):
    depth = np.arange(12, dtype="<f4").reshape(3, 4)
    for number in ("0001", "0002"):
        for value, name in enumerate(("clean/cave/frame", "albedo/cave/frame", "shading/cave/out"), 1):
            images.write_image(tmp_path / f"training/{name}_{number}.png", np.full((3, 4), value, np.uint8))
    (tmp_path / "training/depth/cave").mkdir(parents=True)
    (tmp_path / "training/depth/cave/frame_0001.dpt").write_bytes(
        struct.pack("<fii", 202021.25, 4, 3) + depth.tobytes()
    )
    first, second = open_suite(tmp_path).cases
    assert (first.name, first.scene, second.scene) == ("cave/frame_0001", "cave", "cave")
    assert not second.offers("depth")
    sample = first.load(1024, lightings=False)
    np.testing.assert_array_equal(sample.inputs.depth, depth)
    np.testing.assert_allclose(sample.truth["shading"], 3 * sample.inputs.image, rtol=1e-5)


def test_a_dataset_and_its_export_give_the_same_tables(tiny, cli, tmp_path):
    capture(tiny, "vase")
    with pytest.raises(InputError, match="no ground truth yet"):
        open_suite(tiny.folder)
    tiny.truth()
    tiny.export(tmp_path / "export", exact=True)
    printed = [
        cli("bench", data, "-o", tmp_path / "out", "--methods", "default").out.splitlines()
        for data in (tiny.folder, tmp_path / "export")
    ]
    assert "(SIMULATED DATA). Scenes: 1; cases: 4" in printed[0][0]
    assert printed[0][1:] == printed[1][1:]
    summary = csv.DictReader((tmp_path / "out/summary.csv").read_text().splitlines())
    angles = {(row["method"], row["group"]): row["mean"] for row in summary if row["metric"] == "angular"}
    assert float(angles["default", "MultiColor"]) < float(angles["gray-light", "MultiColor"]) / 2
    assert angles["default", "SpecWhite"] not in ("", angles["default", "White"])
    assert ("default", "MonoColor") not in angles


def test_the_papers_groups_follow_from_the_colours():
    groups = defaultdict(set)
    for name in TWO_WHEELS.conditions:
        groups[group_of(TWO_WHEELS, name)].add(name)
    assert groups == {
        "White": {"W1W2", "W1N", "NW2"},
        "MonoColor": {"ON", "YN", "NB", "NG"},
        "ColorWhite": {"W1B", "W1G", "OW2", "YW2"},
        "MultiColor": {"OB", "OG", "YB", "YG"},
    }


def test_large_images_are_reduced_together(mit_like):
    sample = open_suite(mit_like("cup")).cases[0].load(25, lightings=False)
    arrays = (sample.inputs.image, sample.inputs.mask, *sample.truth.values())
    assert {array.shape[:2] for array in arrays} == {(20, 25)}


def test_other_folders_are_refused(tmp_path):
    with pytest.raises(InputError, match="nothing to benchmark"):
        open_suite(tmp_path)
