import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

import psutil
import pytest

from analysis.benchmark.entrants import from_function
from analysis.benchmark.run import run_benchmark
from analysis.errors import FileError, InputError
from analysis.workers import cluster as dask
from analysis.workers.pool import open_pool
from benchmarks.simulated import capture

UNGUARDED = """
import threading
from functools import partial
from analysis.workers.pool import open_pool

def work():
    with open_pool(workers=1) as submit:
        print(submit(lambda own: own().call(partial(int, "11", base=8), 100)).result())

thread = threading.Thread(target=work)
thread.start()
thread.join()
"""


def test_workers_start_from_a_thread_of_an_unguarded_script_beside_a_users_modules(tmp_path):
    for name in ("analysis", "drivers", "random"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('the wrong module')")
    (tmp_path / "script.py").write_text(UNGUARDED)
    done = subprocess.run([sys.executable, "-P", "script.py"], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout == "9\n", done.stderr


def test_workers_end_when_their_parent_is_killed(tmp_path):
    script = (
        "import os; from analysis.workers.process import Worker\n"
        "print((worker := Worker([], {})).call(os.getpid, 100), flush=True); os.kill(os.getpid(), 9)"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, env=os.environ | {"TMPDIR": tmp_path}
    )
    assert done.returncode == -9
    assert_ends(int(done.stdout))


def test_a_worker_that_died_while_idle_is_replaced():
    with open_pool(workers=1) as submit:
        ask = partial(submit, lambda own: own().call(os.getpid, 100))
        first = ask().result()
        assert ask().result() == first
        os.kill(first, signal.SIGKILL)
        assert_ends(first)
        second = ask().result()
        assert second != first
    assert not psutil.pid_exists(second)


def assert_ends(pid):
    deadline = time.monotonic() + 20
    with suppress(psutil.NoSuchProcess):
        while psutil.Process(pid).status() != psutil.STATUS_ZOMBIE or psutil.Process(pid).num_threads() > 1:
            assert time.monotonic() < deadline
            time.sleep(0.05)


def test_a_scheduler_that_does_not_answer_is_named(monkeypatch):
    monkeypatch.setattr(dask, "CONNECT_TIMEOUT_S", 0.3)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(InputError, match=f"Cannot reach .* {address}"), dask.open_cluster(address):
            pass


@pytest.fixture
def cluster(tmp_path):
    """A scheduler's address, its two worker processes, and its own."""
    with ExitStack() as stack:

        def start(*arguments):
            command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1", "--no-dashboard"]
            command += ["--dashboard-address", "127.0.0.1:0", "--scheduler-file", contact]
            process = stack.enter_context(subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
            return process

        contact = tmp_path / "scheduler.json"
        scheduler = start("scheduler", "--port", "0")
        workers = [start("worker", "--nthreads", "1", "--no-nanny") for _ in range(2)]
        while not (contact.exists() and contact.read_text().endswith("}")):
            assert scheduler.poll() is None
            time.sleep(0.1)
        yield json.loads(contact.read_text())["address"], workers, scheduler


def test_a_cluster_that_loses_a_worker_gives_the_same_results(cluster, mit_like, tmp_path, monkeypatch):
    monkeypatch.setattr(dask, "CONNECT_TIMEOUT_S", 120)
    (address, workers, _), data, gate = cluster, mit_like("a", "b", "c"), tmp_path / "gate"

    def held(inputs):
        (tmp_path / f"busy.{os.getppid()}").write_text(str(os.getpid()))
        while not gate.exists():
            time.sleep(0.05)
        return inputs.image**0.3, inputs.image**0.7

    def kill_a_busy_worker(label, done, total):
        busy = [worker for worker in workers if (tmp_path / f"busy.{worker.pid}").exists()]
        if busy and not gate.exists():
            busy[0].kill()
            busy[0].wait()
            gate.touch()

    methods = [from_function("held", held)]
    remote = run_benchmark(data, tmp_path / "remote", methods, scheduler=address, progress=kill_a_busy_worker)
    assert sorted(worker.poll() is None for worker in workers) == [False, True]
    assert not remote.failures
    for pid in filter(None, map(Path.read_text, tmp_path.glob("busy.*"))):
        assert_ends(int(pid))
    assert remote.tables == run_benchmark(data, tmp_path / "local", methods).tables


@pytest.mark.parametrize("lost", ["worker", "scheduler"])
def test_the_jobs_of_a_lost_cluster_fail_by_name(cluster, monkeypatch, capfd, lost):
    monkeypatch.setattr(dask, "CONNECT_TIMEOUT_S", 120)
    address, workers, scheduler = cluster
    with pytest.raises(FileError, match=f"cluster at {address} .*(worker|scheduler)"):  # noqa: SIM117
        with dask.open_cluster(address) as executor:
            assert executor.submit(int, "11", base=8).result() == 9
            job = executor.submit(time.sleep, 200)
            monkeypatch.setattr(dask, "PATIENCE_S", 1.0)
            for process in workers if lost == "worker" else [scheduler]:
                process.kill()
            job.result()
    assert "Traceback" not in capfd.readouterr().err


def test_truth_on_a_cluster_equals_truth_built_here(cluster, tiny, cli, tmp_path, monkeypatch):
    monkeypatch.setattr(dask, "CONNECT_TIMEOUT_S", 120)
    for scene in ("a", "b"):
        capture(tiny, scene, ("gray", "color"))
    here = shutil.copytree(tiny.folder, tmp_path / "here")
    monkeypatch.chdir(here)  # not the workers' folder, so a relative path must not reach them
    remote = cli("truth", os.path.relpath(tiny.folder), "--scheduler", cluster[0])
    assert (remote.code, cli("truth", here).code) == (0, 0), remote.err
    layers = [
        {path.relative_to(folder): path.read_bytes() for path in folder.glob("derived/**/*.npz")}
        for folder in (here, tiny.folder)
    ]
    assert layers[0] and layers[0] == layers[1]
