"""The gate's rule that a run is not worse than its baseline."""

from workbench.model.config import GateRules
from workbench.model.errors import CannotDecide, Incomplete
from workbench.stats.certification import LOOKS
from workbench.stats.paired import ROUNDING, looks_worse, rules_out_a_drop
from workbench.workflows.decide import worst_case
from workbench.workflows.decide.finding import Finding, Status, some
from workbench.workflows.labels.opinion import opinion
from workbench.workflows.measure.compare import (
    Comparison,
    Side,
    Unlike,
    comparison_of,
    in_conflict,
    tested,
)
from workbench.workflows.measure.pairing import Pairing

NEW_BASELINE = "If the cases were changed on purpose, export a new baseline."


def regression(
    old: Side, new: Side, pairing: Pairing, rules: GateRules
) -> tuple[Finding, Comparison | None]:
    try:
        comparison = comparison_of(old, new, rules.margin, pairing)
    except (Unlike, CannotDecide, Incomplete) as refusal:
        return Finding("regression", "undecided", str(refusal)), None
    finding = Finding("regression", *_decided(comparison, pairing, rules))
    if finding.status == "passed":
        finding = _by_other_labels(old, new, pairing, comparison) or finding
    broken = (flip.new_row for flip in comparison.flips if flip.change == "broken")
    return finding.naming(new.home, broken), comparison


def _decided(found: Comparison, pairing: Pairing, rules: GateRules) -> tuple[Status, str]:
    facts = (
        f"{found.broken:,} broken and {found.fixed:,} fixed of {found.cases:,} "
        f"against {found.old} (one-sided p {found.p_worse:.2g})"
    )
    if found.unmatched:
        facts += f", leaving out {found.unmatched:,} without a partner"
    people = found.labels
    by_labels = f"{people.broken:,} broken and {people.fixed:,} fixed" if people else ""
    if found.conflict:
        return "undecided", f"Judge and people disagree: {facts}, but by the labels {by_labels}."
    if found.decision == "worse":
        return "failed", f"Worse: {facts}."
    if people and people.decision == "worse":
        test = f"one-sided p {people.p_worse:.2g}"
        return "failed", f"Worse by the labels: {by_labels} ({test}). The judge saw {facts}."
    drop = -found.difference.value
    if drop >= rules.margin - ROUNDING:
        reached = (
            f"The drop of {100 * drop:.1f} points reaches the margin of {100 * rules.margin:g}"
        )
        return "undecided", f"{reached}, though it may be noise: {facts}. More cases would tell."

    size, changes = worst_case.changes(pairing)
    if looks_worse(size, changes, rules.margin):
        return "undecided", f"It could be worse: {facts}. {_what_is_unknown(pairing)}"
    if rules_out_a_drop(size, changes, rules.margin):
        return "passed", f"Not worse: {facts}."
    unseen = f"A drop of up to {100 * found.smallest_drop:.0f} points could have gone unseen"
    message = f"Inconclusive: {facts}. {unseen}; more cases would tell."
    return "undecided" if rules.strict else "passed", message


def _by_other_labels(old: Side, new: Side, pairing: Pairing, found: Comparison) -> Finding | None:
    """Until both runs have a full sample, all labels can speak against the new one."""
    if found.labels and found.labels.cases >= LOOKS[0]:
        return None
    before, now = (
        {
            case.row: opinion(given).counted_by(side.run.kind).verdict
            for case, given in side.evidence.by_people()
        }
        for side in (old, new)
    )
    pairs = [(pairing.cluster(o), before.get(o.row), now.get(n.row)) for o, n in pairing.pairs]
    pairs += [(pairing.cluster(case), before.get(case.row), "fail") for case in pairing.gone]
    people = tested(pairs, found.margin)
    if people.decision != "worse" and not in_conflict(found, people):
        return None
    message = (
        f"By labels that are no sample of both runs, {people.broken:,} cases are broken or gone, "
        f"and {people.fixed:,} fixed. Label a sample of this run: `workbench label`."
    )
    return Finding("regression", "undecided", message)


def _what_is_unknown(pairing: Pairing) -> str:
    gone = [case.case_id for case in worst_case.gone(pairing)]
    added = [case.case_id for case in pairing.added if case.outcome != "pass"]
    old_errors = sum(old.outcome == "error" for old, _ in pairing.pairs)
    new_errors = sum(new.outcome == "error" for _, new in pairing.pairs)
    sentences = []
    if gone:
        sentences.append(f"This run lacks {some(gone)}.")
    if added:
        sentences.append(f"The baseline lacks {some(added)}, which did not pass.")
    if gone or added:
        sentences.append(NEW_BASELINE)
    if old_errors:
        sentences.append(f"The baseline has {old_errors:,} errors: mend them, and export it anew.")
    if new_errors:
        sentences.append(f"This run has {new_errors:,} errors: mend them first.")
    return " ".join(sentences) or "The broken cases share a few inputs; more inputs would tell."
