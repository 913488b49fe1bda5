"""Each maker's habits, and real bodies' recorded settings. The worker runs in this process."""

from dataclasses import replace
from types import SimpleNamespace

import gphoto2 as gp
import pytest

from analysis.raw.exposure import CameraState
from analysis.raw.mosaic import decode_mosaic
from benchmarks.soak import SPEC, light_in
from drivers.camera import controls, inbox, link
from drivers.camera.tether import Tether
from drivers.clock import VirtualClock
from drivers.errors import DeviceError, DeviceSetupError
from drivers.protocols import Exposure
from drivers.sim.rig import Rig
from drivers.sim.wire import properties as p
from drivers.sim.wire import widget_bodies, widget_library
from drivers.sim.wire.cameras import BODIES, serve_camera
from drivers.sim.wire.emulators import emulate
from drivers.sim.wire.stage import Stage, Timings
from drivers.sim.wire.widgets import Control
from tests.hardware.recorded_bodies import nikon_table, widget_table

NIKONS = ("d300", "d3500", "d7000", "d750", "d780", "d850", "z6")
CANONS = ("eos-m50", "eos-r5", "eos-r50", "eos-r6-2", "eos-r8", "eos2000d", "eos90d")
SONYS = ("a6400", "a6700", "a7c", "a7m4", "a7r3a", "a7r5")
MAKERS = pytest.mark.parametrize("maker", ["canon", "sony"])


@pytest.fixture
def rig(state_file):
    return Rig(SPEC, state_file)


class Tethered:
    """A Canon or a Sony behind the stand-in for the library."""

    def __init__(self, table, rig, socket):
        self.stage = Stage(rig, Timings())
        self.body, self._address = serve_camera(self.stage, table, socket)

    def open(self):
        self.worker = Tether()
        self.worker.connect(self._address.port, self._address.model)
        self.shutter_choices_s, _, self.cautions = self.worker.prepare()
        return self

    def shoot(self, exposure_s=0.5, f_number=16):
        self.worker.apply(exposure_s, f_number, 200)
        data, _, _ = self.worker.capture(exposure_s, exposure_s + 15)
        return decode_mosaic(bytes(data), "frame.dng")

    def value(self, name):
        return self.body.properties[name].value


@pytest.fixture
def tether(rig, monkeypatch, tmp_path_factory):
    clock = VirtualClock()
    for module in (controls, inbox, link, widget_bodies, widget_library):
        monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=clock.now_s, sleep=clock.sleep))
    monkeypatch.setattr(inbox, "POLL_MS", 25)
    monkeypatch.setattr(gp, "Camera", widget_library.Camera)
    monkeypatch.setattr(gp, "Context", widget_library.Context)
    monkeypatch.setattr(link, "os", SimpleNamespace(environ={}, devnull="", fsdecode=str))
    return lambda table: Tethered(table, rig, tmp_path_factory.mktemp("usb") / "s")


def with_controls(maker, **changed):
    table = BODIES[maker]
    return replace(table, controls={name: c for name, c in (table.controls | changed).items() if c})


@MAKERS
def test_snapshot_settings_are_replaced_and_the_rest_is_named(tether, maker):
    camera = tether(BODIES[maker]).open()
    forced = {
        "canon": {"imageformat": "RAW", "aeb": "off", "continuousaf": "Off", "autopoweroff": "0"},
        "sony": {"imagequality": "RAW", "focusmode": "Manual", "dro": "Off", "shuttertype": "Mechanical"},
    }[maker] | {"whitebalance": "Daylight"}
    assert {name: camera.value(name) for name in forced} == forced
    said = " ".join(f"{caution.problem} {caution.remedy}" for caution in camera.cautions).lower()
    assert all(words in said for words in ("long exposure", "no shutter count", "focus by hand"))


@MAKERS
def test_each_frame_shows_the_light_of_its_own_release(tether, rig, maker):
    """The light changes as soon as the driver returns. A Canon's three orders of events all come up."""
    camera, focus_steps = tether(BODIES[maker]).open(), rig.state.focus_steps
    for slot, light in ((1, "OB"), (2, "YG"), (3, "W1W2"), (1, "OB")):
        rig.move(left=slot, right=slot)
        assert light_in(camera.shoot()) == light
    assert (rig.state.shutter_count, rig.state.focus_steps) == (4, focus_steps)


