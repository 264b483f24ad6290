"""Where two rules of evidence meet: examples, held-out labels, the answer key, several raters."""

import json
import re
from datetime import date, timedelta
from pathlib import Path

import pytest
from tricky_cases import FAIR, RIGHT, TRICKY, account, rows, show_everything, truth

import workbench
from workbench.workflows.labels.browser import Query, skipped_rows
from workbench.workflows.labels.evidence import Evidence
from workbench.workflows.labels.viewer import Viewer
from workbench.workflows.measure.compare import compare_for

GATE = "gate", "--uncalibrated", "--min-pass-rate"


def as_the_judge(case):
    return "pass" if case.output in (RIGHT, TRICKY) else "fail"


def test_a_worked_example_leaves_the_sample_under_any_id(cli, jsonl, project, label, freeze):
    cli("run", jsonl(rows(60, tricky=0)), *FAIR)
    example = label(51, truth=truth, show_meter=False)[9]
    cli("rubric", "promote", example)
    cli("run", "cases", *FAIR)
    found = cli.json("calibrate")
    assert (account(found), found["others"]) == ({"drawn": 50, "labelled": 50}, None)
    assert freeze(0)["certifying"] == 50
    cli("run", jsonl(row | {"id": f"new {row['id']}"} for row in rows(60, tricky=0)), *FAIR)
    assert len(Evidence(project, project.run()).by_people()) == 50


def test_a_held_out_label_joins_a_visible_one_only_for_freeze(cli, jsonl, label, freeze):
    cli("import", jsonl(rows(60, labelled=True)), "--hold-out", 1)
    cli("run", "cases", *FAIR)
    cli(*GATE, 0.8)
    assert freeze(3, "--min-recall", 0.01, bar=0.35)["used"] == 60
    cli(*GATE, 0.8, code=3)

    cli("import", jsonl(rows(60, labelled=True, start=60), "more.jsonl"), "--hold-out", 1)
    cli("run", "more", *FAIR)
    label(60, truth=as_the_judge, show_meter=False)
    found = cli.json("calibrate")
    assert (account(found), found["held_out"]) == ({"drawn": 60, "labelled": 60}, 0)
    certificate = freeze(1, bar=0.95)
    assert (certificate["sample"]["tied"], certificate["assumed_blind"]) == (18, 60)


def test_a_freeze_that_looks_at_nothing_releases_no_held_out_label(cli, jsonl, freeze):
    cli("import", jsonl(rows(49, labelled=True)), "--hold-out", 1)
    cli("run", "cases", *FAIR)
    assert (freeze(3)["used"], cli.json("calibrate")["held_out"]) == (0, 49)


def test_the_answer_key_decides_nothing_and_makes_no_tuning_label(cli, project, label, freeze):
    cli("demo", "--labelled", "--json")
    workbench.LabelSession(project, "support", "anna").skip()
    assert account(cli.json("calibrate", "support")) == {"drawn": 160, "labelled": 160}
    cli("gate", "support", *GATE[1:], 0.71)
    assert freeze(3, "support")["outside"] == 0
    cli("disputes", "support")
    label(9, "support", "anna", show_meter=False)
    cli("run", "support", *FAIR, "--run", "fair")
    assert account(freeze(3, "fair")) == {"drawn": 10, "labelled": 9, "skipped": 1}
    found = cli.json("calibrate", "fair")
    assert (found["labelled"], found["held_out"], found["model_labelled"]) == (9, 0, False)
    (key,) = project.db.execute("select distinct rater from labels where origin = 'key'").fetchone()
    found = cli.json("calibrate", "support", "--rater", key)
    assert (account(found), found["model_labelled"]) == ({"drawn": 160, "labelled": 160}, True)


def test_one_raters_sample_is_not_anothers(cli, jsonl, project, label):
    cli("run", jsonl(rows(40, labelled=True)), *FAIR)
    workbench.LabelSession(project).skip()
    label(5, truth=truth)
    own = cli.json("calibrate", "--rater", "tester")
    assert account(own) == {"drawn": 6, "labelled": 5, "skipped": 1}

    picked = [row for row in rows(40, labelled=True, start=40) if row["output"] != TRICKY]
    tricky = [row for row in rows(40, start=40) if row["output"] == TRICKY]
    cli("run", jsonl(picked + tricky, "partly.jsonl"), *FAIR)
    label(20, truth=truth)
    assert cli.json("calibrate", "--rater", "imported")["sample"] is None


