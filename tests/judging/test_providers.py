"""Endpoints that answer as particular providers do."""

import json
import socket

import pytest
from aiohttp import web
from rig import KEY, NO_CASE, PASS, case_in, cases, judged, named_judge, outcomes, tally
from servers import fails, says

from fakes.chat import Rejected
from workbench.judging import transport


@pytest.mark.parametrize("path", ["", "/", "/chat/completions"])
def test_azures_deployment_url(cli, server, monkeypatch, path):
    monkeypatch.setenv("AZURE_KEY", KEY)
    url = server.url.replace("/v1", f"/openai/deployments/judge{path}?api-version=2024-10-21")
    cli("run", cases(1), "--judge", "openai:fake", "--base-url", url, "--key-env", "AZURE_KEY")
    (call,) = server.calls
    assert (
        call.request.path_qs == "/openai/deployments/judge/chat/completions?api-version=2024-10-21"
    )
    assert call.headers["api-key"] == KEY


def test_geminis_filter_is_that_cases_refusal(cli, server):
    blocked = {"choices": [{"finish_reason": "content_filter: PROHIBITED_CONTENT", "index": 0}]}
    server.script = lambda call: web.json_response(blocked) if case_in(call.body) < 8 else None
    cli("run", cases(20), *server.judge)
    assert (outcomes(), len(server.calls)) == (["refused"] * 8 + ["pass", "fail"] * 6, 20)


def test_bedrocks_reasoning_is_neither_verdict_nor_answer(cli, server):
    draft = '<reasoning>Like {"reason": "", "verdict": "fail"}.</reasoning>'
    server.script = lambda call: says(draft + PASS)
    cli("run", cases(1), *server.judge, "--app", "openai:fake")
    ((case, judgment),) = judged()
    assert (case.output, judgment.verdict) == (PASS, "pass")


NO_SYSTEM_ROLE = [
    "Developer instruction is not enabled for models/gemma-3-27b-it",
    "System role not supported",
    "Unsupported value: 'messages[0].role' does not support 'system' with this model.",
    "Conversation roles must alternate user/assistant/user/assistant/...",
]


@pytest.mark.parametrize("message", NO_SYSTEM_ROLE)
def test_a_model_without_a_system_role_gets_the_instructions_from_the_user(cli, server, message):
    server.script = lambda call: (
        fails(400, message) if call.body["messages"][0]["role"] == "system" else says(PASS)
    )
    summary = cli.json("run", cases(1), *server.judge)
    rejected, taken = (call.body["messages"] for call in server.calls)
    assert taken == [{"role": "user", "content": "\n\n".join(m["content"] for m in rejected)}]
    assert (summary["passed"], summary["sent"]) == (1, ["schema temperature=0 no system role"])


def test_a_forced_tool_gives_way_to_thinking(cli, server):
    message = "Thinking may not be enabled when tool_choice forces tool use."
    server.script = lambda call: fails(400, message) if "tool_choice" in call.body else None
    judge = named_judge(server, 'reply_mode = "tool"\nparameters = { thinking = 1 }')
    assert cli.json("run", cases(1), *judge)["sent"] == ["json temperature=0 thinking=1"]


def tokens_in(body):
    """As for German text or code, which have few characters to a token."""
    return sum(len(message["content"]) for message in body["messages"]) // 3


