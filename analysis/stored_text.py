"""A `Text` in JSON is a string, or its list of parts. Dumped with a `Wording` as context, it is a string."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import Field, PlainSerializer, SerializationInfo, TypeAdapter
from pydantic_core import core_schema

from analysis.remedies import Argument, Override, Retake, Setting, Task, Text, parts_of, worded

TextStoredAsWords = Annotated[
    Text, PlainSerializer(lambda text, info: worded(text, info.context or str), when_used="json")
]
"""For a field that a documented file holds as a string."""


@dataclass(frozen=True)
class _StoredTask:
    name: str
    kind: Literal["task"] = "task"


_Stored = Annotated[_StoredTask | Argument | Setting | Retake | Override, Field(discriminator="kind")]
_PARTS: TypeAdapter[list[str | _Stored]] = TypeAdapter(list[str | _Stored], config={"defer_build": True})


def _loaded(value: Any) -> Text:
    parts = [value] if isinstance(value, str) else _PARTS.validate_python(value)
    return Text(*(Task[part.name] if isinstance(part, _StoredTask) else part for part in parts))


def _dumped(text: str, info: SerializationInfo) -> Any:
    parts = parts_of(text)
    if info.context or all(isinstance(part, str) for part in parts):
        return worded(text, info.context or str)
    stored = [_StoredTask(part.name) if isinstance(part, Task) else part for part in parts]
    return _PARTS.dump_python(stored, mode="json")


SCHEMA = core_schema.no_info_plain_validator_function(
    _loaded,
    json_schema_input_schema=core_schema.str_schema(),
    serialization=core_schema.plain_serializer_function_ser_schema(_dumped, info_arg=True, when_used="json"),
)
