"""`station.toml`: what it may hold, and reading it."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, ValidationError, model_validator

from analysis import files
from analysis.dataset.dataset import SETTINGS_NAME
from analysis.dataset.records import Polarizer
from analysis.errors import InputError
from analysis.lighting import CONDITIONS, WHITE, parse_conditions
from analysis.options import TruthOptions
from station.settings.devices import CameraSettings, DepthSettings, Section, SimulatorSettings, WheelsSettings

MAX_FRAMES = 200
MAX_SLICES = 100


def _condition(text: str) -> str:
    try:
        return parse_conditions([text])[0]
    except InputError as error:
        raise ValueError(str(error).rstrip(".")) from error


Condition = Annotated[str, AfterValidator(_condition)]
Conditions = Annotated[tuple[Condition, ...], Field(min_length=1), AfterValidator(parse_conditions)]
Frames = Annotated[int, Field(ge=1, le=MAX_FRAMES)]


class CaptureSettings(Section):
    conditions: Conditions = Field(CONDITIONS, description="The lighting conditions of a gray pass.")
    frames: Frames = Field(10, description="Frames averaged into one shot. With a joint fit, 5 do as well.")
    frames_by_condition: dict[Condition, Frames] = Field(
        {}, description="Exceptions, such as { ON = 8, NB = 8 }."
    )
    dark_frames: int = Field(
        3, ge=0, le=MAX_FRAMES, description="Frames with both lamps blocked, per exposure time."
    )
    iso: int = Field(200, gt=0, description="The camera's base ISO has the least noise.")
    f_number: float = Field(16.0, gt=0, description="Small enough that the whole scene is sharp.")
    spare_stops: float = Field(
        2.0, ge=0.5, le=5, description="Headroom on gray; white paint is 1.65 stops brighter."
    )
    settle_s: float = Field(
        0.0, ge=0, le=60, description="Extra wait after a wheel has stopped, if the rig shakes."
    )
    retries: int = Field(6, ge=0, le=100, description="Reconnections in a row before a sweep stops.")


class SpecularSettings(Section):
    method: Literal["rotate", "remove"] = Field(
        "rotate", description="rotate the lens polarizer by 90 degrees, or remove it as the paper does."
    )
    conditions: Conditions = Field((WHITE, "OB"), description="The conditions shot with highlights.")

    @property
    def polarizer(self) -> Polarizer:
        return "parallel" if self.method == "rotate" else "removed"


class FocusSettings(Section):
    conditions: Conditions = Field((WHITE,), description="The conditions shot at each focus position.")
    slices: int = Field(10, ge=2, le=MAX_SLICES, description="Focus positions in a bracket.")
    frames: Frames = Field(1, description="Frames averaged into one slice.")
    f_number: float = Field(2.8, gt=0, description="Wide, so that defocus shows.")
    near_steps: int = Field(0, ge=0, description="The bracket's near end, in drive steps from the near stop.")
    far_steps: int = Field(
        0, ge=0, description="Its far end. Find both in live view before the first bracket."
    )


class Settings(Section):
    capture: CaptureSettings = CaptureSettings()
    specular: SpecularSettings = SpecularSettings()
    focus: FocusSettings = FocusSettings()
    truth: TruthOptions = TruthOptions()
    camera: CameraSettings = CameraSettings()
    wheels: WheelsSettings = WheelsSettings()
    depth: DepthSettings = DepthSettings()
    simulator: SimulatorSettings = SimulatorSettings()

    @property
    def simulated(self) -> bool:
        return self.camera.driver == "sim"

    @model_validator(mode="after")
    def _simulated_or_real_throughout(self) -> "Settings":
        drivers = {self.camera.driver, self.wheels.left.driver, self.wheels.right.driver, self.depth.driver}
        if "sim" in drivers and drivers - {"sim", "none"}:
            raise ValueError(
                "simulated and real devices cannot be mixed: make every driver sim, or none of them"
            )
        return self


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
