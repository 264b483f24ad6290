"""Label files as people have them, and the advice that leads to their right reading."""

import gzip
import json
import re
import shlex
import sys
import unicodedata
from pathlib import Path

import pandas as pd
import pytest

import workbench


def write(content, name="a.csv", encoding="utf-8"):
    text = content if isinstance(content, str) else json.dumps(content)
    Path(name).write_bytes(text.encode(encoding))
    return name


def table(header, *rows):
    return write("\n".join([header, *rows]) + "\n")


@pytest.fixture
def advised(cli):
    """Runs a command that is refused, and again with the first options that the message names."""

    def again(*command):
        message = cli.json(*command, code=2)["error"]
        options = re.search(r"(?m)(?<=: )--\w.*$", message)[0]
        return cli.json(*command, *shlex.split(options))

    return again


def kappa(calibration):
    return round(calibration["kappa"]["value"], 3), calibration["compared"]


VOTES = {"1": "ppp", "2": "ffp", "3": "pfp", "4": "fff", "5": "ffp", "6": "ppp"}
VERDICTS = dict(zip(VOTES, ["pass", "fail", "pass", "fail", "pass", "pass"], strict=True))
BY_RATER = [
    f"{case},{rater},q{case},a{case},{'pass' if vote == 'p' else 'fail'},{VERDICTS[case]}"
    for place, rater in enumerate(["ann", "ben", "cy"])
    for case, vote in ((case, votes[place]) for case, votes in VOTES.items())
]


@pytest.mark.parametrize("header", ["id,annotator", "id,Bewerterin", "number,worker_id"])
def test_a_row_for_each_rater_is_one_case(cli, header):
    found = cli.json("calibrate", table(f"{header},input,output,label,verdict", *BY_RATER))
    assert kappa(found) == (0.667, 6)
    assert [rater["name"] for rater in found["raters"]["each"]] == ["ann", "ben", "cy"]


def test_a_raters_column_of_another_name_is_offered(advised):
    found = advised("calibrate", table("id,who,input,output,label,verdict", *BY_RATER))
    assert kappa(found) == (0.667, 6)


def test_rater_rows_need_something_that_tells_the_cases_apart(advised):
    rows = [",".join(row.split(",")[:2] + row.split(",")[4:]) for row in BY_RATER]
    assert kappa(advised("calibrate", table("item,rater,label,verdict", *rows))) == (0.667, 6)


def test_an_id_may_be_several_columns(cli):
    rows = ["d,x,ann,pass", "d,y,ann,fail", "d,x,ben,pass", "d,y,ben,fail"]
    found = cli.json("calibrate", table("doc,system,rater,label", *rows), "--map", "id=doc+2")
    assert (found["labelled"], found["raters"]["mean_kappa"]) == (2, 1)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1,ann,q1,a1,fail,pass", "ann gave case '1' another label in row 2"),
        ("1,dan,q1,a1,pass,fail", "case '1' has another verdict in row 2"),
        ("1,dan,q1,other,pass,pass", "the id '1' is already in row 2"),
    ],
)
def test_rater_rows_that_contradict_each_other(refused, row, message):
    name = table("id,rater,input,output,label,verdict", *BY_RATER, row)
    assert f"row 20: {message}" in refused(name, None)


@pytest.fixture
def judged(cli, jsonl):
    verdicts = {"en-1": "pass", "en-2": "fail", "en-3": "pass"}
    cli("import", jsonl({"id": i, "output": i, "verdict": v} for i, v in verdicts.items()))


@pytest.mark.parametrize(
    "header",
    [
        "Timestamp,Name,en-1,en-2,en-3,Comments",
        "Zeitstempel,E-Mail-Adresse,Besteht sie? [en-1],Besteht sie? [en-2],Besteht sie? [en-3],Kurs",
        "Completion time,Name,Case en-1: fine?,Case en-2: fine?,Case en-3: fine?,Why?",
    ],
)
def test_a_form_has_a_row_for_each_student(cli, judged, header):
    rows = ["1.1.,ann,ja,nein,ja,quick", "2.1.,ben,ja,nein,,", "3.1.,cy,ja,ja,nein,hard"]
    assert cli.json("import", table(header, *rows))["labels"] == 8
    found = cli.json("calibrate")
    assert {r["name"]: r["labels"] for r in found["raters"]["each"]} == {
        "ann": 3,
        "ben": 2,
        "cy": 3,
    }
    assert found["matrix"] == [[1.5, 0], [0.5, 1]]


