"""What the first release stored opens whole. write_project.py tells what the files hold."""

import json
import multiprocessing
import os
import shutil
import signal
import sqlite3
from contextlib import closing
from itertools import count
from pathlib import Path
from unittest import mock

import pytest

import workbench
from workbench.store import database
from workbench.workflows.labels.browser import Browser
from workbench.workflows.rubrics.library import draft_of

FIXTURES = Path(__file__).parent / "project"
OLD_FIGURES = json.loads((FIXTURES / "figures.json").read_text(encoding="utf-8"))
TEXTS = "id, run, case_id, answer_hash, rubric, tags, input, reference, context, output, output_b"
LABELS = "id, rater, rubric, case_id, answer_hash, verdict, note, origin, blind, created, home"
KEPT = {
    "cases": TEXTS,
    "labels": LABELS,
    "judgments": "*",
    "replies": "id, key, purpose, error, model, text",
    "disputes": "rubric, case_id, answer_hash, cause, note, created",
    "rubrics": "*",
    "runs": "id, name, status, created, recipe, judge, judge_config",
}


@pytest.fixture(autouse=True)
def old_project(folder):
    shutil.copytree(FIXTURES, folder, dirs_exist_ok=True)
    shutil.copy(folder / "workbench.sqlite", folder / "workbench.db")


def rows(path, query):
    with closing(sqlite3.connect(path)) as db:
        return db.execute(query).fetchall()


def contents(path):
    return {table: rows(path, f"select {names} from {table}") for table, names in KEPT.items()}


def test_every_row_is_still_there(project):
    assert len(project.runs()) == 8
    assert contents("workbench.db") == contents("workbench.sqlite")
    assert rows("workbench.db", "pragma user_version") == [(2,)]
    assert rows("workbench.db", "pragma foreign_key_check") == []
    assert rows("workbench.db", "select name from sqlite_master where name like 'old%'") == []


def test_every_prompt_and_conversation_comes_back(project):
    query = "select r.key, i.text, data from replies r join instructions i on i.key = instructions"
    old = {key: (system, user) for key, system, user in rows("workbench.sqlite", query)}
    details = dict(rows("workbench.sqlite", "select id, coalesce(details, '{}') from cases"))
    checked = 0
    for name in ("first", "tuned", "pairs"):
        browser = Browser(project, project.run(name), "nobody")
        browser.viewer.unseal()
        browser = Browser(project, project.run(name), "nobody")
        for case, judgment in workbench.results(project, name):
            assert case.details == json.loads(details[case.row])
            calls = browser.exchanges(browser.entry(case.row))
            expected = [old[reference.partition("@")[0]] for reference in judgment.replies]
            assert [(call.instructions, call.data) for call in calls] == expected
            checked += len(calls)
    assert checked == 296


