"""The product as it is installed, away from the checkout."""

import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

from station.version import __version__

ROOT = Path(__file__).parents[2]


def run(*command, cwd=None):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_wheel_holds_everything_and_runs_beside_a_user_s_own_modules(tmp_path, monkeypatch):
    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT)
    [wheel] = tmp_path.glob("*.whl")
    packed = set(zipfile.ZipFile(wheel).namelist())
    sources = (path for name in ("station", "drivers", "analysis") for path in (ROOT / name).rglob("*.*"))
    assert {str(path.relative_to(ROOT)) for path in sources if "__pycache__" not in path.parts} <= packed

    # The dependencies are borrowed from this environment, whose link to the checkout is not.
    venv.create(tmp_path / "env")
    [packages] = tmp_path.glob("env/lib/python*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    run(
        sys.executable,
        "-m",
        "pip",
        "--python",
        tmp_path / "env",
        "install",
        "--no-deps",
        "--no-index",
        "--ignore-installed",
        wheel,
    )
    work, station = tmp_path / "work", tmp_path / "env/bin/station"
    work.mkdir()
    for name in ("analysis", "drivers"):
        (work / f"{name}.py").write_text("raise SystemExit('the wrong module was imported')")
    monkeypatch.delenv("PYTHONPATH", raising=False)
    assert str(packages) in run(
        tmp_path / "env/bin/python", "-P", "-c", "import analysis; print(analysis.__file__)", cwd=work
    )
    assert __version__ in run(station, "--version", cwd=work)
    assert "04b0" in run(station, "doctor", "--udev-rules", cwd=work)
    assert "report.html" in run(station, "demo", "first", cwd=work)
    assert "report.html" in run(station, "demo", "first", cwd=work)
    run(station, "init", "wired", "--sim", "--wire", cwd=work)
    run(
        station,
        "sweep",
        "wired",
        "a",
        "--pass",
        "gray",
        "--conditions",
        "OB",
        "--frames",
        1,
        "--yes",
        cwd=work,
    )


def loaded_by(code):
    return set(run(sys.executable, "-c", f"{code}\nimport sys; print(*sys.modules)").split())


def test_analysis_loads_no_qt_and_no_hardware_library():
    every_module = (
        "import analysis, importlib, pkgutil\n"
        "for module in pkgutil.walk_packages(analysis.__path__, 'analysis.'):\n"
        "    module.name.endswith('__main__') or importlib.import_module(module.name)"
    )
    loaded = loaded_by(every_module)
    assert "analysis.truth.build" in loaded
    assert not loaded & {"PySide6", "pyqtgraph", "gphoto2", "serial", "pylibfreenect2", "station", "drivers"}


def test_the_status_loads_no_numpy(tiny):
    calls = f"from station.api import Station; s = Station({str(tiny.folder)!r}); s.status(); s.scenes_without_depth()"
    assert "numpy" not in loaded_by(calls)


def test_the_help_loads_no_heavy_library():
    assert not loaded_by("import station.cli.app") & {"numpy", "pydantic", "cv2", "PySide6", "gphoto2"}
