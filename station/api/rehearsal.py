"""The whole job on the simulated rig."""

from pathlib import Path

from analysis.dataset.records import PASSES
from analysis.errors import InputError, QualityError
from analysis.remedies import joined
from station.api.base import PathLike
from station.api.station import Station
from station.calibrate.simulated import calibrate_simulated
from station.operator import Operator

SCENE = "vase"


def run_demo(folder: PathLike, operator: Operator | None = None) -> Path:
    """Returns the report. In the folder of an earlier demo, it finishes whatever is left.

    >>> run_demo("demo").name  # doctest: +SKIP
    'report.html'
    """
    folder, operator = Path(folder), operator or Operator(yes=True)
    station = Station(folder) if (folder / "dataset.json").exists() else Station.create(folder, sim=True)
    if not station.dataset.simulated or {scene.name for scene in station.dataset.scenes()} - {SCENE}:
        raise InputError(f"{folder} is a dataset already, and not a demo's.", "Name a new folder.")
    if not station.dataset.scenes():
        calibrate_simulated(station.dataset, operator)
    for pass_ in PASSES:
        checked = station.sweep(SCENE, pass_, operator=operator).checked
        if checked and not checked.verdict.passed:
            raise QualityError(joined(" ", map(str, checked.verdict.failures)))
    return station.truth(SCENE, progress=operator.progress)[0].report
