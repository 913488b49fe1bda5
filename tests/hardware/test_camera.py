import os
import signal
import time
from contextlib import closing
from types import SimpleNamespace
from unittest.mock import Mock

import gphoto2 as gp
import numpy as np
import psutil
import pytest
import tifffile

from analysis.raw.mosaic import decode_mosaic
from benchmarks.soak import SPEC, light_in
from drivers.camera import choices, gphoto, inbox
from drivers.camera.freshness import Freshness
from drivers.camera.gphoto import GphotoCamera
from drivers.camera.link import Refusal
from drivers.camera.nikon import NIKON
from drivers.camera.tags import Tags, read_tags
from drivers.errors import DeviceError, DeviceSetupError
from drivers.protocols import Exposure, Power
from drivers.sim.rig import Rig
from drivers.sim.wire import properties as p
from drivers.sim.wire.stage import Timings

EXPOSURE = Exposure(0.5, 16, 200)


@pytest.fixture
def rig(state_file):
    return Rig(SPEC, state_file)


def ready(camera):
    camera.open()
    camera.apply(EXPOSURE)
    return camera


def light_of(file):
    return light_in(decode_mosaic(file.data, "frame.dng"))


def test_snapshot_settings_are_replaced_whatever_the_locale_and_home_is_untouched(
    emulators, camera_on, tmp_path, monkeypatch
):
    home = tmp_path / "home"
    (home / ".gphoto").mkdir(parents=True)
    theirs = "ptp2=capturetarget=card\nptp2=autofocus=on\n"
    (home / ".gphoto/settings").write_text(theirs)
    for name, value in {"HOME": home, "XDG_CONFIG_HOME": home, "LANGUAGE": "de", "LC_ALL": "C.UTF-8"}.items():
        monkeypatch.setenv(name, str(value))
    before = emulators.camera_properties()
    camera = ready(camera_on(emulators))
    forced = {p.PROGRAM: 1, p.QUALITY: 4, 0x5005: 4, 0xD016: 0, 0xD149: 1, 0xD14E: 3, 0x5018: 1}
    forced |= dict.fromkeys((p.AUTO_ISO, 0xD06B, 0xD070, 0xD0C0), 0)
    assert all(before[code] != value for code, value in forced.items())
    assert forced.items() <= emulators.camera_properties().items()
    camera.apply(Exposure(2.5, 8, 200))
    assert decode_mosaic(camera.capture().data, "frame.dng").tags.exposure_s == 2.5
    camera.preview()
    camera.close()
    assert emulators.camera_properties()[p.MEDIUM] == before[p.MEDIUM]
    assert [path.read_text() for path in home.rglob("*") if path.is_file()] == [theirs]


def test_every_refused_setting_is_named_at_once(emulators, camera_on):
    emulators.set_on_camera(p.PROGRAM, 3, writable=False)
    emulators.set_on_camera(p.AUTO_ISO, 1, writable=False)
    camera = camera_on(emulators)
    with pytest.raises(DeviceSetupError, match=r"mode dial to M; switch ISO sensitivity auto control off"):
        camera.open()
    assert camera.power() == Power(80, on_mains=True)


@pytest.mark.parametrize(
    ("fault", "complaint"),
    [
        ("dropped link", "fetch a frame"),
        ("hang", "did not finish capture"),
        ("stale frame", "gave 2 files"),
        ("repeated frame", "release 1 when 2 was due"),
    ],
)
def test_a_fault_is_reported_and_leaves_no_frame_behind(emulators, camera_on, rig, fault, complaint):
    camera = ready(camera_on(emulators))
    assert light_of(camera.capture()) == "W1W2"
    if fault == "hang":
        camera._timeout_s = 1
    rig.move(left=1, right=1)
    emulators.inject(fault)
    with pytest.raises(DeviceError, match=complaint) as raised:
        camera.capture()
    assert not isinstance(raised.value, DeviceSetupError)
    rig.move(left=2, right=2)
    camera.close()
    file = ready(camera_on(emulators)).capture()  # A new driver, which knows no shutter count to expect.
    assert (light_of(file), file.shutter_count) == ("YG", rig.reload().shutter_count)


