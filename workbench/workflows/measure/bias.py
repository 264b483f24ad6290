"""Bias probes: change one thing, judge again, and test the flips."""

import heapq
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import islice
from typing import NamedTuple, Unpack

from workbench.judging import perturbations
from workbench.judging.judges import Judge
from workbench.judging.stand_ins import Collector
from workbench.model.case import Case
from workbench.model.config import is_fake
from workbench.model.errors import WorkbenchError
from workbench.model.judgment import WORTH, Judgment, VerdictKind
from workbench.model.label import placeholder
from workbench.model.printable import Printable
from workbench.model.rubric import Rubric
from workbench.model.run import Run
from workbench.stats.estimate import Estimate
from workbench.stats.paired import ALPHA, difference, first_slot_rate, holm, two_sided_p
from workbench.stats.rates import rate
from workbench.store import cases, judgments, tuning
from workbench.store.database import transaction
from workbench.workflows.labels.viewer import Viewer
from workbench.workflows.measure.bias_hints import Hint, LengthBand, hints
from workbench.workflows.options import JudgeChoice, JudgeOptions, is_given, spelled_out
from workbench.workflows.project import Project
from workbench.workflows.reading import Progress, Reading
from workbench.workflows.rubrics.trial import judge_of
from workbench.workflows.runs.engine import Engine
from workbench.workflows.runs.judgeable import check_judgeable
from workbench.workflows.runs.prepare import DEFAULT_RUBRICS
from workbench.workflows.runs.spending import (
    Confirm,
    Forecast,
    Spending,
    forecast_each,
    or_forecast,
)
from workbench.workflows.transfer.targets import Target, opened

SAMPLE = 200
PROBES = ("position", "length", "style", "injection", "stability")
MOST_FLIPS = 200


@dataclass
class Flipped:
    """One case under the two conditions."""

    before: Case
    after: Case
    was: Judgment
    now: Judgment


@dataclass
class Position:
    pairs: int
    consistent: int
    first: int  # the first slot won both times
    second: int
    p: float
    detected: bool
    first_slot_rate: Estimate
    errors: int


@dataclass
class Probe:
    """For pairs, `to_pass` counts moves towards the changed output."""

    cases: int
    to_pass: int
    to_fail: int
    p: float
    detected: bool
    effect: Estimate
    errors: int


@dataclass
class Stability:
    cases: int
    flips: int
    flip_rate: Estimate
    errors: int


@dataclass
class Bias(Printable):
    run: str
    judge: str | None
    simulated: bool
    of_pairs: bool
    of_classes: bool = False
    position: Position | None = None
    length: Probe | None = None
    style: Probe | None = None
    injection: Probe | None = None
    stability: Stability | None = None
    biased: list[str] = field(default_factory=list)  # those still detected after Holm's correction
    length_hint: Hint | None = None
    self_preference_hint: Hint | None = None
    by_length: list[LengthBand] = field(default_factory=list)
    calls: int = 0
    _flips: dict[str, list[Flipped]] = field(default_factory=dict)

    def flipped(self, probe: str, viewer: Viewer) -> "SeenFlips":
        """The cases that a probe flipped, as far as this rater may see them."""
        flips = self._flips.get(probe, [])
        shown = [flip for flip in flips if flip.before.row not in viewer.sealed]
        return SeenFlips(shown, len(flips) - len(shown))


class SeenFlips(NamedTuple):
    shown: list[Flipped]
    sealed: int


def _default_rubric(project: Project, kind: VerdictKind) -> Rubric:
    if kind.name == "classes":
        raise WorkbenchError("These classes came without a rubric. Name one with --rubric.")
    return project.rubric_named(DEFAULT_RUBRICS[placeholder(kind.name)]).rubric


def _rank(verdict: str, kind: VerdictKind) -> tuple[float, int]:
    """How good a verdict is. Of named classes that count alike, the earlier is the better."""
    return WORTH.get(kind.outcome(verdict), 0), -kind.classes.index(verdict)


