"""Outside methods, failures, resuming and the reports."""

import csv
import json
import os
import shlex
import shutil
import signal
import sys
import time

import numpy as np
import psutil
import pytest

from analysis import images
from analysis.benchmark.entrants import from_function
from analysis.benchmark.run import run_benchmark
from analysis.decompose.registry import BASELINES

SCRIPT = """
import sys, cv2
image = cv2.imread(sys.argv[1], -1)
assert cv2.imread(sys.argv[3], 0).all() and sys.argv[4] == "$HOME;x"
for layer in ("reflectance", "shading"):
    cv2.imwrite(f"{sys.argv[2]}/{layer}.tif", image ** 0.5)
"""


def averages(report):
    return {method: cells[-1] for method, cells in report.tables[0].rows.items()}


def test_a_function_a_command_and_a_folder_join_the_table(mit_like, cli, tmp_path, monkeypatch):
    data = mit_like("cup")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "analysis.py").write_text("raise SystemExit('the wrong analysis')")
    (tmp_path / "mine.py").write_text("def split(inputs):\n    return inputs.image**0.5, inputs.image**0.5\n")
    (tmp_path / "my tool.py").write_text(SCRIPT)
    template = f"{shlex.quote(sys.executable)} 'my tool.py' {{image}} {{output}} {{mask}} $HOME;x"
    outcome = cli(
        *("bench", data, "-o", "out", "--json", "--linear", "--methods", "Colour_Retinex", "gray-light"),
        *("--function", "f=mine.py:split", "--command", f"c={template}", "--results", f"truth={data}/data"),
    )
    assert outcome.code == 0, outcome.err
    printed = json.loads(outcome.out)
    means = {row["method"]: row["mean"] for row in printed["summary"] if row["layer"] == "average"}
    assert set(means) == {"color-retinex", "f", "c", "truth", *BASELINES}
    assert [means["f"], means["c"]] == pytest.approx([means["square-root"]] * 2)
    assert means["truth"] == pytest.approx(0, abs=1e-9)
    assert printed == json.loads((tmp_path / "out/results.json").read_text())
    assert printed["protocol"]["resolution"] == ["50x40"]


def test_failures_are_counted_and_spare_the_other_methods(mit_like, tmp_path):
    def hangs(inputs):
        (tmp_path / "pid").write_text(str(os.getpid()))
        time.sleep(300)

    def scribbles(inputs):
        inputs.image[:] = 0
        raise ValueError("no luck")

    faulty = {
        "Segmentation fault": lambda inputs: os.kill(os.getpid(), signal.SIGSEGV),
        "status 0": lambda inputs: sys.exit(0),
        "no result within 4 s": hangs,
        "NaN": lambda inputs: (inputs.image * np.nan, inputs.image),
        "is 50x9": lambda inputs: (inputs.image[:9], inputs.image),
        "NoneType": lambda inputs: None,
        "ValueError: no luck": scribbles,
    }
    entrants = [from_function(cause, function) for cause, function in faulty.items()]
    report = run_benchmark(mit_like("cup"), tmp_path / "out", entrants, timeout_s=4, workers=1)
    assert [each.method for each in report.failures] == list(faulty)
    assert all(each.method in each.outcome.error for each in report.failures)
    assert report.tables[0].text("NaN", 0) == "1 of 1 failed"
    assert averages(report)["square-root"].mean < 0.2
    assert not psutil.pid_exists(int((tmp_path / "pid").read_text()))


def test_a_second_run_does_only_what_is_missing_failed_or_changed(mit_like, tmp_path):
    data, calls, broken = mit_like("a", "b", "c"), tmp_path / "calls", tmp_path / "broken"
    third = images.read_image(data / "data/c/diffuse.png", linear=True)

    def counted(inputs):
        with calls.open("a") as file:
            file.write("x")
        assert not (broken.exists() and np.array_equal(inputs.image, third))
        return inputs.image, inputs.image

    def run():
        calls.write_text("")
        return run_benchmark(data, tmp_path / "out", [from_function("mine", counted)]), len(calls.read_text())

    broken.touch()
    report, count = run()
    assert count == 3
    assert report.tables[0].text("mine", 2).endswith("(1 of 3 failed)")
    assert not report.tables[0].is_best("mine", 2)
    broken.unlink()
    shutil.copy(data / "data/b/diffuse.png", data / "data/a/diffuse.png")
    report, count = run()
    cell = averages(report)["mine"]
    assert (count, cell.failed) == (2, 0)
    assert cell.low < cell.mean < cell.high
    assert run() == (report, 0)


