"""Canon EOS bodies."""

from drivers.camera.description import Dial, Habits, LiveView, Maker, Need, Rule, reminder, shutter, spelt

_MISLABELLED = {"20.3": 20.0, "10.3": 10.0, "6.3": 6.0, "0.3": 0.315}
"""libgphoto2 appends .3 to the third stops that a half stop shares a name with, where menus and files do not.

Canon's 0"3 is 2^(-5/3) s. Files call it 0.3 or 1/3, and only the true time is close to both.
"""
_ONE_FRAME = ("Single", "Single silent", "Single: Silent shooting")
_BUTTON = "eosremoterelease"

CANON = Maker(
    name="Canon",
    usb_vendor="04a9",
    usb_products="EOS|Digital Camera",
    usb_mode="switch Wi-Fi off, and choose remote control as its USB connection if it asks",
    manual_mode=Rule(
        "manual mode", "turn the mode dial to M", Need.ESSENTIAL, spelt("autoexposuremode", "Manual")
    ),
    rules=(
        Rule(
            "RAW only", "set Image quality to RAW, without JPEG", Need.ESSENTIAL, spelt("imageformat", "RAW")
        ),
        Rule("sending its frames", "switch it off and on", Need.FIRM, spelt("capturetarget", "Internal RAM")),
        Rule(
            "single frames", "set Drive mode to Single shooting", Need.FIRM, spelt("drivemode", *_ONE_FRAME)
        ),
        Rule("no bracketing", "switch AEB off", Need.FIRM, spelt("aeb", "off")),
        Rule("a focus that stays", "switch Continuous AF off", Need.FIRM, spelt("continuousaf", "Off")),
        Rule(
            "no mirror lockup", "switch Mirror lockup off", Need.FIRM, spelt("mirrorlock", "0"), remind=True
        ),
        Rule(
            "daylight balance", "set White balance to Daylight", Need.SOFT, spelt("whitebalance", "Daylight")
        ),
        Rule("no noise reduction", "switch High ISO speed NR off", Need.SOFT, spelt("highisonr", "Off")),
        Rule(
            "staying awake",
            "switch Auto power off to Disable",
            Need.SOFT,
            spelt("autopoweroff", "0"),
            remind=True,
        ),
        reminder("no dark subtraction", "switch Long exposure noise reduction off"),
        reminder("the full range", "switch Highlight tone priority off"),
        reminder("full bit depth", "set Shutter mode to anything but Electronic"),
        reminder("a still image", "switch the image stabilizer off"),
    ),
    dials=(
        shutter("shutterspeed", mislabelled=_MISLABELLED),
        Dial("f-number", ("aperture",)),
        Dial("ISO", ("iso",)),
    ),
    habits=Habits(waits_for_exposure=False, readout_s=1.0),
    frame_bytes=80_000_000,
    on_opening=(
        (_BUTTON, "Release Full"),  # A session that was killed may have left it pressed.
        ("autoexposuremodedial", "Manual"),
        ("capturetarget", "Internal RAM"),
    ),
    live_view=LiveView("viewfinder", "viewfinder"),
    manual_focus=Rule("manual focus", "switch the lens to MF", Need.ESSENTIAL, spelt("focusmode", "Manual")),
    button=_BUTTON,
    presses=(("Press Full MF", "Release"), ("Immediate", "Release Full", "Release Half")),
)
