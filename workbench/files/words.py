"""What the words in a file's labels and verdicts mean, and how often each was read."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from shlex import quote

from workbench.files import values
from workbench.model.errors import WorkbenchError
from workbench.model.judgment import (
    MOST_CLASSES,
    PAIR,
    PASS_FAIL,
    VerdictKind,
    class_key,
    mistake_in,
)
from workbench.model.names import normalised

BLANK = "blank"  # what a word such as "unsure" can be said to mean
LEADING_NUMBER = re.compile(r"(\d+)\W")
SIDES = ("label", "verdict", "score")  # a word may be meant for one of these alone

# These answer a question, and so pass or fail according to what was asked.
YES_AND_NO = (("yes", "no"), ("y", "n"), ("true", "false"), ("t", "f"), ("1", "0"))
YES_AND_NO_IN_GERMAN = (("ja", "nein"), ("j", "n"), ("wahr", "falsch"))
ANSWERS = (*YES_AND_NO, *YES_AND_NO_IN_GERMAN)
YES, NO = {yes for yes, _ in ANSWERS}, {no for _, no in ANSWERS}

FAULT = re.compile(
    r"halluc|halluz|toxi|harm|unsafe|bias|violat|wrong|incorrect|error|fehler|fail|flag|spam|hate"
    r"|offens|unsupported|contradict|unfaith|inconsist|irrelevant|inappropriate|misleading|leak"
    r"|jailbr|defect|mistake|inaccura|abus|danger"
    r"|(?<![a-z])(?:bad|fake|loss|risk|pii|problem|issue)"
)
DENIAL = re.compile(
    r"(?<![a-z])(?:(?:no|not|kein\w*|nicht|ohne)(?![a-z])|non(?!sens)|un(?=bias|harm|flag))"
    r"|free|less\b|frei"
)


def sounds_bad(word: str) -> bool:
    return bool(FAULT.search(word.lower())) != bool(DENIAL.search(word.lower()))


def key_of(cell: object) -> str:
    """A cell made comparable. -1 and -1.0 are the same."""
    number = values.number(cell)
    return values.spelling(cell) if number is None else f"{number:.15g}"


@dataclass
class WordRead:
    column: str
    word: str
    meaning: str
    count: int


class Words:
    """The user's own words, and beneath them the usual ones."""

    def __init__(
        self, own: Mapping[str, str], classes: VerdictKind | None, columns: Mapping[str, str]
    ) -> None:
        """`columns` tells which column holds each field."""
        self.classes = classes
        self._own: dict[str, dict[str, str]] = {side: {} for side in SIDES}
        self.counts: Counter[tuple[str, str, str]] = Counter()
        # What is meant for one column comes last, and so wins.
        scoped = sorted((*_scoped(str(word), columns), str(to)) for word, to in own.items())
        self.has_one_for_a_column = any(side for side, _, _ in scoped)
        for side, word, meaning in scoped:
            for name in [side] if side else SIDES:
                self._own[name][key_of(word)] = self._checked(word, meaning)
        for meanings in self._own.values():
            _add_opposites(meanings)

    def _checked(self, word: str, meaning: str) -> str:
        known = self.classes.classes if self.classes else (*PASS_FAIL, *PAIR)
        if self.classes and (named := self.classes.named(meaning)):
            return named
        if meaning in (*known, BLANK) or (not self.classes and values.number(meaning) is not None):
            return meaning
        raise WorkbenchError(
            f"--word {word}={meaning}: a word can mean {', '.join(known)}, {BLANK} or a score."
        )

    def own(self, cell: object, side: str) -> str | None:
        return self._own[side].get(key_of(cell)) if self._own[side] else None

    def read(self, cell: object, side: str) -> str:
        """The cell as a verdict, a class or BLANK. A number or an unknown word is only tidied."""
        if meaning := self.own(cell, side):
            return meaning
        text = values.spelling(cell)
        if self.classes and (named := self.classes.named(text) or self.classes.named(key_of(cell))):
            return named
        if text in values.BLANKS:
            return BLANK
        return text if self.classes else values.WORDS.get(text.removesuffix("."), text)

    def tally(self, columns: Mapping[str, str]) -> list[WordRead]:
        return [
            WordRead(columns.get(side, side), word, meaning, count)
            for (side, word, meaning), count in self.counts.most_common()
        ]


