"""The gate accounts for every case of the baseline, and for the run's own labels."""

import json
import shutil
import tomllib
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from recorded_cases import VERDICTS, run, with_labels

import workbench


@pytest.mark.parametrize("flag", ["must_pass", "high_risk"])
@pytest.mark.parametrize("change", ["dropped", "unflagged", "renamed", "moved", "eased"])
def test_a_vital_case_cannot_be_got_rid_of(gate, flag, change):
    old = run("p" * 200)
    old[0] |= {flag: True, "label": "pass"}
    new = run("f" + "p" * 199, "new")
    new[0] |= {
        "renamed": {"id": "other"},
        "moved": {"rubric": "safety", "verdict": "pass"},
        "eased": {"thresholds": {"overall": 1}, "verdict": "pass"},
    }.get(change, {})
    if change in ("unflagged", "renamed"):
        assert gate(new, old, code=1) == {flag.replace("_", " "): "failed"}
    else:
        new = new[1:] if change == "dropped" else new
        assert gate(new, old, code=3) == {"missing cases": "undecided"}


def test_a_whole_rubric_cannot_be_dropped(gate):
    old = run("p" * 110)
    old[100:] = [case | {"rubric": "safety"} for case in old[100:]]
    assert gate(old[:100], old, code=3) == {"regression": "undecided", "judge errors": "undecided"}


def test_a_vital_case_is_missed_when_its_twin_moves_up_into_its_id(gate):
    old = [
        {"input": "same", "output": f"a{n}", "verdict": "pass", "must_pass": not n} for n in (0, 1)
    ]
    rest = run("p" * 200)
    assert gate([old[1], *rest], [*old, *rest], code=3) == {"missing cases": "undecided"}


def test_a_high_risk_label_follows_its_answer_to_a_new_id(cli, jsonl):
    old = run("p" * 60)
    old[0] |= {"high_risk": True, "label": "pass"}
    new = [run("p")[0] | {"id": "renamed"}, *old[1:]]
    command = (
        "gate",
        jsonl(new, "new.jsonl"),
        "--baseline",
        jsonl(old, "old.jsonl"),
        "--uncalibrated",
    )
    cli(*command)
    cli("import", jsonl([old[0] | {"label": "fail"}], "mine.jsonl"), "--rater", "me")
    assert "People did not pass" in cli(*command, code=1)


@pytest.mark.parametrize("shape", ["context", "conversation", "new ids", "one instruction"])
def test_cases_pair_by_what_the_user_wrote(cli, jsonl, shape):
    def case(number, version, verdict):
        written = {"input": f"q{number}", "output": f"{version} {number}", "verdict": verdict}
        turns = [{"role": "user", "content": f"q{number}"}, {"role": "tool", "content": version}]
        return (
            written
            | {
                "context": {"context": f"what {version} retrieved"},
                "conversation": {"input": turns},
                "new ids": {"id": f"{version}{number}"},
                "one instruction": {
                    "id": f"{version}{number}",
                    "input": "Sum up.",
                    "context": f"t{number}",
                },
            }[shape]
        )

    old = jsonl((case(n, "old", "pass" if n < 150 else "fail") for n in range(200)), "old.jsonl")
    new = jsonl(case(n, "new", "pass" if 90 <= n < 160 else "fail") for n in reversed(range(200)))
    found = cli.json("gate", new, "--baseline", old, "--uncalibrated", code=1)["comparison"]
    assert [found[key] for key in ("cases", "broken", "fixed", "unmatched")] == [200, 90, 10, 0]


def test_cases_that_ask_the_same_pair_only_in_equal_numbers(cli, jsonl):
    def compared(*outputs):
        old = [{"id": n, "input": "same", "output": f"old {n}", "verdict": "pass"} for n in (1, 2)]
        new = [
            {"id": f"n{n}", "input": "same", "output": o, "verdict": "pass"}
            for n, o in enumerate(outputs)
        ]
        files = jsonl(old + run("p"), "old.jsonl"), jsonl(new + run("p"), "new.jsonl")
        return cli.json("compare", *files)["cases"] - 1

    assert [compared(*outputs) for outputs in ("xy", "x", "xyz", "xx")] == [2, 0, 0, 0]


