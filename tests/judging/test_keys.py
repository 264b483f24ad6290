"""A key goes where it was named for, and is never written down."""

from pathlib import Path

import pytest
from aiohttp import web
from rig import KEY, case_in, cases, judged, named_judge, tally
from servers import fails, says

OTHER_KEY = "sk-other-fedcba9876543210"


@pytest.fixture
def ambient(monkeypatch):
    """All that the SDK picks up by itself."""
    values = {
        "OPENAI_API_KEY": OTHER_KEY,
        "OPENAI_ADMIN_KEY": "sk-admin-0011223344",
        "OPENAI_ORG_ID": "org-mine",
        "OPENAI_PROJECT_ID": "proj-mine",
        "OPENAI_CUSTOM_HEADERS": "X-Team: team-mine",
    }
    for name, value in (values | {"MINE": KEY}).items():
        monkeypatch.setenv(name, value)
    return [value.rpartition(" ")[2] for value in values.values()]


def files_holding(text):
    return [
        path.name
        for path in Path().iterdir()
        if path.is_file() and text.encode() in path.read_bytes()
    ]


@pytest.mark.parametrize(("options", "key"), [((), "none"), (("--key-env", "MINE"), KEY)])
def test_another_endpoint_gets_only_the_key_named_for_it(cli, server, ambient, options, key):
    server.key = key
    cli("run", cases(1), *server.judge, *options)
    assert not [value for value in ambient if value in str(dict(server.calls[0].headers))]
    assert cli.json("run", cases(2), *server.judge, *options, "--batch")["calls"] == 1


def test_openais_variables_go_to_openai_base_url(cli, server, ambient, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    cli("run", cases(1), "--judge", "openai:fake")
    sent = [
        server.calls[0].headers[name] for name in ("Authorization", "OpenAI-Organization", "X-Team")
    ]
    assert sent == [f"Bearer {OTHER_KEY}", "org-mine", "team-mine"]


def test_a_named_judges_key_does_not_follow_it_to_another_url(cli, server, other_server, ambient):
    cli("run", cases(1), *named_judge(server, 'key_env = "MINE"'), "--base-url", other_server.url)
    assert other_server.calls[0].headers["Authorization"] == "Bearer none"


def test_the_judges_key_does_not_go_to_the_apps_server(
    cli, server, other_server, ambient, monkeypatch
):
    monkeypatch.setenv("OPENAI_BASE_URL", other_server.url)
    cli("run", cases(1), *named_judge(server, ""), "--key-env", "MINE", "--app", "openai:fake")
    assert server.calls[0].headers["Authorization"] == f"Bearer {KEY}"
    assert other_server.calls[0].headers["Authorization"] == f"Bearer {OTHER_KEY}"


def test_nor_does_the_key_of_a_judge_that_a_run_brings_along(
    cli, server, other_server, ambient, monkeypatch
):
    monkeypatch.setenv("OPENAI_BASE_URL", other_server.url)
    cli("run", cases(1), *server.judge)
    cli("run", "cases", "--key-env", "MINE", "--app", "openai:fake")
    assert server.calls[-1].headers["Authorization"] == f"Bearer {KEY}"
    assert other_server.calls[0].headers["Authorization"] == f"Bearer {OTHER_KEY}"


def test_a_redirect_is_not_followed(cli, server, other_server):
    server.script = lambda call: web.Response(
        status=307, headers={"Location": f"{other_server.url}/chat/completions"}
    )
    assert "HTTP 307" in cli("run", cases(1), *server.judge, code=2)
    assert "HTTP 307" in cli("run", cases(1), "--app", server.app_url, code=2)
    assert not other_server.calls


def test_an_echoed_key_reaches_no_file_or_message(cli, server, ambient):
    echoes = [
        says(f'{{"reason": "{KEY}", "verdict": "pass"}}', model=KEY),
        says({"content": None, "refusal": KEY}),
        fails(400, f"Bad request from {KEY}"),
        fails(401, f"Incorrect key: {KEY}"),
    ]
    server.script = lambda call: echoes[case_in(call.body)]
    command = "run", cases(4), *server.judge, "--key-env", "MINE", "--concurrency", 1
    printed = cli(*command, code=2)
    assert "Incorrect key: [redacted]" in printed
    server.script = lambda call: fails(400, KEY)
    printed += (
        cli(*command, code=4)
        + cli("export", "--out", "out.jsonl")
        + cli("report", "--out", "out.html")
    )
    assert KEY not in printed
    assert "out.jsonl" in files_holding("[redacted]")
    assert not files_holding(KEY)


@pytest.mark.parametrize("command", ["echo $MY_API_KEY", "echo $MY_API_KEY >&2; exit 1"])
@pytest.mark.unix
def test_a_key_that_an_app_prints_is_not_stored(cli, monkeypatch, command):
    monkeypatch.setenv("MY_API_KEY", KEY)
    cli("run", cases(1), "--app", f"cmd:{command}", code=4 if "exit" in command else 0)
    case, judgment = judged()[0]
    assert "[redacted]" in (case.output or judgment.reason)
    assert not files_holding(KEY)


def test_a_variable_about_a_key_is_no_key(cli, monkeypatch):
    monkeypatch.setenv("MY_TOKEN_PATH", "four hours")
    assert tally(cli.json("run", cases(1), "--app", "cmd:echo four hours")) == (1, 0, 0)


@pytest.mark.parametrize(
    "options",
    [
        "--judge openai:fake --base-url {url} --key-env {key}",
        "--judge openai:fake --base-url {url} --key-env {key} --batch",
        "--judge openai:fake --base-url {url} --key-env {key} --batch-out requests.jsonl",
        "--judge fake --key-env {key}",
        "--judge openai:fake --base-url {url}?api_key={key}",
        "--judge openai:fake --base-url http://me:{key}@127.0.0.1:{port}/v1",
        "--app {url}/app?token={key}",
        "--app openai:fake --app-base-url {url} --app-key-env {key}",
    ],
)
def test_a_pasted_key_is_refused_and_not_repeated(cli, server, options):
    printed = cli(
        "run", cases(1), *options.format(url=server.url, port=server.port, key=KEY).split(), code=2
    )
    assert "--key-env" in printed
    assert KEY not in printed
    assert (files_holding(KEY), server.calls) == ([], [])


@pytest.mark.parametrize("option", ["--judge", "--app"])
def test_a_key_that_the_shell_put_into_a_command_is_refused(cli, monkeypatch, option):
    monkeypatch.setenv("MY_API_KEY", KEY)
    assert "single quotes" in cli("run", cases(1), option, f"cmd:echo {KEY}", code=2)
    assert not files_holding(KEY)


def test_a_missing_key_is_named_and_leaves_no_run(cli, server, folder):
    assert "NOT_THERE is not set" in cli(
        "run", cases(1), *server.judge, "--key-env", "NOT_THERE", code=2
    )
    assert not (folder / "workbench.db").exists()
