"""Labels outlive the outputs, judge and rubric that they were given under. They flatter none."""

import json
import random

import pytest

import workbench

FAIR = "--judge", "fake:fair"


def made(size, fooling=0.0, start=0):
    """Half of the answers are right. The fake judge also passes a share of the wrong ones."""
    chance, rows = random.Random(start), []
    for n in range(start, start + size):
        is_right = chance.random() < 0.5
        passes = is_right or chance.random() < fooling
        output = f"{'alpha' if passes else 'beta'} {'right' if is_right else 'wrong'} {n}"
        rows.append({"id": f"c{n}", "input": f"q{n}", "keywords": ["alpha"], "output": output})
    return rows


def by_word(word, row):
    return "pass" if word in row["output"] else "fail"


def with_column(rows, name, word):
    return [row | {name: by_word(word, row)} for row in rows]


def truth(case):
    return "pass" if "right" in case.output else "fail"


def true_rate(rows):
    return sum("right" in row["output"] for row in rows) / len(rows)


def test_dropping_the_disputed_cases_freezes_no_rejected_judge(cli, jsonl, project, label, freeze):
    rows = made(400, fooling=0.6)
    cli("run", jsonl(rows), *FAIR)
    label(100, truth=truth)
    freeze(1)
    disputed = {dispute.case for dispute in workbench.disputes(project)}
    cli("run", jsonl(row for row in rows if row["id"] not in disputed), *FAIR)
    label(1, truth=truth)
    assert freeze(3)["certifying"] == 1


def test_an_app_that_is_fitted_to_its_labelled_cases_gets_no_better_rate(
    cli, jsonl, project, label, freeze
):
    rows = made(400, fooling=0.6)
    cli("run", jsonl(rows), *FAIR, "--run", "old")
    labelled = label(50, truth=truth)
    mended = [row for row in rows if row["id"] in labelled and "wrong" in row["output"]]
    for row in mended:
        row["output"] = f"alpha right {row['id']}"
    cli("run", jsonl(rows), *FAIR, "--run", "new")

    assert set(label(len(mended), truth=truth)) == {row["id"] for row in mended}
    assert cli.json("compare", "old", "new")["labels"]["fixed"] == len(mended)
    found = cli.json("calibrate")
    assert (found["sample"], found["revisited"]) == (None, 50)
    assert "the app may be fitted to them" in " ".join(cli("calibrate").split())
    assert freeze(3)["certifying"] == 0

    label(50, truth=truth)
    corrected = cli.json("calibrate")["corrected_pass_rate"]
    assert corrected["low"] < true_rate(rows) < corrected["high"] < 0.75
    assert freeze(3, bar=0.3)["certifying"] == 50


def test_only_one_round_is_revisited_and_the_other_drawn_cases_come_last(cli, jsonl, label):
    rows = made(200)
    cli("run", jsonl(rows), *FAIR)
    before = label(80, truth=truth)
    cli("run", jsonl(row | {"output": row["output"] + "!"} for row in rows), *FAIR)
    after = label(200, truth=truth)
    assert after[:50] == before[:50]
    assert after[-31:-1] == before[50:]  # the last one had been drawn, and was never labelled


@pytest.mark.parametrize(("size", "labels"), [(50, 50), (200, 50)])
def test_no_round_is_spent_on_the_few_cases_of_a_much_smaller_run(
    cli, jsonl, label, freeze, size, labels
):
    cli("run", jsonl(made(size)), *FAIR)
    before = label(labels, truth=truth)
    cli("run", jsonl(made(size) + made(2000, start=size)), *FAIR)
    assert len(set(before) & set(label(51, truth=truth))) <= 1
    assert cli.json("calibrate")["revisited"] <= 1
    freeze(0)


def test_a_run_that_was_labelled_whole_is_sampled_from_its_start_again(cli, jsonl, label):
    rows = made(60)
    cli("run", jsonl(rows), *FAIR)
    before = label(60, truth=truth)
    cli("run", jsonl(row | {"output": row["output"] + "!"} for row in rows), *FAIR)
    assert label(20, truth=truth) == before[:20]
    assert cli.json("calibrate")["sample"]["labelled"] == 20


@pytest.mark.parametrize("column", ["label", "label_anna"])
def test_labels_that_were_corrected_speak_against_the_judge(cli, jsonl, freeze, column):
    rows = made(120, fooling=0.8)
    cli("run", jsonl(with_column(rows, "label", "alpha")), *FAIR, "--run", "a")
    cli("report", "--out", "report.md")
    second_thoughts = jsonl(with_column(rows, column, "right"), "again.jsonl")
    cli("import", second_thoughts, "--run", "a", *(["--rater", "imported"] * (column == "label")))
    certificate = cli.json("freeze", "--min-kappa", 0.6, code=1 if column == "label" else 3)
    assert not certificate["frozen"]


