"""What an app returns beside its answer: the context that it retrieved, and its reasoning."""

import json
import shlex
import sys

import pytest
from aiohttp import web
from rig import cases, judged
from servers import says

import workbench

QUESTIONS = [{"id": n, "input": f"Question {n}?"} for n in range(30)]
FOUND = {"output": "Four hours.", "context": ["It takes", {"text": "four hours."}]}


def test_grounded_gates_a_change_of_retriever(project):
    workbench.run(project, QUESTIONS, rubric="grounded", app=lambda _: FOUND, name="old")
    workbench.export(project, "baseline.jsonl")
    workbench.run(project, "old", app=lambda _: FOUND | {"context": []}, name="new")
    gate = workbench.gate(project, "new", baseline="baseline.jsonl", uncalibrated=True)
    assert (gate.decision, gate.comparison.broken) == ("failed", 30)
    workbench.export(project, "new.csv")
    assert workbench.import_files(project, "new.csv").run == "new"


@pytest.mark.unix
def test_a_command_and_a_url_return_it_too(cli, server):
    server.script = lambda call: web.json_response(
        {"answer": "Four hours.", "contexts": ["a", "b"]}
    )
    printing = shlex.join([sys.executable, "-c", f"print({json.dumps(FOUND)!r})"])
    for app, context in (
        (server.app_url, "a\n\nb"),
        (f"cmd:{printing}", "It takes\n\nfour hours."),
    ):
        cli("run", cases(1), "--rubric", "grounded", "--app", app)
        assert (judged()[0][0].output, judged()[0][0].context) == ("Four hours.", context)


@pytest.mark.parametrize(("given", "outcome"), [({}, "app_empty"), ({"context": "No."}, "fail")])
def test_one_apps_context_is_not_the_next_ones(project, given, outcome):
    workbench.run(project, [QUESTIONS[0] | given], rubric="grounded", app=lambda _: FOUND)
    workbench.run(project, "rows", app=lambda _: "Four hours.")
    [(case, judgment)] = workbench.results(project)
    assert (case.context, judgment.error or judgment.verdict) == (given.get("context"), outcome)


@pytest.mark.parametrize(
    ("said", "output"),
    [
        ("<think>Nine?</think>\nFour hours.", "Four hours."),
        ("<reasoning>Nine?</reasoning>Four hours.", "Four hours."),
        (
            "<|channel|>analysis<|message|>Nine?<|end|>"
            "<|start|>assistant<|channel|>final<|message|>Four hours.<|return|>",
            "Four hours.",
        ),
        ("Write <think>so</think>.", "Write <think>so</think>."),
        ("<think>Nine? Or", None),
    ],
)
def test_reasoning_is_no_apps_answer(project, server, said, output):
    server.script = lambda call: says(said)
    model = project.app_config("openai:fake", base_url=server.url)
    for app in (model, lambda _: said):
        workbench.run(project, cases(1), app=app)
        [(case, judgment)] = workbench.results(project)
        assert (case.output, judgment.error) == (output, None if output else "app_cut_off")


@pytest.mark.parametrize("told", [None, [128006, 882]])
def test_null_or_token_ids_are_no_context(project, told):
    cases = [{"input": "When?", "reference": "six", "context": "At six."}]
    workbench.run(project, cases, app=lambda _: {"response": "At six.", "context": told})
    [(case, _)] = workbench.results(project)
    assert (case.output, case.context) == ("At six.", "At six.")
