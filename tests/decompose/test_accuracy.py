"""The methods on real data."""

import csv
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np
import pytest

from analysis import images
from analysis.benchmark.run import open_suite
from analysis.decompose.method import Inputs
from analysis.decompose.run import decompose
from analysis.decompose.working import reduced
from analysis.images import srgb
from analysis.metrics import angular, grosse_lmse, whole_mse
from benchmarks import scoreboard

REFERENCE_NAMES = {
    "GR-RET": "gray-retinex",
    "COL-RET": "color-retinex",
    "W": "weiss",
    "W+RET": "weiss-retinex",
}


def samples(folder, lightings=False):
    return {case.name: case.load(1024, lightings) for case in open_suite(folder).cases}


def layer_error(sample, method, metric=grosse_lmse, encode=np.asarray, **parameters):
    result = decompose(sample.inputs, method, **parameters)
    pairs = [(truth, getattr(result, layer)) for layer, truth in sample.truth.items()]
    return np.mean([metric(encode(truth), encode(estimate), sample.inputs.mask) for truth, estimate in pairs])


def raised(image, method):
    """What the reference's Retinex splits in place of the image: nothing is darker than 3 of 257."""
    if method == "gray-retinex":
        return image + np.maximum(3 / 257 - image.mean(axis=2, keepdims=True), 0)
    return np.maximum(image, 3 / 257)


@pytest.fixture(scope="module")
def mit(real_data):
    return samples(real_data / "mit_intrinsic", lightings=True)


@pytest.mark.parametrize("reference", REFERENCE_NAMES)
def test_grosses_baselines_reproduce_the_reference_scores(real_data, mit, reference):
    rows = csv.DictReader((real_data / "mit_intrinsic/reference_baselines.csv").read_text().splitlines())
    rows = [row for row in rows if row["method"] == reference]
    assert rows
    for row in rows:
        parameters = {name: float(value) for name, value in (p.split("=") for p in row["parameters"].split())}
        sample, method = mit[row["object"]], REFERENCE_NAMES[reference]
        score = layer_error(sample, method, **parameters)
        if method in ("gray-retinex", "color-retinex"):
            assert score == pytest.approx(float(row["score"]), rel=0.03), row["object"]
            inputs = replace(sample.inputs, image=raised(sample.inputs.image, method))
            score = layer_error(replace(sample, inputs=inputs), method, **parameters)
        assert score == pytest.approx(float(row["score"]), rel=0.005), row["object"]


def test_gehlers_sparsity_improves_on_the_retinex_that_it_starts_from(mit):
    assert layer_error(mit["panther"], "gehler") < 0.8 * layer_error(mit["panther"], "color-retinex")


def test_the_default_method_is_right_to_the_eye_and_beats_retinex(real_data):
    cases = [
        next(scoreboard.chart()),
        *islice(scoreboard.kitchen(), 0, None, 9),
        *islice(scoreboard.dome(), 2),
        *scoreboard.mit(),
    ]
    ours = scoreboard.means(cases, partial(scoreboard.in_process, method="default"))
    retinex = scoreboard.means(cases[-12:], partial(scoreboard.in_process, method="color-retinex"))
    assert ours["chart ratio"] > 15 and ours["knife"] > 3 and ours["MIT tint"] < 4
    assert ours["MIT"] < 0.9 * retinex["MIT"] and ours["dome"] < retinex["dome"]


def test_serra_is_no_worse_than_colour_retinex(mit):
    ours, retinex = (
        np.mean([layer_error(each, name) for each in mit.values()]) for name in ("serra", "color-retinex")
    )
    assert ours <= retinex


def test_sirfs_finds_whole_shading_and_a_convex_cup(mit):
    samples = [mit[name] for name in ("dinosaur", "phone", "cup1")]
    found = {name: [decompose(each.inputs, name) for each in samples] for name in ("sirfs", "color-retinex")}
    ours, retinex = (
        np.mean(
            [
                whole_mse(s.truth["shading"], d.shading, s.inputs.mask)
                for s, d in zip(samples, own, strict=True)
            ]
        )
        for own in found.values()
    )
    assert ours < 0.8 * retinex
    mask, extras = samples[-1].inputs.mask, found["sirfs"][-1].extras
    assert np.corrcoef(np.nonzero(mask)[1], extras["normals"][mask][:, 0])[0, 1] > 0.4
    assert extras["shape"].shape == mask.shape and extras["light"].max() == 1


def test_the_default_method_finds_the_lights_colour(real_data):
    def error(sample, method):
        return angular(
            sample.truth["illumination"], decompose(sample.inputs, method).shading, sample.inputs.mask
        )

    scenes = samples(real_data / "two_illuminant_lab").values()
    ours, gray_world = (
        np.mean([error(scene, name) for scene in scenes]) for name in ("default", "gray-world")
    )
    assert ours <= 2.5 < gray_world


def test_a_colourful_room_keeps_its_colours_in_reflectance(real_data):
    image = images.read_image(real_data / "nyuv2/metric/0171/rgb.png")
    shading = decompose(Inputs(image)).shading
    one_light = np.broadcast_to(shading.mean(axis=(0, 1)), shading.shape)
    assert angular(one_light, shading) < angular(one_light, image) / 4


def test_red_things_out_of_focus_are_not_taken_for_a_red_lamp(real_data):
    image = reduced(Inputs(images.read_image(real_data / "focal_stacks/balls/slice_08.jpg"))).image
    shading = decompose(Inputs(image)).shading
    one_light = np.broadcast_to(shading.mean(axis=(0, 1)), shading.shape)
    assert angular(one_light, shading) < angular(one_light, image) / 3


def test_chen_koltun_resembles_the_authors_result(real_data):
    folder = real_data / "nyuv2/chen_koltun/0001"
    inputs = Inputs(images.read_image(folder / "rgb16.png"), depth=images.read_depth(folder / "depth_mm.png"))
    theirs = images.read_stored(folder / "authors_shading.png").ravel()
    ours = srgb.encode(decompose(inputs, "chen-koltun").shading).ravel()
    assert np.corrcoef(ours, theirs)[0, 1] > 0.97
