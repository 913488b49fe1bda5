"""RAW files shot by hand, from a camera that the simulator knows nothing of."""

import numpy as np
import pytest

from analysis.truth import load_truth
from station.api import Station
from tests.dng import write_dng

ROWS, COLUMNS = np.indices((120, 160))
BUMP = np.exp(-((ROWS - 60) ** 2 + (COLUMNS - 70) ** 2) / 1500)[..., None]
LIGHT = {
    "W1N": (0.03 + 0.15 * BUMP * COLUMNS[..., None] / 160) * [0.8, 1, 0.7],
    "NW2": (0.02 + 0.1 * ROWS[..., None] / 120) * [0.8, 1, 0.7],
}
LIGHT["W1W2"] = LIGHT["W1N"] + LIGHT["NW2"]
PAINT = np.ones((120, 160, 3))
PAINT[30:60, 40:90] = [2.2, 0.5, 0.3]
GLOSS = np.exp(-((ROWS - 80) ** 2 + (COLUMNS - 110) ** 2) / 60)[..., None] * [0.4, 0.5, 0.35]
CAMERA = {"pattern": (1, 0, 2, 1), "white": 16383, "ceiling": 13500, "noise": 0.006}


def shoot(folder, rgb, frames, exposure_s=0.25, iso=100, f_number=8):
    rng, gain = (
        np.random.default_rng(list(folder.name.encode())),
        exposure_s / 0.25 * iso / 100 * (8 / f_number) ** 2,
    )
    for number in range(frames):
        path = folder / f"DSC_{number + 9}.DNG"
        write_dng(path, rgb * gain, exposure_s=exposure_s, iso=iso, f_number=f_number, rng=rng, **CAMERA)
        path.with_suffix(".JPG").write_bytes(b"a twin")
        path.with_name(f"._{path.name}").write_bytes(b"a resource fork")
    (folder / ".DS_Store").write_bytes(b"")


@pytest.fixture
def station(tmp_path):
    return Station.create(tmp_path / "data")


def test_folders_as_people_make_them_give_the_right_truth(station, cli, tmp_path):
    for name, condition, frames in (("w1w2", "W1W2", 4), ("W1_N", "W1N", 3), ("n-w2", "NW2", 1)):
        shoot(tmp_path / "gray" / name, LIGHT[condition], frames)
        shoot(
            tmp_path / "color" / condition,
            LIGHT[condition] * PAINT,
            3,
            exposure_s=0.125,
            iso=200,
            f_number=11,
        )
    shoot(tmp_path / "gray/NN", 0 * PAINT, 2)
    shoot(tmp_path / "specular/W1 W2", LIGHT["W1W2"] * PAINT + GLOSS, 4, exposure_s=0.2)
    originals = {path: path.read_bytes() for path in tmp_path.glob("[gcs]*/*/*")}
    for pass_ in ("gray", "color", "specular"):
        outcome = cli("import", station.folder, "cup", "--pass", pass_, tmp_path / pass_)
        assert outcome.code == 0, outcome
    assert "already" in cli("import", station.folder, "cup", "--pass", "gray", tmp_path / "gray").out
    assert cli("truth", station.folder).code == cli("verify", station.folder).code == 0
    layers = load_truth(station.dataset.scene("cup"))["W1W2"]
    np.testing.assert_allclose(
        np.median(layers.reflectance[35:55, 45:85], axis=(0, 1)), PAINT[40, 50], rtol=0.01
    )
    assert np.median(layers.reflectance[70:]) == pytest.approx(1, rel=0.003)
    assert layers.specular[70:90, 100:120].mean() == pytest.approx(GLOSS[70:90, 100:120].mean(), rel=0.01)
    assert all(path.read_bytes() == data for path, data in originals.items())


def test_each_file_of_a_focus_pass_is_a_slice(station, tmp_path):
    shoot(tmp_path / "in/W1W2", LIGHT["W1W2"], 3)
    station.import_pass("cup", "focus", tmp_path / "in")
    slices = station.dataset.scene("cup").brackets()["W1W2"]
    assert [burst.frames[0].sidecar.source for burst in slices] == ["DSC_9.DNG", "DSC_10.DNG", "DSC_11.DNG"]