@MAKERS
@pytest.mark.parametrize("fault", ["stale frame", "dropped link"])
def test_a_fault_is_reported_and_leaves_no_frame_behind(tether, rig, maker, fault):
    camera = tether(BODIES[maker]).open()
    camera.shoot()
    camera.stage.arm(fault, 1)
    with pytest.raises(DeviceError, match=r"gave 2 files|fetch a frame"):
        camera.shoot()
    rig.move(left=2, right=2)
    assert light_in(camera.open().shoot()) == "YG"


@MAKERS
@pytest.mark.parametrize("fault", ["busy", "busy setting", "extra JPEG"])
def test_a_passing_fault_costs_nothing(tether, rig, maker, fault):
    camera = tether(BODIES[maker])
    camera.stage.arm(fault, 1)
    camera.open().shoot()
    assert camera.stage.struck[fault] == rig.state.shutter_count == 1


@MAKERS
def test_a_body_that_stays_busy_is_worth_a_reconnect(tether, maker):
    camera = tether(BODIES[maker])
    camera.stage.arm("busy setting", 1000)
    with pytest.raises(DeviceError, match="stays busy") as raised:
        camera.open()
    assert not isinstance(raised.value, DeviceSetupError)


def test_a_killed_commands_long_exposure_is_not_taken_for_ours(tether, rig):
    """A Sony ignores our press meanwhile, and the one file that comes has the right tags."""
    camera = tether(BODIES["sony"]).open()
    camera.shoot(20)
    camera.body.trigger()
    camera.open().shoot(20)
    assert rig.state.shutter_count == 3 and not camera.body._memory


def test_canons_odd_labels_pass_the_audit_at_their_true_times(tether):
    camera = tether(BODIES["canon"]).open()
    assert {6, 10} <= set(camera.shutter_choices_s) and not {0.3, 6.3, 10.3} & set(camera.shutter_choices_s)
    for wanted_s, label in ((6, "6.3"), (10, "10.3"), (1 / 3, "0.3"), (0.3, "0.3")):
        applied_s = camera.worker.apply(wanted_s, 16, 200)[0]
        assert camera.value("shutterspeed") == label
        assert camera.shoot(applied_s).tags.matches(CameraState(exposure_s=applied_s, f_number=16, iso=200))
    assert applied_s == pytest.approx(2 ** (-5 / 3), rel=0.001)
    assert CameraState(exposure_s=0.3, f_number=0, iso=0).matches(
        CameraState(exposure_s=applied_s, f_number=0, iso=0)
    )


def test_a_canon_never_releases_in_a_way_that_focuses(tether, rig):
    at_mf = Control("Manual", ("One Shot", "Manual"))
    with pytest.raises(DeviceSetupError, match="lens to MF"):
        tether(with_controls("canon", eosremoterelease=None)).open()
    camera = tether(with_controls("canon", eosremoterelease=None, focusmode=at_mf)).open()
    focus_steps = rig.state.focus_steps
    camera.shoot()
    camera.body.properties["focusmode"].value = "One Shot"
    with pytest.raises(DeviceError, match="left manual focus"):
        camera.shoot()
    assert (rig.state.shutter_count, rig.state.focus_steps) == (1, focus_steps)


def test_every_setting_that_a_sony_refuses_is_named_at_once(tether):
    stuck = {
        name: replace(BODIES["sony"].controls[name], writable=False)
        for name in ("expprogram", "focusmode", "dro")
    }
    with pytest.raises(DeviceSetupError, match=r"dial to M; switch D-Range Optimizer off; .* to MF"):
        tether(with_controls("sony", **stuck)).open()
    with pytest.raises(DeviceSetupError, match="PC Remote"):
        tether(with_controls("sony", expprogram=None)).open()


def test_a_value_that_stays_is_the_settings_fault_unless_the_mode_dial_was_turned(tether):
    camera = tether(BODIES["sony"]).open()
    with pytest.raises(DeviceSetupError, match="stays at f/22 instead of f/32"):
        camera.shoot(f_number=32)
    camera = tether(BODIES["canon"]).open()
    camera.body.properties["autoexposuremode"].value = "AV"
    with pytest.raises(DeviceError, match="dial to M") as raised:
        camera.shoot()
    assert not isinstance(raised.value, DeviceSetupError)


