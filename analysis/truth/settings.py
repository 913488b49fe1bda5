"""The `[truth]` section of a dataset's settings, which decides whether its stored truth is current."""

import tomllib

from analysis import files
from analysis.dataset import Dataset
from analysis.dataset.dataset import SETTINGS_NAME
from analysis.dataset.inventory import MEND
from analysis.errors import FileError, InputError
from analysis.options import TruthOptions
from analysis.remedies import Task, Text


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
