import pytest

from analysis.errors import InputError
from station.api import Station
from station.settings.schema import Settings


@pytest.fixture
def path(tmp_path):
    return Station.create(tmp_path / "real").folder / "station.toml"


def test_a_new_file_holds_the_defaults(path):
    assert Station(path.parent).settings == Settings()


def test_a_file_saved_on_windows_reads_the_same_and_keeps_its_comments(path):
    path.write_bytes(
        b"\xef\xbb\xbf" + (path.read_text() + "# my own remark\n").replace("\n", "\r\n").encode()
    )
    station = Station(path.parent)
    assert station.settings == Settings()
    assert station.change_settings({"capture.frames": 5}).capture.frames == 5
    assert "# my own remark" in path.read_text()
    assert "# Frames averaged into one shot" in path.read_text()


def test_a_wrong_change_leaves_the_file_alone(path):
    before = path.read_bytes()
    with pytest.raises(InputError, match=r"capture\.frames"):
        Station(path.parent).change_settings({"capture.frames": 0})
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("frames = 10", "framse = 10", "capture.framse: no such setting"),
        ("f_number = 16.0", "f_number = 5,6", "line"),
        ("f_number = 16.0", "f_number = nan", "f_number"),
        ("# conditions = [...]", 'conditions = ["OB", "OX"]', "'OX' is not a lighting condition"),
        (", N = 4", "", "no opaque slot"),
        ("Y = 2", "Y = 1", "share a slot"),
        ('driver = "gphoto2"', 'driver = "sim"', "cannot be mixed"),
    ],
)
def test_a_wrong_setting_is_named(path, cli, old, new, words):
    path.write_text(path.read_text().replace(old, new, 1))
    outcome = cli("status", path.parent)
    assert (outcome.code, words in outcome.err) == (2, True), outcome.err


def test_simulated_frames_never_enter_a_real_dataset(path, tiny, cli):
    path.write_bytes((tiny.folder / "station.toml").read_bytes())
    assert cli("sweep", path.parent, "a", "--pass", "gray", "--yes").code == 2


def test_init_never_replaces_a_dataset(path, cli):
    before = path.read_bytes()
    assert cli("init", path.parent, "--sim").code == cli("demo", path.parent).code == 2
    assert path.read_bytes() == before