def test_an_answers_own_label_outweighs_one_under_another_id(cli, jsonl):
    (case,) = rows(1, labelled=True)
    cli("run", jsonl([case | {"id": "other"}], "other.jsonl"), *FAIR)
    cli("run", jsonl([case | {"label": "fail"}], "own.jsonl"), *FAIR)
    cli(*GATE, 0.5, code=3)


def test_a_label_that_is_taken_back_after_the_meter_moved_still_tests(
    cli, jsonl, project, label, freeze
):
    cli("run", jsonl(rows(60, tricky=0)), *FAIR)
    label(50, truth=truth)
    session = workbench.LabelSession(project)
    for _ in range(10):
        session.undo()
    assert workbench.LabelSession(project).done == 40
    assert len(Evidence(project, project.run()).by_people()) == 40
    assert freeze(0)["agreement"]["agreement"] == 1


def test_judges_of_other_questions_are_tries_once_any_label_is_from_a_file(
    cli, jsonl, label, freeze
):
    cli("run", jsonl(rows(60, tricky=0)), *FAIR, "--run", "first")
    cli("run", "first", "--rubric", "kernaussage")
    first, *_ = label(50, "first", truth=truth, show_meter=False)
    said = "pass" if int(first) % 10 < 5 else "fail"
    cli("import", jsonl([{"id": first, "label": said}], "one.jsonl"), "--run", "first")
    found = freeze(0, "first")
    assert (found["judges_tried"], found["assumed_blind"]) == (2, 1)


def test_a_meter_without_verdicts_costs_no_label(cli, jsonl, label, freeze):
    cli("import", jsonl(rows(60, tricky=0)), "--rubric", "key-statement")
    label(50, truth=truth)
    cli("run", "cases", *FAIR)
    freeze(0)


def test_that_a_label_is_undisputed_tells_the_verdict_only_to_its_rater(cli, jsonl, project, label):
    cli("run", jsonl(rows(20, tricky=0, labelled=True)), *FAIR)
    own = label(5, truth=truth, show_meter=False)
    show_everything(project, "tester").rows(Query("disputed"))
    viewer = Viewer(project, project.run())
    seen = [case.id for case, _ in workbench.results(project) if not viewer.is_blind(case)]
    assert sorted(seen) == sorted(own)


def test_labels_and_verdicts_without_text_make_no_queue(cli, jsonl, project):
    cli("import", jsonl([{"id": 1, "verdict": "pass"}, {"id": 2, "verdict": "fail"}]))
    assert list(Viewer(project, project.run()).queue(None)) == []


def test_the_goal_reaches_as_far_as_fifty_test_labels(cli, jsonl, project, label, freeze):
    cli("run", jsonl(rows(200, tricky=0)), *FAIR)
    cli(*GATE, 0.9, code=1)  # names 50 of the fails
    goal = workbench.LabelSession(project).goal
    label(goal - 1, truth=truth)
    assert (freeze(3)["certifying"], workbench.LabelSession(project).goal) == (49, goal)
    label(1, truth=truth)
    freeze(0)
    changed = (row | {"output": row["output"] + "!"} for row in rows(200, tricky=0))
    cli("run", jsonl(changed), *FAIR)
    assert workbench.LabelSession(project).goal == 100


def test_what_is_sealed(cli, jsonl, project, label):
    def sealed(rater):
        return Viewer(project, project.run(), rater).sealed

    cli("run", jsonl(rows(200)), *FAIR)
    Viewer(project, project.run(), "ben").answer(labels_first=False)
    Viewer(project, project.run(), "anna").answer(labels_first=True)
    assert (len(sealed("ben")), len(sealed("anna"))) == (0, 50)
    label(10, rater="anna", show_meter=False)
    assert len(sealed("anna")) == 40
    label(10, rater="carl", show_meter=False)  # who has not chosen yet
    assert len(sealed("carl")) == 50
    cli("run", jsonl(rows(200, start=200), "more.jsonl"), *FAIR)
    assert len(sealed("anna")) == 50


