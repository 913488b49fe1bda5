"""The `[truth]` section of a dataset's settings, which decides whether its stored truth is current."""

import tomllib
from contextlib import suppress
from typing import Any

from analysis import files
from analysis.dataset.dataset import SETTINGS_NAME, Dataset
from analysis.dataset.inventory import MEND
from analysis.dataset.records import Record
from analysis.errors import FileError, InputError
from analysis.options import MARKS, TruthOptions
from analysis.remedies import Task, Text

MARKS_NAME = "marks.json"


class SetupMarks(Record):
    marks: dict[str, Any]


def keep_marks(dataset: Dataset, setup_id: str) -> None:
    """The spheres and the card that are marked as a setup ends stay its own."""
    with suppress(FileError, InputError):  # wrong settings are named by whatever needs them
        if (options := truth_options(dataset)).spheres:
            marks = SetupMarks(marks=options.model_dump(mode="json", include=MARKS))
            dataset.inventory.save(dataset.setup_folder(setup_id) / MARKS_NAME, marks)


def with_marks_of(dataset: Dataset, setup_id: str, options: TruthOptions) -> TruthOptions:
    path = dataset.setup_folder(setup_id) / MARKS_NAME
    return TruthOptions(**options.model_dump() | SetupMarks.load(path).marks) if path.exists() else options


def truth_options(dataset: Dataset) -> TruthOptions:
    path = dataset.folder / SETTINGS_NAME
    try:
        values = tomllib.loads(files.read_bytes(path).decode("utf-8-sig"))
        if not values:
            raise FileError(f"{path} holds no settings.", MEND)
        return TruthOptions.model_validate(values.get("truth", {}))
    except ValueError as error:
        raise InputError(
            f"{path} has wrong settings.", Text("See ", Task.STATUS, ", which names them.")
        ) from error
