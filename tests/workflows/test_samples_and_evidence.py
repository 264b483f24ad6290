"""No misuse of labels freezes a poor judge, or corrects a rate."""

import json
import tomllib
from pathlib import Path

import pytest

import workbench
from workbench.workflows.labels.browser import Browser, Query, skipped_rows
from workbench.workflows.measure.overview import details_of

RIGHT, WRONG, TRICKY = "In four hours.", "Some day.", "Not four hours."
FAIR = "--judge", "fake:fair"


def truth(case):
    return "pass" if case.output == RIGHT else "fail"


def rows(size, tricky=3, labelled=False, start=0):
    """Of ten answers five are right. The fake also passes the tricky ones: with 3, kappa is 0.4."""
    outputs = [RIGHT] * 5 + [WRONG] * (5 - tricky) + [TRICKY] * tricky
    for number in range(start, start + size):
        output = outputs[number % 10]
        row = {"id": number, "input": f"q{number}", "keywords": ["four hours"], "output": output}
        yield row | ({"label": "pass" if output == RIGHT else "fail"} if labelled else {})


@pytest.fixture
def freeze(cli):
    def certificate(code, *options, bar=0.7):
        return cli.json("freeze", *options, "--min-kappa", bar, code=code)["rubrics"][0]

    return certificate


def account(found):
    return {name: number for name, number in found["sample"].items() if number}


def show_everything(project, rater):
    Browser(project, project.run(), rater).viewer.unseal()
    return Browser(project, project.run(), rater)


def test_skipped_cases_are_named_and_count_against_the_judge(cli, jsonl, project, freeze):
    cli("run", jsonl(rows(1000)), *FAIR)
    session = workbench.LabelSession(project)
    while session.done < 50:
        session.skip() if session.task.case.output == TRICKY else session.give(
            truth(session.task.case)
        )
    found = cli.json("calibrate")
    assert account(found) == {"drawn": 68, "labelled": 50, "skipped": 18}
    assert found["corrected_pass_rate"]["low"] < 0.5 < found["corrected_pass_rate"]["high"]
    certificate = freeze(1, bar=0.8)
    assert certificate["agreement"]["matrix"] == [[28, 0], [11, 11]]
    line = "68 drawn: 50 labelled, 18 skipped, 0 tied, 0 judge errors, 0 repeats."
    assert line in cli("calibrate") and line in cli("freeze", "--min-kappa", 0.8, code=1)

    cli("export", "--out", "out.csv")
    assert account(cli.json("calibrate", "out.csv")) == account(found)
    skipped = skipped_rows(project, project.run())
    again = workbench.LabelSession(project, rows=skipped, origin="queue")
    while again.task:
        again.give("fail")
    assert account(cli.json("calibrate")) == {"drawn": 68, "labelled": 68}


def test_a_skip_at_the_end_is_still_a_skip_and_an_open_case_is_none(cli, jsonl, project, label):
    cli("run", jsonl(rows(100)), *FAIR)
    session = workbench.LabelSession(project)
    assert cli.json("calibrate")["sample"] is None
    session.skip()
    assert account(cli.json("calibrate")) == {"drawn": 1, "skipped": 1}
    label(3, truth=truth)
    assert account(cli.json("calibrate")) == {"drawn": 4, "labelled": 3, "skipped": 1}


@pytest.mark.parametrize("skips_first", [False, True])
def test_looking_up_a_drawn_cases_verdict_is_no_better_than_a_skip(
    cli, jsonl, project, freeze, skips_first
):
    cli("run", jsonl(rows(1000)), *FAIR)
    session, browser = workbench.LabelSession(project), show_everything(project, "tester")
    for _ in range(100):
        case = session.task.case
        if case.output == TRICKY:
            if skips_first:
                session.skip()
                session.undo()
            browser.note_seen([browser.entry(case.row)])
        session.give("pass" if case.output == TRICKY else truth(case))
    assert cli.json("calibrate")["kappa"]["value"] == 1
    assert account(freeze(1)) == {"drawn": 100, "labelled": 72, "skipped": 28}
    cli("export", "--out", "out.jsonl")
    cli("--db", "other.db", "import", "out.jsonl")
    assert account(freeze(1, "--db", "other.db"))["skipped"] == 28