def test_the_first_fifty_that_were_drawn_decide_and_not_the_first_that_were_labelled(
    cli, jsonl, project, freeze
):
    cli("run", jsonl(rows(200)), *FAIR)
    session = workbench.LabelSession(project)
    while session.done < 50:
        case = session.task.case
        session.skip() if case.output == TRICKY else session.give(truth(case))
    again = workbench.LabelSession(
        project, rows=skipped_rows(project, project.run()), origin="queue"
    )
    while again.task:
        again.give("fail")
    assert freeze(1, bar=0.9)["agreement"]["agreement"] < 0.9


def test_a_set_is_whole_even_if_a_second_rater_labels_a_part_later(cli, jsonl, freeze):
    cli("run", jsonl(rows(70, tricky=0, labelled=True)), *FAIR)
    part = ({"id": row["id"], "label": row["label"]} for row in rows(30, labelled=True))
    cli("import", jsonl(part, "ben.jsonl"), "--rater", "ben")
    assert freeze(0)["used"] == 70


def test_a_skip_disagrees_with_whatever_the_judge_said(cli, jsonl, project, freeze):
    verdicts = ["pass"] * 25 + ["fail"] * 15 + [""] * 10
    cli("import", jsonl({"input": n, "output": "x", "verdict": v} for n, v in enumerate(verdicts)))
    session = workbench.LabelSession(project)
    for _ in range(50):
        session.skip()
    assert freeze(1)["agreement"]["matrix"] == [[0, 15], [35, 0]]


@pytest.mark.parametrize(("size", "more"), [(50, 150), (150, 50), (200, None)])
def test_a_judge_on_the_bar_is_undecided_up_to_the_last_look(cli, jsonl, freeze, size, more):
    cli("run", jsonl(rows(size, tricky=1, labelled=True)), *FAIR)
    found = freeze(3, bar=0.79)
    assert (found["more_labels"], found["obstacle"]) == (more, None)


def test_only_its_own_rejection_removes_a_calibration(cli, jsonl, freeze):
    cli("run", jsonl(rows(100, tricky=1, labelled=True)), *FAIR, "--run", "good")
    freeze(0, bar=0.5)
    freeze(3, bar=0.79)
    cli("run", "good", "--judge", "fake:fair,noise=0.5")
    freeze(1)
    cli("gate", "good", "--min-pass-rate", 0.1)


@pytest.mark.parametrize("renewal", ["other cases", "another judge"])
def test_new_evidence_makes_a_calibration_young_again(cli, jsonl, freeze, renewal):
    cli("run", jsonl(rows(60, tricky=0, labelled=True)), *FAIR)
    freeze(0, "--max-age-days", 30)
    lock = Path("workbench.lock")
    lock.write_text(re.sub(r"\d{4}-\d\d-\d\d", str(date.today() - timedelta(31)), lock.read_text()))
    cli("gate", "--min-pass-rate", 0.1, "--max-age-days", 99, code=3)
    if renewal == "other cases":
        cli("run", jsonl(rows(60, tricky=0, labelled=True, start=60)), *FAIR)
    else:
        cli("run", "cases", "--judge", "fake:fair,seed=2")
    freeze(0, "--max-age-days", 30)
    cli("gate", "--min-pass-rate", 0.1)


def test_what_cannot_be_frozen_at_all(cli, jsonl):
    bar = "--min-kappa", 0.5
    cli("import", jsonl(rows(60, labelled=True)))
    cli("freeze", *bar, code=4)
    scores = ({"id": n, "output": f"a{n}", "score": n % 5, "label": n % 5} for n in range(60))
    cli("import", jsonl(scores, "scores.jsonl"))
    assert "--threshold" in cli("freeze", *bar, code=2)
    assert "--threshold" in cli(*GATE, 0.1, code=3)
    said = ({"id": n, "output": f"b{n}", "score": n % 5, "label": "pass"} for n in range(60))
    cli("import", jsonl(said, "said.jsonl"), "--scale", "0-4")
    assert "--threshold" in cli("freeze", *bar, code=2)
    cli("import", jsonl([{"output": "x", "output_b": "y", "verdict": "a"}], "pairs.jsonl"))
    assert "no failures to catch" in cli("freeze", "--min-recall", 0.5, code=2)