def test_recorded_verdicts_that_were_tuned_are_another_judge_under_the_same_name(
    cli, jsonl, freeze
):
    rows = with_column(made(150, fooling=0.7), "label", "right")
    cli("import", jsonl(with_column(rows, "verdict", "alpha")), "--judge", "gpt", "--run", "a")
    cli("disputes")
    cli("import", jsonl(with_column(rows, "verdict", "right")), "--judge", "gpt", "--run", "b")
    assert freeze(3)["sample"]["tuning"] == 150


def test_an_export_tells_how_many_judges_were_tried(cli, jsonl, folder, freeze):
    cli("run", jsonl(with_column(made(60), "label", "right")), *FAIR)
    for seed in range(4):
        cli("run", "cases", "--judge", f"fake:fair,noise=0.01,seed={seed}")
    cli("export", "--out", "best.jsonl")
    (folder / "other").mkdir()
    elsewhere = "--db", "other/workbench.db"
    cli("import", "best.jsonl", *elsewhere)
    assert freeze(0, *elsewhere, bar=0.5)["judges_tried"] == 5


def test_one_answer_under_several_references_is_no_repeat(cli, jsonl):
    rows = [
        row | {"id": f"{row['id']}-{word}", "reference": word, "label": by_word("right", row)}
        for row in made(30)
        for word in ("price", "delivery")
    ]
    cli("run", jsonl(rows), *FAIR)
    assert cli.json("calibrate")["sample"]["labelled"] == 60


SCORED = """kind = "scores"
question = "Is it good?"
pass = {{overall = {mark}}}
[[criteria]]
name = "quality"
question = "How good?"
scale = [0, 10]
anchors = {{0 = "bad", 10 = "good"}}
"""


def exact(case):
    return {"quality": int(case["output"].split()[0])}, "As it says."


def lenient(case):
    return {"quality": min(10, exact(case)[0]["quality"] + 4)}, "Kindly."


def test_labels_by_scores_follow_a_new_pass_mark(cli, jsonl, folder, project, freeze):
    (folder / "rubrics").mkdir()
    rubric = folder / "rubrics" / "scored.toml"
    rubric.write_text(SCORED.format(mark=4))
    rows = [{"id": n, "input": f"q{n}", "output": f"{n % 11} points"} for n in range(100)]
    cli("run", jsonl(rows), "--rubric", "scored", "--judge", f"py:{__name__}:exact", "--run", "a")
    session = workbench.LabelSession(project, show_meter=False)
    while session.task:
        session.give(scores={"quality": int(session.task.case.output.split()[0])})

    rubric.write_text(SCORED.format(mark=8))
    cli("run", "a")
    assert cli.json("calibrate")["agreement"] == 1
    cli("run", "a", "--judge", f"py:{__name__}:lenient")
    freeze(1)


@pytest.mark.parametrize(
    "command",
    [
        ("compare", "old", "new"),
        ("gate", "new", "--baseline", "old", "--uncalibrated"),
        ("gate", "new", "--min-pass-rate", 0.9, "--uncalibrated"),
        ("calibrate", "new", "--by", "id"),
    ],
)
def test_a_command_that_names_a_case_has_shown_its_verdict(cli, jsonl, folder, label, command):
    rows = [row | {"output": f"alpha right {row['id']}"} for row in made(20)]
    cli("run", jsonl(rows), *FAIR, "--run", "old")
    cli("run", jsonl(row | {"output": f"beta {row['id']}"} for row in rows), *FAIR, "--run", "new")
    cli(*command, code=int(command[0] == "gate"))
    label(20, truth=truth, show_meter=False)
    assert cli.json("calibrate")["not_blind"] == 20


def test_a_queue_label_that_is_changed_in_an_export_is_not_blind(cli, jsonl, folder, label, freeze):
    cli("run", jsonl(made(50, fooling=0.8)), *FAIR)
    label(50, truth=truth, show_meter=False)
    cli("export", "--out", "out.jsonl")
    rows = [json.loads(line) for line in (folder / "out.jsonl").read_text().splitlines()]
    cli("import", jsonl(with_column(rows, "label_tester", "alpha"), "edited.jsonl"))
    assert freeze(1)["agreement"]["agreement"] < 0.8
