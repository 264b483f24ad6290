"""The Batch API, and its files without a server."""

import json
from pathlib import Path

import pytest
from aiohttp import web
from rig import case_in, cases, judged, named_judge, outcomes, query, tally

from fakes.batches import Batches
from fakes.chat import Rejected
from workbench.judging import batch_files as batch

EXPIRED = {"response": None, "error": {"code": "batch_expired", "message": "It expired."}}
RIGHT = ["pass", "fail"] * 3


def failure(status, message="No.", **fields):
    return {
        "response": {"status_code": status, "body": {"error": {"message": message} | fields}},
        "error": None,
    }


def sizes(server):
    return [made["request_counts"]["total"] for made in server.batches.batches.values()]


@pytest.fixture
def command(server):
    return "run", cases(6), *server.judge, "--batch"


@pytest.mark.parametrize("mode", ["schema", "tool"])
def test_a_batch_gives_the_verdicts_at_half_the_price(cli, server, command, mode):
    usage = cli.json(*command, "--price", "1,0", "--reply-mode", mode)["usage"]
    assert (outcomes(), sizes(server), server.calls) == (RIGHT, [6], [])
    assert usage["cost"] == pytest.approx(usage["prompt_tokens"] / 2e6)
    line = server.batches.lines[0]
    assert (line["method"], line["url"], line["body"]["model"]) == (
        "POST",
        "/v1/chat/completions",
        "fake",
    )
    assert cli.json(*command, "--reply-mode", mode)["calls"] == 0
    assert cli.json(*command[:-1], "--reply-mode", mode, "--run", "direct")["calls"] == 0


def test_a_batch_is_split_at_both_limits(cli, server, command, monkeypatch):
    assert (batch.MOST_REQUESTS, batch.MOST_BYTES) == (50_000, 200_000_000)
    monkeypatch.setattr(batch, "MOST_REQUESTS", 4)
    cli(*command)
    monkeypatch.setattr(batch, "MOST_BYTES", len(server.batches.files["file-2"]) + 100)
    cli(*command, "--fresh")
    assert (sizes(server), outcomes()) == ([4, 2, 2, 2, 2], RIGHT)


def test_a_batch_is_collected_later_and_sent_once(cli, server, command):
    server.batches.seconds = 1e9
    for _ in range(2):
        assert "batch_1 is in progress" in cli(*command, "--no-wait", code=4)
    server.batches.seconds = 0
    cli(*command, "--no-wait")
    assert (sizes(server), outcomes(), query("select * from batches")) == ([6], RIGHT, [])


def test_a_batch_whose_id_was_never_noted_is_found_by_its_file(cli, server, command):
    server.batches.seconds = 1e9
    cli(*command, "--no-wait", code=4)
    query("update batches set batch_id = null")
    server.batches.seconds = 0
    cli(*command)
    assert (sizes(server), outcomes()) == ([6], RIGHT)


def test_what_a_batch_is_working_on_is_not_paid_for_again(cli, server, command):
    server.batches.seconds = 1e9
    cli(*command, "--no-wait", code=4)
    assert "`workbench run cases --batch`" in cli(*command[:-1], code=2)
    assert "`workbench run cases --batch`" in cli("run", cases(7), *command[2:], code=2)
    server.batches.seconds = 0
    cli("run", "cases", "--batch")
    assert cli.json("run", cases(7), *command[2:])["cases"] == 7
    assert (sizes(server), server.calls) == ([6, 1], [])


def test_a_damaged_line_does_not_hide_the_results_after_it(cli, server, command):
    server.batches.seconds = 1e9
    cli(*command, "--no-wait", code=4)
    server.batches.finish(made := server.batches.batches["batch_1"])
    name, server.batches.seconds = made["output_file_id"], 0
    first, second, *rest = server.batches.files[name].split(b"\n")
    server.batches.files[name] = b"\n".join([first, second[:40], *rest])
    assert "line 2: this is no batch result" in cli(*command, code=2)


def test_requests_never_replace_results(cli, server):
    command = "run", cases(2), *server.judge
    cli(*command, "--batch-out", "requests.jsonl", code=4)
    answer_offline()
    assert "would overwrite" in cli(*command, "--batch-out", "results.jsonl", code=2)
    cli(*command, "--batch-in", "results.jsonl")


def test_what_failed_or_expired_is_asked_again_and_the_rest_kept(cli, server, command):
    first_time = {1: EXPIRED, 2: failure(500), 3: failure(429)}
    server.batches.script = lambda line: first_time.pop(case_in(line), None)
    server.batches.endings = [{"status": "expired"}]
    cli(*command)
    assert (sizes(server), outcomes()) == ([6, 3], RIGHT)


def test_what_keeps_failing_ends_as_a_named_error(cli, server, command):
    always = {
        0: failure(500),
        1: failure(400, "Odd."),
        2: failure(400, code="context_length_exceeded"),
    }
    server.batches.script = lambda line: always.get(case_in(line))
    cli(*command)
    assert (sizes(server), outcomes()) == (
        [6, 1, 1],
        ["provider", "provider", "prompt_too_long", *RIGHT[3:]],
    )


def test_rejected_parameters_stay_dropped_from_one_command_to_the_next(cli, server):
    def script(line):
        server.batches.seconds = 1e9  # so that the next batch outlasts this command
        names = [name for name in ("temperature", "seed") if name in line["body"]]
        return failure(400, param=names[0]) if names else None

    server.batches.script = script
    command = (
        "run",
        cases(6),
        *named_judge(server, "parameters = { seed = 1 }"),
        "--batch",
        "--no-wait",
    )
    for code in (4, 4, 0):
        server.batches.seconds = 0
        summary = cli.json(*command, code=code)
    assert (tally(summary), summary["sent"], sizes(server)) == ((3, 3, 0), ["schema"], [6, 6, 6])


