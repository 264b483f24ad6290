"""A run in figures."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from workbench.judging.prices import cost, price_of
from workbench.model.case import Case
from workbench.model.config import Service
from workbench.model.judgment import NO_PASS_MARK, PAIR, Judgment, VerdictKind, is_app_error
from workbench.model.printable import Printable
from workbench.model.run import Run
from workbench.stats.estimate import Estimate
from workbench.stats.rates import rate, rate_divisor, win_rate
from workbench.store import cases, judgments, labels, replies, runs
from workbench.store.judgments import Tally
from workbench.workflows.project import Project, rubrics_in
from workbench.workflows.reading import FileRead

ERROR_CHARACTERS = 300  # from the end, where a traceback has its cause


@dataclass
class Counts:
    """`passed`, `failed` and `errors` take the checks into account; the `judge_` figures do not."""

    cases: int = 0
    passed: int = 0
    failed: int = 0
    errors: int = 0
    pending: int = 0
    pass_rate: float | None = None  # over all cases, so that errors cannot lift it
    pass_rate_interval: Estimate | None = None
    judge_errors: int = 0
    app_errors: int = 0
    error_kinds: dict[str, int] = field(default_factory=dict)
    judge_pass_rate: Estimate | None = None
    checks_pass_rate: Estimate | None = None
    checked: int = 0  # the cases that have checks
    wins: dict[str, int] | None = None
    win_rate: Estimate | None = None  # of output A
    classes: dict[str, int] = field(default_factory=dict)  # how often the judge named each
    flagged: int = 0
    examples: int = 0  # cases that the prompt gives away, and that count in nothing above
    divisor: float = 1  # how many cases are worth one independent case, where they share inputs

    @property
    def all_errors(self) -> int:
        """Unlike `errors`, with those of cases that a check has failed anyway."""
        return self.judge_errors + self.app_errors


@dataclass
class Usage:
    calls: int
    prompt_tokens: int | None
    completion_tokens: int | None
    mean_seconds: float | None
    cost: float | None  # dollars at list price; None if unknown
    uncounted: int = 0  # calls whose tokens are not known, as after a timeout


@dataclass
class Summary(Counts, Printable):
    run: str = ""
    calls: int = 0  # judge requests made now
    status: str = ""
    judge: str | None = None
    simulated: bool = False
    models: list[str] = field(default_factory=list)
    sent: list[str] = field(default_factory=list)
    app: str | None = None
    app_version: str | None = None
    rubrics: dict[str, str] = field(default_factory=dict)  # name -> version
    by_rubric: dict[str, Counts] = field(default_factory=dict)
    checks: dict[str, Estimate] = field(default_factory=dict)
    criteria: dict[str, Estimate] = field(default_factory=dict)
    mean_scores: dict[str, float] = field(default_factory=dict)
    first_error: str | None = None
    usage: Usage | None = None
    app_usage: Usage | None = None
    notes: list[str] = field(default_factory=list)
    runs: list[str] = field(default_factory=list)  # all that an import touched
    labels: int = 0  # those that an import added
    raters: list[str] = field(default_factory=list)
    mapping: dict[str, str] = field(default_factory=dict)
    files: list[FileRead] = field(default_factory=list)  # how each was read
    exit_code: int = 0  # not 0 where a run ended mostly in errors


def count(
    tallies: Iterable[Tally], size: int, shared: Sequence[tuple[float, int]], kind: VerdictKind
) -> Counts:
    """`size` counts all cases, judged or not. `shared` has each cluster's passes and cases."""
    outcomes: Counter[str] = Counter()
    verdicts: Counter[str | None] = Counter()
    errors: Counter[str] = Counter()
    checks: Counter[int | None] = Counter()
    counts = Counts()
    for tally in tallies:
        if tally.example:
            counts.examples += tally.cases
            continue
        outcomes[tally.outcome] += tally.cases
        verdicts[kind.outcome(tally.verdict)] += tally.cases
        checks[tally.checks_passed] += tally.cases
        counts.flagged += tally.cases * tally.flagged
        if tally.error:
            errors[tally.error] += tally.cases
    counts.cases = size - counts.examples
    counts.passed, counts.failed, counts.errors = (
        outcomes["pass"],
        outcomes["fail"],
        outcomes["error"],
    )
    counts.pending = counts.cases - outcomes.total()
    counts.error_kinds = dict(errors.most_common())
    counts.app_errors = sum(number for name, number in errors.items() if is_app_error(name))
    counts.judge_errors = errors.total() - counts.app_errors
    if any(outcomes[side] for side in PAIR):
        counts.wins = {side: outcomes[side] for side in PAIR}
        won = outcomes["a"] + outcomes["tie"] / 2
        counts.divisor = rate_divisor(won, sum(counts.wins.values()), shared)
        counts.win_rate = win_rate(outcomes["a"], outcomes["tie"], outcomes["b"], counts.divisor)
    elif outcomes and not outcomes[NO_PASS_MARK]:
        counts.divisor = rate_divisor(counts.passed, counts.cases, shared)
        counts.pass_rate_interval = rate(counts.passed, counts.cases, counts.divisor)
        counts.pass_rate = counts.pass_rate_interval.value
        counts.checked = checks[0] + checks[1]
        if counts.checked:
            counts.checks_pass_rate = rate(checks[1], counts.checked, counts.divisor)
            counts.judge_pass_rate = rate(verdicts["pass"], counts.cases, counts.divisor)
    return counts


