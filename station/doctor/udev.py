"""The udev rules: their text, and whether they are installed."""

from pathlib import Path

RULES_NAME = "72-intrinsic-station.rules"
INSTALL_RULES = (
    f"Run `station doctor --udev-rules | sudo tee /etc/udev/rules.d/{RULES_NAME}` and "
    "`sudo udevadm control --reload`, then plug the device in again."
)


def udev_rules() -> str:
    """A wheel carries the file beside this module; a checkout has it in udev/."""
    packaged = Path(__file__).with_name(RULES_NAME)
    return (packaged if packaged.exists() else Path(__file__).parents[2] / "udev" / RULES_NAME).read_text()


def rules_installed(root: Path) -> bool:
    return any((root / place / "udev/rules.d" / RULES_NAME).exists() for place in ("etc", "usr/lib"))
