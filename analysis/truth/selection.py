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

Selector = Literal["grabcut", "sam"]
SAM_MODEL = "facebook/sam2.1-hiera-tiny"
_SAM_PX = 1024
_SAM_MEAN, _SAM_SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
"""Of the pictures that it was trained on."""
_CUT_COLUMNS = 400
_SMALLEST_BOX = 0.01
_NEAR, _FAR = 0.06, 0.3
"""From a click, in image widths: what is first taken for the object, and the furthest that it may reach."""
_embedded: dict[int, Any] = {}
"""The last picture's, since embedding takes seconds and a click milliseconds."""


def selectors() -> list[Selector]:
    return ["grabcut", "sam"] if find_spec("transformers") and find_spec("torch") else ["grabcut"]


def select(shading: Image, diffuse: Image, place: Patch, shape: tuple[int, int], by: Selector) -> Mask:
    """A mask of `shape`, from reduced images under white light. A `place` without size is a click."""
    if not all(0 <= edge <= 1 for edge in place):
        raise InputError("The place lies outside the picture.", "Give fractions of its width and height.")
    if by not in selectors():
        raise InputError(f"There is no selector {by!r} here.", "Use grabcut, or install the `sam` extra.")
    scores = _by_sam(diffuse, place) if by == "sam" else _by_grabcut(shading, place)
    return np.asarray(cv2.resize(scores, shape[::-1], interpolation=cv2.INTER_LINEAR) > 0)


def _is_click(place: Patch) -> bool:
    return min(place[2] - place[0], place[3] - place[1]) < _SMALLEST_BOX


def _by_grabcut(shading: Image, place: Patch) -> Plane:
    """On the shading, where paint makes no edges: by brightness, and by the roughness that tells a studded plate."""
    brightness = np.maximum(preview.shrink(shading, _CUT_COLUMNS).mean(axis=2), 0)
    level = np.log(brightness / preview.white_point(brightness) + 0.02).astype(np.float32)
    roughness = cv2.blur(np.abs(level - cv2.medianBlur(level, 5)), (3, 3))
    rough = cv2.medianBlur(np.uint8(np.clip(roughness * 1500, 0, 255)), 7)
    rows, columns = level.shape
    y, x = np.mgrid[:rows, :columns]
    left, top, right, bottom = np.array(place) * (columns - 1, rows - 1, columns - 1, rows - 1)
    away = np.hypot(x - (left + right) / 2, y - (top + bottom) / 2) / columns
    if _is_click(place):
        labels = np.select([away < _NEAR, away < _FAR], [cv2.GC_PR_FGD, cv2.GC_PR_BGD], cv2.GC_BGD)
    else:
        labels = np.where((left <= x) & (x <= right) & (top <= y) & (y <= bottom), cv2.GC_PR_FGD, cv2.GC_BGD)
    labels = labels.astype(np.uint8)
    labels[(labels == cv2.GC_PR_FGD) & (level < np.log(0.05))] = cv2.GC_PR_BGD
    labels[[0, -1]] = cv2.GC_BGD
    seed = away <= max(away.min(), 0.006)
    labels[seed] = cv2.GC_FGD
    features = cv2.merge(
        [np.uint8(np.clip(55 * (level + 4), 0, 255)), rough, np.uint8(np.clip(250 * away, 0, 255))]
    )
    cv2.setRNGSeed(0)
    cv2.grabCut(features, labels, None, None, None, 4, cv2.GC_INIT_WITH_MASK)
    parts = cv2.connectedComponents(labels & 1)[1]
    found = np.isin(parts, parts[seed]).astype(np.float32)
    return np.asarray(cv2.GaussianBlur(found, (0, 0), 0.8) - 0.5)


def _by_sam(diffuse: Image, place: Patch) -> Plane:
    import torch

    model, bright = _sam(), diffuse[diffuse[..., 1] > np.median(diffuse[..., 1])]
    shown = preview.display(diffuse / np.median(bright, axis=0) if bright.size else diffuse)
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
    # It offers a part, such as a stroke of paint, beside the whole. Of those that it trusts, the largest is meant.
    areas = (masks > 0).mean(axis=(1, 2)) * (quality > 0.8 * quality.max())
    return np.asarray(masks[areas.argmax()])


@cache
def _sam() -> Any:
    from transformers import Sam2Model

    try:
        return Sam2Model.from_pretrained(SAM_MODEL).eval()
    except OSError as error:
        raise FileError(f"{SAM_MODEL} cannot be fetched: {error}", "Connect to the internet once.") from error
