"""The CI decision."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from shlex import quote
from typing import Any, Literal

from workbench.model.clock import seconds_since
from workbench.model.config import GateRules
from workbench.model.errors import CannotDecide, Incomplete, WorkbenchError
from workbench.model.run import RECORDED, Run
from workbench.store import cases, labels, tuning
from workbench.workflows.decide.freeze import standings
from workbench.workflows.labels.opinion import in_force, opinion
from workbench.workflows.measure.compare import Comparison, Unlike, comparison_of
from workbench.workflows.project import Project, overridden, rubrics_in
from workbench.workflows.runs.summary import Counts, counts_of
from workbench.workflows.transfer.targets import Target, opened

Status = Literal["incomplete", "undecided", "failed", "passed", "skipped"]

# In order of precedence: a failure by a judge that cannot be trusted is no decision.
EXIT_CODES: dict[Status, int] = {"incomplete": 4, "undecided": 3, "failed": 1, "passed": 0}
LEAST_PAIRED = 0.5  # of the larger run's cases
NEW_BASELINE = "If the cases were changed on purpose, export a new baseline."


@dataclass
class Finding:
    rule: str
    status: Status
    message: str


@dataclass
class Gate:
    run: str
    decision: Status
    passed: bool
    exit_code: int
    simulated: bool
    counts: Counts
    findings: list[Finding]
    comparison: Comparison | None


def gate(
    project: Project, run: Target = None, *, rubric: str | None = None, **options: Any
) -> Gate:
    """`options` override the [gate] table of workbench.toml. `rubric` limits the gate to that rubric's cases."""
    baseline = options.pop("baseline", None)
    rules = overridden(project.config.gate, **options)
    if baseline is None and rules.baseline:
        baseline = (
            path if (path := Path(project.folder, rules.baseline)).is_file() else rules.baseline
        )
    with opened(project, run, *filter(None, [baseline])) as (home, (new, *old)):
        is_same_file = old and new.status == RECORDED and new.recipe == old[0].recipe
        if run is None and old and (old[0].id == new.id or is_same_file):
            raise WorkbenchError(
                f"The latest run, {new.name}, is the baseline itself. Name the run to decide on."
            )
        keeper = Gatekeeper(home, new, home.name_of_rubric(new, rubric), rules)
        findings = list(keeper.findings(old[0] if old else None))
    decision = next(
        status for status in EXIT_CODES if any(finding.status == status for finding in findings)
    )
    code = EXIT_CODES[decision]
    return Gate(
        new.name,
        decision,
        code == 0,
        code,
        new.simulated,
        keeper.counts,
        findings,
        keeper.comparison,
    )


def _some(ids: list[str]) -> str:
    return ", ".join(ids[:5]) + (f" and {len(ids) - 5} more" if len(ids) > 5 else "")