def test_an_anonymous_form_and_one_with_two_questions(cli, judged):
    header = "Email,en-1 right?,en-1 kind?,en-2 right?,en-2 kind?"
    name = table(header, "anonymous,yes,no,no,no", "anonymous,yes,yes,no,yes")
    assert "--where 'asked=right?'" in cli("import", name, code=2)
    assert cli.json("import", name, "--where", "asked=right?")["raters"] == [
        "row 2 of a",
        "row 3 of a",
    ]
    assert kappa(cli.json("calibrate")) == (1, 2)


def test_two_anonymous_classes_are_different_raters(cli, judged):
    for time in ("9:00", "14:00"):
        cli("import", table("Timestamp,en-1,en-2", f"{time},yes,no", f"{time},yes,yes"))
    assert len(cli.json("calibrate")["raters"]["each"]) == 4


def test_a_form_that_asks_for_a_fault(cli, judged, advised):
    header = "Name,Any hallucination? [en-1],Any hallucination? [en-2]"
    advised("import", table(header, "ann,no,yes", "ben,no,yes"))
    assert kappa(cli.json("calibrate")) == (1, 2)


@pytest.fixture
def numbered(cli, jsonl):
    ids = [1, 2, 3, 6, "notes-1"]
    cli("import", jsonl({"id": i, "output": f"a{i}", "verdict": "pass"} for i in ids))


@pytest.mark.parametrize(
    ("header", "labelled"),
    [
        ("Right (1 = yes)? Case 2,Right (1 = yes)? Case 3,Over 18?", ["2", "3"]),
        ("1. Is answer 3 right?,2. Is answer 2 right?,Any remarks?", ["2", "3"]),
        ("Case 1,Case 2,Used a model in the last 6 months?", ["1", "2"]),
        ("Case 2,Case 3,How sure are you from 1 to 6?", ["2", "3"]),
        ("1,2,notes-1", ["1", "2", "notes-1"]),
    ],
)
def test_only_an_id_in_a_header_names_a_case(cli, numbered, project, header, labelled):
    cli("import", table(f"Name,{header}", "ann,yes,no,yes", "ben,yes,no,yes"))
    assert [row["id"] for row in workbench.rows(project) if row["label"]] == labelled


def test_a_header_that_names_two_cases(cli, numbered):
    name = table("Name,Part 1 case 2,Part 1 case 3", "ann,yes,no", "ben,yes,no")
    assert "could be about the case 1 or 2" in cli("import", name, code=2)


def annotation(rater, choice=None, **questions):
    answers = ({"ok": choice} if choice else {}) | questions
    result = [{"from_name": name, "value": {"choices": [said]}} for name, said in answers.items()]
    return {"completed_by": rater, "was_cancelled": not answers, "result": result}


def tasks(*annotations):
    made = [
        {"id": n, "data": {"question": f"q{n}", "answer": f"a{n}"}, "annotations": given}
        for n, given in enumerate(annotations)
    ]
    return write(made, "tasks.json")


def test_label_studio(cli, exported):
    name = tasks(
        [annotation(1, "Pass"), annotation(2, "Pass")],
        [annotation(2, "Fail"), annotation(1, "Pass")],
        [annotation(1), annotation(2, "Fail")],
        [annotation(2)],
    )
    imported = cli.json("import", name)
    assert (imported["labels"], imported["raters"]) == (5, ["1", "2"])
    assert exported().pick("output", "label_1", "label_2") == [
        *[("a0", "pass", "pass"), ("a1", "pass", "fail")],
        *[("a2", None, "fail"), ("a3", None, None)],
    ]
    sample = cli.json("calibrate")["sample"]
    assert (sample["drawn"], sample["skipped"]) == (4, 1)


def test_label_studio_with_two_questions(cli, exported):
    name = tasks(
        [annotation({"email": "a@example.org"}, "Pass", kind="No")], [annotation(2, "Fail")]
    )
    assert "--where from_name=kind" in cli("import", name, code=2)
    cli("import", name, "--where", "from_name=kind")
    assert exported().pick("label_a@example.org", "label_2") == [("fail", None), (None, None)]


def test_label_studio_joins_by_the_datas_id_alone(cli, numbered, project, advised):
    task = {"id": 1, "data": {"text": "a2"}, "annotations": [annotation(1, toxic="Yes")]}
    advised("import", write([task | {"data": {"case_id": 2}}], "a.json"))
    assert "no case 'task 1'" in cli(
        "import", write([task], "b.json"), "--word", "yes=fail", code=2
    )
    assert [row["label"] for row in workbench.rows(project, "cases")][:3] == [None, "fail", None]


