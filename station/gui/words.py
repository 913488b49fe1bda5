"""The window's own words: for what messages refer to, for settings, and for numbers."""

from analysis.lighting import Lighting, Source
from analysis.remedies import Argument, Override, Reference, Retake, Setting, Task, worded

PLACES = {
    Task.ABANDON: "Abandon, in its menu on the Board",
    Task.ABANDON_TAKE: "Takes…, on the Sweep screen",
    Task.ACCEPT: "Verify files, then Accept",
    Task.BACKUP: "Back up, on the Board",
    Task.CALIBRATE_CAMERAS: "Cameras, on the Calibrate screen",
    Task.CALIBRATE_COLOR: "Colour, on the Calibrate screen",
    Task.CALIBRATE_POLARIZER: "Polarizer, on the Calibrate screen",
    Task.CHECK: "its findings on the Sweep screen",
    Task.CREATE: "New dataset, on the start screen",
    Task.DOCTOR: "Check the rig, on the Rig screen",
    Task.EXPORT: "Export, on the Results screen",
    Task.IMPORT: "Import RAW files, in the scene's menu on the Board",
    Task.LIVE: "the Live screen",
    Task.NEW_SETUP: "Record a change to the rig, on the Rig screen",
    Task.RENAME: "Rename, in its menu on the Board",
    Task.RESTORE: "Restore from a backup, in the menu",
    Task.STATUS: "the Board",
    Task.TAKE_UP: "Put back, in its menu on the Board",
    Task.TRUTH: "Build ground truth, on the Results screen",
    Task.UDEV_RULES: "the button on the Rig screen",
    Task.UNPAINT: "Not painted after all, in its menu on the Board",
    Task.VERIFY: "Verify files, on the Board",
    Task.WITNESSES: "Witness patches, in its menu on the Board",
}
CONTROLS = {
    "retake": "Retake ticked",
    "joint": "the joint fit",
    "board": "Corners",
    "square_mm": "Square",
}
"""By the name of the argument that each stands for."""
_SETTING_NAMES = {
    "driver": "Type",
    "timeout_s": "Time-out (s)",
    "pause_s": "Rest (s)",
    "warm_up_s": "Warm-up (s)",
    "settle_s": "Settling (s)",
    "frames_by_condition": "Other counts",
    "iso": "ISO",
    "f_number": "Aperture (f/)",
    "method": "Polarizer",
    "near_steps": "Near end",
    "far_steps": "Far end",
    "gray_paint_rgb": "Gray paint",
    "card_rgb": "Gray card",
    "sphere_diameter_mm": "Sphere (mm)",
    "min_snr": "Least SNR",
    "max_shift_px": "Own registration from (px)",
    "wire": "Emulators",
}
_CHOICE_NAMES = {
    "": "Automatic",
    "gphoto2": "Nikon, Canon or Sony on USB",
    "fw102c": "Thorlabs FW102C",
    "ifw": "Optec IFW",
    "sutter": "Sutter Lambda",
    "hand": "By hand",
    "kinect": "Kinect v2",
    "realsense": "RealSense",
    "firmata": "Arduino (Firmata)",
    "dmx": "DMX USB Pro",
    "command": "A program",
    "sim": "Simulated",
    "rotate": "Rotate it by 90°",
    "remove": "Take it off",
}


def wording(reference: Reference) -> str:
    match reference:
        case Task():
            return PLACES.get(reference, str(reference))
        case Argument(name):
            return CONTROLS.get(name, str(reference))
        case Setting(""):
            return "the Rig screen"
        case Setting(key, value):
            named = " > ".join(map(setting_name, key.split(".")))
            return f"{named}{'' if value is None else f' to {choice_name(value)}'} on the Rig screen"
        case Retake(pass_, conditions) if pass_:
            return f"retake {', '.join(conditions)}{' in ' * bool(conditions)}the {pass_} pass"
        case Retake():
            return str(reference)
        case Override():
            return ""


def plain(message: str) -> str:
    return worded(message, wording).strip()


def setting_name(name: str) -> str:
    return _SETTING_NAMES.get(name, sentence(name.replace("_", " ")))


def choice_name(value: str) -> str:
    return _CHOICE_NAMES.get(value, value if ":" in value else sentence(value))


def light_name(source: Source, state: str | None) -> str:
    """A filter goes by its colour, where that tells it from the wheel's others."""
    if state is None or state not in source.states:
        return "blocked" if source.kind == "wheel" else "off"
    colours = list(source.states.values())
    telling = source.kind == "wheel" and colours.count(source.states[state]) == 1
    return source.states[state] if telling and source.states[state] != "unknown" else state


def described(lighting: Lighting, condition: str) -> str:
    lit = lighting.states[condition]
    shown = (source for source in lighting.sources if source.kind == "wheel" or source.name in lit)
    lights = ", ".join(f"{source.name} {light_name(source, lit.get(source.name))}" for source in shown)
    return f"{condition}: {lights or 'every lamp off'}"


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