def counts_of(project: Project, run: Run, rubric: str | None = None) -> Counts:
    names, sizes = rubrics_in(run, rubric), runs.case_counts(project.db, run.id)
    tallies = [tally for tally in judgments.tallies(project.db, run.id) if tally.rubric in names]
    shared = judgments.by_cluster(project.db, run, names)
    kind = run.rubrics[names[0]].kind
    counts = count(tallies, sum(sizes[name] for name in names), shared, kind)
    for name in kind.classes if kind.name == "classes" else ():
        counts.classes[name] = sum(t.cases for t in tallies if t.verdict == name and not t.example)
    return counts


def summarise(project: Project, run: Run) -> Summary:
    db = project.db
    tallies, sizes = judgments.tallies(db, run.id), runs.case_counts(db, run.id)
    summary = Summary(
        **vars(counts_of(project, run)),
        run=run.name,
        status=run.status,
        judge=run.judge,
        simulated=run.simulated,
        models=run.models,
        sent=run.sent,
        app=run.app,
        app_version=run.app_version,
        rubrics={name: use.version for name, use in run.rubrics.items()},
        raters=list(labels.raters(db, run.id)),
        usage=usage_of(project, run.id, "run", project.judge_config_of(run)),
    )
    if summary.error_kinds:
        summary.first_error = judgments.first_error(db, run.id)[-ERROR_CHARACTERS:]
    for name, use in run.rubrics.items():
        own = [tally for tally in tallies if tally.rubric == name]
        prefix = f"{name}: " if len(sizes) > 1 else ""
        if prefix:
            summary.by_rubric[name] = counts_of(project, run, name)
        elif use.kind.name == "scores":
            summary.mean_scores = judgments.mean_scores(db, run.id, name)
        if any(tally.checks_passed is not None for tally in own):
            summary.checks |= {
                prefix + c: rate(k, n, summary.divisor)
                for c, k, n in judgments.check_passes(db, run.id, name)
            }
        # Over all cases, like the run's own rate.
        size = sizes[name] - sum(tally.cases for tally in own if tally.example)
        for criterion, passes, judged in judgments.criterion_passes(db, run.id, name):
            summary.criteria[prefix + criterion] = rate(
                passes, judged if use.kind.name == "pair" else size, summary.divisor
            )
    return summary


def usage_of(project: Project, run_id: int, purpose: str, service: Service | None) -> Usage | None:
    """What was paid for in this run. Replies that it took over from earlier runs cost nothing."""
    spent = replies.spent(project.db, run_id, purpose)
    if not (calls := sum(part.calls for part in spent)):
        return None
    timed = [part for part in spent if not part.batched]
    seconds = timed[0].seconds / timed[0].calls if timed else None
    if not any(part.counted for part in spent):
        return Usage(calls, None, None, seconds, None)
    each = sum(part.prompt_tokens for part in spent) / calls
    price = price_of(service, each) if service else None
    dollars = (
        sum(cost(price, p.prompt_tokens, p.completion_tokens, p.batched) for p in spent)
        if price
        else None
    )
    tokens = (
        sum(part.prompt_tokens for part in spent),
        sum(part.completion_tokens for part in spent),
    )
    uncounted = calls - sum(part.counted for part in spent)
    return Usage(calls, *tokens, seconds, dollars, uncounted)


def results(
    project: Project, run: str | Run | None = None
) -> Iterator[tuple[Case, Judgment | None]]:
    """Each case of a run with its judgment, one at a time."""
    return cases.each(project.db, project.run(run).id)
