"""Installing the udev rules for someone who has no terminal."""

import subprocess

from analysis.errors import FileError
from station.doctor.udev import RULES_NAME, udev_rules

PROGRAM = "pkexec"
"""Asks for the administrator's password in a window of the desktop's own."""


def install_udev_rules() -> None:
    script = f"cat > /etc/udev/rules.d/{RULES_NAME} && udevadm control --reload"
    done = subprocess.run(
        [PROGRAM, "sh", "-c", script], input=udev_rules(), text=True, capture_output=True, check=False
    )
    if done.returncode:
        raise FileError(
            f"The USB rules were not installed. {done.stderr.strip()}",
            "It takes an administrator's password.",
        )
