"""Over HTTP, the fake judges exactly as it does in process."""

import json

import pytest

from workbench import results
from workbench.files.bundled import bundled

SHIPPED = {
    "key-statement": "support",
    "kernaussage": "support-de",
    "grounded": "support",
    "pairwise": "pairs",
    "gift-quality": "gifts",
    "gift-ideas": "gifts",
    "safety": "gifts",
    "shop-agent": "agent",
    "expected-behaviour": "gifts",
}


def some_cases(rubric):
    lines = (bundled("data") / f"{SHIPPED[rubric]}.jsonl").read_text(encoding="utf-8").splitlines()
    cases = [json.loads(line) | {"rubric": rubric} for line in lines[:: len(lines) // 20]]
    for case in cases:
        case.pop("thresholds", None)
        if rubric == "grounded":
            case["context"] = case.pop("reference")
    return cases


def judged(project, run):
    return [(j.verdict, j.reason, j.error, j.overall, j.details) for _, j in results(project, run)]


def test_every_shipped_rubric_is_listed_here():
    assert sorted(SHIPPED) == sorted(path.stem for path in bundled("rubrics").glob("*.toml"))


@pytest.mark.parametrize("rubric", SHIPPED)
def test_a_rubric_gives_the_same_judgments_in_every_reply_mode(cli, jsonl, server, project, rubric):
    command = (
        "run",
        jsonl(some_cases(rubric)),
        *(("--app", "fake") if SHIPPED[rubric] == "gifts" else ()),
    )
    cli(*command, "--run", "direct")
    expected = judged(project, "direct")
    assert len({reason for _, reason, *_ in expected}) > 1
    for mode in ("schema", "tool", "json"):
        assert cli.json(*command, *server.judge, "--reply-mode", mode, "--run", mode)["errors"] == 0
        assert judged(project, mode) == expected


def test_settings_travel_in_the_models_name(cli, jsonl, server, project):
    cases, settings = jsonl(some_cases("key-statement")), "noise=0.3,broken=0.2,seed=4"
    assert cli.json("run", cases, "--judge", f"fake:{settings}", "--run", "direct")["errors"] > 0
    cli(
        "run",
        cases,
        "--judge",
        f"openai:fake:{settings}",
        "--base-url",
        server.url,
        "--run",
        "served",
    )
    assert judged(project, "served") == judged(project, "direct")


@pytest.mark.parametrize("rubric", ["key-statement", "pairwise"])
def test_bias_announces_its_calls_finds_the_same_and_pays_once(cli, jsonl, server, rubric):
    cases = jsonl(some_cases(rubric))
    cli("run", cases, "--run", "direct")
    cli("run", cases, *server.judge, "--run", "served")
    server.calls.clear()
    forecast = cli.json("bias", "served", "--dry-run")
    assert not server.calls
    assert f"openai:fake will get at most {forecast['calls']} calls" in cli("bias", "served")
    assert 0 < len(server.calls) <= forecast["calls"]
    direct, again = cli.json("bias", "direct"), cli.json("bias", "served")
    assert again["calls"] == 0
    for probe in ("position", "length", "style", "injection", "stability"):
        assert again[probe] == direct[probe]
    assert "will get" not in cli("bias", "direct")
