"""Any mixture of work, damage and kills: no good byte is lost, and an export equals one built afresh.

One file at a time is damaged. For a longer run, set STATION_TEST_RUNS and STATION_TEST_SEED.
"""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, Phase, note, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule, run_state_machine_as_test

from analysis import images
from analysis.errors import AnalysisError, FileError, InputError, QualityError
from benchmarks.simulated import capture, new_station
from station.api import Station
from tests.mishaps import COVERS, afresh, assert_honest, damage, killed_at, tree

SCENES = st.integers(0, 1)
KILLS = st.none() | st.integers(0, 40)
BOOKKEEPING = {"checksums.json", "backups.json", ".lock"}
KINDS = [
    "lab/scenes/*/*/take-*/*/*.dng",
    "lab/scenes/*/*/take-*/*/*.json",
    "lab/scenes/*/*/take-*/plan.json",
    "lab/scenes/*/*.*",
    "lab/setups/*/*.json",
    "lab/[bcd]*.json",
    "lab/station.toml",
    "lab/derived/*/*.*",
    "lab/derived/*/*/*.*",
    "copy/scenes/*/*/take-*/**/*.*",
    "copy/scenes/*/*.*",
    "copy/[cd]*.json",
    "copy/station.toml",
    "out/*/**/*.*",
    "out/manifest.json",
]
DAMAGE = {
    "kind": st.sampled_from(KINDS),
    "which": st.integers(0, 999),
    "how": st.sampled_from(["flip", "cut", "empty", "delete"]),
    "permille": st.sampled_from(range(0, 990, 7)),
}


@dataclass
class Wound:
    name: str
    good: bytes
    times_ns: tuple[int, int]
    bad: str | None

    def is_open(self, root):
        return (root / self.name).parent.exists() and tree(root).get(self.name) == self.bad

    def undo(self, path):
        path.write_bytes(self.good)
        os.utime(path, ns=self.times_ns)


def is_precious(name):
    """Of what is in the dataset or its copy, all that cannot be made again."""
    path = Path(name)
    made = path.parts[0] == "out" or "derived" in path.parts or path.suffix == ".partial"
    return not made and path.name not in BOOKKEEPING and not path.name.startswith("simulator.json")


