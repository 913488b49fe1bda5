"""Expected failures. Each states its cause and what to do about it."""

from analysis.remedies import Text, joined


class AnalysisError(Exception):
    """The base of those below, for catching; never raised itself.

    `cause` and `remedy` are strings, which also hold what they refer to as data: see `analysis.remedies`.
    """

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(cause, remedy)
        self.cause = Text(cause)
        self.remedy = Text(remedy)

    def __str__(self) -> Text:
        return joined(" ", (self.cause, self.remedy))


class FileError(AnalysisError):
    """A file is missing, damaged or cannot be written."""


class InputError(AnalysisError):
    """The arguments or settings ask for something that cannot be done."""


class QualityError(AnalysisError):
    """The data failed a quality check."""
