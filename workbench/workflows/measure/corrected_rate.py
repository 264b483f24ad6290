"""What people would say of a whole run, from its sample."""

from collections import Counter, defaultdict

from workbench.model.judgment import VerdictKind, is_app_error
from workbench.stats.estimate import Estimate, undefined
from workbench.stats.rates import Stratum, corrected_pass_rate
from workbench.store import judgments
from workbench.workflows.labels.evidence import Drawn, Evidence
from workbench.workflows.runs.summary import Counts

MOST_UNSAMPLED = 0.1  # of a mixed run, in rubrics that are too small to have been drawn yet

# A stratum's rubric, the judge's verdict, and whether its cases are revisited ones.
Key = tuple[str, str | None, bool]


def _key(drawn: Drawn, kind: VerdictKind) -> Key:
    return drawn.case.rubric, kind.outcome(drawn.case.verdict), drawn.role == "revisited"


def corrected_rate(evidence: Evidence, counts: Counts) -> Estimate:
    """Undefined without a sample, where no verdict fails, and while the run is not fully judged."""
    run, kind = evidence.run, evidence.run.kind
    if not kind.failing or run.status in ("unjudged", "incomplete") or not evidence.sample:
        return undefined()
    sampled = {drawn.case.rubric for drawn in evidence.sample}
    unsampled = sum(run.answered[name] for name in evidence.rubrics if name not in sampled)
    if unsampled > MOST_UNSAMPLED * counts.cases:
        return undefined()
    sizes: Counter[Key] = Counter()
    for tally in judgments.tallies(evidence.db, run.id):
        is_crash = is_app_error(tally.error)
        if tally.rubric in evidence.rubrics and not (tally.example or is_crash):
            sizes[tally.rubric, kind.outcome(tally.verdict), False] += tally.cases
    for drawn in evidence.drawn:
        if drawn.role == "revisited":  # it tells nothing of the others
            sizes[_key(drawn, kind)] += 1
            sizes[drawn.case.rubric, kind.outcome(drawn.case.verdict), False] -= 1
    # Passes first, then fails, then errors.
    order = sorted(+sizes, key=lambda key: (key[0], key[1] or ""), reverse=True)

    said: defaultdict[tuple[Key, str], float] = defaultdict(float)
    skipped: Counter[Key] = Counter()
    clusters: defaultdict[int, dict[tuple[Key, str], float]] = defaultdict(dict)
    for drawn in evidence.drawn:
        key, person = _key(drawn, kind), drawn.person
        if person is None:
            skipped[key] += drawn.role != "held out"
            continue
        for verdict, share in person.counted_by(kind).shares.items():
            said[key, verdict] += share
            if drawn.case.cluster is not None:
                own = clusters[drawn.case.cluster]
                own[key, verdict] = own.get((key, verdict), 0) + share

    strata = [
        Stratum(sizes[key], said[key, "pass"] + said[key, "fail"], said[key, "pass"], skipped[key])
        for key in order
    ]
    shared = [
        [(own.get((key, "pass"), 0), own.get((key, "fail"), 0)) for key in order]
        for own in clusters.values()
    ]
    return corrected_pass_rate(strata, counts.app_errors, shared, counts.divisor)
