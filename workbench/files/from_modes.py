"""The first draft of a rubric that looks for failure modes, with a criterion for each."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from textwrap import shorten

from workbench.model.rubric import OVERALL

MOST_NOTES = 5
LONGEST_NOTE = 200
LONGEST_NAME = 60
MOST_CASES = 2000  # far more than a queue reaches before a judge is frozen

HEADER = """\
# Drafted from failure modes. Say in each no_if exactly what counts as that failure.
# Each criterion is asked in a call of its own, and a case passes if it passes all of them.
"""
ABOUT_THE_CASES = """
# Hashes of the cases that were read for this draft. Keep them, so that no clone tests it on those.
"""
WHOLE_CONVERSATION = (
    "Where the case is a conversation, all of the assistant's turns and tool calls count, "
    "also those before the user's last message."
)


@dataclass
class Failure:
    """A failure mode, as far as a judge is told of it."""

    criterion: str
    description: str
    notes: list[str]


def criterion_names(modes: Sequence[str]) -> list[str]:
    """For each mode its own name, less the characters that a criterion's name cannot have."""
    names: list[str] = []
    for mode in modes:
        words = re.sub(r"[^\w .-]+", " ", mode).split()
        name = stem = " ".join(words)[:LONGEST_NAME].strip(" .-") or "failure"
        number = 1
        while name in (*names, OVERALL, "scores"):
            number += 1
            name = f"{stem} {number}"
        names.append(name)
    return names


def draft(name: str, failures: Sequence[Failure], text_keys: Sequence[int]) -> str:
    """The rubric's source. `text_keys` are those of the reviewed cases, in the queue's order."""
    import tomlkit

    listed = ", ".join(failure.criterion for failure in failures)
    keys = {
        "name": name,
        "question": f"Is the output free of these failures: {listed}?",
        "context": WHOLE_CONVERSATION,
        "guidance": "",
        "separately": True,
        "criteria": [_criterion(failure) for failure in failures],
    }
    cases = " ".join(f"{key:x}" for key in text_keys[:MOST_CASES])
    drafted_from = tomlkit.dumps({"drafted_from": {"cases": cases}})
    return HEADER + tomlkit.dumps(keys) + ABOUT_THE_CASES + drafted_from


def _criterion(failure: Failure) -> dict[str, str]:
    described = failure.description.removesuffix(".") or "this failure occurs"
    notes = dict.fromkeys(map(_brief, failure.notes))
    examples = "; ".join(list(notes)[:MOST_NOTES])
    return {
        "name": failure.criterion,
        "question": f'Is the output free of the failure "{failure.criterion}"?',
        "yes_if": "this failure does not occur, whatever else goes wrong",
        "no_if": f"{described}. Noted on other cases: {examples}" if examples else described,
    }


def _brief(note: str) -> str:
    return shorten(note, LONGEST_NOTE, placeholder=" …").removesuffix(".")
