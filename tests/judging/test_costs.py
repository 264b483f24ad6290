"""Tokens, prices, --dry-run and --max-cost."""

import pytest
from rig import PASS, cases, tally
from servers import says

PRICE = "--price", "1000,2000"
A_CALL = 0.5  # dollars, for the usage below at that price


@pytest.fixture
def metered(server):
    server.script = lambda call: says(PASS, usage={"prompt_tokens": 300, "completion_tokens": 100})
    return server


def test_a_run_reports_tokens_latency_and_cost(cli, metered):
    usage = cli.json("run", cases(4), *metered.judge, *PRICE)["usage"]
    assert usage.pop("mean_seconds") > 0
    assert usage == {
        "calls": 4,
        "prompt_tokens": 1200,
        "completion_tokens": 400,
        "cost": 4 * A_CALL,
    }


def test_a_known_model_has_its_list_price_and_an_unknown_one_none(cli, metered):
    known = cli.json("run", cases(1), "--judge", "openai:gpt-4o-mini", "--base-url", metered.url)
    assert known["usage"]["cost"] == pytest.approx((300 * 0.15 + 100 * 0.6) / 1e6)
    assert "cost unknown" in cli("run", cases(1), *metered.judge)


def test_a_dry_run_estimates_and_does_nothing(cli, server, folder):
    command = "run", cases(10), *server.judge, *PRICE
    forecast = cli.json(*command, "--dry-run")
    assert (forecast["cases"], forecast["calls"]) == (10, 10)
    assert forecast["cost"] == pytest.approx(forecast["prompt_tokens"] / 1000 + 10 * 100 / 500)
    assert cli.json(*command, "--dry-run", "--batch")["cost"] == pytest.approx(forecast["cost"] / 2)
    assert (server.calls, [path.name for path in folder.iterdir()]) == ([], ["cases.jsonl"])
    assert cli.json(*command)["usage"]["prompt_tokens"] == pytest.approx(
        forecast["prompt_tokens"], rel=0.02
    )


def test_a_dry_run_leaves_out_what_is_stored(cli, server, project):
    cli("run", cases(3), *server.judge)
    assert cli.json("run", cases(5), *server.judge, "--dry-run")["calls"] == 2
    assert len(project.runs()) == 1


def test_a_dry_run_counts_both_orders_and_the_app_and_needs_no_key(cli, server):
    assert cli.json("run", cases(3, output_b="No."), *server.judge, "--dry-run")["calls"] == 6
    forecast = cli.json(
        "run", cases(3), *server.judge, "--app", "openai:fake", "--key-env", "UNSET", "--dry-run"
    )
    assert (forecast["calls"], forecast["app_calls"], server.calls) == (3, 3, [])


def test_max_cost_stops_below_the_limit_and_the_run_resumes(cli, metered):
    command = "run", cases(20), *metered.judge, *PRICE
    stopped = cli.json(*command, "--max-cost", 3.2, code=4)
    assert "--max-cost" in stopped["error"]
    assert (stopped["calls"], len(metered.calls), stopped["usage"]["cost"]) == (6, 6, 6 * A_CALL)
    assert tally(cli.json(*command, "--max-cost", 100)) == (20, 0, 0)
    assert len(metered.calls) == 20


def test_max_cost_of_nothing_makes_no_call(cli, metered):
    cli("run", cases(2), *metered.judge, *PRICE, "--max-cost", 0, code=4)
    assert not metered.calls


@pytest.mark.parametrize("options", [(), ("--batch",)])
def test_max_cost_needs_a_price(cli, metered, options):
    assert "--price" in cli("run", cases(2), *metered.judge, "--max-cost", 1, *options, code=2)
    assert not (metered.calls or metered.batches.files)


def test_max_cost_holds_back_a_batch(cli, server):
    assert "would cost about" in cli(
        "run", cases(9), *server.judge, *PRICE, "--batch", "--max-cost", 1, code=4
    )
    assert not server.batches.files


@pytest.mark.parametrize("options", [(), ("--batch",)])
def test_max_cost_covers_the_app(cli, metered, other_server, folder, options):
    app = f'[apps.mine]\nuse = "openai:fake"\nbase_url = "{metered.url}"\nprice = [1000, 2000]\nconcurrency = 1'
    (folder / "workbench.toml").write_text(app)
    cli(
        "run",
        cases(9),
        "--app",
        "mine",
        *other_server.judge,
        "--price",
        "0,0",
        "--max-cost",
        1.7,
        *options,
        code=4,
    )
    assert len(metered.calls) == 3
