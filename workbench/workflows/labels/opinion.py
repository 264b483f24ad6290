"""From the history of a case's labels to what people now say about it."""

from collections.abc import Collection, Iterable, Iterator
from statistics import fmean
from typing import NamedTuple

from workbench.model.errors import WorkbenchError
from workbench.model.label import Label
from workbench.model.run import Run
from workbench.stats.agreement import majority
from workbench.store import labels
from workbench.store.labels import CaseLabels
from workbench.workflows.project import Project

SAMPLE = ("queue", "imported", "key")  # the origins of labels that nobody chose the case for


class Opinion(NamedTuple):
    """What the raters say together: their majority, and their mean scores."""

    verdict: str | None
    overall: float | None
    scores: dict[str, float] | None

    @property
    def word(self) -> str:
        return self.verdict or ("split" if self.overall is None else f"{self.overall:.3g}")


def in_force(history: Iterable[Label], origins: Collection[str] | None = None) -> list[Label]:
    """Each rater's last word, unless it was an undo."""
    last = {label.rater: label for label in history if origins is None or label.origin in origins}
    return [label for label in last.values() if not label.is_undo]


def opinion(given: list[Label]) -> Opinion:
    if len(given) == 1:
        return Opinion(given[0].verdict, given[0].overall, given[0].scores)
    overalls = [label.overall for label in given if label.overall is not None]
    scored = [label.scores for label in given if label.scores]
    scores = (
        {name: fmean(s[name] for s in scored if name in s) for name in scored[0]}
        if scored
        else None
    )
    verdict = majority([label.verdict for label in given if label.verdict])
    return Opinion(verdict, fmean(overalls) if overalls else None, scores)


def after_review(history: list[Label]) -> list[Label]:
    """The labels in force once disputes were looked at again. A review of someone else's label overrules it."""
    sample, reviews = in_force(history, SAMPLE), in_force(history, ("review",))
    raters, reviewers = {label.rater for label in sample}, {label.rater for label in reviews}
    if reviewers - raters:
        return reviews
    return [label for label in sample if label.rater not in reviewers] + reviews or in_force(
        history
    )


class Panel:
    """Whose labels count for a run: one rater, or all people. The answer key stands in only for want of them."""

    def __init__(
        self, project: Project, run: Run, rater: str | None = None, strict: bool = True
    ) -> None:
        self.project, self.run, self.rater = project, run, rater
        known = {} if rater and not strict else labels.raters(project.db, run.id)
        if rater and strict and rater not in known:
            others = f" It has labels by {', '.join(known)}." if known else ""
            raise WorkbenchError(f"Run {run.name} has no labels by '{rater}'.{others}")
        self.uses_key = known.get(rater, False) if rater else bool(known) and all(known.values())

    def hold_against_verdicts(self) -> None:
        labels.hold_against_verdicts(self.project.db, self.run.id, self.rater)

    def cases(
        self, rubrics: Iterable[str] | None = None
    ) -> Iterator[tuple[str, CaseLabels, list[Label]]]:
        """Rubric, case, and the panel's visible labels on this very answer, which may be none."""
        for rubric in rubrics or self.run.rubrics:
            for case in labels.by_case(self.project.db, self.run.id, rubric, self.rater):
                if not case.example:
                    yield rubric, case, self.visible(case.labels, case.answer_hash)

    def visible(self, history: list[Label], answer_hash: str) -> list[Label]:
        return [
            label
            for label in history
            if label.answer_hash == answer_hash
            and (label.origin == "key") == self.uses_key
            and (label.held_at or not label.held_out)
        ]
