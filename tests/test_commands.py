"""What holds for every command."""

import subprocess
import sys

import pytest

from workbench.cli import main
from workbench.cli.root import SECTIONS


def test_help_leads_with_three_commands_and_lists_all(cli):
    commands = [
        line.split()[0]
        for line in cli("--help").split("Start here:")[1].split("\n\n")[0].strip().split("\n")
    ]
    assert commands == ["demo", "run", "label"]
    assert sorted(name for names in SECTIONS.values() for name in names) == sorted(main.commands)


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], {"pydantic", "numpy", "rich", "textual", "openai"}),
        (["demo"], {"textual", "openai", "scipy"}),
    ],
)
def test_a_command_loads_only_what_it_needs(arguments, unwanted):
    code = f"import sys, workbench.cli as c; c.main({arguments}, standalone_mode=False); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, encoding="utf-8", check=True
    ).stdout.split()
    assert "click" in loaded
    assert not unwanted & set(loaded)


def test_the_database_is_named_by_option_or_variable(cli, jsonl, folder, monkeypatch):
    cases = jsonl([{"reference": "four hours", "output": "Four hours."}])
    cli("run", cases, "--db", "after.db")
    cli("--db", "before.db", "run", cases)
    monkeypatch.setenv("WORKBENCH_DB", "variable.db")
    cli("run", cases)
    assert sorted(path.name for path in folder.glob("*.db")) == [
        "after.db",
        "before.db",
        "variable.db",
    ]


@pytest.mark.parametrize("command", ["calibrate", "bias", "gate", "disputes", "tune"])
def test_without_a_project_a_command_says_how_to_start_and_leaves_nothing(cli, folder, command):
    assert "workbench demo" in cli(command, code=2)
    assert cli.json(command, code=2)["exit_code"] == 2
    assert not list(folder.iterdir())


def test_the_screens_refuse_a_pipe(cli):
    assert "need a terminal" in cli(code=2)
