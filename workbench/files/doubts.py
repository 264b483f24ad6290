"""Where a file could mean two things, reading stops, and names the option that settles it."""

from collections.abc import Mapping, Sequence
from math import sqrt
from statistics import StatisticsError, correlation

from workbench.files import values
from workbench.files.words import BLANK, FAULT, NO, YES, Words, as_options, key_of, sounds_bad
from workbench.model.errors import WorkbenchError

GAP_MARKS = (-1, -9, -99, -999, 99, 999, 9999)  # what people write where a score is missing
MOST_SCORES_NAMED = 11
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


def _answers(cells: Sequence[object], side: str, words: Words) -> list[str]:
    """The words for yes among a side's cells, if it has only yes and no."""
    found = {key_of(cell) for cell in cells if words.read(cell, side) != BLANK} - {"error"}
    return (sorted(found & YES) or sorted(found)) if found <= YES | NO else []


def _open_answers(cells: Sequence[object], side: str, words: Words) -> list[str]:
    """Those, if nobody has said what they mean."""
    is_explained = any(words.own(word, side) for word in set(map(key_of, cells)) & (YES | NO))
    return [] if is_explained else _answers(cells, side, words)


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
    column, yes = columns[faults[0]], word if word in YES else "yes"
    choices = [
        f"If {yes} fails: {_turning(answers, 'fail', only_there)}",
        f"If {yes} passes: {_turning(answers, 'pass', only_there)}",
    ]
    likeliest_first = choices if sounds_bad(column) else choices[::-1]
    raise WorkbenchError("\n".join([f"which word fails in '{column}'?", *likeliest_first]))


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
        options = options_that_turn(cells["label"], words)
        for_the_labels = options and f"If the labels' low scores are the good ones: {options}\n"
        raise WorkbenchError(
            "the judge's scores run against the labels.\n"
            "If the judge's low scores are the good ones: --lower-is-better\n"
            f"{for_the_labels}"
            "If the judge really is that wrong: --higher-is-better"
        )
    _check_words_for_both(cells, words)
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


def check_labels(pairs: Pairs, labels: Sequence[object], words: Words) -> None:
    """Labels of yes and no, against a judge whose direction is settled."""
    answers = {"label": _open_answers(labels, "label", words)}
    if answers["label"] and which_way(pairs):
        raise WorkbenchError(
            "the labels run against the judge.\n"
            f"If {answers['label'][0]} is a fault: {_turning(answers, 'fail', True)}\n"
            f"If the judge really is that wrong: {_turning(answers, 'pass', True)}"
        )


def options_that_turn(labels: Sequence[object], words: Words) -> str:
    """The options that mirror the labels' scores, where they are few enough."""
    numbers = {values.number(words.read(cell, "label")) for cell in labels}
    scores = sorted(number for number in numbers if number is not None)
    if not 2 < len(scores) <= MOST_SCORES_NAMED:
        return ""
    mirrored = {f"label:{n:g}": f"{scores[0] + scores[-1] - n:g}" for n in scores}
    return as_options(mirrored)


def _check_words_for_both(cells: Cells, words: Words) -> None:
    """`--word yes=fail` turns labels and verdicts alike, and may have been meant for one."""
    answers = {side: found for side in cells if (found := _answers(cells[side], side, words))}
    turned = {
        side: found
        for side, found in answers.items()
        if words.own(found[0], side) == ("fail" if found[0] in YES else "pass")
    }
    if turned and not words.has_one_for_a_column:
        choices = [
            f"If yes passes in the {side}s: {_turning({side: found}, 'pass', True)}"
            for side, found in turned.items()
        ]
        raise WorkbenchError(
            "with these words, the verdicts run against the labels.\n"
            + "\n".join(choices)
            + f"\nIf the judge really is that wrong: {_turning(turned, 'fail', True)}"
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
