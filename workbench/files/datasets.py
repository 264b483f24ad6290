"""The habits of other tools' data sets, which are otherwise ordinary case files."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import chain
from typing import Any

from workbench.files import values
from workbench.files.fields import EXPORT_MARK, field_of, normalised
from workbench.files.sources import Source
from workbench.files.tables import Records
from workbench.model.errors import WorkbenchError
from workbench.model.paths import MISSING, dig

Record = dict[str, Any]

RAGAS_METRICS = (
    *(
        "faithfulness",
        "answer_relevancy",
        "answer_correctness",
        "answer_similarity",
        "semantic_similarity",
    ),
    *(
        "factual_correctness",
        "context_precision",
        "context_recall",
        "context_entity_recall",
        "llm_context_precision",
    ),
)
PROMPTFOO_METADATA = "__metadata:"


def adapted(
    open_again: Callable[[], Source], source: Source, chosen: Mapping[str, str], judged: bool
) -> list[Source]:
    """`chosen` is the user's --map. With `judged`, each of Ragas's metrics gives a source of its own."""
    if source.tool or not (first := next(source.records, None)):
        return [source]
    columns, records = first[1], chain([first], source.records)
    if EXPORT_MARK in columns:
        return [replace(source, records=records)]
    names = {normalised(column): column for column in columns}
    if {"actual_output", "retrieval_context"} <= names.keys() and "context" not in chosen:
        contexts = names["retrieval_context"], names.get("context", "context")
        return [
            replace(
                source, records=((line, _deepeval(record, *contexts)) for line, record in records)
            )
        ]
    if any(column.startswith(PROMPTFOO_METADATA) for column in columns):
        return [replace(source, records=((line, _promptfoo(record)) for line, record in records))]
    metrics = _ragas_metrics(columns, chosen) if judged else []
    if len(metrics) > 1:
        return [
            replace(open_again(), suffix=m.partition("(")[0], judge="Ragas", mapping={"score": m})
            for m in metrics
        ]
    if metrics:
        source = replace(source, judge="Ragas", mapping={"score": metrics[0]})
    return [replace(source, records=records)]


def _deepeval(record: Record, retrieved: str, ideal: str) -> Record:
    """It writes both of its contexts, filled or not, and joins passages with |."""
    contexts = [
        context
        for name in (retrieved, ideal)
        if (context := values.structured(record.pop(name, None)))
    ]
    passages = [context.split("|") if isinstance(context, str) else context for context in contexts]
    return record | dict(zip(("context", "ideal_context"), passages, strict=False))


def _promptfoo(record: Record) -> Record:
    """The prefix stays where the bare name would pass for a field."""
    names = {
        column: column.removeprefix(PROMPTFOO_METADATA).removesuffix("[]") for column in record
    }
    return {c if field_of(name) or name in record else name: record[c] for c, name in names.items()}


def _ragas_metrics(columns: Record, chosen: Mapping[str, str]) -> list[str]:
    is_ragas = "user_input" in columns or {"question", "contexts"} <= columns.keys()
    if not is_ragas or {"verdict", "score", "scores"} & {*chosen, *map(field_of, columns)}:
        return []
    return [
        column
        for column in columns
        if column.startswith(RAGAS_METRICS) and column not in chosen.values()
    ]


def only(records: Records, where: Mapping[str, str]) -> Records:
    """The rows in which each column has the wanted value, without those columns."""
    wanted = {normalised(name): values.spelling(value) for name, value in where.items()}
    found = False
    for line, record in records:
        cells = {normalised(name): cell for name, cell in record.items()}
        cells |= {
            normalised(path): cell for path in where if (cell := dig(record, path)) is not MISSING
        }
        if all(values.spelling(cells.get(name)) == value for name, value in wanted.items()):
            found = True
            yield (
                line,
                {name: cell for name, cell in record.items() if normalised(name) not in wanted},
            )
    if not found:
        raise WorkbenchError(
            f"no row has {' and '.join(map('='.join, where.items()))}. Check --where."
        )
