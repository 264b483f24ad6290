"""Comparing runs, and the gate in a fresh clone."""

import json
import shutil
from xml.etree import ElementTree

import pytest

import workbench

BASELINE = "--baseline", "baseline.jsonl"
unreadable = set()


def judge(case):
    return "no idea" if case["id"] in unreadable else "good" in case["output"]


def crashes(question):
    raise ValueError("no answer")


def statuses(gate):
    return {finding["rule"]: finding["status"] for finding in gate["findings"]}


def amend(path, changes):
    """Gives some cases of a file further fields."""
    rows = [json.loads(line) for line in path.read_text().splitlines()]
    path.write_text("".join(json.dumps(row | changes.get(row["id"], {})) + "\n" for row in rows))
    return path.name


@pytest.fixture
def clone(cli, cases, label, guide, project, folder):
    """Leaves only what git would hold: cases, rubric, workbench.lock and an exported baseline."""
    unreadable.clear()
    guide("Ignore length.")
    cli("run", cases(), "--judge", f"py:{__name__}:judge")
    label(50)
    cli("freeze", "--min-kappa", 0.6)
    cli("export", "--out", "baseline.jsonl")
    project.close()
    for path in folder.glob("workbench.db*"):
        path.unlink()
    return lambda file: cli("run", file, "--judge", f"py:{__name__}:judge")


@pytest.mark.parametrize(
    ("reworded", "size", "code"),
    [(2, 120, 0), (4, 120, 3), (0, 117, 0), (0, 114, 3), (0, 129, 0), (0, 130, 3)],
)
def test_unpaired_cases_pass_only_if_they_could_not_change_the_answer(
    cli, clone, cases, folder, reworded, size, code
):
    """Each could be a broken one, and four broken ones would be significant."""
    clone(amend(folder / cases(size), {f"c{n}": {"input": f"new {n}"} for n in range(reworded)}))
    shown = " ".join(cli("gate", *BASELINE, code=code).split())
    assert ("export a new baseline" in shown) == bool(code)


@pytest.mark.parametrize("mark", ["must_pass", "high_risk"])
def test_dropping_a_vital_case_does_not_pass_it(cli, cases, folder, mark):
    cli("run", amend(folder / cases(30), {"c29": {mark: True}}), "--run", "old")
    cli("run", cases(29))
    assert (
        statuses(cli.json("gate", "--uncalibrated", "--baseline", "old", code=3))["missing cases"]
        == "undecided"
    )


def test_an_imported_baseline_is_not_gated_against_itself(cli, clone, cases):
    clone(cases(broken=30))
    cli("import", "baseline.jsonl")
    assert "is the baseline itself" in cli("gate", *BASELINE, code=2)


def test_a_baseline_may_have_the_name_of_the_file_that_is_gated(cli, jsonl, folder):
    for version in ("old", "new"):
        (folder / version).mkdir()
        jsonl(
            [{"id": n, "output": "x", "verdict": "pass"} for n in range(9)],
            f"{version}/results.jsonl",
        )
    cli("import", "new/results.jsonl")
    assert (
        cli.json("gate", "--uncalibrated", "--baseline", "old/results.jsonl")["comparison"]["cases"]
        == 9
    )


@pytest.mark.parametrize("name", ["workbench.db", "workbench.lock", "cases.jsonl"])
def test_no_output_replaces_a_file_of_another_kind(cli, clone, cases, folder, name):
    clone(cases())
    before = (folder / name).read_bytes()
    for command in (("gate", "--junit"), ("gate", "--markdown"), ("export", "--out")):
        assert name in cli(*command, name, code=2)
    assert (folder / name).read_bytes() == before
    cli("export", "--out", "baseline.jsonl")


def test_an_unchanged_app_passes(cli, clone, cases, project):
    clone(cases())
    found = cli.json("gate", *BASELINE, "--min-pass-rate", 0.6, "--strict")
    assert statuses(found) == dict.fromkeys(
        ("calibration", "judge errors", "pass rate", "regression"), "passed"
    )
    assert (len(project.runs()), cli.json("calibrate")["labelled"]) == (1, 0)


