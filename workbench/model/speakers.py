"""Which objects are chat messages, and who speaks in them.

An app may answer in JSON of any shape, so only the makers' own shapes make a conversation.
"""

from typing import Any

from workbench.model.calls import calls_in, holds_calls
from workbench.model.parts import IDS, first_of

SPEAKERS = {
    "system": "system",
    "developer": "developer",
    "user": "user human customer",
    "assistant": "assistant ai aimessagechunk gpt model bot chatbot agent function_call tool_call",
    "tool": "tool function observation ipython function_response tool_response",
}
ROLES = {name: role for role, names in SPEAKERS.items() for name in names.split()}
LANGCHAIN_TYPES = ("human", "ai", "aimessagechunk", "tool")
STEPS = ("function_call", "function_call_output", "tool_call", "tool_use", "reasoning", "thinking")

CONTENTS = ("content", "parts", "contents", "value", "text", "message")
BESIDE_THE_CONTENT = ("refusal", "audio", "images")
PLAIN_KEYS = {"role", "content", "tool_call_id"}


def is_plain(message: dict[str, Any]) -> bool:
    """Whether it is a usual role with a text. Most messages are, so this is asked first."""
    role, content = message.get("role"), message.get("content")
    is_text = isinstance(content, str) and isinstance(role, str)
    return is_text and role in SPEAKERS and message.keys() <= PLAIN_KEYS


def unwrapped(message: Any) -> Any:
    """LangChain, Gemini and OpenInference put a message into an envelope."""
    if not isinstance(message, dict) or "role" in message:
        return message
    inner = first_of(message, ("kwargs", "data", "message"))
    if isinstance(message.get("content"), dict) and "parts" in message["content"]:
        inner = message["content"]
    if not isinstance(inner, dict):
        return message
    class_name = message["id"][-1] if "lc" in message and message.get("id") else ""
    return {"type": str(class_name).removesuffix("Message") or message.get("type")} | inner


def speaker_of(message: dict[str, Any]) -> str | None:
    named = first_of(message, ("role", "from", "type"))
    if isinstance(named, str):
        return named if "role" in message or named.lower() in ROLES else None
    return "user" if isinstance(message.get("parts"), list) else None


def role_of(message: dict[str, Any]) -> str | None:
    """Its speaker as one of our roles, if it is one."""
    return ROLES.get(str(speaker_of(message)).lower())


def has_content(message: dict[str, Any]) -> bool:
    return any(key in CONTENTS or key in BESIDE_THE_CONTENT or holds_calls(key) for key in message)


def has_calls(message: dict[str, Any]) -> bool:
    """Whether it has whole calls, and not only their names or their number."""
    calls = calls_in(message)
    return bool(calls) and all(isinstance(call, dict) for call in calls)


def are_messages(values: list[Any]) -> bool:
    """One message is enough, so that an item beside it is refused and not flattened."""
    objects = (unwrapped(value) for value in values if isinstance(value, dict))
    return any(is_plain(one) or is_surely_a_message(one) for one in objects)


def is_surely_a_message(record: dict[str, Any]) -> bool:
    speaker = (speaker_of(record) or "").lower()
    if speaker and "role" in record:
        is_bare = record.keys() <= {"role"} and speaker == "assistant"
        has_a_usual_key = not record.keys().isdisjoint(("content", "parts")) or has_calls(record)
        return is_bare or has_a_usual_key or (speaker in ROLES and has_content(record))
    if "from" in record:
        return speaker in ROLES and has_content(record)
    if record.get("type") in STEPS:
        return not record.keys().isdisjoint((*IDS, "summary", "thinking"))
    if speaker in LANGCHAIN_TYPES:
        return "content" in record or has_calls(record)
    return _is_only_parts(record) or (not speaker and has_calls(record))


def _is_only_parts(record: dict[str, Any]) -> bool:
    """Gemini may leave out the user's role."""
    parts = record.get("parts")
    if record.keys() != {"parts"} or not isinstance(parts, list):
        return False
    return any(isinstance(part, dict) and "text" in part for part in parts)
