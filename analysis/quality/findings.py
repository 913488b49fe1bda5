"""What a check reports."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from analysis.dataset.records import Pass, Record
from analysis.remedies import Retake, Text, joined, references

Level = Literal["ok", "note", "warning", "fail"]
RETAKE = Retake()
"""Stands in a remedy for what to shoot again, which is known only once every check has run."""


class Finding(Record):
    check: str
    pass_: Pass
    conditions: tuple[str, ...]
    """Those that it affects; none if it is about the pass as a whole."""
    where: str
    """The two above, in words."""
    level: Level
    message: str
    value: float | None = None
    threshold: float | None = None
    remedy: Text = Text()
    picture: str | None = None
    """Relative to the dataset's folder."""

    @property
    def retake(self) -> Retake | None:
        """What its remedy says to shoot again."""
        return next(iter(references(self.remedy, Retake)), None)

    @property
    def statement(self) -> str:
        """What is wrong and where, as records and exports keep it."""
        return f"{self.where}: {self.message}"

    def __str__(self) -> Text:
        return joined(" ", (self.statement, self.remedy))


@dataclass(frozen=True)
class Subject:
    """What a check is looking at."""

    check: str
    pass_: Pass
    conditions: tuple[str, ...] = ()

    def judged(
        self, value: float, threshold: float, message: str, remedy: str, *, level: Level = "fail"
    ) -> Finding:
        """A finding at `level` when the value is above its threshold, and otherwise fine."""
        finding = self.found(level, message, remedy) if not value <= threshold else self.found("ok", message)
        return finding.model_copy(update={"value": float(value), "threshold": float(threshold)})

    def found(self, level: Level, message: str, remedy: str = "") -> Finding:
        where = f"{self.pass_} {', '.join(self.conditions)}".strip()
        return Finding(
            check=self.check,
            pass_=self.pass_,
            conditions=self.conditions,
            where=where,
            level=level,
            message=message,
            remedy=Text(remedy),
        )


def then_retake(first: str) -> Text:
    """The usual remedy, from a sentence without its full stop."""
    return Text(first, ", then ", RETAKE, ".")


def with_retakes(findings: Iterable[Finding]) -> list[Finding]:
    """Has each remedy name all that failed in its pass, so that one retake mends it."""
    findings = list(findings)

    def completed(finding: Finding) -> Text:
        failed = (f for f in findings if f.pass_ == finding.pass_ and f.level == finding.level == "fail")
        alike = [finding, *failed]
        names = dict.fromkeys(name for other in reversed(alike) for name in reversed(other.conditions))
        some = tuple(reversed(names)) if all(other.conditions for other in alike) else ()
        return Text(*(Retake(finding.pass_, some) if p == RETAKE else p for p in finding.remedy.parts))

    return [f.model_copy(update={"remedy": completed(f)}) if f.retake == RETAKE else f for f in findings]