@pytest.mark.parametrize("name", [f"canon-{n}" for n in CANONS] + [f"sony-{n}" for n in SONYS])
def test_a_recorded_canon_or_sony_takes_our_settings(tether, rig, real_data, name):
    camera = tether(widget_table(real_data / f"camera_properties/{name}.json"))
    # What these records show to be held by a dial, a switch or an aperture ring.
    by_hand = {
        "sony-a7c": ("mode dial to M", {"expprogram": "M", "shutterspeed": "1/30"}),
        "sony-a7r3a": ("to MF", {"focusmode": "Manual"}),
        "sony-a7r5": ("aperture ring", {"f-number": "f/14"}),
    }
    if name in by_hand:
        with pytest.raises(DeviceSetupError, match=by_hand[name][0]):
            camera.open().shoot()
        for control, value in by_hand[name][1].items():
            camera.body.properties[control].value, camera.body.properties[control].writable = value, True
    focus_steps = rig.state.focus_steps
    camera.open()
    for exposure_s, f_number in ((0.5, 16), (6, 5.6)):
        wanted = CameraState(exposure_s=exposure_s, f_number=f_number, iso=200)
        assert camera.shoot(exposure_s, f_number).tags == wanted
        assert camera.worker.preview().startswith(b"\xff\xd8")
    assert (rig.state.shutter_count, rig.state.focus_steps) == (2, focus_steps)
    assert [c.remedy for c in camera.cautions if c.seen and "lens to MF" not in c.remedy] == []


@pytest.mark.parametrize("name", NIKONS)
def test_a_recorded_nikon_takes_our_settings(emulators_for_all, camera_on, real_data, name):
    emulators, rig = emulators_for_all
    table = nikon_table(real_data / f"camera_properties/nikon-{name}.json")
    camera = camera_on(emulators.with_body(table))
    info = camera.open()
    wanted = Exposure(0.5, 8, 200)
    assert camera.apply(wanted) == wanted and camera.preview().startswith(b"\xff\xd8")
    camera.home_focus()
    camera.move_focus(500)
    tags = decode_mosaic(camera.capture().data, "frame.dng").tags
    assert tags.model_dump() == vars(wanted) and rig.reload().focus_steps == 500
    held = emulators.camera_properties()
    forced = {p.PROGRAM: 1, p.QUALITY: table.nef_only, p.AUTO_ISO: 0, 0xD06B: 0, 0xD016: 0, 0x5005: 4}
    forced[0xD149] = 14 if name == "d780" else 1
    forced[0xD14E] = {"d300": 3, "d7000": 4, "d750": 4, "d780": 0}.get(name, 1)
    assert {code: held.get(code, value) for code, value in forced.items()} == forced
    is_on_self_timer = name == "d850"
    assert [c.remedy for c in info.cautions if c.seen] == [
        "On the camera, set the release mode to S."
    ] * is_on_self_timer


def test_a_record_without_shutter_times_is_refused_in_words(emulators_for_all, camera_on, real_data):
    table = nikon_table(real_data / "camera_properties/nikon-z9.json")
    with pytest.raises(DeviceSetupError, match="Image quality to NEF"):
        camera_on(emulators_for_all[0].with_body(table)).open()


def test_a_small_raw_size_is_made_large(emulators_for_all, camera_on):
    table, sizes = BODIES["nikon"], ("8256x5504", "6192x4128", "4128x2752")
    table = replace(table, properties=table.properties | {0xD0B6: p.Property(p.TEXT, sizes[2], sizes)})
    camera_on(emulators_for_all[0].with_body(table)).open()
    assert emulators_for_all[0].camera_properties()[0xD0B6] == sizes[0]


@pytest.fixture(scope="module")
def emulators_for_all(tmp_path_factory, compiled_renderer):
    """One process, since starting its renderer costs more than a body's test."""
    state_file = tmp_path_factory.mktemp("rig") / "rig.json"
    with emulate(SPEC, state_file) as emulators:
        yield emulators, Rig(SPEC, state_file)
