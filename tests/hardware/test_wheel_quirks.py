"""Ways in which a real controller may differ from our emulators, played by scripts on a pty."""

import fcntl
import os
import re
import threading
import time
from contextlib import closing, suppress

import pytest

from drivers.line import Address, Line
from drivers.wheels import fw102c, sutter
from drivers.wheels.controller import SerialWheel
from drivers.wheels.ifw import Ifw

TIOCGEXCL = 0x80045440
MOVE_S = 0.04


@pytest.fixture
def wheel_answering(cleanup, monkeypatch):
    """`reply` is given each match of `pattern`. What it returns is sent a byte at a time."""
    for module in (fw102c, sutter):
        monkeypatch.setattr(module, "QUIET_S", 0.1)

    def build(controller, pattern, reply):
        near, far = os.openpty()

        def serve():
            heard = b""
            with suppress(OSError), os.fdopen(near, "r+b", buffering=0) as device:
                while heard := heard + device.read(64):
                    while match := re.match(pattern, heard, re.DOTALL):
                        heard = heard[match.end() :]
                        for byte in reply(match[1]):
                            time.sleep(0.001)
                            device.write(bytes([byte]))

        threading.Thread(target=serve, daemon=True).start()
        cleanup.callback(os.close, far)
        wheel = SerialWheel("Wheel", controller("Wheel", Address(port=os.ttyname(far))))
        return cleanup.enter_context(closing(wheel))

    return build


def move(wheel, slot):
    wheel.start_move(slot)
    return wheel.finish_move()


@pytest.mark.parametrize("prompt", [b">", b"> "])
def test_an_fw102c_that_ignores_a_lone_cr_and_spoils_its_first_command(wheel_answering, prompt):
    values = {b"*idn": b"THORLABS FW102C/FW212C", b"pcount": b"12", b"speed": b"0", b"pos": b"1"}
    spoilt = [b"\0\0Command error CMD_NOT_DEFINED\n"]

    def reply(command):
        if not command:
            return b""
        if spoilt:
            return b"\0" + command + b"\r" + spoilt.pop() + prompt
        if command.endswith(b"?"):
            return command + b"\r" + values[command[:-1]] + b"\r" + prompt
        time.sleep(MOVE_S)
        values.update([command.split(b"=")])
        return command + b"\r" + prompt

    wheel = wheel_answering(fw102c.Fw102c, rb"(.*?)\r", reply)
    assert wheel.open().positions == range(1, 13)
    assert move(wheel, 11) == 11


def test_an_ifw_that_was_busy_answers_earlier_commands_first(wheel_answering):
    replies = {b"WSMODE": b"*\n\r\0!", b"WHOME": b"!\n\rA", b"WREAD": b"FILTER  " * 5, b"WEXITS": b"END"}
    wheel = wheel_answering(Ifw, rb"(.*?)\n\r", lambda command: replies[command] + b"\n\r")
    assert wheel.open().positions == range(1, 6)


def test_a_10_2_that_loses_a_move_slowly_or_restarts_is_put_right(wheel_answering):
    state = {"slot": 0, "loses": 3, "previous": None}

    def reply(command):
        repeated, state["previous"] = command == state["previous"], command
        if repeated or command[0] >= 238:
            return b"" if repeated else command + b"\r" * (command[0] == 253)
        time.sleep(MOVE_S)
        if command[0] & 15 == state["loses"]:
            state["loses"] = None
        else:
            state["slot"] = command[0] & 15
        return bytes([command[0] & 15, 13])

    wheel = wheel_answering(sutter.Sutter, rb"(.)", reply)
    wheel.open()
    assert move(wheel, 3) == 3 == state["slot"]
    state["slot"] = 0
    assert (wheel.position(), state["slot"]) == (None, 3)


def test_a_pty_gets_no_lock_that_would_outlive_a_killed_sweep(cleanup):
    near, far = os.openpty()
    for descriptor in (near, far):
        cleanup.callback(os.close, descriptor)
    with closing(Line("Wheel", os.ttyname(far), 9600)):
        assert fcntl.ioctl(far, TIOCGEXCL, bytes(4)) == bytes(4)
