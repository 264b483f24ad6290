"""Each of the gate's rules just holds, or is just broken."""

import re
from pathlib import Path

import pytest
from recorded_cases import run, with_labels

import workbench

UNCALIBRATED = "--uncalibrated"
THRESHOLD = "--judge", "J", "--threshold", 0.5
ANY_RATE = "--min-pass-rate", 0.01


@pytest.mark.parametrize(("errors", "most", "code"), [(5, 0.05, 0), (6, 0.05, 3)])
def test_the_limit_on_judge_errors(gate, errors, most, code):
    new = run("e" * errors + "p" * (100 - errors))
    found = gate(new, None, "--min-pass-rate", 0, "--max-error-rate", most, code=code)
    assert found == ({"judge errors": "undecided"} if code else {})


def at_a_loss(case):
    return "no idea"


def test_no_limit_lets_a_judge_pass_that_gave_no_verdict_at_all(cli, cases):
    cli("run", cases(9), "--judge", f"py:{__name__}:at_a_loss", code=4)
    cli("gate", UNCALIBRATED, "--min-pass-rate", 0, "--max-error-rate", 1, code=3)


def half_of_the_time(question):
    if int(question) % 2:
        raise ValueError("no answer")
    return "red"


def test_an_app_may_fail_on_half_of_the_cases(cli, jsonl):
    file = jsonl({"input": str(n), "reference": "red"} for n in range(10))
    cli("run", file, "--app", f"py:{__name__}:half_of_the_time")
    assert cli.json("gate", UNCALIBRATED, *ANY_RATE)["passed"] is True


def test_a_crash_is_not_the_same_error_as_before(cli, jsonl):
    file = jsonl({"input": str(n), "reference": "red"} for n in range(10))
    for name in ("old", "new"):
        cli("run", file, "--app", f"py:{__name__}:half_of_the_time", "--run", name)
    cli("gate", "new", "--baseline", "old", UNCALIBRATED, code=3)


@pytest.mark.parametrize("baseline", ["old", "old.jsonl"])
def test_the_settings_name_a_run_or_a_file_and_an_option_beats_them(cli, jsonl, folder, baseline):
    cli("import", jsonl(run("p" * 99), "old.jsonl"), "--judge", "J")
    cli("export", "--out", "exported.jsonl")
    (folder / "sub").mkdir()
    for database in ("workbench.db", "sub/workbench.db"):
        cli("--db", database, "import", "old.jsonl", "--judge", "J")
        cli("--db", database, "import", jsonl(run("f" * 99, "new")), "--judge", "J")
    (folder / "exported.jsonl").replace(folder / "sub" / "old.jsonl")
    (folder / "old.jsonl").unlink()
    (folder / "sub" / "workbench.toml").write_text(f'[gate]\nbaseline = "{baseline}"')
    command = "--db", "sub/workbench.db", "gate", "cases", UNCALIBRATED
    cli(*command, code=1)
    cli(*command, "--baseline", "cases")


def test_runs_that_are_only_like_the_baseline_are_gated(cli, cases):
    def passes_against_the_export():
        cli("gate", "--baseline", "baseline.jsonl", UNCALIBRATED)

    cli("run", cases(), "--run", "old")
    cli("export", "--out", "baseline.jsonl")
    cli("run", "old", "--run", "judged again")
    passes_against_the_export()
    cli("run", cases(121), "--run", "larger")
    cli("run", cases(122), "--run", "largest")
    cli("run", "larger", "--run", "larger again")
    passes_against_the_export()
    cli("run", cases(), "--run", "old")
    passes_against_the_export()


def test_a_run_that_was_stopped_is_incomplete_though_all_it_holds_is_judged(cli, cases, project):
    cli("run", cases(60, labelled=True), "--run", "old")
    cli("run", cases(61, labelled=True), "--run", "new")
    with project.db.conn:
        project.db.execute("update runs set status = 'incomplete' where name = 'new'")
    cli("gate", "new", UNCALIBRATED, *ANY_RATE, code=4)
    cli("freeze", "new", "--min-kappa", 0.1, code=4)
    cli("gate", "old", "--baseline", "new", UNCALIBRATED, code=3)


@pytest.mark.parametrize(("seconds", "code"), [(6 * 86400, 0), (7 * 86400 + 1, 3)])
def test_a_recheck_holds_for_seven_days(cli, cases, project, seconds, code):
    cli("run", cases(60, labelled=True))
    cli("freeze", "--min-kappa", 0.5)
    cli("recheck")
    then = f"strftime('%Y-%m-%dT%H:%M:%fZ', 'now', '-{seconds} seconds')"
    with project.db.conn:
        project.db.execute(f"update rechecks set at = {then}")
    cli("gate", *ANY_RATE, "--require-recheck", code=code)


