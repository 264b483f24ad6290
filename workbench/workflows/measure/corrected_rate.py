"""The corrected pass rate, from only those labels that are a fair sample of this run."""

from collections import Counter
from collections.abc import Iterator
from typing import Self

from workbench.model.judgment import APP_ERROR
from workbench.model.label import CARRIED_OVER, Label
from workbench.stats.estimate import Estimate, undefined
from workbench.stats.rates import Stratum, corrected_pass_rate
from workbench.store import judgments
from workbench.store.labels import CaseLabels
from workbench.workflows.labels.opinion import SAMPLE, Panel, in_force, opinion

FEWEST_AFTER_A_CHANGE = 10


class Correction:
    """Labels given on another app version still serve wherever the answer stayed the same.

    But those are just the cases that did not change, which is no fair sample. So if a rater has labelled
    a case whose answer is now another, only the unbroken start of their queue counts, or what came
    in with this run's own file.
    """

    def __init__(self, panel: Panel, rubrics: list[str]) -> None:
        self.panel, self.rubrics = panel, rubrics
        self.outdated = 0
        self._labels: Counter[tuple[str, str | None, str]] = (
            Counter()
        )  # rubric, judge's verdict, label
        self._first_gap: dict[str, int] = {}
        self._last_fresh: dict[str, int] = {}

    def add(self, rubric: str, case: CaseLabels, sample: list[Label], verdict: str | None) -> None:
        """`sample` are the case's labels in force, and `verdict` is their majority."""
        if verdict:
            self._labels[rubric, case.verdict, verdict] += 1
        for label in sample:
            if label.origin == "queue" and label.answers_run == self.panel.run.answers_run:
                self._last_fresh[label.rater] = max(case.draw, self._last_fresh.get(label.rater, 0))
        self.outdated += any(label.answers_run == CARRIED_OVER for label in sample)
        if len(case.labels) > len(sample) and case.answer_hash:
            others = [label for label in case.labels if label.answer_hash != case.answer_hash]
            elsewhere = {
                x.rater
                for x in in_force(others, SAMPLE)
                if (x.origin == "key") == self.panel.uses_key
            }
            gaps = elsewhere - {label.rater for label in sample}
            self.outdated += bool(gaps)
            for rater in gaps:
                self._first_gap[rater] = min(case.draw, self._first_gap.get(rater, case.draw))

    def is_fair(self, label: Label, draw: int) -> bool:
        """`draw` is the place of the label's case in the queue."""
        if label.answers_run == CARRIED_OVER:
            return False
        if label.rater not in self._first_gap:
            return True
        if label.origin != "queue" and label.answers_run == self.panel.run.answers_run:
            return True
        if (reached := self._last_fresh.get(label.rater)) is None:
            return False
        # The queue passes over what the rater has labelled before, so those labels belong to its start too.
        return draw <= reached or (label.origin == "queue" and draw <= self._first_gap[label.rater])

    @classmethod
    def of(cls, panel: Panel, rubrics: list[str]) -> Self:
        correction = cls(panel, rubrics)
        for name, case, history in panel.cases(rubrics):
            correction.add(name, case, in_force(history, SAMPLE), None)
        return correction

    def fair_labels(self) -> Iterator[tuple[str, CaseLabels, list[Label]]]:
        """Rubric, case and labels of the fair sample. Every case must have been added before."""
        for rubric, case, history in self.panel.cases(self.rubrics):
            if fair := [
                label for label in in_force(history, SAMPLE) if self.is_fair(label, case.draw)
            ]:
                yield rubric, case, fair

    def estimate(self) -> Estimate:
        run, labels = self.panel.run, self._labels
        if run.is_pairs or run.status in ("unjudged", "incomplete"):
            return undefined()
        if self.outdated:
            labels = Counter()
            for rubric, case, fair in self.fair_labels():
                if verdict := opinion(fair).verdict:
                    labels[rubric, case.verdict, verdict] += 1
            if labels.total() < FEWEST_AFTER_A_CHANGE:
                return undefined()
        sizes: Counter[tuple[str, str | None]] = Counter()
        crashes = 0
        for tally in judgments.tallies(self.panel.project.db, run.id):
            if tally.rubric in self.rubrics and not tally.example:
                if (tally.error or "").startswith(APP_ERROR):
                    crashes += tally.cases
                else:
                    sizes[tally.rubric, tally.verdict] += tally.cases
        # Passes first, then fails, then errors.
        order = sorted(sizes, key=lambda stratum: (stratum[0], stratum[1] or ""), reverse=True)
        strata = [
            Stratum(sizes[s], labels[*s, "pass"] + labels[*s, "fail"], labels[*s, "pass"])
            for s in order
        ]
        return corrected_pass_rate(strata, crashes)
