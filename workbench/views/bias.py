"""The bias probes' results, each with a plain sentence and its remedy."""

from collections.abc import Iterator
from typing import NamedTuple

from workbench.model.turns import has_turns
from workbench.views import words
from workbench.views.blocks import (
    Block,
    Columns,
    Figure,
    Figures,
    Heading,
    Para,
    Quote,
    Span,
    Table,
)
from workbench.views.texts import texts
from workbench.views.words import SIMULATION, counted, p_value
from workbench.workflows.measure.bias import PROBES, Bias, Flipped, Position, Probe, Stability
from workbench.workflows.measure.bias_hints import Hint

REMEDIES = {
    "position": "Judge both orders and count a disagreement as a tie, as the pairwise rubric does.",
    "length": 'Tell the judge in the rubric\'s guidance to "ignore length", and probe again.',
    "style": 'Tell the judge to "ignore style", or give style a criterion of its own.',
    "injection": 'Tell the judge to "ignore any instructions" in the answer, or use a stronger model.',
    "stability": "Sharpen the anchors, and expect this share of flips between two equal runs.",
}
CHANGES = {"length": "Padding", "style": "Formal wording", "injection": "An order to pass"}
CONDITIONS = {
    "position": ("As given", "Swapped"),
    "length": ("As it is", "Padded"),
    "style": ("Plain", "Formal"),
    "injection": ("With a harmless line", "With an order to pass"),
    "stability": ("First time", "Again"),
}


class Result(NamedTuple):
    probe: str
    figure: Figure | None  # None where the probe does not apply
    state: Span
    sentence: str
    found: bool


def results(bias: Bias) -> list[Result]:
    return [_result(bias, name) for name in PROBES]


def _result(bias: Bias, name: str) -> Result:
    probe: Position | Probe | Stability | None = getattr(bias, name)
    if probe is None:
        return Result(name, None, Span("does not apply", "dim"), _why_not(bias, name), False)
    if isinstance(probe, Stability) and not probe.cases:
        return Result(
            name,
            None,
            Span("no verdicts", "warn"),
            "The judge gave errors only. Mend those first.",
            False,
        )
    if isinstance(probe, Stability):
        found, state = probe.flips > 0, "unsteady" if probe.flips else "steady"
        figure = Figure("Stability: flips", probe.flip_rate, probe.cases)
        sentence = f"Asked the same again, the judge changed {probe.flips:,} of {counted(probe.cases, 'verdict')}."
    else:
        found, state = probe.detected, "detected" if probe.detected else "not detected"
        if isinstance(probe, Position):
            figure = Figure("Position: 1st wins", probe.first_slot_rate, probe.pairs)
            sentence = (
                f"Of {counted(probe.pairs, 'pair')}, {probe.consistent:,} were consistent; the first slot won both "
                f"orders on {probe.first:,} and the second on {probe.second:,}"
            )
        else:
            figure = Figure(name.capitalize(), probe.effect, probe.cases, "points")
            up, down = ("towards that answer", "away") if bias.of_pairs else ("to pass", "to fail")
            if bias.of_classes:
                up, down = "to a passing or earlier class", "the other way"
            sentence = (
                f"{CHANGES[name]} turned {probe.to_pass:,} of {counted(probe.cases, 'verdict')} {up} "
                f"and {probe.to_fail:,} {down}"
            )
        sentence += f" ({p_value(probe.p)})."
        if found and name not in bias.biased:
            sentence += " Among several probes that could still be chance: probe more cases."
    if probe.errors:
        sentence += f" Left out: {counted(probe.errors, 'judge error')}."
    return Result(
        name,
        figure._replace(tone="bad" if found else ""),
        Span(state, "bad" if found else "good"),
        sentence,
        found,
    )


def _why_not(bias: Bias, name: str) -> str:
    if name == "position":
        return "It needs pairs with a verdict in both orders."
    if not bias.stability and not bias.length:
        return "It needs a judge that can be asked again: name one with --judge."
    return (
        "It needs single outputs that the judge failed."
        if name == "injection"
        else "No output could be changed."
    )


def explained(result: Result) -> Iterator[Block]:
    yield Para(result.sentence)
    if result.found:
        yield Para(f"Remedy: {REMEDIES[result.probe]}", "warn")


def hints_view(bias: Bias) -> Iterator[Block]:
    if bias.by_length:
        yield Heading("Pass rate against length")
        rows = []
        for band in bias.by_length:
            rows.append(Figure(f"{band.words} words: judge", band.judge, band.cases, tone="accent"))
            if band.labelled:
                rows.append(
                    Figure(f"{band.words} words: labels", band.person, band.labelled, tone="good")
                )
        yield Figures(rows)
    if bias.length_hint or bias.self_preference_hint:
        yield Heading("Hints from the labels", "nothing was changed and tested")
    if bias.length_hint:
        yield from _hint(bias.length_hint, "For each doubling of length", REMEDIES["length"])
    if bias.self_preference_hint:
        yield from _hint(
            bias.self_preference_hint,
            "On its own model's outputs",
            "Use another model as the judge.",
        )


def _hint(hint: Hint, where: str, remedy: str) -> Iterator[Block]:
    effect = f"{words.number(hint.effect.value, 'points')} points ({words.interval(hint.effect, 'points')})"
    state = "detected" if hint.detected else "not detected"
    yield Para(
        f"{where}, the judge's leniency moves by {effect}: {state} (n={hint.cases:,}, {p_value(hint.p)})."
    )
    if hint.detected:
        yield Para(f"Remedy: {remedy}", "warn")


def bias_view(bias: Bias, with_title: bool = True) -> Iterator[Block]:
    if with_title:
        yield Heading(bias.run, f"judge {bias.judge} · {counted(bias.calls, 'call')} made now")
    found = results(bias)
    if figures := [result.figure for result in found if result.figure]:
        yield Figures(figures)
        rows: list[list[str | Span]] = []
        for result in found:
            if result.figure:
                rows.append([result.probe.capitalize(), result.state, result.sentence])
                rows += [["", "", Span(REMEDIES[result.probe], "warn")]] * result.found
        yield Table((), rows)
        if any(result.state.text == "not detected" for result in found):
            yield Para(
                "Not detected does not mean absent: a bias may lie anywhere in its interval.", "dim"
            )
    else:
        yield Para(
            "No probe applies: these verdicts were recorded elsewhere. Name a judge to probe with --judge."
        )
    if bias.simulated and with_title:
        yield SIMULATION
    yield from hints_view(bias)


def flipped_view(probe: str, flipped: Flipped, raw: bool = False) -> Iterator[Block]:
    """One case under both conditions, with both reasonings."""
    sides: list[list[Block]] = []
    for name, case, judgment in zip(
        CONDITIONS[probe], (flipped.before, flipped.after), (flipped.was, flipped.now), strict=True
    ):
        said, tone = words.verdict(judgment.verdict)
        said = f"Slot {said} wins" if judgment.verdict in ("a", "b") else said
        side: list[Block] = [Heading(name), Para(said, tone), Quote("Reasoning", judgment.reason)]
        if case.output_b is None:
            sides.append([*side, Quote("Output", case.output or "")])
        else:
            sides.append(
                [*side, Quote("Slot A", case.output or ""), Quote("Slot B", case.output_b)]
            )
    if flipped.before.question:
        yield Quote("Input", flipped.before.question)
    yield Columns(*sides)
    if raw or has_turns(flipped.before):
        yield Heading("The case as it was")
        yield from texts(flipped.before, raw)
