"""One metric on a pair of files."""

from pathlib import Path

from analysis.benchmark.metrics import METRICS
from analysis.errors import InputError
from analysis.images import read_mask, read_stored, unit_range


def score_files(truth: Path, estimate: Path, metric: str, mask: Path | None = None) -> float:
    """The metric on the stored values, with an integer file's largest code at 1 and no sRGB decoding."""
    if metric not in METRICS:
        cause = (
            "Several measures are called LMSE." if metric.lower() == "lmse" else f"{metric!r} is no metric."
        )
        raise InputError(cause, f"Use one of {', '.join(METRICS)}.")
    true_values, values = (unit_range(read_stored(path)) for path in (truth, estimate))
    return METRICS[metric](true_values, values, read_mask(mask) if mask else None)
