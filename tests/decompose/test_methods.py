"""What every method promises, and `station decompose`."""

import json

import cv2
import numpy as np
import pytest
import tifffile

from analysis import images
from analysis.decompose.method import Inputs
from analysis.decompose.registry import METHODS
from analysis.decompose.run import decompose
from analysis.errors import InputError
from analysis.focus.defocus import synthetic_stack
from analysis.metrics import angular, si_mse


def scene(rows=48, columns=64):
    """Coloured patches on a lit slope: the inputs, and the true reflectance."""
    patches = np.random.default_rng(0).uniform(0.15, 0.9, (6, 8, 3)).astype(np.float32)
    reflectance = cv2.resize(patches, (columns, rows), interpolation=cv2.INTER_NEAREST)
    ramp = np.linspace(0.3, 1, columns, dtype=np.float32) * np.ones((rows, 1), np.float32)
    lightings = [reflectance * light[..., None] for light in (ramp, ramp[:, ::-1], ramp * 0 + 1)]
    return Inputs(lightings[0], None, 1 + ramp, lightings), reflectance


def assert_splits(result, image):
    for layer in (result.reflectance, result.shading):
        assert (layer.shape, layer.dtype) == (image.shape, np.float32)
        assert np.isfinite(layer).all()
        assert layer.min() >= 0
    np.testing.assert_allclose(result.reflectance * result.shading, image, rtol=1e-4, atol=1e-6)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    inputs, _ = scene()
    files = {
        "image": inputs.image,
        "depth": inputs.depth,
        "other": inputs.lightings[1],
        "tiny": inputs.depth[:5],
    }
    for name, values in (files | {"black": 0 * inputs.image, "out/shading": inputs.image}).items():
        images.write_image(tmp_path / f"{name}.tif", values)
    for index, values in enumerate(synthetic_stack(inputs.image, inputs.depth, 3)):
        images.write_image(tmp_path / f"stack/{index}.tif", values)
    return tmp_path


@pytest.mark.parametrize("method", METHODS)
def test_the_layers_multiply_to_the_image(method):
    inputs, _ = scene()
    result = decompose(inputs, method)
    assert_splits(result, inputs.image)
    json.dumps(result.parameters)


@pytest.mark.parametrize("method", METHODS)
def test_awkward_images_give_layers_or_a_refusal(method):
    inputs, _ = scene()
    holed = inputs.image * (np.indices((48, 64)).sum(axis=0) % 40 > 10)[..., None]
    speckled = np.random.default_rng(0).random((48, 64)) > 0.5
    cases = [(holed, None), (holed, speckled), (holed * np.float32([1, 0, 0]), None)]
    if method != "rgbf":  # focus cannot be measured on a blank
        cases.append((0 * holed + 0.5, None))
    for image, mask in cases:
        result = decompose(Inputs(image, mask, inputs.depth, inputs.lightings), method)
        assert_splits(result, image)
    for at in (np.s_[:1, :1], np.s_[:1], np.s_[:3, :3]):
        small = Inputs(inputs.image[at], None, inputs.depth[at], [each[at] for each in inputs.lightings])
        try:
            assert_splits(decompose(small, method), small.image)
        except InputError:
            assert METHODS[method].needs in ("depth", "focus") or method == "default"


@pytest.mark.parametrize("method", METHODS)
def test_a_dark_image_that_is_solved_at_a_smaller_size_multiplies_back(method, monkeypatch):
    monkeypatch.setattr("analysis.decompose.working.working_shape", lambda *_: (24, 32))
    monkeypatch.setattr("analysis.decompose.energy.workspace.working_shape", lambda *_: (24, 32))
    inputs, _ = scene()
    image = inputs.image**6
    assert_splits(decompose(Inputs(image, None, inputs.depth, inputs.lightings), method), image)


@pytest.mark.parametrize("exposure", [1e-4, 4000])
def test_the_default_method_ignores_exposure(exposure):
    image = scene()[0].image
    plain, scaled = (decompose(Inputs(image * np.float32(k))).reflectance for k in (1, exposure))
    np.testing.assert_allclose(scaled, plain, rtol=0.01)


def test_a_little_paint_that_looks_white_under_a_strong_lamp_is_not_taken_for_the_light():
    lamp = np.float32([0.1, 0.3, 0.9])
    image = np.tile(lamp, (48, 64, 1))
    image[:, :6] = 0.25
    shading = decompose(Inputs(image)).shading
    assert angular(np.broadcast_to(lamp, shading.shape), shading) < 8


def test_pixels_outside_the_mask_do_not_matter():
    image = scene()[0].image
    mask = np.indices((48, 64))[1] < 40
    first, second = (decompose(Inputs(each, mask)) for each in (image, np.where(mask[..., None], image, 9)))
    np.testing.assert_allclose(first.reflectance[mask], second.reflectance[mask], rtol=1e-4)


@pytest.mark.parametrize("method", ["default", "weiss"])
def test_a_large_image_is_solved_at_a_recorded_working_size(method):
    inputs, reflectance = scene(900, 1200)
    result = decompose(inputs, method)
    assert result.parameters["working_columns"] < 1200
    assert_splits(result, inputs.image)
    assert si_mse(reflectance, result.reflectance) < si_mse(reflectance, inputs.image) / (
        1 if method == "default" else 20
    )


def test_the_command_writes_layers_a_preview_and_a_record(folder, cli):
    assert (
        cli("decompose", "image.tif", "-o", "new", "--method", "gray-retinex", "--set", "threshold=0.2").code
        == 0
    )
    product = tifffile.imread("new/reflectance.tif") * tifffile.imread("new/shading.tif")
    np.testing.assert_allclose(product, tifffile.imread("image.tif"), rtol=1e-5)
    record = json.loads((folder / "new/decomposition.json").read_text())
    assert (record["method"], record["parameters"]["threshold"]) == ("gray-retinex", 0.2)
    assert images.read_stored(folder / "new/preview.jpg").shape == (48, 3 * 64, 3)


def test_a_focal_stack_is_fused_first(folder, cli):
    assert cli("decompose", "stack", "-o", "new", "--method", "rgbf").code == 0
    product = tifffile.imread("new/reflectance.tif") * tifffile.imread("new/shading.tif")
    np.testing.assert_allclose(product, tifffile.imread("new/fused.tif"), rtol=1e-4)


def test_weiss_decomposes_the_first_of_its_images(folder, cli):
    assert cli("decompose", "image.tif", "other.tif", "-o", "new", "--method", "weiss").code == 0
    assert si_mse(scene()[1], tifffile.imread("new/reflectance.tif")) < 0.005


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("out/shading.tif", "one of the inputs"),
        ("black.tif", "black everywhere"),
        ("stack", "takes one image, not 3"),
        ("image.tif --mask black.tif", "mask black.tif is empty"),
        ("image.tif --mask tiny.tif", "mask is 64x5"),
        ("image.tif --method jeon", "--depth"),
        ("image.tif --method jeon --depth tiny.tif", "station upsample"),
        ("image.tif --method rgbf", "focal stack"),
        ("image.tif tiny.tif --method weiss", "Lighting 1 is 64x5"),
        ("image.tif --set gain=2", "no parameter 'gain'"),
        ("image.tif --set threshold=nan", "NAME=NUMBER"),
    ],
)
def test_the_command_names_what_is_wrong(folder, cli, arguments, cause):
    outcome = cli("decompose", *arguments.split(), "-o", "out")
    assert outcome.code == 2
    assert cause in outcome.err
    assert [path.name for path in (folder / "out").iterdir()] == ["shading.tif"]
