"""A case's messages, stored without the long texts that its transcripts hold already."""

from collections.abc import Callable
from itertools import count
from typing import Any

from workbench.model.case import Case
from workbench.model.conversation import Message
from workbench.store.columns import pack, unpack
from workbench.store.texts import SHORTEST_PIECE


def to_column(case: Case) -> str | None:
    conversations = case.details.get("messages", {})
    return pack({name: _cut(found, getattr(case, name)) for name, found in conversations.items()})


def from_column(column: str, case: Case) -> dict[str, list[Message]]:
    """The messages behind each of the case's texts. An output that was forgotten has none."""
    return {
        name: _restored(stored["messages"], stored["cuts"], transcript)
        for name, stored in unpack(column).items()
        if (transcript := getattr(case, name)) is not None
    }


def _cut(messages: list[Message], transcript: str | None) -> dict[str, Any]:
    """`cuts` tells, for the number of each string that was emptied, its place in the transcript."""
    cuts: dict[str, tuple[int, int]] = {}
    numbers, reached = count(), 0

    def emptied(text: str) -> str:
        nonlocal reached
        number = next(numbers)
        start = transcript.find(text, reached) if transcript and len(text) >= SHORTEST_PIECE else -1
        if start < 0:
            return text
        reached = start + len(text)
        cuts[str(number)] = start, reached
        return ""

    return {"messages": _with_strings_changed(messages, emptied), "cuts": cuts}


def _restored(messages: list[Message], cuts: dict[str, list[int]], transcript: str) -> Any:
    numbers = count()

    def filled(text: str) -> str:
        place = cuts.get(str(next(numbers)))
        return transcript[slice(*place)] if place else text

    return _with_strings_changed(messages, filled) if cuts else messages


def _with_strings_changed(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return change(value)
    if isinstance(value, list):
        return [_with_strings_changed(inner, change) for inner in value]
    if isinstance(value, dict):
        return {key: _with_strings_changed(inner, change) for key, inner in value.items()}
    return value
