"""Which labels test a judge, and what else `freeze` holds against it."""

import json
import tomllib
from pathlib import Path

import pytest
from tricky_cases import FAIR, RIGHT, TRICKY, account, rows, show_everything, truth

import workbench
from workbench.workflows.labels.browser import Query
from workbench.workflows.measure.overview import details_of


@pytest.fixture
def tuned(cli, cases, guide):
    """The disputes of a labelled file were read, and the rubric was edited to suit them."""
    cli("run", cases(wordy=20, labelled=True))
    cli("disputes")
    guide("Ignore length.")


@pytest.mark.parametrize("disguise", ["rubric name", "id", "reference", "rater", "export"])
def test_tuning_labels_stay_so_in_any_disguise(cli, cases, project, tuned, freeze, disguise):
    cli("rubric", "new", "copy", "--like", "key-statement")
    cli("export", "--out", "export.jsonl")
    commands = {
        "rubric name": ("cases.jsonl", "--rubric", "copy"),
        "id": ("cases.jsonl", "--map", "id=-"),
        "reference": (cases(wordy=20, labelled=True, name="new.jsonl", reference="red blue"),),
        "rater": ("cases.jsonl", "--map", "label_ben=label"),
        "export": ("export.jsonl",),
    }
    if disguise == "export":
        project.close()
        for path in Path().glob("workbench.db*"):
            path.unlink()
    cli("run", *commands[disguise])
    assert cli.json("calibrate")["kappa"]["value"] == 1
    assert account(freeze(3)) == {"drawn": 120, "tuning": 120}


def test_in_a_new_database_lock_and_gate_say_that_labels_came_from_a_file(cli, tuned, freeze):
    cli("--db", "new.db", "run", "cases.jsonl")
    freeze(0, "--db", "new.db")
    entry = tomllib.loads(Path("workbench.lock").read_text())["rubrics"]["key-statement"]
    assert entry["labels_from_file"] == 120
    assert "120 of them came from a file" in cli("--db", "new.db", "gate", "--min-pass-rate", 0.5)


def test_an_export_tells_that_its_judge_is_older_than_its_labels(cli, cases, label, freeze):
    cli("run", cases())
    label(50)
    assert freeze(0)["assumed_blind"] == 0
    cli("export", "--out", "export.csv")
    cli("--db", "new.db", "import", "export.csv")
    assert freeze(0, "--db", "new.db")["assumed_blind"] == 50


def test_labels_that_were_corrected_after_reading_the_disputes_do_not_help(cli, jsonl, freeze):
    cli("run", jsonl(rows(100, labelled=True)), *FAIR)
    disputed = cli.json("disputes")["disputes"]
    cli(
        "import",
        jsonl(({"id": d["case"], "label": "pass"} for d in disputed), "fixed.jsonl"),
        "--rater",
        "imported",
    )
    assert cli.json("calibrate")["kappa"]["value"] == 1
    assert freeze(1)["agreement"]["kappa"]["value"] == pytest.approx(0.4)


def test_cases_that_were_picked_for_tuning_do_not_leave_the_sample(
    cli, jsonl, project, label, freeze
):
    cli("run", jsonl(rows(300)))
    tricky = [case.row for case, _ in workbench.results(project) if case.output == TRICKY]
    label(len(tricky), truth=truth, rows=tricky)
    cli("disputes")
    cli("run", "cases", *FAIR)
    label(100, truth=truth)
    found = freeze(1)
    assert (found["agreement"]["agreement"], found["obstacle"]) == (1, "other_labels")


@pytest.mark.parametrize("look", ["overview", "verdicts", "disputed", "compare", "gate", "meter"])
def test_which_looks_make_tuning_labels(cli, cases, project, label, guide, freeze, look):
    cli("run", cases(wordy=20), "--run", "old")
    labelled = label(50, rater="anna", show_meter=False)
    browser = show_everything(project, "ben")
    expected = {"overview": 0, "verdicts": 7}.get(look, 50)
    if look == "overview":
        details_of(project, project.run(), "ben")
    elif look == "verdicts":
        entries = [browser.entry(row) for row in browser.rows(Query())]
        browser.note_seen([entry for entry in entries if entry.case.id not in labelled[7:]])
    elif look == "disputed":
        browser.rows(Query("disputed"))
    elif look == "meter":
        workbench.LabelSession(project, rater="anna").meter()
    else:
        cli("run", cases(wordy=20, broken=30), "--run", "new")
        expected = sum(flip.case in labelled for flip in flips_elsewhere(project))
        options = ("old", "new") if look == "compare" else ("new", "--baseline", "old")
        cli(look, *options, code=0 if look == "compare" else 3)
        assert expected > 5
    guide("Ignore length.")
    cli("run", "old")
    found = freeze(3 if expected else 0)
    assert (found["tuning"], found["certifying"]) == (expected, 50 - expected)


