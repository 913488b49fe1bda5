"""Writing `station.toml`, with its comments."""

from collections.abc import MutableMapping
from copy import deepcopy
from pathlib import Path
from typing import Any

import tomlkit
from pydantic import BaseModel

from analysis import files
from analysis.dataset.dataset import SETTINGS_NAME
from analysis.errors import InputError
from station.settings.presets import DEFAULT_RIG, PAPER_SLOTS, RIGS, tables_in, wheels_meant
from station.settings.schema import Settings, checked_settings, load_settings, simulated_by_default

Changes = dict[str, Any]
"""New values by dotted key, such as `{"capture.frames": 5}`. None removes a setting, a wheel or a lamp."""

_LIGHTS = ("wheels", "lamps", "conditions")
_HOW_TO_DESCRIBE = """\
The lights: a section for each wheel and each lamp, under a name of your choice. Add, change or remove any.
A section named conditions can add mixtures of them; see docs/rigs.md."""


def new_values(rig: str | None, changes: Changes, *, simulated: bool) -> dict[str, Any]:
    """Unchecked settings. Without a preset's name, changes that name only lights of their own are the whole rig."""
    if rig not in (None, *RIGS):
        raise InputError(f"There is no rig {rig!r}.", f"Use {' or '.join(RIGS)}.")
    own = _changed({}, changes)
    names = {*tables_in(own.get("wheels")), *tables_in(own.get("lamps"))}
    described = rig is None and names and not tables_in(own.get("wheels")).keys() & PAPER_SLOTS.keys()
    values = own if described else _changed(RIGS[rig or DEFAULT_RIG], changes)
    return simulated_by_default(values) if simulated else values


def new_settings_text(values: dict[str, Any]) -> str:
    """Every setting with its comment. Those whose defaults follow the lights stay unset."""
    settings, document = checked_settings(values, SETTINGS_NAME), tomlkit.document()
    document.add(tomlkit.comment("The rig and the capture settings of this Intrinsic Station dataset."))
    for name in Settings.model_fields:
        if name not in _LIGHTS and (name != "simulator" or settings.simulated or name in values):
            document.add(name, _described(getattr(settings, name), values.get(name, {})))
    document.add(tomlkit.nl())
    for line in _HOW_TO_DESCRIBE.splitlines():
        document.add(tomlkit.comment(line))
    for kind, sources in (("wheels", settings.wheels), ("lamps", settings.lamps)):
        for number, (name, source) in enumerate(sources.items()):
            in_full = kind == "wheels" or number == 0
            brief = {"driver": source.driver} | source.model_dump(exclude_defaults=True)
            table = _described(source, {}) if in_full else toml_item(brief, 1)
            document.setdefault(kind, tomlkit.table(is_super_table=True)).add(name, table)
    if settings.conditions:
        document.add("conditions", toml_item(settings.conditions, 1))
    return tomlkit.dumps(document)


def change_settings(folder: Path, changes: Changes) -> Settings:
    """Change values in place, keeping comments and layout. Wrong values leave the file as it was."""
    load_settings(folder)
    path = folder / SETTINGS_NAME
    document = tomlkit.parse(files.read_bytes(path).decode("utf-8-sig"))
    if any(key.split(".")[0] in _LIGHTS for key in changes):  # a wheel that was only implied must stay
        implied = wheels_meant(document.unwrap()).items()
        stated = document.get("wheels", {})
        _apply(document, {f"wheels.{name}": wheel for name, wheel in implied if name not in stated})
    _apply(document, changes)
    if wheels_meant(document.unwrap()).keys() & {
        key.removeprefix("wheels.") for key in changes if changes[key] is None
    }:
        document["lamps"] = tomlkit.table()  # or the paper's wheel that was removed would be implied
    text = tomlkit.dumps(document)
    settings = checked_settings(tomlkit.parse(text).unwrap(), SETTINGS_NAME)
    files.write_text(path, text, durable=True)
    return settings


def _described(section: BaseModel, stated: dict[str, Any]) -> Any:
    table = tomlkit.table()
    for name, field in type(section).model_fields.items():
        value = getattr(section, name)
        if isinstance(value, BaseModel):
            table.add(name, _described(value, {}))
        elif name != "options" or value:
            table.add(tomlkit.comment(field.description or name))
            unset = name == "conditions" and name not in stated
            table.add(*([tomlkit.comment("conditions = [...]")] if unset else [name, toml_item(value, 0)]))
    return table


def _changed(values: dict[str, Any], changes: Changes) -> dict[str, Any]:
    document = tomlkit.document()
    document.update(deepcopy(values))
    _apply(document, changes)
    return document.unwrap()


def _apply(document: MutableMapping[str, Any], changes: Changes) -> None:
    for key, value in changes.items():
        *sections, name = parts = key.split(".")
        table = document
        for section in sections:
            table = table.setdefault(section, {})
            if not isinstance(table, MutableMapping):
                raise InputError(f"There is no setting {key!r}.")
        if value is None:
            table.pop(name, None)
        else:
            table[name] = toml_item(value, 2 + (parts[0] in ("wheels", "lamps")) - len(parts))


def toml_item(value: Any, headed_levels: int) -> Any:
    """Tables below the first `headed_levels` stand on one line."""
    if not isinstance(value, dict):
        return value
    table = tomlkit.table() if headed_levels > 0 else tomlkit.inline_table()
    table.update({key: toml_item(inner, headed_levels - 1) for key, inner in value.items()})
    return table
