"""promptfoo's results: one part for each prompt and provider."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import Any

from pydantic import Field, FiniteFloat

from workbench.files.tools.part import (
    Part,
    Record,
    Shape,
    joined,
    named,
    present,
    reading,
    text,
    unique,
    verdict,
)

JUDGES = {
    "agent-rubric",
    "answer-relevance",
    "context-faithfulness",
    "context-recall",
    "context-relevance",
    "conversation-relevance",
    "factuality",
    "g-eval",
    "llm-rubric",
    "model-graded-closedqa",
    "model-graded-factuality",
    "pi",
    "search-rubric",
    "trajectory:goal-success",
}
RANKINGS = {
    "select-best",
    "max-score",
}  # fail every output but the best, so they say nothing of one alone
REFERENCE_VARIABLES = (
    "reference",
    "expected",
    "expected_output",
    "expected_answer",
    "ground_truth",
)
ERROR = 2  # a failureReason
LONGEST_LABEL = 40


class Assertion(Shape):
    type: str = "assert-set"  # a set's own result has no assertion
    value: Any = None
    metric: str | None = None
    provider: Any = None


class Notes(Shape):
    grader_error: bool = False
    rendered_assertion_value: Any = None


class Grade(Shape):
    passed: bool = Field(alias="pass")
    score: FiniteFloat | None = None
    reason: Any = None
    assertion: Assertion | None = None
    metadata: Notes | None = None
    component_results: list["Grade"] | None = None

    @property
    def kind(self) -> str:
        return (self.assertion or Assertion()).type

    @property
    def by_judge(self) -> bool:
        return self.kind.removeprefix("not-") in JUDGES


class Prompt(Shape):
    raw: str | None = None
    label: str | None = None


class Provider(Shape):
    id: str
    label: str | None = None


class Response(Shape):
    output: Any = None
    error: Any = None


class Test(Shape):
    description: str | None = None
    vars: dict[str, Any] | None = None
    metadata: dict[str, Any] | None = None
    options: dict[str, Any] | None = None


class Result(Shape):
    test_idx: int
    prompt_idx: int  # counts prompts x providers
    prompt: Prompt
    provider: Provider
    test_case: Test
    vars: dict[str, Any] | None = None
    response: Response | None = None
    error: Any = None
    failure_reason: int | None = None
    grading_result: Grade | None = None

    @property
    def grades(self) -> list[Grade]:
        return list(_assertions(self.grading_result)) if self.grading_result else []


class Summary(Shape):
    results: list[Result]


class File(Shape):
    results: Summary


def wrote(document: Record) -> bool:
    summary = document.get("results")
    return isinstance(summary, dict) and (
        "evalId" in document or {"results", "stats"} <= summary.keys()
    )


def read(document: Record) -> list[Part]:
    with reading(
        "promptfoo file", "Write it again with `promptfoo export eval latest -o FILE.json`."
    ):
        results = sorted(
            File.model_validate(document).results.results, key=lambda result: result.test_idx
        )
        if not results:
            raise ValueError("it holds no results")
        names = {r.test_idx: r.test_case.description or f"test-{r.test_idx + 1}" for r in results}
        ids = dict(zip(names, unique(names.values()), strict=True))
        columns: dict[int, dict[str, Result]] = defaultdict(dict)
        for result in results:
            columns[result.prompt_idx][ids[result.test_idx]] = result

        # A prompt without a label has its whole template for one.
        labels = dict.fromkeys(r.prompt.label for r in sorted(results, key=lambda r: r.prompt_idx))
        prompts = {
            label: label if label and len(label) <= LONGEST_LABEL else f"prompt-{number}"
            for number, label in enumerate(labels, 1)
        }
        providers = {result.provider.label or result.provider.id for result in results}
        parts = []
        for _, column in sorted(columns.items()):
            first = next(iter(column.values()))
            provider = first.provider.label or first.provider.id
            prompt = prompts[first.prompt.label] if len(prompts) > 1 else ""
            graders = {grader for result in column.values() for grader in _graders(result)}
            parts.append(
                Part(
                    name=f"{prompt} {provider}" if len(providers) > 1 else prompt,
                    records=[{"id": id_, **_case(r), **_judgment(r)} for id_, r in column.items()],
                    judge=joined(sorted(graders), ", "),
                    app=f"{provider} ({prompt})" if prompt else provider,
                )
            )
        return named(parts)


def _assertions(whole: Grade) -> Iterator[Grade]:
    """Each assertion's result once. A set stays whole, with its threshold, unless a judge is in it."""
    grades = iter(whole.component_results or [])
    for grade in grades:
        # promptfoo lists a result's members inside it, and again right after it.
        members = list(islice(grades, len(grade.component_results or [])))
        if grade.kind == "assert-set" and any(member.by_judge for member in members):
            yield from _assertions(grade)
        elif grade.kind not in RANKINGS:
            yield grade