def test_a_regression_fails_with_junit_and_markdown(cli, clone, cases, folder):
    clone(cases(broken=10))
    shown = cli("gate", *BASELINE, "--junit", "out/gate.xml", "--markdown", "gate.md", code=1)
    assert "Worse: 10 broken and 0 fixed of 120" in shown
    suite = ElementTree.parse(folder / "out" / "gate.xml").find("testsuite")
    assert [suite.get(key) for key in ("tests", "failures", "errors", "skipped")] == [
        "4",
        "1",
        "0",
        "1",
    ]
    assert "10 broken" in suite.find("testcase[@name='regression']/failure").get("message")
    summary = (folder / "gate.md").read_text(encoding="utf-8")
    assert "Gate failed" in summary
    assert "| regression | Worse: 10 broken" in summary


def test_inconclusive_passes_unless_strict(cli, clone, cases):
    clone(cases(broken=3))
    assert "could have gone unseen" in cli("gate", *BASELINE, "--margin", 0.03)
    cli("gate", *BASELINE, "--margin", 0.03, "--strict", code=3)
    assert "Not worse" in cli("gate", *BASELINE, "--margin", 0.1, "--strict")


def test_the_minimum_pass_rate_is_inclusive_and_options_beat_settings(cli, clone, cases, folder):
    clone(cases(broken=8))
    (folder / "workbench.toml").write_text("[gate]\nmin_pass_rate = 0.61")
    assert statuses(cli.json("gate", code=1))["pass rate"] == "failed"
    cli("gate", "--min-pass-rate", 0.6)
    assert "--min-pass-rate" in cli("gate", "--min-pass-rate", 60, code=2)
    (folder / "workbench.toml").write_text('[gate]\nbaseline = "baseline.jsonl"')
    assert statuses(cli.json("gate", code=1))["regression"] == "failed"


@pytest.mark.parametrize(("errors", "code"), [(6, 0), (7, 3)])
def test_over_five_percent_judge_errors_cannot_decide(cli, clone, cases, errors, code):
    unreadable.update(f"c{n}" for n in range(errors))
    clone(cases())
    cli("gate", "--min-pass-rate", 0.5, code=code)
    cli("gate", "--min-pass-rate", 0.5, "--max-error-rate", 0.1)


@pytest.mark.parametrize(("errors", "code"), [(5, 0), (6, 3)])
def test_judge_errors_that_could_hide_a_regression_cannot_decide(cli, clone, cases, errors, code):
    """Of the first five cases three passed before, and of the first six four."""
    unreadable.update(f"c{n}" for n in range(errors))
    clone(cases())
    assert cli.json("gate", *BASELINE, code=code)["comparison"]["errors"] == errors


@pytest.mark.parametrize(
    ("case", "code"), [("c1", 0), ("c0", 1), ("c2", 1)], ids=["pass", "fail", "error"]
)
def test_must_pass(cli, clone, cases, folder, case, code):
    unreadable.add("c2")
    clone(amend(folder / cases(), {case: {"must_pass": True}}))
    assert statuses(cli.json("gate", code=code))["must pass"] == ("failed" if code else "passed")


@pytest.mark.parametrize(("least", "code"), [(8, 0), (9, 1)])
def test_must_pass_at_its_own_thresholds(cli, cases, folder, least, code):
    file = amend(folder / cases(9), {"c1": {"must_pass": True, "thresholds": {"style": least}}})
    cli("run", file, "--rubric", "gift-quality")
    assert ("did not pass: c1" in cli("gate", "--uncalibrated", code=code)) == bool(code)


def test_high_risk_needs_a_persons_pass_on_that_very_answer(cli, clone, cases, folder):
    rows = map(json.loads, (folder / "baseline.jsonl").read_text().splitlines())
    by_label = {row.get("label_tester"): row["id"] for row in rows}
    for label, changes, code, message in (
        ("pass", {}, 0, "A person has labelled"),
        ("pass", {"output": "good, but another"}, 1, "A person must label"),
        ("fail", {}, 1, "People did not pass"),
        (None, {}, 1, "A person must label"),
    ):
        clone(amend(folder / cases(), {by_label[label]: {"high_risk": True} | changes}))
        assert message in cli("gate", *BASELINE, code=code)


def test_without_the_lock_or_after_an_edit_it_cannot_decide(cli, clone, cases, guide, folder):
    clone(cases(broken=10))
    shutil.move(folder / "workbench.lock", folder / "away")
    assert "no frozen calibration" in cli("gate", *BASELINE, code=3)
    cli("gate", *BASELINE, "--uncalibrated", code=1)
    shutil.move(folder / "away", folder / "workbench.lock")
    guide("Another.")
    clone(cases())
    found = statuses(cli.json("gate", *BASELINE, code=3))
    assert found["calibration"] == found["regression"] == "undecided"