def test_cases_without_an_input_pair_by_id_alone(cli, jsonl):
    old, new = ([{"id": 1, "verdict": "pass"}, {"id": name, "verdict": "pass"}] for name in "ab")
    assert cli.json("compare", jsonl(old, "old.jsonl"), jsonl(new, "new.jsonl"))["cases"] == 1


@pytest.mark.parametrize(("size", "code"), [(20, 3), (60, 3), (61, 0)])
def test_an_observed_drop_that_reaches_the_margin_is_no_pass(cli, jsonl, size, code):
    files = jsonl(run("fff" + "p" * (size - 3)), "new.jsonl"), jsonl(run("p" * size), "old.jsonl")
    shown = cli("gate", files[0], "--baseline", files[1], "--uncalibrated", code=code)
    assert ("reaches the margin" in shown) == bool(code)


def test_a_baseline_of_errors_is_beaten_by_nothing_but_passes(cli, cases):
    cli("run", cases(20), "--app", "cmd:exit 1", "--run", "shipped", code=4)
    cli("export", "--out", "baseline.jsonl")
    cli("run", "cases.jsonl", "--app", "cmd:echo nonsense")
    command = "gate", "--baseline", "baseline.jsonl", "--uncalibrated"
    assert "The baseline has 20 errors" in cli(*command, code=3)
    cli("run", "cases.jsonl", "--app", "cmd:echo red blue")
    cli(*command)


def test_an_error_on_an_unchanged_answer_hides_no_regression(gate):
    old = run("eeee" + "p" * 196)
    assert gate(old, old, code=0) == {}
    assert gate(run("eeee" + "p" * 196, "new"), old, code=3) == {"regression": "undecided"}
    assert gate(run("p" * 200, "new"), old, code=0) == {}


def test_strict_counts_what_is_missing_too(gate):
    old = run("p" * 70)
    gate(old, old, "--strict", code=0)
    gate(old[1:], old, code=0)
    assert gate(old[1:], old, "--strict", code=3) == {"regression": "undecided"}


def test_new_cases_that_fail_could_be_broken_ones(gate):
    old = run("p" * 200)
    gate(run("p" * 300), old, code=0)
    gate(run("p" * 200 + "fff"), old, code=0)
    assert gate(run("p" * 200 + "ffff"), old, code=3) == {"regression": "undecided"}


def test_a_drop_within_one_input_is_neither_worse_nor_a_pass(cli, gate):
    old = [case | {"input": f"q{n // 5}"} for n, case in enumerate(run("p" * 200))]
    new = [case | {"verdict": "fail"} for case in old[:5]] + old[5:]
    assert gate(new, old, code=3) == {"regression": "undecided"}
    assert cli.json("compare", "old.jsonl", "new.jsonl")["decision"] == "inconclusive"


def test_dropping_failing_cases_does_not_lift_the_pass_rate(gate):
    old = run("ff" + "p" * 98)
    assert gate(old[2:], old, "--min-pass-rate", 0.99, code=3) == {"pass rate": "undecided"}
    gate(old[2:], old, "--min-pass-rate", 0.98, code=0)


@pytest.mark.parametrize(
    ("outcomes", "rule", "least"), [("pf", "pass rate", 0.6), ("pe", "judge errors", 0.1)]
)
def test_repeating_good_cases_dilutes_nothing(gate, outcomes, rule, least):
    new = run(outcomes)
    new += [new[0] | {"id": f"again {n}"} for n in range(40)]
    assert gate(new, None, "--min-pass-rate", least, code=3) == {rule: "undecided"}


def test_repeats_that_the_baseline_has_too_are_counted(gate):
    old = run("pf") + [run("p")[0] | {"id": f"again {n}"} for n in range(40)]
    gate(old, old, "--min-pass-rate", 0.9, code=0)


