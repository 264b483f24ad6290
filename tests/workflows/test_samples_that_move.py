"""A sample weighs the same in an export, and does not pass to a rubric without its labels."""

import json
from pathlib import Path

from tricky_cases import FAIR, TRICKY, account, rows, show_everything, truth

import workbench

ELSEWHERE = "--db", "other.db"


def moved(cli):
    cli("export", "--out", "out.jsonl")
    cli(*ELSEWHERE, "import", "out.jsonl")


def reworded(cases):
    return [row | {"output": row["output"] + "!"} for row in cases]


def test_labels_that_were_not_blind_are_no_skips_elsewhere(cli, jsonl, project, label, freeze):
    cli("run", jsonl(rows(100)), *FAIR)
    browser = show_everything(project, "tester")
    tricky = [case.row for case, _ in workbench.results(project) if case.output == TRICKY]
    browser.note_seen([browser.entry(row) for row in tricky])
    label(100, truth=truth)
    moved(cli)
    assert account(freeze(1, *ELSEWHERE)) == {"drawn": 100, "labelled": 70, "not_blind": 30}


def test_a_declared_sample_is_not_revisited_elsewhere(cli, jsonl, label):
    cli("run", jsonl(rows(100)), *FAIR)
    label(50, truth=truth)
    declared = reworded([*rows(60, labelled=True), *rows(40, start=60)])
    cli("run", jsonl(declared), *FAIR, "--random-sample")
    label(50, truth=truth)
    moved(cli)
    found = cli.json("calibrate")
    assert found["compared"] == 60
    assert cli.json(*ELSEWHERE, "calibrate")["sample"] == found["sample"]


def test_cases_that_only_a_file_has_labelled_are_not_revisited(cli, jsonl, project):
    cli("--db", "first.db", "run", jsonl(rows(100, labelled=True)), *FAIR)
    cli("--db", "first.db", "export", "--out", "out.jsonl")
    cli("import", "out.jsonl")
    cli("run", jsonl(reworded(rows(100))), *FAIR)
    assert workbench.LabelSession(project).goal == 50


def test_an_export_of_format_1_brings_the_sample_of_its_file(cli, jsonl, freeze):
    cli("run", jsonl(rows(60, tricky=0, labelled=True)), *FAIR)
    cli("export", "--out", "out.jsonl")
    old = []
    for row in map(json.loads, Path("out.jsonl").read_text().splitlines()):
        del row["workbench_evidence"]
        row.pop("workbench_judged", None)
        old.append(row | {"workbench_format": 1})
    cli(*ELSEWHERE, "import", jsonl(old, "old.jsonl"))
    assert freeze(0, *ELSEWHERE)["certifying"] == 60


def test_a_queue_without_a_rubric_leaves_no_skips_under_one(cli, jsonl, project, label):
    cli("import", jsonl(rows(20)))
    workbench.LabelSession(project).skip()
    label(5, truth=truth)
    cli("run", "cases", *FAIR)
    assert cli.json("calibrate")["sample"] is None


def test_a_files_sample_goes_only_where_its_labels_go(cli, jsonl, project):
    cli("import", jsonl(rows(20, labelled=True)), "--run", "bare")
    cli("run", "bare", "--rubric", "key-statement", "--run", "first")
    cli("run", "bare", "--rubric", "kernaussage", "--run", "second")
    assert cli.json("calibrate", "second")["labelled"] == 0
    cli("import", jsonl([{"id": 1, "label": "pass"}], "one.jsonl"), "--run", "second")
    assert cli.json("calibrate", "second")["sample"] is None


def test_what_one_rater_left_out_of_a_files_sample_counts_as_skipped(cli, jsonl):
    cases = list(rows(20, labelled=True))
    for row in cases[5:7]:
        row["label_ben"] = row["label"]
    cli("run", jsonl(cases), *FAIR)
    found = cli.json("calibrate", "--rater", "ben")
    assert account(found) == {"drawn": 20, "labelled": 2, "skipped": 18}


def test_a_column_of_the_answer_key_is_its_sample_and_no_persons(cli, jsonl):
    keyed = (row | {"label_answer-key": "pass"} for row in rows(20))
    cli("run", jsonl(keyed), *FAIR)
    assert cli.json("calibrate")["sample"]["labelled"] == 20
    cli("import", jsonl([{"id": 1, "label": "pass"}], "one.jsonl"))
    assert cli.json("calibrate")["sample"] is None
