"""What `Station`'s methods take, return and raise, of the types that are defined below it."""

from station.campaign.rules import Misplaced, Refusal
from station.campaign.status import SceneStatus
from station.capture.overview import PassOverview, TakeOverview
from station.capture.plan import Estimate
from station.settings.lights import LampSettings, WheelSettings
from station.settings.presets import RIGS
from station.settings.schema import MAX_FRAMES, MAX_SLICES, Settings
from station.settings.writing import Changes

__all__ = [
    "MAX_FRAMES",
    "MAX_SLICES",
    "RIGS",
    "Changes",
    "Estimate",
    "LampSettings",
    "Misplaced",
    "PassOverview",
    "Refusal",
    "SceneStatus",
    "Settings",
    "TakeOverview",
    "WheelSettings",
]