def test_a_file_is_gated_by_the_lock_without_a_database(cli, cases, folder, guide):
    cli("run", cases(60, labelled=True))
    cli("freeze", "--min-kappa", 0.5)
    cli("export", "--out", "out.jsonl")
    for path in folder.glob("workbench.db*"):
        path.unlink()
    cli("gate", "out.jsonl", *ANY_RATE)
    cli("gate", "out.jsonl", *ANY_RATE, "--require-recheck", code=3)
    assert not Path("workbench.db").exists()
    guide("Be strict.")
    assert "the rubric was edited" in cli("gate", "out.jsonl", *ANY_RATE, code=3)


drifting = []


def provider(case):
    return bool(drifting) or "good" in case["output"]


def test_drift_outlives_an_older_lock_and_stays_with_its_own_judge(cli, cases):
    lock = Path("workbench.lock")
    cli("run", cases(60, labelled=True), "--judge", f"py:{__name__}:provider")
    cli("freeze", "--min-kappa", 0.5)
    before = lock.read_text()
    drifting.append(True)
    cli("recheck", "--judge", f"py:{__name__}:provider", code=3)
    drifting.clear()
    after = lock.read_text()
    cli("run", "cases", "--fresh", "--run", "between")
    drifting.append(True)
    cli("recheck", "--judge", f"py:{__name__}:provider", code=3)
    drifting.clear()

    lock.write_text(before)
    cli("gate", *ANY_RATE, code=3)
    lock.write_text(after)
    cli("freeze", "between", "--min-kappa", 0.5, code=3)
    cli("run", "cases", "--judge", "fake:fair")
    cli("freeze", "--min-kappa", 0.5)
    cli("gate", *ANY_RATE)


def test_each_rubric_of_a_mixed_run_is_gated_on_its_own_cases_and_labels(cli, jsonl):
    fine = with_labels(run("p" * 40), "p" * 40)
    refuted = [case | {"id": f"s{case['id']}", "rubric": "safety"} for case in run("p" * 8, "s")]
    refuted = with_labels(refuted, "f" * 8)
    fine = [case | {"rubric": "grounded"} for case in fine]
    fine[0] |= {"must_pass": True}
    cli("import", jsonl(fine + refuted))
    assert "under safety" in cli("gate", UNCALIBRATED, *ANY_RATE, code=3)
    cli("gate", UNCALIBRATED, *ANY_RATE, "--rubric", "grounded")


def test_a_vital_case_under_another_rubric_is_not_missed_by_a_gate_on_one(cli, jsonl):
    own = [case | {"rubric": "grounded"} for case in run("p" * 200)]
    other = own[0] | {"id": "other", "rubric": "safety", "must_pass": True}
    files = jsonl(own[1:], "new.jsonl"), "--baseline", jsonl([*own, other], "old.jsonl")
    cli("gate", *files, UNCALIBRATED, "--rubric", "grounded")


@pytest.mark.parametrize(("dropped", "code"), [(0, 3), (1, 0)])
def test_without_inputs_only_the_vital_case_itself_is_missed(gate, dropped, code):
    old = [{"id": n, "verdict": "pass", "must_pass": n == 0} for n in range(200)]
    gate([case for case in old if case["id"] != dropped], old, code=code)


def test_pairs_have_no_must_pass_rule_and_no_baseline(cli, gate):
    pairs = [case | {"output_b": "b", "verdict": "a"} for case in run("ppp", must_pass=True)]
    gate(pairs, None, *ANY_RATE, code=0)
    assert "holds pairs" in cli("gate", "new.jsonl", "--baseline", "new.jsonl", code=2)


@pytest.mark.parametrize(("least", "code"), [(0.965, 0), (0.975, 3)])
def test_with_labels_an_error_is_still_no_pass_and_a_tie_is_half_of_one(gate, least, code):
    new = run("e" + "p" * 99)
    for case in new[1:5]:
        case |= {"label_anna": "pass", "label_ben": "fail"}
    gate(new, None, "--min-pass-rate", least, code=code)


def test_a_failing_repeat_counts_and_a_passing_one_does_not(gate):
    old = run("p" * 400)
    again = [old[n] | {"id": f"again {n}", "output": "other words"} for n in range(100)]
    failing = [case | {"verdict": "fail"} for case in again[:3]]
    gate(old + failing + again[3:], old, "--min-pass-rate", 0.99, code=0)
    assert gate(old + failing + again[3:], old, "--min-pass-rate", 0.993, code=3)


