import csv

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis import images
from analysis.errors import InputError
from analysis.metrics import METRICS, angular, grosse_lmse, grosse_lmse_rgb


def stored(path):
    return images.unit_range(images.read_stored(path))


def table(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def random_pair(seed):
    return np.random.default_rng(seed).uniform(0.1, 1, (2, 32, 44, 3))


def test_grosse_lmse_equals_the_reference_table(real_data):
    rows = table(real_data / "mit_intrinsic/reference_lmse.csv")
    assert len(rows) >= 4
    for row in rows:
        folder = real_data / "mit_intrinsic" / row["object"]
        image, reflectance, shading = (
            stored(folder / f"{n}.png") for n in ("diffuse", "reflectance", "shading")
        )
        gray, mask = image.mean(axis=2), images.read_mask(folder / "mask.png")
        estimates = {
            "constant_shading": (np.ones_like(gray), gray),
            "constant_reflectance": (gray, np.ones_like(gray)),
            "sqrt_split": (np.sqrt(gray), np.sqrt(gray)),
            "swapped_truth": (reflectance, shading),
        }[row["estimate"]]
        scores = [grosse_lmse(*pair, mask) for pair in zip((shading, reflectance), estimates, strict=True)]
        assert scores == pytest.approx([float(row["lmse_shading"]), float(row["lmse_reflectance"])], abs=1e-6)


@pytest.mark.parametrize(
    ("metric", "column"), [("si-mse", "si_mse"), ("chen-lmse", "lmse"), ("dssim", "dssim")]
)
def test_score_prints_the_sintel_reference_values(real_data, cli, tmp_path, metric, column):
    images.write_image(tmp_path / "one.png", np.full((436, 1024), 255, np.uint8))
    for row in table(real_data / "sintel/reference_metrics.csv")[::5]:
        frame = real_data / "sintel" / row["frame"]
        estimate = tmp_path / "one.png" if row["estimate"].endswith(row["layer"]) else frame / "clean.png"
        printed = cli("score", frame / f"{row['layer']}.png", estimate, "--metric", metric).out
        assert float(printed) == pytest.approx(float(row[column]), abs=1e-6)


@given(
    st.sampled_from([name for name in METRICS if "psnr" not in name]),
    st.floats(1e-6, 1e6),
    st.floats(0.1, 100),
)
def test_the_truth_at_any_scale_is_perfect(metric, scale, exposure):
    truth = exposure * random_pair(0)[0]
    assert METRICS[metric](truth, scale * truth, None) == pytest.approx(0, abs=1e-7)


@pytest.mark.parametrize("metric", METRICS)
def test_masked_pixels_do_not_count(metric):
    truth, estimate = random_pair(1)
    mask = np.indices(truth.shape[:2])[1] < 30
    spoiled = np.where(mask[..., None], estimate, np.nan)
    assert METRICS[metric](truth, spoiled, mask) == METRICS[metric](truth, estimate, mask) > 0
    with pytest.raises(InputError, match="NaN"):
        METRICS[metric](truth, spoiled, None)


def test_an_estimate_of_zero_scores_one():
    truth = random_pair(2)[0]
    assert grosse_lmse(truth, 0 * truth) == 1


def test_only_the_rgb_form_of_lmse_sees_a_tint():
    truth = np.ones((20, 20, 3))
    assert grosse_lmse(truth, truth * [1, 0, 0]) == pytest.approx(0)
    assert grosse_lmse_rgb(truth, truth * [1, 0, 0]) == pytest.approx(2 / 3)


def test_angular_skips_unknown_truth_but_not_a_black_estimate():
    truth = np.array([[[1, 0, 0], [0, 0, 0], [0, 2, 0]]], float)
    estimate = np.array([[[3, 3, 0], [0, 0, 1], [0, 0, 0]]], float)
    assert angular(truth, estimate) == pytest.approx((45 + 54.7356103) / 2)


@pytest.mark.parametrize(
    ("estimate", "options", "cause"),
    [
        ("small.png", ["--metric", "si-mse"], "is 8x8 but the truth is 30x30"),
        ("large.png", ["--metric", "lmse"], "Several measures"),
        ("large.png", ["--metric", "dssim", "--mask", "black.png"], "black.png is empty"),
    ],
)
def test_score_names_what_is_wrong(cli, tmp_path, monkeypatch, estimate, options, cause):
    monkeypatch.chdir(tmp_path)
    for name, side, value in (("small", 8, 9), ("large", 30, 9), ("black", 30, 0)):
        images.write_image(tmp_path / f"{name}.png", np.full((side, side), value, np.uint8))
    outcome = cli("score", "large.png", estimate, *options)
    assert outcome.code == 2
    assert cause in outcome.err


def test_psnr_counts_the_scale_and_si_psnr_does_not():
    truth = np.full((4, 4, 3), 0.5)
    assert METRICS["psnr"](truth, truth + 0.1, None) == pytest.approx(20)
    assert METRICS["si-psnr"](truth, truth + 0.1, None) > 90
