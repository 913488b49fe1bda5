import json
import shutil
import tomllib
from pathlib import Path
from types import SimpleNamespace

import pytest

from benchmarks.soak import station_on
from drivers.sim.wire import properties as p
from station.api import Station
from station.doctor import diagnose, find_devices, udev_rules
from station.doctor.computer import Computer
from station.doctor.found import _KINECTS, _SERIAL_VENDORS
from station.doctor.pasting import pasteable
from station.doctor.udev import INSTALL_RULES, RULES_NAME
from station.settings.presets import RIGS
from station.settings.schema import Settings, checked_settings


class Machine:
    """A tree that looks like /sys, /proc and /dev."""

    def __init__(self, root):
        self.root, self._count = root, 0

    def write(self, path, text=""):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(f"{text}\n")

    def link(self, path, target):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).symlink_to(self.root / target)

    def run(self, program):
        self._count += 1
        self.write(f"proc/{self._count}/comm", program[:15])

    def plug(self, usb_id, product, serial="", *, tty="", speed=480, host="0x8086", kind="ff", usable=True):
        self._count += 1
        name, (vendor, product_id) = f"1-{self._count}", usb_id.split(":")
        place = f"sys/devices/pci/{self._count}/usb1/{name}"
        self.write(f"sys/devices/pci/{self._count}/vendor", host)
        facts = {"idVendor": vendor, "idProduct": product_id, "product": product, "speed": speed, "busnum": 1}
        for fact, value in (facts | {"devnum": self._count} | ({"serial": serial} if serial else {})).items():
            self.write(f"{place}/{fact}", value)
        self.write(f"{place}/{name}:1.0/bInterfaceClass", kind)
        self.link(f"sys/bus/usb/devices/{name}", place)
        self.link(f"sys/bus/usb/devices/{name}:1.0", f"{place}/{name}:1.0")
        if tty:
            self.write(f"{place}/{name}:1.0/{tty}/port_number")
            self.link(f"dev/serial/by-path/pci-usb-{name}", f"dev/{tty}")
        if usable:  # os.access denies a file that is absent, even to root.
            self.write(f"dev/{tty}" if tty else f"dev/bus/usb/001/{self._count:03d}")

    def problems(self, settings):
        return sorted(p.subject for p in Computer(self.root, find_devices(self.root)).problems(settings))

    def pasted(self, settings=Settings()):  # noqa: B008
        return checked_settings(tomllib.loads(pasteable(find_devices(self.root), settings)), "pasted")


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path / "machine")


@pytest.fixture
def troubled(machine):
    for program in ("gvfsd-gphoto2", "ModemManager", "brltty"):
        machine.run(program)
    machine.plug("04b0:041a", "D300", kind="08", usable=False)
    machine.plug("045e:02d8", "Xbox NUI Sensor", "0123", speed=480, host="0x1b21", usable=False)
    machine.plug("0403:6001", "FW102C Filter Wheel", "TP1", tty="ttyUSB0", usable=False)
    machine.plug("1a86:7523", "USB Serial")
    machine.write("sys/module/usbcore/parameters/usbfs_memory_mb", 16)
    return machine


def test_a_sound_computer_has_no_problem_and_its_devices_paste_as_settings(machine):
    for program in ("gvfs-gphoto2-volume-monitor", "ModemManager"):
        machine.run(program)
    machine.plug("046d:c077", "Mouse")
    machine.plug("04b0:041a", "D300", kind="06")
    machine.plug("045e:02d8", "Xbox NUI Sensor", "0123", speed=5000)
    machine.plug("0403:6001", "Some other adapter", "X", tty="ttyUSB2")
    machine.plug("0403:6001", "FW102C Filter Wheel", "TP1", tty="ttyUSB0")
    machine.plug("0403:6001", 'FW102C "Filter" Wheel', 'TP"2', tty="ttyUSB1")
    machine.write("sys/module/usbcore/parameters/usbfs_memory_mb", 0)
    pasted = machine.pasted()
    assert (pasted.wheels["left"].serial_number, pasted.wheels["right"].serial_number) == ("TP1", 'TP"2')
    assert (pasted.camera.port, pasted.depth.serial_number) == ("", "0123")
    assert machine.problems(pasted) == ["Automounter", "ModemManager"]
    machine.write(f"etc/udev/rules.d/{RULES_NAME}")
    assert machine.problems(pasted) == []
    values = pasted.model_dump()
    values["wheels"]["left"]["serial_number"], values["wheels"]["right"]["serial_number"] = "X", "TP1"
    assert machine.pasted(Settings(**values)).wheels == Settings(**values).wheels