def test_new_cases_count_once_each_beside_their_failing_twins(gate):
    many = [run("pf")[1] | {"id": f"f{n}", "output": f"no {n}"} for n in range(4)]
    repeats = [run("p")[0] | {"id": f"p{n}"} for n in range(16)]
    gate(many + repeats, None, "--min-pass-rate", 0.2, code=0)
    gate(many + repeats, None, "--min-pass-rate", 0.21, code=3)
    same_failure = [run("pf")[1] | {"id": f"f{n}"} for n in range(4)]
    gate(same_failure + repeats, None, "--min-pass-rate", 0.21, code=3)


def test_one_answer_that_passed_once_and_failed_once_counts_in_either_order(gate):
    both = [run("f")[0], run("p")[0] | {"id": "again"}]
    gate(both, None, "--min-pass-rate", 0.5, code=0)
    gate(both[::-1], None, "--min-pass-rate", 0.5, code=0)


@pytest.mark.parametrize(("size", "code"), [(60, 3), (61, 0)])
def test_missing_cases_count_towards_the_margin(gate, size, code):
    gate(run("p" * size)[3:], run("p" * size), code=code)


def test_a_new_failing_case_is_not_offset_by_a_fixed_one_in_its_row(cli, jsonl):
    def cases(*verdicts):
        return [{"id": name, "verdict": verdict} for name, verdict in verdicts]

    rest = [(f"c{n}", "pass") for n in range(58)]
    old = cases(("a", "fail"), ("b", "fail"), *rest)
    new = cases(("x", "fail"), ("y", "fail"), ("a", "pass"), ("b", "pass"), *rest)
    files = jsonl(new, "new.jsonl"), "--baseline", jsonl(old, "old.jsonl")
    cli("gate", *files, UNCALIBRATED, "--strict", code=3)


def judge(case):
    return "good" in case["output"]


@pytest.mark.parametrize("example_in", ["both", "old", "new", "old alone", "new alone"])
def test_a_worked_example_is_neither_a_failure_nor_a_missing_case(cli, jsonl, example_in):
    rest = [{"id": n, "input": f"q{n}", "output": "good"} for n in range(10)]
    example = {"id": "e", "input": "q", "output": "bad"}
    cli("run", jsonl([example | {"label": "fail"}]), "--judge", f"py:{__name__}:judge")
    cli("rubric", "promote", "e", "--rater", "imported")
    other = example | {"output": "good"}
    sides = {
        "both": ([example], [example]),
        "old": ([example], [other]),
        "new": ([other], [example]),
        "old alone": ([example], []),
        "new alone": ([], [example]),
    }
    for name, extra in zip(("old", "new"), sides[example_in], strict=True):
        cli("run", jsonl(rest + extra), "--judge", f"py:{__name__}:judge", "--run", name)
    cli("gate", "new", "--baseline", "old", UNCALIBRATED, "--min-pass-rate", 1)


@pytest.mark.parametrize(("sampled", "code"), [(49, 3), (50, 0)])
def test_a_full_sample_of_both_runs_outweighs_picked_drops(cli, jsonl, label, sampled, code):
    picked = []
    for name, said in (("old", "pass"), ("new", "fail")):
        cli("import", jsonl(run("p" * 300, name), f"{name}.jsonl"), "--judge", "J")
        drawn = label(sampled, truth=lambda case: "pass")
        picked = picked or [f"c{n}" for n in range(300) if f"c{n}" not in drawn][:6]
        cli("import", jsonl({"id": case, "label": said} for case in picked), "--run", name)
    cli("gate", "--baseline", "old", UNCALIBRATED, code=code)


@pytest.mark.parametrize(
    ("old", "new", "labels"), [("p" * 300, "f" + "p" * 299, 6), ("f" * 6 + "p" * 294, "p" * 300, 1)]
)
def test_picked_labels_that_show_a_drop_or_oppose_the_judge_keep_it_undecided(
    gate, old, new, labels
):
    old, new = with_labels(run(old), "p" * 30), with_labels(run(new, "new"), "f" * labels + "p" * 9)
    assert gate(new, old, code=3) == {"regression": "undecided"}


@pytest.mark.parametrize(("fixed", "code"), [(3, 0), (4, 3)])
def test_a_conflict_needs_one_side_to_be_clear(gate, fixed, code):
    old = with_labels(run("p" * (100 - fixed) + "f" * fixed), "p" * 100)
    gate(with_labels(run("p" * 100, "new"), "f" + "p" * 99), old, code=code)


def test_an_error_in_the_baseline_is_no_fixed_case(cli, jsonl):
    found = cli.json("compare", jsonl(run("ep"), "old.jsonl"), jsonl(run("pp", "new"), "new.jsonl"))
    assert (found["cases"], found["fixed"]) == (1, 0)


def test_a_skipped_case_is_in_no_comparison_and_refutes_nothing(cli, jsonl, project, label):
    for name in ("old", "new"):
        cli("import", jsonl(run("p" * 200, name), f"{name}.jsonl"), "--judge", "J")
        workbench.LabelSession(project).skip()
        label(101, truth=lambda case: "pass")
    assert (
        cli.json("gate", "--baseline", "old", UNCALIBRATED)["comparison"]["labels"]["broken"] == 0
    )


