"""A judge held against people: the matrix, the estimates, and what they mean."""

from collections.abc import Iterator

from workbench.views import runs
from workbench.views.blocks import Block, Figure, Figures, Heading, Para, Span, Table
from workbench.views.files import files_view
from workbench.views.words import SIMULATION, amount, counted, short, some
from workbench.workflows.labels.account import Account
from workbench.workflows.labels.agreement import Agreement
from workbench.workflows.measure.calibrate import Calibration
from workbench.workflows.measure.raters import Raters

MOST_PAIRS = 15
MOST_SPLITS = 10
WIDEST_MATRIX = 64

NO_SAMPLE = (
    "These labels are no random sample of this run. They show the agreement on their own cases, "
    "give no corrected pass rate, and freeze nothing. Label a sample with `workbench label`. "
    "If a file's labelled cases were drawn at random, give it again with --random-sample."
)
ONLY_REVISITED = (
    "These cases were drawn for an earlier app version too, and the app may be fitted to them. "
    "They serve `workbench compare`. For a corrected pass rate or a freeze, label on: "
    "`workbench label` comes to fresh cases next."
)


def account_line(account: Account) -> str:
    """What became of every drawn case."""
    parts = [
        f"{account.labelled:,} labelled",
        f"{account.skipped:,} skipped",
        f"{account.tied:,} tied",
        counted(account.judge_errors, "judge error"),
        counted(account.repeats, "repeat"),
    ]
    rarer = {
        "tuning": account.tuning,
        "not blind": account.not_blind,
        "revisited": account.revisited,
        "held out": account.held_out,
    }
    parts += [f"{number:,} {name}" for name, number in rarer.items() if number]
    return f"{account.drawn:,} drawn: {', '.join(parts)}."


def matrix(agreement: Agreement) -> Table:
    names = [name.upper() if len(name) == 1 else name for name in agreement.classes]
    rows: list[list[str | Span]] = [
        [
            f"person {person}",
            *(
                Span(amount(n), "good" if i == j else "bad" if n else "")
                for j, n in enumerate(counts)
            ),
        ]
        for i, (person, counts) in enumerate(zip(names, agreement.matrix, strict=True))
    ]
    header = ["", *(f"judge {name}" for name in names)]
    if agreement.recall:
        return _of_classes(agreement, [row[1:] for row in rows])
    if c := agreement.confusion:
        header.append("")
        rows[0].append(Span(counted(c["false_alarm"], "false alarm"), "dim"))
        rows[1].append(Span(f"{amount(c['missed'])} missed", "dim"))
    return Table(header, rows, numbers=range(1, len(names) + 1))


def _of_classes(agreement: Agreement, cells: list[list[str | Span]]) -> Table:
    """Where their names would not fit above the columns, the classes are numbered."""
    names = heads = agreement.classes
    if sum(len(name) + 2 for name in names) + max(map(len, names)) > WIDEST_MATRIX:
        heads = [str(number) for number in range(1, len(names) + 1)]
        names = [f"{head} {name}" for head, name in zip(heads, names, strict=True)]
    rows = [[name, *row] for name, row in zip(names, cells, strict=True)]
    return Table(["person ↓ judge →", *heads], rows, numbers=range(1, len(names) + 1))


def recalls(agreement: Agreement) -> list[Figure]:
    """Of the cases that people put into each class, the share that the judge put there too."""
    sizes = map(sum, agreement.matrix)
    by_class = zip(agreement.recall.items(), sizes, strict=False)
    return [Figure(f"Recall of {name}", recall, size) for (name, recall), size in by_class]


def estimates(agreement: Agreement) -> list[Figure]:
    a, rows = agreement, []
    if a.matrix:
        rows += [
            Figure("Kappa", a.kappa, a.compared, "kappa"),
            Figure("Agreement", a.agreement_interval, a.compared),
        ]
    if a.confusion:
        rows.append(Figure("Failures caught", a.failure_recall, a.fails))
        rows.append(Figure("False alarms", a.false_alarm_rate, a.passes))
    if s := a.scores:
        rows += [
            Figure("Quadratic kappa", s.quadratic_kappa, s.n, "kappa"),
            Figure("Spearman", s.spearman, s.n, "kappa"),
            Figure("Mean absolute error", s.mean_absolute_error, s.n, "number"),
            Figure("Judge's offset", s.mean_offset, s.n, "number"),
        ]
    return rows


