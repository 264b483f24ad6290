"""A run's cases as one rater may see them. What is sealed never leaves this module."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from workbench.model.case import Case
from workbench.model.judgment import PASS_FAIL, Judgment
from workbench.model.label import Label
from workbench.model.review import Review, in_sight
from workbench.model.run import Run
from workbench.store import cases, labels, listing, replies, reviews
from workbench.store.replies import Exchange
from workbench.workflows.labels.disputes import (
    Dispute,
    ReadDisputes,
    differs,
    disputes_in,
    read_disputes,
    standing,
)
from workbench.workflows.labels.evidence import Evidence
from workbench.workflows.labels.opinion import in_force
from workbench.workflows.labels.reviews import NoteShelf, Reviews
from workbench.workflows.labels.viewer import Viewer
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
    "skipped_rows",
]

SORTS = tuple(listing.SORTS)
BY_LABELS = ("labelled", "unlabelled", "disputed", "raters split")
MODE = "mode "  # before the name of a failure mode, in a filter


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
    reviews: list[Review] = field(default_factory=list)


def entry_of(evidence: Evidence, row: int, rater: str) -> Entry:
    db = evidence.project.db
    case, judgment = cases.get(db, row)
    history = [label for label in labels.of_case(db, case) if not label.held_out]
    evidence.scoring.apply(row, history)
    entry = Entry(case, judgment=judgment, labels=in_force(history))
    entry.reviews = _reviews_of(evidence.project, case)
    person = standing(evidence.visible(history), rater)
    if person:
        entry.said = person.word
        entry.disputed = differs(person, judgment or Judgment(), evidence.run.kind)
    return entry


def _reviews_of(project: Project, case: Case, sealed_for: str | None = None) -> list[Review]:
    """On a sealed case, the review of another rater who has labelled it stays hidden too."""
    given = reviews.of_case(project.db, case.key)
    history = labels.of_case(project.db, case) if given else []
    hidden = {label.rater for label in history} - {sealed_for} if sealed_for else set()
    return [review for review in in_sight(given, history) if review.rater not in hidden]


def high_risk_rows(project: Project, run: Run) -> list[int]:
    """The high-risk cases that no person has labelled yet."""
    return [
        case.row
        for case, _ in cases.having(project.db, run.id, "high_risk")
        if not in_force(x for x in labels.of_case(project.db, case) if x.origin != "key")
    ]


def skipped_rows(project: Project, run: Run) -> list[int]:
    """The drawn cases that still wait for a label."""
    sample = Evidence(project, run).drawn
    return [drawn.case.row for drawn in sample if not drawn.given and drawn.role != "held out"]


def sample_case(project: Project, run: Run, rubric: str) -> Case | None:
    """One to preview a prompt with, from the far end of the labelling queue."""
    last = next(cases.shuffled(project.db, run.id, rubric, backwards=True), None)
    return cases.get(project.db, last.row)[0] if last else None


class Browser:
    def __init__(self, project: Project, run: Run, rater: str) -> None:
        self.project, self.run, self.rater = project, run, rater
        self.viewer = Viewer(project, run, rater)
        self._sealed = self.viewer.sealed
        self._whose = Evidence(project, run)

    @property
    def sealed_count(self) -> int:
        return len(self._sealed)

    def filters(self) -> list[str]:
        kind = self.run.kind
        found = ["all", *kind.classes, "error"]
        if kind.name == "classes":
            outcomes = PASS_FAIL if kind.failing else ()
            found = ["all", *outcomes, *(listing.CLASS + name for name in kind.classes), "error"]
        if any(use.kind.name == "scores" for use in self.run.rubrics.values()):
            found.append("flagged")
        return [*found, *BY_LABELS, "high-risk"]

    @cached_property
    def has_reviews(self) -> bool:
        return reviews.any_in_run(self.project.db, self.run.id)

    @cached_property
    def _reviews(self) -> Reviews:
        """All but those that would give a sealed label away."""
        hidden = NoteShelf(self.viewer).sealed if self.has_reviews else ()
        return Reviews(self.project, self.run, hidden)

    @cached_property
    def by_reviews(self) -> dict[str, set[int]]:
        """The further filters that notes and failure modes give, each with its rows."""
        if not self.has_reviews:
            return {}
        read = self._reviews
        notes = read.review_notes
        found = {MODE + name: set(rows) for name, rows in read.rows_by_mode.items()}
        found["noted"] = {noted.row for noted in notes}
        found["noted, in no mode"] = {noted.row for noted in notes if noted.note.is_unsorted}
        found["reviewed"] = set(read.by_row)
        return found

    def _noted_with(self, search: str) -> set[int]:
        """The rows with this text in a note or a mode. Sealed labels have no say."""
        wanted, db = search.casefold(), self.project.db
        said = [
            (noted.row, text)
            for noted in self._reviews.review_notes
            for text in (noted.note.text, *noted.note.modes)
        ]
        for case in Evidence(self.project, self.run).cases if labels.any_note(db) else ():
            if case.row not in self._sealed:
                said += [(case.row, label.note) for label in in_force(case.labels)]
        return {row for row, text in said if wanted in text.casefold()}

    def tags(self) -> list[str]:
        return listing.tags(self.project.db, self.run.id)

    def rows(self, query: Query) -> Sequence[int]:
        chosen = self._chosen(query.show)
        is_outcome = chosen is None and query.show != "all"
        is_inverse = query.show == "unlabelled"
        return listing.rows(
            self.project.db,
            self.run.id,
            sealed=self._sealed,
            outcome=query.show if is_outcome else None,
            among=None if is_inverse else chosen,
            outside=chosen if chosen and is_inverse else (),
            tag=query.tag,
            search=query.search,
            found_elsewhere=self._noted_with(query.search) if query.search else (),
            sort=query.sort,
        )

    def _chosen(self, show: str) -> set[int] | None:
        if show == "high-risk":
            return {case.row for case, _ in cases.having(self.project.db, self.run.id, "high_risk")}
        if show == "disputed":
            return {dispute.row for dispute in self.disputes().shown if not dispute.settled}
        if show not in self.filters():
            return self.by_reviews.get(show, set())
        if show not in BY_LABELS:
            return None
        given = {case.row: in_force(case.labels) for case in Evidence(self.project, self.run).cases}
        if show == "raters split":
            said = {row: {x.verdict or x.overall for x in found} for row, found in given.items()}
            return {row for row, different in said.items() if len(different) > 1} - self._sealed
        return {row for row, found in given.items() if found}

    def disputes(self, rubric: str | None = None) -> ReadDisputes:
        return read_disputes(self.viewer, Evidence(self.project, self.run, rubric), self.rater)

    def disputes_with(self, search: str, among: list[Dispute]) -> list[Dispute]:
        """Those that have this text in their case, criterion, kind or cause."""
        rows, wanted = set(self.rows(Query(search=search))), search.casefold()

        def has_it(dispute: Dispute) -> bool:
            own = dispute.criterion, dispute.kind, dispute.cause or "", dispute.note
            return any(wanted in text.casefold() for text in own)

        # The name of a criterion stands in every reason, so it picks that criterion's alone.
        by_criterion = [dispute for dispute in among if dispute.criterion.casefold() == wanted]
        return by_criterion or [one for one in among if one.row in rows or has_it(one)]

    def notes_on(self, rubric: str) -> list[str]:
        """What raters who read a dispute noted that the rubric should say."""
        return [
            dispute.note
            for dispute in disputes_in(Evidence(self.project, self.run, rubric), self.rater)
            if dispute.cause == "rubric" and dispute.note and dispute.row not in self._sealed
        ]

    def entry(self, row: int) -> Entry:
        if row not in self._sealed:
            return entry_of(self._whose, row, self.rater)
        case = cases.get(self.project.db, row)[0]
        case.details.pop("metadata", None)  # another column may well hold someone's verdict
        return Entry(case, sealed=True, reviews=_reviews_of(self.project, case, self.rater))

    def note_seen(self, entries: Sequence[Entry]) -> None:
        """These entries are on screen."""
        telling = [entry for entry in entries if entry.judgment or entry.labels]
        compared = []
        for entry in telling:
            if entry.labels:
                case = labels.without_labels(self.project.db, self.run, entry.case.id)
                case.labels = entry.labels
                compared.append(case)
        self.viewer.record([entry.case.text_key for entry in telling], compared)

    def exchanges(self, entry: Entry) -> list[Exchange]:
        """The exact prompts and raw replies."""
        references = entry.judgment.replies if entry.judgment else []
        found = (replies.exchange(self.project.db, reference) for reference in references)
        return [exchange for exchange in found if exchange]
