"""`version-1/` was written by release 0.1.0. Every later release must open it; never regenerate it."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from analysis.calibration.store import NAMES
from analysis.truth import load_truth
from station.api import Station


@pytest.fixture
def stored(tmp_path):
    return Station(shutil.copytree(Path(__file__).with_name("version-1"), tmp_path / "stored"))


def test_it_opens_whole(stored):
    verification = stored.verify()
    assert (verification.files, verification.problems) == (16, [])
    finished, unfinished = stored.status()
    assert [status.state for status in finished.passes.values()] == ["done"] * 4
    assert (finished.notes, str(unfinished.passes["gray"])) == (("Painted with acrylics",), "2/3 frames")
    scene = stored.dataset.scene("café")
    assert scene.bursts("color")["W1W2"].take.name == "take-01"
    assert len(scene.brackets()["W1W2"]) == 2
    assert scene.depth_take().depth().depth_mm.shape == (424, 512)
    assert [setup.id for setup in stored.dataset.setups()] == ["setup-01", "setup-02"]
    for kind, name in NAMES.items():
        assert kind.load(stored.dataset.setup_folder("setup-01") / f"{name}.json").camera.width == 640


def test_it_gives_the_same_truth(stored, tmp_path):
    stored.truth()
    layers = load_truth(stored.dataset.scene("café"))["W1W2"]
    means = [image.mean(axis=(0, 1)) for image in (layers.shading, layers.diffuse, layers.specular)]
    expected = [(0.03763, 0.05009, 0.03464), (0.04288, 0.04812, 0.03361), (0.00178, 0.00254, 0.00199)]
    np.testing.assert_allclose(means, expected, atol=3e-4)
    assert stored.export(tmp_path / "out").scenes == ["café"]


def test_its_unfinished_take_resumes(stored):
    assert stored.sweep("unfinished", "gray", yes=True).take.name == "take-01"
