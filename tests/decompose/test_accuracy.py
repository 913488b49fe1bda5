"""The methods on real data."""

import csv
from dataclasses import replace

import numpy as np
import pytest

from analysis import images
from analysis.benchmark.run import open_suite
from analysis.decompose.method import Inputs
from analysis.decompose.run import decompose
from analysis.images import srgb
from analysis.metrics import angular, grosse_lmse, si_mse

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


def test_the_default_method_on_mit(mit):
    assert np.mean([layer_error(sample, "default") for sample in mit.values()]) <= 0.021


def test_the_default_method_on_sintel(real_data):
    frames = samples(real_data / "sintel").values()
    assert np.mean([layer_error(frame, "default", si_mse, srgb.encode) for frame in frames]) <= 0.024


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


def test_chen_koltun_resembles_the_authors_result(real_data):
    folder = real_data / "nyuv2/chen_koltun/0001"
    inputs = Inputs(images.read_image(folder / "rgb16.png"), depth=images.read_depth(folder / "depth_mm.png"))
    theirs = images.read_stored(folder / "authors_shading.png").ravel()
    ours = srgb.encode(decompose(inputs, "chen-koltun").shading).ravel()
    assert np.corrcoef(ours, theirs)[0, 1] > 0.97