def test_a_link_that_drops_while_emptying_the_memory_is_not_taken_for_an_empty_memory(emulators, camera_on):
    camera = ready(camera_on(emulators))
    for attempt in (camera.capture, camera.open):
        emulators.inject("dropped link")
        with pytest.raises(DeviceError, match="USB cable"):
            attempt()
    assert ready(camera).capture().shutter_count == 2


def test_the_file_of_a_lost_connections_release_is_not_taken_for_ours(monkeypatch):
    """It comes first and passes every other check. Ours would then be filed under the next light."""
    events = [(gp.GP_EVENT_FILE_ADDED, SimpleNamespace(name="a.nef")), (gp.GP_EVENT_CAPTURE_COMPLETE, None)]
    link = Mock(operate=Mock(side_effect=Refusal("", "", "", gp.GP_ERROR)))
    coming = []
    link.trigger = lambda: coming.extend(events)
    link.next_event = lambda timeout_ms: coming.pop(0) if coming else (gp.GP_EVENT_TIMEOUT, None)
    monkeypatch.setattr(
        inbox,
        "time",
        SimpleNamespace(
            monotonic=time.monotonic, sleep=lambda pause_s: coming.extend(events * (pause_s > 0))
        ),
    )
    with pytest.raises(DeviceError, match="gave 2 files"):
        inbox.Inbox(link, NIKON.habits).release(link.trigger, 0.5, 60)


def test_a_busy_body_and_an_extra_jpeg_cost_nothing(emulators, camera_on):
    camera = ready(camera_on(emulators))
    counts = []
    for fault in ("busy", "extra JPEG", "extra JPEG"):
        emulators.inject(fault)
        counts.append(camera.capture().shutter_count)
    assert counts == [1, 2, 3]
    assert emulators.struck().total() == 3


def test_a_body_switched_to_jpeg_is_caught_and_switched_back(emulators, camera_on):
    camera = ready(camera_on(emulators))
    camera.preview()
    emulators.set_on_camera(p.QUALITY, 2, writable=True)
    camera._timeout_s = 2
    with pytest.raises(DeviceError, match="no RAW file|did not finish"):  # noqa: RUF043
        camera.capture()
    camera.close()
    assert ready(camera_on(emulators)).capture().suffix == ".dng"


def test_the_camera_process_keeps_no_frames(start_emulators, camera_on, compiled_renderer):
    camera = ready(camera_on(start_emulators(("fw102c", "fw102c"), Timings(file_bytes=10_000_000))))
    child, resident = psutil.Process(camera.child.pid), []
    for _ in range(15):
        assert len(camera.capture().data) == 10_000_000
        resident.append(child.memory_info().rss)
    assert resident[-1] - resident[4] < 30_000_000


def test_a_body_is_rested_between_frames_and_an_exposure_cut_off_is_waited_out(
    emulators, camera_on, monkeypatch
):
    camera, rests_s = ready(camera_on(emulators, pause_s=500)), []
    monkeypatch.setattr(gphoto, "time", SimpleNamespace(monotonic=lambda: 7.0, sleep=rests_s.append))
    camera.capture()
    camera.capture()
    camera.child.kill()
    with pytest.raises(DeviceError):
        camera.capture()
    camera.open()
    assert rests_s == [0, 500, 500, EXPOSURE.exposure_s]


def test_a_segfault_costs_a_reconnect(emulators, camera_on):
    camera = ready(camera_on(emulators))
    camera.preview()
    os.kill(camera.child.pid, signal.SIGSEGV)
    with pytest.raises(DeviceError, match="Segmentation fault"):
        camera.capture()
    assert ready(camera).capture().shutter_count == 1
    assert emulators.camera_properties()[p.LIVE_VIEW] == 0


def test_a_slow_lens_moves_once_and_live_view_ends(start_emulators, camera_on, rig):
    emulators = start_emulators(("fw102c", "fw102c"), Timings(focus_steps_per_s=700))
    camera = ready(camera_on(emulators))
    rig.update(focus_steps=100)
    camera.home_focus()
    camera.move_focus(1000)
    assert rig.reload().focus_steps == 1000
    assert emulators.camera_properties()[p.LIVE_VIEW] == 0


