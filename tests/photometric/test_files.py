"""`station photometric` on rendered and real photographs, and on what does not determine an answer."""

import numpy as np
import pytest

from analysis import images
from benchmarks import photometric as measured

LIGHTS = np.array([[0, 0, 1], [1, 0, 2], [0, 1, 2], [-1, 0, 2], [0, -1, 2], [1, 1, 2], [-1, 1, 3]], float)


@pytest.fixture
def ball(tmp_path):
    """Its folder, with the true normals."""
    y, x = np.mgrid[1:-1:48j, -1:1:48j]
    normals = np.dstack([x, y, np.sqrt(np.maximum(1 - x * x - y * y, 0))]) * (x * x + y * y < 0.8)[..., None]
    for number, light in enumerate(LIGHTS / np.linalg.norm(LIGHTS, axis=1, keepdims=True), start=8):
        image = np.maximum(normals @ light, 0)[..., None] * [0.6, 0.4, 0.2]
        images.write_image(tmp_path / f"ball/shot {number}.tif", image.astype(np.float32))
    return tmp_path / "ball", normals


def test_the_rendered_dome_needs_no_depth(real_data, tmp_path):
    (degrees, albedo), plain, covered = measured.dome(tmp_path)
    assert degrees < 2.5 < plain[0] and albedo < 0.035 < plain[1] and covered > 0.85


def test_real_spheres(real_data, tmp_path):
    assert measured.ball(tmp_path / "ball")[0] < 2
    assert measured.gray_sphere(tmp_path / "uw")[0] < 5


def test_an_lp_file_is_matched_by_name_and_written_back(cli, ball, tmp_path):
    folder, normals = ball
    rows = [rf"C:\rti\shot {n}.JPG {x} {y} {z}" for n, (x, y, z) in enumerate(LIGHTS, start=8)]
    (tmp_path / "dome.lp").write_text("\r\n".join(["7", *reversed(rows)]), encoding="utf-8-sig")
    for lights, out in ((tmp_path / "dome.lp", tmp_path / "a"), (tmp_path / "a/lights.lp", tmp_path / "b")):
        assert cli("photometric", folder, "-o", out, "--lights", lights).code == 0
        inside = normals.any(axis=2)
        assert measured.degrees(images.read_stored(out / "normals.tif"), normals)[inside].mean() < 1
        found = images.read_stored(out / "reflectance.tif")[inside]
        assert np.median(found / found[:, :1], axis=0) == pytest.approx([1, 2 / 3, 1 / 3], rel=0.02)


@pytest.mark.parametrize(
    ("lights", "words"),
    [(LIGHTS * [1, 0, 1], "one plane"), (LIGHTS[:5], "lists 5 lights"), (-LIGHTS, "behind the scene")],
)
def test_lights_that_give_no_answer_are_refused(cli, ball, tmp_path, lights, words):
    np.savetxt(tmp_path / "lights.txt", lights)
    outcome = cli("photometric", ball[0], "-o", tmp_path / "out", "--lights", tmp_path / "lights.txt")
    assert outcome.code == 2 and words in outcome.err and not (tmp_path / "out").exists()


def test_a_matte_ball_is_not_taken_for_a_mirror(cli, ball, tmp_path):
    images.write_mask(tmp_path / "mask.png", ball[1].any(axis=2))
    outcome = cli("photometric", ball[0], "-o", tmp_path / "out", "--spheres", tmp_path / "mask.png")
    assert outcome.code == 2 and "no glint" in outcome.err
