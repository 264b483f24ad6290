"""What labels alone suggest about a judge's biases. These are hints: nothing was changed and tested."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from workbench.judging.judges import Judge
from workbench.model.case import Case
from workbench.model.judgment import PASS_FAIL
from workbench.model.rubric import Rubric
from workbench.model.run import Run
from workbench.stats.estimate import Estimate
from workbench.stats.hints import doublings, leniency_slope
from workbench.stats.paired import ALPHA
from workbench.stats.rates import rate
from workbench.store import cases, judgments
from workbench.workflows.labels.evidence import Evidence
from workbench.workflows.labels.opinion import opinion
from workbench.workflows.project import Project
from workbench.workflows.runs.engine import Engine

MOST_CASES = 2000
FEWEST_LABELS = 10
MODEL_COLUMNS = ("model", "app_model", "modell", "generator")
SHORTEST_BAND, LONGEST_BAND = (
    3,
    8,
)  # in binary digits of the word count: up to 7 words, and 128 or more


@dataclass
class Hint:
    cases: int
    effect: Estimate  # on how much more often the judge passes than the person
    p: float
    detected: bool


@dataclass
class LengthBand:
    words: str
    cases: int
    judge: Estimate
    labelled: int
    person: Estimate


@dataclass
class Seen:
    case: Case
    judge: str | None
    person: str | None

    @property
    def words(self) -> int:
        return len((self.case.output or "").split())

    @property
    def leniency(self) -> int:
        return (self.judge == "pass") - (self.person == "pass")


def hints(
    project: Project, run: Run, other_judge: Judge | None, rubrics: dict[str, Rubric]
) -> tuple[Hint | None, Hint | None, list[LengthBand]]:
    """The length hint, the self-preference hint, and pass rate against length."""
    if not run.kind.failing or (other_judge and other_judge.paid):
        return None, None, []
    labelled = {seen.case.row: seen for seen in _labelled(project, run)}
    rows = [
        lot.row
        for name in run.rubrics
        for lot in islice(cases.shuffled(project.db, run.id, name), MOST_CASES)
    ]
    left_out = labelled.keys() | judgments.example_rows(project.db, run.id)
    unlabelled = cases.some(project.db, [row for row in rows if row not in left_out])
    everything = [
        *labelled.values(),
        *(Seen(case, run.kind.outcome(j.verdict) if j else None, None) for case, j in unlabelled),
    ]
    everything = [seen for seen in everything if seen.case.output is not None]
    if other_judge:
        engine = Engine(project, other_judge, run.id, "probe")

        async def judge_again(seen: Seen) -> None:
            judgment = await engine.judgment(seen.case, rubrics[seen.case.rubric])
            seen.judge = run.kind.outcome(judgment.verdict) if judgment else None

        engine.each(everything, judge_again)
    both = [seen for seen in everything if seen.judge and seen.person]
    length = _hint([(seen.leniency, doublings(seen.words)) for seen in both])
    return length, None if other_judge else _self_preference(project, run, both), _bands(everything)


def _labelled(project: Project, run: Run) -> Iterator[Seen]:
    found = (
        (case, opinion(given).counted_by(run.kind))
        for case, given in Evidence(project, run).measured
    )
    # The head of the queue is a fair sample of a larger set of labels.
    for case, person in heapq.nsmallest(MOST_CASES, found, key=lambda pair: pair[0].draw):
        if person.verdict in PASS_FAIL:
            by_judge = run.kind.outcome(case.verdict)
            yield Seen(cases.get(project.db, case.row)[0], by_judge, person.verdict)


def _hint(points: list[tuple[int, float]]) -> Hint | None:
    if len(points) < FEWEST_LABELS:
        return None
    effect, p = leniency_slope(*zip(*points, strict=True))
    return Hint(len(points), effect, p, p < ALPHA) if effect.defined else None


def _self_preference(project: Project, run: Run, own: list[Seen]) -> Hint | None:
    """An output's model is named in a column of its case, or by its run. Runs that were judged alike are pooled."""
    judge_names = {
        name.lower() for name in (*run.models, str(run.judge), str(run.judge).partition(":")[2])
    }
    alike = [r for r in project.runs() if r.judge_key == run.judge_key and r.rubrics == run.rubrics]
    others = [r for r in alike if r.app_model and r.app_model != run.app_model]
    points = {}
    for source, found in [(run, own), *((other, _labelled(project, other)) for other in others)]:
        for seen in found:
            metadata = {
                name.lower(): value for name, value in seen.case.details.get("metadata", {}).items()
            }
            model = next(
                (metadata[name] for name in MODEL_COLUMNS if name in metadata), source.app_model
            )
            if model and seen.judge:
                points[seen.case.key] = seen.leniency, float(str(model).lower() in judge_names)
    return _hint(list(points.values()))


def _bands(everything: list[Seen]) -> list[LengthBand]:
    counts: defaultdict[int, Counter[str]] = defaultdict(Counter)
    for seen in everything:
        band = counts[min(LONGEST_BAND, max(SHORTEST_BAND, seen.words.bit_length()))]
        band.update(cases=bool(seen.judge), judge=seen.judge == "pass")
        band.update(labelled=bool(seen.person), person=seen.person == "pass")
    bands = []
    for digits, c in sorted(counts.items()):
        low = 0 if digits == SHORTEST_BAND else 2 ** (digits - 1)
        words = f"{low}+" if digits == LONGEST_BAND else f"{low}–{2**digits - 1}"
        size, labelled = int(c["cases"]), int(c["labelled"])
        bands.append(
            LengthBand(words, size, rate(c["judge"], size), labelled, rate(c["person"], labelled))
        )
    return bands
