"""Conversations that the first release stored keep their labels and replies. See write_traces.py."""

import shutil
from pathlib import Path

import pytest

import workbench
from workbench.workflows.labels.browser import Browser

RUNS = ["chat", "blocks", "passages"]


@pytest.fixture(autouse=True)
def old_project(folder):
    shutil.copytree(Path(__file__).parent / "traces", folder, dirs_exist_ok=True)
    shutil.copy(folder / "workbench.sqlite", folder / "workbench.db")


@pytest.mark.parametrize("run", RUNS)
def test_each_case_has_its_label_and_its_reply(project, run):
    browser = Browser(project, project.run(run), "anna")
    entries = [browser.entry(case.row) for case, _ in workbench.results(project, run)]
    assert [entry.said for entry in entries] == ["fail"] * 3
    assert [len(browser.exchanges(entry)) for entry in entries] == [1] * 3


@pytest.mark.parametrize("run", RUNS)
def test_old_and_new_exports_hold_the_same_cases(cli, run):
    cli("export", run, "--out", "new.jsonl")
    for export in ("new.jsonl", f"{run}-export.jsonl"):
        again = cli.json("import", export)
        assert (again["run"], again["labels"]) == (run, 0)
        assert cli.json("import", export, "--db", f"{export}.db")["labels"] == 3


@pytest.mark.parametrize("source", ["chat", "chat.jsonl", "chat-export.jsonl", "blocks"])
def test_judged_again_the_calls_are_seen_and_the_labels_stay(cli, source):
    again = cli.json("run", source, "--rubric", "polite")
    assert (again["passed"], again["failed"]) == (0, 3)
    assert cli.json("calibrate", again["run"])["labelled"] == 3


def test_a_file_that_was_misread_is_read_anew(cli, project):
    again = cli.json("run", "passages.jsonl", "--rubric", "key-statement")
    contexts = {case.context for case, _ in workbench.results(project, again["run"])}
    assert (again["run"], contexts) == ("passages-2", {"It is refunded."})
    assert cli.json("calibrate", "passages")["labelled"] == 3