def caution(agreement: Agreement) -> str | None:
    """Where a figure is undefined or flatters the judge, why."""
    a = agreement
    if not a.compared:
        return "No labelled case has a verdict yet." if a.labelled else None
    if not a.kappa.defined:
        return "Kappa is undefined while person and judge only ever give one and the same verdict."
    if a.confusion and not a.recall and a.agreement >= 0.7 and a.kappa.value < 0.4:
        passes = a.passes / a.compared
        habit, share = ("passes", passes) if passes >= 0.5 else ("fails", 1 - passes)
        if share >= a.agreement - 0.05:
            return f"A judge that always {habit} would agree just as often: {share:.0%}."
        return f"The agreement flatters: a judge that always {habit} would reach {share:.0%}."
    return None


def meaning(agreement: Agreement) -> str:
    a, kappa = agreement, agreement.kappa
    if a.confusion and not a.failure_recall.defined:
        return (
            "No label is a fail, so nothing shows whether the judge catches one. Add harder cases."
        )
    if kappa.high < 0:
        return (
            "This judge says the opposite of people more often than chance would. "
            "Is one side read the wrong way round? See --lower-is-better, --word and reply.words."
        )
    if kappa.low <= 0:
        advice = (
            "Label more cases, or improve the judge"
            if a.compared < 100
            else "Improve the rubric or the judge"
        )
        return (
            f"This judge has not been shown to agree with people more than chance would. {advice}."
        )
    start = f"The judge closes {kappa.value:.0%} of the gap between chance and full agreement"
    if a.confusion:
        start += f", and caught {amount(a.confusion['both_fail'])} of {counted(a.fails, 'fail')}"
    if kappa.high - kappa.low > 0.4:
        return f"{start}. The interval is wide: label more cases."
    return f"{start}. Read the disputes to raise that, or set a bar and freeze."


def reading(calibration: Calibration) -> Para:
    """The one sentence that a calibration comes to."""
    if calibration.revisited and not calibration.sample:
        return Para(ONLY_REVISITED, "warn")
    if not calibration.sample:
        return Para(NO_SAMPLE, "warn")
    if calibration.sample.skipped:
        return Para(
            f"The agreement leaves out {counted(calibration.sample.skipped, 'skipped case')}, "
            "which "
            "may be the hard ones. The corrected rate's interval allows for either outcome, and "
            "freeze counts them against the judge. Label them with `workbench label --skipped`.",
            "warn",
        )
    return Para(meaning(calibration))


def calibration_view(calibration: Calibration, with_title: bool = True) -> Iterator[Block]:
    c = calibration
    yield from files_view(c.files)
    if c.judge is None:
        yield from _among_raters(c)
        return
    if with_title:
        yield Heading(
            c.run,
            f"judge {c.judge} · {counted(c.labelled, 'labelled case')}, {c.compared:,} compared",
        )
        yield Para(runs.tally(c.counts))
    if c.sample:
        yield Para(account_line(c.sample))
    if c.compared and c.matrix:
        yield matrix(c)
    rows = estimates(c) if c.compared else []
    if c.reviewed_kappa:
        rows.insert(1, Figure("Kappa after review", c.reviewed_kappa, c.compared, "kappa"))
    rows += recalls(c) if c.compared else []
    rows += runs.rates(c.counts) if with_title else []
    if c.corrected_pass_rate.defined:
        rows.append(Figure("Corrected pass rate", c.corrected_pass_rate, c.labelled))
    if rows:
        yield Figures(rows)
    if c.compared:
        yield reading(c)
    elif not (c.labelled or c.others or c.sample):
        yield Para(
            "Uncalibrated: nobody has labelled these answers. Start with `workbench label`.", "warn"
        )
    if warning := caution(c):
        yield Para(warning, "warn")
    yield from (Para(note, "dim") for note in _notes(c))
    if c.simulated and with_title:
        yield SIMULATION
    yield from _breakdowns(c)
    if len(c.raters.each) > 1:
        yield from raters_view(c.raters)


def _among_raters(c: Calibration) -> Iterator[Block]:
    yield Heading(c.run, f"no judge · {counted(c.labelled, 'labelled case')}")
    yield Table(("Rater", "Labels"), [(r.name, f"{r.labels:,}") for r in c.raters.each], (1,))
    yield from _between_raters(c.raters)
    yield Para(
        "No judge can be expected to agree with people better than they do with each other.", "dim"
    )


