"""The habits of other tools' data sets, which are otherwise ordinary case files."""

import re
from collections import Counter
from collections.abc import Callable, Mapping

from workbench.files import values
from workbench.files.fields import APP_CRASH, EXPORT_MARK, FAILED_CHECKS, NO_COLUMN, RATER_PREFIX
from workbench.files.source import Record, Source
from workbench.files.tables import Records
from workbench.model.errors import WorkbenchError
from workbench.model.json_text import as_text
from workbench.model.judgment import is_app_error
from workbench.model.names import field_of, normalised
from workbench.model.paths import MISSING, dig

PROMPTFOO_METADATA = "__metadata:"
NUMBERED_OUTPUT = re.compile(r"(?:output|answer|response|completion|antwort|ausgabe)_?(\d)")
NO_METRIC = re.compile(
    r"(?:^|_)(?:id|idx|index|seed|time|latency|cost|tokens)$|^(?:column|unnamed)"
)
HIGHEST_METRIC = 10
LOWER_IS_BETTER = ("noise_sensitivity",)  # among Ragas's metrics


def adapt(source: Source) -> None:
    """Bring the source's records into the shape of a case file, as far as their maker is known."""
    first = source.ahead(1)
    if source.tool or not first or EXPORT_MARK in first[0]:
        return
    columns = first[0]
    names = {normalised(column): column for column in columns}
    if {"actual_output", "retrieval_context"} <= names.keys() and "context" not in source.mapping:
        contexts = names["retrieval_context"], names.get("context", "context")
        _change(source, lambda record: _deepeval(record, *contexts))
    elif any(column.startswith(PROMPTFOO_METADATA) for column in columns):
        _change(source, _promptfoo)
    elif any(column.startswith("inputs.") for column in columns):
        _langsmith_table(source, columns)
    elif isinstance(columns.get("inputs"), dict) and "dataset_id" in columns:
        _langsmith_examples(source, columns)
    elif isinstance(columns.get("scores"), list) and "projectId" in columns:
        source.mapping.setdefault("scores", NO_COLUMN)  # a Langfuse trace's, by people and judges
    elif {"outcome", "failed_checks"} <= columns.keys():
        _our_flat_rows(source, columns)
    _numbered_pair(source, names)


def _change(source: Source, change: Callable[[Record], Record]) -> None:
    source.records = ((line, change(record)) for line, record in source.records)


def _our_flat_rows(source: Source, columns: Record) -> None:
    """A case that failed a check or ended in an error must not come back as a pass."""
    if any(column.startswith(RATER_PREFIX) for column in columns):
        source.mapping.setdefault("label", NO_COLUMN)  # it only sums the raters up

    def changed(record: Record) -> Record:
        record.pop("outcome", None)
        record[FAILED_CHECKS] = record.pop("failed_checks", None)
        error = values.word(record.pop("error", None)).replace(" ", "_")
        if is_app_error(error):
            record[APP_CRASH] = record.get("reason") or error
        elif error and not values.word(record.get("verdict")):
            record["verdict"] = "error"
        return record

    _change(source, changed)


def _deepeval(record: Record, retrieved: str, ideal: str) -> Record:
    """It writes both of its contexts, filled or not, and joins passages with |."""
    cells = (values.structured(record.pop(name, None)) for name in (retrieved, ideal))
    passages = [cell.split("|") if isinstance(cell, str) else cell for cell in cells if cell]
    return record | dict(zip(("context", "ideal_context"), passages, strict=False))


def _promptfoo(record: Record) -> Record:
    """The prefix stays where the bare name would pass for a field."""
    renamed = {}
    for column, cell in record.items():
        name = column.removeprefix(PROMPTFOO_METADATA).removesuffix("[]")
        renamed[column if field_of(name) or name in record else name] = cell
    return renamed


def _numbered_pair(source: Source, names: Mapping[str, str]) -> None:
    """Two outputs may be told apart by 1 and 2, in place of a and b."""
    numbered = {m[1]: names[m[0]] for name in names if (m := NUMBERED_OUTPUT.fullmatch(name))}
    has_an_output = "output" in source.mapping or "output" in map(field_of, names)
    if numbered.keys() == {"1", "2"} and not has_an_output:
        source.take_for_granted(output=numbered["1"], output_b=numbered["2"])


