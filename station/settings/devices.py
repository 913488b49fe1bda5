"""The sections of `station.toml` that describe the cameras and the simulator."""

from typing import Literal

from pydantic import Field, model_validator

from station.settings.section import DeviceSettings, Section


class CameraSettings(DeviceSettings):
    DRIVERS = ("gphoto2", "sim")

    driver: str = Field("gphoto2", description="gphoto2 for a Nikon, Canon EOS or Sony Alpha on USB.")
    port: str = Field("", description="Leave empty to use the only camera that is plugged in.")
    model: str = Field("", description="libgphoto2's name for the body, only for a port that is not USB.")
    focus: Literal["motor", "hand"] = Field("motor", description="motor, or hand for a lens without one.")
    timeout_s: float = Field(30.0, gt=0, le=3600, description="Patience with a hang, on top of the exposure.")
    pause_s: float = Field(0.0, ge=0, le=600, description="Rest between frames, for a body that needs one.")

    @model_validator(mode="after")
    def _port_and_model_go_together(self) -> "CameraSettings":
        if not self.is_outside and bool(self.model) != (bool(self.port) and not self.port.startswith("usb:")):
            raise ValueError(
                "leave `model` empty for a USB port such as usb:001,007, and set it for any other"
            )
        return self


class DepthSettings(DeviceSettings):
    DRIVERS = ("kinect", "realsense", "none", "sim")

    driver: str = Field("kinect", description="kinect, realsense, or none without one.")
    serial_number: str = Field("", description="Leave empty to use the only one that is plugged in.")
    frames: int = Field(30, ge=1, le=1000, description="Frames averaged into one depth map.")
    warm_up_s: float = Field(
        600, ge=0, description="Streaming time before measuring; depth drifts while cold."
    )


class SimulatorSettings(Section):
    width: int = Field(640, ge=96, le=4288, multiple_of=2, description="Up to the D300's 4288.")
    height: int = Field(426, ge=64, le=2848, multiple_of=2, description="Up to the D300's 2848.")
    sensor: Literal["modern", "d300"] = Field(
        "modern", description="modern, or d300, which clips noise at black and saturates early."
    )
    seed: int = Field(0, ge=0, description="The same seed gives the same scenes and the same noise.")
    wire: bool = Field(False, description="Run the real camera, wheel and lamp drivers against emulators.")
