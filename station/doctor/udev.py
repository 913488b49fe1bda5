"""The udev rules: their text, whether they are installed, and installing them."""

import shutil
import subprocess
from pathlib import Path

from analysis.errors import FileError
from analysis.remedies import Task, Text

RULES_NAME = "72-intrinsic-station.rules"
INSTALL_RULES = Text("Install the udev rules with ", Task.UDEV_RULES, ", then plug the device in again.")


def udev_rules() -> str:
    """The rules that let a user at this computer open the devices."""
    return _rules_file().read_text()


def rules_installed(root: Path) -> bool:
    return any((root / place / "udev/rules.d" / RULES_NAME).exists() for place in ("etc", "usr/lib"))


def install_udev_rules() -> None:
    """Install them, with the desktop asking for the administrator's password."""
    by_hand = f"As the administrator, copy {_rules_file()} into /etc/udev/rules.d and restart the computer."
    if not shutil.which("pkexec"):
        raise FileError("This desktop cannot ask for the administrator's password.", by_hand)
    script = f"cat > /etc/udev/rules.d/{RULES_NAME} && udevadm control --reload"
    done = subprocess.run(
        ["pkexec", "sh", "-c", script], input=udev_rules(), capture_output=True, text=True, check=False
    )
    if done.returncode:
        raise FileError(f"The rules were not installed. {done.stderr.strip()}", by_hand)


def _rules_file() -> Path:
    """A wheel carries it beside this module; a checkout has it in udev/."""
    packaged = Path(__file__).with_name(RULES_NAME)
    return packaged if packaged.exists() else Path(__file__).parents[2] / "udev" / RULES_NAME