def sometimes(question):
    if question != "fine":
        raise ValueError("the password is hunter2")
    return "red"


@pytest.mark.parametrize(("fine", "code"), [(1, 1), (3, 3)])
def test_an_app_that_mostly_crashes_does_not_pass(cli, jsonl, fine, code):
    questions = ["one", "two"] + ["fine"] * fine
    file = jsonl({"id": n, "input": text, "reference": "red"} for n, text in enumerate(questions))
    cli("run", file, "--app", f"py:{__name__}:sometimes", code=4 if fine == 1 else 0)
    assert "no output for 2" in cli("gate", "--uncalibrated", "--min-pass-rate", 0.1, code=code)
    shown = cli("gate", "--uncalibrated", "--min-pass-rate", 0.9, code=code)
    assert "app_crash" in shown and "hunter2" not in shown


def test_errors_in_pairs_could_be_losses(gate):
    new = [case | {"output_b": "b", "verdict": "a"} for case in run("p" * 40)]
    new[0]["verdict"], new[1]["verdict"] = "", "tie"
    gate(new, None, "--min-pass-rate", 0.96, code=0)
    assert gate(new, None, "--min-pass-rate", 0.97, code=3) == {"pass rate": "undecided"}


def test_a_gate_without_a_rule_on_the_outputs_decides_nothing(gate):
    assert gate(run("f" * 9), code=3) == {"rules": "undecided"}
    gate(run("p", must_pass=True), code=0)
    gate(run("p", high_risk=True, label="pass"), code=0)


@pytest.mark.parametrize(("fails", "code"), [(5, 0), (6, 3)])
def test_people_who_fail_what_the_judge_passed_refute_it(gate, fails, code):
    new = with_labels(run("p" * 200), "f" * fails)
    assert gate(new, run("p" * 200), code=code) == ({"labels": "undecided"} if code else {})


def test_labels_refute_the_judge_under_any_id_and_however_others_repeat(cli, jsonl):
    cli("import", jsonl(with_labels(run("p" * 20), "f" * 12 + "p")))
    again = [run("p" * 20)[12] | {"id": f"again {n}", "label": "pass"} for n in range(30)]
    cli(
        "import",
        jsonl([case | {"id": f"new {case['id']}"} for case in run("p" * 20)] + again, "b.jsonl"),
    )
    assert "people failed 12 of the 13" in cli(
        "gate", "--uncalibrated", "--min-pass-rate", 0.1, code=3
    )


@pytest.mark.parametrize(("sampled", "code"), [(49, 3), (50, 0)])
def test_a_full_sample_outweighs_picked_mistakes(cli, cases, jsonl, label, sampled, code):
    cli("import", jsonl(run("p" * 400)))
    drawn = label(sampled, truth=lambda case: "pass")
    picked = [{"id": f"c{n}", "label": "fail"} for n in range(120) if f"c{n}" not in drawn]
    cli("import", jsonl(picked, "picked.jsonl"))
    cli("gate", "--uncalibrated", "--min-pass-rate", 0.5, code=code)


@pytest.mark.parametrize(("missed", "code"), [(10, 0), (20, 3)])
def test_labels_that_would_reject_the_frozen_judge_refute_it(cli, jsonl, missed, code):
    verdicts = "p" * 50 + "f" * 50
    cli("import", jsonl(with_labels(run(verdicts), verdicts), "old.jsonl"), "--judge", "theirs")
    cli("freeze", "--min-kappa", 0.8)
    new = with_labels(run(verdicts, "new"), "f" * missed + verdicts[missed:])
    cli("import", jsonl(new, "new.jsonl"), "--judge", "theirs")
    assert ("frozen at" in cli("gate", "--min-pass-rate", 0.2, code=code)) == bool(code)
    cli("gate", "--min-pass-rate", 0.2, "--uncalibrated")


