"""Whether Qt's system libraries are installed. Without them Qt aborts, and often blames the wrong one."""

import ctypes
import os
import sys
from collections.abc import Mapping

EVERYWHERE = {
    "libEGL.so.1": "libegl1",
    "libGL.so.1": "libgl1",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libdbus-1.so.3": "libdbus-1-3",
    "libfontconfig.so.1": "libfontconfig1",
    "libfreetype.so.6": "libfreetype6",
    "libxkbcommon.so.0": "libxkbcommon0",
    "libX11.so.6": "libx11-6",
}
"""The Debian package of each library."""
_XCB_VERSIONS = {"cursor": 0, "icccm": 4, "keysyms": 1, "image": 0, "randr": 0, "render": 0, "render-util": 0}
_XCB_VERSIONS |= {"shape": 0, "shm": 0, "sync": 1, "util": 1, "xfixes": 0, "xkb": 1}
ON_X11 = {f"libxcb-{name}.so.{version}": f"libxcb-{name}{version}" for name, version in _XCB_VERSIONS.items()}
ON_X11 |= {
    "libxcb.so.1": "libxcb1",
    "libX11-xcb.so.1": "libx11-xcb1",
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
}
NO_SCREEN = "There is no screen to open a window on. Run it on a desktop, or through `ssh -X`."


def platform(environment: Mapping[str, str] = os.environ) -> str | None:
    """The Qt platform that a window would open on; None without a screen."""
    if named := environment.get("QT_QPA_PLATFORM"):
        return named.split(";")[0].split(":")[0]
    return "wayland" if environment.get("WAYLAND_DISPLAY") else "xcb" if environment.get("DISPLAY") else None


def advice() -> str | None:
    """What to install; None if nothing is missing."""
    needed = EVERYWHERE | (ON_X11 if platform() == "xcb" else {})
    missing = [package for library, package in needed.items() if not _loads(library)]
    if not missing:
        return None
    return (
        "Qt needs system libraries that are not installed. On Debian or Ubuntu, run:\n"
        f"  sudo apt-get install {' '.join(missing)}"
    )


def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def main() -> int:
    if found := advice():
        print(found)
    return int(found is not None)


if __name__ == "__main__":
    sys.exit(main())
