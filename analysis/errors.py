"""Expected failures. Each states its cause and what to do about it."""


class AnalysisError(Exception):
    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(cause, remedy)
        self.cause = cause
        self.remedy = remedy

    def __str__(self) -> str:
        return f"{self.cause} {self.remedy}".strip()


class FileError(AnalysisError):
    """A file is missing, damaged or cannot be written."""


class InputError(AnalysisError):
    """The arguments or settings ask for something that cannot be done."""


class QualityError(AnalysisError):
    """The data failed a quality check."""
