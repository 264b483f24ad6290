"""A scored rubric's arithmetic, the same for a judge's scores and a rater's."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from workbench.model.case import Case
from workbench.model.rubric import OVERALL, Rubric

LIST_ITEM = re.compile(r"^[ \t]*(?:[-*•]|\d+[.)])[ \t]", re.MULTILINE)
ROUNDING = 1e-9


class Total(NamedTuple):
    scores: dict[str, float]
    overall: float
    verdict: str


def total(rubric: Rubric, case: Case, given: Mapping[str, float]) -> Total:
    """From the criteria's scores, and any counts, to the verdict.

    Caps and floors look at the scores as given, and caps have the last word. So a higher score
    can never turn a pass into a fail.
    """
    facts = dict(given)
    # Where nobody counted, the items of a list in the output stand in.
    if rubric.counts and (items := len(LIST_ITEM.findall(case.output or ""))):
        facts = {count.name: items for count in rubric.counts} | facts
    floors = [
        floor
        for floor in rubric.floors
        if floor.when in facts and facts[floor.when] >= floor.at_least
    ]
    caps = [cap for cap in rubric.caps if cap.when in facts and facts[cap.when] < cap.below]

    def bounded(name: str, score: float) -> float:
        score = max([score, *(floor.at for floor in floors if floor.score == name)])
        return min([score, *(cap.at for cap in caps if cap.score == name)])

    scores = {
        criterion.name: bounded(criterion.name, given[criterion.name])
        for criterion in rubric.criteria
    }
    weighted = rubric.overall.rule == "weighted_mean"
    weights = {criterion.name: criterion.weight if weighted else 1 for criterion in rubric.averaged}
    overall = bounded(
        OVERALL, sum(scores[name] * w for name, w in weights.items()) / sum(weights.values())
    )
    reached = scores | {OVERALL: overall}
    minimums = rubric.minimums | case.details.get("thresholds", {})
    # A case's thresholds may name criteria of its own rubric, which one that is only being tried lacks.
    passed = all(
        score >= minimums[name] - ROUNDING for name, score in reached.items() if name in minimums
    )
    return Total(scores, overall, "pass" if passed else "fail")