@pytest.mark.parametrize(("least", "code"), [(0.97, 0), (0.98, 3)])
def test_peoples_labels_take_the_place_of_verdicts_in_the_pass_rate(gate, least, code):
    gate(with_labels(run("p" * 100), "fff"), None, "--min-pass-rate", least, code=code)


@pytest.mark.parametrize(("least", "code"), [(0.8, 0), (0.9, 3)])
def test_a_corrected_rate_that_is_surely_too_low_is_no_pass(cli, jsonl, label, least, code):
    cli("import", jsonl(run("p" * 1000)))
    answers = iter(["fail"] * 15 + ["pass"] * 35)
    label(50, truth=lambda case: next(answers))
    shown = cli("gate", "--uncalibrated", "--min-pass-rate", least, code=code)
    assert ("people would pass 70.0%" in shown) == bool(code)


@pytest.mark.parametrize(("labels", "code"), [("pp", 0), ("pf", 3), ("ff", 3)])
def test_a_must_pass_case_that_people_do_not_pass_is_no_pass(gate, labels, code):
    said = {f"label_{rater}": VERDICTS[letter] for rater, letter in zip("ab", labels, strict=True)}
    gate(run("p", must_pass=True, **said), code=code)


@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize("other", ["cases", "verdicts", "more cases"])
def test_one_files_calibration_vouches_for_another_only_by_name(cli, jsonl, named, other):
    judge = ("--judge", "theirs") if named else ()
    frozen = with_labels(run("pf" * 50), "pf" * 50)
    cli("import", jsonl(frozen, "frozen.jsonl"), *judge)
    cli("freeze", "--min-kappa", 0.8)
    cli("gate", "--min-pass-rate", 0.4)
    others = {
        "cases": run("pf" * 50, "new"),
        "verdicts": run("pf" * 49 + "pp"),
        "more cases": run("pf" * 51),
    }
    cli("import", jsonl(others[other], "other.jsonl"), *judge)
    shown = cli("gate", "--min-pass-rate", 0.4, code=0 if named else 3)
    assert ("--judge NAME" in shown) != named


def test_a_poor_file_of_verdicts_does_not_remove_anothers_calibration(cli, jsonl):
    cli("import", jsonl(with_labels(run("pf" * 50), "pf" * 50), "good.jsonl"))
    cli("freeze", "--min-kappa", 0.8)
    cli("import", jsonl(with_labels(run("pf" * 50, "new"), "fp" * 50), "poor.jsonl"))
    cli("freeze", "--min-kappa", 0.8, code=1)
    cli("gate", "good", "--min-pass-rate", 0.4)


lenient = []


def provider(case):
    return bool(lenient) or "good" in case["output"]


def test_drift_stands_in_the_lock_until_a_recheck_finds_none(cli, cases, project):
    def in_a_clone(code):
        shutil.rmtree("clone", ignore_errors=True)
        Path("clone").mkdir()
        shutil.copy("workbench.lock", "clone")
        cli("--db", "clone/workbench.db", "run", "cases.jsonl", *judge)
        return cli("--db", "clone/workbench.db", "gate", "--min-pass-rate", 0.5, code=code)

    judge = "--judge", f"py:{__name__}:provider"
    cli("run", cases(60, labelled=True), *judge)
    cli("freeze", "--min-kappa", 0.5)
    lenient.append(True)
    cli("recheck", "--judge", f"py:{__name__}:provider", code=3)
    lenient.clear()
    assert "found drift" in in_a_clone(code=3)
    cli("run", "cases", "--run", "stored replies")
    cli("freeze", "--min-kappa", 0.5)
    assert "found drift" in in_a_clone(code=3)
    cli("recheck", "--judge", f"py:{__name__}:provider")
    assert (
        "drift" not in tomllib.loads(Path("workbench.lock").read_text())["rubrics"]["key-statement"]
    )
    in_a_clone(code=0)