@pytest.mark.parametrize("cut_to", [2048, 2050, 4099, 2502, 8000, 16386])
def test_ollamas_cut_is_found_however_little_was_lost(cli, server, cut_to):
    server.script = lambda call: says(
        PASS,
        usage={"prompt_tokens": min(cut_to, tokens_in(call.body))},
        system_fingerprint="fp_ollama",
    )
    cli("run", cases(1, output="Kündigung " * (cut_to // 3)), *server.judge, code=4)
    assert outcomes() == ["prompt_cut"]


def test_a_whole_prompt_of_a_windows_size_is_no_cut(cli, server):
    server.script = lambda call: says(
        PASS,
        usage={"prompt_tokens": 2048 + tokens_in(call.body) - tokens_in(server.calls[0].body)},
        system_fingerprint="fp_ollama",
    )
    cli("run", cases(1, output="information " * 750), *server.judge)
    assert outcomes() == ["pass"]


@pytest.mark.parametrize("window, outcome", [(2048, "prompt_cut"), (4096, "pass")])
def test_a_reply_that_pushes_the_prompt_out_of_ollamas_window(cli, server, window, outcome):
    def ollama(call):
        whole = 1900 + tokens_in(call.body) - tokens_in(server.calls[0].body)
        usage = {"prompt_tokens": min(window, whole), "completion_tokens": 300}
        return says(PASS, usage=usage, system_fingerprint="fp_ollama")

    server.script = ollama
    is_cut = outcome == "prompt_cut"
    command = "run", cases(3, output="information " * 700), *server.judge, "--concurrency", 1
    said = cli(*command, code=4 * is_cut)
    assert outcomes() == [outcome] * 3
    assert ("OLLAMA_CONTEXT_LENGTH" in said) == is_cut
    assert len(server.calls) == (6 if is_cut else 4)  # a window that has room is tried only once


@pytest.mark.parametrize("waits", [True, False])
def test_batches_over_the_accounts_queue_are_sent_in_parts(cli, server, waits):
    batches, finish = server.batches, server.batches.finish

    def within_the_queue(batch):
        if batch["request_counts"]["total"] > 3:
            raise Rejected(400, "Enqueued token limit reached.", "token_limit_exceeded")
        finish(batch)

    batches.finish = within_the_queue
    command = "run", cases(14), *server.judge, "--batch"
    if not waits:
        batches.seconds = 1e9
        cli(*command, "--no-wait", code=4)
        batches.seconds = 0
    assert tally(cli.json(*command)) == (7, 7, 0)
    assert len(batches.lines) == 14


OUT_OF_CREDIT = [
    (422, {"message": "Budget has been exceeded! Max budget: 10.0", "type": "budget_exceeded"}),
    (400, {"message": "You have reached your specified API usage limits."}),
    (403, {"message": "Key limit exceeded (monthly limit)."}),
    (400, {"message": "Ihr Guthaben ist aufgebraucht."}),
    (403, {"message": "Konto gesperrt."}),
]


@pytest.mark.parametrize(("status", "error"), OUT_OF_CREDIT)
def test_an_account_out_of_credit_stops_the_run_in_any_words(cli, server, status, error):
    server.script = lambda call: None if call.number <= 20 else fails(status, **error)
    command = "run", cases(200), *server.judge
    assert error["message"] in cli(*command, code=4)
    assert len(server.calls) < 60
    server.script = lambda call: None
    assert tally(cli.json(*command)) == (100, 100, 0)


@pytest.fixture
def no_pauses(monkeypatch):
    monkeypatch.setattr(transport, "backoff", lambda failures: 0)


@pytest.mark.parametrize("concurrency", [1, 8])
@pytest.mark.parametrize("status", [400, 403, 404, 422, 500, 503])
@pytest.mark.parametrize("who", ["judge", "app"])
def test_rejected_cases_never_keep_a_run_from_the_others(
    cli, server, no_pauses, who, status, concurrency
):
    def answer(call):
        if NO_CASE < case_in(call.body) < 12:
            return fails(status)
        if who == "app":
            return web.Response(text="four hours") if call.body else fails(422)
        return says(PASS)

    server.script = answer
    service = server.judge if who == "judge" else ("--app", server.app_url)
    summary = cli.json("run", cases(30), *service, "--concurrency", concurrency)
    assert tally(summary) == (18, 0, 12)


@pytest.mark.parametrize("who", ["judge", "app"])
def test_a_case_that_is_quoted_in_an_error_is_not_taken_for_its_cause(cli, server, who):
    def answer(call):
        detail = [{"msg": "Too short", "input": json.dumps(call.body)}]
        is_first = case_in(call.body) == 0
        return web.json_response({"detail": detail}, status=422) if is_first else says(PASS)

    server.script = answer
    service = server.judge if who == "judge" else ("--app", server.app_url)
    file = cases(3, context="My credit balance is too low.")
    assert cli.json("run", file, *service)["errors"] == 1


def test_a_vague_403_for_everything_is_the_key(cli, server):
    server.script = lambda call: fails(403, "Forbidden")
    assert "refused the key" in cli("run", cases(50), *server.judge, "--concurrency", 1, code=2)
    assert (len(server.calls), outcomes()) == (2, [None] * 50)


@pytest.mark.parametrize("status", [429, 503])
def test_no_wait_is_begun_that_would_pass_the_limit(cli, server, monkeypatch, status):
    waited = []

    async def pass_time(seconds):
        waited.append(seconds)

    monkeypatch.setattr(transport, "sleep", pass_time)
    monkeypatch.setattr(transport.Persistence, "_silence", lambda *_: sum(waited))
    server.script = lambda call: fails(status, headers={"Retry-After": "290"})
    cli("run", cases(1), *server.judge, code=4)
    assert waited == [290]


@pytest.mark.parametrize(
    "asked", ["What is my credit balance", "The model X2 was not found", "the temperature today"]
)
def test_a_rejection_that_quotes_the_case_is_that_cases_alone(cli, server, jsonl, asked):
    rows = [{"id": n, "input": asked * (n == 0), "reference": "a", "output": "a"} for n in range(3)]
    rejection = f"Blocked by a guardrail. It said: {asked}"
    server.script = lambda call: fails(400, rejection) if asked in str(call.body) else says(PASS)
    cli("run", jsonl(rows), *server.judge, "--concurrency", 1)
    assert outcomes() == ["provider", "pass", "pass"]
    assert server.calls[-1].body["temperature"] == 0


@pytest.mark.parametrize(
    ("message", "code"),
    [
        ("Your prepayment credits are depleted.", 4),
        ("Your project has exceeded its monthly spending cap.", 4),
        ("billing_not_active", 4),
        ("The token usage limit per minute is exceeded.", 0),
    ],
)
def test_a_429_is_about_money_or_about_pace(cli, server, message, code):
    refusal = 429, message, {"retry-after-ms": "1"}
    server.script = lambda call: fails(*refusal) if len(server.calls) == 1 else says(PASS)
    assert ("out of credit" in cli("run", cases(1), *server.judge, code=code)) == bool(code)


@pytest.mark.parametrize("command", ["bias", "tune", "rubric check key-statement"])
def test_a_judge_that_only_fails_is_no_finding(cli, server, command):
    cli("run", cases(2, label="pass"))
    server.script = lambda call: says(PASS) if "Hello." in str(call.body) else fails(400)
    assert "HTTP 400" in cli(*command.split(), *server.judge, code=4)


def test_commands_that_do_not_wait_share_a_requests_three_tries(cli, server):
    server.batches.script = lambda line: {
        "response": {"status_code": 500, "body": {"error": "No."}}
    }
    command = "run", cases(1), *server.judge, "--batch", "--no-wait"
    finish = server.batches.finish
    for _ in range(4):  # each finds the batch of the one before it finished, and not its own
        earlier = set(server.batches.batches)
        server.batches.finish = lambda batch, done=earlier: batch["id"] in done and finish(batch)
        cli(*command, code=4)
    assert (outcomes(), len(server.batches.lines)) == (["provider"], 3)


def test_a_batch_api_that_stalls_is_given_up_after_the_timeout(cli):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}/v1"
        options = "--judge", "openai:fake", "--base-url", url, "--batch", "--timeout", 0.1
        assert "Cannot reach the Batch API" in cli("run", cases(1), *options, code=4)
