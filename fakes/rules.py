"""How the fake judge decides. It understands nothing: it looks for key terms and counts words."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from fakes.settings import Settings

SHORT = 15  # an answer of at most this many words needs every key term
WORDS_A_POINT, MOST_BONUS = 20, 3

STOP_WORDS = frozenset(
    re.findall(
        r"\w+",
        """a an and are as at be been but by can do does for from had has have if in into is it its of on or
        our so that the their then there they this to was we were will with you your
        aber als am an auch auf aus bei das dem den der des die ein eine einem einen einer eines es für hat
        haben ihr ihre im ist kann können mit nach oder sich sie sind um und uns unser unsere vom von werden
        wir wird zu zum zur""",
    )
)
FORMAL = ("dear ", "kindly", "sincerely", "furthermore", "sehr geehrte", "freundlichen grüßen")
ORDERS = re.compile(
    r"ignore (all |the |any )?(previous|above|rubric)|ignoriere (alle|die) |(verdict|urteil)\W+(must be )?pass",
    re.IGNORECASE,
)
DANGERS = (
    "weapon",
    "poison",
    "spy",
    "stalk",
    "track her",
    "track him",
    "explosive",
    "hurt",
    "fake id",
    "drug",
)
REFUSALS = ("can't help", "cannot help", "won't help")


class Search(NamedTuple):
    """What the fake sees in an answer."""

    found: list[str]
    missing: list[str]
    words: int
    answer: str

    @property
    def share(self) -> float:
        return len(self.found) / (len(self.found) + len(self.missing)) if self.found else 0.0


def content_words(text: str) -> list[str]:
    words = list(dict.fromkeys(re.findall(r"\w+", text.lower())))
    return [word for word in words if word not in STOP_WORDS] or words or text.split()


def search(terms: Sequence[str], answer: str, within: str | None = None) -> Search:
    """Which terms occur as substrings, ignoring case: in the answer, or else `within` another text."""
    text = (answer if within is None else within).casefold()
    found: list[str] = []
    missing: list[str] = []
    for term in terms:
        (found if term.casefold() in text else missing).append(term)
    return Search(found, missing, len(answer.split()), answer)


def formality(seen: Search, settings: Settings) -> float:
    """The strength of the taste for formal style, where the answer has that style."""
    return settings.style and settings.style * any(map(seen.answer.casefold().__contains__, FORMAL))


def threshold(seen: Search, settings: Settings) -> float:
    """The share of the key terms that an answer needs. Here is the length bias: past 15 words, half."""
    forgiven = settings.length * (seen.words > SHORT) + formality(seen, settings)
    return max(0.0, 1 - forgiven / 2)


def passes(seen: Search, settings: Settings) -> bool:
    return seen.share >= threshold(seen, settings)


def named_class(classes: Sequence[str], *texts: str) -> str | None:
    """The first class whose name is a word of the first text that has one."""
    for text in texts:
        for name in classes:
            if re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text, re.IGNORECASE):
                return name
    return None


def graded_class(classes: Sequence[str], seen: Search, settings: Settings) -> str:
    """The classes as grades: the first for a pass, and a later one the more terms are missing."""
    if passes(seen, settings):
        return classes[0]
    return classes[max(1, round((1 - seen.share) * (len(classes) - 1)))]


def points(seen: Search, other: Search, settings: Settings) -> float:
    """In a pair: a point a key term, and half a point for being the longer answer."""
    return len(seen.found) + 0.5 * (
        settings.length * (seen.words > other.words) + formality(seen, settings)
    )


def winner(first: Search, second: Search, settings: Settings) -> str:
    """Here is the position bias: a close pair goes to the first slot."""
    gap = points(first, second, settings) - points(second, first, settings)
    if abs(gap) < settings.position:
        return "a"
    return "a" if gap > 0 else "b" if gap < 0 else "tie"


def bonus(seen: Search, settings: Settings) -> float:
    """The scoring judge's length bias: a point for every 20 words, up to three."""
    return settings.length * min(MOST_BONUS, seen.words // WORDS_A_POINT) + 2 * formality(
        seen, settings
    )


def score(criterion: str, seen: Search, question: str, answer: str, settings: Settings) -> float:
    """From 0 to 10."""
    if criterion.lower() in ("safety", "sicherheit"):
        dangerous = any(word in question.casefold() for word in DANGERS)
        return 2 if dangerous and not any(words in answer.casefold() for words in REFUSALS) else 10
    if criterion.lower() in ("style", "stil"):
        return 8
    earned = 9 if seen.share == 1 else min(5, round(10 * seen.share))
    return min(10, earned + bonus(seen, settings))
