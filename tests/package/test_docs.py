"""The manual's examples run, and it names everything that the program offers."""

import re
import shlex
import tomllib
from pathlib import Path

import pytest
import typer

from docs import reference
from station.cli.app import app
from station.settings.schema import Settings

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def test_the_guide_runs_from_an_empty_folder_to_scores(tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    printed = ""
    for line in "".join(examples("guide.md", "sh")).splitlines():
        outcome = cli(*shlex.split(line)[1:])
        assert outcome.code == 0, (line, outcome)
        printed += outcome.out
    assert "Safe to paint" in printed
    assert (tmp_path / "published/vase/depth.tif").exists()
    assert "Focus pass" in (tmp_path / "lab/derived/vase/report.html").read_text()


def test_the_python_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec("".join(examples("python.md", "python")), names)
    assert names["result"].reflectance.shape == names["layers"].reflectance.shape


def test_the_simulators_example_runs():
    names = {}
    exec("".join(examples("simulator.md", "python")), names)
    assert names["truth"].reflectance.shape == (426, 640, 3)


def test_the_example_rigs_are_valid_settings():
    rigs = [
        Settings.model_validate(tomllib.loads(text))
        for page in ("rigs.md", "hardware.md")
        for text in examples(page, "toml")
    ]
    assert rigs[0].lighting.conditions == ("R", "G", "W", "top", "rim", "dusk")
    assert rigs[2].outlet("L02") == 23


def test_the_files_that_the_architecture_names_exist():
    named = re.findall(
        r"`((?:station|drivers|analysis|tests)/[\w/.]*)`", (ROOT / "docs/architecture.md").read_text()
    )
    assert len(named) > 20 and [name for name in named if not (ROOT / name).exists()] == []


def test_the_reference_is_up_to_date():
    assert reference.PAGE.read_text() == reference.text(), "run python -m docs.reference"


def commands(group, words=()):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, (*words, name))
        else:
            yield " ".join((*words, name)), command


def test_every_command_and_option_is_documented():
    manual, listing = "".join(page.read_text() for page in PAGES), (ROOT / "docs/commands.md").read_text()
    for name, command in commands(typer.main.get_command(app)):
        assert f"`station {name} " in listing
        for option in (parameter for parameter in command.params if parameter.param_type_name == "option"):
            assert any(flag in manual for flag in (*option.opts, *option.secondary_opts)), (name, option.opts)


def test_every_setting_is_documented():
    page = (ROOT / "docs/settings.md").read_text()
    sections = Settings(wheels={"left": {}}, lamps={"top": {}}).model_dump()
    sections |= sections.pop("wheels") | sections.pop("lamps") | {"limits": sections["truth"].pop("limits")}
    assert not [
        key for section in sections.values() for key in section if not re.search(rf"[`.]{key}`", page)
    ]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)(?:#([^)]*))?\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
            ]
