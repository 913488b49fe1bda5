import os
import select
import shutil
import signal
import subprocess
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest
import serial
from pydantic import ValidationError

from drivers import line
from drivers.errors import DeviceError, DeviceSetupError, OperatorNeeded
from drivers.line import Address, Line
from drivers.sim.wire.emulators import emulate
from drivers.sim.wire.stage import Timings
from drivers.wheels import controller
from drivers.wheels.controller import SerialWheel
from drivers.wheels.fw102c import Fw102c
from drivers.wheels.hand import HandWheel
from station.operator import Operator
from station.settings.schema import Settings


def move(wheel, slot):
    wheel.start_move(slot)
    return wheel.finish_move()


@pytest.mark.parametrize("model", ["fw102c", "ifw", "sutter"])
def test_each_fault_ends_in_the_right_slot_or_an_error(start_emulators, wheels_on, rig, eventually, model):
    emulators = start_emulators((model, model))
    wheel, _ = wheels_on(emulators, model)
    wheel.open()
    move(wheel, 1)
    for slot, fault in enumerate(("false acknowledgement", "unplugged", "junk bytes"), start=2):
        emulators.inject(fault)
        with pytest.raises(DeviceError) as raised:
            move(wheel, slot)
        assert not isinstance(raised.value, DeviceSetupError)
        wheel.close()
        eventually(Path(emulators.ports["left"]).exists)
        wheel.open()
        assert move(wheel, slot) == slot == rig.position("left")


def test_a_wheel_without_readback_is_doubted_when_it_is_too_quick(
    start_emulators, wheels_on, rig, monkeypatch
):
    monkeypatch.setattr(controller, "LEAST_MOVE_S", 0.6)
    emulators = start_emulators(("sutter 10-2",) * 2, Timings(slot_s=0.6))
    wheel, _ = wheels_on(emulators, "sutter")
    wheel.open()
    move(wheel, 2)
    emulators.inject("false acknowledgement")
    with pytest.raises(DeviceError, match="too soon"):
        move(wheel, 1)
    assert move(wheel, 1) == 1 == rig.position("left")


def test_the_sensors_are_switched_off_and_the_port_is_exclusive(start_emulators, wheels_on):
    emulators = start_emulators()
    (wheel, _), (rival, _) = wheels_on(emulators, "fw102c"), wheels_on(emulators, "fw102c")
    wheel.open()
    with pytest.raises(DeviceError, match="in use"):
        rival.open()
    wheel.close()
    with serial.Serial(emulators.ports["left"], timeout=30) as port:
        port.write(b"sensors?\r")
        assert port.read_until(b"> ") == b"sensors?\r0\r> "


def test_a_killed_emulator_is_not_taken_for_a_pulled_cable(rig, state_file, wheels_on, eventually):
    with pytest.raises(DeviceError, match=r"Emulator: .* killed"), emulate(rig.spec, state_file) as emulators:
        os.kill(emulators.child.pid, signal.SIGKILL)
        eventually(lambda: emulators.child.has_died)
        wheels_on(emulators, "fw102c")[0].open()


def test_the_wrong_driver_is_named_as_a_cause(start_emulators, wheels_on, monkeypatch):
    monkeypatch.setattr(controller, "GREETINGS", 1)
    wheel, _ = wheels_on(start_emulators(), "ifw")
    with pytest.raises(DeviceError, match="Check its `driver`"):
        wheel.open()


def test_a_wheel_is_found_by_serial_number_wherever_it_is_plugged_in(start_emulators, rig, monkeypatch):
    emulators = start_emulators()
    wheel = SerialWheel("Left wheel", Fw102c("Left wheel", Address(serial_number="TP1")))

    def plug(left, right):
        ports = zip((emulators.ports["left"], emulators.ports["right"]), (left, right), strict=True)
        listed = [SimpleNamespace(device=path, serial_number=number) for path, number in ports]
        monkeypatch.setattr(line.list_ports, "comports", lambda: listed)

    for numbers, expected in ((("TP1", "TP2"), (1, 3)), (("TP2", "TP1"), (1, 1))):
        plug(*numbers)
        wheel.open()
        move(wheel, 1)
        assert (rig.position("left"), rig.position("right")) == expected
    plug("TP2", None)
    with pytest.raises(DeviceError, match="No USB serial port has"):
        wheel.open()
    plug("TP1", "TP1")
    with pytest.raises(DeviceSetupError, match="by-path"):
        wheel.open()


