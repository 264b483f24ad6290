"""The rules of evidence. Every figure, decision and screen takes its labels from here.

Which labels are a sample of a run (`Evidence.sample`):
 1. A sample comes from the queue, from files that label every case, or from a file that the
    user declares to be one. It speaks only for exactly the outputs that it was drawn from.
 2. Every drawn case counts, also one that was skipped, tied or not judged. The app may be fitted
    to cases drawn from earlier outputs, so a round that revisits them stands only for itself.
 3. Other labels show agreement on their own cases. They correct no rate and freeze nothing.
 4. The demo's answer key stands in only until a person labels, and never freezes.

Which of them test a judge (`Evidence.for_freezing`):
 5. Once anyone has read whether a label and a verdict differ, or has reviewed the case, that
    text is a tuning case for every judge version and every set of outputs made later, under any
    id or rubric name.
 6. Only a rater's last blind label tests, and identical cases test once.
 7. A drawn case that has no blind label, because it was skipped or its verdict was looked up
    after the draw, is a disagreement.
 8. The other drawn cases, and second looks, can speak against a judge, but never for it.
 9. For one criterion alone, a case whose label does not answer that criterion is a skipped one.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from workbench.model.clock import now
from workbench.model.label import Label, Source
from workbench.model.run import Run
from workbench.store import labels, marks, runs, samples, shown
from workbench.store.labels import LabelledCase
from workbench.store.samples import Draw
from workbench.workflows.labels.opinion import UNPICKED, Opinion, after_review, in_force, opinion
from workbench.workflows.labels.scoring import Scoring
from workbench.workflows.project import Project, rubrics_in

BY_PEOPLE = ("queue", "imported")
ORIGIN_OF = {"queue": "queue", "file": "imported", "declared": "imported", "key": "key"}

Role = Literal["test", "tuning", "not blind", "repeat", "revisited", "held out"]


@dataclass(slots=True)
class Drawn:
    """A case of a sample, and what became of it."""

    case: LabelledCase
    source: Source
    at: str
    given: list[Label]  # the labels that count; none if it was skipped
    role: Role = "test"

    @property
    def person(self) -> Opinion | None:
        return opinion(self.given) if self.given else None


def blind_labels(history: list[Label]) -> list[Label]:
    """Each person's last blind answer. What they said after the meter moved changes nothing."""
    return in_force([label for label in history if label.blind], BY_PEOPLE)


def is_tuning(project: Project, run: Run, text_key: int, rubric: str) -> bool:
    """Whether reading about this text could have shaped the run's judge or its outputs."""
    compared = shown.compared_at(project.db, text_key)
    return compared is not None and compared < run.made.get(rubric, now())


