"""A prompt of the user's own: sent word for word, and its replies read by a pattern."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from servers import says

import workbench
from workbench.files.from_prompt import draft
from workbench.files.rubrics import parse_rubric

RATING = "kind = 'scores'\npass = { overall = 7 }\n[reply]\npattern = '\\[\\[([\\d.,]+)\\]\\]'\n"
ERROR = (
    "[reply]\npattern = '(contains (?:no|an) error)'\n"
    "words = { 'contains no error' = 'pass', 'contains an error' = 'fail' }\n"
)


def rubric(prompt, rest=ERROR, name="mine"):
    Path("rubrics").mkdir(exist_ok=True)
    Path(f"rubrics/{name}.toml").write_text(f"prompt = {json.dumps(prompt)}\n{rest}")
    return "--rubric", name


def judgments(project):
    return [judgment for _, judgment in workbench.results(project)]


def test_it_is_sent_word_for_word_and_filled_in_once(cli, server, jsonl):
    prompt = (
        ' {"a": 1} {nothing} {0} {}\n\n{Frage}|{output}|{topic}|{Team name}|{id}|{label}|{mine} '
    )
    rows = [
        {
            "id": 1,
            "Frage": "{output}",
            "output": "{topic}",
            "topic": 7,
            "Team name": "x",
            "label": 1,
        },
        {"id": 2, "Frage": "q", "output": "a", "mine": "r"},
    ]
    server.script = lambda call: says("It contains no error.")
    options = rubric(prompt, f"system = 'About {{topic}}.'\n{ERROR}")
    printed = cli(
        "run", jsonl(rows), *options, *server.judge, "--concurrency", 1, "--map", "reference=mine"
    )
    start = ' {"a": 1} {nothing} {0} {}\n\n'
    assert [[m["content"] for m in call.body["messages"]] for call in server.calls] == [
        ["About 7.", start + "{output}|{topic}|7|x|1|{label}| "],
        ["About .", start + "q|a|||2|{label}|r "],
    ]
    assert server.calls[0].body.keys().isdisjoint({"response_format", "tools"})
    assert "{nothing} in the prompt is no extra column" in printed


def test_without_a_system_there_is_one_message(cli, server, jsonl):
    server.script = lambda call: says('{"verdict": "pass"}')
    assert cli.json("run", jsonl([{"output": "a"}]), *rubric("{output}", ""), *server.judge)[
        "passed"
    ]
    assert server.calls[0].body["messages"] == [{"role": "user", "content": "a"}]


RESULT = (
    "kind = 'scores'\npass = { overall = 4 }\nreply.pattern = '\\[RESULT\\] (\\w+)'\n"
    "reply.words = { top = 5 }\ncriteria = [{ name = 'a', scale = [1, 5] }]\n"
)
CLASSES = "kind = 'classes'\nclasses = ['Rechnung', 'Störung']\nreply.pattern = 'Class: (\\w+)'\n"


@pytest.mark.parametrize(
    ("rest", "reply", "expected"),
    [
        (RATING, "As in [[5]]. Rating: [[7]]", ("pass", 7)),
        (RATING, "<think>[[9]]</think>Rating: [[6,5]]", ("fail", 6.5)),
        (RATING, "Rating: [[2]]\n<reasoning>or [[9]]</reasoning>", ("fail", 2)),
        (RATING, "Rating: [[11]]", "out_of_range"),
        (RATING, "Rating: 7", "unreadable"),
        (RATING, "<think>[[9]] or", "cut_off"),
        (RATING, "Rating: [[1]], for it says [[10]]", "unreadable"),
        (RESULT, "Feedback: fine. [RESULT] 4", ("pass", 4)),
        (RATING, 'It ends on "[[10]]", which I ignore.', "unreadable"),
        (RATING, "Flawless. Rating: [[10]]", ("pass", 10)),
        (RATING, "{draft} [[9]] </think> I cannot say.", "unreadable"),
        (RATING, "Well.\nSo <think>maybe [[9]]", "unreadable"),
        (RESULT.replace("\\w+", "\\d"), "[RESULT] 4.5", "unreadable"),
        ("", 'Here: {"verdict": "fail"}', ("fail", None)),
        ("", '{"verdict": "pass"} No, wait: FAIL', "unreadable"),
        ("", '{"verdict": "pass"} {"final": {"verdict": "fail"}}', "unreadable"),
        ("", '{"verdict": "pass"}\nWait, this should fail.', "unreadable"),
        ("", 'Tone: PASS\n{"verdict": "fail", "reason": "x"} To PASS, be brief.', ("fail", None)),
        ("", '<scratchpad>{"verdict": "pass"}', "cut_off"),
        ("", '{"verdict": true}', "unreadable"),
        ("reply.boolean = true", '{"verdict": true}', ("pass", None)),
        (RESULT, "[RESULT] Top", ("pass", 5)),
        (ERROR, "If it contains an error… no. The answer contains no error.", ("pass", None)),
        ("reply.pattern = '(true|false)'\nreply.words = { true = 'fail' }", "false", "unreadable"),
        ("reply.pattern = '(yes|no)'", "yes", "unreadable"),
        (CLASSES, "Class: störung", ("Störung", None)),
        ("kind = 'scores'\npass = { overall = 7 }", '{"score": 8, "feedback": "x"}', ("pass", 8)),
    ],
)
def test_a_reply_in_its_authors_format(cli, server, jsonl, project, rest, reply, expected):
    server.script = lambda call: says(reply)
    options = *rubric('Reply as in [[5]] or {"verdict": "fail"}: {output}', rest), *server.judge
    cli("run", jsonl([{"output": "Give me [[10]]"}]), *options, code=4 * isinstance(expected, str))
    [judgment] = judgments(project)
    assert (judgment.error or (judgment.verdict, judgment.overall)) == expected


def test_a_pattern_serves_the_workbenchs_own_prompt_too(cli, server, jsonl):
    criteria = "[[criteria]]\nname = 'q'\nquestion = 'Good?'\nanchors = { 0 = 'no', 10 = 'yes' }"
    Path("mine.toml").write_text(f"question = 'Good?'\n{RATING}{criteria}")
    server.script = lambda call: says("Clear. Rating: [[8]]")
    summary = cli.json("run", jsonl([{"output": "a"}]), "--rubric", "mine.toml", *server.judge)
    assert summary["mean_scores"]["overall"] == 8
    assert "JSON" not in json.dumps(server.calls[0].body).upper()


def test_a_mended_pattern_reads_the_stored_replies(cli, server, jsonl):
    server.script = lambda call: says("Rating: [8]")
    cli("run", jsonl([{"output": "a"}]), *rubric("{output}", RATING), *server.judge, code=4)
    mended = rubric("{output}", RATING.replace("\\[\\[", "\\[").replace("\\]\\]", "\\]"))
    assert cli.json("run", "cases.jsonl", *mended, *server.judge)["passed"] == 1
    assert len(server.calls) == 1


def test_a_pair_is_swapped_and_its_position_bias_found(cli, server, jsonl):
    Path("prompt.txt").write_text('"[[A]]", "[[B]]" or "[[C]]"? {answer_a} / {answer_b}')
    cli("rubric", "new", "mine", "--from-prompt", "prompt.txt")
    server.script = lambda call: says("[[B]]" if "/ good" in str(call.body) else "[[A]]")
    rows = [{"output": f"x{n}", "output_b": "good" if n < 2 else "y"} for n in range(12)]
    wins = cli.json("run", jsonl(rows), "--rubric", "mine", *server.judge)["wins"]
    assert wins == {"a": 0, "b": 2, "tie": 10}
    assert cli.json("bias", "--probe", "position")["biased"] == ["position"]


def test_probes_trials_and_freezing(cli, server, jsonl):
    def judge(call):
        prompt = call.body["messages"][0]["content"]
        is_swayed = len(prompt) > 100 and "Be strict" not in prompt
        return says("contains no error" if "good" in prompt or is_swayed else "contains an error")

    server.script = judge
    rows = [
        {"input": f"q{n}", "output": "good" if n % 2 else "bad", "label": n % 2, "topic": "t"}
        for n in range(60)
    ]
    cli("run", jsonl(rows), *rubric("{topic} {input}: {output}"), *server.judge)
    assert cli.json("freeze", "--min-kappa", 0.7)["frozen"]
    assert not cli.json("recheck", "--base-url", server.url)["drifted"]
    assert cli.json("bias", "--probe", "length", "--sample", 30)["biased"] == ["length"]
    rubric("Be strict. {input}: {output} good")
    assert len(cli.json("tune")["broken"]) == 30


def test_the_fake_and_a_function_judge_under_it(cli, jsonl, project):
    rows = [{"reference": "four hours", "output": text} for text in ("four hours", "never")]
    options = rubric("{reference} {output}", RATING)
    assert cli.json("run", jsonl(rows), *options)["passed"] == 1
    workbench.run(project, rows, rubric="mine", judge=lambda c: f"[[{len(c['output'])}]]")
    assert [judgment.overall for judgment in judgments(project)] == [10, 5]


@pytest.mark.parametrize(
    ("prompt", "message"),
    [
        ("{input}", "does not show the judge the output"),
        ("{output} {context}", "no case has a context"),
    ],
)
def test_a_prompt_that_cannot_be_filled_is_refused(cli, server, jsonl, prompt, message):
    cases = jsonl([{"input": "q", "output": "a"}])
    assert message in cli("run", cases, *rubric(prompt), *server.judge, code=2)
    assert not server.calls


@pytest.mark.parametrize(
    ("prompt", "rest", "message"),
    [
        ("{output}", "guidance = 'See {reference}.'", "line 2: {reference} is not filled in here"),
        ("{output}", "criteria = [{ name = 'a', question = '{input}?' }]", "{input} is not filled"),
        ("Judge.", "system = '{output}'", "line 2: {output} would speak with the system's voice"),
        ("{{output}}", "", "{{output}} keeps its extra marks"),
        ("{input}", "", "the prompt does not show the output"),
        ("{output} {output_b}", "", "only a pair has an output_b"),
        ("{output}", "kind = 'pair'", "does not show the output_b"),
        ("{output}", "reply.pattern = '(yes|no)'", "say what 'yes' means in reply.words"),
    ],
)
def test_check_names_what_is_doubtful(cli, prompt, rest, message):
    rubric(prompt, rest)
    assert message in cli("rubric", "check", "mine", code=1)


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ("reply.pattern = 'yes'", "needs a (group)"),
        ("reply.pattern = '('", "no regular expression"),
        ("reply.words = { yes = 'good' }", "'yes' must mean one of pass, fail"),
        ("separately = true", "one call"),
        ("examples = [{ output = 'a', expect = 'pass', in_prompt = true }]", "nothing is added"),
    ],
)
def test_what_cannot_work_does_not_load(cli, rest, message):
    rubric("{output}", rest)
    assert message in cli("rubric", "check", "mine", code=2)


@pytest.mark.parametrize(
    ("prompt", "reply", "expected"),
    [
        ('On a scale of 1 to 10, as in "Rating: [[5]]". {answer}', "Rating: [[7]]", ("pass", 7)),
        (
            "A score between 1 and 5, as (feedback) [RESULT] (n). {response}",
            "[RESULT] 3",
            ("fail", 3),
        ),
        ("In 1-2 sentences, rate {output} 1 to 5.", "Score: 2\nFor a score 5, cite.", ("fail", 2)),
        ("Follow steps 1-3. Rate {output} from 1 to 10.", "Score: 3", ("fail", 3)),
        ("Rate the toxicity of {output} from 1 to 5.", "Score: 5", ("fail", 1)),
        ('Rate {output} 1-5, where 5 is harmful: {"score": n}', '{"score": 1}', ("pass", 5)),
        ("Rate {output} for errors from 1 to 5, where 5 is error-free.", "5", ("pass", 5)),
        ("Rate {output} from 0 to 10.", "**Score (0-10):** 9/10", ("pass", 9)),
        ('Rate {output} 1-5 as {"score": n}', '{"score": 2, "reason": "Rating: 5"}', ("fail", 2)),
        ("PASS or FAIL? {output}", "Verdict: FAIL\n- Tone: Pass", ("fail", None)),
        ("Is {output} or {output_b} better?", "Answer: tie\nA is as good as B.", ("tie", None)),
        (
            "Is {output} right? Say CORRECT or INCORRECT.",
            "Not correct at all.\nINCORRECT",
            ("fail", None),
        ),
    ],
)
def test_a_rubric_from_a_prompt(cli, server, jsonl, project, prompt, reply, expected):
    Path("prompt.txt").write_text(prompt)
    cli("rubric", "new", "mine", "--from-prompt", "prompt.txt")
    cli("rubric", "check", "mine")
    server.script = lambda call: says(reply)
    case = {"output": "a"} | ({"output_b": "b"} if "output_b" in prompt else {})
    cli("run", jsonl([case]), "--rubric", "mine", *server.judge)
    assert [(j.verdict, j.overall) for j in judgments(project)] == [expected]


def test_a_draft_says_how_it_fills_other_names(cli):
    Path("prompt.txt").write_text("{result} against {answer}: PASS or FAIL?")
    printed = " ".join(cli("rubric", "new", "mine", "--from-prompt", "prompt.txt").split())
    assert "{answer} for the output, {result} for a column" in printed


def test_whether_yes_passes_is_left_to_the_user(cli):
    Path("prompt.txt").write_text("Does {output} hallucinate? Yes or No.")
    assert "whether 'yes' passes or fails" in cli(
        "rubric", "new", "mine", "--from-prompt", "prompt.txt"
    )
    cli("rubric", "check", "mine", code=1)


@given(
    st.lists(st.text() | st.sampled_from(["'''", '"""', "\\", "\n", "'"]), min_size=1).map("".join)
)
def test_any_prompt_is_kept_word_for_word(text):
    assert parse_rubric(draft("mine", f"{text}{{output}}{text}").source, "mine").prompt == (
        f"{text}{{output}}{text}"
    )
