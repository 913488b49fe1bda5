"""The entry in the desktop's applications menu."""

import os
import re
import sys
from pathlib import Path

from analysis import files

APP_ID = "intrinsic-station"
APP_NAME = "Intrinsic Station"
ICON = Path(__file__).parent / "icons" / f"{APP_ID}.svg"


def entry_path() -> Path:
    return _data_home() / "applications" / f"{APP_ID}.desktop"


def install_entry() -> Path:
    """For this user and this Python, so that it works without a terminal or an activated environment."""
    files.write_bytes(_data_home() / "icons/hicolor/scalable/apps" / ICON.name, ICON.read_bytes())
    lines = (
        "[Desktop Entry]",
        "Type=Application",
        f"Name={APP_NAME}",
        "Comment=Capture ground truth for intrinsic images",
        f"Exec={_quoted(sys.executable)} -P -m station.gui %f",
        f"Icon={APP_ID}",
        "Terminal=false",
        "Categories=Graphics;Photography;",
        f"StartupWMClass={APP_NAME}",
    )
    files.write_text(entry_path(), "\n".join(lines) + "\n")
    return entry_path()


def _data_home() -> Path:
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share")


def _quoted(argument: str) -> str:
    """The desktop entry specification escapes twice: for the command line, then for the file."""
    escaped = re.sub(r'(["`$\\])', r"\\\1", argument).replace("\\", "\\\\").replace("%", "%%")
    return f'"{escaped}"'
