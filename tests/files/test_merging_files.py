"""Files that add to what a project already holds."""

import csv
from pathlib import Path

import pytest

import workbench

CASES = "id,input,reference,output\n1,When?,four hours,In four hours.\n2,Where?,Berlin,Nowhere.\n"


def write(name, text):
    Path(name).write_text(text)
    return name


def labels_in(project):
    return project.db.execute("select * from labels order by id").fetchall()


@pytest.mark.parametrize("suffix", ["jsonl", "csv"])
def test_a_class_of_30_is_merged_by_one_import_and_a_second_changes_nothing(
    cli, project, exported, suffix
):
    write("cases.csv", CASES)
    files = [f"handed-in-{number}.{suffix}" for number in range(30)]
    for number, file in enumerate(files):
        with project.scratch() as laptop:
            workbench.run(laptop, "cases.csv")
            # On the school's laptops, half of them have the same login.
            session = workbench.LabelSession(
                laptop, rater="student" if number % 2 else f"s{number}"
            )
            while session.task:
                session.give("pass" if session.task.case.id == "1" or number < 10 else "fail")
            workbench.export(laptop, file)
    first = cli.json("import", *files)
    assert (len(first["runs"]), first["cases"], first["labels"], len(first["raters"])) == (
        1,
        2,
        60,
        30,
    )
    assert cli.json("calibrate")["confusion"] == {
        "both_pass": 1,
        "both_fail": 1,
        "missed": 0,
        "false_alarm": 0,
    }
    before = exported(), labels_in(project)
    assert cli.json("import", *reversed(files))["labels"] == 0
    assert (exported(), labels_in(project), len(project.runs())) == (*before, 1)


def test_a_sheet_imported_again_adds_only_what_changed(cli, project, exported):
    sheet = "id,output,label,verdict\n1,A,pass,pass\n2,B,{},fail\n"
    assert cli.json("import", write("a.csv", sheet.format("pass")))["labels"] == 2
    assert cli.json("import", "a.csv")["labels"] == 0
    assert cli.json("import", write("a.csv", sheet.format("fail")))["labels"] == 1
    assert [label["verdict"] for label in exported()[1]["labels"]] == ["pass", "fail"]
    assert len(project.runs()) == 1


def test_two_people_s_bare_label_columns_do_not_overwrite_each_other(cli, refused, exported):
    cli("run", write("cases.csv", CASES))
    write("ben.csv", "id,label\n1,fail\n")
    assert "own --rater NAME" in refused("anna.csv", "id,label\n1,pass\n", "ben.csv")
    for name in ("anna", "ben"):
        cli("import", f"{name}.csv", "--rater", name)
    assert exported().pick("label_anna", "label_ben") == [("pass", "fail"), (None, None)]


def test_labels_without_a_rubric_are_adopted_by_the_first_run_of_their_kind(cli):
    cli(
        "import",
        write(
            "a.csv",
            "id,reference,output,label\n1,four hours,In four hours.,pass\n2,Berlin,No.,fail\n",
        ),
    )
    assert "key-statement took over 2 labels" in cli("run", "a")
    assert cli.json("calibrate")["compared"] == 2
    assert "took over" not in cli("run", "a", "--rubric", "kernaussage")


def test_labels_with_a_rubric_give_it_to_a_run_that_has_none(cli, exported):
    cli("import", write("cases.csv", CASES))
    cli("import", write("anna.csv", "id,label_anna\n1,pass\n"))
    cli("import", write("ben.csv", "id,label_ben\n1,fail\n"), "--rubric", "kernaussage")
    assert exported().pick("rubric_used", "label_anna", "label_ben")[0] == (
        "kernaussage",
        "pass",
        "fail",
    )


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("id,label\n3,pass\n", [], "it holds labels alone, and run cases has no case '3'"),
        ("id,label\n1,4\n", [], "of the kind scores, but run cases is pass-fail"),
        ("id,label\n1,tie\n", [], "of the kind pair, but run cases is pass-fail"),
        ("id,label\n1,pass\n", ["--rubric", "grounded"], "run cases has no cases under grounded"),
        ("id,output\n1,Other\n", ["--run", "cases"], "case '1' stands there with another answer"),
        ("id,verdict\n1,pass\n", ["--run", "cases"], "it was judged by fake"),
    ],
)
def test_what_does_not_fit_a_run_is_refused(cli, refused, content, options, message):
    cli("run", write("cases.csv", CASES))
    assert message in refused("more.csv", content, *options)


