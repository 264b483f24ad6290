"""Reply modes, parameters, and the shapes in which servers answer."""

import pytest
from aiohttp import web
from rig import PASS, case_in, cases, judged, named_judge, outcomes, query, tally
from servers import fails, says

import workbench
from workbench.model.config import JudgeConfig

FAIL = '{"reason": "Wrong.", "verdict": "fail"}'


def test_the_default_is_a_strict_schema_at_temperature_0_with_the_reason_first(cli, server):
    summary = cli.json("run", cases(1), *server.judge)
    body = server.calls[0].body
    spec = body["response_format"]["json_schema"]
    assert body.keys() == {"model", "messages", "temperature", "response_format", "metadata"}
    assert (body["temperature"], spec["strict"], spec["schema"]["additionalProperties"]) == (
        0,
        True,
        False,
    )
    assert list(spec["schema"]["properties"]) == spec["schema"]["required"] == ["reason", "verdict"]
    assert '"verdict": "pass" or "fail"' in body["messages"][0]["content"]
    assert summary["sent"] == ["schema temperature=0"]


def test_scores_are_asked_for_as_enums(cli, server):
    cli("run", cases(1), *server.judge, "--rubric", "gift-quality")
    scores = server.calls[0].body["response_format"]["json_schema"]["schema"]["properties"][
        "scores"
    ]
    assert scores["properties"]["safety"]["enum"] == list(range(11))


@pytest.mark.parametrize(
    ("options", "fields"),
    [
        (("--reply-mode", "tool"), {"tools", "tool_choice"}),
        (("--reply-mode", "json"), set()),
        (("--rubric", "grounded"), set()),
    ],
)
def test_the_other_modes_send_no_schema(cli, server, options, fields):
    assert cli.json("run", cases(1, context="four hours"), *server.judge, *options)["errors"] == 0
    assert server.calls[0].body.keys() - {"model", "messages", "temperature", "metadata"} == fields


def test_a_server_may_ignore_the_forced_tool(cli, server):
    server.script = lambda call: says(PASS)
    assert tally(cli.json("run", cases(2), *server.judge, "--reply-mode", "tool")) == (2, 0, 0)


@pytest.mark.parametrize(
    ("mode", "field", "status", "body"),
    [
        (
            "schema",
            "response_format",
            400,
            {"error": {"message": "Not supported.", "param": "response_format"}},
        ),
        ("schema", "response_format", 422, {"error": "'response_format.type' must be 'text'"}),
        ("schema", "response_format", 400, [{"error": {"message": "json_schema is not enabled"}}]),
        ("tool", "tool_choice", 400, {"error": "Invalid tool_choice type: 'object'."}),
        ("tool", "tool_choice", 500, {"error": {"message": "tools param requires --jinja flag"}}),
    ],
)
def test_a_rejected_mode_steps_down_once_and_is_recorded(cli, server, mode, field, status, body):
    server.script = lambda call: (
        web.json_response(body, status=status) if field in call.body else None
    )
    summary = cli.json("run", cases(20), *server.judge, "--reply-mode", mode, "--concurrency", 4)
    assert (tally(summary), summary["sent"]) == ((10, 10, 0), ["json temperature=0"])
    assert 1 <= sum(field in call.body for call in server.calls) <= 4


def test_an_outage_that_mentions_a_function_is_no_reason_to_step_down(cli, server):
    server.script = lambda call: (
        fails(500, "FUNCTION_INVOCATION_FAILED") if call.number == 1 else None
    )
    assert cli.json("run", cases(1), *server.judge)["sent"] == ["schema temperature=0"]


@pytest.mark.parametrize(
    ("rejected", "sent"),
    [
        (["temperature"], "schema seed=7 n=1 stop=END max_tokens=99"),
        (["seed", "n", "stop"], "schema temperature=0 max_tokens=99"),
        (["max_tokens"], "schema temperature=0 seed=7 n=1 stop=END max_completion_tokens=99"),
        (
            ["max_tokens", "max_completion_tokens", "response_format"],
            "json temperature=0 seed=7 n=1 stop=END",
        ),
    ],
)
def test_a_rejected_parameter_is_dropped_or_renamed_once(cli, server, rejected, sent):
    server.rejects = rejected
    judge = named_judge(
        server, 'concurrency = 3\nparameters = { seed = 7, n = 1, stop = "END", max_tokens = 99 }'
    )
    summary = cli.json("run", cases(12), *judge)
    assert (tally(summary), summary["sent"]) == ((6, 6, 0), [sent])
    assert len(server.calls) <= 12 + 3 * len(rejected)


def test_the_users_own_response_format_is_dropped_rather_than_sent_for_ever(cli, server):
    server.rejects = ["response_format"]
    judge = named_judge(server, 'parameters = { response_format = { type = "json_object" } }')
    assert cli.json("run", cases(1), *judge)["sent"] == ["json temperature=0"]
    formats = [call.body.get("response_format", {}).get("type") for call in server.calls]
    assert formats == ["json_schema", "json_object", None]