def flips_elsewhere(project):
    """The flips between the runs old and new, seen without the project's knowledge."""
    files = [workbench.export(project, f"{name}.jsonl", name).out for name in ("old", "new")]
    return workbench.compare(project, *files).flips


def test_an_undo_after_a_break_is_not_blind(cli, jsonl, project, label, freeze):
    """In between, a total could have told whether the last label agrees."""
    cli("run", jsonl(rows(100, tricky=0)), *FAIR)
    label(49, truth=truth, show_meter=False)
    label(1, truth=lambda case: "fail" if case.output == RIGHT else "pass", show_meter=False)
    workbench.LabelSession(project, show_meter=False).undo()
    label(1, truth=truth, show_meter=False)
    assert freeze(0, bar=0.5)["agreement"]["agreement"] == 49 / 50


def judge_of_goodness(case):
    return "good" in case["output"]


@pytest.mark.parametrize("asked_first", ["no rubric", "another rubric", "an export's rubric"])
def test_labels_answer_no_other_question_unless_the_user_says_so(
    cli, cases, label, freeze, asked_first
):
    cli("import" if asked_first == "no rubric" else "run", cases())
    label(50, show_meter=False)
    source = "cases"
    if asked_first == "an export's rubric":
        source = cli.json("export", "--out", "export.jsonl")["out"]
    command = (
        "run",
        source,
        "--rubric",
        "kernaussage",
        "--judge",
        f"py:{__name__}:judge_of_goodness",
    )
    assert "--same-question" in cli(*command)
    assert (cli.json("calibrate")["labelled"], freeze(3)["certifying"]) == (0, 0)
    cli(*command, "--same-question")
    assert freeze(0)["certifying"] == 50


def test_a_worked_example_is_not_labelled_blind(cli, cases, project, label):
    cli("run", cases())
    (example,) = label(1, rater="anna", show_meter=False)
    cli("rubric", "promote", example, "--rater", "anna")
    assert label(2, rater="ben", show_meter=False)[0] == example
    assert project.db.execute("select blind from labels where rater = 'ben'").fetchall() == [
        (0,),
        (1,),
    ]


def test_labels_alone_need_their_run_named_if_several_could_take_them(cli, cases, jsonl):
    cli("run", cases(9), "--run", "v1")
    cli("run", "v1", *FAIR, "--run", "same answers")
    labels = jsonl([{"id": "c1", "label": "pass"}], "labels.jsonl")
    cli("run", jsonl([{"id": "x", "reference": "a", "output": "a"}]), "--run", "other ids")
    assert cli.json("import", labels)["run"] == "same answers"
    cli("run", cases(9, broken=3), "--run", "v2")
    assert "--run" in cli("import", labels, code=2)
    assert cli.json("import", labels, "--run", "v1")["run"] == "v1"


def test_a_note_a_skip_and_a_second_look_stay_under_their_rubric(cli, cases, project):
    cli("run", cases(8), "--run", "one")
    cli("run", "one", "--rubric", "kernaussage", "--run", "other")
    session = workbench.LabelSession(project, "one")
    first = session.task.case.id
    session.note("only here")
    session.skip()
    workbench.triage(project, first, "label", "one")
    other, tasks = workbench.LabelSession(project, "other"), []
    while other.task:
        tasks.append((other.task.case.id, other.task.note, other.task.origin))
        other.give("pass")
    assert (tasks[0], len(tasks)) == ((first, "", "queue"), 8)
    assert cli.json("calibrate", "other")["sample"]["skipped"] == 0


def test_a_label_names_its_case(cli, cases, project):
    cli("run", cases(8))
    session = workbench.LabelSession(project)
    shown = session.task.case.id
    session.give("pass", case=shown)
    for late in (lambda: session.give("fail", case=shown), lambda: session.skip(shown)):
        with pytest.raises(workbench.WorkbenchError, match="is not the one"):
            late()
    assert account(cli.json("calibrate")) == {"drawn": 1, "labelled": 1}


