"""Only the command line speaks of commands and flags. Everything else refers to them as data."""

import ast
import json
import pickle
import pkgutil
import re
from pathlib import Path

import pytest
import typer
from pydantic import TypeAdapter

from analysis.errors import QualityError
from analysis.quality.findings import Finding, Subject, then_retake, with_retakes
from analysis.remedies import Argument, Task, Text
from analysis.stored_text import TextStoredAsWords
from drivers.errors import DeviceError, DeviceSetting
from station.cli.app import app
from station.cli.words import command_of, wording, words
from station.gui.words import plain
from station.messages import remedy_of

ROOT = Path(__file__).parents[2]
SOURCES = [path for package in ("analysis", "drivers", "station") for path in (ROOT / package).rglob("*.py")]


def commands(group=None, before=()):
    group = group or typer.main.get_command(app)
    for name, command in group.commands.items():
        yield " ".join((*before, name)), command
        if hasattr(command, "commands"):
            yield from commands(command, (*before, name))


COMMANDS = dict(commands())
FLAGS = {
    flag for command in COMMANDS.values() for param in command.params for flag in param.opts if "--" in flag
}
NAMED = re.compile(rf"`station |\bstation ({'|'.join(COMMANDS)})\b|(?<![\w-])({'|'.join(FLAGS)})(?![\w-])")


def messages(source):
    """Its strings, without the docstrings."""
    nodes = list(ast.walk(ast.parse(source)))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    return [
        node
        for node in nodes
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in docstrings
    ]


def test_no_command_or_flag_is_named_outside_the_command_line():
    named = [
        f"{path.relative_to(ROOT)}:{node.lineno}: {node.value}"
        for path in SOURCES
        if not path.is_relative_to(ROOT / "station/cli")
        for node in messages(path.read_text())
        if NAMED.search(node.value)
    ]
    assert not named, "\n".join(named)


@pytest.mark.parametrize(
    ("source", "named"),
    [
        ('raise E(f"{x}. Give --retake.")', True),
        ('A = ("See", " `station " + name)', True),
        ('"""Gives --retake."""\nA = "the station left it, at 3--4 mm"', False),
    ],
)
def test_the_search_sees_messages_alone(source, named):
    assert any(NAMED.search(node.value) for node in messages(source)) == named


@pytest.mark.parametrize("task", Task)
def test_a_task_names_what_exists_on_the_command_line_and_in_python(task):
    typed = command_of(task).split(" | ")[0].split()
    command = COMMANDS[" ".join(word for word in typed if word[0] != "-")]
    assert {word for word in typed if word[0] == "-"} <= {
        flag for each in command.params for flag in each.opts
    }
    name = task.value.partition("(")[0]
    assert callable(pkgutil.resolve_name(name.replace("Station.", "station.api:Station.")))


def test_every_argument_that_a_message_names_has_a_flag():
    sources = (path.read_text() for path in SOURCES)
    names = {name for source in sources for name in re.findall(r'\bArgument\(\s*"(\w+)"', source)}
    assert len(names) > 5
    assert {wording(Argument(name)) for name in names} <= FLAGS


def test_each_face_words_a_stored_finding_in_its_own_way():
    TypeAdapter(TextStoredAsWords)  # which must not change how others are stored
    found = Subject("drift", "color", ("OB",)).found("fail", "It drifted.", then_retake("Let it warm up"))
    stored = Finding.model_validate_json(with_retakes([found])[0].model_dump_json())
    remedy = pickle.loads(pickle.dumps(QualityError("Failed.", stored.remedy))).remedy
    assert words(remedy) == "Let it warm up, then sweep the color pass with --retake --conditions OB."
    assert plain(remedy) == "Let it warm up, then retake OB in the color pass."
    assert json.loads(json.dumps(remedy)).endswith("pass with `retake=True, conditions=['OB']`.")


def test_a_device_s_remedy_reaches_each_face():
    error = DeviceError("Camera", "It is on MF.", ("Set ", DeviceSetting("camera.focus", "hand"), "."))
    assert error.remedy == "Set `camera.focus` to 'hand'."
    assert words(remedy_of(error)) == 'Set `focus = "hand"` under [camera] in station.toml.'
    assert plain(remedy_of(error)) == "Set Camera > Focus to By hand on the Rig screen."


def test_a_user_s_text_is_never_reworded():
    message = "The scene `station status` --retake {again} " + Text("needs ", Task.BACKUP)
    assert plain(message).startswith("The scene `station status` --retake {again} needs Back up")
