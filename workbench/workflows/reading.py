"""Reading files up to the point where they can be copied into a project."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from workbench.files import datasets
from workbench.files.fields import check_mapping
from workbench.files.reader import CaseReader
from workbench.files.rubrics import RubricFile
from workbench.files.sources import Source, open_sources
from workbench.files.text import file_digest, naming
from workbench.files.values import items
from workbench.files.verdicts import BLANK, VerdictRules
from workbench.model.errors import WorkbenchError
from workbench.model.judgment import PAIR, PASS_FAIL
from workbench.model.row import Row
from workbench.model.run import ONE_FILE, RECORDED, THRESHOLD, key_of_name
from workbench.store.staging import Stage
from workbench.workflows.project import Project

# Told how much is done and how much there is, if known. It may raise to stop the work.
Progress = Callable[[int, int | None], None]

MEANINGS = (*PASS_FAIL, *PAIR, BLANK)


@dataclass(frozen=True)
class Reading:
    """How to read a file, where its column names and words do not say."""

    map: Mapping[str, str] = field(default_factory=dict)  # field -> column or dotted path
    words: Mapping[str, str] = field(default_factory=dict)  # the file's word -> verdict
    rater: str | None = None
    scale: tuple[float, float] | None = None
    threshold: float | None = None
    sheet: str | None = None
    where: Mapping[str, str] = field(
        default_factory=dict
    )  # only the rows with this value in this column
    random_sample: bool = False  # the labelled cases of a partly labelled file were drawn at random

    def __post_init__(self) -> None:
        check_mapping(self.map)
        for word, verdict in self.words.items():
            if verdict not in MEANINGS:
                raise WorkbenchError(
                    f"--word {word}={verdict}: a word can mean {', '.join(MEANINGS)}."
                )
        if not all(map(math.isfinite, [*(self.scale or ()), self.threshold or 0])):
            raise WorkbenchError("--scale and --threshold need ordinary numbers.")
        if self.scale and self.scale[0] >= self.scale[1]:
            raise WorkbenchError("--scale runs upwards, as in 1-5.")


@dataclass
class Staged:
    """A file that was read without a mistake, and is ready to be copied in."""

    path: Path
    reader: CaseReader
    stage: Stage

    @property
    def name(self) -> str:
        return self.named(self.path.stem)

    def named(self, name: str) -> str:
        return "-".join(filter(None, (name, self.reader.source.suffix)))

    @property
    def judged(self) -> bool:
        return self.reader.verdicts.has_verdicts

    def describe(self) -> str:
        reader = self.reader
        if origin := "a workbench export" if reader.is_export else reader.source.tool:
            return f"{self.path.name}: read as {origin}{'' if reader.is_export else ' results'}."
        pairs = [
            name if name == column else f"{name} ← {column}"
            for name, column in reader.mapping.items()
        ]
        rest = [column for column in reader.columns_seen if column not in reader.mapping.values()]
        return f"{self.path.name}: {', '.join(pairs)}." + (
            f" Kept as metadata: {', '.join(rest)}." if rest else ""
        )

    def columns(self, judge: str | None) -> dict[str, Any]:
        """What the file tells about its run."""
        reader = self.reader
        told = (
            reader.first
            if reader.is_export
            else {"judge": reader.source.judge, "app": reader.source.app}
        )
        columns: dict[str, Any] = {
            n: str(told[n]) for n in ("app", "app_version", "app_model") if told.get(n)
        }
        if self.judged:
            columns |= {name: items(told[name]) for name in ("models", "sent") if name in told}
            columns["judge"] = str(judge or told.get("judge") or RECORDED)
            columns["judge_key"] = self._judge_key(judge, told)
            threshold = reader.rules.threshold
            if threshold is not None:
                columns["sent"] = [f"{THRESHOLD}{threshold:g}"]
        return columns

    def _judge_key(self, named: str | None, told: dict[str, Any]) -> str:
        """Only the user can say that two files of verdicts are by the same judge."""
        exported_key = str(told.get("judge_key", ""))
        is_as_exported = exported_key and named in (None, told.get("judge"))
        if named and not (is_as_exported and not exported_key.startswith(ONE_FILE)):
            return key_of_name(named)
        if is_as_exported and exported_key != key_of_name(RECORDED):
            return exported_key
        return ONE_FILE + self.stage.hash_of_verdicts()


@contextmanager
def staging(
    project: Project,
    paths: Sequence[Path],
    reading: Reading,
    rubric: RubricFile | None,
    progress: Progress | None,
    keep_judgments: bool = True,
) -> Iterator[list[Staged]]:
    r = reading
    rules = VerdictRules(
        rubric.rubric if rubric else None, r.rater, r.scale, r.threshold, r.words, keep_judgments
    )
    staged: list[Staged] = []
    try:
        for path in paths:
            with naming(path):
                for source in _sources(path, reading, keep_judgments):
                    reader = CaseReader(source, reading.map, rules, file_digest(path))
                    staged.append(Staged(path, reader, Stage(project.db, len(staged))))
                    _fill(staged[-1], progress, reading.rater)
        yield staged
    finally:
        for part in staged:
            part.stage.drop()


def _sources(path: Path, reading: Reading, keep_judgments: bool) -> list[Source]:
    def opened() -> list[Source]:
        sources = open_sources(path, [*reading.map.values(), *reading.where], reading.sheet)
        for source in sources if reading.where else ():
            source.records = datasets.only(source.records, reading.where)
        return sources

    return [
        part
        for s in opened()
        for part in datasets.adapted(lambda: opened()[0], s, reading.map, keep_judgments)
    ]


def _fill(part: Staged, progress: Progress | None, rater: str | None) -> None:
    def watched(report: Progress) -> Iterator[Row]:
        for number, row in enumerate(part.reader.rows()):
            if not number % 2000:
                report(number, None)
            yield row

    part.stage.fill(watched(progress) if progress else part.reader.rows())
    if repeated := part.stage.repeated_id():
        case_id, first, second = repeated
        raise WorkbenchError(
            f"row {second}: the id '{case_id}' is already in row {first}. "
            "Give each case its own, or add --map id=- to do without."
        )
    if part.judged and part.reader.verdicts.rules.keep_judgments and not part.reader.is_export:
        part.stage.blanks_are_errors()
    if rater and len(part.stage.raters()) == 1:
        part.stage.rename_raters(rater)
