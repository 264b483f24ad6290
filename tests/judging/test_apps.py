"""Each form of app."""

import asyncio
import json
import os
import shlex
import sys
from pathlib import Path

import pytest
from aiohttp import web
from rig import KEY, case_in, cases, judged, outcomes, tally
from servers import fails, says

import workbench

CHAT = [
    {"role": "user", "content": "Hi"},
    {"role": "assistant", "content": "Yes?"},
    {"role": "user", "content": "Größe?"},
]
CALL = {
    "role": "assistant",
    "content": "",
    "tool_calls": [{"function": {"name": "look_up", "arguments": "{}"}}],
}


def outputs(run=None):
    return [case.original("output") for case, _ in judged(run)]


def function(source):
    Path("my_app.py").write_text(source)
    return "--app", "py:my_app:answer"


def test_the_fake_app_has_two_versions(cli):
    source = cases(1, input="A coffee gift for under €90?")
    assert [
        cli.json("run", source, "--app", app)["app_version"] for app in ("fake", "fake:v2")
    ] == ["v1", "v2"]
    assert outputs("cases") != outputs("cases-2")


@pytest.mark.unix
def test_a_command_gets_the_input_on_stdin_and_never_as_a_shell_word(cli, folder):
    cli("run", cases(1, input=(text := "Größe $(touch made); `touch made`")), "--app", "cmd:cat")
    assert (outputs(), (folder / "made").exists()) == ([text], False)


@pytest.mark.unix
def test_a_conversation_reaches_a_command_as_json_and_a_function_as_messages(cli):
    cli("run", cases(1, input=CHAT), "--app", "cmd:cat")
    assert outputs() == [CHAT]
    cli("run", cases(1, input=CHAT), *function("def answer(chat): return chat[-1]['content']"))
    assert outputs() == ["Größe?"]


@pytest.mark.parametrize(
    ("source", "output"),
    [
        ("def answer(text): print('noise'); return text.upper()", "QUESTION 0?"),
        ("async def answer(text): return ''", ""),
        ("def answer(text): yield 'four '; yield 'hours'", "four hours"),
        ("def answer(text): return {'hours': 4}", '{"hours": 4}'),
        (f"def answer(text): return {CALL}", [CALL]),
        (
            "import pydantic\nclass Turn(pydantic.BaseModel):\n role: str\n content: str\n"
            "def answer(text): return Turn(role='assistant', content='Hi')",
            [{"role": "assistant", "content": "Hi"}],
        ),
    ],
)
def test_what_a_function_may_return(cli, source, output):
    assert cli.json("run", cases(1), *function(source))["errors"] == 0
    assert outputs() == [output]


@pytest.mark.parametrize(
    ("statement", "error", "words"),
    [
        ("1 / 0", "app_crash", "ZeroDivisionError"),
        ("raise SystemExit(3)", "app_crash", "SystemExit"),
        ("raise TimeoutError('its own')", "app_crash", "its own"),
        ("loop = []; loop.append(loop); return loop", "app_crash", "Circular"),
        ("return None", "app_empty", "returned nothing"),
        ("return 'x' * 17 * 2**20", "app_too_large", "16 MB"),
    ],
)
def test_a_functions_crash_is_that_cases_error(cli, statement, error, words):
    app = function(f"def answer(text):\n if '1' not in text: return 'four hours'\n {statement}")
    assert cli.json("run", cases(3), *app)["app_errors"] == 1
    assert outcomes() == ["pass", error, "pass"]
    assert words in judged()[1][1].reason


@pytest.mark.parametrize(
    ("command", "error", "words"),
    [
        ("echo Boom >&2; exit 3", "app_crash", "Exit code 3. Boom"),
        ("yes", "app_too_large", "16 MB"),
    ],
)
@pytest.mark.unix
def test_a_commands_crash_is_that_cases_error(cli, command, error, words):
    cli("run", cases(3), "--app", f"cmd:if grep -q 1; then {command}; fi; echo four hours")
    assert outcomes() == ["pass", error, "pass"]
    assert words in judged()[1][1].reason


@pytest.mark.parametrize(
    "source",
    [
        "import threading\ndef answer(text): threading.Event().wait(30)",
        "import asyncio\nasync def answer(text): await asyncio.Event().wait()",
    ],
)
def test_a_function_that_hangs_times_out(cli, source):
    cli("run", cases(2), *function(source), "--timeout", 0.05, code=4)
    assert outcomes() == ["app_timeout"] * 2


