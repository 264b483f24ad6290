"""No case goes missing: each ends as a verdict or a named error, or the run stops and says why."""

import asyncio
import threading
from email.utils import formatdate
from time import time

import pytest
from aiohttp import web
from rig import case_in, cases, judged, named_judge, outcomes, tally
from servers import PATIENCE, fails

from fakes.faults import Faults
from workbench.judging import pacing, transport


@pytest.fixture
def waits(monkeypatch):
    """Notes the pauses between attempts, and skips them."""
    noted, pause = [], transport.Persistence._pause
    monkeypatch.setattr(
        transport.Persistence, "_pause", lambda *given: noted.append(pause(*given)) or 0
    )
    return noted


def test_429_on_a_tenth_of_the_calls_costs_no_case(cli, server):
    server.faults = Faults({"rate-limit": 0.1}, seed=1)
    summary = cli.json("run", cases(200), *server.judge)
    assert (outcomes(), summary["calls"]) == (["pass", "fail"] * 100, 200)
    assert 210 < len(server.calls) < 240


def test_a_total_outage_is_waited_out(cli, server, monkeypatch):
    # Then only the patience for a server that has answered before can carry the run through.
    monkeypatch.setattr(transport, "FIRST_CONTACT_SECONDS", 0)
    pause, refusals = transport.Persistence._pause_to_connect, threading.Semaphore(0)
    monkeypatch.setattr(
        transport.Persistence,
        "_pause_to_connect",
        lambda *given: refusals.release() or pause(*given) / 100,
    )

    async def outage():
        await server.stop()
        for _ in range(10 * transport.TRIES):
            await asyncio.to_thread(refusals.acquire, timeout=PATIENCE)
        await server.start()

    server.script = lambda call: (
        tasks.append(asyncio.create_task(outage())) if call.number == 20 else None
    )
    tasks = []
    cli("run", cases(200), *server.judge)
    assert tasks[0].done()
    assert outcomes() == ["pass", "fail"] * 100


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [({"Retry-After": "7"}, 7), ({"Retry-After": "7", "retry-after-ms": "2500"}, 2.5)],
)
def test_it_waits_as_told(cli, server, waits, headers, seconds):
    server.script = lambda call: fails(429, headers=headers) if call.number == 1 else None
    assert cli.json("run", cases(1), *server.judge)["passed"] == 1
    assert waits == [seconds]


def test_retry_after_may_be_a_date(cli, server, waits, monkeypatch):
    monkeypatch.setattr(pacing, "time", lambda now=int(time()): now)  # noqa: B008
    headers = {"Retry-After": formatdate(pacing.time() + 30, usegmt=True)}
    server.script = lambda call: fails(503, headers=headers) if call.number == 1 else None
    cli("run", cases(1), *server.judge)
    assert waits == [30]


def test_a_server_that_keeps_saying_at_once_gets_growing_pauses(cli, server, waits):
    server.script = lambda call: (
        fails(503, headers={"Retry-After": "0"}) if call.number <= 10 else None
    )
    cli("run", cases(1), *server.judge)
    assert waits[0] < 0.1 < 1 < waits[-1]


def test_a_wait_of_hours_stops_the_run(cli, server):
    server.script = lambda call: fails(429, headers={"Retry-After": "7200"})
    assert "Try again later" in cli("run", cases(3), *server.judge, code=4)


def test_it_slows_down_at_a_limit_and_speeds_up_again(cli, server, monkeypatch):
    limits, succeeded = [], pacing.Pace.succeeded
    monkeypatch.setattr(
        pacing.Pace, "succeeded", lambda pace: limits.append(pace.limit) or succeeded(pace)
    )
    server.script = lambda call: (
        fails(429, headers={"retry-after-ms": "1"}) if call.number <= 20 else None
    )
    assert tally(cli.json("run", cases(60), *server.judge)) == (30, 30, 0)
    assert limits[0] <= 2
    assert limits[-1] == 8


async def half_a_body(request):
    response = web.StreamResponse(headers={"Content-Length": "500"})
    await response.prepare(request)
    await response.write(b'{"choices": [')
    request.transport.close()
    return response


