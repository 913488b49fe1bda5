"""What differs between Nikon bodies, as data.

A name of four hex digits is a PTP property code. Codes are used where libgphoto2's labels are missing,
wrong, or depend on its release.
"""

from dataclasses import dataclass

DEVICE = "Camera"
NIKON_VENDOR = "04b0"


@dataclass(frozen=True)
class Setting:
    name: str
    value: str
    by_hand: str
    """What the operator does where the body refuses it."""
    required: bool = False
    """Whether a body that lacks the setting cannot be used."""


@dataclass(frozen=True)
class Body:
    frame_bytes: int
    frame_s: float
    settings: tuple[Setting, ...]
    live_view: tuple[Setting, ...] = ()


def _raw_only(name: str, value: str) -> Setting:
    return Setting(name, value, "set Image quality to NEF (RAW)", required=True)


MANUAL_MODE = Setting("expprogram", "M", "turn the mode dial to M", required=True)
_NO_D_LIGHTING = "switch Active D-Lighting off"
_NO_AUTO_ISO = "switch ISO sensitivity auto control off"

COMMON = (
    Setting("autoiso", "Off", _NO_AUTO_ISO),
    Setting("isoauto", "Off", _NO_AUTO_ISO),
    Setting("whitebalance", "Daylight", "set White balance to Direct sunlight"),
    Setting("d016", "0", "set NEF (RAW) recording to Lossless compressed"),
    Setting("d149", "1", "set NEF (RAW) bit depth to 14-bit"),
    Setting("longexpnr", "Off", "switch Long exposure NR off"),
    Setting("highisonr", "Off", "switch High ISO NR off"),
    Setting("bracketing", "Off", "switch bracketing off"),
    Setting("burstnumber", "1", "set the release mode to S"),
)
RECORD_TO_MEMORY = Setting("recordingmedia", "SDRAM", "switch the camera off and on")
"""With the card as its medium, a D300 refuses live view."""

BODIES = {
    "D300": Body(
        26_000_000,
        2.0,
        # libgphoto2 labels the D300's D-Lighting with the D90's table, which calls Off "Low".
        (_raw_only("5004", "4"), Setting("d14e", "3", _NO_D_LIGHTING)),
        live_view=(Setting("d1a0", "1", "set Live view mode to Tripod"),),
    ),
    "D750": Body(36_000_000, 2.0, (_raw_only("5004", "4"), Setting("d14e", "4", _NO_D_LIGHTING))),
    "D850": Body(70_000_000, 2.0, (_raw_only("5004", "7"), Setting("d14e", "1", _NO_D_LIGHTING))),
    # Which code switches a Z6's D-Lighting off is not known. It does not alter a RAW file shot in M.
    "Z6": Body(40_000_000, 1.5, (_raw_only("5004", "7"),)),
}
OTHER_NIKON = Body(80_000_000, 2.5, (_raw_only("imagequality", "NEF (Raw)"),))


def body_of(model: str) -> Body:
    """A Z6 calls itself `Z 6`."""
    return BODIES.get(model.replace(" ", ""), OTHER_NIKON)
