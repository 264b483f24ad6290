"""Conversations in any maker's shape, brought into the one of conversation.py."""

from collections.abc import Iterable, Iterator
from typing import Any

from workbench.model import parts
from workbench.model.conversation import MEDIA, Message, tool_calls
from workbench.model.json_text import parsed
from workbench.model.parts import Call, NotUnderstood, Piece, Result, first_of

SPEAKERS = {
    "system": "system",
    "developer": "developer",
    "user": "user human customer",
    "assistant": "assistant ai aimessagechunk gpt model bot chatbot agent function_call tool_call",
    "tool": "tool function observation ipython function_response tool_response",
}
ROLES = {name: role for role, names in SPEAKERS.items() for name in names.split()}

CONTENTS = ("content", "parts", "contents", "value", "text", "message")
BESIDE_THE_CONTENT = ("refusal", "audio", "function_call", "invalid_tool_calls")
TURNS = ("messages", "contents", "conversations", "conversation")
SYSTEM_PROMPTS = ("system", "instructions", "system_instruction", "systemInstruction")


def chat_of(value: Any) -> list[Message] | None:
    """The messages of a conversation, a request, a completion or one message. Else None."""
    if isinstance(value, str):
        # Any app may answer in JSON, so in a text only the usual roles make a conversation.
        is_encoded_twice = value.startswith(('"{', '"['))
        value = parsed(f"[{value}]" if is_encoded_twice else value)
        value = value[0] if value and is_encoded_twice else value
        messages = chat_of(value) if value else None
        return messages if messages and all(m["role"] in SPEAKERS for m in messages) else None
    if isinstance(value, dict):
        return _chat_in(value)
    if isinstance(value, list) and len(value) == 1 and isinstance(value[0], list):
        return chat_of(value[0])  # LangChain sends a batch of one
    if isinstance(value, list) and _are_messages(value):
        return _messages(map(_unwrapped, value))
    return None


def system_prompt(value: Any) -> list[Message]:
    """The message for a system prompt that stands beside a conversation."""
    if not value:
        return []
    return _as_messages("system", parts.pieces_of(value))


def _chat_in(record: dict[str, Any]) -> list[Message] | None:
    turns = first_of(record, TURNS)
    if "model" in record or "instructions" in record:  # the Responses API's request or response
        turns = turns or first_of(record, ("output", "input"))
    if isinstance(turns, list) and (messages := chat_of(turns)):
        is_an_answer = turns is record.get("output")
        prompt = None if is_an_answer else first_of(record, SYSTEM_PROMPTS)
        return system_prompt(prompt) + messages
    answers = first_of(record, ("choices", "candidates"))
    if isinstance(answers, list) and answers and all(isinstance(one, dict) for one in answers):
        found = [chat_of(first_of(answer, ("message", "content"))) for answer in answers]
        if len(found) > 1 and all(found):
            raise NotUnderstood(f"{len(found)} answers to choose from")
        return found[0]
    if isinstance(record.get("body"), dict):  # a line of a batch
        return _chat_in(record["body"])
    return chat_of([record])


def _unwrapped(message: Any) -> Any:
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


def _speaker(message: dict[str, Any]) -> str | None:
    named = first_of(message, ("role", "from", "type"))
    if not isinstance(named, str):
        return "user" if isinstance(message.get("parts"), list) else None
    return named if "role" in message or named.lower() in ROLES else None


def _is_message(message: Any) -> bool:
    if not isinstance(message, dict):
        return False
    if _is_a_step(message):
        return not message.keys().isdisjoint((*parts.IDS, "summary"))
    speaker = _speaker(message)
    if speaker is None:
        return False
    has_content = not message.keys().isdisjoint((*CONTENTS, *BESIDE_THE_CONTENT, "tool_calls"))
    return has_content or (speaker == "assistant" and "role" in message)


def _is_a_step(message: dict[str, Any]) -> bool:
    return "role" not in message and parts.is_a_step(message)


def _are_messages(values: list[Any]) -> bool:
    """One message is enough, so that an item beside it is refused and not flattened."""
    return any(_is_message(_unwrapped(value)) for value in values)


def _messages(items: Iterable[Any]) -> list[Message]:
    messages: list[Message] = []
    for item in items:
        if not isinstance(item, dict):
            raise NotUnderstood(f"the item {item!r:.40}")
        speaker = _speaker(item)
        if _is_a_step(item):
            _add(messages, "assistant", parts.pieces_of(item))
        elif speaker is None:
            kind = item.get("type")
            raise NotUnderstood(f"an item of the type '{kind}'" if kind else _having(item))
        elif _is_in_our_shape(item):
            messages.append(item)
        else:
            role = ROLES.get(speaker.lower(), speaker)
            messages += _as_messages(role, _pieces(item, speaker.lower(), role))
    return messages or [{"role": "assistant", "content": ""}]


