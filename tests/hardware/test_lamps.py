"""The lamp drivers' own habits, their settings, and independent clients on their emulators."""

import signal
import subprocess
import sys

import pytest
from pydantic import ValidationError

from benchmarks.soak import station_on
from drivers.errors import DeviceError, DeviceSetupError
from station.doctor import diagnose
from station.settings.schema import Settings

THREE = Settings(lamps={"a": {}, "b": {}, "c": {}})


def switch(lamp, level):
    lamp.start_move(level)
    return lamp.finish_move()


def test_lamps_take_the_controller_and_the_next_channel_of_the_one_before():
    stated = {"a": {"port": "x"}, "b": {"channel": 9}, "c": {}, "d": {"port": "y"}}
    lamps = {name: {"driver": "dmx"} | values for name, values in stated.items()}
    settings = Settings(lamps=lamps | {"e": {"driver": "firmata"}})
    assert settings.controllers == [["a", "b", "c"], ["d"], ["e"]]
    assert [settings.outlet(name) for name in "abcde"] == [1, 9, 10, 1, 2]
    for wrong, words in (
        ({"driver": "dmx", "port": "x", "channel": 9}, "b and e"),
        ({"driver": "firmata", "port": "x"}, "same port"),
    ):
        with pytest.raises(ValidationError, match=words):
            Settings(lamps=lamps | {"e": wrong})


def test_firmata_reads_back_a_lost_command_and_dims_an_active_low_pin(lamps_on, lamp_emulators):
    emulators = lamp_emulators("firmata")
    (dimmer, relay, _), shining = lamps_on("firmata", emulators, dimmable=True, active_low=True)
    dimmer.open(), relay.open()
    assert (switch(dimmer, 51), dimmer.position(), shining()[0]) == (51, 51, 0.8)
    emulators.inject("lost command")
    with pytest.raises(DeviceError, match="reads back level 0 instead of 1"):
        switch(relay, 1)


def test_a_pin_that_cannot_dim_and_a_controller_of_another_kind_are_named(lamps_on, lamp_emulators):
    with pytest.raises(DeviceSetupError, match="cannot dim pin 30"):
        lamps_on("firmata", dimmable=True, channel=30)[0][0].open()
    with pytest.raises(DeviceError, match="Open DMX"):
        lamps_on("dmx", lamp_emulators("firmata"))[0][0].open()


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("no-such-program {state}", "cannot be run"),
        ([sys.executable, "-Sc", "raise SystemExit('relay stuck')"], "code 1, saying 'relay stuck'"),
        (["sleep", "30"], "did not end within 0.5 s"),
    ],
)
def test_a_failing_program_is_quoted(lamps_on, command, words):
    with pytest.raises(DeviceError, match=words):
        lamps_on("command", command=command, timeout_s=0.5 if "sleep" in command else 10)[0][0].open()


def test_a_command_meets_no_shell(lamps_on, tmp_path):
    lamps_on("command", command=["touch", "{name};$(echo x) {state}"])[0][0].open()
    assert (tmp_path / "a;$(echo x) off").exists()


def test_the_doctor_tries_the_lamps_and_names_a_missing_controller_once(
    lamp_emulators, lamp_rig, compiled_renderer, tmp_path
):
    station = station_on(lamp_emulators("firmata"), tmp_path / "data", THREE, frames=1)
    sound = diagnose(station.folder, root=tmp_path)
    assert sound.ok and "read-back" in next(
        each.description for each in sound.working if each.section == "lamps.a"
    )
    assert lamp_rig.reload().positions == {"a": 0, "b": 0, "c": 0}
    station.change_settings({"conditions.dim": {"b": "40%"}})
    assert "cannot be dimmed" in diagnose(station.folder, root=tmp_path).problems[0].problem
    station.change_settings({f"lamps.{name}.port": str(tmp_path / "absent") for name in "abc"})
    assert [each.subject for each in diagnose(station.folder, root=tmp_path).problems] == ["Lamp controller"]


def test_a_sweep_that_is_killed_switches_its_lamps_off(
    lamp_emulators, lamp_rig, compiled_renderer, eventually, tmp_path
):
    station = station_on(lamp_emulators("dmx"), tmp_path / "data", THREE, frames=200)
    command = [
        sys.executable,
        "-c",
        "from station.cli.app import main; main()",
        "sweep",
        station.folder,
        "vase",
    ]
    with subprocess.Popen([*command, "--pass", "gray", "--yes"]) as sweep:
        eventually(lambda: any(station.folder.rglob("*.dng")))
        assert any(lamp_rig.reload().positions.values())
        sweep.terminate()
    assert sweep.returncode == 128 + signal.SIGTERM and not any(lamp_rig.reload().positions.values())


def test_dmxenttecpro_drives_the_dmx_emulator(lamp_emulators, lamp_rig, eventually):
    client = pytest.importorskip("DMXEnttecPro").Controller(lamp_emulators("dmx").ports["a"], dmx_size=24)
    client.set_channel(2, 51)
    client.submit()
    eventually(lambda: lamp_rig.position("b") == 0.2)
    assert lamp_rig.position("a") == 0
    client.close()


def test_pyfirmata2_drives_the_firmata_emulator(lamp_emulators, lamp_rig, eventually, monkeypatch):
    pyfirmata = pytest.importorskip("pyfirmata2.pyfirmata2")
    monkeypatch.setattr(pyfirmata, "BOARD_SETUP_WAIT_TIME", 0)
    board = pytest.importorskip("pyfirmata2").ArduinoMega(lamp_emulators("firmata").ports["a"])
    board.get_pin("d:2:o").write(1)
    board.get_pin("d:4:p").write(0.2)
    eventually(lambda: [lamp_rig.position(name) for name in "abc"] == [1, 0, 0.2])
    board.exit()
