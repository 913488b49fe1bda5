"""Writing `station.toml`, with its comments."""

from collections.abc import MutableMapping
from pathlib import Path
from typing import Any

import tomlkit
from pydantic import BaseModel

from analysis import files
from analysis.dataset.dataset import SETTINGS_NAME
from station.settings.schema import Settings, checked_settings, load_settings

Changes = dict[str, Any]
"""New values by dotted key, such as `{"capture.frames": 5}`."""


def new_settings_text(*, simulated: bool, changes: Changes) -> str:
    document = tomlkit.document()
    document.add(tomlkit.comment("The rig and the capture settings of this Intrinsic Station dataset."))
    _describe(Settings(), document)
    if not simulated:
        del document["simulator"]
    _apply(document, changes)
    if simulated:
        _apply(document, _simulator_presets(checked_settings(document.unwrap(), SETTINGS_NAME)) | changes)
    checked_settings(document.unwrap(), SETTINGS_NAME)
    return tomlkit.dumps(document)


def change_settings(folder: Path, changes: Changes) -> Settings:
    """Change values in place, keeping comments and layout. Wrong values leave the file as it was."""
    load_settings(folder)
    path = folder / SETTINGS_NAME
    document = tomlkit.parse(files.read_bytes(path).decode("utf-8-sig"))
    _apply(document, changes)
    settings = checked_settings(document.unwrap(), SETTINGS_NAME)
    files.write_text(path, tomlkit.dumps(document), durable=True)
    return settings


def _simulator_presets(settings: Settings) -> Changes:
    from drivers.sim import state
    from station.rig.build import rig_spec

    return {
        **dict.fromkeys(
            ("camera.driver", "wheels.left.driver", "wheels.right.driver", "depth.driver"), "sim"
        ),
        "depth.frames": 10,
        "focus.f_number": 1.4,  # at the simulator's small sizes, less would hardly blur
        "focus.near_steps": state.BRACKET_NEAR_STEPS,
        "focus.far_steps": state.BRACKET_FAR_STEPS,
        "truth.witnesses": [
            [round(edge, 4) for edge in patch] for patch in state.witness_patches(rig_spec(settings))
        ],
    }


def _describe(section: BaseModel, table: Any) -> None:
    for name, field in type(section).model_fields.items():
        value = getattr(section, name)
        if isinstance(value, BaseModel):
            inner = tomlkit.table()
            _describe(value, inner)
            table.add(name, inner)
        else:
            table.add(tomlkit.comment(field.description or name))
            table.add(name, _on_one_line(value))


def _apply(document: MutableMapping[str, Any], changes: Changes) -> None:
    for key, value in changes.items():
        *sections, name = key.split(".")
        table = document
        for section in sections:
            table = table.setdefault(section, {})
        table[name] = _on_one_line(value)


def _on_one_line(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    table = tomlkit.inline_table()
    table.update(value)
    return table