def test_a_focus_position_past_the_end_stop_is_refused(emulators, camera_on):
    with pytest.raises(DeviceSetupError, match="end stop"):
        ready(camera_on(emulators)).move_focus(40_000)


@pytest.mark.parametrize(
    ("code", "value", "reason"),
    [
        (p.FOCUS_MODE, p.MANUAL, "no motor"),
        (p.FOCUS_MODE, p.SINGLE_AF, "does not move"),
        (p.LIVE_VIEW_BLOCKERS, 256, "live view"),
    ],
)
def test_a_lens_that_cannot_be_driven_is_focused_by_hand(emulators, camera_on, prompts, code, value, reason):
    emulators.set_on_camera(code, value, writable=False)
    emulators.inject("no focus motor")
    camera = ready(camera_on(emulators))
    assert camera.capture().shutter_count == 1
    camera.home_focus()
    camera.move_focus(0)
    camera.move_focus(120)
    assert len(prompts) == 2
    assert reason in prompts[0] and "position 0" in prompts[0] and "infinity, to position 120" in prompts[1]
    assert emulators.camera_properties()[p.LIVE_VIEW] == 0


def test_hand_focusing_never_starts_live_view(emulators, camera_on, prompts, rig):
    camera, before = ready(camera_on(emulators, hand_focus=True)), rig.reload().focus_steps
    camera.move_focus(-50)
    assert "nearer" in prompts[0]
    assert (rig.reload().focus_steps, emulators.camera_properties()[0xD1A0]) == (before, 0)


def test_usb_autodetection_reaches_the_virtual_camera(tmp_path, monkeypatch):
    """It has the USB ID of a D750, and once connected admits to being something else."""
    (tmp_path / "DCIM").mkdir()
    monkeypatch.setenv("VCAMERADIR", str(tmp_path))
    with closing(GphotoCamera(print)) as camera:
        with pytest.raises(DeviceSetupError, match="The GP VC is by none of Nikon, Canon, Sony"):
            camera.open()
        assert camera.power().battery_percent is not None
    with (
        closing(GphotoCamera(print, port="usb:250,250")) as camera,
        pytest.raises(DeviceError, match="None was"),
    ):
        camera.open()


def test_a_real_nef_gives_the_count_in_its_maker_note(real_data):
    data = (real_data / "camera_raw/nikon_d2h_colorchecker.nef").read_bytes()
    assert read_tags(data) == Tags(".nef", 4350)
    for damaged in (b"", data[:100], b"\xff\xd8" + data):
        with pytest.raises(DeviceError, match="unreadable"):
            read_tags(damaged)


def test_a_tiff_is_not_taken_for_a_raw_file(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.zeros((8, 8), np.uint8), extratags=[(33434, "2I", 1, (1, 2))])
    with pytest.raises(DeviceError, match="TIFF instead"):
        read_tags((tmp_path / "a.tif").read_bytes())


def test_the_count_may_jump_after_a_reconnect_but_never_repeat():
    counter = Freshness()
    for count in (10, 11, None, 12):
        counter.check(b"", count)
    with pytest.raises(DeviceError, match="14 when 13"):
        counter.check(b"", 14)
    counter.allow_gap()
    with pytest.raises(DeviceError, match="14 when 15"):
        counter.check(b"", 14)
    counter.allow_gap()
    counter.check(b"", 20)


def test_choices_are_read_as_numbers():
    dial = NIKON.dials[0]
    texts = ["10/25", "25/10", "x 200", "Bulb", "65535/65535", "f/5,6", "f/0", "1/0", "0.0166s", "0.0001s"]
    listed = choices.numbers(texts, dial)
    assert listed == {"10/25": 0.4, "25/10": 2.5, "f/5,6": 5.6, "0.0166s": 0.0166}
    assert (choices.nearest(listed, 2.51, dial), choices.nearest(listed, 2, dial)) == ("25/10", None)
