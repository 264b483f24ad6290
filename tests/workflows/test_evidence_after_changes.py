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
    failed = {row["id"] for row in rows if row["id"] in labelled and "wrong" in row["output"]}
    rows = mended(rows, failed)
    cli("run", jsonl(rows), *FAIR, "--run", "new")

    assert set(label(len(failed), truth=truth)) == failed
    assert cli.json("compare", "old", "new")["labels"]["fixed"] == len(failed)
    found = cli.json("calibrate")
    assert (found["sample"], found["revisited"]) == (None, 50)
    assert "the app may be fitted to them" in " ".join(cli("calibrate").split())
    assert freeze(3)["certifying"] == 0

    label(50, truth=truth)
    corrected = cli.json("calibrate")["corrected_pass_rate"]
    assert corrected["low"] < true_rate(rows) < corrected["high"] < 0.75
    assert freeze(3, bar=0.3)["certifying"] == 50


def reworded(rows):
    return [row | {"output": row["output"] + "!"} for row in rows]


def mended(rows, ids):
    return [
        row | {"output": f"alpha right {row['id']}"} if row["id"] in ids else row for row in rows
    ]


def test_one_round_is_revisited_and_other_mended_cases_get_just_their_share(cli, jsonl, label):
    rows = made(300, fooling=0.6)
    cli("run", jsonl(rows), *FAIR)
    before = label(200, truth=truth)
    rows = reworded(mended(rows, before))
    cli("run", jsonl(rows), *FAIR)
    after = label(150, truth=truth)
    assert after[:50] == before[:50]
    assert len(set(after[50:]) & set(before)) == pytest.approx(100 * 150 / 250, abs=10)
    found = cli.json("calibrate")
    assert (found["revisited"], found["compared"]) == (50, 100)
    assert found["corrected_pass_rate"]["value"] == pytest.approx(true_rate(rows), abs=0.05)


@pytest.mark.parametrize("file", ["out.jsonl", "out.csv"])
@pytest.mark.parametrize("labels_first", [0, 20, 60])
def test_an_export_goes_on_with_the_same_queue(cli, jsonl, folder, label, file, labels_first):
    rows = made(300)
    cli("run", jsonl(rows), *FAIR)
    label(100, truth=truth)
    cli("run", jsonl(reworded(rows)), *FAIR)
    label(labels_first, truth=truth)
    cli("export", "--out", file)
    with workbench.Project(folder / "other.db") as other:
        workbench.import_files(other, file)
        session = workbench.LabelSession(other, rater="ben")
        for case in label(80, truth=truth, rater="ben"):
            session.give(truth(session.task.case), case=case)
        assert workbench.calibrate(other).revisited == 50


def test_an_export_without_its_disputes_is_drawn_from_anew(cli, jsonl, folder, label):
    rows = made(600, fooling=0.8)
    cli("run", jsonl(rows), *FAIR)
    labelled = label(100, truth=truth, show_meter=False)
    cli("export", "--out", "out.jsonl")
    exported = map(json.loads, (folder / "out.jsonl").read_text().splitlines())
    kept = [r for r in exported if r["id"] not in labelled or "alpha wrong" not in r["output"]]
    with workbench.Project(folder / "other.db") as other:
        workbench.import_files(other, jsonl(kept, "cut.jsonl"))
        session = workbench.LabelSession(other, rater="ben")
        for _ in range(100):
            session.give(truth(session.task.case))
        assert workbench.calibrate(other).revisited == 50
        assert not workbench.freeze(other, min_kappa=0.6).frozen


def test_people_see_a_drop_however_much_the_run_has_grown(cli, jsonl, label):
    rows = made(200)
    cli("run", jsonl(rows), *FAIR, "--run", "old")
    label(50, truth=truth)
    worse = [row | {"output": row["output"].replace("right", "poor")} for row in rows[::2]]
    added = [row | {"output": "alpha right"} for row in made(800, start=200)]
    cli("run", jsonl(worse + rows[1::2] + added), *FAIR)
    label(50, truth=truth)
    found = cli.json("gate", "--baseline", "old", "--uncalibrated", code=3)
    assert found["comparison"]["labels"]["decision"] == "worse"


def test_adding_as_many_cases_as_freeze_asks_for_is_enough(cli, jsonl, label, freeze):
    cli("run", jsonl(made(30)), *FAIR)
    label(30, truth=truth)
    assert "add 50 new ones" in " ".join(cli("freeze", "--min-kappa", 0.7, code=3).split())
    cli("run", jsonl(made(80)), *FAIR)
    label(50, truth=truth)
    freeze(0)


def test_a_run_whose_cases_all_have_labels_is_its_own_sample(cli, jsonl, label, freeze):
    rows = made(60)
    cli("run", jsonl(rows), *FAIR)
    label(60, truth=truth, show_meter=False)
    cli("run", jsonl(rows[1:]), *FAIR)
    label(0, show_meter=False)
    assert freeze(0)["certifying"] == 59


def test_short_sittings_skip_no_case_that_a_gate_has_named(cli, jsonl, label):
    cli("run", jsonl(made(90)), *FAIR)
    cli("gate", "--uncalibrated", "--min-pass-rate", 0.9, code=1)
    for _ in range(12):
        label(3, truth=truth)
    assert cli.json("calibrate")["sample"]["skipped"] == 0


def test_revisited_cases_count_once_the_whole_run_is_labelled(cli, jsonl, label, freeze):
    rows = made(60)
    cli("run", jsonl(rows), *FAIR)
    label(60, truth=truth)
    cli("run", jsonl(reworded(rows)), *FAIR)
    label(55, truth=truth)
    assert freeze(3)["certifying"] == 5
    label(5, truth=truth)
    assert freeze(0)["certifying"] == 60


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


def twice(case):
    return dict.fromkeys(("quality", "tone"), exact(case)[0]["quality"]), "Both alike."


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
    gate = "gate", "--uncalibrated"
    lenient_judge = "--rubric", "scored", "--judge", f"py:{__name__}:lenient"
    cli("run", jsonl([rows[5] | {"high_risk": True}], "risky.jsonl"), *lenient_judge)
    cli(*gate, code=1)
    eased = rows[5] | {"high_risk": True, "thresholds": {"overall": 5}}
    cli("run", jsonl([eased], "eased.jsonl"), *lenient_judge)
    cli(*gate)
    cli("run", jsonl([rows[5] | {"id": "renamed"}], "renamed.jsonl"), *lenient_judge)
    cli(*gate, "--min-pass-rate", 1, code=3)
    cli("run", "a", "--run", "b")
    assert cli.json("calibrate")["agreement"] == 1
    cli("run", "a", "--judge", f"py:{__name__}:lenient")
    freeze(1)

    cli("export", "--out", "out.jsonl")
    (folder / "other").mkdir()
    cli("--db", "other/workbench.db", "import", "out.jsonl")
    assert cli.json("--db", "other/workbench.db", "calibrate")["compared"] == 100

    # A label that lacks a criterion keeps the verdict of its day.
    second = SCORED[SCORED.index("[[criteria]]") :].replace("quality", "tone")
    rubric.write_text((SCORED + second).format(mark=8))
    cli("run", "a", "--judge", f"py:{__name__}:twice")
    assert cli.json("calibrate")["confusion"]["false_alarm"] == 36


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