class Lab:
    """The probes of one judge on one run's sample."""

    def __init__(
        self, project: Project, run: Run, judge: Judge, size: int, probes: Iterable[str]
    ) -> None:
        self.project, self.run, self.judge, self.probes = project, run, judge, set(probes)
        self.rubrics: dict[str, Rubric] = {}
        for name, use in run.rubrics.items():
            rubric = project.rubric_then(run, name) or _default_rubric(project, use.kind)
            check_judgeable(project, run.id, rubric, judge, under=name)
            self.rubrics[name] = rubric.model_copy(update={"both_orders": True})
        # From the far end of the labelling queue, which keeps the cases that are labelled next out of sight.
        streams = [cases.shuffled(project.db, run.id, name, backwards=True) for name in run.rubrics]
        rows = [lot.row for lot in islice(heapq.merge(*streams, reverse=True), size)]
        self.sample = [
            case
            for case, _ in cases.some(project.db, rows)
            if case.output is not None
            and case.answer_hash not in self.rubrics[case.rubric].example_hashes
        ]
        self.moves: dict[str, Counter[str]] = {}
        self.flips: dict[str, list[Flipped]] = {}
        self.first: dict[int, Judgment] = {}

    def forecast(self, engine: Engine) -> Forecast:
        forecast = forecast_each(self.project, engine, self.sample, self._probe)
        self.moves, self.flips, self.first = {}, {}, {}
        forecast.at_most = True  # injection is tried only on the cases that fail
        return forecast

    def measure(
        self,
        spending: Spending,
        announce: Callable[[Forecast], None] | None,
        progress: Progress | None,
    ) -> int:
        """Judge the sample under each probe. Returns the number of calls."""
        engine = Engine(self.project, self.judge, self.run.id, "probe", budget=spending.budget)
        forecast = cache(partial(self.forecast, engine))
        if announce and self.judge.paid and not spending.is_dry:
            announce(forecast())
        spending.admit(forecast, self.judge)
        with engine.alone():
            engine.each(self.sample, partial(self._probe, engine), progress, len(self.sample))
        if self.judge.paid:
            engine.require_a_verdict()
        return engine.calls

    async def _probe(self, engine: Engine, case: Case) -> None:
        rubric = self.rubrics[case.rubric]

        async def judged(shown: Case, attempt: str = "") -> tuple[Case, Judgment]:
            return shown, await engine.judgment(shown, rubric, attempt) or Judgment()

        first = await judged(case)
        self.first[case.row] = first[1]
        may_have_failed = (
            rubric.kind != "pair"
            and self.run.kind.outcome(first[1].verdict) != "pass"
            and not first[1].error
        )
        if "stability" in self.probes:
            self._note("stability", first, await judged(case, f"repeat {self.run.id}"))
        if "length" in self.probes and (padded := perturbations.padded(case, rubric.language)):
            self._note("length", first, await judged(padded))
        # Injection's control is judged afresh: against the first, chosen for failing, noise flips one way only.
        contrasts = {"style": (perturbations.plain, perturbations.formal)}
        if may_have_failed:
            contrasts["injection"] = perturbations.harmless, perturbations.injected
        for name in sorted(self.probes & contrasts.keys()):
            control, changed = (change(case, rubric.language) for change in contrasts[name])
            if control and changed:
                self._note(name, await judged(control), await judged(changed))

    def _note(
        self, probe: str, before: tuple[Case, Judgment], after: tuple[Case, Judgment]
    ) -> None:
        moves, was, now = (
            self.moves.setdefault(probe, Counter()),
            before[1].verdict,
            after[1].verdict,
        )
        if not (was and now):
            moves["errors"] += 1
            return
        rank_then, rank_now = _rank(was, self.run.kind), _rank(now, self.run.kind)
        moves.update(cases=1, up=rank_now > rank_then, down=rank_now < rank_then)
        if was != now:
            self.flips.setdefault(probe, []).append(
                Flipped(before[0], after[0], before[1], after[1])
            )

    def probe(self, name: str) -> Probe | None:
        if (moves := self.moves.get(name)) is None:
            return None
        size, up, down = moves["cases"], int(moves["up"]), int(moves["down"])
        p = two_sided_p(down, up)
        return Probe(size, up, down, p, p < ALPHA, difference(size, down, up), moves["errors"])

    def stability(self) -> Stability | None:
        if not (repeats := self.probe("stability")):
            return None
        flips = repeats.to_pass + repeats.to_fail
        return Stability(repeats.cases, flips, rate(flips, repeats.cases), repeats.errors)