@pytest.mark.unix
def test_a_command_that_hangs_is_ended_with_its_children(cli):
    os.mkfifo("held")
    with open(os.open("held", os.O_RDONLY | os.O_NONBLOCK), "rb") as held:
        cli("run", cases(1), "--app", "cmd:sleep 600 > held & wait", "--timeout", 0.3, code=4)
        os.set_blocking(held.fileno(), True)
        assert held.read() == b""  # returns only once no process holds the pipe
    assert outcomes() == ["app_timeout"]


def test_functions_run_at_once(cli):
    source = "import threading\nall_in = threading.Barrier(5)\ndef answer(text): all_in.wait(30); return 'four hours'"
    assert tally(cli.json("run", cases(10), *function(source), "--concurrency", 5)) == (10, 0, 0)


def test_an_app_and_a_judge_each_keep_to_their_own_concurrency(cli, server, other_server, folder):
    all_in = asyncio.Barrier(3)

    async def answer(call):
        await all_in.wait()
        return web.Response(text="four hours")

    server.script = answer
    (folder / "workbench.toml").write_text(
        f'[apps.mine]\nuse = "{server.app_url}"\nconcurrency = 3\nversion = "2.1"'
    )
    summary = cli.json("run", cases(12), "--app", "mine", *other_server.judge)
    assert (tally(summary), summary["app_version"], server.most_in_flight) == ((12, 0, 0), "2.1", 3)


@pytest.mark.parametrize(
    ("app", "words"),
    [
        ("py:absent:answer", "No module named 'absent'"),
        ("py:json:absent", "no attribute 'absent'"),
        ("py:json", "MODULE:FUNCTION"),
        ("cmd:", "needs a command"),
        ("cmd:./absent", "cannot be started"),
        ("cmd:echo 'open", "cannot be read"),
        ("fake:v3", "two versions"),
        ("mine", "There is no app 'mine'"),
    ],
)
@pytest.mark.unix
def test_an_app_that_cannot_start_stops_the_run(cli, app, words):
    assert words in cli("run", cases(2), "--app", app, code=2)


def test_an_edit_is_a_new_version_even_within_one_process(project):
    versions = []
    for text in ("one", "one", "three"):
        app = function(f"def answer(text): return '{text}'")[1]
        versions.append(workbench.run(project, cases(1), app=app).app_version)
        assert outputs() == [text]
    assert versions[0] == versions[1] != versions[2]


@pytest.mark.unix
def test_a_commands_version_follows_its_script_and_not_its_log(cli, folder):
    command, versions = f"cmd:{shlex.quote(sys.executable)} -S app.py 2>> calls.txt", []
    for text in ("one", "one", "two"):
        (folder / "app.py").write_text(
            f"import sys; print('{text}'); print('called', file=sys.stderr)"
        )
        versions.append(cli.json("run", cases(1), "--app", command)["app_version"])
    assert versions[0] == versions[1] != versions[2]
    assert (
        cli.json("run", cases(1), "--app", command, "--app-version", "4.2")["app_version"] == "4.2"
    )
    cli("export", "--out", "out.jsonl")
    assert '"4.2"' in (folder / "out.jsonl").read_text()


def test_after_a_finished_run_the_app_is_called_again_but_not_the_judge(cli, server, other_server):
    server.script = lambda call: web.Response(text="four hours")
    summaries = [
        cli.json("run", cases(3), "--app", server.app_url, *other_server.judge) for _ in range(2)
    ]
    assert [(summary["run"], summary["calls"]) for summary in summaries] == [
        ("cases", 3),
        ("cases-2", 0),
    ]
    assert len(server.calls) == 6


def test_a_url_gets_the_case_without_its_reference(cli, server, monkeypatch):
    monkeypatch.setenv("APP", KEY)
    server.key, server.script = KEY, lambda call: web.Response(text="Hi")
    assert "--app-key-env" in cli("run", cases(1), "--app", server.app_url, code=2)
    cli("run", cases(1, context="Facts."), "--app", server.app_url, "--app-key-env", "APP")
    chat = [{"role": "user", "content": "Question 0?"}]
    assert server.calls[0].body == {
        "id": "c0",
        "input": "Question 0?",
        "messages": chat,
        "context": "Facts.",
    }


def test_what_a_url_may_answer(cli, server):
    documents = [
        {"output": "a"},
        {"answer": "b"},
        {"response": "c"},
        "d",
        {"hours": 4},
        {"output": CALL},
    ]
    answers = [
        *map(web.json_response, documents),
        says("e"),
        web.Response(text="Größe", charset="latin-1"),
    ]
    server.script = lambda call: answers[case_in(call.body)]
    cli("run", cases(len(answers)), "--app", server.app_url)
    assert outputs() == [
        *"abcd",
        '{"hours": 4}',
        [CALL],
        [{"role": "assistant", "content": "e"}],
        "Größe",
    ]


