import json
from xml.etree import ElementTree

import numpy as np
import pytest

from analysis.calibration.noise import noise_from_files
from analysis.errors import InputError, QualityError
from tests.dng import write_dng

NOISE = 0.02


def burst(folder, count, *, level=0.2, flicker=0.0, shift=0):
    """A textured surface, whose variance from frame to frame is NOISE^2 * (signal + 0.002)."""
    rng = np.random.default_rng(0)
    scene = level * rng.uniform(0.8, 1.2, (96, 128, 3))
    frames = (np.roll(scene, shift * (n == 2), axis=1) * (1 + flicker * (-1) ** n) for n in range(count))
    return [write_dng(folder / f"{n}.dng", frame, noise=NOISE, rng=rng) for n, frame in enumerate(frames)]


def test_temporal_noise_ignores_texture_and_flicker(tmp_path):
    result = noise_from_files(burst(tmp_path, 8, flicker=0.02), snr=100)
    sigma = NOISE * np.sqrt(0.202)
    for point in result.curve[:4]:
        assert point.temporal == pytest.approx([sigma / np.sqrt(point.frames)] * 3, rel=0.05)
    assert result.curve[4].temporal is None
    assert result.flicker == pytest.approx(0.021, abs=0.002)
    assert result.frames_needed == pytest.approx((100 * sigma / 0.2) ** 2, abs=1.5)


def test_unusable_bursts_are_refused(tmp_path):
    with pytest.raises(QualityError, match="scene changed"):
        noise_from_files(burst(tmp_path, 8, shift=2))
    with pytest.raises(QualityError, match="black"):
        noise_from_files(burst(tmp_path, 3, level=0))
    with pytest.raises(QualityError, match="clipped"):
        noise_from_files(burst(tmp_path, 3, level=2))
    with pytest.raises(InputError, match="copies"):
        noise_from_files(burst(tmp_path, 2) * 2)
    with pytest.raises(InputError, match="2 or more"):
        noise_from_files(burst(tmp_path, 1))


def test_the_guided_routine_measures_the_gray_patch_and_draws_the_figure(cli, station):
    result = json.loads(cli("calibrate", "noise", station.folder, "--frames", 6, "--snr", 200, "--json").out)
    first = result["curve"][0]
    assert "neutral 5" in result["region"]
    assert first["spatial"] == pytest.approx(first["temporal"], rel=0.15)
    assert result["frames_needed"] == np.ceil(max(200 * np.divide(first["temporal"], result["signal"])) ** 2)
    figure = ElementTree.parse(station.dataset.setup_folder("setup-01") / "noise.svg")
    assert len(figure.findall("{*}circle")) == 3 * 3
