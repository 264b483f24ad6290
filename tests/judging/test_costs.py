"""Tokens, prices, --dry-run, and the question before costly work."""

import asyncio
from pathlib import Path

import pytest
from billing import PRICE, Biller
from rig import PASS, cases, started, tally
from servers import says

import workbench


@pytest.fixture
def biller(server):
    return Biller(server)


def test_a_run_reports_tokens_latency_and_cost(cli, server, biller):
    usage = cli.json("run", cases(4), *server.judge, *PRICE)["usage"]
    assert usage.pop("mean_seconds") > 0
    tokens = {"prompt_tokens": 1200, "completion_tokens": 400}
    assert usage == {"calls": 4, "uncounted": 0, "cost": pytest.approx(biller.dollars)} | tokens


def test_reasoning_that_shows_only_in_the_total_is_counted(cli, server):
    usage = {"prompt_tokens": 400, "completion_tokens": 40, "total_tokens": 1440}
    server.script = lambda call: says(PASS, usage=usage)
    spent = cli.json("run", cases(1), *server.judge, *PRICE)["usage"]
    assert spent["cost"] == pytest.approx((400 * 2 + 1040 * 8) / 1e6)


def forecast_at(cli, model, url):
    return cli.json("run", cases(1), "--judge", f"openai:{model}", "--base-url", url, "--dry-run")


def test_prices_follow_the_endpoint(cli, server):
    """A dry run calls none of these hosts."""
    at_home = forecast_at(cli, "gpt-4o-mini", "https://api.openai.com/v1")
    assert at_home["cost"] == pytest.approx((at_home["prompt_tokens"] * 0.15 + 100 * 0.6) / 1e6)
    hosts = "https://openrouter.ai/api/v1", "https://api.groq.com/openai/v1"
    first, second = (forecast_at(cli, "openai/gpt-oss-120b", url)["cost"] for url in hosts)
    assert 0 < first != second > 0
    for model in ("deepseek-r1:8b", "gpt-oss-120b", "gpt-4o"):
        assert forecast_at(cli, model, server.url)["cost"] is None


def test_a_dry_run_estimates_and_does_nothing(cli, server, folder):
    command = "run", cases(10), *server.judge, *PRICE
    forecast = cli.json(*command, "--dry-run")
    assert (forecast["cases"], forecast["calls"]) == (10, 10)
    assert forecast["cost"] == pytest.approx((forecast["prompt_tokens"] * 2 + 10 * 100 * 8) / 1e6)
    assert cli.json(*command, "--dry-run", "--batch")["cost"] == pytest.approx(forecast["cost"] / 2)
    assert (server.calls, [path.name for path in folder.iterdir()]) == ([], ["cases.jsonl"])
    real = cli.json(*command)["usage"]["prompt_tokens"]
    assert real == pytest.approx(forecast["prompt_tokens"], rel=0.02)


def test_a_dry_run_leaves_out_what_is_stored(cli, server, project):
    cli("run", cases(3), *server.judge)
    assert cli.json("run", cases(5), *server.judge, "--dry-run")["calls"] == 2
    assert len(project.runs()) == 1


def test_a_dry_run_counts_both_orders_and_the_app_and_needs_no_key(cli, server):
    assert cli.json("run", cases(3, output_b="No."), *server.judge, "--dry-run")["calls"] == 6
    with_app = "--app", "openai:fake", "--key-env", "UNSET", *PRICE, "--dry-run"
    forecast = cli.json("run", cases(3), *server.judge, *with_app)
    assert (forecast["calls"], forecast["app_calls"], server.calls) == (3, 3, [])
    assert forecast["app_cost"] == pytest.approx(3 * 100 * 8 / 1e6, rel=0.01)


def test_an_estimate_knows_how_long_this_judge_thinks(cli, server, biller):
    biller.wanted = lambda call: 8000
    cli("run", cases(20), *server.judge, *PRICE)
    forecast = cli.json("bias", "--dry-run")
    assert forecast["completion_tokens"] == 8000 * forecast["calls"]
    assert "--max-cost" in cli("bias", code=4)
    assert len(server.calls) == 20


def test_work_that_is_estimated_at_over_five_dollars_stops_before_a_call(cli, server):
    command = "run", cases(30), *server.judge, "--price", "500,500"
    assert "This will cost about $" in cli(*command, code=4)
    assert not server.calls
    Path("workbench.toml").write_text("[cost]\nask_above = 50\n")
    assert cli.json(*command)["run"] == "cases"


