"""Where a file could mean two things, reading stops, and names the option that settles it."""

from collections.abc import Mapping, Sequence
from math import sqrt
from statistics import StatisticsError, correlation

from workbench.files import values
from workbench.files.words import BLANK, FAULT, NO, YES, Words, as_options, key_of
from workbench.model.errors import WorkbenchError

GAP_MARKS = (-1, -9, -99, -999, 99, 999, 9999)  # what people write where a score is missing
SURE = 1.7  # standard errors, past which a judge that guesses seldom lands

Cells = Mapping[str, Sequence[object]]  # the first cells of each side: label, verdict or score
Pairs = Sequence[tuple[float, float]]  # how good a case is to the person, and to the judge


def which_way(pairs: Pairs) -> float:
    """The correlation of labels and verdicts if it is clearly negative, and else 0."""
    try:
        found = correlation(*zip(*pairs, strict=True))
    except (StatisticsError, TypeError):
        return 0
    return found if found < -0.3 and -found * sqrt(len(pairs) - 1) > SURE else 0


def _open_answers(cells: Sequence[object], side: str, words: Words) -> list[str]:
    """The words for yes among a side's cells, if it has only yes and no, and nobody explained."""
    found = {key_of(cell) for cell in cells if words.read(cell, side) != BLANK} - {"error"}
    if not found or not found <= YES | NO or any(words.own(word, side) for word in found):
        return []
    return sorted(found & YES) or sorted(found)


def _turning(answers: Mapping[str, list[str]], yes_means: str, only_there: bool) -> str:
    no_means = "pass" if yes_means == "fail" else "fail"
    return as_options(
        {
            f"{side}:{word}" if only_there else word: yes_means if word in YES else no_means
            for side, found in answers.items()
            for word in found
        }
    )


def check_names(cells: Cells, columns: Mapping[str, str], words: Words) -> None:
    """In a column named "hallucination", yes is hardly a pass."""
    answers = {side: found for side in cells if (found := _open_answers(cells[side], side, words))}
    faults = [side for side in answers if FAULT.search(columns.get(side, "").lower())]
    if not faults:
        return
    praises = ("correct", "faithful", "ground", "pass", "ok", "good", "safe", "support", "accura")
    others = [columns.get(side, "").lower() for side in answers if side not in faults]
    only_there = any(praise in name for name in others for praise in praises)
    if only_there:
        answers = {side: answers[side] for side in faults}
    word = answers[faults[0]][0]
    raise WorkbenchError(
        f"which word fails in the column '{columns[faults[0]]}'?\n"
        f"If {word if word in YES else 'yes'} fails: {_turning(answers, 'fail', only_there)}\n"
        f"If it passes: {_turning(answers, 'pass', only_there)}"
    )


def check_name_of_scores(column: str) -> None:
    if FAULT.search(column.lower()):
        raise WorkbenchError(
            f"is a high score good or bad in the column '{column}'? "
            "Say so with --lower-is-better or --higher-is-better."
        )


def check_direction(pairs: Pairs, cells: Cells, words: Words, are_scores: bool) -> None:
    """A judge that says the opposite of people has usually been read the wrong way round."""
    if not which_way(pairs):
        return
    if are_scores:
        raise WorkbenchError(
            "the judge's scores run against the labels. If a low score is good: --lower-is-better\n"
            "If the judge really is that wrong: --higher-is-better"
        )
    answers = {side: found for side in cells if (found := _open_answers(cells[side], side, words))}
    is_explained = any(words.own(cell, side) for side in cells for cell in cells[side][:50])
    if answers and not is_explained:
        choices = [
            f"If {found[0]} in the {side}s is a fault: {_turning({side: found}, 'fail', True)}"
            for side, found in reversed(answers.items())
        ]
        raise WorkbenchError(
            "the verdicts run against the labels.\n"
            + "\n".join(choices)
            + f"\nIf the judge really is that wrong: {_turning(answers, 'pass', False)}"
        )


def check_for_strays(scores: Mapping[str, set[float]]) -> None:
    """A -1 among scores from 1 to 10 marks a gap. `scores` has each side's distinct values."""
    seen = set().union(*scores.values())
    usual = seen - set(GAP_MARKS)
    is_from_minus_one = seen <= {-1, 0, 1} and all(-1 in found for found in scores.values())
    if not usual or (is_from_minus_one and len(scores) > 1):
        return
    for mark in seen - usual:
        if mark < 0 <= min(usual) or mark > 9 * max(usual):
            word = f"{mark:g}"
            low, high = min(usual | {mark}), max(usual | {mark})
            raise WorkbenchError(
                f"{word} stands among scores from {min(usual):g} to {max(usual):g}.\n"
                f"If it marks a gap: --word={word}={BLANK}\n"
                f"If it is a score: --scale={low:g}-{high:g}"
            )


def goodness(meaning: str) -> float | None:
    """A verdict or score as a number that rises with it."""
    return {"pass": 1.0, "fail": 0.0}.get(meaning, values.number(meaning))