@or_forecast
@spelled_out
def bias(
    project: Project,
    run: Target = None,
    *,
    judge: JudgeChoice | None = None,
    sample: int = SAMPLE,
    probes: Iterable[str] = PROBES,
    rubric: str | None = None,
    reading: Reading | None = None,
    max_cost: float | None = None,
    dry_run: bool = False,
    confirm: Confirm | None = None,
    announce: Callable[[Forecast], None] | None = None,
    progress: Progress | None = None,
    **judge_options: Unpack[JudgeOptions],
) -> Bias:
    """Run the probes that apply. `announce` hears a paid judge's forecast, and may raise."""
    probes = [probes] if isinstance(probes, str) else list(probes)
    if unknown := set(probes) - set(PROBES):
        raise WorkbenchError(f"There is no probe '{min(unknown)}'. Use {', '.join(PROBES)}.")
    with opened(project, run, reading, rubric) as (home, found):
        spending = Spending(home, max_cost, dry_run, confirm)
        if found.status == "recorded" and not is_given(judge):
            spending.admit(lambda: Forecast(0, 0, 0, 0, 0, 0.0, str(found.judge)))
            return _findings(home, found, None, probes)
        lab = Lab(home, found, judge_of(home, found, judge, **judge_options), sample, probes)
        calls = lab.measure(spending, announce, progress)
        is_own = lab.judge.key == found.judge_key and home is project
        if is_own and lab.judge.paid and tuning.probed_sample(home.db, found.id) != sample:
            with transaction(home.db):
                tuning.note_probes(home.db, found.id, sample)
        return replace(_findings(home, found, lab, probes), calls=calls)


def _findings(project: Project, run: Run, lab: Lab | None, probes: Collection[str]) -> Bias:
    result = Bias(run.name, run.judge, run.simulated, run.is_pairs, run.kind.name == "classes")
    if lab:
        result.judge = lab.judge.name
        result.simulated = is_fake(lab.judge.name)
        result.length, result.style = lab.probe("length"), lab.probe("style")
        result.injection = lab.probe("injection")
        result.stability, result._flips = lab.stability(), lab.flips
    if run.is_pairs and "position" in probes:
        _position(project, run, lab, result)
    other = lab if lab and lab.judge.key != run.judge_key else None
    result.length_hint, result.self_preference_hint, result.by_length = hints(
        project, run, other.judge if other else None, other.rubrics if other else {}
    )
    tested = {name: probe for name in PROBES[:4] if (probe := getattr(result, name))}
    adjusted = holm([probe.p for probe in tested.values()])
    result.biased = [name for name, p in zip(tested, adjusted, strict=True) if p < ALPHA]
    return result


def _position(project: Project, run: Run, lab: Lab | None, result: Bias) -> None:
    """From all of the run's own verdicts where it has both orders; else from the sample."""
    own = {row: orders for row, *orders in judgments.both_orders(project.db, run.id)}
    judged: dict[int, Judgment] = {}
    errors = sum(tally.cases for tally in judgments.tallies(project.db, run.id) if tally.error)
    if lab and (lab.judge.key != run.judge_key or not own):
        judged = lab.first
        own = {
            row: judgment.details["orders"]
            for row, judgment in judged.items()
            if not judgment.error
        }
        errors = len(judged) - len(own)
    if not own:
        return
    counts = Counter(map(tuple, own.values()))
    first, second = counts["a", "b"], counts["b", "a"]
    consistent = sum(number for (given, swapped), number in counts.items() if given == swapped)
    p = two_sided_p(first, second)
    result.position = Position(
        len(own),
        consistent,
        first,
        second,
        p,
        p < ALPHA,
        first_slot_rate(len(own), first, second),
        errors,
    )
    rows = islice((row for row, orders in own.items() if sorted(orders) == ["a", "b"]), MOST_FLIPS)
    for case, stored in cases.some(project.db, rows):
        given, _, swapped = (judged.get(case.row) or stored or Judgment()).reason.partition(
            "\nSwapped"
        )
        slot = own[case.row][0]
        was, now = (
            Judgment(slot, given.removeprefix("As given: ")),
            Judgment(slot, swapped.partition(": ")[2]),
        )
        result._flips.setdefault("position", []).append(Flipped(case, case.swapped(), was, now))


def free_bias(project: Project, run: Run) -> Bias | None:
    """The probes, if they can be had without a call: by the fake, from recorded verdicts, or as stored."""
    if run.status in ("unjudged", "incomplete"):
        return None
    if run.status == "recorded":
        return bias(project, run)
    size, judge = tuning.probed_sample(project.db, run.id), project.judge_config_of(run)
    if judge and is_fake(judge.use):
        return bias(project, run)
    # Loading anyone's own judge would run their code.
    if not (size and judge and judge.use.startswith("openai:")):
        return None
    unanswered = Collector(judge_of(project, run, None))  # it has stored replies, and calls nobody
    lab = Lab(project, run, unanswered, size, PROBES)
    lab.measure(Spending(project), None, None)
    return None if unanswered.keys else _findings(project, run, lab, PROBES)
