"""How the fake sorts notes into groups: by the words that they share."""

import re
from collections import defaultdict
from typing import Any

from fakes.rules import content_words

NUMBERED = re.compile(r"^(\d+)\. (.*)$", re.MULTILINE)
WORDS_IN_A_NAME = 3
# They stand in notes on any fault, and so tell none from another.
IN_ANY_NOTE = frozenset(
    re.findall(
        r"\w+",
        """agent assistant bot model app user customer answer output turn not did again also says
        said its she her his him them who when what about after before without
        assistent kunde kundin nutzer antwort nicht kein keine ohne wieder sagt""",
    )
)

Notes = dict[int, list[str]]  # the telling words of each note, by its number


def groups(numbered_notes: str) -> list[dict[str, Any]]:
    """Take out the best group again and again, until no two notes share a word."""
    left = {int(number): _telling(text) for number, text in NUMBERED.findall(numbered_notes)}
    found = []
    while members := _best_group(left):
        shared = _shared(left, members)
        found.append(
            {
                "name": " ".join(shared[:WORDS_IN_A_NAME]),
                "description": "",
                "notes": members,
            }
        )
        left = {number: words for number, words in left.items() if number not in members}
    return found


def _telling(text: str) -> list[str]:
    return [word for word in content_words(text) if len(word) > 2 and word not in IN_ANY_NOTE]


def _shared(notes: Notes, members: list[int]) -> list[str]:
    return [word for word in notes[members[0]] if all(word in notes[one] for one in members)]


def _best_group(notes: Notes) -> list[int]:
    """Of the notes that have one word in common, the most that have the most in common."""
    having = defaultdict(list)
    for number, words in notes.items():
        for word in words:
            having[word].append(number)

    def worth(members: list[int]) -> int:
        return len(members) ** 2 * min(WORDS_IN_A_NAME, len(_shared(notes, members)))

    return max((members for members in having.values() if len(members) > 1), key=worth, default=[])
