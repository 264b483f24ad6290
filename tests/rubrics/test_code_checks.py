"""Properties that code decides."""

import pytest

import workbench

CALL = [{"role": "assistant", "tool_calls": [{"function": {"name": "search", "arguments": "{}"}}]}]


def is_short(case):
    return len(case["output"]) < 5, "too long"


def crashes(case):
    return 1 / len(case["output"]) > 0


def says_nothing(case):
    return None


@pytest.fixture
def rubric_with(project):
    def write(check):
        source = f'{project.rubric("key-statement").source}\n[[checks]]\nname = "mine"\n{check.replace("; ", chr(10))}'
        (project.folder / "own.toml").write_text(source)
        return "own.toml"

    return write


@pytest.mark.parametrize(
    ("check", "passing", "failing"),
    [
        (
            'type = "json"',
            ['{"a": 1}', "[]"],
            ["{a: 1}", "NaN", "", "```json\n{}\n```", "[" * 5000],
        ),
        (
            'type = "fields"; fields = ["a", "b.0"]',
            ['{"a": 0, "b": [false]}'],
            ['{"a": null, "b": [1]}', "[]", "x"],
        ),
        ('type = "one_of"; values = ["yes", 2]', ["yes\n", "2"], ["Yes", "yes, sure"]),
        (
            'type = "one_of"; field = "a"; values = [1]',
            ['{"a": 1.0}'],
            ['{"a": true}', '{"a": "1"}', "{}"],
        ),
        ('type = "range"; min = 0; max = 5', ["0", " 5 "], ["-0.1", "5.1", "nan", "five"]),
        (
            'type = "range"; field = "a.b"; max = 0',
            ['{"a": {"b": 0}}'],
            ['{"a": {"b": 1}}', '{"a": {"b": false}}'],
        ),
        ('type = "length"; max = 3', ["四時間", ""], ["four"]),
        ('type = "length"; min = 2; unit = "words"', ["a\nb"], ["word"]),
        ('type = "length"; field = "a"; max = 1', ['{"a": ["long item"]}'], ['{"a": [1, 2]}']),
        ('type = "contains"; text = "€"', ["5 €"], ["5 EUR"]),
        ('type = "contains"; text = "AI"; negate = true', ["said"], ["as an AI"]),
        ("type = \"regex\"; pattern = '\\b\\d{5}\\b'", ["no. 12345"], ["123456"]),
        ('type = "regex"; pattern = "(?i)sorry"; negate = true', ["fine"], ["SORRY"]),
        ('type = "tool_called"; tool = "search"', [CALL], ["Assistant calls search({})"]),
        ('type = "tool_called"; tool = "other"', [], [CALL]),
        ('type = "tool_not_called"', ["text"], [CALL]),
        ('type = "tool_not_called"; tool = "other"', [CALL], []),
        (f'type = "python"; function = "{__name__}:is_short"', ["tiny"], ["lengthy"]),
        (f'type = "python"; function = "{__name__}:crashes"', ["x"], [""]),
    ],
)
def test_each_check(project, jsonl, rubric_with, check, passing, failing):
    file = jsonl({"reference": "r", "output": output} for output in passing + failing)
    summary = workbench.run(project, file, rubric=rubric_with(check), judge="fake:always_pass")
    found = [(judgment.verdict, judgment.outcome) for _, judgment in workbench.results(project)]
    assert found == [("pass", "pass")] * len(passing) + [("pass", "fail")] * len(failing)
    assert summary.checks["mine"].value == summary.pass_rate == len(passing) / len(found)


def test_three_rates_and_a_kappa_for_the_judge_alone(cli, jsonl, rubric_with):
    outputs = {"red": "pass", "red, at length": "pass", "blue": "fail", "pink": "fail"}
    file = jsonl(
        {"keywords": ["red"], "output": output, "label": label} for output, label in outputs.items()
    )
    rubric = rubric_with('type = "length"; max = 4')
    found = cli.json("run", file, "--rubric", rubric)
    assert (found["checks_pass_rate"]["value"], found["judge_pass_rate"]["value"]) == (0.75, 0.5)
    assert (found["pass_rate"], cli.json("calibrate")["kappa"]["value"]) == (0.25, 1)
    assert "mine" not in cli("rubric", "show", rubric)


@pytest.mark.parametrize(
    ("check", "message"),
    [
        ('type = "range"', "needs min or max"),
        ('type = "range"; min = 2; max = 1', "min is over max"),
        ('type = "json"; text = "x"', "takes no 'text'"),
        ('type = "regex"; pattern = "("', "no regular expression"),
        ('type = "python"; function = "no_such_module:f"', "Cannot load"),
        (f'type = "python"; function = "{__name__}:says_nothing"', "Return True, False"),
    ],
)
def test_a_wrong_check_is_named(cli, rubric_with, check, message):
    assert message in cli("rubric", "check", rubric_with(check), code=2)


def test_the_same_command_applies_a_checks_edited_code(cli, jsonl, rubric_with, folder):
    file, rubric = (
        jsonl([{"reference": "r", "output": "r"}]),
        rubric_with('type = "python"; function = "own_check:f"'),
    )
    (folder / "own_check.py").write_text("def f(case): return True")
    assert cli.json("run", file, "--rubric", rubric)["passed"] == 1
    (folder / "own_check.py").write_text("def f(case): return False")
    again = cli.json("run", file, "--rubric", rubric)
    assert (again["passed"], again["calls"]) == (0, 0)
