"""--max-cost holds, and changes no result."""

import asyncio
from contextlib import suppress
from pathlib import Path

import pytest
from billing import PRICE, Biller
from hypothesis import given
from hypothesis import strategies as st
from rig import case_in, cases, outcomes, script, tally
from servers import completion, fails, says

import workbench


@pytest.fixture
def biller(server):
    return Biller(server)


@given(
    lengths=st.lists(st.integers(1, 300) | st.integers(1, 40_000), min_size=1, max_size=8),
    turns=st.lists(st.integers(0, 30), min_size=1, max_size=4),
    concurrency=st.integers(1, 32),
    cap=st.sampled_from([0.001, 0.01, 0.05, 0.07, 0.15, 0.4, 1, 3]),
    is_dropped=st.lists(st.booleans(), max_size=2),
)
def test_the_bill_stays_under_the_cap(server, lengths, turns, concurrency, cap, is_dropped):
    biller = Biller(server)
    biller.wanted = lambda call: lengths[call % len(lengths)]

    async def answer(call):
        response, number = biller.answer(call.body), biller.calls
        for _ in range(turns[number % len(turns)]):  # so that replies overtake each other
            await asyncio.sleep(0)
        return "drop" if is_dropped[number - 1 : number] == [True] else response

    server.script = answer
    judge = {"judge": "openai:fake", "base_url": server.url, "price": (2, 8)}
    with workbench.Project().scratch() as project, suppress(workbench.Incomplete):
        summary = workbench.run(project, cases(16), max_cost=cap, concurrency=concurrency, **judge)
        assert summary.passed == 16
    assert biller.dollars <= cap
    assert biller.calls or cap < 0.01


def test_a_capped_run_stops_with_nothing_lost_and_resumes(cli, server, biller):
    biller.wanted = lambda call: 20 if call == 1 else 8000
    command = "run", cases(20), *server.judge, *PRICE
    stopped = cli.json(*command, "--max-cost", 0.5, code=4)
    assert 0.5 - 0.07 < biller.dollars <= 0.5
    assert stopped["usage"]["cost"] == pytest.approx(biller.dollars)
    assert tally(cli.json(*command, "--max-cost", 100)) == (20, 0, 0)
    assert len(server.calls) == 20


def test_a_cap_of_a_few_cents_still_gets_work_done(cli, server, biller):
    stopped = cli.json("run", cases(60), *server.judge, *PRICE, "--max-cost", 0.05, code=4)
    assert (stopped["passed"] > 25, stopped["errors"]) == (True, 0)
    assert stopped["usage"]["cost"] == pytest.approx(biller.dollars)
    assert biller.dollars <= 0.05


@pytest.mark.parametrize("cap", [0.05, 0.5])
def test_a_server_that_ignores_the_limit_is_not_trusted_with_the_rest(cli, server, cap):
    biller = Biller(server, keeps_to_limits=False)
    biller.wanted = lambda call: 20 if call == 1 else 8000
    cli("run", cases(200), *server.judge, *PRICE, "--max-cost", cap, code=4)
    assert 0 < biller.dollars <= cap


def test_a_call_that_timed_out_counts_at_its_most(cli, server, biller):
    biller.wanted = lambda call: 8192
    server.script = lambda call: biller.bill(call.body) and "stall"
    options = *PRICE, "--max-cost", 0.3, "--timeout", 0.1
    assert "--max-cost" in cli("run", cases(20), *server.judge, *options, code=4)
    assert biller.dollars <= 0.3


@pytest.mark.parametrize("batch", [(), ("--batch",)])
def test_a_reply_that_the_cap_cut_short_is_asked_for_again(cli, server, biller, batch):
    biller.wanted = lambda call: 12_000
    summary = cli.json("run", cases(2), *server.judge, *PRICE, "--max-cost", 5, *batch)
    assert tally(summary) == (2, 0, 0)
    assert summary["usage"]["cost"] == pytest.approx(biller.dollars)


def test_a_cap_is_no_part_of_the_judge(cli, server, biller):
    capped = cli.json("run", cases(2), *server.judge, *PRICE, "--max-cost", 5)
    free = cli.json("run", cases(2), *server.judge, "--run", "other")
    assert (free["calls"], free["sent"]) == (0, capped["sent"])


REJECTIONS = [
    "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.",
    "max_tokens is too large. This model supports at most 1000 completion tokens.",
    "maxOutputTokens must be between 1 and 1000.",
    "This model's maximum context length is 1500 tokens.",
]