@pytest.mark.parametrize(
    ("difference", "why"),
    [("judge", "judges differ"), ("rubric", "rubrics differ"), ("models", "different models")],
)
def test_runs_that_were_not_judged_alike_decide_nothing(cli, jsonl, project, difference, why):
    cli("import", jsonl(run("p" * 99), "old.jsonl"), "--judge", "J")
    options = {"judge": ("--judge", "K"), "rubric": ("--judge", "J", "--rubric", "safety")}
    cli("import", jsonl(run("p" * 99, "new")), *options.get(difference, ("--judge", "J")))
    if difference == "models":
        with project.db.conn:
            project.db.execute("update runs set models = json_array(name)")
    assert why in " ".join(cli("gate", "--baseline", "old", UNCALIBRATED, code=3).split())


def test_a_baseline_without_verdicts_is_an_error(cli, cases):
    cli("import", cases(9), "--run", "old")
    cli("run", cases(10))
    assert "has no verdicts" in cli("gate", "--baseline", "old", UNCALIBRATED, code=2)


def test_two_inputs_are_two_clusters_and_cases_without_one_stand_alone(cli, jsonl):
    def decision(old):
        new = [case | {"verdict": "fail"} for case in old[:9]] + old[9:]
        return cli.json("compare", jsonl(old, "old.jsonl"), jsonl(new, "new.jsonl"))["decision"]

    two = [case | {"input": f"q{n // 50}"} for n, case in enumerate(run("p" * 100))]
    assert decision(two) == "inconclusive"
    assert decision([case | {"input": ""} for case in two[:9]] + two[9:]) == "worse"


def test_each_failing_repeat_counts_where_questions_count_once(gate):
    old = run("p" * 10)
    failing = [old[0] | {"id": f"f{n}", "output": f"no {n}", "verdict": "fail"} for n in range(2)]
    added = [old[0] | {"id": f"a{n}", "input": "new", "output": f"yes {n}"} for n in range(10)]
    found = gate(old + failing + added, old, "--min-pass-rate", 0.9, "--margin", 0.5, code=3)
    assert found == {"pass rate": "undecided"}


def test_a_worked_example_that_is_mended_offsets_no_missing_case(cli, jsonl):
    rest = [{"id": n, "input": f"q{n}", "output": "good"} for n in range(20)]
    example, by_function = {"id": "e", "input": "q", "output": "bad"}, f"py:{__name__}:judge"
    cli("run", jsonl([example | {"label": "fail"}]), "--judge", by_function)
    cli("rubric", "promote", "e", "--rater", "imported")
    cli("run", jsonl([example]), "--judge", by_function)
    cli("gate", UNCALIBRATED, *ANY_RATE, code=4)
    cli("run", jsonl([*rest, example]), "--judge", by_function, "--run", "old")
    cli("run", jsonl([*rest[1:], example | {"output": "good"}]), "--judge", by_function)
    cli("gate", "--baseline", "old", UNCALIBRATED, code=3)


def test_equal_settings_are_no_other_threshold(cli, jsonl, project):
    for name in ("old", "new"):
        cli("import", jsonl(run("p" * 99, name), f"{name}.jsonl"), "--judge", "J")
    with project.db.conn:
        project.db.execute("update runs set sent = json_array('temperature 0', 'seed 1')")
    cli("gate", "--baseline", "old", UNCALIBRATED)


def test_a_lock_of_format_1_knows_no_threshold_but_other_settings(cli, jsonl, project):
    scores = ({"id": n, "output": f"a{n}", "score": n % 2, "label": n % 2} for n in range(60))
    cli("import", jsonl(case | {"score": case["score"] * 0.9} for case in scores), *THRESHOLD)
    cli("freeze", "--min-kappa", 0.5)
    lock = Path("workbench.lock")
    lock.write_text(re.sub(r"(?m)^(outputs|sent) = .*\n", "", lock.read_text()))
    cli("gate", *ANY_RATE)
    with project.db.conn:
        project.db.execute("update runs set sent = json_array('temperature 1')")
    cli("gate", *ANY_RATE, code=3)


def test_a_corrected_rate_whose_interval_reaches_the_minimum_is_no_obstacle(cli, jsonl, label):
    cli("import", jsonl(run("p" * 1000)))
    answers = iter(["fail"] * 15 + ["pass"] * 35)
    label(50, truth=lambda case: next(answers))
    high = cli.json("calibrate")["corrected_pass_rate"]["high"]
    cli("gate", UNCALIBRATED, "--min-pass-rate", high)