def same(new, old):
    """Whether the new figures hold all of the old ones."""
    if isinstance(old, dict):
        return all(same(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(same, new, old))
    return new == (pytest.approx(old) if isinstance(old, float) else old)


@pytest.mark.parametrize("run", ["first", "tuned", "recorded", "held", "pairs"])
def test_the_figures_are_the_same(cli, run):
    # Format 1 took the 30 held-out labels for labels on other answers.
    old = OLD_FIGURES[run] | {"outdated": 0}
    if run == "pairs":  # their intervals have another prior
        old = {name: old[name] for name in ("labelled", "compared", "agreement", "matrix")}
    assert same(cli.json("calibrate", run), old)


def test_the_figures_that_were_wrong_are_not(cli):
    partly, skips = cli.json("calibrate", "partly"), cli.json("calibrate", "skips")
    for found in (partly, skips):
        old = OLD_FIGURES[found["run"]]
        assert old["corrected_pass_rate"]["defined"]
        assert same(found, {key: old[key] for key in old if key != "corrected_pass_rate"})
    assert not partly["corrected_pass_rate"]["defined"]
    assert (skips["sample"]["drawn"], skips["sample"]["skipped"]) == (11, 1)


def test_labels_keep_their_roles(cli):
    before = Path("workbench.lock").read_text(encoding="utf-8")
    (found,) = cli.json("freeze", "tuned", "--min-kappa", 0.6)["rubrics"]
    assert (found["certifying"], found["tuning"]) == (50, 50)
    assert found["agreement"]["matrix"] == [[32, 0], [0, 18]]
    after = Path("workbench.lock").read_text(encoding="utf-8")
    assert "format = 2" in after
    assert after.partition('[rubrics."(unnamed')[2] == before.partition('[rubrics."(unnamed')[2]


def test_raters_go_on_where_they_were(project):
    ben = workbench.LabelSession(project, "tuned", "ben")
    assert (ben.done, ben.task.note) == (50, "Schwer zu sagen.")
    assert draft_of(project, "ben", project.rubric("mine")) == "# an unsaved edit"
    cara = Browser(project, project.run("tuned"), "cara")
    assert (cara.viewer.asked, cara.sealed_count) == (True, 50)
    seen = rows("workbench.sqlite", "select case_id from marks where mark = 'seen'")
    everything = [case for case, _ in workbench.results(project, "tuned")]
    assert [(case.id,) for case in everything if not cara.viewer.is_blind(case)] == seen
    anna, origins = workbench.LabelSession(project, "first", "anna"), []
    for _ in range(5):
        origins.append(anna.task.origin)
        anna.give("pass")
    assert origins == ["queue"] * 4 + ["review"]


def test_replies_are_reused_and_a_stopped_run_is_found_again(cli):
    again = cli.json("run", "support.jsonl", "--rubric", "mine", "--run", "again")
    assert (again["cases"], again["calls"]) == (140, 0)
    judge = "--judge", "openai:m", "--base-url", "http://127.0.0.1:9/v1"
    resumed = cli.json("run", "stopped.jsonl", *judge, "--batch-out", "requests.jsonl", code=4)
    assert resumed["run"] == "stopped"


@pytest.mark.parametrize("baseline", ["baseline.jsonl", "baseline.csv"])
@pytest.mark.parametrize("in_a_clone", [False, True])
def test_the_lock_and_the_baseline_are_still_good(cli, baseline, in_a_clone):
    if in_a_clone:
        os.remove("workbench.db")
    cli("run", "support.jsonl", "--rubric", "mine", "--run", "candidate")
    found = cli.json("gate", "--baseline", baseline, "--strict")
    assert (found["comparison"]["cases"], found["comparison"]["unmatched"]) == (140, 0)
    assert cli.json("recheck", baseline, "--rubric", "mine")["calls"] == 100


@pytest.mark.parametrize("target", ["recorded", "recorded.jsonl", "recorded-export.jsonl"])
def test_a_lock_on_recorded_verdicts_covers_those_and_no_others(cli, target):
    cli("gate", target, "--min-pass-rate", 0.4)
    Path("other.jsonl").write_text(Path("recorded.jsonl").read_text().replace('"a"', '"z"'))
    assert "another file of verdicts" in cli("gate", "other.jsonl", "--min-pass-rate", 0.4, code=3)


@pytest.mark.parametrize("export", ["baseline.jsonl", "baseline.csv"])
def test_an_export_brings_its_labels_and_its_sample(cli, export):
    os.remove("workbench.db")
    assert cli.json("import", export)["labels"] == 102
    found, old = cli.json("calibrate"), OLD_FIGURES["tuned"]
    assert same(found, {key: old[key] for key in ("kappa", "matrix", "corrected_pass_rate")})
    # It does not tell when its judge first ran, so every label that was compared is for tuning.
    (certificate,) = cli.json("freeze", "--min-kappa", 0.6, code=3)["rubrics"]
    assert (certificate["certifying"], certificate["tuning"]) == (0, 100)


def open_traced(trace):
    connect = sqlite3.connect

    def traced(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.execute("pragma cache_size = 1")  # so that unfinished work reaches the disk
        connection.set_trace_callback(trace)
        return connection

    with mock.patch("sqlite3.connect", traced):
        database.connect(Path("workbench.db")).close()


def open_and_die(statements):
    """Open the project, and be killed when the database begins its statement of this number."""
    numbers = count()
    open_traced(lambda _: next(numbers) == statements and os.kill(os.getpid(), signal.SIGKILL))


@pytest.mark.parametrize("progress", [0.01, 0.3, 0.9, 1])
@pytest.mark.unix
def test_a_migration_that_is_killed_loses_nothing(cli, progress):
    begun = []
    open_traced(begun.append)
    shutil.copy("workbench.sqlite", "workbench.db")
    statements = round(progress * begun.index("COMMIT"))
    process = multiprocessing.get_context("fork").Process(target=open_and_die, args=[statements])
    process.start()
    process.join()
    assert process.exitcode == -signal.SIGKILL
    assert rows("workbench.db", "pragma user_version") == [(1,)]
    assert contents("workbench.db") == contents("workbench.sqlite")
    assert same(cli.json("calibrate", "tuned"), OLD_FIGURES["tuned"])
    assert contents("workbench.db") == contents("workbench.sqlite")
