"""Nikon DSLRs and Z bodies.

Settings go by their PTP codes: libgphoto2 picks its labels by USB ID, and gets some bodies' wrong.
"""

from drivers.camera.description import (
    LARGEST,
    Dial,
    Habits,
    LiveView,
    Maker,
    Need,
    Rule,
    Way,
    reminder,
    shutter,
    spelt,
)

_SINCE_THE_D5 = ("5004", "13")
"""Bodies with two grades of each JPEG quality, which moved the code of NEF."""
_ONE_FRAME = ("1", "2", "32784", "32790", "32792", "32793", "33024")
"""Single, then the quiet and continuous modes, which give one frame at a burst length of 1."""

_RAW_ONLY = (
    Way("5004", ("7",), _SINCE_THE_D5),
    Way("5004", ("4",), ("5004", "7")),
    Way("imagequality", ("NEF (Raw)",)),
)
_NO_D_LIGHTING = (
    Way("d14e", ("0",), ("d14e", "65535")),
    Way("d14e", ("1",), _SINCE_THE_D5),
    Way("d14e", ("4",), ("d14e", "5")),
    Way("d14e", ("3",), ("d14e", "3")),
)


NIKON = Maker(
    name="Nikon",
    usb_vendor="04b0",
    usb_products="",
    usb_mode="set USB to MTP/PTP",
    manual_mode=Rule("manual mode", "turn the mode dial to M", Need.ESSENTIAL, spelt("500e", "1")),
    rules=(
        Rule("RAW only", "set Image quality to NEF (RAW)", Need.ESSENTIAL, _RAW_ONLY),
        # 0xD16A, which libgphoto2 calls isoauto, is not the menu's setting and is stuck at 1 on newer bodies.
        Rule(
            "a fixed ISO",
            "switch ISO sensitivity auto control off",
            Need.FIRM,
            spelt("d054", "0"),
            remind=True,
        ),
        Rule("lossless RAW", "set NEF (RAW) recording to Lossless", Need.FIRM, spelt("d016", "0", "2")),
        Rule("full bit depth", "set NEF (RAW) bit depth to 14-bit", Need.FIRM, (Way("d149", LARGEST),)),
        Rule("full RAW size", "set the NEF (RAW) image size to Large", Need.FIRM, (Way("d0b6", LARGEST),)),
        Rule(
            "no dark subtraction", "switch Long exposure NR off", Need.FIRM, spelt("d06b", "0"), remind=True
        ),
        Rule("no bracketing", "switch bracketing off", Need.FIRM, spelt("d0c0", "0")),
        Rule("a burst of one", "set the release mode to S", Need.FIRM, spelt("5018", "1")),
        Rule("single frames", "set the release mode to S", Need.SOFT, spelt("5013", *_ONE_FRAME)),
        Rule("daylight balance", "set White balance to Direct sunlight", Need.SOFT, spelt("5005", "4")),
        Rule("no noise reduction", "switch High ISO NR off", Need.SOFT, spelt("d070", "0")),
        Rule("no D-Lighting", "switch Active D-Lighting off", Need.SOFT, _NO_D_LIGHTING),
        reminder("a counted shutter", "switch silent photography off"),
        reminder("a still image", "switch vibration reduction off"),
    ),
    dials=(shutter("shutterspeed2", "shutterspeed"), Dial("f-number", ("f-number",)), Dial("ISO", ("iso",))),
    habits=Habits(waits_for_exposure=True, readout_s=0.5, hides_leftovers=True),
    frame_bytes=100_000_000,
    sizes="5003",
    # The library takes control at the first release anyway; before the rules, that frees what dials hold.
    # The other two belong to the library, and read as if set even when they are not.
    on_opening=(("controlmode", "1"), ("capturetarget", "Internal RAM"), ("autofocus", "Off")),
    on_closing=(("recordingmedia", "Card"),),  # Or a photograph taken by hand would be lost.
    live_view=LiveView(
        "viewfinder",
        "d1a2",
        (
            # With the card as its medium, a D300 refuses live view.
            Rule("recording to memory", "switch it off and on", Need.SOFT, spelt("d10b", "1")),
            Rule("tripod live view", "set Live view mode to Tripod", Need.SOFT, spelt("d1a0", "1")),
        ),
    ),
    counts_releases=True,
    repeats_focus=True,
)
