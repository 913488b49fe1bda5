"""The truth against the simulator's exact answer."""

import numpy as np
import pytest

from analysis.truth import load_truth
from benchmarks.simulated import capture, exact_answer, joint_noise_ratios, new_station, rig_of, score_truth


@pytest.mark.parametrize(("sensor", "declared"), [("modern", {}), ("d300", {"truth_witnesses": []})])
def test_the_layers_match_the_exact_answer(tmp_path, sensor, declared):
    station = new_station(tmp_path / "data", simulator_sensor=sensor, depth_driver="none", **declared)
    assert capture(station, "vase").checked.verdict.passed
    station.truth()
    score = score_truth(station, "vase")
    assert score["reflectance"] < 0.01
    assert score["scene_reflectance"] < 0.01
    assert score["over_noise"] < 1.3
    assert score["illumination_deg"] < 0.5
    assert score["specular_bias"] < 0.01
    assert score["lit_valid"] > 0.9
    assert score["highlight_valid"] > 0.99
    assert score["objects_iou"] > 0.85

    scene = station.dataset.scene("vase")
    frames = [frame.mosaic().samples for frame in scene.bursts("specular")["W1W2"].frames]
    saturated = np.max(frames, axis=0) >= rig_of(station).sensor.saturation_dn
    assert saturated.any()
    assert not load_truth(scene)["W1W2"].mask[saturated].any()
    assert size_of(scene.derived) < size_of(scene.folder) / 3


def size_of(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def test_removing_the_polarizer_leaves_no_diffuse_light_in_the_specular_layer(tmp_path):
    station = new_station(tmp_path / "data", 320, specular_method="remove", depth_driver="none")
    assert capture(station, "vase", conditions=["W1W2"]).checked.verdict.remarks[0].level == "note"
    station.truth()
    layers, exact = load_truth(station.dataset.scene("vase"))["W1W2"], exact_answer(station, "vase", "W1W2")
    matte = layers.mask & exact.objects & (exact.specular[..., 1] < 0.003 * exact.color[..., 1])
    assert np.abs(layers.specular[matte].mean(axis=0) / layers.diffuse[matte].mean(axis=0)).max() < 0.01
    on_objects = layers.mask & exact.objects
    assert np.corrcoef(layers.specular[on_objects, 1], exact.specular[on_objects, 1])[0, 1] > 0.95


def test_five_frames_fitted_jointly_are_no_noisier_than_ten_averaged(tmp_path):
    ratios = joint_noise_ratios(tmp_path, width=256)
    assert len(ratios) == 15
    assert np.mean(list(ratios.values())) <= 1