class Campaign(RuleBasedStateMachine):
    def __init__(self, start, scratch):
        super().__init__()
        self.root, self.scratch = scratch / "world", scratch
        shutil.rmtree(self.root, ignore_errors=True)
        shutil.copytree(start, self.root)
        self.lab, self.copy, self.out = (self.root / name for name in ("lab", "copy", "out"))
        self.wound, self.bad = None, set()

    def name(self, scene):
        return sorted(path.name for path in (self.lab / "scenes").iterdir())[scene]

    def precious(self):
        return {name: sha for name, sha in tree(self.root).items() if sha and is_precious(name)}

    def run(self, kill, work, allowed=()):
        """Whether it ran to its end. With nothing damaged, only the allowed errors may stop it."""
        before, done = self.precious(), False
        logs = {path: path.read_bytes() for path in self.root.glob("*/*.log")}
        with killed_at(10**9 if kill is None else kill):
            try:
                work(Station(self.lab))
                done = True
            except AnalysisError as error:
                note(f"refused: {error}")
                assert self.wound or isinstance(error, allowed), error
        after = self.precious()
        assert all(path.read_bytes().startswith(text) for path, text in logs.items())
        kept = {(name.split("/")[0], sha) for name, sha in after.items()}
        for name, sha in before.items():
            grows = name.endswith(".log") or (
                name.startswith("lab/") and name.endswith(("scene.json", "history.json"))
            )
            assert sha in self.bad or grows or (name.split("/")[0], sha) in kept, f"{name} is lost"
            assert sha in self.bad or after.get(name) not in self.bad, (
                f"{name} was replaced by a damaged file"
            )
        if self.wound and not self.wound.is_open(self.root):
            self.wound = None
        if not self.wound:
            assert Station(self.lab).verify().problems == []
        return done

    @rule(
        scene=SCENES, pass_=st.sampled_from(["gray", "color", "specular"]), retake=st.booleans(), kill=KILLS
    )
    def sweep(self, scene, pass_, retake, kill):
        def work(station):
            station.sweep(self.name(scene), pass_, retake=retake, yes=True, check=False)

        self.run(kill, work, (InputError, QualityError))

    @rule(
        scene=SCENES,
        take=st.sampled_from([None, "color/take-01", "color/take-02", "specular/take-01"]),
        kill=KILLS,
    )
    def abandon_or_take_up(self, scene, take, kill):
        def work(station):
            record = station.dataset.scene(self.name(scene)).record
            gone = [f"{pass_}/{name}" for pass_, names in record.abandoned_takes.items() for name in names]
            station.abandon(
                self.name(scene), take=take, undo=take in gone if take else bool(record.abandoned_utc)
            )

        self.run(kill, work, InputError)

    @precondition(lambda self: not self.wound)
    @rule(scene=SCENES, side=st.integers(20, 40))
    def draw_mask(self, scene, side):
        mask = np.zeros((64, 96), bool)
        mask[10 : 10 + side, 20:70] = True
        images.write_mask(self.lab / "scenes" / self.name(scene) / "objects.png", mask)

    @precondition(lambda self: not self.wound)
    @rule(scene=SCENES, name=st.sampled_from(["vase", "toys", "jug"]), kill=KILLS)
    def rename(self, scene, name, kill):
        self.run(kill, lambda station: station.rename(self.name(scene), name), InputError)

    @rule(kill=KILLS)
    def back_up(self, kill):
        if self.run(kill, lambda station: station.backup(self.copy)):
            assert Station(self.copy).verify().problems == []
            held = self.precious()
            for name, sha in held.items():
                if name.startswith("lab/") and "/replaced/" not in name and sha not in self.bad:
                    assert held.get(name.replace("lab/", "copy/", 1)) == sha, f"{name} is not backed up"

    @rule(kill=KILLS)
    def restore(self, kill):
        self.run(kill, lambda station: station.restore(self.copy))

    @rule(kill=KILLS)
    def build_truth(self, kill):
        self.run(kill, lambda station: station.truth(), (InputError, QualityError))

    @rule(kill=KILLS)
    def export(self, kill):
        done = self.run(kill, lambda station: station.export(self.out), (InputError, QualityError))
        if not (self.wound and self.wound.name.startswith("out/")):
            assert_honest(self.out)
        if done:
            assert {name for name in tree(self.out) if name.endswith(".partial")} == set()
            assert tree(self.out) == self.afresh()
        elif kill is None and not self.wound:
            with pytest.raises((InputError, QualityError)):
                afresh(Station(self.lab), self.scratch / "afresh")

    def afresh(self):
        """From the dataset as it would be without its damage."""
        twin = self.scratch / "twin"
        shutil.rmtree(twin, ignore_errors=True)
        shutil.copytree(self.lab, twin)
        if self.wound and self.wound.name.startswith("lab/"):
            self.wound.undo(twin / self.wound.name.removeprefix("lab/"))
        try:
            return afresh(Station(twin), self.scratch / "afresh")
        except InputError:  # no scene is left
            return {name: sha for name, sha in tree(self.out).items() if name in COVERS}

    @rule(**DAMAGE)
    def damage_a_file(self, kind, which, how, permille):
        self.mend()
        names = (path.relative_to(self.root).as_posix() for path in self.root.glob(kind) if path.is_file())
        if not (names := sorted(name for name in names if ".partial" not in name)):
            return
        name = names[which % len(names)]
        note(f"damaged: {name}")
        path, status = self.root / name, (self.root / name).stat()
        good = path.read_bytes()
        damage(path, how, permille / 1000)
        self.wound = Wound(name, good, (status.st_atime_ns, status.st_mtime_ns), tree(self.root).get(name))
        if (
            path.name == "station.toml"
            and how == "cut"
            and b"\n" in good[max(path.stat().st_size - 1, 0) :][:2]
        ):
            self.wound = self.wound.undo(path)  # cut at the end of a line, it cannot be told from an edit
        else:
            self.bad |= {self.wound.bad} - {None}

    @rule(kill=KILLS, then=st.sampled_from(["export", "back_up", "restore"]), **DAMAGE)
    def damage_and_go_on(self, kill, then, **harm):
        """Hypothesis leaves rules out of a run at random, which would make this pair rare."""
        self.damage_a_file(**harm)
        getattr(self, then)(kill)

    def mend(self):
        """The station mends whatever has a good copy. The rest is put back by hand."""
        if not (wound := self.wound):
            return
        side, _, inner = wound.name.partition("/")
        other = {"lab": self.copy, "copy": self.lab}.get(side)
        if (
            is_precious(wound.name)
            and (other / inner).is_file()
            and (other / inner).read_bytes() == wound.good
        ):
            if inner == "dataset.json" and side == "lab" and not opens(self.lab):
                wound.undo(self.root / wound.name)
            self.restore(None) if side == "lab" else self.back_up(None)
            assert (self.root / wound.name).read_bytes() == wound.good, f"{wound.name} was not mended"
        elif is_precious(wound.name) or Path(inner).name in BOOKKEEPING or side == "out":
            wound.undo(self.root / wound.name)
        self.wound = None

    def teardown(self):
        self.mend()
        self.back_up(None)
        self.export(None)


def opens(folder):
    try:
        return bool(Station(folder))
    except (FileError, InputError):
        return False


@pytest.mark.timeout(0 if "STATION_TEST_RUNS" in os.environ else 300)
def test_no_good_byte_is_lost_and_an_export_equals_one_built_afresh(tmp_path):
    quick = {
        "capture_frames": 2,
        "capture_dark_frames": 1,
        "depth_driver": "none",
        "specular_conditions": ["W1W2"],
    }
    station = new_station(tmp_path / "world/lab", 96, capture_conditions=["W1W2"], **quick)
    capture(station, "vase", ("gray", "color"))
    capture(station, "toys", ("gray",))
    station.backup(tmp_path / "world/copy")
    station.export(tmp_path / "world/out")
    start = (tmp_path / "world").rename(tmp_path / "start")
    run_state_machine_as_test(
        seed(int(os.environ.get("STATION_TEST_SEED", 0)))(lambda: Campaign(start, tmp_path)),
        settings=settings(
            max_examples=int(os.environ.get("STATION_TEST_RUNS", 10)),
            stateful_step_count=15,
            phases=[Phase.generate],
            report_multiple_bugs=False,
            suppress_health_check=list(HealthCheck),
        ),
    )
