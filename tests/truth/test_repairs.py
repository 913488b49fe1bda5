"""What a real rig does to the frames is undone, under default settings and with no override."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
import tifffile

from analysis.truth import load_truth
from benchmarks import physics
from benchmarks.flaws import UnluckyOperator
from benchmarks.mishaps import Mishap
from benchmarks.simulated import capture, new_station, rig_of, set_faults
from drivers.sim.state import Faults, Framing, Mote, Move
from station.api import Station
from tests.dng import write_dng

WHITES = ["W1W2", "W1N", "NW2"]
LENS = {"blur_px": 1.2}


def new(folder):
    return new_station(folder, 320, capture_frames=4, capture_conditions=WHITES, depth_driver="none")


@pytest.fixture(scope="module")
def gray_pass(tmp_path_factory):
    """Its folder, the exact reflectance, and where that is scored."""
    station = new(tmp_path_factory.mktemp("gray") / "data")
    set_faults(station, **LENS)
    capture(station, "vase", ["gray"])
    exact = rig_of(station).truth("W1", "W2", as_seen=True)
    return (
        station.folder,
        exact.reflectance,
        exact.objects & (exact.gray[..., 1] > 0.2 * exact.gray[..., 1].max()),
    )


def scores(station, gray_pass, of=lambda truth: truth.reflectance):
    _, exact, objects = gray_pass
    truth = load_truth(station.dataset.scene("vase"))
    scored = objects & truth.reflectance_valid.all(axis=2)
    errors = np.abs(of(truth) / exact - 1).mean(axis=2)[scored]
    assert scored.sum() > 0.85 * objects.sum()
    assert np.mean(errors <= truth.uncertainty[scored]) > 0.9
    return float(np.mean(errors > 0.03)), {repair.kind: repair.size for repair in truth.record.repairs}


@pytest.mark.parametrize(
    ("faults", "repair", "size", "most_wrong"),
    [
        ({"framing": Framing(2.4, -1.8)}, "shift", 3, 0.05),
        ({"framing": Framing(turn_deg=0.4)}, "shift", 1.2, 0.05),
        ({"moves": (Move(0, 2, 0),)}, "object", 2, 0.15),
        ({"gains": {"left": 1.15}}, "drift", 15, 0.05),
        ({"tints": {"right": (1.07, 1, 0.93)}}, "drift", 14, 0.05),
        ({"outlier_every": 7}, "frame", 2, 0.05),
    ],
)
def test_a_flaw_of_the_color_pass_is_repaired_and_listed(
    gray_pass, tmp_path, faults, repair, size, most_wrong
):
    station = Station(shutil.copytree(gray_pass[0], tmp_path / "data"))
    once = Mishap("", "color", 0, lambda usual, _: replace(usual, **faults))
    if "outlier_every" in faults:
        twice = [
            replace(once, when=when, change=lambda f, _: replace(f, outlier_every=1)) for when in (0.1, 0.6)
        ]
        UnluckyOperator(rig_of(station), Faults(**LENS), twice).sweep(station, "vase", "color")
    else:
        set_faults(station, **LENS, **faults)
        capture(station, "vase", ["color"])
    wrong, repairs = scores(station, gray_pass)
    assert wrong < most_wrong
    assert repairs[repair] == pytest.approx(size, rel=0.35)
    assert f">{repairs[repair]:.3g}&nbsp;" in station.truth("vase")[0].report.read_text()


def test_a_mote_on_a_witness_does_not_move_the_scene(gray_pass, tmp_path):
    station = Station(shutil.copytree(gray_pass[0], tmp_path / "data"))
    left, top, right, bottom = station.settings.truth.witnesses[0]
    set_faults(station, **LENS, motes=(Mote((left + right) / 2, (top + bottom) / 2, 0.02, 0.12),))
    capture(station, "vase", ["color"])
    layers = load_truth(station.dataset.scene("vase"))["W1W2"]
    assert np.median((layers.reflectance / gray_pass[1])[gray_pass[2]]) == pytest.approx(1, abs=0.002)


@pytest.mark.parametrize("faults", [{"gains": {"left": 0.9, "right": 0.9}}, {"gains": {"left": 0.88}}])
def test_lamps_that_change_within_the_gray_pass_spoil_nothing(gray_pass, tmp_path, faults):
    station = new(tmp_path / "data")
    dimming = Mishap("", "gray", 1 / 3, lambda usual, _: replace(usual, **faults))
    UnluckyOperator(rig_of(station), Faults(**LENS), [dimming]).sweep(station, "vase", "gray")
    set_faults(station, **LENS)
    assert capture(station, "vase", ["color"]).checked.verdict.passed
    assert scores(station, gray_pass)[0] < 0.05


def test_rendered_physics_with_a_lab_s_flaws(real_data, tmp_path):
    basis = physics.photograph(real_data / "physics" / "A.npz", tmp_path / "raw", frames=5)
    station = physics.imported(basis, tmp_path / "raw", tmp_path / "lab")
    outcome = physics.scored(station, tmp_path / "raw", tmp_path / "out")
    assert outcome.wrong <= 0.12 and outcome.valid >= 0.85
    assert 0.9 <= outcome.covered <= 0.99 and min(outcome.covered_by_quintile) >= 0.85
    assert outcome.median_bound < 0.05
    assert abs(outcome.specular_bias) <= 0.03
    repairs = {
        repair.kind: repair.size for repair in load_truth(station.dataset.scene("scene")).record.repairs
    }
    assert repairs["glare"] == pytest.approx(1, abs=0.3)
    folder = tmp_path / "out/scene/OB"
    shading, reflectance, diffuse = (
        tifffile.imread(folder / f"{name}.tif") for name in ("shading", "reflectance", "diffuse")
    )
    np.testing.assert_allclose(
        (shading * reflectance)[reflectance != 0], diffuse[reflectance != 0], rtol=2**-10
    )


def alarms(tmp_path, source):
    lab = Station.create(tmp_path / "lab")
    remarks = lab.import_pass("scene", "gray", source).checked.verdict.remarks
    return {finding.check for finding in remarks if finding.level != "note"}


@pytest.mark.parametrize("name", ["imx296_burst/*.dng", "canon_g2_chart.crw", "canon_s40_box.crw"])
def test_real_sensors_raise_no_false_alarm(real_data, tmp_path, name):
    (tmp_path / "in/W1W2").mkdir(parents=True)
    for path in (real_data / "real_sensors").glob(name):
        shutil.copy(path, tmp_path / "in/W1W2")
    assert alarms(tmp_path, tmp_path / "in") <= {"paint"}  # these scenes are not gray


def test_a_dim_still_burst_has_no_odd_frame(tmp_path):
    rng, ramp = np.random.default_rng(0), np.linspace(0.003, 0.05, 600)[None, :, None] * np.ones((400, 1, 3))
    for index in range(5):
        write_dng(tmp_path / f"in/W1W2/{index}.dng", ramp, black=60, white=1023, noise=0.009, rng=rng)
    assert not alarms(tmp_path, tmp_path / "in")
    assert not Station(tmp_path / "lab").check("scene").verdict.repairs


def test_a_printed_white_mark_is_no_glint(tmp_path):
    card = np.full((400, 600, 3), 0.2)
    card[60:340, 60:540] = 0.01
    card[298:302, 398:402] = 0.2
    write_dng(tmp_path / "in/W1W2/0.dng", card, noise=0.005, rng=np.random.default_rng(0))
    assert not alarms(tmp_path, tmp_path / "in")
