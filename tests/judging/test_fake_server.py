"""`workbench fake-server`, as any client meets it."""

import signal

import httpx2
import openai
import pytest
from rig import cases, started, tally
from servers import PATIENCE

from fakes.faults import Faults

HELLO = [{"role": "user", "content": "Hello"}]


@pytest.fixture
def client(server):
    with openai.OpenAI(base_url=server.url, api_key="none", max_retries=0) as opened:
        yield opened


@pytest.mark.unix
def test_the_command_prints_its_url_serves_with_faults_and_ends_on_ctrl_c(cli, monkeypatch):
    monkeypatch.setenv("LESSON", "open-sesame-1")
    options = "--port 0 --latency 0.001 --fault rate-limit=0.2 --seed 3 --reject temperature --key open-sesame-1"
    with started("fake-server", *options.split()) as process:
        url = process.stdout.readline().strip()
        assert url.startswith("http://127.0.0.1:")
        command = "run", cases(10), "--judge", "openai:fake", "--base-url", url
        assert "refused the key" in cli(*command, code=2)
        summary = cli.json(*command, "--key-env", "LESSON")
        assert (tally(summary), summary["sent"]) == ((5, 5, 0), ["schema"])
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate(timeout=PATIENCE)[1]
    assert process.returncode == 0


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--fault fire=0.1", "no fault 'fire'"),
        ("--fault drop", "rate-limit=0.1"),
        ("--fault drop=nan", "from 0 up"),
        ("--fault drop=0.6 --fault html=0.6", "1 at most"),
        ("", "Name another with --port"),
    ],
)
def test_wrong_options_and_a_taken_port_are_named(cli, server, options, words):
    assert words in cli("fake-server", "--port", server.port, *options.split(), code=2)


def test_the_seed_fixes_the_faults():
    def drawn(seed):
        faults = Faults({"drop": 0.1, "html": 0.3}, seed)
        return [faults.draw() for _ in range(2000)]

    assert drawn(1) == drawn(1) != drawn(2)
    assert [drawn(1).count(kind) / 2000 for kind in ("drop", "html")] == pytest.approx(
        [0.1, 0.3], abs=0.03
    )


def test_the_sdk_lists_its_models_and_reads_its_usage(client):
    assert [model.id for model in client.models.list()] == ["fake", "fake:fair"]
    usage = client.chat.completions.create(model="fake", messages=HELLO).usage
    assert (usage.prompt_tokens, usage.total_tokens) == (2, 2 + usage.completion_tokens)


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"messages": [{"role": "system", "content": "Judge."}]},
        {
            "messages": [
                {
                    "role": "user",
                    "content": [{"type": "text", "text": "Hi"}, {"type": "image_url"}, 3],
                },
                {},
            ]
        },
        {"messages": [{"role": "user", "content": "<answer>\nNo reference.\n</answer>"}]},
        {"messages": [{"role": "user", "content": "<answer_a>\nAlone.\n</answer_a>"}]},
        {
            "messages": [
                {"role": "system", "content": '"x": <0 to 5>'},
                {"content": "<answer_a>\nA\n</answer_a>"},
            ]
        },
        {"metadata": {"keywords": "not json", "attempt": 3}, "tool_choice": "auto"},
        {"metadata": {"keywords": [1]}, "tool_choice": "required", "tools": []},
    ],
)
def test_another_clients_request_gets_an_answer(server, fields):
    response = httpx2.post(
        f"{server.url}/chat/completions", json={"model": "fake", "messages": HELLO} | fields
    )
    assert '"reason"' in response.json()["choices"][0]["message"]["content"]


@pytest.mark.parametrize(
    ("path", "content", "code"),
    [
        ("chat/completions", "{", "invalid_json"),
        ("chat/completions", '{"model": "fake", "messages": "Hi"}', "invalid_messages"),
        (
            "chat/completions",
            '{"model": "fake", "messages": [{}], "stream": true}',
            "unsupported_parameter",
        ),
        ("chat/completions", '{"model": "real"}', "model_not_found"),
        ("chat/completions", '{"model": "fake:loud"}', "model_not_found"),
        ("files", "", "missing_file"),
        ("batches", "{}", "not_found"),
    ],
)
def test_a_bad_request_gets_an_error_in_openais_shape(server, path, content, code):
    response = httpx2.post(f"{server.url}/{path}", content=content)
    assert (response.is_client_error, response.json()["error"]["code"]) == (True, code)


def test_a_batch_of_broken_lines_fails_and_another_can_be_cancelled(client):
    file = client.files.create(file=("requests.jsonl", b"not json\n"), purpose="batch")
    wish = {
        "input_file_id": file.id,
        "endpoint": "/v1/chat/completions",
        "completion_window": "24h",
    }
    assert client.batches.retrieve(client.batches.create(**wish).id).status == "failed"
    assert client.batches.cancel(client.batches.create(**wish).id).status == "cancelled"
