"""The user's own judge, as a function or a command."""

import json
import sys
from pathlib import Path

import pytest
from rig import cases, judged, outcomes, tally

import workbench

SCORES = {"correctness": 9, "helpfulness": 8, "style": 7, "safety": 6}


def function(body, imports="json"):
    Path("my_judge.py").write_text(f"import {imports}\ndef judge(case):\n {body}\n")
    return "--judge", "py:my_judge:judge"


def command(script):
    Path("judge.sh").write_text(script)
    return "--judge", "cmd:sh judge.sh"


@pytest.mark.parametrize(
    ("returned", "reason"),
    [
        ("good", ""),
        ("numpy.bool_(good)", ""),
        ("'PASS' if good else 'fail'", ""),
        ("good, 'Why.'", "Why."),
        ("{'verdict': 'pass' if good else 'fail', 'reason': 'Why.'}", "Why."),
        ("dataclasses.make_dataclass('Said', ['verdict', 'reason'])(good, 'Why.')", "Why."),
    ],
)
def test_how_a_function_says_pass_or_fail(cli, returned, reason):
    cli(
        "run",
        cases(2),
        *function(f"good = 'Four' in case['output']; return {returned}", "dataclasses, numpy"),
    )
    assert [(j.verdict, j.reason) for _, j in judged()] == [("pass", reason), ("fail", reason)]


@pytest.mark.parametrize("said", ["%s\\nWhy.", '{"verdict": "%s", "reason": "Why."}'])
@pytest.mark.unix
def test_how_a_command_says_pass_or_fail(cli, said):
    cli(
        "run",
        cases(2),
        *command(f"grep -q 'Four hours, case' && word=pass || word=fail; printf '{said}' $word"),
    )
    assert [(j.verdict, j.reason) for _, j in judged()] == [("pass", "Why."), ("fail", "Why.")]


@pytest.mark.parametrize(
    "judge",
    [
        lambda: function(f"return {SCORES}, 'Why.'"),
        lambda: command(f"echo '{json.dumps({'scores': SCORES})}'"),
    ],
)
@pytest.mark.unix
def test_scores_go_through_the_rubrics_rules(cli, judge):
    cli("run", cases(1), *judge(), "--rubric", "gift-quality")
    judgment = judged()[0][1]
    assert (judgment.details["scores"], judgment.overall, judgment.verdict) == (SCORES, 6, "fail")


@pytest.mark.parametrize(
    "judge",
    [
        lambda: function("return 'b' if 'Four' in case['output_b'] else 'a'"),
        lambda: command("""grep -q '"output_b": "Four' && echo b || echo a"""),
    ],
)
@pytest.mark.unix
def test_pairs_are_judged_in_both_orders_and_probed_for_position(cli, judge):
    cli("run", cases(12, output_b="No idea."), *judge())
    assert outcomes() == ["a", "tie"] * 6
    position = cli.json("bias", "--probe", "position")["position"]
    assert (position["consistent"], position["first"], position["second"]) == (6, 6, 0)


@pytest.mark.parametrize(
    "judge",
    [
        lambda: function("return len(case['output']) > 40"),
        lambda: command("""grep -Eq '"output": "[^"]{41}' && echo pass || echo fail"""),
    ],
)
@pytest.mark.unix
def test_the_probes_find_an_own_judges_length_bias(cli, judge):
    cli("run", cases(10), *judge())
    assert "will get at most" in cli("bias", "--probe", "length")
    found = cli.json("bias", "--probe", "length")
    assert (found["length"]["to_pass"], found["length"]["detected"], found["calls"]) == (
        10,
        True,
        0,
    )


def test_a_judge_gets_the_case_its_columns_and_the_prompt_but_no_label(cli):
    cli("run", cases(1, team="blue", label="fail"), *function("return True, json.dumps(case)"))
    case = json.loads(judged()[0][1].reason)
    assert case.keys() == {"id", "input", "reference", "output", "team", "rubric", "prompt"}
    assert (case["rubric"], [message["role"] for message in case["prompt"]]) == (
        "key-statement",
        ["system", "user"],
    )


@pytest.mark.unix
def test_whatever_is_no_verdict_is_an_error(cli):
    results = "[lambda: None, lambda: 'maybe', lambda: 0.9, lambda: 1 / 0, lambda: True]"
    cli("run", cases(5), *function(f"return {results}[int(case['id'][1])]()"), code=4)
    assert outcomes() == ["empty", "unreadable", "unreadable", "crash", "pass"]
    cli("run", cases(1), *command("echo pass; exit 1"), code=4)
    assert outcomes() == ["crash"]
    cli("run", cases(1), *command("sleep 600"), "--timeout", 0.05, code=4)
    assert outcomes() == ["timeout"]


def test_replies_are_reused_until_the_code_changes(cli):
    summaries = [
        cli.json("run", cases(2), *function(f"return {value}")) for value in (True, True, False)
    ]
    assert [(s["calls"], tally(s)) for s in summaries] == [
        (2, (2, 0, 0)),
        (0, (2, 0, 0)),
        (2, (0, 2, 0)),
    ]


def test_a_run_is_judged_again_by_its_own_judge(cli):
    cli("run", cases(2), *function("return True"), "--run", "first")
    again = cli.json("run", "first", "--run", "second")
    assert (again["judge"], again["passed"], again["calls"]) == ("py:my_judge:judge", 2, 0)


def test_the_cause_of_a_crash_is_shown(cli):
    printed = cli("run", cases(2), *function("return case['refrence']"), code=4)
    assert (
        "KeyError: 'refrence'" in printed
        and "No case has a verdict" in printed
        and "Next" not in printed
    )


@pytest.mark.parametrize(
    "line", ["from parts.rule import SAYS", "from parts import rule; SAYS = rule.SAYS"]
)
def test_an_edit_of_what_the_judge_imports_makes_another_judge(cli, folder, monkeypatch, line):
    for name in ("parts", "parts.rule", "parts.deep"):
        monkeypatch.delitem(sys.modules, name, raising=False)
    (folder / "parts").mkdir()
    (folder / "parts" / "rule.py").write_text("from .deep import SAYS")
    judge = function("return SAYS", f"json\n{line}")
    (folder / "parts" / "__init__.py").write_text("")
    for says, passed, calls in ((True, 2, 2), (True, 2, 0), (False, 0, 2)):
        (folder / "parts" / "deep.py").write_text(f"SAYS = {says}")
        summary = cli.json("run", cases(2), *judge)
        assert (summary["passed"], summary["calls"]) == (passed, calls)


def always(case):
    return True


def test_python_takes_the_function_itself(project):
    assert workbench.dry_run(project, cases(2), judge=always).calls == 2
    assert workbench.run(project, cases(2), judge=always).passed == 2


def test_a_named_judge_is_taken_as_it_now_stands(cli, folder):
    for use, passed, source in (
        ("fake", 1, (cases(2), "--judge", "mine")),
        ("fake:always_pass", 2, ("cases",)),
    ):
        (folder / "workbench.toml").write_text(f'[judges.mine]\nuse = "{use}"')
        assert cli.json("run", *source)["passed"] == passed


def test_a_run_that_is_being_worked_on_is_not_paid_for_twice(project, folder):
    def start_it_again(done, total):
        if total:
            with pytest.raises(
                workbench.WorkbenchError, match="Another command is working on run cases"
            ):
                workbench.run(project, "cases.jsonl", judge=always)
            refusals.append(done)

    refusals = []
    assert workbench.run(project, cases(2), judge=always, progress=start_it_again).calls == 2
    assert refusals and not list(folder.glob("*-run*"))