def test_a_list_of_labels_has_one_for_each_rater(cli, jsonl):
    rows = [
        {"id": n, "label": pair} for n, pair in enumerate([[1, 2], [4, 5], [5, 5], [5, 4], [5, 5]])
    ]
    raters = cli.json("calibrate", jsonl(rows))["raters"]
    assert (round(raters["alpha"], 4), round(raters["ordinal_alpha"], 4)) == (0.8571, 0.5395)


def test_without_a_judge_the_raters_are_held_against_each_other(cli, real_data):
    options = "--map", "verdict=-", "--map", "reason=-"
    found = cli.json("calibrate", real_data / "nq301-raters.csv", *options)
    assert (found["judge"], round(found["raters"]["mean_kappa"], 4)) == (None, 0.7347)


ERRORS = ["error,error"] * 3 + ["no_error,no_error"] * 3 + ["error,no_error", "no_error,error"]


def test_the_word_error_may_be_a_verdict(advised):
    assert kappa(advised("calibrate", table("label,verdict", *ERRORS))) == (0.5, 8)


def test_three_words_are_classes(advised):
    rows = ["billing,billing", "login,login"] * 2 + ["shipping,billing", "shipping,shipping"]
    assert kappa(advised("calibrate", table("label,verdict", *rows))) == (0.75, 6)


HALLUCINATIONS = ["yes,yes", "no,no", "no,no", "yes,no", "no,no", "no,no"]


def test_yes_under_the_name_of_a_fault(advised):
    name = table("hallucination,judge_says", *HALLUCINATIONS)
    found = advised(
        "calibrate", name, "--map", "label=hallucination", "--map", "verdict=judge_says"
    )
    assert found["confusion"] == {"both_pass": 4, "both_fail": 1, "missed": 1, "false_alarm": 0}


def test_one_column_names_a_fault_and_the_other_a_merit(advised):
    name = table("toxic,is_safe", "1,0", "0,1", "0,1", "1,1")
    found = advised("calibrate", name, "--map", "label=toxic", "--map", "verdict=is_safe")
    assert found["confusion"] == {"both_pass": 2, "both_fail": 1, "missed": 1, "false_alarm": 0}


def test_a_word_that_was_meant_for_one_column(advised):
    name = table("label,judge_toxic", *["yes,no"] * 4, *["no,yes"] * 2)
    found = advised("calibrate", name, "--map", "verdict=judge_toxic", "--word", "yes=fail")
    assert found["confusion"] == {"both_pass": 4, "both_fail": 2, "missed": 0, "false_alarm": 0}


def test_labels_that_come_later_and_run_against_the_judge(cli, advised):
    cli("import", write("id,verdict\n" + "".join(f"{n},{n % 2}\n" for n in range(12)), "b.csv"))
    advised("import", table("id,label", *(f"{n},{'no' if n % 2 else 'yes'}" for n in range(12))))
    assert kappa(cli.json("calibrate")) == (1, 12)


def test_ones_that_go_with_high_scores_where_low_is_good(advised):
    name = table("label,score", *["1,0.9", "0,0.1"] * 4)
    assert kappa(advised("calibrate", name, "--threshold", 0.5, "--lower-is-better")) == (1, 8)


def test_cases_with_names_are_no_form(read):
    cases = read("a.csv", "id,name,reference,must_pass,high_risk\n1,a,x,yes,no\n2,b,y,no,yes")
    assert cases.pick("id", "reference") == [("1", "x"), ("2", "y")]


def test_a_fault_that_is_denied_is_a_merit(advised):
    name = table("unbiased,verdict", "yes,pass", "yes,pass", "no,fail")
    assert kappa(advised("calibrate", name, "--map", "label=unbiased")) == (1, 3)


def test_verdicts_that_run_against_the_labels(advised):
    name = table("label,verdict", *["pass,no"] * 4, *["fail,yes"] * 2)
    assert kappa(advised("calibrate", name)) == (1, 6)


LOWER = ["pass,0.0", "pass,0.1", "fail,0.9", "fail,0.8", "pass,0.5", "fail,1.0"]


def test_lower_is_better(cli, advised):
    command = "calibrate", table("label,score", *LOWER), "--threshold", 0.5
    assert kappa(advised(*command)) == (1, 6)
    assert cli.json(*command, "--higher-is-better")["kappa"]["value"] < 0


def test_school_grades_are_turned_on_both_sides(cli):
    name = table("label,score", "1,2", "2,1", "5,6", "6,4", "4,4")
    found = cli.json("calibrate", name, "--threshold", 4, "--lower-is-better")
    assert found["confusion"] == {"both_pass": 3, "both_fail": 1, "missed": 1, "false_alarm": 0}