def test_recheck_finds_its_cases_in_the_baseline(cli, clone, cases):
    clone(cases(broken=40))
    assert "recheck baseline.jsonl" in cli("recheck", "--judge", f"py:{__name__}:judge", code=3)
    assert cli.json("recheck", "--judge", f"py:{__name__}:judge", "baseline.jsonl")["calls"] == 100
    assert (
        statuses(cli.json("gate", "--require-recheck", "--min-pass-rate", 0.3))["re-check"]
        == "passed"
    )


def test_cases_that_the_run_lacks_are_named(cli, clone, cases):
    clone(cases(100))
    shown = cli("gate", *BASELINE, code=3)
    assert "leaving out 20 without a partner" in shown and "This run lacks c100, c101" in shown


def test_an_empty_or_unfinished_run_never_passes(cli, cases, folder):
    cli("gate", "--uncalibrated", code=2)
    (folder / "empty.jsonl").write_text("")
    cli("gate", "empty.jsonl", "--uncalibrated", code=2)
    cli("import", cases(9))
    assert cli.json("gate", "--uncalibrated", code=4)["decision"] == "incomplete"


def test_an_app_that_answers_nothing_never_passes(cli, cases):
    cli("run", cases(9), "--run", "old")
    cli("run", "old", "--app", f"py:{__name__}:crashes", "--run", "new", code=4)
    assert "no output for 9 of the 9" in cli("gate", "--uncalibrated", code=1)
    found = cli.json("compare", "old", "new")
    assert (found["cases"], found["broken"], found["errors"]) == (9, 6, 0)


def test_the_latest_run_is_not_silently_held_against_itself(cli, cases):
    cli("run", cases(broken=30), "--run", "new")
    cli("run", cases(), "--run", "old")
    assert "is the baseline itself" in cli("gate", "--baseline", "old", "--uncalibrated", code=2)


@pytest.mark.parametrize(
    ("by_judge", "by_people", "conflict", "code"),
    [
        (-10, -10, False, 1),
        (-10, 10, True, 3),
        (10, -10, True, 3),
        (0, -10, True, 3),
        (-1, -10, False, 1),
        (1, -1, False, 0),
    ],
)
def test_judge_and_people_on_the_direction(cli, jsonl, by_judge, by_people, conflict, code):
    def run(name, judge_shift, people_shift):
        said = {True: "pass", False: "fail"}
        rows = [
            {
                "id": n,
                "output": f"{name} {n}",
                "verdict": said[n < 50 + judge_shift],
                "label": said[n < 50 + people_shift],
            }
            for n in range(100)
        ]
        return jsonl(rows, f"{name}.jsonl")

    old, new = run("old", 0, 0), run("new", by_judge, by_people)
    assert cli.json("compare", old, new)["conflict"] == conflict
    cli("gate", new, "--baseline", old, "--uncalibrated", code=code)


@pytest.mark.parametrize("change", ["rubric", "judge"])
def test_unlike_runs_are_refused_and_the_offered_command_mends_it(
    cli, cases, guide, project, change
):
    cli("run", cases(), "--run", "old")
    if change == "rubric":
        guide("Ignore length.")
    cli(
        "run",
        cases(broken=10),
        "--run",
        "new",
        "--judge",
        "fake:fair" if change == "judge" else "fake",
    )
    offer = cli("compare", "old", "new", code=2).split("`")[1].split()
    again = cli.json(*offer[1:])["run"]
    comparison = workbench.compare(project, again, "new")
    assert (comparison.broken, comparison.decision) == (10, "worse")
    assert [flip.case for flip in comparison.flips[:3]] == ["c1", "c2", "c4"]


def test_a_changed_question_is_no_partner(cli, cases, folder):
    cli("run", cases(9), "--run", "old")
    cli(
        "run",
        amend(folder / cases(9), {"c1": {"input": "another", "output": "bad"}}),
        "--run",
        "new",
    )
    found = cli.json("compare", "old", "new")
    assert (found["cases"], found["broken"], found["unmatched"]) == (8, 0, 1)


def test_labels_that_only_carry_over_are_no_evidence_of_no_change(cli, cases, label):
    cli("run", cases(), "--run", "old")
    labelled = label(50)
    cli("run", cases(broken=40), "--run", "new")
    found = cli.json("compare", "old", "new")
    assert found["labels"] is None
    broken = sum(flip["case"] in labelled for flip in found["flips"])
    label(broken)
    people = cli.json("compare", "old", "new")["labels"]
    assert (people["cases"], people["broken"]) == (50, broken)
