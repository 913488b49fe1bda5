"""Running and scoring methods on one case. It runs as a process of its own, which a method may bring down."""

import json
import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np

from analysis import images, metrics
from analysis.arrays import Array
from analysis.benchmark.entrants import Entrant
from analysis.benchmark.outcome import Outcome
from analysis.benchmark.suite import AVERAGE, DISPLAY_METRICS, ILLUMINATION, LAYERS, Case, Sample
from analysis.benchmark.supervisor import Entries
from analysis.dataset.records import Record
from analysis.decompose.files import shown
from analysis.decompose.method import Decomposition
from analysis.decompose.run import require_size
from analysis.errors import AnalysisError, InputError
from analysis.images import preview, srgb

TILE_PX = 280
FULL_SCALE_DEG = 30
MAX_EXPOSURE_RATIO = 4


def run_trials(
    case: Case,
    side_px: int,
    lightings: bool,
    measures: Sequence[tuple[str, str]],
    entries: Entries,
    scratch: Path,
) -> None:
    sample = case.load(side_px, lightings)
    mask = sample.inputs.mask
    tiles = [shown(layer, mask, TILE_PX) for layer in (*sample.truth.values(), sample.inputs.image)]
    first = entries[0][1]
    first.truth_entry.store(Record(), {first.truth_picture.name: images.encode(np.hstack(tiles), ".jpg")})
    for index, (entrant, slot) in enumerate(entries):
        (scratch / f"started.{index}").touch()
        try:
            outcome, jpeg = _trial(case, sample, pickle.loads(entrant), measures)
        except Exception as error:
            reason = str(error) if isinstance(error, AnalysisError) else f"{type(error).__name__}: {error}"
            outcome, jpeg = Outcome(error=reason.encode(errors="backslashreplace").decode()), None
        slot.save(outcome, jpeg)


def _trial(
    case: Case, sample: Sample, entrant: Entrant, measures: Sequence[tuple[str, str]]
) -> tuple[Outcome, bytes]:
    inputs = deepcopy(sample.inputs)  # a method that writes into its input must not affect the next
    started = time.perf_counter()
    result = entrant.run(case.name, inputs)
    seconds = time.perf_counter() - started
    estimates = _estimates(result, sample)
    scores = {}
    for layer, metric in measures:
        truth, estimate, mask = sample.truth[layer], estimates[layer], sample.inputs.mask
        if metric in DISPLAY_METRICS:
            truth, estimate = srgb.encode(truth), srgb.encode(_exposed_like(truth, estimate, mask))
        scores[f"{layer}/{metric}"] = metrics.METRICS[metric](truth, estimate, mask)
        if all(f"{each}/{metric}" in scores for each in LAYERS):
            scores[f"{AVERAGE}/{metric}"] = sum(scores[f"{each}/{metric}"] for each in LAYERS) / 2
    if not np.isfinite(list(scores.values())).all():
        raise InputError("Its layers are too large to be scored.")
    rows, columns = sample.inputs.image.shape[:2]
    text = json.dumps(getattr(result, "parameters", {}), default=str)
    plain = json.loads(text, parse_constant=str)  # NaN is not JSON
    outcome = Outcome(scores=scores, seconds=seconds, resolution=f"{columns}x{rows}", parameters=plain)
    return outcome, images.encode(_picture(sample, estimates), ".jpg")


def _exposed_like(truth: Array, estimate: Array, mask: Array | None) -> Array:
    """The sRGB curve is no pure power, so a layer on a far-off scale would be scored for its scale."""
    true_white, white = (
        preview.white_point(layer if mask is None else layer[mask][None]) for layer in (truth, estimate)
    )
    ratio = true_white / white
    return estimate if 1 / MAX_EXPOSURE_RATIO <= ratio <= MAX_EXPOSURE_RATIO else estimate * np.float32(ratio)


def _estimates(result: Any, sample: Sample) -> dict[str, Array]:
    pair = (result.reflectance, result.shading) if isinstance(result, Decomposition) else result
    if not isinstance(pair, tuple | list) or len(pair) != len(LAYERS):
        raise InputError(
            f"It returned {type(result).__name__}, not a Decomposition or (reflectance, shading)."
        )
    estimates, mask = {}, sample.inputs.mask
    for name, given in zip(LAYERS, pair, strict=True):
        layer = np.atleast_3d(np.asarray(given, np.float32))
        require_size(f"Its {name}", layer, sample.inputs.image)
        if layer.shape[2:] not in ((1,), (3,)):
            raise InputError(f"Its {name} has the shape {layer.shape}, which is neither gray nor RGB.")
        layer = np.where(True if mask is None else mask[..., None], layer, np.zeros(3, np.float32))
        if not np.isfinite(layer).all():
            raise InputError(f"Its {name} holds NaN or infinite values.")
        estimates[name] = layer
    return estimates | {ILLUMINATION: estimates["shading"]}


def _picture(sample: Sample, estimates: dict[str, Array]) -> Array:
    """Both layers, then an error map for each true layer."""
    mask = sample.inputs.mask
    tiles = [shown(estimates[layer], mask, TILE_PX) for layer in LAYERS]
    for layer, truth in sample.truth.items():
        if layer == ILLUMINATION:
            error = metrics.angles_deg(truth, estimates[layer], mask) / FULL_SCALE_DEG
        else:
            error = metrics.scaled_error(truth, estimates[layer], mask)
        tiles.append(preview.heat_map(preview.shrink(error, TILE_PX), 0, 1))
    return np.hstack(tiles)


def _end_with_supervisor() -> None:
    """The supervisor holds our input open for as long as it lives."""
    os.read(sys.stdin.fileno(), 1)
    os.killpg(0, signal.SIGKILL)


def main(job: Path) -> None:
    threading.Thread(target=_end_with_supervisor, daemon=True).start()
    import_paths, packed, entries = pickle.loads(job.read_bytes())
    sys.path += [path for path in import_paths if path not in sys.path]
    try:
        run_trials(**pickle.loads(packed), entries=entries, scratch=job.parent)
    except AnalysisError as error:
        sys.exit(str(error))
    os._exit(0)  # a method may have left threads that would never end


if __name__ == "__main__":
    main(Path(sys.argv[1]))
