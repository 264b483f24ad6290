"""Whether a sample shows that one rubric version with one judge clears the bar."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from workbench.model.config import Bar
from workbench.model.errors import WorkbenchError
from workbench.model.run import RubricUse
from workbench.stats import agreement as stats
from workbench.stats.certification import LOOKS, Certification, certify, last_look
from workbench.stats.clusters import FEWEST_CLUSTERS, Formula
from workbench.workflows.labels.account import Account, account_of
from workbench.workflows.labels.agreement import Agreement, Pairs
from workbench.workflows.labels.evidence import Drawn, Evidence, is_tuning
from workbench.workflows.labels.opinion import Opinion, in_force

WORST_FIRST = ("rejected", "undecided", "certified")


@dataclass
class Certificate:
    rubric: str
    version: str
    sample: Account
    certifying: int  # test cases, the skipped ones among them
    tuning: int  # labelled cases that could have shaped this version, or are not blind
    outside: int  # other labelled cases that are in no sample of this run
    unlabelled: int  # cases that could still get a test label
    criterion: str | None = None  # if the decision is on that alone
    decision: str = "undecided"  # or certified, or rejected
    # What else than the bar stands in the way: few_inputs, chance or other_labels.
    obstacle: str | None = None
    used: int = 0  # how many test cases the decision looked at
    assumed_blind: int = 0  # of those, the ones whose labels came from a file
    judges_tried: int = 1
    agreement: Agreement | None = None  # with skipped cases and judge errors as disagreements
    confidence: float | None = None
    more_labels: int | None = None
    weak_criteria: list[str] = field(default_factory=list)  # not shown to beat chance on their own


def certificate_for(evidence: Evidence, bar: Bar) -> tuple[Certificate, list[Drawn]]:
    """The decision on the evidence for one rubric, and the test cases that it looked at."""
    (name,) = evidence.rubrics
    use, sample = evidence.run.rubrics[name], evidence.for_freezing()
    if any(map(_has_a_bare_score, sample)):
        raise WorkbenchError(
            "Scores without a pass mark cannot be frozen. Import them with --threshold."
        )
    test = [drawn for drawn in sample if drawn.role == "test"]
    result = _counted(evidence, use, sample, test)
    used = _at_a_look(test)
    if not used:
        result.more_labels = LOOKS[0] - len(test)
        return result, used

    result.used = len(used)
    result.assumed_blind = sum(map(evidence.is_from_a_file, used))
    result.judges_tried = evidence.judges_tried(name, used)
    pairs = _at_their_worst(used, use)
    result.agreement = pairs.figures(use)
    result.weak_criteria = [] if evidence.criterion else _weak_criteria(used, use)
    outcome = held_against(bar, pairs, use, result.judges_tried)
    result.decision, result.confidence = outcome.decision, outcome.confidence
    if outcome.decision == "certified":
        # What was set aside is no random part of the run, so the whole sample must agree:
        # by its first answers, and by what people say now.
        wholes = [_at_their_worst(cases, use) for cases in (sample, map(evidence.at_last, sample))]
        decisions = [
            held_against(bar, whole, use, result.judges_tried).decision for whole in wholes
        ]
        result.decision = min(decisions, key=WORST_FIRST.index)
        if result.decision != "certified":
            result.obstacle = "other_labels"
    elif result.agreement.kappa.low <= 0:
        result.obstacle = "chance"
    if len({drawn.case.cluster or drawn.case.row for drawn in used}) < FEWEST_CLUSTERS:
        result.decision, result.obstacle = "undecided", "few_inputs"
    if result.decision == "undecided" and result.used < LOOKS[-1]:
        needed = outcome.labels_needed or last_look(result.used) + LOOKS[0]
        result.more_labels = max(1, min(needed, LOOKS[-1]) - len(test))
    return result, used


def _weak_criteria(used: list[Drawn], use: RubricUse) -> list[str]:
    """A good verdict on the whole can hide a rare failure that is never caught."""
    by_name: defaultdict[str, Pairs] = defaultdict(Pairs)
    for drawn in used:
        person = drawn.person
        if person and person.scores:
            for name in person.scores.keys() & drawn.case.criteria.keys():
                by_name[name].add(person.on(name), drawn.case.criteria[name], None, None)
    return sorted(name for name, pairs in by_name.items() if pairs.figures(use).kappa.low <= 0)


def _has_a_bare_score(drawn: Drawn) -> bool:
    by_judge = drawn.case.has_verdict and not drawn.case.verdict
    return by_judge or any(not label.verdict for label in drawn.given)


def held_against(bar: Bar, pairs: Pairs, use: RubricUse, judges_tried: int = 1) -> Certification:
    bars: dict[Formula, float | None]
    bars = {stats.kappa: bar.min_kappa, stats.failure_recall: bar.min_recall}
    given = {formula: least for formula, least in bars.items() if least is not None}
    if use.kind.name != "classes" or bar.min_recall is None:
        return certify(pairs.matrix(use), given, judges_tried, pairs.clusters(use))
    # Kappa is over all classes, and failures caught over the two sides. The worse finding counts.
    recall_bar: dict[Formula, float] = {stats.failure_recall: given.pop(stats.failure_recall)}
    sides = pairs.in_two(use, use.kind.failing)
    findings = (
        certify(pairs.matrix(use), given, judges_tried, pairs.clusters(use)),
        certify(sides.matrix, recall_bar, judges_tried, sides.clusters),
    )
    return min(findings, key=lambda finding: finding.confidence)


def _counted(
    evidence: Evidence, use: RubricUse, sample: list[Drawn], test: list[Drawn]
) -> Certificate:
    roles = {drawn.case.row: drawn.role for drawn in sample}
    labelled = [] if evidence.uses_key else [c for c in evidence.cases if in_force(c.labels)]
    tuning, outside, used_up = 0, 0, set(roles)
    for case in labelled:
        was_read = is_tuning(evidence.project, evidence.run, case.text_key, use.name)
        if was_read or roles.get(case.row) == "not blind":
            tuning += 1
            used_up.add(case.row)
        elif case.row not in roles:
            outside += 1
    unlabelled = evidence.run.answered[use.name] - len(used_up)
    account = account_of(sample)
    return Certificate(use.name, use.version, account, len(test), tuning, outside, unlabelled)


def _at_a_look(test: list[Drawn]) -> list[Drawn]:
    """The test cases that a decision may use.

    Labels that trickle in are looked at only at fixed counts, so that nobody stops on a lucky
    one. A set that came in whole is looked at whole.
    """

    def arrival(drawn: Drawn) -> str:
        if drawn.source == "queue" or not drawn.given:
            return "last"  # sorts behind any moment
        return min(label.created for label in drawn.given)

    sets = Counter(map(arrival, test))
    del sets["last"]
    largest = max(sets.values(), default=0)
    size = max(last_look(len(test)), largest if largest >= LOOKS[0] else 0)
    return sorted(test, key=arrival)[:size]


def _at_their_worst(sample: Iterable[Drawn], use: RubricUse) -> Pairs:
    """Where the person or the judge gave no verdict, they disagree."""
    kind, sample = use.kind, list(sample)
    by_frequency = Counter(drawn.case.verdict for drawn in sample)
    first = next(name for name in kind.classes if name not in kind.failing)

    def opposite(verdict: str) -> str:
        """A class on the other side of the pass mark. The commonest costs kappa the most."""
        others = [name for name in kind.classes if name != verdict]
        across = [name for name in others if (name in kind.failing) != (verdict in kind.failing)]
        return max(across or others, key=lambda name: by_frequency[name])

    pairs = Pairs()
    for drawn in sample:
        person, verdict = drawn.person, drawn.case.verdict
        if not person:
            verdict = verdict or first  # with neither, it is a failure that got through
            person = Opinion(opposite(verdict))
        if verdict:
            pairs.add(person, verdict, None, drawn.case.cluster)
            continue
        for said, share in person.shares.items():
            pairs.verdicts.add((said, opposite(said)), share, drawn.case.cluster)
        pairs.labelled += 1
    return pairs