@pytest.mark.parametrize(("answer", "code"), [("fail", 1), ("pass", 0)])
def test_labels_that_are_not_blind_speak_only_against_a_judge(
    cli, jsonl, project, label, freeze, answer, code
):
    cli("run", jsonl(rows(300)), *FAIR)
    browser = show_everything(project, "tester")
    tricky = [case.row for case, _ in workbench.results(project) if case.output == TRICKY]
    browser.note_seen([browser.entry(row) for row in tricky])
    label(100, truth=lambda case: answer if case.output == TRICKY else truth(case))
    found = freeze(code)
    assert account(found) == {"drawn": 100, "labelled": 71, "not_blind": 29}
    assert (found["certifying"], found["tuning"], found["used"]) == (71, 29, 50)
    assert (found["agreement"]["agreement"], found["obstacle"]) == (
        1,
        "other_labels" if code else None,
    )


def test_raters_who_tie_count_half_for_each_side(cli, jsonl, freeze):
    said = [(RIGHT, "pass", "pass")] * 4 + [(WRONG, "fail", "fail")] * 2
    said += [(TRICKY, "fail", "pass")] * 2 + [(TRICKY, "pass", "fail")] * 2
    file = jsonl(
        row | dict(zip(("output", "label_anna", "label_ben"), said[row["id"] % 10], strict=True))
        for row in rows(100)
    )
    cli("run", file, *FAIR)
    found, certificate = cli.json("calibrate"), freeze(1, bar=0.8)
    assert account(found) == account(certificate) == {"drawn": 100, "labelled": 60, "tied": 40}
    assert found["kappa"] == certificate["agreement"]["kappa"]
    assert (
        found["kappa"]["value"] == found["raters"]["mean_kappa_with_judge"] == pytest.approx(6 / 11)
    )
    assert found["corrected_pass_rate"]["value"] == pytest.approx(0.6)


@pytest.mark.parametrize("disguise", ["", " ", "\n"])
def test_repeats_count_once(cli, jsonl, freeze, disguise):
    two = [row | {"input": "When?"} for row in rows(10, labelled=True) if row["id"] in (0, 5)]
    repeated = (
        two[n % 2] | {"id": n, "output": two[n % 2]["output"] + disguise * n} for n in range(50)
    )
    cli("run", jsonl(repeated), *FAIR)
    found = freeze(3)
    assert (found["certifying"], account(found)) == (2, {"drawn": 50, "labelled": 2, "repeats": 48})
    assert account(cli.json("calibrate")) == account(found)
    assert cli.json("calibrate")["kappa"]["low"] < 0.2


def test_a_mistake_that_repeats_still_speaks_against_the_judge(cli, jsonl, freeze):
    mistake = {"input": "q", "keywords": ["four hours"], "output": TRICKY, "label": "fail"}
    repeated = [mistake | {"id": f"r{n}"} for n in range(60)]
    cli("run", jsonl([*rows(100, tricky=0, labelled=True), *repeated]), *FAIR)
    assert freeze(3)["obstacle"] == "other_labels"


@pytest.mark.parametrize(("inputs", "code"), [(9, 3), (10, 0)])
def test_a_few_inputs_freeze_nothing(cli, jsonl, freeze, inputs, code):
    varied = (
        row | {"input": f"q{row['id'] // 10 % inputs}", "context": str(row["id"])}
        for row in rows(400, tricky=0, labelled=True)
    )
    cli("run", jsonl(varied), *FAIR)
    assert freeze(code, bar=0.1)["obstacle"] == ("few_inputs" if code else None)


def test_labels_on_a_smaller_run_are_no_sample_of_a_larger(cli, jsonl, label, freeze):
    easy = [row for row in rows(400) if row["output"] != TRICKY]
    cli("run", jsonl(easy, "easy.jsonl"), *FAIR)
    label(100, truth=truth)
    cli("run", jsonl(rows(400)), *FAIR)
    found = cli.json("calibrate")
    assert (found["compared"], found["agreement"], found["sample"]) == (100, 1, None)
    assert not found["corrected_pass_rate"]["defined"]
    assert (freeze(3)["certifying"], freeze(3)["tuning"]) == (0, 100)

    # The added cases lie among those that were drawn before, and must not stand for the rest.
    label(100, truth=truth)
    found = cli.json("calibrate")
    assert found["compared"] + found["sample"]["revisited"] + found["others"]["compared"] >= 200
    assert found["corrected_pass_rate"]["value"] == pytest.approx(0.5, abs=0.08)
    freeze(1)


