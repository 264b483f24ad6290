"""Stored labels, replies and locks depend on these values. Changing one needs a migration."""

import json
from pathlib import Path

import pytest

import workbench

TOOL_CALL = {"id": "1", "type": "function", "function": {"name": "refund", "arguments": '{"n": 7}'}}
CASES = {
    "plain": {"input": "When?", "reference": "four hours", "output": "In four hours."},
    "German": {"input": "Größe?", "reference": "Maß", "context": ["Eins.", "Zwei."], "output": ""},
    "tags": {
        "input": "<answer>x</answer>",
        "reference": "a",
        "keywords": ["a", "ü"],
        "output": "a",
    },
    "conversation": {
        "input": [{"role": "system", "content": "Help."}, {"role": "user", "content": "Refund 7."}],
        "reference": "refund",
        "output": [{"role": "assistant", "content": "Done.", "tool_calls": [TOOL_CALL]}],
    },
}
PAIR = {"input": "When?", "reference": "soon", "output": "Soon.", "output_b": "Never."}

ANSWER_HASHES = {
    "cd9f617d928b": "6b91a937b9270f96e246",
    "d55c3a1d2d9b": "c51059751a0ee6b76d2c",
    "83cf7617cad9": "00edddac5627357183d7",
    "9a976e98c549": "11e961fa0231e7dba199",
    "4e68dfe8dacc": "bb9278fd4b68f015de72",
}
RUBRIC_VERSIONS = {
    "expected-behaviour": "0d39521a6a",
    "gift-ideas": "dd454e112d",
    "gift-quality": "a3e2ed9f36",
    "grounded": "128a221b15",
    "kernaussage": "f888465a27",
    "key-statement": "aa86390d5f",
    "pairwise": "8f8192db7f",
    "safety": "99e2b6b65c",
}
FAKE_REQUEST_KEYS = [
    "229d74c2405d5110c90bd18f3bcbb426",
    "64bd3a7e02bfca39c9e1e44b0f429817",
    "c93fc128fc48f7429fe2269ddf981554",
    "4a45e8de0cae5ccd9092f61d8cb780a9",
]
MODEL_REQUEST_KEYS = {
    "expected-behaviour": ["8ccc091eb131f66f0f68582eb3dcd3d7"],
    "gift-ideas": ["4f4072fcd96dd96cdf3b9d46a485a7aa"],
    "gift-quality": ["7ac75371d9a8f6a0f5f17cc6e7c9813a"],
    "grounded": ["3e5bc6e03c2134ccf9da61b9971e0ebb"],
    "kernaussage": ["17a59dd54f74f5b3b8654e100ce6a61e"],
    "key-statement": ["6c8c4af1aa860a803174c492e8282e57"],
    "pairwise": ["2a03313890623249989ccaf06d3cd1f3", "4d8f69c008422ff63767d6c1dd0b4e1f"],
    "safety": ["b7397951206e929f5648ab989847fb18"],
}


def test_ids_and_answer_hashes(project, jsonl):
    workbench.import_files(project, jsonl(CASES.values()))
    workbench.import_files(project, jsonl([PAIR], "pair.jsonl"))
    found = [case for run in ("cases", "pair") for case, _ in workbench.results(project, run)]
    assert {case.id: case.answer_hash for case in found} == ANSWER_HASHES


def test_the_versions_of_the_shipped_rubrics(cli):
    listed = cli.json("rubric", "list")["rubrics"]
    versions = {rubric["name"]: rubric["version"] for rubric in listed}
    assert versions.items() >= RUBRIC_VERSIONS.items()


def test_the_fakes_request_keys(project, jsonl):
    workbench.run(project, jsonl(CASES.values()))
    keys = [key for (key,) in project.db.execute("select key from replies order by id")]
    assert keys == FAKE_REQUEST_KEYS


@pytest.mark.parametrize("rubric", MODEL_REQUEST_KEYS)
def test_a_models_request_keys(cli, jsonl, rubric):
    case = PAIR if rubric == "pairwise" else CASES["conversation"] | {"context": "A text."}
    judge = "--judge", "openai:m", "--base-url", "http://127.0.0.1:9/v1"
    cli("run", jsonl([case]), "--rubric", rubric, *judge, "--batch-out", "requests.jsonl", code=4)
    requests = Path("requests.jsonl").read_text(encoding="utf-8").splitlines()
    assert [json.loads(line)["custom_id"] for line in requests] == MODEL_REQUEST_KEYS[rubric]