@pytest.mark.parametrize(
    ("stray", "settings", "words"),
    [
        ("loose.dng", {}, "loose.dng"),
        ("orange/a.dng", {}, "orange"),
        ("W1W2/rejects/a.dng", {}, "rejects"),
        ("w1_w2/a.dng", {}, "w1_w2"),
        ("W1W2/z.dng", {"exposure_s": 0.5}, "Mixed exposures"),
        ("OB/a.dng", {"white": 4095}, "Mixed sizes"),
    ],
)
def test_an_ambiguous_folder_is_refused_before_anything_is_written(
    station, cli, tmp_path, stray, settings, words
):
    shoot(tmp_path / "in/W1W2", LIGHT["W1W2"], 2)
    write_dng(
        tmp_path / "in" / stray, LIGHT["W1N"], **{"white": 16383, "pattern": CAMERA["pattern"]} | settings
    )
    outcome = cli("import", station.folder, "cup", "--pass", "gray", tmp_path / "in")
    assert (outcome.code, words in outcome.err) == (2, True)
    assert not station.dataset.scenes()


def test_other_files_for_a_condition_that_is_in_need_a_retake(station, cli, tmp_path):
    shoot(tmp_path / "a/W1W2", LIGHT["W1W2"], 2)
    shoot(tmp_path / "b/W1W2", LIGHT["W1W2"], 3)
    command = ("import", station.folder, "cup", "--pass", "gray")
    codes = [
        cli(*command, *rest).code
        for rest in ([tmp_path / "a"], [tmp_path / "b"], [tmp_path / "b", "--retake"])
    ]
    assert codes == [0, 2, 0]
    assert len(station.dataset.scene("cup").bursts("gray")["W1W2"].steps) == 3


def test_the_wrong_folder_is_never_taken_in_silence(station, cli, tmp_path):
    shoot(tmp_path / "gray/W1W2", LIGHT["W1W2"], 2)
    shoot(tmp_path / "color/W1W2", LIGHT["W1W2"] * PAINT, 2)
    shoot(tmp_path / "small/W1W2", LIGHT["W1W2"][:100], 2)
    station.import_pass("cup", "gray", tmp_path / "gray")
    assert cli("import", station.folder, "cup", "--pass", "color", tmp_path / "small").code == 2
    verdict = station.import_pass("cup", "color", tmp_path / "gray").checked.verdict
    assert {"duplicate", "paint"} <= {finding.check for finding in verdict.remarks}
    assert cli("import", station.folder, "cup", "--pass", "gray", tmp_path / "color", "--retake").code == 2


def test_one_lamp_s_drift_is_undone_even_when_the_exposures_differ(station, tmp_path):
    drifted = {"W1N": 1.1 * LIGHT["W1N"], "NW2": LIGHT["NW2"], "W1W2": 1.1 * LIGHT["W1N"] + LIGHT["NW2"]}
    for condition in LIGHT:
        shoot(tmp_path / "gray" / condition, LIGHT[condition], 3)
        shoot(tmp_path / "color" / condition, drifted[condition] * PAINT, 3, exposure_s=0.2)
    station.import_pass("cup", "gray", tmp_path / "gray")
    assert station.import_pass("cup", "color", tmp_path / "color").checked.verdict.passed
    reflectance = load_truth(station.dataset.scene("cup"))["W1W2"].reflectance
    for rows, columns in (np.s_[35:55, 45:85], np.s_[100:, :30], np.s_[:20, 100:]):
        assert np.median((reflectance / PAINT)[rows, columns]) == pytest.approx(1, abs=0.005)


def test_a_missing_object_without_any_edge_shows_in_the_ratio_of_the_lamps(station, tmp_path):
    without = LIGHT | {"W1N": 0 * BUMP + [0.024, 0.03, 0.021]}
    for condition in ("W1N", "NW2"):
        shoot(tmp_path / "gray" / condition, LIGHT[condition], 2)
        shoot(tmp_path / "color" / condition, without[condition] * PAINT, 3)
    station.import_pass("cup", "gray", tmp_path / "gray")
    verdict = station.import_pass("cup", "color", tmp_path / "color").checked.verdict
    assert "displacement" in {finding.check for finding in verdict.failures}


@pytest.mark.parametrize("left_gain", [1, 1.1])
def test_with_everything_painted_one_lamp_is_still_held_against_the_other(station, tmp_path, left_gain):
    for condition, gain in (("W1N", left_gain), ("NW2", 1)):
        shoot(tmp_path / "gray" / condition, LIGHT[condition], 3)
        shoot(tmp_path / "color" / condition, gain * LIGHT[condition] * [2, 0.6, 0.4], 3)
    station.import_pass("cup", "gray", tmp_path / "gray")
    verdict = station.import_pass("cup", "color", tmp_path / "color").checked.verdict
    truth = load_truth(station.dataset.scene("cup"))
    left, right = (np.median(truth[name].reflectance) for name in ("W1N", "NW2"))
    assert left == pytest.approx(right, rel=0.005)
    assert np.mean(np.abs(truth.reflectance / [2, 0.6, 0.4] - 1).mean(axis=2) <= truth.uncertainty) > 0.9
    assert ("lamp-drift", "warning") in {(finding.check, finding.level) for finding in verdict.remarks}
