"""The sections of `station.toml` that describe the rig."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator

from analysis.lighting import LEFT_FILTERS, OPAQUE, RIGHT_FILTERS


class Section(BaseModel):
    """Each field's description becomes its comment in a new `station.toml`."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class CameraSettings(Section):
    driver: Literal["gphoto2", "sim"] = Field("gphoto2", description="gphoto2 for a Nikon on USB.")
    port: str = Field("", description="Leave empty to use the only camera that is plugged in.")
    model: str = Field("", description="libgphoto2's name for the body, only for a port that is not USB.")
    focus: Literal["motor", "hand"] = Field("motor", description="motor, or hand for a lens without one.")
    timeout_s: float = Field(30.0, gt=0, le=3600, description="Patience with a hang, on top of the exposure.")
    pause_s: float = Field(0.0, ge=0, le=600, description="Rest between frames, for a body that needs one.")

    @model_validator(mode="after")
    def _port_and_model_go_together(self) -> "CameraSettings":
        if bool(self.model) != (bool(self.port) and not self.port.startswith("usb:")):
            raise ValueError(
                "leave `model` empty for a USB port such as usb:001,007, and set it for any other"
            )
        return self


class WheelSettings(Section):
    driver: Literal["fw102c", "ifw", "sutter", "hand", "sim"] = Field(
        "fw102c", description="fw102c, ifw, sutter, or hand for a wheel that you turn when asked."
    )
    serial_number: str = Field("", description="The USB serial number that the doctor lists.")
    port: str = Field("", description="A device path, only for an adapter that has no serial number.")
    channel: Literal["", "A", "B"] = Field(
        "", description="Sutter only. Empty is A, or B for the right wheel of a shared controller."
    )
    slots: dict[str, int] = Field(description="The slot of each filter. N is the opaque one.")


def _wheel_holding(filters: tuple[str, ...]) -> WheelSettings:
    return WheelSettings(slots={name: slot for slot, name in enumerate(filters, start=1)})


class WheelsSettings(Section):
    left: WheelSettings = _wheel_holding(LEFT_FILTERS)
    right: WheelSettings = _wheel_holding(RIGHT_FILTERS)

    @property
    def share_a_port(self) -> bool:
        left, right = (wheel.serial_number or wheel.port for wheel in (self.left, self.right))
        return bool(left) and left == right and not {self.left.driver, self.right.driver} & {"hand", "sim"}

    @property
    def channels(self) -> tuple[str, str]:
        return self.left.channel or "A", self.right.channel or ("B" if self.share_a_port else "A")

    @model_validator(mode="after")
    def _only_sutter_wheels_share_a_port(self) -> "WheelsSettings":
        if self.share_a_port and {self.left.driver, self.right.driver} != {"sutter"}:
            raise ValueError("both wheels name the same port, which only the wheels of one Sutter may do")
        if self.share_a_port and len(set(self.channels)) == 1:
            raise ValueError(
                f"both wheels are channel {self.channels[0]} of one Sutter; make one A and one B"
            )
        return self

    @model_validator(mode="after")
    def _each_filter_has_its_own_slot(self) -> "WheelsSettings":
        for side, wheel, filters in (("left", self.left, LEFT_FILTERS), ("right", self.right, RIGHT_FILTERS)):
            if OPAQUE not in wheel.slots:
                raise ValueError(
                    f"the {side} wheel has no opaque slot, so its lamp cannot be blocked; "
                    f"fit a blank into a free slot and list it as {OPAQUE}"
                )
            if set(wheel.slots) != set(filters):
                raise ValueError(f"the {side} wheel's slots must list exactly {', '.join(filters)}")
            if len(set(wheel.slots.values())) < len(filters):
                raise ValueError(f"two filters of the {side} wheel share a slot")
        return self


class DepthSettings(Section):
    driver: Literal["kinect", "none", "sim"] = Field("kinect", description="kinect, or none without one.")
    serial_number: str = Field("", description="Leave empty to use the only Kinect that is plugged in.")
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
    wire: bool = Field(False, description="Run the real camera and wheel drivers against emulators.")
