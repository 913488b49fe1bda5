"""Canon and Sony bodies as libgphoto2 presents them: named settings with choices. Left set for snapshots."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

HANG = 1
"""In place of an error code: the call never returns."""


@dataclass
class Control:
    value: str
    choices: Sequence[str] = ()
    kind: Literal["RADIO", "TEXT", "TOGGLE", "RANGE"] = "RADIO"
    writable: bool = True


@dataclass(frozen=True)
class WidgetTable:
    maker: Literal["Canon", "Sony"]
    model: str
    controls: dict[str, Control]


_FRACTIONS = (
    4, 5, 6, 8, 10, 13, 15, 20, 25, 30, 40, 50, 60, 80, 100, 125, 160, 200, 250, 320, 400, 500, 640, 800, 1000,
    1250, 1600, 2000, 2500, 3200, 4000, 5000, 6400, 8000,
)  # fmt: skip
_FAST = tuple(f"1/{fraction}" for fraction in _FRACTIONS)
_CANON_SLOW = "bulb 30 25 20 15 13 10.3 8 6.3 5 4 3.2 2.5 2 1.6 1.3 1 0.8 0.6 0.5 0.4 0.3"
_SONY_SLOW = "Bulb 30 25 20 15 13 10 8 6 5 4 32/10 25/10 2 16/10 13/10 1 8/10 6/10 5/10 4/10 1/3"
CANON_SHUTTERS = (*_CANON_SLOW.split(), *_FAST)
_STOPS = (1.4, 2, 2.8, 3.5, 4, 4.5, 5, 5.6, 6.3, 7.1, 8, 9, 10, 11, 13, 14, 16, 18, 20, 22)
CANON_APERTURES = tuple(f"{stop:g}" for stop in _STOPS)
ISOS = tuple(str(100 * 2**stops) for stops in range(7))
SMALLEST_APERTURE = 22
BUTTON_STEPS = (
    "Press Half AF",
    "Press Full AF",
    "Press Half MF",
    "Press Full MF",
    "Release Half",
    "Release Full",
)


def canon() -> WidgetTable:
    """With its lens at AF, where manual focus is not on offer."""
    controls = {
        "autoexposuremode": Control("AV", ("P", "TV", "AV", "Manual", "Bulb")),
        "shutterspeed": Control("1/60", CANON_SHUTTERS),
        "aperture": Control("4", CANON_APERTURES),
        "iso": Control("Auto", ("Auto", *ISOS)),
        "imageformat": Control("cRAW + L", ("L", "cRAW + L", "RAW + L", "cRAW", "RAW")),
        "capturetarget": Control("Memory card", ("Internal RAM", "Memory card")),
        "drivemode": Control("Continuous", ("Single", "Continuous", "Timer 2 sec")),
        "aeb": Control("+/- 1", ("off", "+/- 1")),
        "whitebalance": Control("Auto", ("Auto", "Daylight", "Tungsten")),
        "focusmode": Control("One Shot", ("One Shot", "AI Servo")),
        "continuousaf": Control("On", ("Off", "On")),
        "highisonr": Control("Normal", ("Off", "Low", "Normal")),
        "autopoweroff": Control("30", ("30", "60", "0")),
        "eosremoterelease": Control("None", ("None", *BUTTON_STEPS, "Release")),
        "viewfinder": Control("0", kind="TOGGLE"),
        "batterylevel": Control("100%", kind="TEXT", writable=False),
    }
    return WidgetTable("Canon", "Canon EOS Emulated", controls)


def sony() -> WidgetTable:
    """It lists no ISOs, and apertures that its lens does not have."""
    controls = {
        "expprogram": Control("A", ("M", "P", "A", "S")),
        "shutterspeed": Control("1/60", (*_SONY_SLOW.split(), *_FAST)),
        "f-number": Control("f/4", tuple(f"f/{stop:g}" for stop in (*_STOPS, 32, 45, 64))),
        "iso": Control("Auto ISO"),
        "imagequality": Control("RAW+JPEG", ("RAW", "RAW+JPEG", "JPEG")),
        "capturetarget": Control("card", ("sdram", "card+sdram", "card")),
        "capturemode": Control("Continuous Shooting Hi", ("Single Shot", "Continuous Shooting Hi")),
        "whitebalance": Control("Automatic", ("Automatic", "Daylight", "Tungsten")),
        "focusmode": Control("AF-C", ("Manual", "Automatic", "AF-C")),
        "dro": Control("DRO Auto", ("Off", "DRO Auto")),
        "shuttertype": Control("Electronic", ("Mechanical", "Electronic")),
        "batterylevel": Control("100%", kind="TEXT", writable=False),
    }
    return WidgetTable("Sony", "ILCE-EMULATED", controls)
