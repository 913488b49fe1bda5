"""The gray pass must show no paint, and the color pass some."""

import cv2
import numpy as np

from analysis.arrays import Array, Mask
from analysis.images import preview
from analysis.lighting import Colour, Lighting
from analysis.options import Limits, Patch
from analysis.quality.findings import Finding, Subject, then_retake
from analysis.quality.pictures import Pictures
from analysis.repair.lamps import log_change
from analysis.views import View, Views, grown, patch_mask, share_of, spread_evenly, strongest

_COLOURED = 0.13
"""The sine of the angle from gray. Bounced light and two unlike bulbs stay under it."""
_WELL_LIT = 0.15
_PLAIN_PAINT, _TINTED_PAINT = 0.16, 0.05
"""In log units. A mote on the sensor darkens by less than the first."""


def check_gray(
    views: Views, lighting: Lighting, witnesses: tuple[Patch, ...], limits: Limits, pictures: Pictures
) -> list[Finding]:
    """Every shot is looked at, since one may have been retaken after painting."""
    coloured = {name: _coloured(view, lighting.colours_of(name), witnesses) for name, view in views.items()}
    shares = {name: share_of(area, views[name].lit) for name, area in coloured.items()}
    worst = max(shares, key=shares.__getitem__)
    # Coloured light hides some paints, so a faint sign counts once another shot has shown a clear one.
    affected = tuple(name for name, share in shares.items() if share > limits.coloured_share / 4)
    finding = Subject("paint", "gray", affected if len(affected) < len(views) else ()).judged(
        shares[worst],
        limits.coloured_share,
        f"{shares[worst]:.1%} of the lit area is coloured, where a gray pass has one gray.",
        then_retake(
            "If these are the painted objects, they cannot serve as a gray pass: abandon this take. "
            "Otherwise paint what the picture marks gray, or if it is the plate mark a witness patch"
        ),
    )
    return [pictures.illustrate(finding, lambda: _marked(views[worst], coloured[worst]))]


def check_painted(unpainted: Views, color: Views, lighting: Lighting, limits: Limits) -> Finding:
    """`unpainted` shows what the color shots would be without paint.

    A shot that lights the paint of the others and shows none is a gray frame in the wrong pass.
    """
    areas = {name: _painted_and_lit(unpainted[name], color[name]) for name in lighting.whites(color)}
    shares = {name: share_of(*area) for name, area in areas.items()}
    most, anywhere = max(shares.values()), np.any([painted for painted, _ in areas.values()], axis=0)
    due = {name: share_of(anywhere & lit, lit) for name, (_, lit) in areas.items() if lighting.is_white(name)}
    remedy = then_retake("Check that these are the painted objects")
    if bare := tuple(n for n, share in due.items() if share > max(20 * limits.painted_share, 50 * shares[n])):
        return Subject("paint", "color", bare).found(
            "fail", "Nothing looks painted here, unlike elsewhere.", remedy
        )
    message = f"{most:.1%} of the lit area looks painted."
    return Subject("paint", "color").judged(1 - most, 1 - limits.painted_share, message, remedy)


def _painted_and_lit(unpainted: View, color: View) -> tuple[Mask, Mask]:
    change = log_change(unpainted.image, color.image)
    signal = np.maximum(unpainted.image, 0.02 * unpainted.bright_level)
    noise = np.sqrt(2 * color.variance(signal)) / signal
    plain = strongest(np.abs(change) - noise) > _PLAIN_PAINT
    tinted = strongest(np.abs(change - change[..., 1:2]) - noise) > _TINTED_PAINT
    lit = unpainted.brightness > _WELL_LIT * unpainted.bright_level
    return grown((plain | tinted) & lit, -1), lit


def _coloured(view: View, lights: tuple[Colour, ...], witnesses: tuple[Patch, ...]) -> Mask:
    """What no mixture of the condition's lights on one gray could give. A backdrop may have a colour of its own."""
    lit = view.unclipped & (view.brightness > _WELL_LIT * view.bright_level)
    spans = ("white" in lights) + sum(colour != "white" for colour in lights)
    if np.count_nonzero(lit) < 20 or spans > 2:  # three lights can give any colour
        return np.zeros_like(lit)
    image = cv2.blur(view.image, (3, 3))
    level = image[lit].mean(axis=0)
    balance = np.maximum(level, 0.2 * level.max())
    image = image / balance
    length = np.sqrt(np.maximum((image * image) @ np.ones(3, np.float32), 1e-12))
    colours = image / length[..., None]
    limit = _COLOURED + np.sqrt(view.variance(level) / balance**2).max() / length
    coloured = lit & (_off_usual(colours, lit, spans) > limit)
    gray = lit & patch_mask(witnesses, lit.shape)
    if (
        gray.any() and coloured[gray].mean() > 0.8
    ):  # the usual colour is the plate's, so the witnesses tell the gray
        coloured &= _off_usual(colours, gray if spans == 1 else coloured, spans) > limit
        coloured &= np.abs(colours - colours[lit].mean(axis=0)).sum(axis=2) > 2 * limit
    _, parts = cv2.connectedComponents(coloured.view(np.uint8))
    border = np.concatenate([parts[0], parts[-1], parts[:, 0], parts[:, -1]])
    backdrops = np.flatnonzero(np.bincount(border) > len(border) / 8)
    return grown(grown(coloured & ~np.isin(parts, backdrops), -1), 1)


def _off_usual(colours: Array, area: Mask, spans: int) -> Array:
    """Each unit colour's distance from the line or plane on which most of the area's lie."""
    samples = colours.reshape(-1, 3)[spread_evenly(area, 1500)].astype(np.float64)
    candidates = samples[:: max(1, len(samples) // 40)]
    weights = ((samples @ candidates.T) > 0.995)[
        :, ((samples @ candidates.T) > 0.995).sum(axis=0).argmax()
    ] + 0.02
    for _ in range(5):
        beside = np.linalg.eigh((samples.T * weights) @ samples)[1][:, : 3 - spans]
        weights = 1 / (1 + ((samples @ beside) ** 2).sum(axis=1) / 0.02**2) ** 2
    return np.asarray(np.sqrt((colours @ beside.astype(np.float32)) ** 2 @ np.ones(3 - spans, np.float32)))


def _marked(view: View, area: Mask) -> Array:
    picture = preview.display(view.image).copy()
    picture[grown(area, 1) & ~area] = (255, 50, 50)
    return picture
