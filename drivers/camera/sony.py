"""Sony Alpha bodies."""

from drivers.camera.description import Dial, Habits, Maker, Need, Rule, reminder, shutter, spelt

_TO_THE_COMPUTER = spelt("capturetarget", "sdram", "card+sdram")
_MECHANICAL = spelt("shuttertype", "Mechanical", "Auto")

SONY = Maker(
    name="Sony",
    usb_vendor="054c",
    usb_products="ILC|SLT|ZV",
    usb_mode="set USB Connection to PC Remote",
    manual_mode=Rule("manual mode", "turn the mode dial to M", Need.ESSENTIAL, spelt("expprogram", "M")),
    rules=(
        Rule("RAW only", "set File Format to RAW", Need.ESSENTIAL, spelt("imagequality", "RAW")),
        Rule("sending its frames", "set Still Img. Save Dest. to PC Only", Need.FIRM, _TO_THE_COMPUTER),
        Rule(
            "single frames",
            "set Drive Mode to Single Shooting",
            Need.FIRM,
            spelt("capturemode", "Single Shot"),
        ),
        Rule(
            "daylight balance", "set White Balance to Daylight", Need.SOFT, spelt("whitebalance", "Daylight")
        ),
        Rule("no range optimizer", "switch D-Range Optimizer off", Need.SOFT, spelt("dro", "Off")),
        Rule(
            "an audible shutter",
            "switch silent shooting off",
            Need.SOFT,
            spelt("silentmode", "Off"),
            remind=True,
        ),
        Rule("a mechanical shutter", "set Shutter Type to Mechanical", Need.SOFT, _MECHANICAL),
        Rule(
            "a still image",
            "switch SteadyShot off",
            Need.SOFT,
            spelt("imagestabilization", "Off"),
            remind=True,
        ),
        reminder("lossless RAW", "set RAW File Type to Uncompressed or Lossless Comp. (L), if it has either"),
        reminder("no dark subtraction", "switch Long Exposure NR off"),
        reminder("unaltered corners", "switch Shading Comp. off"),
        reminder("staying awake", "set Power Save Start Time to its longest"),
    ),
    dials=(shutter("shutterspeed"), Dial("f-number", ("f-number",)), Dial("ISO", ("iso",))),
    habits=Habits(waits_for_exposure=False, readout_s=1.0, warm_up_s=3.0),
    frame_bytes=135_000_000,
    manual_focus=Rule(
        "manual focus", "switch the lens and Focus Mode to MF", Need.ESSENTIAL, spelt("focusmode", "Manual")
    ),
)