class Gatekeeper:
    def __init__(self, project: Project, run: Run, rubric: str | None, rules: GateRules) -> None:
        self.project, self.run, self.rubric, self.rules = project, run, rubric, rules
        self.names, self.counts = rubrics_in(run, rubric), counts_of(project, run, rubric)
        self.comparison: Comparison | None = None

    def findings(self, baseline: Run | None) -> Iterator[Finding]:
        counts = self.counts
        if counts.pending or not counts.cases or self.run.status == "incomplete":
            message = f"{counts.pending:,} of {counts.cases:,} cases are not judged. Finish the run first."
            yield Finding("complete", "incomplete", message)
            return
        yield from self._calibration()
        yield self._errors()
        if counts.app_errors > counts.cases / 2:
            message = (
                f"The app gave no output for {counts.app_errors:,} of the {counts.cases:,} cases."
            )
            yield Finding("outputs", "failed", message)
        yield self._pass_rate()
        yield from self._must_pass()
        if baseline:
            yield from self._still_there(baseline)
        yield from self._high_risk()
        yield (
            self._regression(baseline)
            if baseline
            else Finding("regression", "skipped", "No baseline was named.")
        )

    def _calibration(self) -> Iterator[Finding]:
        if self.rules.uncalibrated:
            yield Finding(
                "calibration",
                "skipped",
                "Uncalibrated: nobody has shown that this judge agrees with people.",
            )
            return
        for standing in standings(self.project, self.run, self.rubric, self.rules.max_age_days):
            name, frozen = standing.rubric, standing.frozen
            if not frozen:
                message = f"{name} has no frozen calibration. Label and `workbench freeze`, or pass --uncalibrated."
                yield Finding("calibration", "undecided", message)
            elif standing.reasons:
                message = f"The calibration of {name} has expired: {'; '.join(standing.reasons)}. {standing.remedy}"
                yield Finding("calibration", "undecided", message)
            else:
                kappa, low, high = frozen.kappa
                figures = f"kappa {kappa:.2f} ({low:.2f} to {high:.2f}) on {frozen.labels} labels"
                yield Finding(
                    "calibration", "passed", f"{name} was frozen on {frozen.date} with {figures}."
                )
                if self.rules.require_recheck:
                    yield self._recheck(
                        name, tuning.last_recheck(self.project.db, frozen.version, frozen.judge_key)
                    )

    def _recheck(self, name: str, last: tuple[bool, str] | None) -> Finding:
        days = self.rules.recheck_days
        if last and seconds_since(last[1]) <= days * 86400:
            return Finding("re-check", "passed", f"{name} showed no drift on {last[1][:10]}.")
        return Finding(
            "re-check",
            "undecided",
            f"{name} had no re-check in {days:g} days. Run `workbench recheck`.",
        )

    def _errors(self) -> Finding:
        errors, size, most = self.counts.judge_errors, self.counts.cases, self.rules.max_error_rate
        share = f"{errors:,} of {size:,} cases ({errors / size:.1%})"
        message = f"The judge gave no verdict on {share}; the limit is {most:.1%}."
        if errors / size > most or errors == size:
            return Finding(
                "judge errors",
                "undecided",
                f"{message} `workbench run {quote(self.run.name)}` asks again.",
            )
        return Finding("judge errors", "passed", message)

    def _pass_rate(self) -> Finding:
        rate, least = (
            self.counts.pass_rate_interval or self.counts.win_rate,
            self.rules.min_pass_rate,
        )
        if rate is None:
            return Finding(
                "pass rate",
                "undecided",
                "The scores have no pass mark. Import them with --threshold.",
            )
        what = "A wins" if self.counts.win_rate else "The pass rate is"
        message = f"{what} {rate.value:.1%} ({rate.low:.1%} to {rate.high:.1%}) of {self.counts.cases:,} cases"
        if least is None:
            return Finding("pass rate", "skipped", f"{message}; no minimum was set.")
        return Finding(
            "pass rate",
            "passed" if rate.value >= least else "failed",
            f"{message}; the minimum is {least:.1%}.",
        )

    def _marked(self, detail: str, run: Run | None = None) -> list[cases.Judged]:
        marked = cases.having(self.project.db, (run or self.run).id, detail)
        return [pair for pair in marked if pair[0].rubric in self.names]

    def _still_there(self, baseline: Run) -> Iterator[Finding]:
        """Dropping a case must not be a way of passing it."""
        vital = {
            case.id
            for detail in ("must_pass", "high_risk")
            for case, _ in self._marked(detail, baseline)
        }
        if gone := sorted(
            i for i in vital if cases.row_of(self.project.db, self.run.id, i) is None
        ):
            message = f"Must-pass or high-risk cases of the baseline are missing: {_some(gone)}. {NEW_BASELINE}"
            yield Finding("missing cases", "undecided", message)

    def _must_pass(self) -> Iterator[Finding]:
        marked = [] if self.run.is_pairs else self._marked("must_pass")
        if failing := [
            case.id for case, judgment in marked if not judgment or judgment.outcome != "pass"
        ]:
            yield Finding(
                "must pass",
                "failed",
                f"{len(failing)} of {len(marked)} did not pass: {_some(failing)}.",
            )
        elif marked:
            yield Finding(
                "must pass", "passed", f"All {len(marked)} passed, each at its own thresholds."
            )

    def _high_risk(self) -> Iterator[Finding]:
        unlabelled, failing = list[str](), list[str]()
        for case, _ in (marked := self._marked("high_risk")):
            given = in_force(
                label for label in labels.of_case(self.project.db, case) if label.origin != "key"
            )
            if not given:
                unlabelled.append(case.id)
            elif opinion(given).verdict in ("fail", None):
                failing.append(case.id)
        if unlabelled:
            message = f"A person must label {_some(unlabelled)}: `workbench label --high-risk`."
            yield Finding("high risk", "failed", message)
        if failing:
            yield Finding(
                "high risk", "failed", f"People did not pass these cases: {_some(failing)}."
            )
        if marked and not (unlabelled or failing):
            yield Finding(
                "high risk", "passed", f"A person has labelled all {len(marked)}, and failed none."
            )

    def _regression(self, baseline: Run) -> Finding:
        try:
            self.comparison = c = comparison_of(
                self.project, baseline, self.run, self.rubric, self.rules.margin
            )
        except (Unlike, CannotDecide, Incomplete) as refusal:
            return Finding("regression", "undecided", str(refusal))
        facts = f"{c.broken} broken and {c.fixed} fixed of {c.cases:,} against {c.old} (one-sided p {c.p_worse:.2g})"
        if c.unmatched:
            facts += f", leaving out {c.unmatched:,} without a partner"
        if c.conflict and c.labels:
            people = f"{c.labels.broken} broken and {c.labels.fixed} fixed"
            return Finding(
                "regression",
                "undecided",
                f"Judge and people disagree: {facts}, but by the labels {people}.",
            )
        if c.decision == "worse":
            return Finding("regression", "failed", f"Worse: {facts}.")
        if c.labels and c.labels.decision == "worse":
            people = f"{c.labels.broken} broken and {c.labels.fixed} fixed (one-sided p {c.labels.p_worse:.2g})"
            return Finding(
                "regression", "failed", f"Worse by the labels: {people}. The judge saw {facts}."
            )
        if c.errors > self.rules.max_error_rate * (c.cases + c.errors):
            return Finding(
                "regression",
                "undecided",
                f"{c.errors} pairs have a judge error; of the rest, {facts}.",
            )
        if c.paired_share < LEAST_PAIRED:
            return Finding(
                "regression",
                "undecided",
                f"Most cases could not be compared: {facts}. {NEW_BASELINE}",
            )
        if c.decision == "not_worse":
            return Finding("regression", "passed", f"Not worse: {facts}.")
        unseen = f"A drop of up to {100 * c.smallest_drop:.0f} points could have gone unseen; more cases would tell."
        return Finding(
            "regression",
            "undecided" if self.rules.strict else "passed",
            f"Inconclusive: {facts}. {unseen}",
        )