def recorded(verdict_of, size=140):
    for number in range(size):
        said = "pass" if number % 2 else "fail"
        yield {
            "input": f"q{number}",
            "output": "a",
            "label": said,
            "verdict": verdict_of(number, said),
        }


def test_judge_errors_are_disagreements(cli, jsonl):
    cli("import", jsonl(recorded(lambda n, _: "" if n < 83 else "pass" if n == 139 else "fail")))
    (found,) = cli.json("freeze", "--min-recall", 0.7, code=1)["rubrics"]
    assert account(found) == {"drawn": 140, "labelled": 57, "judge_errors": 83}
    assert found["agreement"]["matrix"] == [[1, 69], [42, 28]]


@pytest.mark.parametrize("bar", [("--min-recall", 0.7), ("--min-kappa", -0.5)])
def test_a_judge_that_does_not_beat_chance_clears_no_bar(cli, jsonl, bar):
    cli("import", jsonl(recorded(lambda n, _: "pass" if n < 4 else "fail")))
    assert "beat chance" in cli("freeze", *bar, code=3)
    assert not Path("workbench.lock").exists()


def test_in_pairs_a_skip_and_an_error_are_disagreements_too(cli, jsonl, project, freeze):
    verdicts = ["a", "b", "tie", ""] * 15
    cli(
        "import",
        jsonl(
            {"input": n, "output": "x", "output_b": "y", "verdict": v}
            for n, v in enumerate(verdicts)
        ),
    )
    session = workbench.LabelSession(project)
    for _ in range(60):
        session.skip()
    matrix = freeze(1)["agreement"]["matrix"]
    assert (sum(map(sum, matrix)), [matrix[n][n] for n in range(3)]) == (50, [0, 0, 0])


def test_the_more_judges_were_tried_the_surer_each_must_be(cli, cases, freeze):
    cli("run", cases(wordy=5, labelled=True), "--run", "first")
    alone = freeze(0, bar=0.75)
    assert (alone["judges_tried"], alone["confidence"]) == (1, pytest.approx(0.993, abs=0.003))
    cli("rubric", "new", "copy", "--like", "kernaussage")
    cli("run", "cases.jsonl", "--rubric", "copy", "--map", "id=-", "--run", "deleted")
    cli("runs", "delete", "deleted", "--yes")
    cli("run", "first", "--fresh")
    cli("run", "first", *FAIR)
    cli("run", "first", "--run", "the same judge")
    cli("run", cases(60, labelled=True, context="other texts"), "--judge", "fake:seed=5")
    assert freeze(3, "first", bar=0.75)["judges_tried"] == 4


def test_judges_of_other_questions_are_no_tries_on_the_queues_labels(cli, cases, label, freeze):
    cli("run", cases(), "--run", "first")
    cli("run", "first", "--rubric", "kernaussage")
    label(50, "first")
    assert freeze(0, "first")["judges_tried"] == 1


def judge_of_the_edit(case):
    is_harmed = "EDIT" in case["prompt"][0]["content"] and int(case["id"]) % 5 == 0
    return (int(case["id"]) % 2 == 0) != is_harmed


def test_a_trial_is_set_against_the_trial_before(cli, jsonl, guide):
    said = "pass", "fail"
    file = jsonl(
        {"id": n, "output": f"a{n}", "label": said[n % 2], "verdict": said[(n + (n % 5 < 2)) % 2]}
        for n in range(100)
    )
    cli("import", file, "--rubric", "key-statement", "--judge", "old")

    def kappas():
        trial = cli.json("tune", "--judge", f"py:{__name__}:judge_of_the_edit")
        return [
            round(trial[side]["agreement"]["kappa"]["value"], 3) for side in ("before", "after")
        ]

    assert kappas() == [0.2, 1]
    guide("EDIT")
    assert kappas() == kappas() == [1, 0.6]
    guide("")
    assert kappas() == [0.6, 1]


def test_an_export_imports_back_exactly(cli, cases, project, label):
    cli("run", cases(30, wordy=5))
    workbench.LabelSession(project).skip()
    label(10)
    cli("export", "--out", "one.jsonl")
    cli("--db", "other.db", "import", "one.jsonl")
    cli("--db", "other.db", "export", "--out", "two.jsonl")
    one, two = (Path(name).read_text().splitlines() for name in ("one.jsonl", "two.jsonl"))
    assert list(map(json.loads, one)) == list(map(json.loads, two))
