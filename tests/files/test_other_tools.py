"""Other tools' files. The true counts are in tests/samples/README.md."""

import csv
import json
import re
import shlex
from collections import Counter
from pathlib import Path

import pytest

SAMPLES = Path(__file__).parents[1] / "samples"
MANUAL = Path(__file__).parents[2] / "docs" / "files.md"
DEEPEVAL = {"key-statement": {"pass": 2, "fail": 2, "recorded": 1}, "tone": {"pass": 4, "fail": 1}}
COUNTS = {
    "promptfoo.json": {
        "short": {"pass": 2, "fail": 2, "recorded": 1, "app_crash": 1},
        "kind": {"pass": 3, "fail": 1, "recorded": 1, "app_crash": 1},
    },
    "inspect.json": {"": {"pass": 2, "fail": 2, "recorded": 1, "app_crash": 1}},
    "inspect.eval": {
        "model_graded_qa": {"pass": 4, "fail": 4, "recorded": 2, "app_crash": 2},
        "brevity": {None: 10, "app_crash": 2},
    },
    "deepeval_run.json": DEEPEVAL,
    "deepeval_latest.json": DEEPEVAL,
    "deepeval_conversations.json": {"": {"pass": 1, "fail": 1}},
}


def write_csv(name, rows):
    with open(name, "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([list(rows[0]), *(row.values() for row in rows)])
    return name


@pytest.mark.parametrize("name", COUNTS)
def test_results_are_recognised_and_counted(cli, exported, name):
    runs = cli.json("import", SAMPLES / name, "--run", "r")["runs"]
    found = {
        run[2:]: Counter(error or v for error, v in exported(run).pick("error", "verdict"))
        for run in runs
    }
    assert found == COUNTS[name]
    assert cli.json("import", SAMPLES / name)["runs"] == runs


def test_promptfoo_s_people_and_checks_are_kept_apart_from_its_judge(cli, exported):
    assert "read as promptfoo results" in cli("import", SAMPLES / "promptfoo.json")
    found = {
        r["id"]: (
            r["verdict"],
            r.get("label_imported"),
            [name for name, why in r.get("checks", {}).items() if why],
        )
        for r in exported("promptfoo-short")
        if r["verdict"]
    }
    assert found == {
        "outage": ("pass", "pass", []),
        "refund": ("fail", None, ["not-icontains"]),
        "kuendigung": ("pass", "fail", ["assert-set"]),
        "seats": ("fail", "pass", []),
    }
    confusion = cli.json("calibrate", "promptfoo-short")["confusion"]
    assert confusion == {"both_pass": 1, "both_fail": 0, "missed": 1, "false_alarm": 1}
    assert "holds several runs (short, kind)" in cli(
        "calibrate", SAMPLES / "promptfoo.json", code=2
    )


def test_inspect_s_attachments_are_resolved_and_its_scores_kept(cli, exported):
    cli("import", SAMPLES / "inspect.eval")
    records = exported("inspect-brevity")
    scores = [score for score in records.pick("overall") if score is not None]
    assert (min(scores), max(scores)) == (0.15, 1)
    assert "attachment://" not in json.dumps(records)


def test_a_judge_from_another_tool_is_calibrated_by_a_file_of_labels(cli, folder):
    cli("import", SAMPLES / "inspect.json")
    (folder / "labels.csv").write_text("id,label\noutage,pass\nrefund,pass\nbackup,fail\n")
    cli("import", "labels.csv")
    result = cli.json("calibrate")
    assert (result["labelled"], result["compared"], result["agreement"]) == (3, 2, 0.5)


def test_deepeval_s_data_sets_keep_their_passages(read):
    names = ("input", "output", "reference", "context")
    found = read(SAMPLES / "deepeval_dataset.csv").pick(*names)
    assert found == read(SAMPLES / "deepeval_dataset.json").pick(*names)
    assert (len(found), found[0][3]) == (
        5,
        "The response time is four hours.\n\nSupport is open on weekdays.",
    )


@pytest.mark.parametrize(
    "header",
    [
        ("user_input", "response", "reference", "retrieved_contexts"),
        ("question", "answer", "ground_truth", "contexts"),
    ],
)
def test_ragas_data_sets_old_and_new(read, jsonl, header):
    rows = [dict(zip(header, ("Q", "A", "R", ["It's one.", "Two."]), strict=True))]
    for name in (jsonl(rows), write_csv("a.csv", rows)):
        assert read(name).pick("input", "output", "reference", "context") == [
            ("Q", "A", "R", "It's one.\n\nTwo.")
        ]


def test_a_ragas_conversation(read):
    turns = [
        {"type": "human", "content": "Hi", "metadata": None},
        {"type": "ai", "content": "Hello", "tool_calls": None},
    ]
    found = read(write_csv("a.csv", [{"user_input": turns}])).pick("input", "output")
    assert found == [
        ([{"role": "user", "content": "Hi"}], [{"role": "assistant", "content": "Hello"}])
    ]


def test_each_ragas_metric_is_a_run(cli, exported):
    rows = [
        {
            "user_input": "Q",
            "response": "A",
            "faithfulness": 0.9,
            "factual_correctness(mode=f1)": 0.2,
        },
        {
            "user_input": "R",
            "response": "B",
            "faithfulness": float("nan"),
            "factual_correctness(mode=f1)": 1.0,
        },
    ]
    cli("import", write_csv("ragas.csv", rows), "--threshold", "0.5")
    assert exported("ragas-faithfulness").pick("outcome", "judge") == [
        ("pass", "Ragas"),
        ("error", "Ragas"),
    ]
    assert exported("ragas-factual_correctness").pick("outcome") == ["fail", "pass"]
    assert len(cli.json("import", "ragas.csv", "--map", "score=faithfulness")["runs"]) == 1


def test_in_a_chat_log_the_last_assistant_message_is_the_output(read, jsonl):
    asked = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": [{"type": "text", "text": "Hi"}]},
    ]
    call = {
        "role": "assistant",
        "content": None,
        "tool_calls": [{"function": {"name": "f", "arguments": '{"a": 1}'}}],
    }
    chats = [
        [*asked, call],
        [*asked, call, {"role": "tool", "content": "2"}, {"role": "assistant", "content": "Two."}],
    ]
    records = read(jsonl([{"messages": chat} for chat in [*chats, asked]]))
    assert records.pick("input", "output") == [
        *((chat[:-1], chat[-1:]) for chat in chats),
        (asked, None),
    ]