def _having(message: dict[str, Any]) -> str:
    return f"a message with the fields {', '.join(list(message)[:8])}"


def _is_in_our_shape(message: dict[str, Any]) -> bool:
    """Such a message stays as it is, so that an app gets its names, ids and images."""
    role, content, calls = message.get("role"), message.get("content"), message.get("tool_calls")
    if not isinstance(role, str) or ROLES.get(role.lower(), role) != role:
        return False
    if "content" not in message and not calls:
        return False
    if any(message.get(name) for name in (*CONTENTS[1:], *BESIDE_THE_CONTENT, "is_error")):
        return False
    if calls and not (isinstance(calls, list) and all(map(_is_our_call, calls))):
        return False
    if isinstance(content, list):
        return all(map(_is_our_part, content))
    return content is None or isinstance(content, str)


def _is_our_call(call: Any) -> bool:
    function = call.get("function") if isinstance(call, dict) else None
    return isinstance(function, dict) and {"name", "arguments"} <= function.keys()


def _is_our_part(part: Any) -> bool:
    if not isinstance(part, dict) or not isinstance(kind := part.get("type"), str):
        return False
    return kind in part and (kind == "text" or (kind in MEDIA and "text" not in part))


def _pieces(message: dict[str, Any], speaker: str, role: str) -> Iterator[Piece]:
    contents = [message[name] for name in CONTENTS if message.get(name) is not None]
    if not _is_message(message) or _hides_its_text(message):
        raise NotUnderstood(_having(message))
    if speaker in ("function_call", "tool_call"):  # ShareGPT's, whose text is the call
        yield from _written_calls(contents)
        return
    if role == "tool" and not _holds_results(contents):
        outcome = contents[0] if len(contents) == 1 else contents or ""
        yield parts.result_of(message | {"output": outcome})
        return
    pieces = list(parts.pieces_of(contents[0] if len(contents) == 1 else contents))
    yield from pieces
    if message.get("refusal"):
        yield from parts.pieces_of(message["refusal"])
    if isinstance(message.get("audio"), dict):
        yield from parts.pieces_of([message["audio"] | {"type": "audio"}])
    # LangChain lists a call in the content, and again beside it.
    made = [piece.call.get("id") for piece in pieces if isinstance(piece, Call)]
    for call in map(parts.call_of, _calls_beside(message)):
        if not (call.call.get("id") and call.call["id"] in made):
            yield call


def _hides_its_text(message: dict[str, Any]) -> bool:
    """Whether a message has none of the usual fields, but others."""
    usual = {*CONTENTS, *BESIDE_THE_CONTENT, "tool_calls"}
    return usual.isdisjoint(message) and bool(message.keys() - {"role", "type", "id", "name"})


def _holds_results(contents: list[Any]) -> bool:
    """Whether a tool's message wraps its results in parts, or is the result itself."""
    first = contents[0][0] if contents and isinstance(contents[0], list) and contents[0] else None
    if not isinstance(first, dict):
        return False
    kinds = [first["type"]] if isinstance(first.get("type"), str) else first
    return any("tool" in kind or "function" in kind for kind in kinds)


def _calls_beside(message: dict[str, Any]) -> list[Any]:
    raw = message.get("additional_kwargs")
    holder = message
    if isinstance(raw, dict) and not (message.get("tool_calls") or message.get("function_call")):
        holder = message | raw if not message.get("invalid_tool_calls") else message
    calls: list[Any] = []
    for name in ("tool_calls", "invalid_tool_calls", "function_call"):
        given = holder.get(name) or []
        given = parsed(given) or given if isinstance(given, str) else given
        calls += given if isinstance(given, list) else [given]
    return calls


def _written_calls(contents: list[Any]) -> Iterator[Call]:
    for content in contents:
        calls = parsed(content) or content if isinstance(content, str) else content
        yield from map(parts.call_of, calls if isinstance(calls, list) else [calls])


def _as_messages(role: str, pieces: Iterable[Piece]) -> list[Message]:
    """One message, or several where results stand among its parts or text follows a call."""
    messages: list[Message] = []
    _add(messages, role, pieces)
    return messages or [{"role": role, "content": ""}]


def _add(messages: list[Message], role: str, pieces: Iterable[Piece]) -> None:
    for piece in pieces:
        last = messages[-1] if messages and messages[-1]["role"] == role else None
        if isinstance(piece, Result):
            ids = {"tool_call_id": piece.call_id} if piece.call_id else {}
            messages.append({"role": "tool", "content": piece.text} | ids)
        elif isinstance(piece, Call) and last:
            messages[-1] = last | {"tool_calls": [*(last.get("tool_calls") or ()), piece.call]}
        elif isinstance(piece, Call):
            messages.append({"role": role, "content": "", "tool_calls": [piece.call]})
        elif last and not tool_calls(last):
            last["content"] += f"\n{piece}"
        else:
            messages.append({"role": role, "content": piece})