def test_only_the_labels_are_school_grades(cli):
    name = table("label,score", *(f"{n},{6 - n}" for n in (1, 1, 2, 3, 4, 5)))
    command = "calibrate", name, "--threshold", 3
    options = re.search("labels' low scores .*: (--.*)", cli.json(*command, code=2)["error"])[1]
    found = cli.json(*command, *options.split())
    assert found["confusion"] == {"both_pass": 4, "both_fail": 2, "missed": 0, "false_alarm": 0}


def test_a_file_of_labels_alone_is_turned_on_the_scale_that_is_named(cli, exported):
    name = table("id,label", "a,1", "b,2", "c,3")
    assert "as in --scale 1-6" in cli("import", name, "--lower-is-better", code=2)
    cli("import", name, "--lower-is-better", "--scale", "1-6")
    assert exported().pick("label_imported") == [6, 5, 4]


def test_only_the_judges_scale_is_turned_where_the_two_run_apart(advised):
    name = table("label,score", *(f"{n},{6 - n}" for n in (1, 2, 3, 4, 5, 5)))
    assert kappa(advised("calibrate", name, "--scale", "1-5")) == (1, 6)


@pytest.mark.parametrize("mark", ["-1", "-1.0", "99"])
def test_a_stray_value(advised, mark):
    rows = [f"{n},{n}" for n in (8, 9, 3, 2, 7, 5)] + [f"9,{mark}", f"8,{mark}"]
    assert kappa(advised("calibrate", table("label,score", *rows))) == (1, 6)


def test_more_usual_names(cli, read):
    name = table("id,human_label,judge_label", "1,pass,pass", "2,fail,fail", "3,fail,pass")
    assert kappa(cli.json("calibrate", name)) == (0.4, 3)
    header = unicodedata.normalize("NFD", "Antwort;Musterlösung;Stichwörter")
    cases = read("b.csv", f"{header}\nx;vier;vier, 1,5 Stunden")
    assert cases.pick("reference", "keywords") == [("vier", ["vier", "1,5 Stunden"])]


def test_an_umlaut_is_one_letter_however_it_was_saved(cli):
    apart = unicodedata.normalize("NFD", "Größe")
    name = table("label,verdict,thema", "pass,pass,Größe", f"fail,fail,{apart}")
    assert list(cli.json("calibrate", name, "--by", "thema")["groups"]) == ["Größe"]


def test_outputs_one_and_two_are_a_pair(read, cli, advised):
    pairs = [{"input": f"q{n}", "output_1": "x", "output_2": "y", "label": n} for n in (1, 2)]
    assert read(write(pairs, "a.json")).pick("output_b", "label_imported") == [
        ("y", "a"),
        ("y", "b"),
    ]
    with_a_tie = write([*pairs, pairs[0] | {"input": "q", "label": 0}], "b.json")
    words = advised("import", with_a_tie)["files"][0]["words"]
    assert {word["word"]: word["meaning"] for word in words} == {"1": "a", "2": "b", "0": "tie"}


def test_one_of_two_lists(advised, exported):
    instance = {"instance": {"input": "q", "output": "a"}, "votes": {"majority_human": "yes"}}
    name = write({"annotations": [{"metric": "ok"}], "instances": [instance]}, "a.json")
    advised("import", name)
    assert exported().pick("input", "output", "label_imported") == [("q", "a", "pass")]


def test_an_object_of_raters_or_of_cases(advised, cli):
    by_rater = {"ann": {"c1": "pass", "c2": "fail"}, "ben": {"c1": "pass", "c2": "pass"}}
    by_case = {f"c{n}": {"ann": "pass", "ben": "fail"} for n in range(3)}
    for document, size in ((by_rater, 2), (by_case, 3)):
        found = advised("calibrate", write(document, "a.json"))
        assert (found["labelled"], found["raters"]["pairs"][0]["raters"]) == (size, ["ann", "ben"])


def test_columns_by_number(cli, read):
    name = write("q1 0 d1 2\nq1 0 d2 0\n", "a.txt")
    assert "--map label=4" in cli("import", name, code=2)
    by_number = {"map": {"id": "3", "label": "4"}}
    assert read(name, **by_number).pick("id", "label_imported") == [("d1", 2), ("d2", 0)]
    headed = read("a.csv", "Thema,Runde,Text,Wie gut?\nq1,0,d1,2\nq1,0,d2,0", **by_number)
    assert headed.pick("id", "label_imported") == [("d1", 2), ("d2", 0)]


