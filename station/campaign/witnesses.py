"""Witness patches belong to the scenes that were shot with them, whatever is marked for later ones."""

from contextlib import suppress

from analysis.dataset import Dataset, Scene
from analysis.dataset.records import Pass
from analysis.errors import AnalysisError
from analysis.options import Patch

Patches = tuple[Patch, ...]

_COLUMNS = 320
_LIT_SHARE = 0.03
_LARGEST_CHANGE = 1.25
"""Of a bare patch between the passes, against the scene as a whole: lamps drift, and paint bounces light."""


def record_witnesses(scene: Scene, trial: Scene, pass_: Pass, marked: Patches) -> None:
    """`trial` is the scene with its new take. Once it has both passes, only the operator changes its patches."""
    if pass_ not in ("gray", "color"):
        return
    own = scene.witnesses(marked)
    if _paired(scene):
        scene.mark_witnesses(own)
    elif not _paired(trial) or own == marked:
        scene.mark_witnesses(marked)
    else:  # the settings have changed while the paint dried, perhaps for another scene's sake
        disputed = tuple(p for p in (*own, *marked) if (p in own) != (p in marked))
        with suppress(AnalysisError):
            own = (*(patch for patch in own if patch in marked), *_bare(trial, disputed))
        scene.mark_witnesses(own)


def pin_witnesses(dataset: Dataset, marked: Patches) -> None:
    """Scenes that were stored with no record of their patches keep those that they have been judged by."""
    for scene in dataset.scenes():
        with suppress(AnalysisError):
            if not scene.history.witnesses and scene.record.accepted:
                scene.mark_witnesses(marked)


def _paired(scene: Scene) -> list[str]:
    color = scene.conditions("color")
    return [condition for condition in scene.conditions("gray") if condition in color]


def _bare(scene: Scene, patches: Patches) -> Patches:
    """Those that are lit, and look in the color pass as they did in the gray pass."""
    import numpy as np

    from analysis.shots import develop_shots

    condition = scene.lighting.reference(_paired(scene))
    shots = develop_shots(scene, [scene.bursts("gray")[condition], scene.bursts("color")[condition]])
    gray, color = (np.maximum(shot.binned(_COLUMNS), 1e-6) for shot in shots)
    if gray.shape != color.shape:
        return ()
    lit, change = gray[..., 1] > _LIT_SHARE * np.percentile(gray[..., 1], 99), np.log(color / gray)
    bare = lit & (np.abs(change - np.median(change[lit], axis=0)).max(axis=2) < np.log(_LARGEST_CHANGE))

    def is_bare(patch: Patch) -> bool:
        left, top, right, bottom = (np.array(patch) * (bare.shape[::-1] * 2)).astype(int)
        return bool(bare[top : max(bottom, top + 1), left : max(right, left + 1)].mean() > 0.95)

    return tuple(filter(is_bare, patches))
