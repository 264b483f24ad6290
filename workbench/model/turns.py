"""The turns of a case, as its readers count them and its notes name them."""

from workbench.model.case import Case
from workbench.model.conversation import Message

NO_TURNS = ("system", "developer", "tool")  # a tool's result belongs to the turn that called it


def is_a_turn(message: Message) -> bool:
    return message["role"] not in NO_TURNS


def has_turns(case: Case) -> bool:
    """Whether the case is read as a conversation."""
    return "messages" in case.details


def messages_by_field(case: Case) -> dict[str, list[Message]]:
    """The messages of a conversation, in their order. A whole log stands under "input" alone."""
    if case.details.get("whole_log"):
        return {"input": case.log()}
    fields = ("input", "output", "output_b")
    return {name: case.turns(name) for name in fields if getattr(case, name) is not None}


def count_turns(case: Case) -> int:
    if not has_turns(case):
        return 0
    each_field = messages_by_field(case).values()
    return sum(is_a_turn(message) for messages in each_field for message in messages)
