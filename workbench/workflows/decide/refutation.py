"""Whether a run's own labels show that its judge cannot be relied on."""

from workbench.model.config import Bar
from workbench.model.label import Label
from workbench.stats.certification import LOOKS, RISK
from workbench.stats.paired import mid_p
from workbench.store.labels import LabelledCase
from workbench.workflows.decide.certificate import held_against
from workbench.workflows.labels.agreement import Pairs
from workbench.workflows.labels.evidence import Evidence

Labelled = list[tuple[LabelledCase, list[Label]]]


def refutation(evidence: Evidence, bar: Bar | None) -> str | None:
    """Why the labels under one rubric refute the judge, if they do. `bar` is the frozen one."""
    (name,) = evidence.rubrics
    use = evidence.run.rubrics[name]
    pairs = Pairs(_once_each(_weighty_labels(evidence)))
    figures = pairs.figures(use)
    if figures.confusion:
        missed = round(figures.confusion["missed"])
        passed = round(figures.confusion["missed"] + figures.confusion["both_pass"])
        if mid_p(missed, passed) < RISK:
            return f"people failed {missed:,} of the {passed:,} labelled cases that it passed"
    if bar and held_against(bar, pairs, use).decision == "rejected":
        return (
            f"on {figures.compared:,} labels it falls short of the bar that it was frozen at "
            f"(kappa {figures.kappa.value:.2f})"
        )
    return None


def _weighty_labels(evidence: Evidence) -> Labelled:
    """A full sample outweighs cases that someone picked. Until there is one, every label counts."""
    is_full = sum(bool(drawn.given) for drawn in evidence.sample) >= LOOKS[0]
    if is_full and not evidence.uses_key:
        return [(drawn.case, drawn.given) for drawn in evidence.drawn if drawn.given]
    return evidence.by_people()


def _once_each(labelled: Labelled) -> Labelled:
    return list({case.identity: (case, given) for case, given in labelled}.values())