def test_markdown_and_junit_name_the_broken_cases(cli, jsonl):
    new = run("f" * 60 + "p" * 40, "new", reason="It <b>forgets</b> | the\nlimit.")
    files = "--junit", "gate.xml", "--markdown", "gate.md"
    baseline = "--baseline", jsonl(run("p" * 100), "old.jsonl")
    cli("gate", jsonl(new), *baseline, "--uncalibrated", *files, code=1)
    markdown = Path("gate.md").read_text(encoding="utf-8")
    assert r"| c49 | q49 | It \<b\>forgets\</b\> \| the limit. |" in markdown
    assert "And 10 more." in markdown
    failure = ElementTree.parse("gate.xml").find(".//testcase[@name='regression']/failure").text
    assert "Case c49\n  Input: q49\n  Reason: It <b>forgets</b> | the limit." in failure


CHANGES = ("drop", "unflag", "rename", "reword", "repeat", "break", "lose the verdict")


def changed(cases, change, index, step):
    index %= len(cases)
    case, before, after = dict(cases[index]), cases[:index], cases[index + 1 :]
    if change == "drop":
        return before + after or cases
    if change == "repeat":
        return [*before, case, case | {"id": f"repeat {step}"}, *after]
    if change == "unflag":
        case |= {"must_pass": False, "high_risk": False}
    elif change == "rename":
        case["id"] = f"renamed {step}"
    elif change == "reword":
        case["input"] += f" {step}"
    elif case["verdict"] == "pass":
        case |= {"output": f"broken {step}", "verdict": "fail" if change == "break" else ""}
        case.pop("label", None)
    return [*before, case, *after]


@st.composite
def two_runs(draw):
    """Mostly alike, so that many lie near the line between passing and not."""
    size, sharing = draw(st.integers(10, 70)), draw(st.sampled_from([1, 1, 2, 4]))
    places = st.integers(0, size - 1)
    outcomes = ["f" if n % 5 == 4 else "p" for n in range(size)]
    for place, letter in draw(st.dictionaries(places, st.sampled_from("pfe"), max_size=3)).items():
        outcomes[place] = letter
    old = [case | {"input": f"q{n // sharing}"} for n, case in enumerate(run(outcomes))]
    flags = st.sampled_from([{"must_pass": True}, {"high_risk": True, "label": "pass"}])
    for place, flag in draw(st.dictionaries(places, flags, max_size=2)).items():
        old[place] |= flag
    new = [dict(case) for case in old]
    for place, letter in draw(
        st.dictionaries(places, st.sampled_from("pfffe"), max_size=7)
    ).items():
        new[place] |= {"output": f"new {place}", "verdict": VERDICTS[letter], "label": ""}
    return old, new


RULES = st.fixed_dictionaries(
    {
        "min_pass_rate": st.sampled_from([None, 0.7, 0.8]),
        "margin": st.sampled_from([0.05, 0.1, 0.3]),
        "strict": st.booleans(),
    }
)
STEPS = st.lists(st.tuples(st.sampled_from(CHANGES), st.integers(0, 70)), min_size=1, max_size=8)


def exit_code(project, jsonl, new, rules):
    try:
        found = workbench.gate(
            project, jsonl(new, "new.jsonl"), baseline="old.jsonl", uncalibrated=True, **rules
        )
    except workbench.WorkbenchError as refusal:
        return refusal.exit_code
    return found.exit_code


@settings(max_examples=50)
@given(two_runs(), RULES, STEPS, st.booleans())
def test_no_change_to_a_candidates_cases_turns_a_no_into_a_yes(
    project, jsonl, runs, rules, steps, aims_at_failures
):
    old, new = runs
    jsonl(old, "old.jsonl")
    if exit_code(project, jsonl, new, rules) == 0:
        return
    for step, (change, index) in enumerate(steps):
        failing = [n for n, case in enumerate(new) if case["verdict"] != "pass"]
        if aims_at_failures and failing and change != "repeat":
            index = failing[index % len(failing)]
        new = changed(new, change, index, step)
        assert exit_code(project, jsonl, new, rules) != 0, json.dumps(new)
