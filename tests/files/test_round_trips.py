"""What `export` writes, `import` reads back exactly."""

import csv
import json
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import workbench
from workbench.files.bundled import bundled

SAMPLES = Path(__file__).parents[1] / "samples"
CHAT = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": [{"type": "text", "text": "Wetter?"}]},
]
CALL = [
    {
        "role": "assistant",
        "content": None,
        "tool_calls": [{"function": {"name": "weather", "arguments": "{}"}}],
    }
]
FORMULAS = ["=1+1", "+49 30 1234", "- a list", "@SUM(A1)", "\t=1+1", " =1+1", "\r=1+1", "'=already"]

both_formats = pytest.mark.parametrize("out", ["out.jsonl", "out.csv"])


def assert_round_trip(project, out, run=None):
    workbench.export(project, out, run)
    workbench.export(project, "before.jsonl", run)
    with project.scratch() as elsewhere:
        workbench.import_files(elsewhere, out)
        workbench.export(elsewhere, "after.jsonl")
        assert contents(elsewhere, None) == contents(project, run)
    assert records("after.jsonl") == records("before.jsonl")


def contents(project, run):
    """The stored cases and judgments, so that what an export leaves out shows too."""
    return [
        (
            c.as_record(),
            c.details,
            c.key,
            c.rubric,
            j and (j.verdict, j.reason, j.error, j.overall, j.details),
        )
        for c, j in workbench.results(project, run)
    ]


def records(name):
    with open(name, encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def first(name, count=12):
    return records(bundled("data") / name)[:count]


@both_formats
@pytest.mark.parametrize(
    ("cases", "options", "answers"),
    [
        (first("support-de.jsonl"), {"rubric": "kernaussage"}, ("pass", "fail")),
        (records(bundled("data") / "gifts.jsonl")[::9], {"app": "fake"}, ("fail", "pass")),
        (first("pairs.jsonl"), {}, ("a", "tie")),
    ],
    ids=["pass-fail", "scores and mixed rubrics", "pairs"],
)
def test_a_judged_run_with_its_label_history(project, jsonl, out, cases, options, answers):
    workbench.run(project, jsonl(cases), **options)
    for rater in ("anna", "Ben Ali"):
        session = workbench.LabelSession(project, rater=rater)
        session.note("=unsure, really")
        session.give(answers[0])
        session.undo()
        session.give(answers[1])
        session.give(answers[0])
        session.give(answers[0])
        session.undo()
    assert_round_trip(project, out)
    assert sum(len(record.get("labels", ())) for record in records("after.jsonl")) == 12


@both_formats
def test_labels_by_criterion(project, jsonl, out):
    workbench.run(project, jsonl(first("gifts.jsonl", 3)), app="fake")
    scores = {"correctness": 9, "helpfulness": 8, "style": 6, "safety": 10}
    workbench.LabelSession(project, rater="anna").give(scores=scores)
    workbench.LabelSession(project, rater="ben").give(scores=1)
    assert_round_trip(project, out)
    given = [label for record in records("after.jsonl") for label in record.get("labels", ())]
    assert [(label.get("scores"), label["overall"]) for label in given] == [
        (scores, 23 / 3),
        (None, 1),
    ]


@both_formats
@pytest.mark.parametrize(
    "sample", ["promptfoo.json", "inspect.eval", "deepeval_conversations.json"]
)
def test_errors_checks_and_tool_calls(project, out, sample):
    for run in workbench.import_files(project, SAMPLES / sample).runs:
        assert_round_trip(project, out, run)


AWKWARD = {
    "conversations": [
        {"input": CHAT, "output": CALL},
        {"input": json.dumps(CHAT), "output": json.dumps(CALL)},
    ],
    "missing and empty outputs": [
        {"input": "Q"},
        {"input": "R", "output": ""},
        {"input": "S", "output": " "},
    ],
    "formulas": [{"id": text, "output": text, text.strip(): text} for text in FORMULAS[:4]],
    "line ends": [
        {
            "input": "a\r\nb\rc\n",
            "output": " d",
            "reference": "['a list?']",
            "tags": ["a|b", "null"],
        }
    ],
    "metadata": [
        {
            "output": "A",
            "n": 7,
            "zip": "007",
            "on": True,
            "deep": {"a": [1.5, None]},
            "empty": "",
            "text": "[1]",
        },
        {
            "output": "B",
            "n": "7",
            "error": "mine",
            "labels": [1],
            " a; b ": 1,
            "a, b": " c",
            "": 2,
            "question": "Q",
        },
    ],
    "only labels and verdicts": [{"label": 1, "verdict": 0}, {"label": 0, "verdict": None}],
    "recorded scores": [
        {"output": "A", "label": 1, "score": -2.5},
        {"output": "B", "label": 3, "score": 0},
    ],
    "recorded pairs": [
        {"output": "", "output_b": "", "label": "b", "verdict": "a", "verdict_swapped": "b"}
    ],
}


@both_formats
@pytest.mark.parametrize("kind", AWKWARD)
def test_awkward_cases(project, jsonl, out, kind):
    workbench.import_files(project, jsonl(AWKWARD[kind]))
    assert_round_trip(project, out)


TEXT = st.text(st.sampled_from("a1ä ,;|\t\r\n\"'=-[]{}\x00\ufeff"), max_size=6)
VALUE = st.recursive(
    TEXT | st.integers() | st.booleans(), lambda inner: st.lists(inner, max_size=2), max_leaves=3
)


@given(st.lists(st.tuples(TEXT, TEXT, TEXT, VALUE), min_size=1, max_size=3))
def test_any_text_and_metadata_survive_a_csv(project, jsonl, rows):
    cases = [
        {name: value, "input": "Q" + text, "output": output} for text, output, name, value in rows
    ]
    with project.scratch() as scratch:
        workbench.import_files(scratch, jsonl(cases))
        assert_round_trip(scratch, "out.csv")


def test_excel_shows_umlauts_and_runs_no_cell(cli, jsonl, folder):
    cases = [
        {"input": "Größe", "output": text, "verdict": "pass", "reason": text, text: text}
        for text in FORMULAS
    ]
    cli("import", jsonl(cases))
    assert "Wrote the 8 cases" in cli("export", "--out", "out.csv")
    assert (
        (folder / "out.csv").read_bytes().startswith(b"\xef\xbb\xbfid,input,output,verdict,reason")
    )
    with open("out.csv", encoding="utf-8-sig", newline="") as file:
        rows = list(csv.reader(file))
    assert [row[1:3] for row in rows[1:]] == [
        ["Größe", "'" + text.replace("\r", "\r'")] for text in FORMULAS
    ]
    assert not [
        cell for row in rows for cell in row if cell.lstrip().startswith(("=", "+", "-", "@"))
    ]


def test_a_label_changed_in_a_german_excel_is_the_only_news(cli, project, jsonl, exported):
    workbench.run(project, jsonl(first("gifts.jsonl", 2)), app="fake")
    session = workbench.LabelSession(project, rater="anna")
    session.give("pass")
    session.give("pass")
    cli("export", "--out", "out.csv")
    with open("out.csv", encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    rows[0] |= {
        "label_anna": "nein",
        "must_pass": "WAHR",
        "overall": rows[0]["overall"].replace(".", ","),
    }
    with open("out.csv", "w", encoding="cp1252", newline="") as file:
        csv.writer(file, delimiter=";").writerows([list(rows[0]), *(row.values() for row in rows)])
    assert cli.json("import", "out.csv")["labels"] == 1
    assert exported().pick("label_anna") == ["fail", "pass"]
    assert len(project.runs()) == 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"workbench_format": 3}, "exported by a newer release"),
        ({"labels": [{"verdict": "pass"}]}, "row 1: labels was changed since the export"),
        ({"checks": ["short"]}, "row 1: checks was changed since the export"),
    ],
)
def test_a_damaged_export_is_refused(read, jsonl, refused, change, message):
    (record,) = read(jsonl([{"output": "A", "verdict": "pass"}]))
    assert message in refused(jsonl([record | change]), None)


