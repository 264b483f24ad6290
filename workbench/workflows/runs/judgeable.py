"""Refusing, before any call, cases that lack what the rubric or the judge needs."""

from collections.abc import Iterator
from shlex import quote

from fakes.failures import names_a_failure
from workbench.files import values
from workbench.files.traces import chat_in, holds_a_chat
from workbench.judging.apps import App
from workbench.judging.judges import Judge
from workbench.model.calls import holds_calls, marked_calls
from workbench.model.case import Case
from workbench.model.config import is_fake
from workbench.model.conversation import tools_called
from workbench.model.errors import WorkbenchError
from workbench.model.json_text import as_text
from workbench.model.names import field_of, normalised
from workbench.model.parts import NotUnderstood
from workbench.model.rubric import OVERALL, Rubric
from workbench.model.template import OTHER_FIELDS, fields_in, names_in
from workbench.store import cases, runs
from workbench.workflows.project import Project


def check_judgeable(
    project: Project,
    run_id: int,
    rubric: Rubric,
    judge: Judge,
    app: App | None = None,
    under: str | None = None,
) -> None:
    """`under` is the rubric that the cases have in the run, if another is being tried."""
    supplied = {"output", "context"} if app and app.may_retrieve else {"output"} if app else set()

    def require(fields: tuple[str, ...], remedy: str) -> None:
        number, first = cases.lacking(project.db, run_id, under or rubric.name, *fields)
        if number and supplied.isdisjoint(fields):
            others = f" and {number - 1:,} more have" if number > 1 else " has"
            raise WorkbenchError(f"Case '{first}'{others} no {' or '.join(fields)}. {remedy}")

    if app:
        require(("input",), "An app needs one; name its column with --map input=COLUMN.")
    require(("output",), "Name its column with --map output=COLUMN, or an app with --app.")
    if rubric.kind == "pair":
        remedy = f"{rubric.name} needs pairs: a second output, or another run with --against."
        require(("output_b",), remedy)
    if is_fake(judge.name) and _needs_key_terms(rubric):
        used = {*rubric.needs, *fields_in(rubric.template).values()}
        sources = [name for name in ("reference", "context") if name in used] or ["reference"]
        remedy = "The fake judge looks for key terms: add such a column, or use a real --judge."
        require(("keywords", *sources), remedy)
    elif not judge.own:
        for name in rubric.needs:
            remedy = f"{rubric.name} needs it: add the column, or name it with --map {name}=COLUMN."
            require((name,), remedy)
    if rubric.prompt:
        _check_placeholders(project, run_id, rubric, supplied)
    has_an_app = app or runs.by_id(project.db, run_id).app_config
    if not has_an_app and any(check.type.startswith("tool") for check in rubric.checks):
        _check_that_calls_are_seen(project, run_id)
    _check_thresholds(project, run_id, rubric)


def _needs_key_terms(rubric: Rubric) -> bool:
    """Whether the fake judge does. For classes and named failures it goes by the rubric's words."""
    names_failures = all(names_a_failure(one.question) and one.no_if for one in rubric.criteria)
    looks_for_failures = rubric.kind == "pass-fail" and bool(rubric.criteria) and names_failures
    return rubric.kind != "classes" and not looks_for_failures


def _columns_and_fields(
    project: Project, run_id: int, rubric: Rubric
) -> tuple[frozenset[str], dict[str, str]]:
    """The run's columns, and the text field that each of the prompt's placeholders shows."""
    columns = cases.column_names(project.db, run_id)
    mapped = cases.first(project.db, run_id).details.get("columns")
    return columns, fields_in(rubric.template, columns, mapped)


def _check_placeholders(project: Project, run_id: int, rubric: Rubric, supplied: set[str]) -> None:
    columns, shown = _columns_and_fields(project, run_id, rubric)
    for name in rubric.outputs:
        if name not in shown.values():
            raise WorkbenchError(
                f"The prompt of {rubric.name} does not show the judge the {name}. "
                f"Put {{{name}}} into it, or name a placeholder's column with --map {name}=COLUMN."
            )
    for name, field in shown.items():
        if field not in columns | supplied:
            raise WorkbenchError(
                f"The prompt of {rubric.name} has {{{name}}}, but no case has a {field}. "
                f"Add the column, or name it with --map {field}=COLUMN."
            )


def unfilled(project: Project, run_id: int, rubric: Rubric) -> Iterator[str]:
    """A note on what looks like a placeholder, and is none of these cases' columns."""
    if not rubric.prompt:
        return
    columns, shown = _columns_and_fields(project, run_id, rubric)
    known = columns | shown.keys()
    for name in names_in(rubric.template):
        if name not in known and field_of(name) not in OTHER_FIELDS:
            yield f"Warning: {{{name}}} in the prompt is no extra column, and is sent as it stands."


def _check_that_calls_are_seen(project: Project, run_id: int) -> None:
    """A check that looks for calls would pass every case whose calls stand in another column."""
    for case, _ in cases.each(project.db, run_id):
        asked = "" if case.is_chat("input") else case.input or ""
        if asked.startswith(("[", "{")) and marked_calls(asked):
            raise WorkbenchError(
                f"The input of case '{case.id}' is a log with tool calls, in a shape that is not "
                "understood, so no check sees them. Write it as JSON, with role and content."
            )
        column = next(_columns_with_unseen_calls(case), None)
        if column is None or case.details.get("outdated_calls"):
            continue
        remedy = "Put them into the output's messages, or their names into a column 'tool_calls'."
        if holds_a_chat(case.details["metadata"][column], in_table=True):
            remedy = f"If that is the conversation: --map {quote(f'input={column}')} --map output=-"
        raise WorkbenchError(
            f"Case '{case.id}' has tool calls in '{column}', where no check sees them. {remedy}\n"
            "If they are not the app's, rename the column to start with 'expected'."
        )


def _columns_with_unseen_calls(case: Case) -> Iterator[str]:
    for column, cell in case.details.get("metadata", {}).items():
        name = normalised(column)
        is_empty = not cell or values.word(cell) in ("", "[]", "{}", "0", "0.0")
        if name.startswith(("expected", "reference")) or is_empty:
            continue
        try:
            turns = chat_in(cell, in_table=True)
        except NotUnderstood:
            turns = None
        called = {tool for turn in turns or () for tool in tools_called(turn)}
        is_named_so = holds_calls(name) or name == "observations"
        if called or is_named_so or marked_calls(as_text(cell)):
            seen = set(case.tools_called())
            if not seen or called - seen:
                yield column


def _check_thresholds(project: Project, run_id: int, rubric: Rubric) -> None:
    known = {OVERALL, *(c.name for c in rubric.criteria)} if rubric.kind == "scores" else set()
    for case, _ in cases.having(project.db, run_id, "thresholds"):
        unknown = case.details["thresholds"].keys() - known
        if unknown and case.rubric == rubric.name:
            raise WorkbenchError(
                f"Case '{case.id}' has a threshold for {min(unknown)}, "
                f"which {rubric.name} does not score."
            )
