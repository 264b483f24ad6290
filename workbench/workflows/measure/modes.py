"""How often each failure mode occurs in a run, by the reviews of a sample."""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import islice

from workbench.model.printable import Printable
from workbench.stats.estimate import Estimate
from workbench.stats.rates import rate, rate_divisor
from workbench.store import cases, reviews
from workbench.workflows.labels.reviews import Noted, NoteShelf, Reviews, size_of
from workbench.workflows.labels.viewer import Viewer
from workbench.workflows.project import Project
from workbench.workflows.reading import FileRead, Reading
from workbench.workflows.transfer.targets import Target, opened

MOST_EXAMPLES = 3


@dataclass
class ModeExample:
    case: str
    turn: int | None
    note: str


@dataclass
class Mode:
    name: str
    description: str
    cases: int  # all that are in it, also those that someone picked
    in_sample: int
    n: int  # the size of the sample
    rate: Estimate  # in the whole run, by the sample
    examples: list[ModeExample]


@dataclass
class Modes(Printable):
    run: str
    size: int  # the run's cases that have an output
    reviewed: int
    n: int  # of those, the ones that are a random sample
    unsorted: int  # notes that are in no mode
    since_new_mode: int  # cases of the sample that were read after the last new mode
    modes: list[Mode]  # the commonest first
    files: list[FileRead] = field(default_factory=list)  # how each was read


def modes(project: Project, run: Target = None, *, reading: Reading | None = None) -> Modes:
    """Count the failure modes. `run` may be a file, rows or a data frame with `failure_modes`."""
    files: list[FileRead] = []
    with opened(project, run, reading, files=files) as (home, found):
        counted = modes_of(Reviews(home, found), Viewer(home, found, keeps_seals=False))
    counted.files = files
    return counted


def modes_of(read: Reviews, viewer: Viewer) -> Modes:
    """The counts are totals. The examples are those that the viewer may read."""
    sample = Sample(read)
    described = reviews.descriptions(read.project.db)
    notes = defaultdict(list)
    shelf = NoteShelf(viewer)
    for noted in filter(shelf.may_read, read.notes):
        for name in noted.note.modes:
            notes[name].append(noted)
    found = [
        Mode(
            name=name,
            description=described.get(name, ""),
            cases=len(rows),
            in_sample=len(sample.rows.intersection(rows)),
            n=len(sample.rows),
            rate=sample.rate_of(rows),
            examples=_examples(shelf, notes[name]),
        )
        for name, rows in read.rows_by_mode.items()
    ]
    return Modes(
        run=read.run.name,
        size=size_of(read.run),
        reviewed=len(read.by_row),
        n=len(sample.rows),
        unsorted=len(read.unsorted),
        since_new_mode=read.since_new_mode,
        modes=sorted(found, key=lambda mode: -mode.in_sample),
    )


class Sample:
    """The reviewed cases that stand for the run."""

    def __init__(self, read: Reviews) -> None:
        self.rows = set(read.sources)
        clusters = cases.clusters(read.project.db, read.run) if self.rows else {}
        self._cluster_of = {row: clusters[row] for row in self.rows if row in clusters}
        self._sizes = Counter(self._cluster_of.values())

    def rate_of(self, rows: Collection[int]) -> Estimate:
        """The share of the run that is like these cases. Those with one input are a cluster."""
        hits = self.rows.intersection(rows)
        by_cluster = Counter(self._cluster_of.get(row) for row in hits)
        shared = [(by_cluster[key], size) for key, size in self._sizes.items() if size > 1]
        divisor = rate_divisor(len(hits), len(self.rows), shared) if shared else 1
        return rate(len(hits), len(self.rows), divisor)


def _examples(shelf: NoteShelf, notes: list[Noted]) -> list[ModeExample]:
    """The first few cases of a mode, by preference those with a text."""
    by_case: dict[int, Noted] = {}
    for noted in sorted(notes, key=lambda noted: not noted.note.text):
        by_case.setdefault(noted.row, noted)
    shown = shelf.hand_out(islice(by_case.values(), MOST_EXAMPLES))
    return [ModeExample(one.case_id, one.note.turn or None, one.note.text) for one in shown]