def _notes(c: Calibration) -> Iterator[str]:
    if c.corrected_pass_rate.defined:
        yield "The corrected rate is what a person would say of all these cases."
    elif c.outdated:
        yield (
            "The labels were given on another version of the app. "
            "A corrected rate needs fresh ones."
        )
    if c.counts.divisor > 1.1:
        yield "Some cases share an input or repeat another, which the intervals allow for."
    if c.sample and c.sample.revisited:
        yield (
            "Revisited cases were drawn for an earlier app version too, "
            "and stand only for themselves."
        )
    if c.no_majority:
        yield (
            f"The raters tie on {counted(c.no_majority, 'case')}, "
            "which count in part for each side."
        )
    if c.others and c.others.compared:
        others = f"{counted(c.others.compared, 'other labelled case')} that are in no sample"
        yield f"On {others}, the agreement is {c.others.agreement:.0%}."
    if c.right_by_order:
        given, swapped = c.right_by_order.values()
        yield (
            f"The judge was right on {given:,} pairs as given and on {swapped:,} swapped; "
            "differing orders are ties."
        )
    if c.scores and c.scores.approximate:
        yield "Below 100 labels, the intervals for scores are approximate."
    if c.reviewed:
        yield (
            f"{counted(c.reviewed, 'case')} had a second look. "
            "Only disputes get one, so that kappa flatters."
        )
    left_out = {
        "without a verdict": c.no_verdict,
        "held out for freeze": c.held_out,
    }
    if any(left_out.values()):
        yield (
            "Labelled cases left out: "
            + ", ".join(f"{n:,} {why}" for why, n in left_out.items() if n)
            + "."
        )
    if c.not_blind:
        yield (
            f"{counted(c.not_blind, 'label')} came after the verdict was seen, "
            "and cannot speak for the judge."
        )
    if c.assumed_blind:
        yield "Labels from a file are taken for blind ones."
    if c.model_labelled:
        yield (
            "These labels are the demo's answer key, which is model-labelled and certifies nothing."
        )


def _breakdowns(c: Calibration) -> Iterator[Block]:
    if c.groups:
        yield Heading(f"By {c.by}")
        rate = "A wins" if c.counts.wins else "Pass rate"
        rows = [
            (
                name,
                f"{g.cases:,}",
                short(g.pass_rate, "share"),
                f"{g.compared:,}",
                short(g.kappa),
                _caught(g),
            )
            for name, g in c.groups.items()
        ]
        yield Table(("", "Cases", rate, "Labels", "Kappa", "Caught"), rows, numbers=range(1, 6))
    if c.criteria:
        yield Heading("By criterion")
        cells = [
            (name, f"{a.compared:,}", short(a.kappa), _caught(a)) for name, a in c.criteria.items()
        ]
        yield Table(("", "Labels", "Kappa", "Caught"), cells, numbers=range(1, 4))
    elif c.by == "criterion":
        yield Para(
            "No figures by criterion: "
            "they need `separately = true` in the rubric, or scores by criterion."
        )


def _caught(agreement: Agreement) -> str:
    return (
        f"{amount(agreement.confusion['both_fail'])}/{amount(agreement.fails)}"
        if agreement.confusion and agreement.failure_recall.defined
        else "–"
    )


def raters_view(raters: Raters) -> Iterator[Block]:
    yield Heading("Raters", "the judge's figures are against their majority")
    rows = [
        (
            r.name,
            f"{r.labels:,}",
            short(r.kappa),
            f"{r.sittings or '–'}",
            f"{s:.1f} s" if (s := r.median_seconds) else "–",
        )
        for r in raters.each
    ]
    yield Table(
        ("", "Labels", "Kappa with judge", "Sittings", "A label"), rows, numbers=range(1, 5)
    )
    yield from _between_raters(raters)


def _between_raters(raters: Raters) -> Iterator[Block]:
    if not raters.pairs:
        yield Para("No two raters have labelled the same case yet.")
        return
    pairs = sorted(raters.pairs, key=lambda pair: pair.kappa.value)[:MOST_PAIRS]
    yield Figures(
        [Figure(" and ".join(pair.raters), pair.kappa, pair.cases, "kappa") for pair in pairs]
    )
    if len(pairs) < len(raters.pairs):
        yield Para(
            f"These are the {len(pairs)} of {len(raters.pairs)} pairs that agree least; "
            "--json has all.",
            "dim",
        )
    if raters.mean_kappa is not None and raters.mean_kappa_with_judge is not None:
        yield Para(
            f"The mean kappa is {raters.mean_kappa:.3f} between two raters, "
            f"and {raters.mean_kappa_with_judge:.3f} between the judge and one rater."
        )
    elif raters.mean_kappa is not None:
        yield Para(f"The mean kappa is {raters.mean_kappa:.3f} between two raters.")
    if raters.alpha is not None:
        yield Para(f"Among the raters, Krippendorff's alpha is {raters.alpha:.3f}.")
    if raters.ordinal_alpha is not None:
        yield Para(f"Ordinal alpha, which goes by the order alone, is {raters.ordinal_alpha:.3f}.")
    if raters.split:
        cases = some([split.case for split in raters.split_cases[:MOST_SPLITS]], MOST_SPLITS)
        yield Para(f"They split on {counted(raters.split, 'case')}, most evenly on {cases}.")
