"""The CI decision. It says yes only if nothing that it cannot see could change the answer."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from shlex import quote
from typing import Unpack

from workbench.judging.secrets import remember_secrets
from workbench.model.case import Case
from workbench.model.clock import seconds_since
from workbench.model.config import GateRules
from workbench.model.errors import WorkbenchError
from workbench.model.frozen import Frozen, lock_name
from workbench.model.judgment import WORTH, is_app_error
from workbench.model.printable import Printable
from workbench.model.run import RECORDED
from workbench.stats.paired import ROUNDING
from workbench.store import cases, labels, tuning
from workbench.store.judgments import Result
from workbench.workflows.decide import worst_case
from workbench.workflows.decide.finding import Finding, Status, some
from workbench.workflows.decide.refutation import refutation
from workbench.workflows.decide.regression import NEW_BASELINE, regression
from workbench.workflows.labels.evidence import Evidence
from workbench.workflows.labels.opinion import in_force, opinion
from workbench.workflows.measure.compare import Comparison, Side, record_flips, record_named
from workbench.workflows.measure.corrected_rate import corrected_rate
from workbench.workflows.measure.pairing import Pairing, pair
from workbench.workflows.measure.standing import standings
from workbench.workflows.options import GateOptions, spelled_out
from workbench.workflows.project import Project, overridden
from workbench.workflows.runs.summary import Counts, counts_of
from workbench.workflows.transfer.targets import Target, opened

# In order of precedence: a failure by a judge that cannot be trusted is no decision.
EXIT_CODES: dict[Status, int] = {"incomplete": 4, "undecided": 3, "failed": 1, "passed": 0}
RULES_ON_OUTPUTS = ("pass rate", "must pass", "high risk", "regression")


@dataclass
class Gate(Printable):
    run: str
    decision: Status
    passed: bool
    exit_code: int
    simulated: bool
    counts: Counts
    findings: list[Finding]
    comparison: Comparison | None


@spelled_out
def gate(
    project: Project,
    run: Target = None,
    *,
    rubric: str | None = None,
    baseline: Target = None,
    **options: Unpack[GateOptions],
) -> Gate:
    """Decide on a run, or on one rubric's cases. `options` override [gate] in workbench.toml."""
    rules = overridden(project.config.gate, **options)
    baseline = None if isinstance(baseline, str) and not baseline else baseline
    if baseline is None and rules.baseline:
        path = Path(project.folder, rules.baseline)
        baseline = path if path.is_file() else rules.baseline
    with ExitStack() as open_runs:
        home, found = open_runs.enter_context(opened(project, run))
        rubric = project.name_of_rubric(found, rubric)
        new, old = Side(home, found, rubric), None
        if baseline is not None:
            old = Side(*open_runs.enter_context(opened(project, baseline)), rubric)
        if run is None and old and _is_the_same(old, new):
            raise WorkbenchError(
                f"The latest run, {found.name}, is the baseline itself. Name the run to decide on."
            )
        remember_secrets(project.folder, *found.key_variables)  # findings quote cases
        keeper = Gatekeeper(project, new, old, rules)
        findings = list(keeper.findings())
        keeper.record_named(findings)
    statuses = {finding.status for finding in findings}
    decision = next(status for status in EXIT_CODES if status in statuses)
    return Gate(
        run=found.name,
        decision=decision,
        passed=decision == "passed",
        exit_code=EXIT_CODES[decision],
        simulated=found.simulated,
        counts=keeper.counts,
        findings=findings,
        comparison=keeper.comparison,
    )


def _is_the_same(old: Side, new: Side) -> bool:
    if old.home is new.home:
        return old.run.id == new.run.id
    if new.run.status == RECORDED and new.run.recipe == old.run.recipe:
        return True
    # The baseline's outputs, judged again and exported after the real candidate was made.
    has_successor = any(run.answers_run > new.run.answers_run for run in new.home.runs())
    return (
        has_successor and new.run.outputs == old.run.outputs and new.run.answers_run != new.run.id
    )


