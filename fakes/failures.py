"""How the fake looks for a named failure: by the phrases that its criterion puts in quotes."""

import re
from typing import NamedTuple

from fakes.rules import content_words

CUE = re.compile(r'free of the failure "([^"]+)"')
CRITERION = re.compile(rf"^\d+\. .*?{CUE.pattern}.*? No if (.*)$", re.MULTILINE)
QUOTED_OR_A_TOOL = re.compile(r'["“„]([^"“„”]+)["”“]|\b([a-z]+(?:_[a-z]+)+)\b')
SPEAKER = re.compile(r"^(System|User|Tool|Assistant)(?::| calls) ", re.MULTILINE)


class Failure(NamedTuple):
    name: str
    signs: tuple[str, ...]  # phrases in quotes, and the names of tools


def names_a_failure(question: str) -> bool:
    return bool(CUE.search(question))


def failures_in(instructions: str) -> tuple[Failure, ...]:
    """Those that the criteria ask about."""
    found = []
    for name, no_if in CRITERION.findall(instructions):
        signs = (quoted or tool for quoted, tool in QUOTED_OR_A_TOOL.findall(no_if))
        found.append(Failure(name, tuple(dict.fromkeys(signs))))
    return tuple(found)


def by_the_assistant(question: str, answer: str) -> str:
    """What the assistant said and called, also in the turns before the last question."""
    said = []
    for text, first_speaker in ((question, "User"), (answer, "Assistant")):
        parts = [first_speaker, *SPEAKER.split(text)]
        turns = zip(parts[::2], parts[1::2], strict=True)
        said += [words for speaker, words in turns if speaker == "Assistant"]
    return "\n".join(said)


def look_for(failures: tuple[Failure, ...], said: str) -> tuple[str, str]:
    """The verdict and its reason. One sign fails a case; for want of any, all words of the name."""
    said, sought = said.casefold(), list[str]()
    for failure in failures:
        terms = failure.signs or content_words(failure.name)
        found = [term for term in terms if term.casefold() in said]
        if found and (failure.signs or found == terms):
            return "fail", f"The assistant's turns have the words: {', '.join(found)}."
        sought += terms
    return "pass", f"It only matches words, and looked in vain for: {', '.join(sought)}."
