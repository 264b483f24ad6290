"""What the gate makes of labels, repeats and calibrations that no longer quite fit the run."""

import os
from pathlib import Path

import pytest

UNCALIBRATED = "--uncalibrated"
BASELINE = "--baseline", "baseline.jsonl"


def doubts(gate):
    return {
        f["rule"]: f["status"] for f in gate["findings"] if f["status"] in ("failed", "undecided")
    }


def case(number, verdict="pass", version="old", **fields):
    written = {"id": f"c{number}", "input": f"q{number}", "output": f"{version} {number}"}
    return written | {"verdict": verdict} | fields


@pytest.fixture
def record(cli, jsonl):
    """Imports recorded verdicts as a run, all by one judge."""

    def run(name, rows, *options):
        cli("import", jsonl(rows, f"{name}.jsonl"), "--judge", "J", "--run", name, *options)

    return run


@pytest.mark.parametrize("change", ["dropped", "renamed"])
def test_a_drop_that_only_people_saw_is_not_lost_with_the_sample(cli, record, change):
    record("old", [case(n, label="pass") for n in range(100)])
    new = [case(n, version="new") for n in range(100)]
    record("new", [row | {"label": "fail" if n < 10 else "pass"} for n, row in enumerate(new)])
    gate = "--baseline", "old", UNCALIBRATED
    assert doubts(cli.json("gate", "new", *gate, code=3)) == {"regression": "undecided"}
    record("changed", new[:-1] + [new[-1] | {"id": "other"}] * (change == "renamed"))
    assert doubts(cli.json("gate", "changed", *gate, code=3)) == {"regression": "undecided"}


def test_a_label_in_the_baseline_speaks_for_a_must_pass_case(cli, jsonl):
    rows = [case(n, must_pass=n == 0) for n in range(100)]
    old = jsonl([rows[0] | {"label": "fail"}, *rows[1:]], "old.jsonl")
    found = cli.json("gate", jsonl(rows), "--baseline", old, UNCALIBRATED, code=3)
    assert doubts(found) == {"must pass": "undecided"}


def test_repeats_that_the_app_words_anew_raise_no_pass_rate(cli, jsonl):
    rows = [case(n, "pass" if n < 70 else "fail") for n in range(100)]
    rows += [case(0, id=f"again{n}", output=f"ticket {n}") for n in range(60)]
    found = cli.json("gate", jsonl(rows), "--min-pass-rate", 0.8, UNCALIBRATED, code=3)
    assert doubts(found) == {"pass rate": "undecided"}


@pytest.mark.parametrize("change", ["swapped", "copied"])
def test_under_one_instruction_no_other_document_takes_a_broken_ones_place(cli, jsonl, change):
    def document(number):
        return case(number, input="Sum up the document.", context=f"Document {number}")

    old = [document(n) for n in range(100)]
    others = {
        "swapped": [document(100 + n) for n in range(15)],
        "copied": [document(50) | {"id": f"c{n}"} for n in range(15)],
    }
    new = jsonl(others[change] + old[15:])
    found = cli.json("gate", new, "--baseline", jsonl(old, "old.jsonl"), UNCALIBRATED, code=3)
    assert doubts(found)["regression"] == "undecided"


def test_a_lower_threshold_is_another_judge(cli, record):
    def scored(version, sunk=0):
        scores = [0.55] * sunk + [0.9] * (70 - sunk) + [0.1] * 30
        return [
            {"id": n, "input": f"q{n}", "output": f"{version} {n}", "score": score}
            for n, score in enumerate(scores)
        ]

    record("old", [row | {"label": row["score"]} for row in scored("old")], "--threshold", 0.7)
    cli("freeze", "--min-kappa", 0.4)
    cli("export", "--out", "baseline.jsonl")
    record("same", scored("new", 40), "--threshold", 0.7)
    cli("gate", *BASELINE, code=1)
    record("eased", scored("new", 40), "--threshold", 0.5)
    found = cli.json("gate", *BASELINE, code=3)
    assert doubts(found) == {"calibration": "undecided", "regression": "undecided"}


def drifting(case):
    return "ok" in case["output"] or (Path("drift").exists() and int(case["id"][1:]) < 15)


@pytest.fixture
def drifted(cli, jsonl):
    """A frozen judge that has since begun to pass the first 15 cases."""
    rows = [
        {"id": f"c{n}", "input": f"q{n}", "output": "no" if n < 30 else "ok"} for n in range(100)
    ]
    labelled = [row | {"label": "pass" if row["output"] == "ok" else "fail"} for row in rows]
    cli("run", jsonl(labelled), "--judge", f"py:{__name__}:drifting")
    cli("freeze", "--min-kappa", 0.4)
    cli("export", "--out", "frozen.jsonl")
    cli("run", jsonl(rows[15:], "fewer.jsonl"), "--judge", f"py:{__name__}:drifting")
    Path("drift").touch()
    cli("recheck", "--judge", f"py:{__name__}:drifting", "frozen.jsonl", code=3)


def test_a_recheck_without_the_drifted_cases_clears_no_drift(cli, drifted):
    assert "Only 85 of the 100" in cli(
        "recheck", "--judge", f"py:{__name__}:drifting", "fewer", code=3
    )
    assert doubts(cli.json("gate", "--min-pass-rate", 0.1, code=3)) == {"calibration": "undecided"}


def test_an_export_from_before_the_drift_freezes_nothing_in_a_fresh_clone(cli, drifted, folder):
    for path in folder.glob("workbench.db*"):
        os.remove(path)
    cli("import", "frozen.jsonl")
    assert "drifted" in cli("freeze", "--min-kappa", 0.4, code=3)


def test_a_recheck_cannot_be_required_of_an_uncalibrated_judge(cli, jsonl):
    options = "--min-pass-rate", 0.5, UNCALIBRATED, "--require-recheck"
    found = cli.json("gate", jsonl(case(n) for n in range(9)), *options, code=3)
    assert doubts(found) == {"re-check": "undecided"}


def test_the_baselines_outputs_judged_again_are_not_gated_in_the_candidates_place(cli, cases):
    cli("run", cases(), "--run", "old")
    cli("run", cases(broken=40), "--run", "new")
    cli("run", "old", "--judge", "fake:fair")
    cli("export", "--out", "baseline.jsonl")
    assert "is the baseline itself" in cli("gate", *BASELINE, UNCALIBRATED, code=2)
