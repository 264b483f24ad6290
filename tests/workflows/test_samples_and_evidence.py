"""No misuse of labels freezes a poor judge, or corrects a rate."""

from pathlib import Path

import pytest
from tricky_cases import FAIR, RIGHT, TRICKY, WRONG, account, rows, show_everything, truth

import workbench
from workbench.workflows.labels.browser import skipped_rows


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
    assert "changed since the export" not in cli("--db", "whole.db", "import", "whole.jsonl")
    assert "changed since the export" in cli("--db", "other.db", "import", "cut.jsonl")
    assert freeze(3, "--db", "other.db")["certifying"] == 0
