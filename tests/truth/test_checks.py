"""Each check has a simulated fault that trips it, and a clean run that does not."""

import json
import shutil
from dataclasses import replace

import pytest

from analysis.errors import QualityError
from benchmarks.flaws import UnluckyOperator
from benchmarks.mishaps import Mishap
from benchmarks.simulated import capture, new_station, rig_of, set_faults
from drivers.sim.state import Faults, Framing, WrongLight
from station.api import Station

SOME = ["W1W2", "W1N", "NW2", "ON", "YN"]


def failed(verdict, check):
    return {name for finding in verdict.failures if finding.check == check for name in finding.conditions}


def raised(result):
    return {finding.check for finding in result.checked.verdict.remarks if finding.level != "note"}


@pytest.fixture(scope="module")
def gray_pass(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gray") / "data"
    station = new_station(
        folder, 320, capture_frames=3, capture_conditions=SOME, depth_driver="none", truth_witnesses=[]
    )
    assert not raised(capture(station, "vase", ["gray"]))
    return folder


@pytest.fixture
def after_gray(gray_pass, tmp_path):
    return Station(shutil.copytree(gray_pass, tmp_path / "data"))


@pytest.fixture
def small(tmp_path):
    return new_station(tmp_path / "data", 256, capture_frames=3, depth_driver="none", simulator_sensor="d300")


@pytest.mark.parametrize(
    ("faults", "check"),
    [
        ({"light_leak": 0.03}, "light-leak"),
        ({"opaque_leak": 0.02}, "light-leak"),
        *(
            ({"swapped_filters": pair}, "filters")
            for pair in [("O", "Y"), ("O", "W1"), ("Y", "W1"), ("B", "G"), ("B", "W2"), ("G", "W2")]
        ),
    ],
)
def test_a_fault_in_the_gray_pass_is_caught_before_painting(small, faults, check):
    set_faults(small, **faults)
    result = capture(small, "toys", ["gray"])
    assert check in {finding.check for finding in result.checked.verdict.failures}
    assert all(
        finding.value > finding.threshold and finding.remedy for finding in result.checked.verdict.failures
    )


def test_flicker_and_shutter_error_are_no_fault(small):
    set_faults(small, flicker=0.005, shutter_error=0.02)
    assert not raised(capture(small, "toys"))


def test_a_lamp_that_changes_in_mid_pass_breaks_additivity(small):
    capture(small, "toys", ["gray"])
    set_faults(small, tints={"left": (1, 0.6, 1)})
    result = capture(small, "toys", ["gray"], conditions=["YG"], retake=True, override="to see the findings")
    [finding] = [finding for finding in result.checked.verdict.failures if finding.check == "additivity"]
    assert (finding.check, finding.where, (small.folder / finding.picture).exists()) == (
        "additivity",
        "gray YG",
        True,
    )
    assert sum(finding.check == "additivity" for finding in result.checked.verdict.findings) == 9


def test_an_opaque_slot_in_a_filter_s_place_stops_the_metering(small):
    set_faults(small, swapped_filters=("W1", "N"))
    with pytest.raises(QualityError, match="next to no light"):
        capture(small, "toys", ["gray"])


def test_uncrossed_polarizers_leave_highlights(after_gray):
    rig_of(after_gray).update(lens_polarizer_error_deg=30)
    assert "leftover-highlight" in raised(capture(after_gray, "vase", ["color"]))
    assert "leftover-highlight" in raised(capture(after_gray, "other", ["gray"], conditions=["W1W2"]))


@pytest.mark.parametrize(
    ("faults", "checks"),
    [
        ({}, set()),
        ({"gains": {"left": 1.15, "right": 0.87}}, set()),
        ({"gains": {"left": 0.5, "right": 0.5}}, {"lamp-drift"}),
        ({"swapped_filters": ("O", "Y")}, {"filters"}),
    ],
)
def test_changed_light_is_found_from_the_unpainted_areas_alone(after_gray, faults, checks):
    set_faults(after_gray, **faults)
    found = raised(capture(after_gray, "vase", ["color"], override="to see the findings"))
    assert checks <= found and bool(found) == bool(checks)


@pytest.mark.parametrize(("gain", "check"), [(3, "clipping"), (0.002, "weak-signal")])
def test_a_turned_dial_clips_or_starves_the_color_pass(after_gray, gain, check):
    set_faults(after_gray, gains={"left": gain, "right": gain})
    assert check in raised(capture(after_gray, "vase", ["color"], override="to see the findings"))


@pytest.mark.parametrize(
    ("faults", "check"),
    [
        *(({"object_shift_px": px}, "displacement") for px in (6, 20)),
        ({"framing": Framing(right_px=14)}, "displacement"),
        ({"blur_px": 2.0}, "focus-change"),
    ],
)
def test_one_test_shot_stops_a_color_pass_of_a_moved_scene(after_gray, cli, faults, check):
    set_faults(after_gray, **faults)
    releases = rig_of(after_gray).state.shutter_count
    assert cli("sweep", after_gray.folder, "vase", "--pass", "color", "--yes").code == 4
    assert rig_of(after_gray).state.shutter_count == releases + 1
    result = capture(after_gray, "vase", ["color"], conditions=["W1W2"], override="to see the findings")
    assert any(finding.check == check and finding.picture for finding in result.checked.verdict.failures)


def test_a_focus_drive_that_never_moves_is_noticed(small):
    assert not raised(capture(small, "toys", ["focus"]))
    set_faults(small, stuck_focus=True)
    assert raised(capture(small, "toys", ["focus"], retake=True)) == {"focus-travel"}
    assert not small.check("toys").verdict.passed
    assert "not fused" in small.truth()[0].notes[0]


@pytest.mark.parametrize("mishap", ["moved", "another scene", "one slice", "none"])
def test_a_bracket_must_show_its_own_scene_under_its_own_light(after_gray, mishap):
    capture(after_gray, "vase", ["color"], conditions=["W1W2"])
    rig = rig_of(after_gray)

    def change(faults, release):
        if mishap == "another scene":
            rig.update(scene="toys")
        slice_ = (WrongLight(release + 2, {"left": 2, "right": 3}),) * (mishap == "one slice")
        return replace(faults, object_shift_px=8 * (mishap == "moved"), wrong_light=slice_)

    UnluckyOperator(rig, Faults(), [Mishap("", "focus", 0, change)]).sweep(after_gray, "vase", "focus")
    checks = {finding.check for finding in after_gray.check("vase").verdict.failures}
    assert checks >= {"none": set(), "one slice": {"filters"}}.get(mishap, {"displacement"})
    assert bool(checks) == (mishap != "none")


def test_a_well_seated_scene_passes_its_test_shot_at_another_focus(after_gray):
    capture(after_gray, "vase", ["color"])
    capture(after_gray, "vase", ["focus"], slices=3)
    assert capture(after_gray, "vase", ["focus"], slices=3, retake=True).checked.verdict.passed
    set_faults(after_gray, object_shift_px=12)
    with pytest.raises(QualityError, match="test shot"):
        capture(after_gray, "vase", ["focus"], slices=3, retake=True)


def test_painted_objects_are_no_gray_pass_and_gray_ones_no_color_pass(after_gray, tmp_path):
    capture(after_gray, "vase", ["color"])
    takes = after_gray.dataset.scene("vase").folder
    lab = Station.create(tmp_path / "lab")
    verdict = lab.import_pass("swapped", "gray", takes / "color/take-01").checked.verdict
    assert {finding.check for finding in verdict.failures} == {"paint"}
    again = new_station(
        tmp_path / "again", 320, capture_frames=2, capture_conditions=SOME, depth_driver="none"
    )
    capture(again, "vase", ["gray"])
    capture(again, "vase", ["gray"], retake=True)
    for pass_, take in (("gray", "take-01"), ("color", "take-02")):
        result = lab.import_pass("bare", pass_, again.dataset.scene("vase").folder / "gray" / take)
    assert {(f.check, f.pass_) for f in result.checked.verdict.failures} == {("paint", "color")}


@pytest.mark.parametrize("pass_", ["gray", "color"])
def test_a_nudge_in_mid_pass_marks_every_condition_after_it(small, pass_):
    if pass_ == "color":
        capture(small, "toys", ["gray"])
    nudge = Mishap("", pass_, 9 / 15, lambda faults, _: replace(faults, object_shift_px=9))
    operator = UnluckyOperator(rig_of(small), Faults(), [nudge])
    operator.sweep(small, "toys", pass_)
    later = {step.condition for step in operator.steps[27:]}
    verdict = small.check("toys").verdict
    assert len(later) == 6
    assert {name for finding in verdict.failures for name in finding.conditions} == later
    set_faults(small)
    assert capture(small, "toys", [pass_], conditions=sorted(later), retake=True).checked.verdict.passed


def test_two_frames_that_disagree_cannot_outvote_each_other(tiny):
    tiny.change_settings({"depth.driver": "none"})
    set_faults(tiny, outlier_every=2)
    result = tiny.sweep("vase", "gray", yes=True)
    assert failed(result.checked.verdict, "outlier-frame") == {"OB", "W1W2"}
    assert len(list(result.take.folder.glob("orphans/*.dng"))) == 4  # each burst had one more chance


def test_limits_are_settings(after_gray):
    set_faults(after_gray, object_shift_px=2)
    assert capture(after_gray, "vase", ["color"]).checked.verdict.passed
    after_gray.change_settings({"truth.limits.shift_px": 1})
    assert failed(after_gray.check("vase").verdict, "displacement") == set(SOME)


def test_absent_optional_passes_are_notes(tiny):
    tiny.change_settings({"capture.dark_frames": 0, "depth.driver": "none"})
    verdict = capture(tiny, "vase", ["gray", "color"]).checked.verdict
    assert {"darks", "depth", "specular"} <= {finding.check for finding in verdict.remarks}
    assert {finding.level for finding in verdict.remarks} == {"note"}


def test_safe_to_paint_needs_a_backup_that_still_verifies(after_gray, cli, tmp_path):
    def safe():
        outcome = cli("check", after_gray.folder, "vase", "--json")
        assert outcome.code == 0
        return json.loads(outcome.out)["safe_to_paint"]

    assert not safe()
    after_gray.backup(tmp_path / "copy")
    assert safe()
    copy = tmp_path / "copy/scenes/vase/gray/take-01/ON/00.dng"
    copy.write_bytes(copy.read_bytes()[::-1])
    assert not safe()
    assert after_gray.backup(tmp_path / "copy").copied == 1
    assert safe()
    capture(after_gray, "vase", ["gray"], conditions=["ON"], retake=True)
    assert not safe()


@pytest.mark.parametrize("pass_", ["gray", "color"])
def test_a_retake_of_one_condition_with_a_moved_object_is_caught(after_gray, pass_):
    capture(after_gray, "vase", [pass_])
    set_faults(after_gray, object_shift_px=10)
    with pytest.raises(QualityError, match="test shot"):
        capture(after_gray, "vase", [pass_], conditions=["W1N"], retake=True)
    assert "displacement" in raised(
        capture(after_gray, "vase", [pass_], conditions=["W1N"], retake=True, override="to see")
    )
    after_gray.abandon("vase", take=f"{pass_}/take-02")
    assert after_gray.check("vase").verdict.passed


def test_an_object_that_is_gone_is_caught(after_gray):
    set_faults(after_gray, object_shift_px=-900)
    verdict = capture(after_gray, "vase", ["color"], override="to see the findings").checked.verdict
    assert "displacement" in {finding.check for finding in verdict.failures}


@pytest.mark.parametrize("spoil", ["abandon", "new setup", "plan", "link"])
def test_every_doubt_counts_against_painting(after_gray, tmp_path, spoil):
    after_gray.backup(tmp_path / "copy")
    if spoil == "abandon":
        after_gray.abandon("vase")
    elif spoil == "new setup":
        after_gray.new_setup("new bulb", override="it broke")
        after_gray.backup(tmp_path / "copy")
    elif spoil == "plan":
        (tmp_path / "copy/scenes/vase/gray/take-01/plan.json").unlink()
    else:
        shutil.rmtree(tmp_path / "copy")
        (tmp_path / "copy").symlink_to(after_gray.folder)
    assert not after_gray.check("vase").safe_to_paint
    assert not after_gray.status()[0].safe_to_paint