class Gatekeeper:
    """The gate's rules, one method each."""

    def __init__(self, project: Project, new: Side, old: Side | None, rules: GateRules) -> None:
        self.project, self.new, self.old, self.rules = project, new, old, rules
        self.run, self.counts = new.run, counts_of(new.home, new.run, new.rubric)
        self.comparison: Comparison | None = None
        self._frozen: dict[tuple[str, str | None], Frozen] = {}  # by rubric and criterion

    @cached_property
    def pairing(self) -> Pairing:
        return pair(self.old.results if self.old else [], self.new.results)

    @cached_property
    def _labelled(self) -> dict[int, dict[str, float]]:
        """For each labelled row, the share of it that people gave each verdict."""
        said = ((case, opinion(given)) for case, given in self.new.evidence.by_people())
        return {case.row: person.counted_by(self.run.kind).shares for case, person in said}

    def findings(self) -> Iterator[Finding]:
        counts = self.counts
        if counts.pending or not counts.cases or self.run.status == "incomplete":
            left = f"{counts.pending:,} of {counts.cases:,} cases are not judged."
            yield Finding("complete", "incomplete", f"{left} Finish the run first.")
            return
        found = [
            *self._calibration(),
            *self._labels(),
            self._judge_errors(),
            *self._outputs(),
            self._pass_rate(),
            *self._vital_cases_are_there(),
            *self._must_pass(),
            *self._high_risk(),
            self._regression(),
        ]
        yield from found
        if not any(f.rule in RULES_ON_OUTPUTS and f.status != "skipped" for f in found):
            yield from self._no_rule(found)

    def _no_rule(self, found: list[Finding]) -> Iterator[Finding]:
        if not any(finding.status == "failed" for finding in found):
            message = "No rule looks at the outputs. Set --min-pass-rate, --baseline or both."
            yield Finding("rules", "undecided", message)

    def _calibration(self) -> Iterator[Finding]:
        if self.rules.uncalibrated:
            message = "Uncalibrated: nobody has shown that this judge agrees with people."
            yield Finding("calibration", "skipped", message)
            if self.rules.require_recheck:
                message = "A re-check needs a calibration. Leave out one of the two options."
                yield Finding("re-check", "undecided", message)
            return
        new, most_days = self.new, self.rules.max_age_days
        for standing in standings(self.project, new.run, new.rubric, most_days, new.home):
            name, frozen = standing.name, standing.frozen
            if standing.reasons:
                why = "; ".join(standing.reasons)
                message = f"The calibration of {name} has expired: {why}. {standing.remedy}"
                yield Finding("calibration", "undecided", message)
            elif not frozen:
                remedy = "Label and `workbench freeze`, or pass --uncalibrated."
                message = f"{name} has no frozen calibration. {remedy}"
                yield Finding("calibration", "undecided", message)
            else:
                self._frozen[standing.rubric, standing.criterion] = frozen
                yield Finding("calibration", "passed", _described(name, frozen))
                if self.rules.require_recheck:
                    yield self._recheck(name, frozen)

    def _recheck(self, name: str, frozen: Frozen) -> Finding:
        days, last = self.rules.recheck_days, None
        if self.project.exists:
            last = tuning.last_recheck(self.project.db, frozen.version, frozen.judge_key)
        if last and seconds_since(last.at) <= days * 86400:
            return Finding("re-check", "passed", f"{name} showed no drift on {last.at[:10]}.")
        message = f"{name} had no re-check in {days:g} days. Run `workbench recheck`."
        return Finding("re-check", "undecided", message)

    def _labels(self) -> Iterator[Finding]:
        if not self._labelled:
            return
        wholes = [(name, None) for name in self.new.evidence.rubrics]
        for rubric, criterion in dict.fromkeys([*wholes, *self._frozen]):
            evidence, frozen = self.new.evidence, self._frozen.get((rubric, criterion))
            if criterion or len(wholes) > 1:
                evidence = Evidence(self.new.home, self.run, rubric, criterion=criterion)
            why = refutation(evidence, frozen.bar if frozen else None)
            if why:
                name = lock_name(rubric, criterion)
                message = f"This run's labels refute the judge under {name}: {why}."
                yield Finding("labels", "undecided", f"{message} `workbench disputes` lists them.")

    def _judge_errors(self) -> Finding:
        errors, size, most = self.counts.judge_errors, self.counts.cases, self.rules.max_error_rate
        message = (
            f"The judge gave no verdict on {errors:,} of {size:,} cases ({errors / size:.1%}); "
            f"the limit is {most:.1%}."
        )
        if errors / size > most or errors == size:
            remedy = f"`workbench run {quote(self.run.name)}` asks again."
            if self.run.status == RECORDED:
                remedy = "Have the missing verdicts given, and import the file again."
            return Finding("judge errors", "undecided", f"{message} {remedy}")
        judged = worst_case.share(
            self.pairing, lambda case: not case.error or is_app_error(case.error)
        )
        if 1 - judged > most + ROUNDING:
            message += f" {self._unseen()}, {1 - judged:.1%} have no verdict."
            return Finding("judge errors", "undecided", message)
        return Finding("judge errors", "passed", message)

    def _unseen(self) -> str:
        """What sets the worst case apart from the run as it stands."""
        gone = len(worst_case.gone(self.pairing))
        if gone:
            return f"But with the {gone:,} cases of the baseline that this run lacks"
        return "But with repeated cases counted once"

    def _outputs(self) -> Iterator[Finding]:
        crashes, size = self.counts.app_errors, self.counts.cases
        message = f"The app gave no output for {crashes:,} of the {size:,} cases."
        if crashes > size / 2:
            yield Finding("outputs", "failed", message)
        elif worst_case.share(self.pairing, lambda case: not is_app_error(case.error)) < 0.5:
            yield Finding("outputs", "undecided", f"{message} {self._unseen()}, most have none.")

    def _pass_rate(self) -> Finding:
        counts, least = self.counts, self.rules.min_pass_rate
        rate = counts.pass_rate_interval or counts.win_rate
        if rate is None:
            message = "The scores have no pass mark. Import them with --threshold."
            if counts.classes:
                message = "No class fails, so there is no pass rate. Name some under 'failing'."
            return Finding("pass rate", "undecided", message)
        message = (
            f"{'A wins' if counts.win_rate else 'The pass rate is'} {rate.value:.1%} "
            f"({rate.low:.1%} to {rate.high:.1%}) of {counts.cases:,} cases"
        )
        if least is None:
            return Finding("pass rate", "skipped", f"{message}; no minimum was set.")
        message += f"; the minimum is {least:.1%}."
        if rate.value < least:
            failing = (c.row for c in self.new.results if not (c.outcome in WORTH or c.example))
            return Finding("pass rate", "failed", message).naming(self.new.home, failing)
        doubt = self._doubt_about_the_rate(least)
        if doubt:
            return Finding("pass rate", "undecided", f"{message} {doubt}")
        return Finding("pass rate", "passed", message)

    def _doubt_about_the_rate(self, least: float) -> str | None:
        at_worst = worst_case.share(self.pairing, lambda case: WORTH.get(case.outcome, 0))
        if at_worst < least - ROUNDING:
            errors = " and errors as losses" if self.run.is_pairs else ""
            return f"{self._unseen()}{errors}, it could be {at_worst:.1%}."
        if not self._labelled:
            return None
        by_labels = worst_case.share(self.pairing, self._worth_to_people)
        if by_labels < least - ROUNDING:
            return f"But with people's labels in the place of its verdicts, it is {by_labels:.1%}."
        corrected = corrected_rate(self.new.evidence, self.counts)
        if corrected.high < least and not self.new.evidence.uses_key:
            interval = f"{corrected.low:.1%} to {corrected.high:.1%}"
            return f"But by the labels, people would pass {corrected.value:.1%} ({interval})."
        return None

    def _worth_to_people(self, case: Result) -> float:
        shares = self._labelled.get(case.row)
        if not shares:
            return WORTH.get(case.outcome, 0)
        return sum(WORTH.get(verdict, 0) * share for verdict, share in shares.items())

    def _marked(self, side: Side, flag: str) -> list[Case]:
        marked = (case for case, _ in cases.having(side.home.db, side.run.id, flag))
        return [case for case in marked if side.rubric in (None, case.rubric)]

    def _flagged(self, flag: str) -> list[tuple[Result, Result | None]]:
        """The run's cases that have a flag here or in the baseline, each with its partner."""
        here = {case.row for case in self._marked(self.new, flag)}
        there = {case.row for case in self._marked(self.old, flag)} if self.old else set()
        found: list[tuple[Result, Result | None]] = []
        found += [(n, o) for o, n in self.pairing.pairs if n.row in here or o.row in there]
        found += [(new, None) for new in self.pairing.added if new.row in here]
        return found

    def _vital_cases_are_there(self) -> Iterator[Finding]:
        """Dropping a case must not be a way of passing it."""
        if not self.old:
            return
        vital = self._marked(self.old, "must_pass") + self._marked(self.old, "high_risk")
        rows = {case.row for case in vital}
        # Among cases that ask the same, ids may have moved up when one was dropped.
        questions = {case.question_key for case in vital if case.input}
        gone = [
            c.case_id for c in self.pairing.gone if c.row in rows or c.question_key in questions
        ]
        if gone:
            message = f"Must-pass or high-risk cases of the baseline are missing: {some(gone)}."
            yield Finding("missing cases", "undecided", f"{message} {NEW_BASELINE}")

    def _must_pass(self) -> Iterator[Finding]:
        marked = [] if self.run.is_pairs else self._flagged("must_pass")
        failing = [case for case, _ in marked if case.outcome != "pass"]
        disputed = [case.case_id for case, old in marked if self._people_pass(case, old) is False]
        if failing:
            ids = some([case.case_id for case in failing])
            message = f"{len(failing):,} of {len(marked):,} did not pass: {ids}."
            finding = Finding("must pass", "failed", message)
            yield finding.naming(self.new.home, (case.row for case in failing))
        elif disputed:
            message = f"The judge passed all {len(marked):,}, but people not {some(disputed)}."
            yield Finding("must pass", "undecided", message)
        elif marked:
            message = f"All {len(marked):,} passed, each at its own thresholds."
            yield Finding("must pass", "passed", message)

    def _high_risk(self) -> Iterator[Finding]:
        marked = self._flagged("high_risk")
        unlabelled, failing = [], []
        for case, partner in marked:
            passes = self._people_pass(case, partner)
            if passes is None:
                unlabelled.append(case.case_id)
            elif not passes:
                failing.append(case.case_id)
        if unlabelled:
            message = f"A person must label {some(unlabelled)}: `workbench label --high-risk`."
            yield Finding("high risk", "failed", message)
        if failing:
            message = f"People did not pass these cases: {some(failing)}."
            yield Finding("high risk", "failed", message)
        if marked and not (unlabelled or failing):
            message = f"A person has labelled all {len(marked):,}, and failed none."
            yield Finding("high risk", "passed", message)

    def _people_pass(self, case: Result, partner: Result | None) -> bool | None:
        """By the labels on this very answer, here or in the baseline. None if there are none."""
        answer = Case(case.case_id, answer_hash=case.answer_hash, rubric=case.rubric)
        names = [answer, replace(answer, id=partner.case_id)] if partner else [answer]
        homes = [self.project, self.new.home, *([self.old.home] if self.old else [])]
        history = [
            label
            for home in homes
            if home.exists
            for name in names
            for label in labels.of_case(home.db, name)
            if label.origin != "key"
        ]
        given = in_force(sorted(history, key=lambda label: label.created))
        self.new.evidence.scoring.apply(case.row, given)
        if not given:
            return None
        return opinion(given).counted_by(self.run.kind).verdict not in ("fail", None)

    def _regression(self) -> Finding:
        if not self.old:
            return Finding("regression", "skipped", "No baseline was named.")
        finding, self.comparison = regression(self.old, self.new, self.pairing, self.rules)
        return finding

    def record_named(self, findings: list[Finding]) -> None:
        """Naming a case tells its verdict, and so whether a label on it differs."""
        if self.old and self.comparison:
            record_flips(self.project, self.old, self.new, self.comparison.flips)
        rows = {case.row for finding in findings for case in finding.cases}
        record_named(self.project, self.new, rows)


def _described(name: str, frozen: Frozen) -> str:
    kappa, low, high = frozen.kappa
    figures = f"kappa {kappa:.2f} ({low:.2f} to {high:.2f}) on {frozen.labels:,} labels"
    message = f"{name} was frozen on {frozen.date} with {figures}."
    if frozen.labels_from_file:
        message += (
            f" {frozen.labels_from_file:,} of them came from a file, "
            "so nothing shows that they were blind and did not shape the judge."
        )
    return message
