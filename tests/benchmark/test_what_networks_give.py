"""Plain folders, IIW's judgements, outside networks' habits, and the tables' winners."""

import json
import shutil
import subprocess

import cv2
import numpy as np
import pytest

from analysis import images
from analysis.benchmark import from_folder, from_function, run_benchmark


@pytest.fixture
def plain(tmp_path):
    rng = np.random.default_rng(0)
    for case in "abcdef":
        albedo = cv2.resize(
            rng.uniform(0.1, 0.9, (4, 6, 3)).astype("f4"), (60, 40), interpolation=cv2.INTER_NEAREST
        )
        shading = cv2.resize(rng.uniform(0.2, 1, (2, 3, 1)).astype("f4").repeat(3, 2), (60, 40))
        for role, layer in (("input", albedo * shading), ("Albedo", albedo), ("shading", shading)):
            images.write_image(tmp_path / "data" / role / f"{case}.tif", layer)
        (tmp_path / "net" / case).mkdir(parents=True)
        np.save(
            tmp_path / "net" / case / "albedo.npy",
            np.moveaxis(cv2.resize(albedo, (120, 80), interpolation=0), 2, 0)[None],
        )
    return tmp_path / "data"


def cell(report, method, label):
    table = next(table for table in report.tables if label in [column.label for column in table.columns])
    return table.rows[method][[column.label for column in table.columns].index(label)]


def test_an_albedo_alone_as_npy_at_another_size_wins_among_its_equals(plain, tmp_path):
    def with_residual(inputs):
        return {
            "albedo": 0.5 * inputs.image,
            "shading": np.ones_like(inputs.image),
            "residual": 0.5 * inputs.image,
        }

    entrants = [from_folder("net_1", tmp_path / "net").given("image"), from_function("three", with_residual)]
    report = run_benchmark(plain, tmp_path / "out", entrants, workers=1)
    best = cell(report, "net_1", "grosse-lmse shading")
    assert not report.failures and best.mean < 1e-6 and best.best and best.p_value < 0.05
    assert not cell(report, "brightness-0.7", "grosse-lmse shading").best
    assert cell(report, "three", "relative RMS").mean < 1e-5
    assert cell(report, "net_1", "psnr reflectance").mean > 60

    unstated = run_benchmark(plain, tmp_path / "out", [from_folder("net_1", tmp_path / "net")], workers=1)
    assert not cell(unstated, "net_1", "grosse-lmse shading").best
    if shutil.which("pdflatex"):
        (tmp_path / "out/t.tex").write_text(
            r"\documentclass{article}\begin{document}\input{tables}\end{document}"
        )
        subprocess.run(
            ["pdflatex", "-halt-on-error", "t"], cwd=tmp_path / "out", check=True, capture_output=True
        )


def test_a_model_is_loaded_once_for_a_worker(plain, tmp_path):
    log = tmp_path / "loads"
    (tmp_path / "model.py").write_text(
        f"open({str(log)!r}, 'a').write('x')\ndef split(inputs): return inputs.image\n"
    )
    report = run_benchmark(plain, tmp_path / "out", [f"{tmp_path}/model.py:split"], workers=1)
    assert not report.failures and log.read_text() == "x"


def test_whdr_weighs_the_judgements_that_are_contradicted(cli, tmp_path):
    points = [{"id": n, "x": (n + 0.5) / 3, "y": 0.5, "opaque": True} for n in range(3)]
    pairs = [(0, 1, "E", 1.0), (0, 2, "1", 2.0), (1, 2, "2", 1.0), (0, 1, None, 9.0)]
    keys = ("point1", "point2", "darker", "darker_score")
    judged = {
        "intrinsic_points": points,
        "intrinsic_comparisons": [dict(zip(keys, p, strict=True)) for p in pairs],
    }
    images.write_image(tmp_path / "iiw/1.png", np.uint8([[100, 102, 200]]).repeat(20, 0).repeat(20, 1))
    (tmp_path / "iiw/1.json").write_text(json.dumps(judged))
    assert (
        float(cli("score", tmp_path / "iiw/1.json", tmp_path / "iiw/1.png", "--metric", "whdr").out) == 0.25
    )
    report = run_benchmark(tmp_path / "iiw", tmp_path / "out", [], workers=1)
    assert [cell(report, name, "whdr").mean for name in ("constant-shading", "constant-reflectance")] == [
        0.25,
        0.75,
    ]