def test_an_error_or_a_web_page_in_a_200_is_no_output(cli, server):
    bodies = [
        '{"error": "upstream failed"}',
        "<!DOCTYPE html><p>Log in",
        '{"output": "<html>", "error": "none"}',
    ]
    server.script = lambda call: web.Response(text=bodies[case_in(call.body)])
    cli("run", cases(3), "--app", server.app_url, code=4)
    assert outcomes() == ["app_crash", "app_provider", "fail"]


def test_a_models_thinking_is_no_part_of_its_output(cli, server):
    server.script = lambda call: says("<think>Maybe\nfour hours.</think>\nNo idea.")
    cli("run", cases(1), "--app", "openai:bot", "--app-base-url", server.url)
    assert outputs() == ["No idea."]


def test_a_signed_url_is_not_stored(cli, server):
    assert "--app-key-env" in cli(
        "run", cases(1), "--app", f"{server.app_url}?code=abcdef123456", code=2
    )


def test_a_stopped_run_is_resumed_by_its_name_and_keeps_its_outputs(cli, server):
    server.script = lambda call: fails(402) if call.number == 3 else web.Response(text="four hours")
    printed = cli("run", cases(4), "--app", server.app_url, "--concurrency", 1, code=4)
    assert "Pass rate" not in printed
    assert "name the app" in cli("run", "cases", "--judge", "fake:fair", code=2)
    resumed = cli.json("run", "cases")
    assert (resumed["run"], resumed["passed"], len(server.calls)) == ("cases", 4, 5)


def test_a_urls_failures_are_its_cases_errors_and_an_overload_is_waited_out(cli, server):
    faults = {
        2: fails(500, "Boom."),
        3: fails(404, "No such order."),
        4: fails(422),
        5: fails(503),
        7: "drop",
    }
    server.script = lambda call: faults.get(call.number, web.Response(text="four hours"))
    cli("run", cases(6), "--app", server.app_url, "--concurrency", 1)
    assert outcomes() == ["pass", "app_crash", "app_provider", "app_provider", "pass", "pass"]


@pytest.mark.parametrize("form", ["{url}/app", "openai:fake"])
def test_a_server_that_stalls_is_the_apps_timeout(cli, server, form):
    server.script = lambda call: "stall"
    cli(
        "run",
        cases(1),
        "--app",
        form.format(url=server.url),
        "--app-base-url",
        server.url,
        "--timeout",
        0.05,
        code=4,
    )
    assert outcomes() == ["app_timeout"]


def test_a_wrong_url_is_not_blamed_on_a_model(cli, server):
    printed = cli("run", cases(1), "--app", f"{server.url}/absent", code=2)
    assert ("Check the URL" in printed, "model" in printed) == (True, False)


def test_a_model_gets_its_system_prompt_the_context_and_its_tools(cli, server, folder):
    app = f'[apps.bot]\nuse = "openai:bot"\nbase_url = "{server.url}"\nsystem = "Be brief."\n'
    (folder / "workbench.toml").write_text(app + 'parameters = { tools = [{ type = "function" }] }')
    replies = [says(CALL), says({"content": None, "refusal": "I will not."})]
    server.script = lambda call: replies[call.number - 1]
    summary = cli.json(
        "run", cases(2, input=CHAT, context="Facts."), "--app", "bot", "--concurrency", 1
    )
    messages = [{"role": "system", "content": "Be brief.\n\nFacts."}, *CHAT]
    assert server.calls[0].body == {
        "model": "bot",
        "messages": messages,
        "tools": [{"type": "function"}],
    }
    assert (outputs(), summary["app_usage"]["calls"]) == ([[CALL], "I will not."], 2)


def test_a_model_that_rejects_its_tools_is_not_asked_without_them(cli, server, folder):
    app = f'[apps.bot]\nuse = "openai:fake"\nbase_url = "{server.url}"\n'
    (folder / "workbench.toml").write_text(
        app + 'parameters = { tools = [], tool_choice = "auto" }'
    )
    server.rejects = ["tools"]
    cli("run", cases(1), "--app", "bot", code=4)
    assert (outcomes(), len(server.calls)) == (["app_provider"], 1)


@pytest.mark.parametrize(
    ("app", "warns"),
    [("openai:fake", True), ("openai:fake:fair", False), ("cmd:cat --app-model fake", True)],
)
@pytest.mark.unix
def test_the_same_model_as_judge_and_app_is_warned_of(cli, server, app, warns):
    notes = cli.json("run", cases(1), *server.judge, "--app", *app.split())["notes"]
    assert ("share blind spots" in json.dumps(notes)) == warns