def _graders(result: Result) -> Iterator[str]:
    for grade in result.grades:
        if grade.assertion and grade.by_judge:
            grader = grade.assertion.provider or (result.test_case.options or {}).get("provider")
            if isinstance(grader, dict):  # only its name: the settings beside it may hold a key
                grader = grader.get("id") or grader.get("label")
            if isinstance(grader, str):
                yield grader


def _case(result: Result) -> Record:
    variables = dict(result.vars or result.test_case.vars or {})
    criteria = [
        (grade.metadata and grade.metadata.rendered_assertion_value) or grade.assertion.value
        for grade in result.grades
        if grade.assertion and grade.by_judge
    ]
    reference = next(
        (variables.pop(name) for name in REFERENCE_VARIABLES if name in variables), None
    )
    context = variables.pop("context", None)
    # The prompt is part of the app: as input, it would tell a rater which version answered.
    if len(variables) == 1:
        asked = text(*variables.values())
    else:
        asked = joined([f"{name}: {text(value)}" for name, value in variables.items()], "\n")
    extra = present(prompt=result.prompt.raw, criteria=joined(criteria))
    return present(
        input=result.prompt.raw if asked is None else asked,
        output=text(result.response.output) if result.response else None,
        reference=joined(reference),
        context=joined(context),
        metadata=extra | (result.test_case.metadata or {}),
    )


def _judgment(result: Result) -> Record:
    """From the single assertions: the overall result mixes in the checks, and a person's rating."""
    grades = result.grades
    judged = [grade for grade in grades if grade.by_judge]
    checks = [grade for grade in grades if not grade.by_judge and grade.kind != "human"]
    names = unique((check.assertion and check.assertion.metric) or check.kind for check in checks)
    record = present(
        label=next((verdict(grade.passed) for grade in grades if grade.kind == "human"), None),
        checks={
            name: "" if check.passed else text(check.reason) or "failed"
            for name, check in zip(names, checks, strict=True)
        },
    )
    response = result.response or Response()
    # When an assertion throws, promptfoo drops the output. Only the stack trace tells that from a crash.
    grading_threw = "runAssertion" in str(result.error)
    if response.error or (
        response.output is None and result.error and not judged and not grading_threw
    ):
        return record | present(error="app_crash", reason=text(response.error or result.error))
    if result.failure_reason == ERROR:
        return record | present(error="recorded", reason=text(result.error))
    if broken := [
        grade.reason for grade in judged if grade.metadata and grade.metadata.grader_error
    ]:
        return record | present(error="recorded", reason=joined(broken))
    if not judged:
        return record
    failed = [grade for grade in judged if not grade.passed]
    return record | present(
        verdict=verdict(not failed),
        score=judged[0].score
        if len(judged) == 1
        else None,  # different judges' scores do not add up
        reason=joined([grade.reason for grade in failed or judged]),
    )
