"""Label Studio's export, as one row for each rater and task."""

from collections.abc import Collection, Iterator, Mapping
from shlex import quote
from typing import Any

from workbench.files.fields import SKIPPED
from workbench.files.source import Record, Source
from workbench.files.tables import Records
from workbench.model.errors import WorkbenchError
from workbench.model.json_text import as_text
from workbench.model.names import field_of
from workbench.model.paths import MISSING, dig

QUESTION = "from_name"  # a project may ask several things of each task
ANSWERS = ("choices", "rating", "number", "selected")
SIDES = {"left": "a", "right": "b", "none": "tie"}


def read_tasks(source: Source, where: Mapping[str, str]) -> None:
    first = source.ahead(1)
    if not (first and isinstance(first[0].get("data"), dict) and "id" in first[0]):
        return
    if not isinstance(first[0].get("annotations"), list) or "label" in source.mapping:
        return
    tasks = list(source.records)
    annotations = [one for _, task in tasks for one in _objects(task.get("annotations"))]
    questions = list(dict.fromkeys(name for one in annotations for name in _answers(one)))
    if len(questions) > 1 and QUESTION not in where:
        raise WorkbenchError(
            f"its raters answered {' and '.join(questions)}. "
            "Choose one:\n"
            + "\n".join(f"--where {quote(f'{QUESTION}={one}')}" for one in questions)
        )
    if not questions and any(one.get("result") for one in annotations):
        raise WorkbenchError(
            "its annotations hold no choice, rating or number. Spans and regions are not read."
        )
    source.question = where.get(QUESTION) or "".join(questions)
    source.records = _rows(tasks, questions or [""], QUESTION in where, source.mapping)


def _objects(value: Any) -> list[Record]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _answers(annotation: Record) -> Record:
    """What was chosen, for each question that concerns the whole task."""
    found = {}
    for result in _objects(annotation.get("result")):
        for kind in ANSWERS:
            answer = dig(result, f"value.{kind}")
            if answer is not MISSING and dig(result, "value.start") is MISSING:
                found[as_text(result.get(QUESTION, ""))] = _one_word(answer, kind)
    return found


def _one_word(answer: Any, kind: str) -> Any:
    if kind == "selected":
        return SIDES.get(as_text(answer), answer)
    return " and ".join(sorted(map(as_text, answer))) if isinstance(answer, list) else answer


def _rows(
    tasks: list[tuple[int, Record]],
    questions: list[str],
    is_asked_for: bool,
    mapped: Collection[str],
) -> Records:
    for line, task in tasks:
        data = task.get("data")
        if not isinstance(data, dict):
            raise WorkbenchError(f"row {line}: the task has no data.")
        case = _id_for(task, fields={*mapped, *map(field_of, data)}) | data
        for name in ("label", "rater", "note"):
            if name in case:
                case[f"data_{name}"] = case.pop(name)
        predictions = _objects(task.get("predictions"))
        for question in questions:
            told: Record = {"label": None, "rater": None}
            if is_asked_for:
                told[QUESTION] = question
            if predictions:
                told["prediction"] = _answers(predictions[-1]).get(question)
            for given in list(_labels(task, question)) or [{}]:
                yield line, case | told | given


def _id_for(task: Record, fields: Collection[str | None]) -> Record:
    """Labels find their run by the data's own id. A bare task number could meet another case."""
    if "id" in fields:
        return {}
    return {"id": task.get("id") if "output" in fields else f"task {task.get('id')}"}


def _labels(task: Record, question: str) -> Iterator[Record]:
    """Each rater's last annotation."""
    in_order = sorted(_objects(task.get("annotations")), key=lambda a: str(a.get("updated_at")))
    for rater, annotation in {_rater(one): one for one in in_order}.items():
        if annotation.get("was_cancelled"):
            yield {"rater": rater, SKIPPED: True}
            continue
        texts = (dig(result, "value.text") for result in _objects(annotation.get("result")))
        notes = [as_text(note) for text in texts if isinstance(text, list) for note in text]
        yield {"rater": rater, "label": _answers(annotation).get(question), "note": " ".join(notes)}


def _rater(annotation: Record) -> str:
    who = annotation.get("completed_by")
    if isinstance(who, dict):
        who = who.get("email") or who.get("id")
    return "" if who is None else as_text(who)