def test_a_test_case_without_a_verdict_is_not_kept_for_rechecks(cli, jsonl, freeze):
    said = [row | {"verdict": row["label"]} for row in rows(60, labelled=True)]
    cli("import", jsonl([said[0] | {"verdict": ""}, *said[1:]]))
    freeze(0)
    assert len(re.findall(r"\b[0-9a-f]{10}\b", Path("workbench.lock").read_text())) == 59


def test_a_skip_follows_its_labels_to_the_same_question(cli, jsonl, project, label):
    cli("run", jsonl(rows(20)), *FAIR)
    label(5, truth=truth)
    workbench.LabelSession(project).skip()
    cli("run", "cases", "--rubric", "kernaussage", "--same-question")
    assert account(cli.json("calibrate")) == {"drawn": 6, "labelled": 5, "skipped": 1}


def test_an_export_with_other_rows_is_no_older_than_its_disputes(cli, jsonl, freeze):
    cli("run", jsonl(rows(100, labelled=True)), *FAIR)
    cli("disputes")
    cli("export", "--out", "out.jsonl")
    exported = map(json.loads, Path("out.jsonl").read_text().splitlines())
    kept = jsonl((row for row in exported if row["output"] != TRICKY), "cut.jsonl")
    cli("--db", "other.db", "import", kept, "--random-sample")
    assert account(freeze(3, "--db", "other.db")) == {"drawn": 70, "tuning": 70}


def test_a_file_label_on_a_case_that_was_looked_up_and_skipped_tests_nothing(
    cli, jsonl, project, label, freeze
):
    cli("run", jsonl(rows(60, tricky=0)), *FAIR)
    session, browser = workbench.LabelSession(project), show_everything(project, "tester")
    browser.note_seen([browser.entry(session.task.case.row)])
    label(1, truth=truth, rows=[session.task.case.row])
    session.skip()
    labels = ({"id": row["id"], "label": row["label"]} for row in rows(60, labelled=True))
    cli("import", jsonl(labels, "labels.jsonl"))
    assert account(freeze(0)) == {"drawn": 60, "labelled": 59, "skipped": 1}


def test_a_label_that_is_only_a_score_freezes_nothing(cli, jsonl):
    scored = (
        {"id": n, "output": f"a{n}", "score": n % 5, "label": n % 5, "verdict": n % 5 > 2}
        for n in range(50)
    )
    cli("import", jsonl(scored), "--scale", "0-4")
    assert "--threshold" in cli("freeze", "--min-kappa", 0.5, code=2)


def test_a_label_by_criteria_under_pass_and_fail_keeps_its_verdict(cli, cases, project):
    cli("run", cases(9), "--rubric", "grounded")
    session = workbench.LabelSession(project)
    first, *others = (criterion.name for criterion in session.task.rubric.criteria)
    session.give(scores=dict.fromkeys([first, *others], 1))
    session.give(scores=dict.fromkeys(others, 1) | {first: 0})
    said = [drawn.person for drawn in Evidence(project, project.run()).sample]
    assert [(person.verdict, person.overall) for person in said] == [("pass", None), ("fail", None)]


def test_an_exported_answer_key_is_no_sample_for_peoples_labels(cli, jsonl):
    cli("demo", "--labelled", "--json")
    cli("export", "support", "--out", "out.jsonl")
    first = json.loads(Path("out.jsonl").read_text(encoding="utf-8").splitlines()[0])
    cli("--db", "other.db", "import", "out.jsonl", "--random-sample")
    cli("--db", "other.db", "import", jsonl([{"id": first["id"], "label": "pass"}], "one.jsonl"))
    assert cli.json("--db", "other.db", "calibrate")["sample"] is None


