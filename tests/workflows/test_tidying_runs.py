"""Listing, renaming and deleting runs; the space that they take; errors that are asked again."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import workbench
from workbench.workflows.labels.browser import Browser

asked, crashing = [], set()


def app(question):
    asked.append(question)
    if question in crashing:
        raise ValueError("no answer")
    return "good red blue"


def megabytes(project):
    project.close()
    return sum(path.stat().st_size for path in Path().glob("workbench.db*")) / 1e6


def long_case(number, shape):
    text = f"word{number:04} four hours " * 1000
    case = {"id": number, "input": f"q{number}", "reference": "four hours", "output": "four hours"}
    if shape == "conversation":
        turns = [{"role": "system", "content": text}, {"role": "user", "content": f"q{number}"}]
        return case | {"input": turns}
    return case | {shape: text}


@pytest.mark.parametrize("shape", ["context", "conversation", "output", "other column"])
def test_text_is_stored_once_and_its_space_comes_back(cli, jsonl, project, shape):
    """A tenth of 5,000 cases of 20 KB, so at most 13 MB and then half a megabyte a run."""
    file = jsonl(long_case(number, shape) for number in range(500))
    cli("run", file, "--run", "v1")
    first = megabytes(project)
    cli("run", file, "--run", "v2", "--judge", "fake:seed=2")
    assert 10 < first <= 13
    assert megabytes(project) - first <= 0.5
    cli("runs", "delete", "v1", "--yes")
    assert megabytes(project) > 10
    assert cli.json("runs", "delete", "v2", "--yes")["freed_bytes"] > 10e6
    assert megabytes(project) < 0.5


def test_list_and_rename(cli, cases):
    assert "no run yet" in cli("runs")
    cli("run", cases(9), "--run", "one")
    cli("import", cases(6), "--run", "two")
    assert "already" in cli("runs", "rename", "one", "two", code=2)
    assert "needs a name" in cli("runs", "rename", "one", " ", code=2)
    cli("runs", "rename", "one", "eins")
    listed = [(run["name"], run["cases"], run["status"]) for run in cli.json("runs")["runs"]]
    assert listed == [("two", 6, "unjudged"), ("eins", 9, "done")]
    assert "67%" in cli("runs")


def test_deleting_asks_first(cli, cases, project):
    cli("run", cases(9))
    assert "--yes" in cli("runs", "delete", "cases", code=2)
    assert len(project.runs()) == 1


def test_deleting_keeps_labels_samples_and_what_was_read(cli, cases, label, guide, project):
    cli("run", cases(wordy=20))
    label(50)
    before = cli.json("calibrate")
    cli("runs", "delete", "cases", "--yes")
    assert project.runs() == []
    cli("run", "cases.jsonl")
    assert cli.json("calibrate") == before
    cli("runs", "delete", "cases", "--yes")
    guide("Ignore length.")
    cli("run", "cases.jsonl")
    assert cli.json("freeze", "--min-kappa", 0.4, code=3)["rubrics"][0]["tuning"] == 50


def test_deleting_leaves_other_runs_whole_and_nothing_dangling(cli, cases, label, project):
    cli("run", cases(30, reference="A long text. " * 20), "--run", "first")
    label(3)
    assert cli.json("run", "first", "--run", "second")["calls"] == 0
    cli("runs", "delete", "first", "--yes")
    assert workbench.LabelSession(project).done == 3
    Browser(project, project.run(), "me").viewer.unseal()
    browser = Browser(project, project.run(), "me")
    for case, _ in workbench.results(project):
        (call,) = browser.exchanges(browser.entry(case.row))
        assert case.reference in call.data
    assert cli.json("run", "second", "--run", "third")["calls"] == 0
    assert project.db.execute("pragma foreign_key_check").fetchall() == []
    for name in ("second", "third"):
        cli("runs", "delete", name, "--yes")
    for table in ("texts", "replies", "run_cases", "judgments", "goals"):
        assert project.db[table].count == 0


def test_a_run_that_is_being_worked_on_is_not_deleted(cli, cases, project):
    cli("run", cases(9))
    with project.working_on(project.run()):
        assert "Another command" in cli("runs", "delete", "cases", "--yes", code=2)


@pytest.mark.parametrize("own", ["run", "lock"])
def test_the_demo_joins_a_project_only_when_asked_and_leaves_it_again(cli, cases, project, own):
    cli("run", cases(labelled=True), "--run", "mine")
    cli("freeze", "--min-kappa", 0.4)
    lock = Path("workbench.lock").read_text()
    if own == "lock":
        cli("runs", "delete", "mine", "--yes")
    labels = project.db["labels"].count
    before = [run.name for run in project.runs()]
    assert "--yes" in cli("demo", code=2)
    assert "--yes" in cli("demo", "--reset", code=2)
    cli("demo", "--yes", "--labelled")
    assert len(cli.json("demo", "--remove")["removed"]) == 6
    assert [run.name for run in project.runs()] == before
    assert (project.db["labels"].count, Path("workbench.lock").read_text()) == (labels, lock)


def answer(question):
    return "My own answer."


def test_a_reset_of_the_demo_keeps_ones_own_app_and_its_labels(cli, label):
    cli("demo", "--json")
    cli("run", "support", "--app", f"py:{__name__}:answer", "--run", "mine")
    label(30, "mine")
    cli("demo", "--reset", "--yes", "--json")
    assert cli.json("calibrate", "mine")["labelled"] == 30


def test_the_answer_key_serves_the_demos_runs_that_are_left(cli):
    cli("demo", "--json")
    cli("runs", "delete", "pairs", "--yes")
    cli("demo", "--labelled", "--json")
    assert cli.json("calibrate", "support")["labelled"] == 160


@pytest.mark.parametrize(
    "command",
    [
        "gate --min-pass-rate 0.9 --min-pass-rate 0.1",
        "run cases.jsonl --judge fake --judge fake:fair",
        "run cases.jsonl --fresh --fresh",
        "import cases.jsonl --map output=a --map output=b",
        "rubric new x --like safety --like grounded",
        "runs delete x --yes --yes",
        "--db a.db --db b.db runs",
        "--db a.db runs --db b.db",
        "fake-server --port 0 --port 0",
    ],
)
def test_an_option_given_twice_is_an_error(cli, command):
    assert "is given twice" in cli(*command.split(), code=2)


def test_a_repeatable_option_may_be(cli, cases):
    cli("run", cases(9))
    found = cli.json("bias", "--probe", "length", "--probe", "style")
    assert found["length"] and found["style"]


@pytest.mark.parametrize(("errors", "code"), [(5, 0), (6, 4)])
def test_a_run_of_mostly_errors_exits_4_and_only_they_are_asked_again(cli, cases, errors, code):
    crashing.update(f"question {n}" for n in range(errors))
    assert cli.json("run", cases(10), "--app", f"py:{__name__}:app", code=code)["errors"] == errors
    asked.clear()
    expected = sorted(crashing)
    crashing.clear()
    again = cli.json("run", "cases")
    assert (again["run"], again["passed"], sorted(asked)) == ("cases", 10, expected)


@pytest.mark.unix
def test_an_app_that_has_changed_is_not_mixed_into_its_old_run(cli, cases):
    Path("app.sh").write_text('[ "$(cat)" = "question 1" ] && exit 1; echo red blue')
    cli("run", cases(4), "--app", "cmd:sh app.sh")
    Path("app.sh").write_text("echo red blue")
    found = cli.json("run", "cases")
    assert (found["errors"], found["status"]) == (1, "done")
    assert "has changed" in found["notes"][0]


@pytest.mark.parametrize(
    "command",
    [
        "calibrate",
        "bias",
        "runs",
        "compare baseline.jsonl cases",
        "gate cases --baseline baseline.jsonl --uncalibrated",
        "export --out again.jsonl",
    ],
)
def test_looking_takes_no_write_lock(cli, cases, label, monkeypatch, command):
    cli("run", cases(wordy=10))
    label(20, show_meter=False)
    cli("export", "--out", "baseline.jsonl")
    monkeypatch.setattr("workbench.store.database.LOCK_SECONDS", 0)
    with closing(sqlite3.connect("workbench.db")) as writer:
        writer.execute("begin immediate")
        assert "held by another program" in cli("disputes", code=2)
        cli(*command.split())