@pytest.mark.parametrize("batch", [(), ("--batch",)])
def test_work_that_turns_out_dear_stops_under_five_dollars(cli, server, biller, batch):
    biller.wanted = lambda call: 20 if call == 1 else 8000
    options = *server.judge, *PRICE, "--concurrency", 200, *batch
    assert "--max-cost" in cli("run", cases(400), *options, code=4)
    assert 4 < biller.dollars <= 5


def test_a_yes_goes_on_and_a_no_stops(project, server, biller):
    biller.wanted = lambda call: 8000
    questions, answers = [], [True, False]

    def confirm(question):
        questions.append((biller.dollars, server.in_flight))
        return answers.pop(0)

    options = {"judge": "openai:fake", "base_url": server.url, "price": (2, 8)}
    with pytest.raises(workbench.Incomplete):
        workbench.run(project, cases(400), confirm=confirm, **options)
    (first, in_flight), (second, _) = questions
    assert (4.9 < first <= 5, 10 < second < 10.2, in_flight) == (True, True, 0)
    assert biller.dollars == second


def test_an_unknown_price_is_no_reason_not_to_ask(project, monkeypatch):
    """The answer is no, so the host is never called."""
    questions = []
    Path("workbench.toml").write_text("[cost]\nask_above = 0.01\n")
    options = {"judge": "openai:new-model", "base_url": "https://gateway.invalid/v1"}
    with pytest.raises(workbench.Incomplete):
        workbench.run(project, cases(20), confirm=questions.append, **options)
    assert "at a typical price" in questions[0]


PAID_COMMANDS = ["run cases --fresh", "bias", "tune", "recheck", "rubric check key-statement"]


def prepare_for(command, cli, jsonl, server):
    """Leave the project so that the command has something to pay for."""
    rows = [
        {"input": f"Question {n}?", "reference": "four hours", "output": said, "label": label}
        for n, (said, label) in enumerate([("four hours", "pass"), ("never", "fail")] * 25)
    ]
    cli("run", jsonl(rows), *server.judge)
    cli("freeze", "--min-kappa", 0.5)
    if command == "tune":
        cli("rubric", "new", "key-statement", "--like", "key-statement")
        edited = Path("rubrics/key-statement.toml")
        edited.write_text(edited.read_text().replace('guidance = ""', 'guidance = "Be fair."'))
    server.calls.clear()


@pytest.mark.parametrize("command", PAID_COMMANDS)
def test_each_paid_command_has_a_dry_run_a_cap_and_the_question(cli, jsonl, server, command):
    prepare_for(command, cli, jsonl, server)
    biller, stored = Biller(server), Path("workbench.db").read_bytes()
    command = *command.split(), *server.judge
    assert cli.json(*command, *PRICE, "--dry-run")["cost"] > 0
    assert Path("workbench.db").read_bytes() == stored
    assert "This will cost about" in cli(*command, "--price", "90000,90000", code=4)
    assert not server.calls
    assert "--max-cost" in cli(*command, *PRICE, "--max-cost", 0.004, code=4)
    assert 0 < biller.dollars <= 0.004


@pytest.mark.parametrize("command", PAID_COMMANDS[1:])
def test_work_that_another_command_is_paying_for_is_refused(cli, jsonl, server, folder, command):
    def start_it_again():
        with started(*arguments) as second:
            endings.append((second.communicate()[1], second.returncode))

    prepare_for(command, cli, jsonl, server)
    arguments, endings = (*command.split(), *server.judge, "--concurrency", 1), []
    server.script = lambda call: asyncio.to_thread(start_it_again) if call.number == 1 else None
    cli(*arguments)
    ((complaint, code),) = endings
    assert (code, "Another command is paying for" in complaint) == (2, True)
    assert not list(folder.glob("*-paying*"))


def test_python_functions_return_the_forecast_of_a_dry_run(project, server):
    options = {"judge": "openai:fake", "base_url": server.url, "dry_run": True}
    assert workbench.run(project, cases(3, label="pass"), **options).calls == 3
    workbench.run(project, "cases.jsonl")
    assert workbench.tune(project, **options).calls == 3
    assert "at most" in str(workbench.bias(project, **options))
    assert not server.calls


def test_a_free_server_is_never_asked_about(cli, server, biller):
    biller.wanted = lambda call: 1_000_000
    judge = "--judge", "openai:gpt-4o", "--base-url", server.url
    assert tally(cli.json("run", cases(3), *judge)) == (3, 0, 0)