def _scoped(word: str, columns: Mapping[str, str]) -> tuple[str, str]:
    """The side that `COLUMN:WORD` is meant for, and the word. A bare word is meant for all."""
    column, colon, bare = word.partition(":")
    for side in SIDES if colon else ():
        if normalised(column) in (side, normalised(columns.get(side, side))):
            return side, bare
    return "", word


def _add_opposites(meanings: dict[str, str]) -> None:
    """If yes fails, no passes, and the other way round. Else both would mean the same."""
    for yes, no in ANSWERS:
        if meanings.get(yes) == "fail":
            meanings.setdefault(no, "pass")
        elif meanings.get(no) == "pass":
            meanings.setdefault(yes, "fail")


def as_options(meanings: Mapping[str, str]) -> str:
    return " ".join(f"--word {quote(f'{word}={meaning}')}" for word, meaning in meanings.items())


def advice_on(word: str, seen: Collection[str], kind: VerdictKind) -> str:
    """How to say what an unknown word means. `seen` are the file's labels and verdicts, as read."""
    seen = sorted({*seen, word})
    numbers = [one for one in seen if values.number(one) is not None]
    unknown = [one for one in seen if one not in kind.classes and one not in numbers]
    blank = as_options({word: BLANK})
    if len(unknown) > MOST_CLASSES:
        return "The column has too many words for labels. Choose another with --map, or - for none."
    if kind.name == "pair":
        return _advice_on_pairs(word, seen)
    if kind.name == "classes":
        return f"Correct it, add it to the classes, or leave it out with {blank}"
    if word in numbers:
        return f"If it is no score, leave it out with {blank}\nIf all are scores, give --scale."
    if numbers:
        return _advice_on_scores(unknown)
    if set(PASS_FAIL) <= set(seen):
        every = as_options(dict.fromkeys(unknown, BLANK))
        return f"To leave it out: {every}\nIn place of {BLANK}, a word can mean pass or fail."
    if len(seen) == 1:
        return f"Say what it means with --word {quote(f'{word}=VERDICT')}: pass, fail or {BLANK}."
    bad = [one for one in seen if one == "fail" or (one != "pass" and sounds_bad(one))]
    if len(seen) == 2 and len(bad) == 1:
        meanings = {one: "fail" if one in bad else "pass" for one in unknown}
        return f"If '{bad[0]}' fails: {as_options(meanings)}"
    return "If each word passes or fails, say which with --word WORD=pass and --word WORD=fail."


def as_classes(cells: Iterable[object]) -> str | None:
    """The option that takes these cells for named classes, if they can be."""
    spelled = {class_key(str(cell)): str(cell).strip() for cell in cells if values.word(cell)}
    names = sorted(spelled.values())
    if mistake_in(names):
        return None
    quoted = (f'"{name}"' if "," in name else name for name in names)
    return f"--classes {quote(','.join(quoted))}"


def _advice_on_scores(unknown: list[str]) -> str:
    """A form names the ends of its scale, as in "5 - very good"."""
    leading = {word: LEADING_NUMBER.match(word) for word in unknown}
    meanings = {word: number[1] if number else BLANK for word, number in leading.items()}
    return f"Give each word a score, or leave it out, perhaps so: {as_options(meanings)}"


def _advice_on_pairs(word: str, seen: list[str]) -> str:
    numbers = {one for one in seen if values.number(one) is not None}
    if numbers == {"0", "1"}:
        return f"If 0 is the first output: {as_options({'0': 'a', '1': 'b'})}"
    if word in numbers and numbers <= {"0", "1", "2", "3"}:
        meanings = {one: {"1": "a", "2": "b"}.get(one, "tie") for one in sorted(numbers)}
        return f"If 1 is the first output and 2 the second: {as_options(meanings)}"
    sides = {one: {"1": "a", "2": "b"}.get(one[-1:], "") for one in seen if one not in PAIR}
    if all(sides.values()):
        return f"If 1 is the first output and 2 the second: {as_options(sides)}"
    return f"Say what it means with --word {quote(f'{word}=VERDICT')}: a, b, tie or {BLANK}."