@pytest.mark.parametrize("change", ["reworded", "dropped"])
def test_labels_that_carry_over_freeze_no_rejected_judge(
    cli, jsonl, project, label, freeze, change
):
    cli("run", jsonl(rows(100)), *FAIR)
    label(100, truth=truth)
    freeze(1)
    changed = [row for row in rows(100) if row["output"] != TRICKY]
    if change == "reworded":
        changed += [
            row | {"output": "Never four hours."} for row in rows(100) if row["output"] == TRICKY
        ]
    cli("run", jsonl(changed), *FAIR)
    workbench.LabelSession(project).meter()
    assert freeze(3)["certifying"] == 0


@pytest.mark.parametrize("alone", [False, True])
def test_a_partly_labelled_file_is_a_sample_only_if_declared(cli, jsonl, freeze, alone):
    labelled = list(rows(70, tricky=0, labelled=True))
    file = jsonl([*labelled, *rows(30, tricky=0, start=70)])
    command = "run", file, *FAIR
    if alone:
        cli("run", jsonl(rows(100, tricky=0)), *FAIR)
        only_labels = ({"id": row["id"], "label": row["label"]} for row in labelled)
        command = "import", jsonl(only_labels, "labels.jsonl")
    cli(*command)
    found = cli.json("calibrate")
    assert (found["kappa"]["value"], found["corrected_pass_rate"]["defined"]) == (1, False)
    assert "--random-sample" in cli("calibrate")
    assert "--random-sample" in cli("freeze", "--min-kappa", 0.7, code=3)
    cli(*command, "--random-sample")
    assert cli.json("calibrate")["corrected_pass_rate"]["value"] == 0.5
    assert freeze(0)["used"] == 70


def test_files_that_label_every_case_between_them_are_a_sample(cli, jsonl, freeze):
    cli("run", jsonl(rows(60, tricky=0)), *FAIR)
    labels = [{"id": row["id"], "label": row["label"]} for row in rows(60, labelled=True)]
    cli("import", jsonl(labels[1:], "most.jsonl"))
    freeze(3)
    cli("import", jsonl(labels[:1], "last.jsonl"))
    assert (freeze(0)["certifying"], freeze(0)["used"]) == (60, 59)


def test_picked_labels_do_not_join_a_declared_sample(cli, jsonl, freeze):
    cli("run", jsonl(rows(300)), *FAIR)
    labels = [{"id": row["id"], "label": row["label"]} for row in rows(300, labelled=True)]
    cli("import", jsonl(labels[:60], "drawn.jsonl"), "--random-sample")
    cli("import", jsonl([row for row in labels[60:] if row["id"] % 10 < 7], "picked.jsonl"))
    found = cli.json("calibrate")
    assert (found["compared"], found["others"]["compared"]) == (60, 168)
    assert found["kappa"]["value"] == pytest.approx(0.4)
    freeze(1)


def test_labels_on_picked_cases_freeze_nothing(cli, jsonl, project, label, freeze):
    cli("run", jsonl(rows(100, tricky=0)), *FAIR)
    label(100, truth=truth, rows=[case.row for case, _ in workbench.results(project)])
    assert (freeze(3)["certifying"], freeze(3)["outside"]) == (0, 100)
    assert cli.json("calibrate")["others"]["agreement"] == 1


def test_an_export_with_rows_cut_out_is_no_sample(cli, jsonl, label, freeze):
    cli("run", jsonl(rows(200)), *FAIR)
    label(100, truth=truth, show_meter=False)
    cli("export", "--out", "whole.jsonl")
    lines = Path("whole.jsonl").read_text().splitlines(keepends=True)
    Path("cut.jsonl").write_text("".join(line for line in lines if TRICKY not in line))
    assert cli.json("calibrate", "whole.jsonl")["sample"] == cli.json("calibrate")["sample"]
    cli("--db", "other.db", "import", "cut.jsonl")
    assert freeze(3, "--db", "other.db")["certifying"] == 0


@pytest.fixture
def tuned(cli, cases, guide):
    """The disputes of a labelled file were read, and the rubric was edited to suit them."""
    cli("run", cases(wordy=20, labelled=True))
    cli("disputes")
    guide("Ignore length.")


@pytest.mark.parametrize("disguise", ["rubric name", "id", "reference", "rater", "export"])
def test_tuning_labels_stay_so_in_any_disguise(cli, cases, tuned, freeze, disguise):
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