def test_cancelling_stops_a_running_method(mit_like, tmp_path):
    marker = tmp_path / "pid"

    def waits(inputs):
        marker.write_text(f"{os.getpid()}\n")
        time.sleep(300)

    def cancel(label, done, total):
        if marker.exists() and marker.read_text():
            processes.append(psutil.Process(int(marker.read_text())))
            raise KeyboardInterrupt

    processes = []
    with pytest.raises(KeyboardInterrupt):
        run_benchmark(mit_like("cup"), tmp_path / "out", [from_function("slow", waits)], progress=cancel)
    _, alive = psutil.wait_procs(processes, timeout=5)
    assert all(process.status() == psutil.STATUS_ZOMBIE for process in alive)


def test_names_stay_text_in_every_report(mit_like, tmp_path):
    name, out = "=<b>50% & a_b#1", tmp_path / "out"
    run_benchmark(mit_like(name), out, [from_function(f"../{name}", lambda inputs: (inputs.image,) * 2)])
    page = (out / "index.html").read_text()
    assert "<b>" not in page
    assert 'src="cases/%3D%3Cb%3E50%25%20%26%20a_b%231/truth.jpg"' in page
    assert len(list((out / "cases" / name / "methods").glob("*.jpg"))) == 1 + len(BASELINES)
    assert r"=\textless{}b\textgreater{}50\% \& a\_b\#1 & " in (out / "tables.tex").read_text()
    assert next(csv.DictReader((out / "results.csv").read_text().splitlines()))["case"] == f"'{name}"


def test_damaged_data_stops_the_run_by_name(mit_like, cli, tmp_path):
    data = mit_like("cup")
    (data / "data/cup/shading.png").write_bytes(b"")
    outcome = cli("bench", data, "-o", tmp_path / "out")
    assert outcome.code == 1
    assert "cup/shading.png" in outcome.err


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--methods", "jeon"], "needs depth"),
        (["--methods", "magic"], "not a method"),
        (["--scene", "mug"], "no scene 'mug'"),
        (["--function", "mine=absent.py:f"], "Cannot load"),
        (["--function", "gray-world=math:sqrt"], "Two methods"),
        (["--command", "mine=true {image}"], "needs {output}"),
        (["--results", "nameless"], "no name"),
        (["--workers", "0"], "0 workers"),
    ],
)
def test_wrong_usage_is_refused(mit_like, cli, tmp_path, options, cause):
    outcome = cli("bench", mit_like("cup"), "-o", tmp_path / "out", *options)
    assert outcome.code == 2
    assert cause in outcome.err


def test_the_scale_of_a_layer_does_not_change_its_display_scores(tmp_path):
    generator = np.random.default_rng(0)
    for name in ("clean", "albedo", "shading"):
        images.write_image(
            tmp_path / "frame" / f"{name}.png", generator.integers(0, 256, (40, 50, 3), np.uint8)
        )
    truth = [images.read_image(tmp_path / "frame" / f"{name}.png") for name in ("albedo", "shading")]
    method = from_function("scaled", lambda inputs: (truth[0] / 1000, truth[1] * 255))
    report = run_benchmark(tmp_path / "frame", tmp_path / "out", [method])
    assert [cell.mean for cell in report.tables[0].rows["scaled"]] == pytest.approx([0] * 9, abs=1e-6)


MODEL = """
import os

class Model:
    def __init__(self):
        with open(os.path.join(os.path.dirname(__file__), "loads"), "a") as file:
            file.write("x")

    def __call__(self, inputs, *, share=0.5):
        return inputs.image ** (1 - share), inputs.image**share
"""


def test_a_model_is_loaded_once_for_each_worker(mit_like, tmp_path, monkeypatch):
    (tmp_path / "my_model.py").write_text(MODEL)
    monkeypatch.syspath_prepend(tmp_path)
    means = averages(run_benchmark(mit_like("a", "b", "c"), tmp_path / "out", ["my_model:Model"], workers=1))
    assert means["my_model:Model"].mean == pytest.approx(means["square-root"].mean)
    assert (tmp_path / "loads").read_text() == "x"


def test_an_outside_method_decomposes_a_file(mit_like, cli, tmp_path):
    (tmp_path / "model.py").write_text(MODEL)
    asked = "decompose", mit_like("a") / "data/a/diffuse.png", "-o", tmp_path / "out", "--method"
    assert cli(*asked, f"{tmp_path}/model.py:Model", "--set", "share=0").code == 0
    assert (images.read_image(tmp_path / "out/shading.tif") == 1).all()
    for address, cause in ((f"{tmp_path}/model.py:Other", "Cannot load"), ("math:sqrt", "TypeError")):
        outcome = cli(*asked, address)
        assert (outcome.code, cause in outcome.err) == (2, True)