@pytest.mark.parametrize(
    ("drip", "complaint"), [(b"", "nothing"), (b"x", "only b'x"), (b"x" * 600, "endless")]
)
def test_a_reply_that_never_ends_is_given_up(cleanup, drip, complaint):
    near, far = os.openpty()
    port, done = Line("Wheel", os.ttyname(far), 9600), threading.Event()
    os.set_blocking(near, False)

    def trickle():
        os.read(near, 1) if select.select([near], [], [], 30)[0] else None
        while not done.wait(0.02) and select.select([], [near], [], 0)[1]:
            os.write(near, drip)

    thread = threading.Thread(target=trickle)
    thread.start()
    with pytest.raises(DeviceError, match=complaint):
        port.exchange(b"?", lambda received: None, 30 if complaint == "endless" else 1, lambda: False)
    done.set()
    thread.join()
    port.close()
    os.close(near)
    os.close(far)


def test_a_hand_wheel_asks_only_for_changes_and_never_assumes(prompts):
    wheel = HandWheel("Left wheel", {"O": 1, "N": 4}, prompts.append)
    wheel.open()
    assert [move(wheel, slot) for slot in (4, 4, 1)] == [4, 4, 1]
    assert prompts == [
        "Turn the left wheel to slot 4 (filter N).",
        "Turn the left wheel to slot 1 (filter O).",
    ]
    with pytest.raises(OperatorNeeded):
        move(HandWheel("Left wheel", {"O": 1}, Operator(yes=True).ask), 1)


@pytest.mark.parametrize(
    ("left", "right", "complaint"),
    [
        ({"slots": {"O": 1, "Y": 2, "W1": 3}}, {}, "no opaque slot"),
        ({"serial_number": "TP1"}, {"serial_number": "TP1"}, "same port"),
        ({"driver": "sutter", "port": "p", "channel": "B"}, {"driver": "sutter", "port": "p"}, "channel B"),
    ],
)
def test_impossible_wheel_settings_are_refused(left, right, complaint):
    with pytest.raises(ValidationError, match=complaint):
        Settings(wheels={"left": left, "right": right})


def test_microscope_drives_the_fw102c_emulator(start_emulators, rig, eventually):
    thorlabs = pytest.importorskip("microscope.filterwheels.thorlabs")
    wheel = thorlabs.ThorlabsFilterWheel(com=start_emulators().ports["left"], timeout=0.5)
    assert wheel.n_positions == 6
    wheel.position = 4
    eventually(lambda: rig.position("left") == 5)
    assert wheel.position == 4
    wheel.connection.close()


@pytest.mark.skipif(not shutil.which("indi_optec_wheel"), reason="needs Debian's indi-bin")
def test_indi_drives_the_ifw_emulator(start_emulators, rig, eventually, tmp_path, cleanup):
    port, report = start_emulators(("ifw", "ifw")).ports["left"], tmp_path / "indi.xml"
    indi = subprocess.Popen(
        ["indi_optec_wheel"],
        stdin=subprocess.PIPE,
        stdout=cleanup.enter_context(report.open("w")),
        env=os.environ | {"HOME": str(tmp_path), "INDIDEV": "IFW"},
        text=True,
    )
    cleanup.enter_context(indi)
    cleanup.callback(indi.kill)

    def send(kind, vector, **members):
        body = "".join(f"<one{kind} name='{name}'>{value}</one{kind}>" for name, value in members.items())
        print(
            f"<new{kind}Vector device='IFW' name='{vector}'>{body}</new{kind}Vector>",
            file=indi.stdin,
            flush=True,
        )

    print("<getProperties version='1.7'/>", file=indi.stdin)
    # With the search on, it would write to every serial port of this computer.
    send("Switch", "DEVICE_AUTO_SEARCH", INDI_ENABLED="Off", INDI_DISABLED="On")
    send("Text", "DEVICE_PORT", PORT=port)
    send("Switch", "CONNECTION", CONNECT="On", DISCONNECT="Off")
    send("Number", "FILTER_SLOT", FILTER_SLOT_VALUE=4)
    eventually(lambda: rig.position("left") == 4)
    eventually(lambda: "FILTER6" in report.read_text())