def test_exported_verdicts_stay_under_their_rubric_until_they_are_judged_anew(cli, jsonl):
    cli("run", jsonl(first("support.jsonl")))
    cli("export", "--out", "out.jsonl")
    assert list(cli.json("import", "out.jsonl", "--rubric", "kernaussage")["rubrics"]) == [
        "key-statement"
    ]
    assert list(cli.json("run", "out.jsonl", "--rubric", "kernaussage")["rubrics"]) == [
        "kernaussage"
    ]


def test_an_export_names_a_wrong_format_or_place(cli, jsonl):
    cli("import", jsonl([{"output": "A"}]))
    assert "Name a .jsonl or .csv file" in cli("export", "--out", "a.xlsx", code=2)
    assert "a.csv" in cli("export", "--out", "cases.jsonl/a.csv", code=2)


def test_a_spreadsheet_that_splits_at_semicolons_finds_no_formula_either(project, jsonl, folder):
    texts = ["a;=1+1", "a\n =1+1", "a;-SUM(A1)", 'a;"@cmd|x"', "a;'=kept", "Ideas:\n- Shears (€24)"]
    workbench.import_files(
        project, jsonl({"output": text, "tags": [text], "verdict": "pass"} for text in texts)
    )
    assert_round_trip(project, "out.csv")
    cells = re.split(r"[;\r\n]", (folder / "out.csv").read_text(encoding="utf-8-sig"))
    starts = [cell.lstrip(' "')[:8] for cell in cells]
    assert [start for start in starts if start.startswith(("=", "-", "@"))] == ["- Shears"]