@pytest.mark.parametrize("batch", [(), ("--batch",)])
@pytest.mark.parametrize("message", REJECTIONS)
def test_a_limit_that_is_rejected_is_sent_in_another_way(cli, server, biller, message, batch):
    most = 0 if "Unsupported" in message else 1000
    answer, result = server.script, server.batches.script
    rejection = {"status_code": 400, "body": {"error": {"message": message}}}
    server.script = lambda call: (
        fails(400, message) if call.body.get("max_tokens", 0) > most else answer(call)
    )
    server.batches.script = lambda line: (
        {"response": rejection} if line["body"].get("max_tokens", 0) > most else result(line)
    )
    cli("run", cases(3), *server.judge, *PRICE, "--max-cost", 5, *batch)
    assert outcomes() == ["pass"] * 3
    bodies = [call.body for call in server.calls] + [line["body"] for line in server.batches.lines]
    if not most:
        assert all(body.keys() & {"max_tokens", "max_completion_tokens"} for body in bodies)


def rejecting(server, rejects):
    """Let calls and batches alike end in the 400 that `rejects` gives for a body, if any."""
    answer, result = server.script, server.batches.script

    def for_a_line(line):
        said = rejects(line["body"])
        response = {"status_code": 400, "body": {"error": {"message": said}}}
        return {"response": response} if said else result(line)

    server.script = lambda call: fails(400, said) if (said := rejects(call.body)) else answer(call)
    server.batches.script = for_a_line


@pytest.mark.parametrize("options", [(), ("--batch",), ("--app", "openai:fake")])
def test_a_reply_may_be_as_long_as_the_model_can_write(cli, server, biller, options):
    biller.wanted = lambda call: 2900
    rejecting(server, lambda body: body.get("max_tokens", 0) > 3000 and "max_tokens is too large")
    cli("run", cases(3), *server.judge, *PRICE, "--max-cost", 5, *options)
    assert outcomes() == ["pass"] * 3


def test_a_batch_adapts_as_often_as_it_takes_and_for_each_case_alone(cli, server, biller):
    def rejects(body):
        if case_in(body) == 4:
            return "context_length_exceeded"
        names = sorted(body.keys() & {"max_tokens", "temperature"})
        return names and f"Unsupported parameter: '{names[0]}'"

    biller.wanted = lambda call: 9000
    rejecting(server, rejects)
    cli("run", cases(5), *server.judge, *PRICE, "--max-cost", 5, "--batch")
    assert outcomes() == ["pass"] * 4 + ["prompt_too_long"]


@pytest.mark.parametrize(
    ("tokens", "options"), [(9000, ("--max-cost", 0.6)), (3000, ("--max-cost", 0.2, "--batch"))]
)
def test_the_next_command_knows_how_long_replies_are(cli, server, biller, tokens, options):
    biller.wanted = lambda call: tokens
    command = "run", cases(40), *server.judge, *PRICE, *options
    cli(*command, code=4)
    calls, passed = biller.calls, outcomes().count("pass")
    assert cli.json(*command, code=4)["passed"] - passed == biller.calls - calls > 3


def test_even_where_the_cap_bears_only_one_of_them(cli, server, biller):
    biller.wanted = lambda call: 9000
    command = "run", cases(5), *server.judge, *PRICE, "--max-cost", 0.16
    assert [cli.json(*command, code=4)["passed"] for _ in range(2)] == [0, 2]


def test_a_batchs_limit_grows_also_where_no_tokens_are_counted(cli, server, biller):
    def result(line):
        text, finish, _ = biller.bill(line["body"])
        return {"response": {"status_code": 200, "body": completion(text, finish, usage=None)}}

    biller.wanted, server.batches.script = lambda call: 3000, result
    cli("run", cases(2), *server.judge, *PRICE, "--max-cost", 0.5, "--batch")
    assert (outcomes(), biller.calls) == (["pass"] * 2, 4)


def test_no_command_repeats_a_limit_that_has_cut(cli, server, biller):
    biller.wanted = lambda call: 20_000
    command = "run", cases(4), *server.judge, *PRICE, "--max-cost", 0.55
    cli(*command, code=4)
    calls = biller.calls
    passed = cli.json(*command, code=4)["passed"]
    assert (passed, biller.calls - calls) == (3, 4)  # one call of 16 tokens tries the server


