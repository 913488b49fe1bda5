"""Lamps that the lab's own program switches. It is run without a shell, once for each change."""

import os
import signal
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from drivers.errors import DeviceError, DeviceSetting, DeviceSetupError
from drivers.lamps.bank import Bank, Outlet

_QUOTED_BYTES = 300
_TRY_IT = "Run its `command` yourself, and see that it switches the lamp and ends."


@dataclass(frozen=True)
class Program:
    arguments: Sequence[str]
    """In which `{name}`, `{channel}`, `{level}` and `{state}` (on or off) are filled in."""
    timeout_s: float = 10.0


class Commands(Bank):
    """The programs run one after another, as they may well share a port."""

    def __init__(self, programs: Mapping[str, Program], folder: Path) -> None:
        """`programs` are by lamp name, and run in `folder`."""
        super().__init__("Lamp commands")
        self._programs = programs
        self._folder = folder

    def connect(self) -> str:
        return "Switched by a command"

    def write(self, changes: Mapping[Outlet, int]) -> None:
        """One lamp's failure must not keep the others from going off."""
        failures: list[DeviceError] = []
        for outlet, level in changes.items():
            try:
                if not (failures and level):
                    self._run(outlet, level)
            except DeviceError as error:
                failures.append(error)
        if failures:
            raise failures[0]

    def _run(self, outlet: Outlet, level: int) -> None:
        program = self._programs[outlet.name]
        if not program.arguments:
            problem = "The settings do not say which program switches it."
            raise DeviceSetupError(outlet.device, problem, ("Set its ", DeviceSetting("command"), "."))
        arguments = [_filled(argument, outlet, level) for argument in program.arguments]
        with tempfile.TemporaryFile() as output:  # A pipe would stay open in any daemon that it starts.
            try:
                process = subprocess.Popen(
                    arguments,
                    cwd=self._folder,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    start_new_session=True,  # Out of reach of Ctrl-C, and one group to kill.
                )
            except (OSError, ValueError) as error:
                problem = f"{arguments[0]} cannot be run ({getattr(error, 'strerror', error)})."
                raise DeviceSetupError(
                    outlet.device, problem, ("Correct its ", DeviceSetting("command"), ".")
                ) from None
            code = _wait(process, program.timeout_s)
            output.seek(max(output.tell() - _QUOTED_BYTES, 0))
            said = " ".join(output.read().decode(errors="replace").split())
        if code != 0:
            end = f"did not end within {program.timeout_s:g} s" if code is None else f"ended with code {code}"
            raise DeviceError(
                outlet.device, f"{arguments[0]} {end}{f', saying {said!r}' * bool(said)}.", _TRY_IT
            )


def _filled(argument: str, outlet: Outlet, level: int) -> str:
    """Other braces, as in JSON, stay as they are."""
    values = {
        "channel": outlet.channel,
        "level": level,
        "state": "on" if level else "off",
        "name": outlet.name,
    }
    for key, value in values.items():
        argument = argument.replace(f"{{{key}}}", str(value))
    return argument


def _wait(process: subprocess.Popen[bytes], timeout_s: float) -> int | None:
    """None if it was overdue. Then its children die too: one of them might still switch the lamp."""
    try:
        return process.wait(timeout_s)
    except subprocess.TimeoutExpired:
        return None
    finally:
        if process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
