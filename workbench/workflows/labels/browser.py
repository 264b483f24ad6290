"""A run's cases as one rater may see them. What is sealed never leaves this module."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from workbench.model.case import Case
from workbench.model.judgment import Judgment, classes
from workbench.model.label import Label
from workbench.model.run import Run
from workbench.store import cases, labels, listing, replies
from workbench.store.replies import Exchange
from workbench.workflows.labels.disputes import difference, disputes_of, standing
from workbench.workflows.labels.evidence import Blindness
from workbench.workflows.labels.opinion import Panel, in_force
from workbench.workflows.project import Project

__all__ = [
    "SORTS",
    "Browser",
    "Entry",
    "Exchange",
    "Query",
    "entry_of",
    "high_risk_rows",
    "sample_case",
]

SORTS = tuple(listing.SORTS)
BY_LABELS = ("labelled", "unlabelled", "disputed", "raters split")


@dataclass(frozen=True)
class Query:
    show: str = "all"
    tag: str | None = None
    search: str = ""
    sort: str = "order"


@dataclass
class Entry:
    case: Case
    sealed: bool = False
    judgment: Judgment | None = None
    labels: list[Label] = field(default_factory=list)
    said: str = ""  # the rater's own label, or else the others' majority
    disputed: bool = False


def entry_of(panel: Panel, row: int, rater: str) -> Entry:
    case, judgment = cases.get(panel.project.db, row)
    history = [x for x in labels.of_case(panel.project.db, case) if x.held_at or not x.held_out]
    entry = Entry(case, judgment=judgment, labels=in_force(history))
    if person := standing(panel.visible(history, case.answer_hash), rater):
        entry.said = person.word
        entry.disputed = bool(judgment and difference(person, judgment.verdict, judgment.overall))
    return entry


def high_risk_rows(project: Project, run: Run) -> list[int]:
    """Those that no person has labelled yet."""
    return [
        case.row
        for case, _ in cases.having(project.db, run.id, "high_risk")
        if not in_force(
            label for label in labels.of_case(project.db, case) if label.origin != "key"
        )
    ]


def sample_case(project: Project, run: Run, rubric: str) -> Case | None:
    """One to preview a prompt with, from the far end of the labelling queue."""
    last = next(cases.shuffled(project.db, run.id, rubric, backwards=True), None)
    return cases.get(project.db, last[1])[0] if last else None


class Browser:
    def __init__(self, project: Project, run: Run, rater: str) -> None:
        self.project, self.run, self.rater = project, run, rater
        self.blindness = Blindness(project, run, rater)
        self.sealed = self.blindness.sealed()
        self.panel = Panel(project, run)

    def sealed_ids(self) -> set[str]:
        return {case.id for case, _ in cases.some(self.project.db, self.sealed)}

    def filters(self) -> list[str]:
        verdicts = [*classes(self.run.main_rubric.kind), "error"]
        scored = any(use.kind == "scores" for use in self.run.rubrics.values())
        return ["all", *verdicts, *["flagged"] * scored, *BY_LABELS, "high-risk"]

    def tags(self) -> list[str]:
        return listing.tags(self.project.db, self.run.id)

    def rows(self, query: Query) -> Sequence[int]:
        chosen = self._chosen(query.show)
        is_outcome = chosen is None and query.show != "all"
        return listing.rows(
            self.project.db,
            self.run.id,
            sealed=self.sealed,
            outcome=query.show if is_outcome else None,
            among=None if query.show == "unlabelled" else chosen,
            outside=chosen or () if query.show == "unlabelled" else (),
            tag=query.tag,
            search=query.search,
            sort=query.sort,
        )

    def _chosen(self, show: str) -> set[int] | None:
        if show == "high-risk":
            return {case.row for case, _ in cases.having(self.project.db, self.run.id, "high_risk")}
        if show == "disputed":
            found = disputes_of(self.project, self.run, self.rater)
            return {dispute.row for dispute in found if not dispute.settled} - self.sealed
        if show == "raters split":
            votes = ((case.row, in_force(history)) for _, case, history in self.panel.cases())
            return {
                row for row, given in votes if len({x.verdict or x.overall for x in given}) > 1
            } - self.sealed
        if show in BY_LABELS:
            return {case.row for _, case, history in self.panel.cases() if in_force(history)}
        return None

    def entry(self, row: int) -> Entry:
        if row not in self.sealed:
            return entry_of(self.panel, row, self.rater)
        case = cases.get(self.project.db, row)[0]
        case.details.pop("metadata", None)  # another column may well hold someone's verdict
        return Entry(case, sealed=True)

    def note_seen(self, entries: Sequence[Entry]) -> None:
        self.blindness.note_seen(entry.case for entry in entries if entry.judgment or entry.labels)

    def exchanges(self, entry: Entry) -> list[Exchange]:
        """The exact prompts and raw replies."""
        references = entry.judgment.replies if entry.judgment else []
        return [
            found
            for reference in references
            if (found := replies.exchange(self.project.db, reference))
        ]
