"""Expected device failures. Each names the device, what happened and the remedy."""


class DeviceError(Exception):
    """A device failed. Closing and opening it again may cure that, so the engine retries."""

    def __init__(self, device: str, problem: str, remedy: str) -> None:
        super().__init__(device, problem, remedy)
        self.device = device
        self.problem = problem
        self.remedy = remedy

    @property
    def cause(self) -> str:
        return f"{self.device}: {self.problem}"

    def __str__(self) -> str:
        return f"{self.cause} {self.remedy}"


class DeviceSetupError(DeviceError):
    """A device is set up wrongly or cannot do what was asked. Retrying cannot cure that."""


class OperatorNeeded(Exception):
    """Something must be done by hand, and nobody confirmed doing it."""
