"""From failure modes to a rubric, and each criterion's own labels, disputes and calibration."""

from pathlib import Path

import pytest

import workbench
from workbench import LabelSession, ReviewSession

MODES = {"rude": "idiot", "promise": "guarantee"}


def case(number):
    """A third are rude. A quarter promise, some in words that the fake does not know."""
    said = ["Hello."]
    if number % 3 == 0:
        said.append("You idiot.")
    if number % 4 == 0:
        said.append("I guarantee it." if number % 8 else "I swear it.")
    return {"id": f"chat-{number:03}-x", "input": f"question {number}", "output": " ".join(said)}


def has(mode, output):
    return {"rude": "idiot", "promise": " it."}[mode] in output


@pytest.fixture
def drafted(cli, project):
    """The judge is right about `rude`, and misses half of `promise`."""
    workbench.import_files(project, [case(number) for number in range(200)], run="log")
    session = ReviewSession(project)
    for _ in range(60):
        for mode in MODES:
            if has(mode, session.case.output):
                session.toggle_mode(mode)
        session.go_on()
    for mode, sign in MODES.items():
        workbench.describe_mode(project, mode, f'it says "{sign}"')
    result = cli.json("rubric", "new", "mine", "--from-modes", "rude, promise")
    cli("run", "log", "--rubric", "mine")
    return result


def label(project, count):
    session = LabelSession(project)
    for _ in range(count):
        output = session.task.case.output
        for mode in MODES:
            session.answer("fail" if has(mode, output) else "pass")