def test_promptfoo_s_tests_are_read_and_never_run(read, folder):
    code = "python: open('ran', 'w')"
    rows = [
        {
            "question": "file://q.txt",
            "__expected": code,
            "__providerOutput": "A",
            "__metadata:topic": "billing",
        }
    ]
    (folder / "q.txt").write_text("secret")
    found = read(write_csv("tests.csv", rows)).pick("input", "reference", "output", "topic")
    assert found == [("file://q.txt", code, "A", "billing")]
    assert not (folder / "ran").exists()


def follow_the_manual(cli, heading):
    block = re.search(
        rf"# {heading}.*?\n(.*?)(\n#|\n```)", MANUAL.read_text(encoding="utf-8"), re.DOTALL
    )[1]
    for line in block.replace("\\\n", " ").splitlines():
        cli(*shlex.split(line)[1:])


def test_the_manual_s_recipe_for_langfuse(cli, jsonl, exported):
    chat = [{"role": "user", "content": "Hi"}]
    traces = [
        {"id": "t1", "input": {"messages": chat}, "output": "A"},
        {"id": "t2", "input": "Q", "output": "B"},
    ]
    jsonl(traces, "traces.jsonl")
    names = ("id", "traceId", "source", "name", "value", "comment", "authorUserName")
    scores = [
        ("s1", "t1", "EVAL", "correct", 0.9, "Right", ""),
        ("s2", "t2", "EVAL", "correct", 0.6, "Nearly", ""),
        ("s3", "t2", "EVAL", "tone", 0.1, "Rude", ""),
        ("s4", "t1", "ANNOTATION", "correct", 1, "", "anna"),
        ("s5", "t2", "ANNOTATION", "correct", 0, "Wrong", "anna"),
    ]
    write_csv("scores.csv", [dict(zip(names, score, strict=True)) for score in scores])
    follow_the_manual(cli, "Langfuse")
    found = exported().pick("input", "verdict", "reason", "label_imported")
    assert found == [(chat, "pass", "Right", "pass"), ("Q", "pass", "Nearly", "fail")]
    assert cli.json("calibrate")["confusion"]["missed"] == 1


def test_the_outputs_of_langsmiths_examples_are_references(cli, folder, exported):
    examples = {"examples": [{"inputs": {"question": "Q"}, "outputs": {"answer": "R"}}]}
    (folder / "examples.json").write_text(json.dumps(examples))
    options = "--map", "input=inputs.question", "--map", "reference=outputs.answer"
    cli("import", "examples.json", *options)
    assert exported("examples").pick("input", "reference", "output") == [("Q", "R", None)]


def test_the_manual_s_recipe_for_langsmith(cli, exported):
    row = {
        "inputs.question": "Q",
        "outputs.answer": "A",
        "reference.answer": "R",
        "feedback.correct": 0.0,
    }
    write_csv("old.csv", [row])
    write_csv("new.csv", [row | {"outputs.answer": "B"}])
    follow_the_manual(cli, "LangSmith")
    assert exported("old").pick("input", "reference", "output", "verdict") == [
        ("Q", "R", "A", "fail")
    ]