def _take_one_of(source: Source, field: str, paths: list[str]) -> None:
    """Of a field's variables, take the only one, or else the one with a usual name."""
    wanted = ("output", "reference") if field == "reference" else (field,)
    usual = [path for path in paths if field_of(path.rpartition(".")[2]) in wanted]
    for candidates in (paths, usual):
        if len(candidates) == 1:
            source.take_for_granted(**{field: candidates[0]})
    for path in paths:
        if len(paths) > 1 and field_of(path.rpartition(".")[2]) == "context":
            source.take_for_granted(context=path)


def _langsmith_examples(source: Source, first: Record) -> None:
    """An example's outputs are what is expected."""
    for field, column in (("input", "inputs"), ("reference", "outputs")):
        variables = first.get(column)
        if isinstance(variables, dict):
            _take_one_of(source, field, [f"{column}.{name}" for name in variables])


def _langsmith_table(source: Source, columns: Record) -> None:
    for field, prefix in (
        ("input", "inputs."),
        ("output", "outputs."),
        ("reference", "reference."),
    ):
        _take_one_of(source, field, [column for column in columns if column.startswith(prefix)])
    if "example_id" in columns:  # `id` is new in each experiment
        source.take_for_granted(id="example_id")
    repetitions: Counter[str] = Counter()

    def changed(record: Record) -> Record:
        if values.word(record.get("error")):
            record[APP_CRASH] = record.pop("error")
        if record.get("example_id"):
            example = as_text(record["example_id"])
            repetitions[example] += 1
            if repetitions[example] > 1:
                record["example_id"] = f"{example}#{repetitions[example]}"
        return record

    _change(source, changed)


def metrics_in(source: Source) -> tuple[str | None, list[str]]:
    """The tool that has put several judges' scores side by side, and their columns."""
    records = source.ahead()
    if source.tool or not records or EXPORT_MARK in records[0]:
        return None, []
    columns = records[0]
    if {"verdict", "score", "scores"} & {*source.mapping, *map(field_of, columns)}:
        return None, []
    free = [column for column in columns if column not in source.mapping.values()]
    if any(column.startswith("inputs.") for column in columns):
        return None, [column for column in free if column.startswith("feedback.")]
    if "user_input" in columns or {"question", "contexts"} <= columns.keys():
        return "Ragas", [column for column in free if _is_a_metric(column, records)]
    return None, []


def _is_a_metric(column: str, records: list[Record]) -> bool:
    """Users name their own metrics, so any other column of small numbers is one."""
    name = normalised(column)
    if field_of(column) or name.startswith(RATER_PREFIX) or NO_METRIC.search(name):
        return False
    numbers = [values.number(cell) for r in records if values.word(cell := r.get(column))]
    return bool(numbers) and all(n is not None and abs(n) <= HIGHEST_METRIC for n in numbers)


def take_metrics(sources: list[Source], judge: str | None, columns: list[str]) -> None:
    """Give each source the scores of one column."""
    names = [column.removeprefix("feedback.").partition("(")[0] for column in columns]
    for source, column, name in zip(sources, columns, names, strict=True):
        source.judge = judge
        source.mapping["score"] = column
        source.metrics = columns
        if column.startswith(LOWER_IS_BETTER):
            source.lower_is_better = True
        if len(columns) > 1:
            source.suffix = re.sub(
                r"[^\w.]+", "-", column if names.count(name) > 1 else name
            ).strip("-")


def _comparable(cell: object) -> str:
    """A frame makes 1.0 of 1 in a column with gaps."""
    return f"{cell:.15g}" if isinstance(cell, float) else values.spelling(cell)


def only(records: Records, where: Mapping[str, str]) -> Records:
    """The rows in which each column has the wanted value, without those columns."""
    wanted = {normalised(name): _comparable(value) for name, value in where.items()}
    found = False
    for line, record in records:
        cells = {normalised(name): cell for name, cell in record.items()}
        for path in where:
            if (cell := dig(record, path)) is not MISSING:
                cells[normalised(path)] = cell
        if all(_comparable(cells.get(name)) == value for name, value in wanted.items()):
            found = True
            yield line, {name: c for name, c in record.items() if normalised(name) not in wanted}
    if not found:
        conditions = " and ".join(f"{name}={value}" for name, value in where.items())
        raise WorkbenchError(f"no row has {conditions}. Check --where.")
