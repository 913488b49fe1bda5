"""`station.toml`: what it may hold, and reading it."""

import tomllib
from collections.abc import Iterable
from copy import deepcopy
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationError, model_validator

from analysis import files
from analysis.dataset.dataset import SETTINGS_NAME
from analysis.dataset.records import Polarizer
from analysis.errors import InputError
from analysis.options import Publication, TruthOptions
from station.settings.devices import CameraSettings, DepthSettings, SimulatorSettings
from station.settings.lights import LightSettings
from station.settings.presets import tables_in, wheels_meant
from station.settings.section import DeviceSettings, Section

MAX_FRAMES = 200
MAX_SLICES = 100

Conditions = Annotated[tuple[str, ...], Field(min_length=1)]
"""Where they are left out, `Settings` fills them in from the lights."""
Frames = Annotated[int, Field(ge=1, le=MAX_FRAMES)]


class CaptureSettings(Section):
    conditions: Conditions = Field(
        (), description="The lighting conditions of a gray pass. Unset, it has them all."
    )
    frames: Frames = Field(10, description="Frames averaged into one shot. With a joint fit, 5 do as well.")
    frames_by_condition: dict[str, Frames] = Field(
        {}, description="Exceptions, such as { name = 8 }, by the conditions' names."
    )
    dark_frames: int = Field(
        3, ge=0, le=MAX_FRAMES, description="Frames with every light blocked or off, per exposure time."
    )
    iso: int = Field(200, gt=0, description="The camera's base ISO has the least noise.")
    f_number: float = Field(16.0, gt=0, description="Small enough that the whole scene is sharp.")
    spare_stops: float = Field(
        2.0, ge=0.5, le=5, description="Headroom on gray; white paint is 1.65 stops brighter."
    )
    settle_s: float = Field(
        0.0, ge=0, le=60, description="Extra wait after a wheel has stopped, if the rig shakes."
    )
    warm_up_s: float = Field(
        900, ge=0, le=7200, description="The longest that running the rest waits for lamps to be steady."
    )
    retries: int = Field(6, ge=0, le=100, description="Reconnections in a row before a sweep stops.")


class SpecularSettings(Section):
    method: Literal["rotate", "remove"] = Field(
        "rotate", description="rotate the lens polarizer by 90 degrees, or remove it as the paper does."
    )
    conditions: Conditions = Field(
        (), description="The conditions shot with highlights. Unset, enough to show those of every lamp."
    )

    @property
    def polarizer(self) -> Polarizer:
        return "parallel" if self.method == "rotate" else "removed"


class FocusSettings(Section):
    conditions: Conditions = Field(
        (),
        description="The conditions shot at each focus position. Unset, the one with the most white light.",
    )
    slices: int = Field(10, ge=2, le=MAX_SLICES, description="Focus positions in a bracket.")
    frames: Frames = Field(1, description="Frames averaged into one slice.")
    f_number: float = Field(2.8, gt=0, description="Wide, so that defocus shows.")
    near_steps: int = Field(0, ge=0, description="The bracket's near end, in drive steps from the near stop.")
    far_steps: int = Field(
        0, ge=0, description="Its far end. Find both in live view before the first bracket."
    )


class Settings(LightSettings):
    capture: CaptureSettings = CaptureSettings()
    specular: SpecularSettings = SpecularSettings()
    focus: FocusSettings = FocusSettings()
    truth: TruthOptions = TruthOptions()
    publish: Publication = Publication()
    camera: CameraSettings = CameraSettings()
    depth: DepthSettings = DepthSettings()
    simulator: SimulatorSettings = SimulatorSettings()

    @property
    def devices(self) -> list[DeviceSettings]:
        return [self.camera, *self.sources.values(), self.depth]

    @property
    def simulated(self) -> bool:
        return any(device.driver == "sim" for device in self.devices)

    @model_validator(mode="before")
    @classmethod
    def _drivers_follow_a_simulated_one(cls, values: Any) -> Any:
        stated = [device.get("driver") for device in _devices_in(values)] if isinstance(values, dict) else []
        return simulated_by_default(values) if "sim" in stated else values

    @model_validator(mode="after")
    def _simulated_or_real_throughout(self) -> Self:
        """Only its writer knows which kind an outside driver is."""
        drivers = {device.driver for device in self.devices if not device.is_outside}
        if "sim" in drivers and drivers - {"sim", "none"}:
            raise ValueError(
                "simulated and real devices cannot be mixed: make every driver sim, or none of them"
            )
        return self

    @model_validator(mode="after")
    def _conditions_follow_the_lights(self) -> Self:
        lighting = self.lighting
        defaults = {
            "capture": lighting.conditions,
            "specular": (*lighting.covering(lighting.conditions), lighting.conditions[0]),
            "focus": (lighting.reference(),),
        }
        for name, default in defaults.items():
            section = getattr(self, name)
            known: dict[str, Any] = {
                "conditions": self._spelled(f"{name}.conditions", section.conditions or default)
            }
            if name == "capture":
                known["frames_by_condition"] = {
                    self._spelled("capture.frames_by_condition", [text])[0]: frames
                    for text, frames in section.frames_by_condition.items()
                }
            vars(self)[name] = section.model_copy(update=known)  # it is frozen only once it is complete
        return self

    def _spelled(self, key: str, texts: Iterable[str]) -> tuple[str, ...]:
        try:
            return self.lighting.parse(texts)
        except InputError as error:
            raise ValueError(f"{key}: {error} Or leave it out, and it follows the lights") from error


def simulated_by_default(values: dict[str, Any]) -> dict[str, Any]:
    """These unchecked settings, with `sim` for every driver that they leave out."""
    values = deepcopy({"camera": {}, "depth": {}} | values | {"wheels": wheels_meant(values)})
    for device in _devices_in(values):
        device.setdefault("driver", "sim")
    return values


def _devices_in(values: dict[str, Any]) -> list[dict[str, Any]]:
    cameras = {name: values.get(name) for name in ("camera", "depth")}
    groups = (cameras, values.get("wheels"), values.get("lamps"))
    return [device for group in groups for device in tables_in(group).values()]


def load_settings(folder: Path) -> Settings:
    path = folder / SETTINGS_NAME
    try:
        values = tomllib.loads(files.read_bytes(path).decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text.", "Save it again as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from error
    return checked_settings(values, str(path))


def checked_settings(values: dict[str, Any], source: str) -> Settings:
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        problems = (
            f"{'.'.join(map(str, problem['loc']))}: ".removeprefix(": ")
            + ("no such setting" if problem["type"] == "extra_forbidden" else problem["msg"])
            for problem in error.errors()
        )
        raise InputError(
            f"{source} has wrong settings: {'; '.join(problems).replace('Value error, ', '')}."
        ) from error
