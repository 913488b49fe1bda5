"""The object under a click, or within a box: by GrabCut, or by Segment Anything 2.1 where that is installed."""

from functools import cache
from importlib.util import find_spec
from typing import Any, Literal

import cv2
import numpy as np

from analysis.arrays import Array, Image, Mask, Plane
from analysis.errors import FileError, InputError
from analysis.images import preview
from analysis.options import Patch
from analysis.truth.objects import cut_features
from analysis.views import grown, slope

Selector = Literal["grabcut", "sam"]
SAM_MODEL = "facebook/sam2.1-hiera-tiny"
_SAM_PX = 1024
_SAM_MEAN, _SAM_SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
"""Of the pictures that it was trained on."""
_CUT_COLUMNS = 400
_SMALLEST_BOX = 0.01
_SMOOTH = 0.04
"""A slope of log brightness, per pixel."""
_embedded: dict[int, Any] = {}
"""The last picture's, since embedding takes seconds and a click milliseconds."""


def selectors() -> list[Selector]:
    return ["grabcut", "sam"] if find_spec("transformers") and find_spec("torch") else ["grabcut"]


def select(shading: Image, place: Patch, shape: tuple[int, int], by: Selector) -> Mask:
    """A mask of `shape`, from reduced shading, where paint makes no edges. A `place` without size is a click."""
    if not all(0 <= edge <= 1 for edge in place):
        raise InputError("The place lies outside the picture.", "Give fractions of its width and height.")
    if by not in selectors():
        raise InputError(f"There is no selector {by!r} here.", "Use grabcut, or install the `sam` extra.")
    scores = _by_sam(shading, place) if by == "sam" else _by_grabcut(shading, place)
    return np.asarray(cv2.resize(scores, shape[::-1], interpolation=cv2.INTER_LINEAR) > 0)


def _is_click(place: Patch) -> bool:
    return min(place[2] - place[0], place[3] - place[1]) < _SMALLEST_BOX


def _by_grabcut(shading: Image, place: Patch) -> Plane:
    """By brightness, and by the roughness that tells a studded plate. A click starts from the smooth area around it."""
    brightness = np.maximum(preview.shrink(shading, _CUT_COLUMNS).mean(axis=2), 0)
    level, scaled, rough = cut_features(brightness / preview.white_point(brightness))
    rows, columns = level.shape
    y, x = np.mgrid[:rows, :columns]
    left, top, right, bottom = np.array(place) * (columns - 1, rows - 1, columns - 1, rows - 1)
    away = np.hypot(x - (left + right) / 2, y - (top + bottom) / 2) / columns
    seed, lit = away <= max(away.min(), 0.006), level > np.log(0.05)
    if _is_click(place):
        smooth = grown((slope(level) < _SMOOTH) & lit, -1)
        nearest = away <= away[smooth].min(initial=1)
        labels = np.where(grown(_joined(smooth, nearest), 3) & lit, cv2.GC_PR_FGD, cv2.GC_PR_BGD)
    else:
        inside = (left <= x) & (x <= right) & (top <= y) & (y <= bottom)
        labels = np.select([inside & lit, inside], [cv2.GC_PR_FGD, cv2.GC_PR_BGD], cv2.GC_BGD)
    labels = labels.astype(np.uint8)
    labels[[0, -1]], labels[seed] = cv2.GC_BGD, cv2.GC_FGD
    features = cv2.merge([scaled, rough, np.uint8(np.clip(100 * away, 0, 255))])
    cv2.setRNGSeed(0)
    cv2.grabCut(features, labels, None, None, None, 4, cv2.GC_INIT_WITH_MASK)
    found = _joined((labels & 1).view(bool), seed).astype(np.float32)
    return np.asarray(cv2.GaussianBlur(found, (0, 0), 0.8) - 0.5)


def _joined(area: Mask, seed: Mask) -> Mask:
    parts = cv2.connectedComponents(area.view(np.uint8))[1]
    return np.asarray(area & np.isin(parts, parts[seed]))


def _by_sam(shading: Image, place: Patch) -> Plane:
    import torch

    model, shown = _sam(), preview.display(shading.mean(axis=2, keepdims=True).repeat(3, axis=2))
    corners = torch.tensor(place, dtype=torch.float32) * _SAM_PX
    click = {
        "input_points": corners[:2].reshape(1, 1, 1, 2),
        "input_labels": torch.ones(1, 1, 1, dtype=torch.long),
    }
    with torch.inference_mode():
        if (key := hash(shown.tobytes())) not in _embedded:
            pixels: Array = (cv2.resize(shown, (_SAM_PX, _SAM_PX)) / 255 - _SAM_MEAN) / _SAM_SPREAD
            _embedded.clear()
            _embedded[key] = model.get_image_embeddings(
                torch.from_numpy(pixels).float().permute(2, 0, 1)[None]
            )
        prompt = click if _is_click(place) else {"input_boxes": corners.reshape(1, 1, 4)}
        found = model(image_embeddings=_embedded[key], **prompt, multimask_output=True)
    masks, quality = found.pred_masks[0, 0].numpy(), found.iou_scores[0, 0].numpy()
    # It offers a part, such as one face, beside the whole. Of those that it trusts, the largest is meant.
    areas = (masks > 0).mean(axis=(1, 2)) * (quality > 0.8 * quality.max())
    return np.asarray(masks[areas.argmax()])


@cache
def _sam() -> Any:
    from transformers import Sam2Model

    try:
        return Sam2Model.from_pretrained(SAM_MODEL).eval()
    except OSError as error:
        raise FileError(f"{SAM_MODEL} cannot be fetched: {error}", "Connect to the internet once.") from error
