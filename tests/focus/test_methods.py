import cv2
import numpy as np
import pytest

from analysis import images
from analysis.decompose.energy import workspace
from analysis.decompose.jeon import jeon
from analysis.decompose.method import Inputs
from analysis.decompose.proposals import object_windows
from analysis.decompose.rgbf import rgbf
from analysis.decompose.working import reduced
from analysis.metrics import si_mse
from benchmarks import scoreboard

both_methods = pytest.mark.parametrize("method", [rgbf, jeon])


def painted_dome(rows=120, columns=160):
    """Inputs and true shading of a Lambertian dome with a dark blue square painted on it."""
    y, x = np.meshgrid(np.linspace(-0.5, 0.5, rows), np.linspace(-0.65, 0.65, columns), indexing="ij")
    height = np.sqrt(1 - x**2 - y**2)
    shading = np.float32(0.7 * height + 0.55 * x)
    paint = np.where(((abs(x) < 0.25) & (abs(y) < 0.2))[..., None], (0.03, 0.1, 0.5), (0.8, 0.7, 0.5))
    focus = np.dstack([height, 1 - height])[::4, ::4]
    return Inputs(np.float32(paint * shading[..., None]), depth=np.float32(3 - height), focus=focus), shading


@both_methods
def test_paint_goes_to_reflectance_and_the_layers_give_back_the_image(method):
    inputs, shading = painted_dome()
    result = method(inputs)
    assert np.allclose(result.reflectance * result.shading, inputs.image, rtol=1e-5)
    assert si_mse(shading, result.shading) < 0.4 * si_mse(shading, inputs.image.mean(axis=2))


@both_methods
def test_exposure_and_depth_units_do_not_matter(method):
    inputs, _ = painted_dome()
    other = Inputs(inputs.image / 64, depth=inputs.depth * 1024, focus=inputs.focus)
    assert np.allclose(method(other).shading, method(inputs).shading, rtol=0.01)


@both_methods
def test_what_lies_outside_the_mask_does_not_matter(method):
    inputs, _ = painted_dome()
    mask = np.broadcast_to(np.arange(160) < 100, (120, 160))
    first, second = (
        method(
            Inputs(
                np.where(mask[..., None], inputs.image, np.float32(fill)),
                mask,
                inputs.depth,
                (),
                inputs.focus,
            )
        )
        for fill in (0, 9)
    )
    assert np.allclose(first.shading[mask], second.shading[mask])


@both_methods
@pytest.mark.parametrize("shape", [(1, 1), (2, 3), (1, 300), (40, 13)])
def test_tiny_flat_and_partly_black_images(method, shape):
    image = np.full((*shape, 3), 0.5, np.float32)
    image[:, 20:40] = 0
    result = method(Inputs(image, depth=np.ones(shape, np.float32), focus=np.full((1, 1, 2), 0.5)))
    assert np.allclose(result.reflectance * result.shading, image)


def test_a_large_image_is_solved_small_and_keeps_a_shadow_edge_sharp(monkeypatch):
    monkeypatch.setattr(workspace, "working_shape", lambda image: (60, 80))
    image = np.full((360, 480, 3), 0.8, np.float32)
    image[:, 243:] = 0.2
    result = rgbf(Inputs(image, focus=np.full((1, 1, 2), 0.5)))
    assert result.parameters == {"working_columns": 80, "working_rows": 60}
    row = np.log(result.shading[180, :, 0])
    assert row[242] - row[243] > 0.7 * (row[220] - row[265]) > 0.5


def test_shading_may_jump_at_a_depth_edge_but_less_on_one_surface():
    image = np.full((110, 110, 3), (0.8, 0.7, 0.6), np.float32)
    image[:, 55:] = (0.15, 0.2, 0.25)
    near = image[..., 0] > 0.5
    on_one_surface, across_an_edge = (
        np.divide(
            *rgbf(Inputs(image, focus=np.dstack([side, ~side]) * 1.0), anchor_weight=0.02).shading[
                55, [50, 59], 0
            ]
        )
        for side in (near | True, near)
    )
    assert across_an_edge > 1.1 * on_one_surface


def test_an_object_gets_a_window():
    image = np.full((200, 300, 3), 0.2, np.float32)
    cv2.circle(image, (200, 80), 40, (0.9, 0.3, 0.1), -1)
    assert np.abs(object_windows(image) - (160, 40, 240, 120)).max(axis=1).min() < 6


def test_rgbf_keeps_a_charts_black_in_reflectance_which_the_papers_energy_does_not(real_data):
    case = next(scoreboard.chart())
    inputs = Inputs(reduced(Inputs(images.read_image(case.image))).image, focus=np.full((1, 1, 2), 0.5))
    ours, papers = (
        case.scores(found.reflectance, found.shading)["chart ratio"]
        for found in (rgbf(inputs), rgbf(inputs, anchor_weight=1e-5))
    )
    assert ours > 12 and papers < ours / 2