def test_each_passing_fault_is_asked_again(cli, server, waits):
    faults = [
        *(fails(status) for status in (408, 500, 502, 503, 504, 529)),
        *("drop", "error-in-200", "html", half_a_body),
        *(
            web.Response(text=text)
            for text in ('{"choices": [', '{"choices": []}', "null", "", "[" * 100_000)
        ),
        web.json_response({"choices": [{"message": {"content": ""}, "finish_reason": "error"}]}),
    ]

    def script(call):
        fault = faults[call.number // 2] if call.number % 2 else None
        return fault(call.request) if fault is half_a_body else fault

    server.script = script
    cli("run", cases(len(faults)), *server.judge, "--concurrency", 1)
    assert outcomes() == ["pass", "fail"] * (len(faults) // 2)
    assert len(waits) == len(faults)


async def trickle(request):
    """Never silent for long, and never done: only a deadline for the whole call ends it."""
    response = web.StreamResponse()
    await response.prepare(request)
    while True:
        await response.write(b" ")
        await asyncio.sleep(0.01)


@pytest.mark.parametrize("stall", [lambda _: "stall", trickle])
def test_a_stalled_call_is_tried_twice_and_then_a_timeout(cli, server, stall):
    server.script = lambda call: stall(call.request)
    cli("run", cases(1), *server.judge, "--timeout", 0.3, code=4)
    assert outcomes() == ["timeout"]
    assert "--timeout" in judged()[0][1].reason
    assert len(server.calls) <= 2


def test_under_a_mix_of_faults_no_verdict_is_wrong_or_missing(cli, server, waits):
    server.faults = Faults(
        dict.fromkeys(("rate-limit", "server-error", "drop", "error-in-200", "html"), 0.08), seed=2
    )
    cli("run", cases(200), *server.judge)
    found = outcomes()
    assert all(
        got in (right, "provider") for got, right in zip(found, ["pass", "fail"] * 100, strict=True)
    )
    assert found.count("provider") < 10 < len(waits)


def test_a_case_that_always_fails_is_its_own_error(cli, server):
    server.script = lambda call: fails(500, "Boom.") if case_in(call.body) == 1 else None
    cli("run", cases(4), *named_judge(server, "patience = 0"))
    assert outcomes() == ["pass", "provider", "pass", "fail"]
    assert judged()[1][1].reason == "HTTP 500: Boom."


def test_a_429_that_no_wait_can_cure_is_that_cases_error(cli, server):
    too_large = "Request too large for fake on tokens per min (TPM): Limit 30000, Requested 45000."
    server.script = lambda call: fails(429, too_large) if case_in(call.body) == 1 else None
    cli("run", cases(3), *server.judge)
    assert (outcomes(), len(server.calls)) == (["pass", "prompt_too_long", "pass"], 3)


def test_a_server_that_fails_everything_stops_the_run_and_it_resumes(cli, server, waits):
    server.script, command = (
        lambda call: "html",
        ("run", cases(100), *named_judge(server, "patience = 0")),
    )
    assert "fails every request" in cli(*command, code=4)
    assert len(server.calls) < 50
    server.script = lambda call: None
    assert tally(cli.json(*command)) == (50, 50, 0)


@pytest.mark.parametrize(
    ("status", "body", "code", "words"),
    [
        (401, {"error": {"message": "Incorrect API key."}}, 2, "--key-env"),
        (
            400,
            [{"error": {"message": "API key not valid. Please pass a valid API key."}}],
            2,
            "refused the key",
        ),
        (200, {"error": {"message": "No auth.", "code": 401}}, 2, "refused the key"),
        (
            404,
            {"error": {"message": "No.", "code": "model_not_found"}},
            2,
            "Check the model's name",
        ),
        (
            200,
            {"error": {"message": "No.", "code": "model_not_found"}},
            2,
            "Check the model's name",
        ),
        (400, {"error": {"message": "x is not a valid model ID"}}, 2, "Check the model's name"),
        (429, {"error": {"message": "No.", "type": "insufficient_quota"}}, 4, "out of credit"),
        (
            429,
            {"error": {"message": "No.", "code": "credit_balance_exhausted"}},
            4,
            "out of credit",
        ),
        (
            429,
            {"error": {"message": "No.", "code": "organization_usage_limit_exceeded"}},
            4,
            "out of credit",
        ),
        (
            429,
            {"error": {"message": "No.", "code": "project_spend_limit_exceeded"}},
            4,
            "out of credit",
        ),
        (400, {"error": {"message": "Your credit balance is too low."}}, 4, "out of credit"),
        (402, {"error": {"message": "Insufficient credits."}}, 4, "Top it up"),
    ],
)
def test_a_hopeless_run_stops_without_a_retry_and_resumes_once_mended(
    cli, server, status, body, code, words
):
    server.script = lambda call: web.json_response(body, status=status)
    command = "run", cases(4), *server.judge, "--concurrency", 1
    assert words in cli(*command, code=code)
    assert (len(server.calls), outcomes()) == (1, [None] * 4)
    server.script = lambda call: None
    summary = cli.json(*command)
    assert (summary["run"], tally(summary)) == ("cases", (2, 2, 0))


def test_a_url_without_v1_gets_the_remedy(cli, server):
    assert "ends in /v1" in cli(
        "run", cases(1), *server.judge[:3], server.url.removesuffix("/v1"), code=2
    )


def test_a_server_that_is_not_running_is_named(cli, server):
    server.wait_for(server.stop())
    assert f"Cannot reach {server.url}" in cli(
        "run", cases(3), *named_judge(server, "patience = 0"), code=4
    )
    assert outcomes() == [None] * 3