class Evidence:
    """The labels on a run's answers: one rater's, or everybody's."""

    def __init__(
        self,
        project: Project,
        run: Run,
        rubric: str | None = None,
        rater: str | None = None,
        criterion: str | None = None,
    ) -> None:
        """With `criterion`, each verdict and label is the one on that criterion."""
        self.project, self.db, self.run, self.rater = project, project.db, run, rater
        self.criterion = criterion
        self._unanswered: set[int] = set()  # the rows with a label that leaves the criterion open
        self.scoring = Scoring(project, run)
        self.rubrics = rubrics_in(run, rubric)
        is_key = labels.raters(self.db, run.id)
        if rater:
            self.uses_key = is_key.get(rater, False)
        else:
            self.uses_key = bool(is_key) and all(is_key.values())
        self._with_held_out: dict[int, list[Label]] = {}  # the whole history, by row

    def visible(self, history: list[Label]) -> list[Label]:
        """Those of a case's labels that count, and that are not held out."""
        return [x for x in history if (x.origin == "key") == self.uses_key and not x.held_out]

    @cached_property
    def cases(self) -> list[LabelledCase]:
        """The labelled cases with their visible labels, but for the prompt's worked examples."""
        found = []
        for rubric in self.rubrics:
            for case in labels.by_case(self.db, self.run, rubric, self.rater):
                self._weigh(case)
                if any(label.held_out for label in case.labels):
                    self._with_held_out[case.row] = case.labels
                case.labels = self.visible(case.labels)
                if not case.example:
                    found.append(case)
        return found

    def _weigh(self, case: LabelledCase) -> LabelledCase:
        """Give a case and its labels the verdicts that count here."""
        self.scoring.apply(case.row, case.labels)
        if self.criterion is None:
            return case
        case.verdict = case.criteria.get(self.criterion)
        for label in case.labels:
            if not label.is_undo:
                label.verdict = self.scoring.answer_on(self.criterion, label)
                if label.verdict is None and label.origin != "key":
                    self._unanswered.add(case.row)
        return case

    @property
    def held_out(self) -> int:
        """How many cases have only labels that are held out."""
        return sum(case.row in self._with_held_out and not case.labels for case in self.cases)

    def _history(self, case: LabelledCase) -> list[Label]:
        return self._with_held_out.get(case.row, case.labels)

    @cached_property
    def skipped_rows(self) -> set[int]:
        skipped = marks.in_run(self.db, self.rater, "skipped", self.run.id)
        if self.criterion:
            skipped |= {case.row for case in self.cases} & self._unanswered
        return skipped

    @cached_property
    def drawn(self) -> list[Drawn]:
        """Every case that was drawn from this run's outputs, with its latest labels."""
        found: dict[int, Drawn] = {}
        for rubric in self.rubrics:
            by_id = {case.id: case for case in self.cases if case.rubric == rubric}
            sources = samples.of_outputs(self.db, rubric, self.run.outputs[rubric])
            for source in sorted(sources):  # the queue comes last
                for drawn in self._drawn_by(source, sources[source], rubric, by_id):
                    found.setdefault(drawn.case.row, drawn)
        identities = set()
        for drawn in found.values():
            if not drawn.given and drawn.case.row in self._with_held_out:
                drawn.role = "held out"
            elif drawn.role == "test" and drawn.case.identity in identities:
                drawn.role = "repeat"
            identities.add(drawn.case.identity)
        return list(found.values())

    @cached_property
    def sample(self) -> list[Drawn]:
        """The drawn cases that stand for the run."""
        return [drawn for drawn in self.drawn if drawn.role != "revisited"]

    def _drawn_by(
        self, source: Source, draws: list[Draw], rubric: str, by_id: dict[str, LabelledCase]
    ) -> list[Drawn]:
        if not self._counts(source, len(draws), rubric, by_id.values()):
            return []
        found = []
        for one in draws:
            case = by_id.get(one.case_id)
            case = case or self._weigh(labels.without_labels(self.db, self.run, one.case_id))
            role: Role = "revisited" if one.stratum == "revisited" else "test"
            found.append(Drawn(case, source, one.at, in_force(case.labels, UNPICKED), role))
        if source == "queue":
            # Any unbroken stretch of a shuffle is a random draw. Its ends wait for their labels.
            reached = [index for index, drawn in enumerate(found) if self._was_reached(drawn.case)]
            found = found[reached[0] : reached[-1] + 1] if reached else []
        if len(found) == self.run.answered[rubric]:  # all cases stand for themselves anyway
            found = [replace(drawn, role="test") for drawn in found]
        return [drawn for drawn in found if not drawn.case.example]

    def _counts(
        self, source: Source, size: int, rubric: str, labelled: Iterable[LabelledCase]
    ) -> bool:
        """Whether what this source drew is a sample, and one of these raters."""
        if source in ("file", "key") and size < self.run.answered[rubric]:
            return False
        if source == "queue" and self.skipped_rows and not self.uses_key:
            return True
        origin = ORIGIN_OF[source]
        return any(label.origin == origin for case in labelled for label in self._history(case))

    def _was_reached(self, case: LabelledCase) -> bool:
        history = self._history(case)
        return bool(in_force(history, UNPICKED) or blind_labels(history)) or (
            case.row in self.skipped_rows
        )

    @cached_property
    def measured(self) -> list[tuple[LabelledCase, list[Label]]]:
        """What agreement is measured on: the sample, or for want of one all unpicked labels."""
        if self.sample:
            return [(drawn.case, drawn.given) for drawn in self.sample if drawn.given]
        unpicked = ((case, in_force(case.labels, UNPICKED)) for case in self.cases)
        return [(case, given) for case, given in unpicked if given]

    @property
    def others(self) -> list[tuple[LabelledCase, list[Label]]]:
        """The labelled cases that are not measured on."""
        measured = {case.row for case, _ in self.measured}
        rest = ((case, in_force(case.labels)) for case in self.cases if case.row not in measured)
        return [(case, given) for case, given in rest if given]

    def by_people(self) -> list[tuple[LabelledCase, list[Label]]]:
        """All that people have said of these answers, also under other ids. It can only refute."""
        histories = {case.row: case for case in self.cases}
        for rubric in self.rubrics:
            for case in labels.under_other_ids(self.db, self.run, rubric):
                if not case.example and case.row not in histories:
                    self._weigh(case)
                    histories[case.row] = case
        found = []
        for case in histories.values():
            given = in_force(x for x in case.labels if x.origin != "key" and not x.held_out)
            if given:
                found.append((case, given))
        return found

    def for_freezing(self) -> list[Drawn]:
        """The sample as `freeze` takes it: with blind and held-out labels, and each case's role."""
        if self.uses_key:
            return []
        found, tested = [], set()
        for drawn in self.drawn:
            case = drawn.case
            history = self._history(case)
            given = blind_labels(history)
            role: Role
            if not given and not self._was_dodged(drawn):
                given = in_force(history, BY_PEOPLE)
            if is_tuning(self.project, self.run, case.text_key, case.rubric):
                role = "tuning"
            elif drawn.role == "revisited":
                role = "revisited"
            elif case.identity in tested:
                role = "repeat"
            elif not all(label.blind for label in given):
                role = "not blind"
            else:
                role = "test"
                tested.add(case.identity)
            found.append(replace(drawn, given=given, role=role))
        return found

    def at_last(self, drawn: Drawn) -> Drawn:
        """The drawn case with what people say by now, second looks and corrections included."""
        return replace(drawn, given=after_review(self._history(drawn.case)) or drawn.given)

    def _was_dodged(self, drawn: Drawn) -> bool:
        """Whether a rater passed the case over, or looked at its verdict once it was drawn."""
        if drawn.case.row in self.skipped_rows:
            return True
        for label in self._history(drawn.case):
            seen = shown.seen_at(self.db, label.rater, drawn.case.text_key, drawn.case.rubric)
            if seen is not None and seen > drawn.at:
                return True
        return False

    def judges_tried(self, rubric: str, test: list[Drawn]) -> int:
        """How many judge versions have a total on these labels, from which to pick the best."""
        # A file's labels can be brought in again under any rubric name. The queue's cannot.
        is_from_files = any(self.is_from_a_file(drawn) for drawn in test)
        keys = [drawn.case.text_key for drawn in test]
        return max(1, samples.judges_tried(self.db, keys, None if is_from_files else rubric))

    def is_from_a_file(self, drawn: Drawn) -> bool:
        """Whether its labels were given elsewhere, so that nothing here shows how."""
        return any(label.home != self._home for label in drawn.given)

    @cached_property
    def _home(self) -> str:
        return runs.home(self.db)
