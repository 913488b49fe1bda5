"""Numbers and the engine's messages, as someone without a terminal should read them."""

import re
from pathlib import Path

from station.gui.words import words

_PICTURE = re.compile(r" ?Picture: (/.*\.(?:jpg|png))$")
_FOR_THE_WINDOW = {
    r'To go ahead anyway, give --override "reason"\.': "",
    r"sweep the (\w+) pass with --retake --conditions ([\w,]+)": r"retake \2 in the \1 pass",
    r"sweep the (\w+) pass with --retake": r"retake the \1 pass",
    r"with --retake": "with Retake ticked",
    r"Make one with `station init`": "Choose a dataset's own folder, or make a new dataset",
    r" \(`station backup`\)": "",
    r" \(`station verify`\)": " (Verify files, on the Board, names it)",
    r"See `station check`": "See its findings on the Sweep screen",
    r"`station restore`": "Restore from a backup, in the menu",
    r"`station verify --accept`": "Verify files, then Accept,",
    r"`station rename`": "Rename, in its menu on the Board,",
    r"`station unpaint`": "Not painted after all, in its menu on the Board",
    r"`station witnesses`": "Witness patches, in its menu on the Board",
    r"`station abandon --take`": "Takes…, on the Sweep screen",
    r"`station status`": "the Board",
    r"`station abandon`": "Abandon, in its menu on the Board",
    r"Copy its `serial_number` from `station doctor` into station\.toml": (
        "Plug it in and check the rig. Then assign it under Found on USB, on the Rig screen"
    ),
    r'set `driver = "none"` under \[depth\]': "set the depth camera's Type to None on the Rig screen",
    r'set `focus = "hand"` under \[camera\]': "set the camera's Focus to By hand on the Rig screen",
    r'Set \[depth\] driver = "kinect"': "Choose the depth camera's Type on the Rig screen",
    r"(?i)(set) (?:serial_number|port) under \[(?:depth|camera)\]": r"\1 which one to use on the Rig screen",
    r"Give --retake": "Tick Retake",
    r"without --joint": "without the joint fit",
    r"(?<=\. )`station doctor`": "The Rig screen",
    r"`station doctor`": "the Rig screen",
    r"run `station import`": "use Import RAW files, in the scene's menu on the Board",
    r"(?i:run) `station truth`": "build the ground truth",
    r"with `station truth`": "on the Results screen",
    r"`truth --joint`": "a joint fit",
    r"Run `station calibrate (\w+)`": r"On the Calibrate screen, calibrate the \1",
    r"`station calibrate \w+`": "the Calibrate screen",
    r"Set \[focus\] near_steps and far_steps in station.toml, or find them in the GUI's live view": (
        "Set the bracket's near and far ends on the Live screen"
    ),
    r"`(\w+)`": r"\1",
    r"in station\.toml": "on the Rig screen",
    r"that station\.toml names": "that the Rig screen names",
}


def plain(message: str) -> str:
    message = _PICTURE.sub("", words(message))
    for pattern, replacement in _FOR_THE_WINDOW.items():
        message = re.sub(pattern, replacement, message)
    return message.strip()


def picture_in(message: str) -> Path | None:
    found = _PICTURE.search(message)
    return Path(found[1]) if found else None


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes:02d} min" if hours else f"{minutes} min"


def size(size_bytes: float) -> str:
    return f"{size_bytes / 1e9:.1f} GB" if size_bytes >= 1e9 else f"{size_bytes / 1e6:.0f} MB"


def shutter(exposure_s: float) -> str:
    return f"{exposure_s:.3g} s" if exposure_s >= 1 else f"1/{1 / exposure_s:.4g} s"


def age(days: float | None) -> str:
    if days is None:
        return "Not begun"
    return "Begun today" if days < 1 else f"Begun {counted(int(days), 'day')} ago"
