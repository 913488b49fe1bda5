"""The checks of each measured pass."""

from functools import partial

import numpy as np

from analysis.arrays import Array
from analysis.dataset.records import Pass
from analysis.lighting import ENOUGH_LIGHTS
from analysis.options import Limits, TruthOptions
from analysis.quality import highlights, paint
from analysis.quality.additivity import check_additivity
from analysis.quality.alignment import Displacement, check_alignment, check_shape, measure_displacement
from analysis.quality.drift import check_drift
from analysis.quality.filters import check_filters
from analysis.quality.findings import Finding, Subject
from analysis.quality.pictures import Pictures
from analysis.remedies import Setting, Task, Text
from analysis.repair.blends import blended
from analysis.repair.measure import ColorPass, GrayPass, Measurements
from analysis.views import View
from analysis.workers.parallel import threaded_map


def check_gray_pass(gray: GrayPass, options: TruthOptions, pictures: Pictures) -> list[Finding]:
    limits, views, lighting = options.limits, gray.views, gray.lighting
    findings = paint.check_gray(views, lighting, options.witnesses, limits, pictures)
    findings.append(highlights.check_glints("gray", views, None, lighting, limits, pictures))
    return findings + _check_within("gray", gray, limits, pictures, findings)


def check_unpainted_pass(first: GrayPass, options: TruthOptions, pictures: Pictures) -> list[Finding]:
    """A color pass that stands alone. Its glints are no fault: they show where the lamps are."""
    subject, findings = Subject("lights", "color"), []
    if not first.lighting.revealing(first.views):
        message = f"Without a gray pass it needs {ENOUGH_LIGHTS} lamps, each shot alone."
        findings.append(subject.found("warning", message, "Sweep more conditions."))
    if not options.spheres:
        remedy = Text("Mark them with ", Task.LIVE, ", or set ", Setting("truth.spheres"), ".")
        findings.append(
            subject.found("warning", "No chrome sphere is marked, so it has no truth yet.", remedy)
        )
    return findings + _check_within("color", first, options.limits, pictures, [])


def _check_within(
    pass_: Pass, gray: GrayPass, limits: Limits, pictures: Pictures, earlier: list[Finding]
) -> list[Finding]:
    """Whether a scene's first pass agrees with itself."""
    views, lighting, findings = gray.views, gray.lighting, []
    reference = lighting.reference(views)

    def displacement(name: str) -> Displacement | None:
        if name in gray.predictions:
            green = sum(
                weight * views[other].image[..., 1] for other, weight in gray.predictions[name].items()
            )
            expected = _showing_gray(views[name], np.asarray(green))
            return measure_displacement(expected, views[name], gray.registrations[name].movement)
        unchecked = (
            not gray.predictions
            and name != reference
            and lighting.sources_of(name) == lighting.sources_of(reference)
        )
        return (
            measure_displacement(*_in_one_balance(views[reference], views[name]), None) if unchecked else None
        )

    for name, found in zip(views, threaded_map(displacement, views), strict=True):
        findings += check_alignment(pass_, name, found, views[name], limits, pictures) if found else []
    findings += check_additivity(pass_, gray.sums, limits, pictures, earlier + findings)
    return findings + check_filters(pass_, views, lighting)


def _in_one_balance(first: View, second: View) -> tuple[View, View]:
    """The first's green, and the mixture of the second's channels that holds the lamps in most nearly that balance."""
    green, usable = first.image[..., 1], first.unclipped & second.unclipped
    weights = np.linalg.lstsq(second.image[usable][::3], green[usable][::3], rcond=0.02)[0]
    return _showing_gray(first, green), _showing_gray(second, second.image @ weights)


def _showing_gray(view: View, plane: Array) -> View:
    return view.showing(np.repeat(np.asarray(plane, np.float32)[..., None], 3, axis=2))


def color_displacement(color: ColorPass, name: str) -> Displacement:
    return measure_displacement(
        color.unpainted_views[name], color.views[name], color.registrations[name].movement
    )


def check_color_pass(color: ColorPass, options: TruthOptions, pictures: Pictures) -> list[Finding]:
    limits, views, bare, lighting = options.limits, color.views, color.unpainted_views, color.lighting
    findings = []
    for name, found in zip(views, threaded_map(partial(color_displacement, color), views), strict=True):
        findings += check_alignment("color", name, found, views[name], limits, pictures)
    findings += check_drift(color.lamps, lighting, limits, has_witnesses=bool(options.witnesses))
    if not color.lamps.unpainted.any():  # else each light has been held against the gray pass's
        findings += check_filters("color", views, lighting)
    findings.append(highlights.check_glints("color", views, bare, lighting, limits, pictures))
    findings += check_shape(bare, views, lighting, limits, pictures)
    findings.append(paint.check_painted(bare, views, lighting, limits))
    return findings + check_additivity("color", color.sums, limits, pictures, findings)


def check_specular_pass(measured: Measurements, options: TruthOptions, pictures: Pictures) -> list[Finding]:
    findings, color = [], measured.color.views
    for name, shot in measured.specular.items():
        diffuse = color[name].showing(blended(shot.sheen.diffuse, lambda light: color[light].image))
        findings += highlights.check_specular(
            name, diffuse, shot.view, shot.sheen, options.limits, turned=shot.turned
        )
        found = measure_displacement(diffuse, shot.view, shot.registration.movement)
        findings += check_alignment("specular", name, found, shot.view, options.limits, pictures)
    return findings