def test_cases_that_time_out_do_not_use_up_every_cap(cli, server, biller):
    answer = server.script
    server.script = lambda call: "stall" if case_in(call.body) in range(4) else answer(call)
    command = "run", cases(12), *server.judge, *PRICE, "--max-cost", 0.3, "--timeout", 0.5
    cli(*command, code=4)
    assert tally(cli.json(*command)) == (8, 0, 4)


def test_a_cap_a_little_over_one_calls_most_is_used(cli, server, biller):
    cli("run", cases(100), *server.judge, *PRICE, "--max-cost", 0.075, code=4)
    assert 0.06 < biller.dollars <= 0.075


def test_a_usage_of_zeros_is_no_usage(cli, server, biller):
    zeros = {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0}
    biller.wanted = lambda call: 8000
    server.script = lambda call: says(biller.bill(call.body)[0], usage=zeros)
    cli("run", cases(20), *server.judge, *PRICE, "--max-cost", 0.5, code=4)
    assert biller.dollars <= 0.5


def test_the_cost_that_is_reported_says_what_it_lacks(cli, server, biller):
    answer = server.script
    server.script = lambda call: "drop" if len(server.calls) == 2 else answer(call)
    said = cli("run", cases(3), *server.judge, *PRICE, "--concurrency", 1)
    assert "more for 1 call without a count" in " ".join(said.split())


def test_an_app_behind_the_judges_paid_proxy_is_not_free(cli, server, biller):
    Path("workbench.toml").write_text("[cost]\nask_above = 0.01")
    options = "--app", "openai:other", "--price", "0.001,0.001"
    assert "typical price" in cli("run", cases(20), *server.judge, *options, code=4)
    assert not server.calls


def test_a_server_that_takes_no_limit_gets_no_call_without_one(cli, server):
    server.rejects = ["max_tokens", "max_completion_tokens"]
    assert "cannot hold" in cli("run", cases(1), *server.judge, *PRICE, "--max-cost", 5, code=2)
    assert len(server.calls) == 2


def test_the_fake_server_keeps_to_a_limit_so_that_a_small_cap_can_be_tried(cli, server):
    stopped = cli.json("run", cases(60), *server.judge, *PRICE, "--max-cost", 0.02, code=4)
    assert 0.01 < stopped["usage"]["cost"] <= 0.02


def test_a_cap_of_nothing_makes_no_call(cli, server):
    cli("run", cases(2), *server.judge, *PRICE, "--max-cost", 0, code=4)
    assert not server.calls


@pytest.mark.parametrize("options", [(), ("--batch",), ("--judge", "cmd:touch RAN")])
def test_a_cap_needs_a_price(cli, server, folder, options):
    judge = () if "--judge" in options else server.judge
    assert "--price" in cli("run", cases(2), *judge, "--max-cost", 1, *options, code=2)
    assert not (server.calls or server.batches.files)
    assert [path.name for path in folder.iterdir()] == ["cases.jsonl"]


def test_batches_are_sent_in_parts_that_the_cap_can_bear(cli, server, biller):
    biller.wanted = lambda call: 2000
    cli("run", cases(60), *server.judge, *PRICE, "--batch", "--max-cost", 0.2, code=4)
    assert 0.18 < biller.dollars <= 0.2


@pytest.mark.parametrize("batch", [(), ("--batch",)])
def test_app_and_judge_share_the_cap(cli, server, biller, batch):
    biller.wanted = lambda call: 2000
    options = "--app", "openai:fake", *PRICE, "--max-cost", 0.4, *batch
    cli("run", cases(40), *server.judge, *options, code=4)
    assert 0.3 < biller.dollars <= 0.4


def test_a_judge_of_ones_own_counts_at_an_estimate(cli):
    judge = "--judge", script("open('calls', 'a').write('.'); print('pass')"), "--price", "0,1000"
    cli("run", cases(9), *judge, "--max-cost", 0.35, code=4)
    assert Path("calls").read_text() == "..."


def test_calls_in_flight_are_kept_when_the_credit_runs_out(cli, server, biller):
    async def answer(call):
        if case_in(call.body) == 0:
            await asyncio.to_thread(server.wait_for_calls, 4)
            refused.set()
            return fails(402, "Insufficient credits.")
        await refused.wait()
        return biller.answer(call.body)

    refused, server.script = asyncio.Event(), answer
    cli("run", cases(4), *server.judge, *PRICE, code=4)
    assert outcomes() == [None, "pass", "pass", "pass"]