def test_running_out_of_credit_keeps_what_the_batch_did_answer(cli, server, command):
    server.batches.script = lambda line: (
        failure(429, code="insufficient_quota") if case_in(line) < 2 else None
    )
    assert "out of credit" in cli(*command, code=4)
    server.batches.script = lambda line: None
    cli(*command)
    assert (sizes(server), outcomes()) == ([6, 2], RIGHT)


def test_a_batch_that_fails_as_a_whole_says_why_and_is_sent_again(cli, server, command):
    def script(line):
        raise Rejected(400, "Enqueued token limit reached.", "token_limit_exceeded")

    server.batches.script = script
    assert "ended as failed: Enqueued token limit reached. 6 of 6" in cli(*command, code=4)
    server.batches.script = lambda line: None
    assert tally(cli.json(*command)) == (3, 3, 0)


def test_a_cancelled_batch_keeps_its_part_and_is_not_sent_again_unasked(cli, server, command):
    server.batches.script = lambda line: EXPIRED if case_in(line) > 3 else None
    server.batches.endings = [{"status": "cancelled"}]
    assert "ended as cancelled" in cli(*command, code=4)
    assert (sizes(server), outcomes()) == ([6], [*RIGHT[:4], None, None])


def test_a_batch_that_the_server_lost_is_sent_again(cli, server, command):
    server.batches.seconds = 1e9
    cli(*command, "--no-wait", code=4)
    server.batches.batches.clear()
    server.batches.seconds = 0
    assert "no longer has batch batch_1" in cli(*command, code=4)
    assert tally(cli.json(*command)) == (3, 3, 0)


@pytest.mark.parametrize(
    ("answer", "code", "words"),
    [
        ({"status": 404}, 2, "has no Batch API"),
        ({"text": "<html>", "content_type": "text/html"}, 4, "does not answer as a Batch API"),
        ({"text": "{", "content_type": "application/json"}, 4, "does not answer as a Batch API"),
        (
            {"text": '{"error": "No."}', "content_type": "application/json"},
            4,
            "does not answer as a Batch API",
        ),
    ],
)
def test_a_server_without_a_batch_api_is_named(cli, server, command, answer, code, words):
    async def upload(request):
        return web.Response(**answer)

    server.wait_for(server.stop())
    server.batches.upload = upload
    server.wait_for(server.start())
    assert words in cli(*command, code=code)


def test_a_batch_judges_an_apps_outputs(cli, server, command):
    server.script = lambda call: web.Response(text="four hours")
    assert tally(cli.json(*command, "--app", server.app_url)) == (6, 0, 0)
    assert (len(server.calls), sizes(server)) == (6, [6])


def answer_offline(script=lambda line: None):
    lines = [json.loads(line) for line in Path("requests.jsonl").read_text().splitlines()]
    answers = [
        {"custom_id": line["custom_id"]} | (script(line) or Batches().result(line))
        for line in lines
    ]
    Path("results.jsonl").write_text(
        "".join(json.dumps(answer) + "\n" for answer in reversed(answers))
    )
    return len(lines)


def test_files_are_written_and_read_without_calling_a_server(cli, server):
    command = "run", cases(6), *server.judge
    assert "--batch-in" in cli(*command, "--batch-out", "requests.jsonl", code=4)
    as_vllm = {
        "response": {"status_code": 400, "body": None},
        "error": {"message": "temperature is odd"},
    }
    assert (
        answer_offline(
            lambda line: {0: EXPIRED, 1: as_vllm, 2: {"error": "Lost."}}.get(case_in(line))
        )
        == 6
    )
    assert "2 of 6 cases are left" in cli(*command, "--batch-in", "results.jsonl", code=4)
    assert judged()[1][1].reason == "HTTP 400: temperature is odd"
    cli(*command, "--batch-out", "requests.jsonl", code=4)
    assert answer_offline() == 3
    cli(*command, "--batch-in", "results.jsonl")
    assert (outcomes(), server.calls, server.batches.files) == (RIGHT, [], {})


def test_results_that_break_off_are_kept_up_to_there(cli, server, folder):
    command = "run", cases(6), *server.judge
    cli(*command, "--batch-out", "requests.jsonl", code=4)
    answer_offline()
    (folder / "results.jsonl").write_text((folder / "results.jsonl").read_text()[:-40])
    assert "1 of 6 cases are left" in cli(*command, "--batch-in", "results.jsonl", code=4)


def test_the_wrong_file_of_results_is_named(cli, server):
    command = "run", cases(2), *server.judge
    cli(*command, "--batch-out", "requests.jsonl", code=4)
    assert "line 1: this is no batch result" in cli(
        *command, "--batch-in", "requests.jsonl", code=2
    )
    answer_offline()
    assert "answers no open request" in cli(
        *command, "--reply-mode", "json", "--batch-in", "results.jsonl", code=4
    )


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--batch-out cases.jsonl", "would overwrite"),
        ("--batch-out workbench.db", "would overwrite"),
        ("--batch-in missing.jsonl", "missing.jsonl"),
        ("--no-wait", "goes with --batch"),
        ("--batch --judge fake", "needs a model"),
    ],
)
def test_wrong_usage_is_refused(cli, server, options, words):
    judge = () if "--judge" in options else server.judge
    assert words in cli("run", cases(2), *judge, *options.split(), code=2)