def test_scores_and_labels_join_their_cases_by_id(cli, exported):
    cli("import", write("cases.csv", CASES))
    cli("import", write("scores.csv", "id,score\n2,1\n1,4\n"), "--run", "cases", "--scale", "1-5")
    cli("import", write("labels.csv", "id,label\n1,5\n2,2\n"))
    found = exported().pick("output", "overall", "label_imported", "scale")
    assert found == [("In four hours.", 4, 5, [1, 5]), ("Nowhere.", 1, 2, [1, 5])]


def test_files_make_one_run_unless_they_answer_the_same_cases_differently(cli):
    (
        write("a.csv", "id,output\n1,A\n"),
        write("b.csv", "id,output\n2,B\n"),
        write("c.csv", "id,output\n1,C\n"),
    )
    assert cli.json("import", "a.csv", "b.csv")["cases"] == 2
    assert cli.json("import", "a.csv", "c.csv", "--db", "other.db")["runs"] == ["a", "c"]


def test_held_out_labels_stay_out_of_sight_also_after_an_export(cli, jsonl, exported):
    rows = [{"id": n, "output": "A", "label": n % 2, "verdict": "pass"} for n in range(200)]
    cli("import", jsonl(rows), "--hold-out", "0.5")
    hidden = exported().pick("label_imported").count(None)
    assert 80 < hidden < 120
    assert cli.json("calibrate")["labelled"] == 200 - hidden
    cli("export", "--out", "all.csv")
    assert cli.json("calibrate", "all.csv")["labelled"] == 200 - hidden


@pytest.mark.parametrize("column", ["Bewertung", "Label", "Label Dora"])
def test_labels_added_to_an_export_in_a_spreadsheet_reach_their_cases(cli, jsonl, folder, column):
    ids = {"007": "7", "1-2": "01. Feb", "1234567890123456": "1,23457E+15", "8": "8"}
    cli("run", jsonl([{"id": name, "reference": "red", "output": "red"} for name in ids]))
    cli("export", "--out", "dora.csv")
    with open(folder / "dora.csv", encoding="utf-8-sig", newline="") as file:
        rows = [row | {"id": ids[row["id"]], column: "nein"} for row in csv.DictReader(file)]
    with open(folder / "dora.csv", "w", encoding="cp1252", newline="") as file:
        csv.writer(file, delimiter=";").writerows([rows[0].keys(), *(row.values() for row in rows)])
    assert cli.json("import", "dora.csv")["run"] == "cases"
    assert cli.json("calibrate")["confusion"]["missed"] == 4


def test_a_second_file_does_not_overrule_the_first_unasked(cli, jsonl):
    cli("run", jsonl([{"id": "a", "reference": "red", "output": "red"}]))
    cli("import", jsonl([{"id": "a", "label": "fail"}], "anna.jsonl"))
    cli("import", jsonl([{"id": "a", "label": "pass"}], "anna.jsonl"))
    ben = jsonl([{"id": "a", "label": "fail"}], "ben.jsonl")
    for _ in range(2):
        assert "--rater NAME" in cli("import", ben, code=2)
    assert cli.json("calibrate")["confusion"]["both_pass"] == 1
    cli("import", ben, "--rater", "imported")
    assert cli.json("calibrate")["confusion"]["missed"] == 1


def test_a_class_hands_in_the_answer_key_only_once(cli):
    for name in ("anna", "ben"):
        cli("demo", "--labelled", "--db", f"{name}.db")
        cli("export", "support", "--out", f"{name}.jsonl", "--db", f"{name}.db")
    assert cli.json("import", "anna.jsonl", "ben.jsonl", "--run", "support")["labels"] == 160


def test_a_rater_with_a_few_labels_does_not_set_the_ceiling(cli, jsonl):
    rows = [{"id": n, "verdict": n % 2, "label_a": n % 2, "label_b": n % 2} for n in range(40)]
    for row in rows[:4]:
        row["label_c"] = 1 - row["label_a"]
    assert cli.json("calibrate", jsonl(rows))["raters"]["mean_kappa"] == 1
