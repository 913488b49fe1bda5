"""What a check reports."""

from typing import Literal

from analysis.dataset.records import Record

Level = Literal["ok", "note", "warning", "fail"]


class Finding(Record):
    check: str
    where: str
    """The pass, and the condition or lamp."""
    level: Level
    message: str
    value: float | None = None
    threshold: float | None = None
    remedy: str = ""
    picture: str | None = None
    """Relative to the dataset's folder."""

    def __str__(self) -> str:
        return f"{self.where}: {self.message} {self.remedy}".strip()


def judged(
    check: str,
    where: str,
    value: float,
    threshold: float,
    message: str,
    remedy: str,
    *,
    level: Level = "fail",
) -> Finding:
    """A finding at `level` when the value is above its threshold, and otherwise fine."""
    fine = value <= threshold
    return Finding(
        check=check,
        where=where,
        level="ok" if fine else level,
        message=message,
        value=float(value),
        threshold=float(threshold),
        remedy="" if fine else remedy,
    )


def note(check: str, where: str, message: str) -> Finding:
    return Finding(check=check, where=where, level="note", message=message)


def retake(pass_: str, *conditions: str) -> str:
    return f"sweep the {pass_} pass with --retake" + (
        f" --conditions {','.join(conditions)}" if conditions else ""
    )