def test_twin_adapters_paste_by_path_and_one_sutter_serves_both_sides(machine, tmp_path):
    for tty in ("ttyUSB0", "ttyUSB1"):
        machine.plug("067b:2303", "Adapter", "0001", tty=tty)
    assert machine.pasted().wheels["right"].port == "/dev/serial/by-path/pci-usb-1-2"
    machine.plug("1342:1003", "Lambda 10-3", "S1", tty="ttyUSB2")
    pasted = machine.pasted()
    assert (pasted.wheels["right"].driver, [*map(pasted.channel, pasted.wheels)]) == ("sutter", ["A", "B"])


def test_a_port_name_that_can_change_is_warned_of(machine):
    values = Settings().model_dump()
    values["wheels"]["left"]["port"] = "/dev/ttyUSB0"
    assert machine.problems(Settings(**values)) == ["Serial port"]


def test_every_problem_is_reported_at_once(troubled):
    expected = ["Automounter", "Camera", "ModemManager", *["Permissions"] * 3, "USB 3", "USB 3"]
    assert troubled.problems(Settings()) == [*expected, "brltty", "usbfs memory"]


def test_only_what_the_configured_devices_need_is_checked(troubled):
    values = Settings().model_dump()
    values["depth"]["driver"] = "none"
    values["wheels"]["left"]["driver"] = values["wheels"]["right"]["driver"] = "hand"
    assert troubled.problems(Settings(**values)) == ["Automounter", "Camera", "Permissions"]


def test_device_problems_are_reported_together(emulators, rig, kinect_world, machine, tmp_path, monkeypatch):
    station = station_on(emulators, tmp_path / "data")
    station.change_settings({"depth.driver": "kinect"})
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: SimpleNamespace(free=free))
    free = 1e12
    sound = diagnose(station.folder, root=machine.root)
    assert (sound.problems, len(sound.working)) == ((), 5)
    assert ["vibration reduction" in warning.remedy for warning in sound.warnings] == [True]
    assert not kinect_world.emitter_on
    assert (rig.position("left"), rig.position("right")) == (4, 4)

    free = 1e9
    emulators.set_on_camera(p.PROGRAM, 3, writable=False)
    emulators.set_on_camera(p.BATTERY, 20, writable=False)
    emulators.set_on_camera(0xD101, 0, writable=False)
    kinect_world.change(faults=["ignores timeouts", "no permission"])
    station.change_settings({"wheels.left.slots.N": 7, "wheels.right.port": str(tmp_path / "absent")})
    problems = diagnose(station.folder, root=machine.root).problems
    subjects = ["Camera", "Battery", "Left wheel", "Right wheel", "libfreenect2", "Kinect", "Disk"]
    assert [problem.subject for problem in problems] == subjects
    assert all(problem.remedy for problem in problems)


def test_an_aperture_that_the_lens_lacks_is_found_before_a_sweep(tmp_path):
    station = Station.create(tmp_path, sim=True, settings={"capture.f_number": 64})
    assert "[capture]" in diagnose(station.folder).problems[0].problem


def test_the_command_prints_json_and_leaves_a_running_sweep_alone(tmp_path, cli):
    station = Station.create(tmp_path, sim=True)
    outcome = cli("doctor", tmp_path, "--json")
    assert (outcome.code, json.loads(outcome.out)["ok"]) == (0, True)
    with station.dataset.writing():
        outcome = cli("doctor", tmp_path)
    assert outcome.code == 1 and "No device was checked" in outcome.out


def test_the_rules_cover_what_the_doctor_looks_for_and_ship_in_the_wheel(cli):
    assert cli("doctor", "--udev-rules").out == udev_rules()
    assert all(word in udev_rules() for word in ("04b0", *_SERIAL_VENDORS, *":".join(_KINECTS).split(":")))
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())
    shipped = project["tool"]["hatch"]["build"]["targets"]["wheel"]["force-include"]
    assert shipped[f"udev/{RULES_NAME}"] == f"station/doctor/{RULES_NAME}"


def test_a_lamp_controller_and_a_realsense_paste_into_a_dome_and_a_sutter_without_a_port_needs_the_rules(
    machine,
):
    machine.plug("04a9:32f4", "Canon Digital Camera", kind="06")
    machine.plug("04a9:1234", "Canon printer", kind="07")
    machine.plug("8086:0b07", "Intel(R) RealSense(TM) Depth Camera 435", "999", speed=5000)
    machine.plug("0403:6001", "Some adapter", "X", tty="ttyUSB0")
    machine.plug("0403:6001", "DMX USB PRO", "EN1", tty="ttyUSB1")
    pasted = machine.pasted(Settings(**RIGS["dome"]))
    assert (pasted.depth.driver, pasted.lamps["L16"].driver, pasted.lamps["L16"].address) == (
        "realsense",
        "dmx",
        "EN1",
    )
    assert (len(find_devices(machine.root)), pasted.outlet("L16"), machine.problems(pasted)) == (4, 16, [])
    machine.run("brltty")
    machine.plug("1342:1003", "Lambda 10-3")
    problems = Computer(machine.root, find_devices(machine.root)).problems(Settings())
    assert [problem.remedy for problem in problems] == [INSTALL_RULES]