def edit(old, new):
    path = Path("rubrics/mine.toml")
    assert old in path.read_text(encoding="utf-8")
    path.write_text(path.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")


def freeze(cli, criterion, code, bar=0.7):
    return cli.json("freeze", "--criterion", criterion, "--min-kappa", bar, code=code)["rubrics"][0]


def gate(cli, code):
    findings = cli.json("gate", "--min-pass-rate", 0.1, code=code)["findings"]
    return " ".join(finding["message"] for finding in findings if finding["status"] == "undecided")


def test_the_reviewed_cases_tune_the_rubric_and_never_test_it(cli, project, drafted):
    assert (drafted["criteria"], drafted["labelled"]) == (["rude", "promise"], 60)
    criteria = cli.json("calibrate")["criteria"]
    assert (criteria["rude"]["compared"], criteria["rude"]["kappa"]["value"]) == (60, 1)
    assert 0 < criteria["promise"]["kappa"]["value"] < 0.9
    certificate = freeze(cli, "rude", code=3)
    assert (certificate["tuning"], certificate["certifying"]) == (60, 0)
    assert "another name" in cli("rubric", "new", "mine", "--from-modes", "rude", code=2)
    assert "Did you mean rude" in cli("rubric", "new", "other", "--from-modes", "rud", code=2)
    assert "No mistake" in cli("rubric", "check", "mine")


def test_any_name_of_a_mode_makes_a_criterion(project):
    names = ['says "no", twice', "overall", "says no twice", "???"]
    rows = [case(n) | {"failure_modes": name, "note": "a {b}\n'''"} for n, name in enumerate(names)]
    workbench.import_files(project, rows, run="log")
    drafted = workbench.rubric_from_modes(project, "mine", ",".join(names))
    assert drafted.criteria == ["says no twice", "overall 2", "says no twice 2", "failure"]
    workbench.run(project, "log", rubric="mine")
    assert [one.fails for one in workbench.calibrate(project).criteria.values()] == [1, 1, 1, 1]


def test_a_label_is_stored_with_its_last_answer(project, drafted):
    session = LabelSession(project)
    first = session.task.case.id
    session.answer("fail")
    assert session.undo() and session.task.next_criterion.name == "rude"
    session.answer("pass")
    assert (session.task.case.id, session.done) == (first, 60)
    session.answer("fail")
    stored = project.db.execute("select verdict, scores from labels where case_id = ?", [first])
    assert stored.fetchall() == [("fail", '{"rude":1.0,"promise":0.0}')]


def test_a_criterion_is_disputed_even_where_the_verdicts_agree(cli, project, drafted):
    label(project, 140)
    found = cli.json("disputes")["disputes"]
    assert {one["case"] for one in found} == {case(n)["id"] for n in range(0, 200, 8)}
    assert {(one["criterion"], one["kind"]) for one in found} == {("promise", "missed")}
    assert all("guarantee" in one["reason"] and "idiot" not in one["reason"] for one in found)
    edit("guarantee", 'guarantee\\" or \\"swear')
    assert len(cli.json("tune")["fixed"]) == 25


def test_a_criterion_is_frozen_alone_and_outlives_edits_of_the_others(cli, project, drafted):
    label(project, 50)
    assert freeze(cli, "rude", code=0)["used"] == 50
    assert freeze(cli, "promise", code=1, bar=0.95)["decision"] == "rejected"
    assert gate(cli, 3).startswith("mine/promise has no frozen calibration")
    edit("guarantee", 'guarantee\\" or \\"swear')
    assert "edited after" in gate(cli, 3)
    cli("run", "log")
    assert "mine/rude" not in gate(cli, 3)
    label(project, 50)
    freeze(cli, "promise", code=0)
    gate(cli, 0)
    assert [one["rubric"] for one in cli.json("recheck", "--rubric", "mine")["rubrics"]] == [
        "mine/rude",
        "mine/promise",
    ]
    edit('guidance = ""', 'guidance = "Be strict."')
    cli("run", "log")
    assert gate(cli, 3).count("has expired") == 2


def test_a_plain_fail_speaks_for_no_single_criterion(cli, project, drafted):
    session = LabelSession(project)
    for _ in range(50):
        session.give("fail" if "idiot" in session.task.case.output else "pass")
    certificate = freeze(cli, "rude", code=1)
    assert certificate["sample"]["skipped"] > 10
    assert "Use one of rude, promise" in cli("freeze", "--criterion=x", "--min-kappa=0.5", code=2)


def test_drift_under_one_criterion_stops_the_gate(cli, project, drafted):
    label(project, 50)
    cli("freeze", "--min-kappa", 0.3)
    freeze(cli, "rude", code=0)
    gate(cli, 0)
    lock = Path("workbench.lock")
    drift = 'criterion = "rude"\ndrift = 2020-01-01T00:00:00Z'
    lock.write_text(lock.read_text().replace('criterion = "rude"', drift))
    assert "found drift" in gate(cli, 3)


def test_triage_takes_the_start_of_an_id_and_can_be_taken_back(cli, project, drafted):
    session = LabelSession(project)
    case_id, output = session.task.case.id, session.task.case.output
    session.note("Read it twice")
    for sign in MODES.values():
        session.answer("pass" if sign in output else "fail")

    def causes():
        return {d.criterion: d.cause for d in workbench.disputes(project) if d.case == case_id}

    assert "Several ids start with" in cli("triage", "chat-", "judge", code=2)
    assert cli.json("triage", case_id[:-2], "judge")["case"] == case_id
    assert causes() == {"rude": "judge", "promise": "judge"}
    cli("triage", case_id, "none", "--criterion", "rude")
    assert causes() == {"rude": None, "promise": "judge"}
    printed = cli("disputes")
    assert "Read it twice" in printed and "looked in vain for: guarantee" in printed


def test_the_fake_finds_the_three_failures_of_the_demos_agent(cli):
    cli("demo", "--labelled")
    criteria = cli.json("calibrate", "agent")["criteria"]
    caught = {name: one["confusion"]["both_fail"] for name, one in criteria.items()}
    assert caught == {"promised date": 33, "leaked note": 13, "deleted account": 8}


def test_a_rejected_criterion_takes_the_whole_rubric_out_of_the_lock(cli, project, drafted):
    edit("guarantee", "zzzz")
    cli("run", "log")
    label(project, 100)
    assert "its own, promise has not been shown" in cli("freeze", "--min-kappa", 0.3)
    gate(cli, 0)
    freeze(cli, "promise", code=1)
    assert "no frozen calibration" in gate(cli, 3)


def test_reviewed_cases_test_no_later_judge_in_any_project(project, jsonl):
    rows = [case(number) | {"keywords": ["Hello"]} for number in range(200)]
    workbench.import_files(project, jsonl(rows))
    session = ReviewSession(project)
    for _ in range(60):
        session.fine()
    workbench.export(project, "reviewed.jsonl")
    with workbench.Project("other.db") as other:
        workbench.import_files(other, "reviewed.jsonl", run="log")
        workbench.run(other, "log")
        labelling = LabelSession(other)
        for _ in range(70):
            labelling.give("pass")
        (certificate,) = workbench.freeze(other, min_kappa=0.3).rubrics
    assert (certificate.tuning, certificate.certifying) == (60, 10)


def test_a_held_out_review_is_no_skipped_case(cli, project):
    rows = [case(n) | {"label": "fail", "failure_modes": "rude"} for n in range(60)]
    workbench.import_files(project, rows, run="log", rubric="shop-agent", hold_out=0.5)
    assert 10 < workbench.rubric_from_modes(project, "mine", "rude").labelled < 50
    cli("run", "log", "--rubric", "mine")
    assert freeze(cli, "rude", code=3)["sample"]["skipped"] == 0


def test_a_clone_that_has_only_the_rubric_does_not_test_on_its_drafting_cases(project, drafted):
    with workbench.Project("clone.db") as clone:
        rows = [case(number) for number in range(200)]
        workbench.run(clone, rows, rubric="mine")
        label(clone, 70)
        (certificate,) = workbench.freeze(clone, min_kappa=0.3).rubrics
    assert (certificate.tuning, certificate.certifying) == (60, 10)
    version = project.rubric("mine").rubric.version
    source = Path("rubrics/mine.toml").read_text(encoding="utf-8")
    edit(source[source.index("[drafted_from]") :], "")
    assert project.rubric("mine").rubric.version == version


def test_a_cause_for_a_criterion_reaches_a_dispute_on_the_whole_verdict(cli, project, drafted):
    session = LabelSession(project)
    case_id, output = session.task.case.id, session.task.case.output
    session.give("pass" if any(sign in output for sign in MODES.values()) else "fail")
    cli("triage", case_id, "judge", "--criterion", "rude")
    assert [one.cause for one in workbench.disputes(project) if one.case == case_id] == ["judge"]