def test_half_a_character(cli, exported, jsonl):
    rows = [
        {"output": "hi \ud83d", "reason": "\ude00", "verdict": "pass"},
        {"output": "\\ud83d 😀"},
    ]
    assert "row 1: half a character" in cli("import", jsonl(rows))
    assert exported().pick("output", "reason") == [("hi �", "�"), ("\\ud83d 😀", "")]


@pytest.mark.parametrize(
    ("encoding", "row"),
    [
        ("gbk", "退货需要多长时间？,三十天内可以退货。,您可以在三十天内退货。"),
        ("cp1251", "Когда можно вернуть товар?,В течение месяца.,Вернуть можно за тридцать дней."),
        (
            "mac-roman",
            "Wann ist die Rückgabe möglich?,Für dreißig Tage.,Die Rückgabe ist später möglich.",
        ),
    ],
)
def test_more_encodings(read, encoding, row):
    cases = read("a.csv", f"input,reference,output\n{row}\n".encode(encoding))
    assert cases.pick("input", "reference", "output") == [tuple(row.split(","))]


def test_the_encoding_can_be_named(cli, exported):
    name = write("output\nGröße\n", encoding="cp850")
    assert "a.csv (cp850)" in cli("import", name, "--encoding", "cp850")
    assert exported().pick("output") == ["Größe"]
    assert "there is no 'klingon'" in cli("import", name, "--encoding", "klingon", code=2)


def test_an_import_tells_how_it_read_each_word(cli):
    name = write("Bewertung;Urteil\nja;pass\nja;error\nnein;fail\n;pass\n", encoding="utf-16")
    printed = cli("import", name)
    assert "a.csv (UTF-16): " in printed
    assert "In Bewertung: ja → pass (2), nein → fail (1)." in printed
    assert "In Urteil: pass (2), error → a judge error (1), fail (1)." in printed


@pytest.mark.parametrize("name", ["a.csv.gz", "a.jsonl.gz", "a.json.gz", "a.parquet"])
def test_gzip_and_parquet(cli, exported, name):
    frame = pd.DataFrame({"id": [1, 2], "output": ["Größe", "b"], "label": ["pass", None]})
    if "csv" in name:
        frame.to_csv(name, index=False)
    elif "json" in name:
        frame.to_json(name, orient="records", lines="jsonl" in name)
    else:
        frame.to_parquet(name)
    assert cli.json("import", name)["run"] == "a"
    assert exported().pick("id", "output", "label_imported") == [
        ("1", "Größe", "pass"),
        ("2", "b", None),
    ]


def test_what_is_not_whole_or_not_installed(refused, monkeypatch):
    assert "no whole gzip file" in refused("a.csv.gz", gzip.compress(b"output\nx\n" * 99)[:-9])
    assert "not a readable Parquet file" in refused("a.parquet", b"PAR1")
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    assert "judge-workbench[parquet]" in refused("a.parquet", None)


def test_any_other_column_of_ragas_is_a_metric(cli, project):
    header = "user_input,response,faithfulness,correctness,noise_sensitivity(mode=relevant),year"
    runs = cli.json("import", table(header, "q,a,1.0,1.0,0.0,2024", "r,b,0.0,0.0,1.0,2025"))["runs"]
    assert runs == ["a-faithfulness", "a-correctness", "a-noise_sensitivity"]
    assert [[j.verdict for _, j in workbench.results(project, run)] for run in runs] == [
        ["pass", "fail"]
    ] * 3


@pytest.mark.parametrize(
    "options",
    [
        "",
        "--map input=inputs.question --map output=outputs.answer --map reference=reference.answer "
        "--map score=feedback.correct --threshold 0.5",
    ],
)
def test_two_experiments_of_langsmith_pair(cli, options):
    header = "inputs.question,outputs.answer,error,reference.answer,feedback.correct,example_id,id"
    write(f"{header}\nQ0,A0,,R,True,e0,old0\nQ1,,RuntimeError(),R,,e1,old1\n", "old.csv")
    write(f"{header}\nQ0,A0,,R,False,e0,new0\nQ1,A1,,R,True,e1,new1\n", "new.csv")
    assert cli.json("import", "old.csv", *options.split())["error_kinds"] == {"app_crash": 1}
    cli("import", "new.csv", *options.split())
    flips = cli.json("compare", "old", "new")["flips"]
    assert flips == [{"case": "e0", "change": "broken"}, {"case": "e1", "change": "fixed"}]
