"""What all sections of `station.toml` share."""

import re
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator


class Section(BaseModel):
    """Each field's description becomes its comment in a new `station.toml`."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class DeviceSettings(Section):
    DRIVERS: ClassVar[tuple[str, ...]]
    """The station's own. Any other is named as `module:Name`."""

    driver: str
    options: dict[str, Any] = Field({}, description="The keyword arguments of a driver named as module:Name.")

    @property
    def is_outside(self) -> bool:
        return self.driver not in self.DRIVERS

    @field_validator("driver")
    @classmethod
    def _is_a_driver(cls, driver: str) -> str:
        if driver not in cls.DRIVERS and not re.fullmatch(r"(?!\d)\w+(\.\w+)*:(?!\d)\w+(\.\w+)*", driver):
            raise ValueError(f"there is no driver {driver!r}; use {', '.join(cls.DRIVERS)} or module:Name")
        return driver

    @model_validator(mode="after")
    def _only_outside_drivers_take_options(self) -> Self:
        if self.options and not self.is_outside:
            raise ValueError(f"`options` are for a driver named as module:Name, not for {self.driver}")
        return self
