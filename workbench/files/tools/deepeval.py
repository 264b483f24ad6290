"""DeepEval's test runs: one part for each metric."""

import math
from collections import defaultdict
from typing import Any

from workbench.files.fields import CASE_NOTES
from workbench.files.tools.part import (
    Part,
    Record,
    Shape,
    joined,
    named,
    present,
    reading,
    text,
    tool_call,
    unique,
    verdict,
)


class Metric(Shape):
    name: str
    success: bool | None = None  # None when the metric has no threshold
    score: float | None = None
    reason: str | None = None
    error: str | None = None
    evaluation_model: str | None = None


class Call(Shape):
    name: str
    input_parameters: Any = None


class Turn(Shape):
    role: str
    content: str
    tools_called: list[Call] | None = None
    retrieval_context: list[Any] | None = None


class Case(Shape):
    name: str
    order: int | None = None
    context: list[Any] | None = None
    tags: list[str] | None = None
    comments: str | None = None
    metadata: dict[str, Any] | None = None
    additional_metadata: dict[str, Any] | None = None  # its earlier name
    metrics_data: list[Metric] | None = None


class Exchange(Case):
    input: str
    actual_output: str | None = None
    expected_output: str | None = None
    retrieval_context: list[Any] | None = None
    tools_called: list[Call] | None = None


class Conversation(Case):
    turns: list[Turn]
    expected_outcome: str | None = None


class Run(Shape):
    test_cases: list[Exchange]
    conversational_test_cases: list[Conversation] = []
    hyperparameters: dict[str, Any] | None = None


def wrote(document: Record) -> bool:
    # `testCases` alone could be anyone's data set.
    return not document.keys().isdisjoint(
        {"testRunData", "metricsScores", "conversationalTestCases"}
    )


def read(document: Record) -> list[Part]:
    with reading("DeepEval test run", "Run the tests again with DEEPEVAL_RESULTS_FOLDER set."):
        run = Run.model_validate(document.get("testRunData", document))
        cases: list[Exchange | Conversation] = [*run.test_cases, *run.conversational_test_cases]
        if not cases:
            raise ValueError("it holds no test cases")
        cases.sort(key=lambda case: case.order or 0)
        app = text((run.hyperparameters or {}).get("model"))
        records = [
            {"id": id_, **_case(case)}
            for id_, case in zip(unique(case.name for case in cases), cases, strict=True)
        ]
        # Each test chooses its metrics, so a part holds only the cases that its metric was given.
        measured: dict[str, list[tuple[Record, Metric]]] = defaultdict(list)
        for record, case in zip(records, cases, strict=True):
            metrics = case.metrics_data or []
            for name, metric in zip(
                unique(metric.name for metric in metrics), metrics, strict=True
            ):
                measured[name].append((record, metric))
        parts = [
            Part(
                name=name.removesuffix(" [GEval]").removesuffix(" [Conversational GEval]"),
                records=[record | _judgment(metric) for record, metric in pairs],
                judge=joined(sorted({metric.evaluation_model or "" for _, metric in pairs}), ", "),
                app=app,
            )
            for name, pairs in measured.items()
        ]
        return named(parts or [Part("", records, None, app)])


def _case(case: Exchange | Conversation) -> Record:
    if isinstance(case, Exchange):
        answer = [_message("assistant", case.actual_output, case.tools_called)]
        record = present(
            input=case.input,
            output=answer if case.tools_called else case.actual_output,
            reference=case.expected_output,
            context=joined(case.retrieval_context or case.context),
        )
    else:
        messages = [_message(turn.role, turn.content, turn.tools_called) for turn in case.turns]
        # The output is whatever follows the last question; a closing "thanks" is no question.
        last = max((i for i, turn in enumerate(case.turns) if turn.role == "assistant"), default=0)
        cut = max(
            (i + 1 for i, turn in enumerate(case.turns[:last]) if turn.role == "user"), default=0
        )
        retrieved = [passage for turn in case.turns for passage in turn.retrieval_context or []]
        record = present(
            input=messages[:cut] or "",
            output=messages[cut:],
            reference=case.expected_outcome,
            context=joined(retrieved or case.context),
        )
        record[CASE_NOTES] = {"whole_log": bool(cut)}
    extra = present(tags=case.tags, comments=case.comments)
    return record | present(metadata=extra | (case.metadata or case.additional_metadata or {}))


def _message(role: str, content: str | None, calls: list[Call] | None) -> Record:
    made = [tool_call(call.name, call.input_parameters) for call in calls or []]
    return present(role=role, content=content or "", tool_calls=made)


def _judgment(metric: Metric) -> Record:
    # DeepEval marks a metric that broke as not successful, which is no verdict.
    if metric.error or metric.score is None or not math.isfinite(metric.score):
        return {
            "error": "recorded",
            "reason": metric.error or metric.reason or "The metric gave no score.",
        }
    decided = None if metric.success is None else verdict(metric.success)
    return present(verdict=decided, score=metric.score, reason=metric.reason)