def test_held_out_labels_stay_hidden_under_other_ids(cli, jsonl):
    cli("run", jsonl(rows(60)), *FAIR, "--run", "plain")
    renamed = (row | {"id": f"new {row['id']}"} for row in rows(60, labelled=True))
    cli("import", jsonl(renamed, "held.jsonl"), "--hold-out", 1, "--rubric", "key-statement")
    cli("gate", "plain", *GATE[1:], 0.8)


def test_revisited_repeats_are_no_sample(cli, jsonl, label):
    for version in ("one", "two"):
        alike = ({"id": n, "reference": "a", "output": version} for n in range(99))
        cli("run", jsonl(alike), *FAIR)
        label(20)
    assert cli.json("calibrate")["sample"] is None


def test_a_queue_for_one_rubric_draws_no_case_of_another(cli, jsonl, project, label):
    def mixed(ending):
        for row in rows(200):
            rubric = "kernaussage" if row["id"] % 2 else "key-statement"
            yield row | {"rubric": rubric, "output": row["output"] + ending}

    cli("run", jsonl(mixed("")), *FAIR)
    before = label(40, truth=truth)
    cli("run", jsonl(mixed("!")), *FAIR)
    viewer = Viewer(project, project.run())
    queue = [lot.case_id for lot in viewer.queue("kernaussage")]
    assert (len(queue), queue[:5]) == (100, [case for case in before if int(case) % 2][:5])


def test_only_sampled_tuning_cases_at_the_start_of_the_queue_come_last(cli, jsonl, project, label):
    def queue():
        return [lot.case_id for lot in Viewer(project, project.run(), "ben").queue(None)]

    cli("run", jsonl(rows(40)), *FAIR)
    shuffle = queue()
    rows_by_id = {case.id: case.row for case, _ in workbench.results(project)}
    label(1, truth=truth, rows=[rows_by_id[shuffle[0]]])
    cli("disputes")
    cli("run", "cases", "--judge", "fake:seed=1")
    assert queue() == shuffle
    for has_meter in (True, False, True):
        session = workbench.LabelSession(project, rater="anna", show_meter=has_meter)
        for _ in range(5):
            session.give("pass")
    cli("run", "cases", "--judge", "fake:seed=2")
    assert queue() == shuffle[5:] + shuffle[:5]


def test_a_flip_is_sealed_if_either_of_its_answers_is(cli, jsonl, project):
    cli("run", jsonl(rows(20, tricky=0)), *FAIR, "--run", "old")
    cli("run", jsonl(row | {"output": "No."} for row in rows(20)), *FAIR, "--run", "new")
    runs = project.run("old"), project.run("new")
    for keeps_seals in ((True, False), (False, True)):
        old, new = (
            Viewer(project, run, None, keeps) for run, keeps in zip(runs, keeps_seals, strict=True)
        )
        assert 0 < compare_for(old, new, None).sealed < 10


def test_a_file_that_is_compared_shows_no_verdict_of_a_run(cli, jsonl, project):
    cli("run", jsonl(rows(20, tricky=0)), *FAIR)
    for name, verdict in (("old", "pass"), ("new", "fail")):
        jsonl((row | {"verdict": verdict} for row in rows(20, tricky=0)), f"{name}.jsonl")
    cli("compare", "old.jsonl", "new.jsonl")
    viewer = Viewer(project, project.run())
    assert all(viewer.is_blind(case) for case, _ in workbench.results(project))


def test_a_freeze_that_lacks_labels_moves_the_goal(cli, jsonl, project, label, freeze):
    cli("run", jsonl(rows(400, tricky=1)), *FAIR)
    label(50, truth=truth)
    more = freeze(3, bar=0.75)["more_labels"]
    assert workbench.LabelSession(project).goal == 50 + more > 50


def test_a_late_raters_goal_reaches_past_what_others_have_labelled(
    cli, jsonl, project, label, freeze
):
    cli("run", jsonl(rows(200, tricky=0)), *FAIR)
    label(48, truth=truth, rater="anna")
    assert freeze(3)["more_labels"] == 2
    label(workbench.LabelSession(project).goal, truth=truth)
    freeze(0)
