"""A device's failure as `Text`, like every other message. `drivers` cannot import `analysis` to say so itself."""

from analysis.errors import AnalysisError
from analysis.remedies import Reference, Setting, Task, Text, joined
from drivers.errors import Aid, DeviceError, DeviceSetting


def remedy_of(error: AnalysisError | DeviceError) -> Text:
    return Text(*map(_reference, error.remedy_parts)) if isinstance(error, DeviceError) else error.remedy


def text_of(error: BaseException) -> Text:
    """Its cause and its remedy."""
    if isinstance(error, AnalysisError | DeviceError):
        return joined(" ", (error.cause, remedy_of(error)))
    return Text(str(error))


def _reference(part: str | DeviceSetting | Aid) -> str | Reference:
    if isinstance(part, DeviceSetting):
        return Setting(part.key, part.value)
    return Task[part.name] if isinstance(part, Aid) else part
