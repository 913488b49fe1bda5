"""Runs every check that a dataset's devices need, however many of them fail."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from analysis.dataset import Dataset
from analysis.errors import FileError
from station.capture.plan import Pace
from station.doctor.checkup import Checkup
from station.doctor.computer import Computer
from station.doctor.found import ROOT, find_devices
from station.doctor.pasting import pasteable
from station.doctor.report import Diagnosis, Problem, Working
from station.operator import Operator
from station.rig.build import connect
from station.settings.schema import Settings, load_settings


def diagnose(folder: Path, *, root: Path = ROOT) -> Diagnosis:
    """Takes the dataset's lock while it opens the devices. `root` is where /sys, /proc and /dev are."""
    dataset = Dataset(folder)
    settings = load_settings(folder)
    found = [] if settings.simulated else find_devices(root)
    findings: list[Problem | Working] = [*Computer(root, found).problems(settings)]
    checkup = Checkup(settings)
    try:
        with dataset.writing(), connect(folder, settings, Operator()) as devices:
            findings += checkup.findings(devices)
    except FileError as error:
        findings.append(Problem("Dataset", error.cause + " No device was checked.", error.remedy))
    frame_bytes = checkup.camera.info.frame_bytes if checkup.camera.info else Pace.frame_bytes
    findings += _disk(folder, settings, frame_bytes)
    problems = [finding for finding in dict.fromkeys(findings) if isinstance(finding, Problem)]
    return Diagnosis(
        problems=tuple(problem for problem in problems if problem.blocking),
        warnings=tuple(problem for problem in problems if not problem.blocking),
        working=tuple(finding for finding in findings if isinstance(finding, Working)),
        found=tuple(found),
        settings=pasteable(found, settings),
    )


def _disk(folder: Path, settings: Settings, frame_bytes: int) -> Iterator[Problem | Working]:
    capture = settings.capture
    frames = sum(capture.frames_by_condition.get(name, capture.frames) for name in capture.conditions)
    scene_bytes = 2 * (frames + capture.dark_frames * len(capture.conditions)) * frame_bytes
    free_bytes = shutil.disk_usage(folder).free
    room = f"{free_bytes / 1e9:.1f} GB free; a scene needs up to {scene_bytes / 1e9:.1f} GB"
    if free_bytes < scene_bytes:
        yield Problem("Disk", f"Only {room}.", "Make room, or move the dataset to a larger disk.")
    else:
        yield Working("Disk", room)