def test_a_parameter_of_none_is_left_out(project, server):
    judge = JudgeConfig(use="openai:fake", base_url=server.url, parameters={"temperature": None})
    assert workbench.run(project, cases(1), judge=judge).passed == 1
    assert "temperature" not in server.calls[0].body


def test_a_parameter_that_would_break_the_protocol_is_refused(cli, server):
    assert "cannot set stream" in cli(
        "run", cases(1), *named_judge(server, "parameters = { stream = true }"), code=2
    )


def test_there_is_no_default_model(cli, server):
    assert "openai:MODEL" in cli(
        "run", cases(1), "--judge", "openai:", "--base-url", server.url, code=2
    )


def test_keywords_go_only_to_the_fake(cli, server):
    server.script = lambda call: says(PASS)
    cli("run", cases(1, keywords=["giveaway"]), "--judge", "openai:other", "--base-url", server.url)
    assert "giveaway" not in str(server.calls[0].body)


def test_the_model_that_answered_is_stored_with_its_fingerprint(cli, server):
    server.script = lambda call: says(PASS, model="fake-2031-05", system_fingerprint="fp_1")
    summary = cli.json("run", cases(1), *server.judge)
    assert summary["models"] == ["fake-2031-05"]
    assert query("select model, fingerprint, text from replies") == [("fake-2031-05", "fp_1", PASS)]
    assert (summary["usage"]["prompt_tokens"], summary["usage"]["cost"]) == (None, None)


def test_each_shape_of_reply_ends_as_its_verdict_or_error(cli, server):
    text = {"type": "text", "text": FAIL}
    shapes = [
        ("fail", says([text])),
        ("fail", says([{"type": "reasoning", "text": PASS}, text])),
        ("fail", says({"content": FAIL, "reasoning": PASS, "reasoning_content": PASS})),
        ("fail", says(FAIL.replace("Wrong", "Wrong \ud83d"))),
        ("fail", says(FAIL, usage={"prompt_tokens": "many", "completion_tokens": -1}, model=7)),
        ("empty", says({"content": None, "reasoning_content": PASS})),
        ("cut_off", says("", "length")),
        ("cut_off", says(PASS, "length")),
        ("refused", says({"content": None, "refusal": "I will not."})),
        ("refused", says([{"type": "refusal", "refusal": "I will not."}])),
        ("refused", fails(400, "The prompt was filtered.", code="content_filter")),
        ("prompt_too_long", fails(400, "Too much.", type="exceed_context_size_error")),
        ("prompt_too_long", fails(400, "Too much.", code="context_length_exceeded")),
        ("provider", fails(400, "Something else.")),
        ("provider", fails(403, "Blocked by the firewall.")),
        ("too_large", says("x" * 17 * 2**20)),
        ("too_large", fails(500, "x" * 17 * 2**20)),
    ]
    server.script = lambda call: shapes[case_in(call.body)][1]
    cli("run", cases(len(shapes)), *server.judge, "--concurrency", 1, code=4)
    assert outcomes() == [expected for expected, _ in shapes]
    assert len(server.calls) == len(shapes)


@pytest.mark.parametrize(
    ("words", "counted", "fingerprint", "outcome"),
    [
        (9000, 4096, "fp_ollama", "prompt_cut"),
        (9000, 3000, None, "prompt_cut"),
        (2900, 4096, "fp_ollama", "prompt_cut"),
        (2900, 4096, "fp_44709d", "pass"),  # a whole prompt, which has a window's size by chance
        (9000, 11111, "fp_ollama", "pass"),
    ],
)
def test_a_silently_cut_prompt_is_an_error(cli, server, words, counted, fingerprint, outcome):
    server.script = lambda call: says(
        PASS, usage={"prompt_tokens": counted}, system_fingerprint=fingerprint
    )
    cli(
        "run",
        cases(1, output="hours " * words),
        *server.judge,
        code=4 if outcome == "prompt_cut" else 0,
    )
    assert outcomes() == [outcome]
    assert ("context size" in judged()[0][1].reason) == (outcome == "prompt_cut")


def test_the_same_run_again_asks_only_for_errors(cli, server):
    server.script = lambda call: says("Hm.") if call.number == 1 else None
    command = "run", cases(6), *server.judge
    assert [cli.json(*command)["calls"] for _ in range(3)] == [6, 1, 0]
    assert cli.json(*command, "--run", "copy")["calls"] == 0
    assert (len(server.calls), outcomes()) == (7, ["pass", "fail"] * 3)
    assert cli.json(*command, "--fresh")["calls"] == 6


def test_replies_are_not_reused_for_another_endpoint(cli, server, other_server):
    cli("run", cases(2), *server.judge)
    assert cli.json("run", cases(2), *other_server.judge)["calls"] == len(other_server.calls) == 2


def test_equal_cases_in_flight_are_paid_for_once(cli, server):
    assert tally(cli.json("run", cases(6, input="Same?", output="four hours"), *server.judge)) == (
        6,
        0,
        0,
    )
    assert len(server.calls) == 1


async def test_the_api_works_inside_a_running_event_loop(project, server):
    assert workbench.run(project, cases(4), judge="openai:fake", base_url=server.url).passed == 2
