"""Conversations in any maker's shape, brought into the one of conversation.py."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from workbench.model import parts
from workbench.model.calls import call_in_row, calls_in, holds_calls
from workbench.model.conversation import (
    MEDIA,
    Message,
    last_answer,
    readable,
    tool_call,
    tool_calls,
    tools_called,
)
from workbench.model.json_text import as_text, parsed
from workbench.model.parts import Call, NotUnderstood, Piece, Result, first_of
from workbench.model.speakers import (
    BESIDE_THE_CONTENT,
    CONTENTS,
    ROLES,
    SPEAKERS,
    are_messages,
    has_calls,
    has_content,
    is_plain,
    role_of,
    speaker_of,
    unwrapped,
)

TURNS = ("messages", "contents", "conversations", "conversation")
IN_A_REQUEST = ("messages", "contents", "request", "automatic_function_calling_history")
ANSWERS = ("output", "response", "answer", "result")
CHOICES = ("choices", "candidates", "generations")
SYSTEM_PROMPTS = ("system", "instructions", "system_instruction", "systemInstruction")


def chat_of(value: Any) -> list[Message] | None:
    """The messages of a conversation, a request, a completion or one message. Else None."""
    if isinstance(value, str):
        # Any app may answer in JSON, so in a text only the usual roles make a conversation.
        is_encoded_twice = value.startswith(('"{', '"['))
        value = parsed(f"[{value}]" if is_encoded_twice else value)
        value = value[0] if value and is_encoded_twice else value
        messages = chat_of(value) if value else None
        return messages if messages and any(m["role"] in SPEAKERS for m in messages) else None
    if isinstance(value, dict):
        return _chat_in(value)
    if isinstance(value, list) and len(value) == 1 and isinstance(value[0], list):
        return chat_of(value[0])  # LangChain sends a batch of one
    if isinstance(value, list) and are_messages(value):
        return _messages(map(unwrapped, value))
    return None


def answer_of(value: Any) -> list[Message] | None:
    """Like `chat_of`, for an output. Without a turn of the app's it is only JSON."""
    messages = chat_of(value)
    return messages if messages and last_answer(messages) is not None else None


def system_prompt(value: Any) -> list[Message]:
    """The message for a system prompt that stands beside a conversation."""
    if not value:
        return []
    return _as_messages("system", parts.pieces_of(value))


def beyond(asked: list[Message], answer: list[Message]) -> list[Message]:
    """An answer without the question, which an agent's whole state repeats."""
    for repeated in (asked, [turn for turn in asked if turn["role"] != "system"]):
        start = answer[: len(repeated)]
        if start and len(answer) > len(start) and readable(start) == readable(repeated):
            return answer[len(start) :]
    return answer


def _chat_in(record: dict[str, Any]) -> list[Message] | None:
    """An object may hold a request, an answer, or both."""
    if isinstance(record.get("body"), dict):  # a line of a batch
        return _chat_in(record["body"])
    if "role" in record:
        return chat_of([record]) if str(record["role"]).lower() in ROLES else None
    asked = _asked_in(record)
    answer = beyond(asked, _answer_in(record, is_asked=bool(asked)))
    if asked and len(answer) == 1 and readable(answer) == readable(asked[-1:]):
        return asked  # its last message is given once more, as the answer
    return asked + answer or chat_of([record])


def _asked_in(record: dict[str, Any]) -> list[Message]:
    # Beside other fields, a "conversation" is only a part of an app's JSON.
    is_sharegpts = record.keys() <= {*TURNS, *SYSTEM_PROMPTS, "id", "tools"}
    turns = first_of(record, TURNS if is_sharegpts else IN_A_REQUEST)
    if "model" in record or "instructions" in record:  # the Responses API
        turns = turns or record.get("input")
        has_more = "instructions" in record or isinstance(record.get("output"), list)
        if isinstance(turns, str) and "model" in record and has_more:
            turns = [{"role": "user", "content": turns}]
    messages = chat_of(turns) if isinstance(turns, list | dict) else None
    return system_prompt(first_of(record, SYSTEM_PROMPTS)) + messages if messages else []


def _answer_in(record: dict[str, Any], is_asked: bool) -> list[Message]:
    choices = first_of(record, CHOICES)
    if isinstance(choices, list) and len(choices) == 1 and isinstance(choices[0], list):
        choices = choices[0]  # LangChain answers a batch of one
    if isinstance(choices, list) and choices and all(isinstance(one, dict) for one in choices):
        found = [chat_of(first_of(choice, ("message", "content", "delta"))) for choice in choices]
        if len(found) > 1 and all(found):
            raise NotUnderstood(f"{len(found)} answers to choose from")
        return found[0] or []
    answer = first_of(record, ANSWERS)
    if isinstance(answer, list | dict) and (messages := chat_of(answer)):
        return messages
    if not is_asked:
        return []
    calls = _as_messages("assistant", _calls_beside(record)) if has_calls(record) else []
    return calls + ([{"role": "assistant", "content": as_text(answer)}] if answer else [])


def _is_a_step(message: dict[str, Any]) -> bool:
    return "role" not in message and parts.is_a_step(message)


def _messages(items: Iterable[Any]) -> list[Message]:
    messages: list[Message] = []
    for item in items:
        if not isinstance(item, dict):
            raise NotUnderstood(f"the item {item!r:.40}")
        if is_plain(item):
            messages.append(item)
            continue
        speaker = speaker_of(item)
        messages += _call_behind(item, messages)
        if _is_a_step(item) or (speaker is None and item.get("type") in parts.TEXT):
            _add(messages, "assistant", parts.pieces_of(item))
        elif speaker is None and has_calls(item):
            messages += _as_messages("assistant", _beside_its_calls(item))
        elif speaker is None:
            kind = item.get("type")
            raise NotUnderstood(f"an item of the type '{kind}'" if kind else _having(item))
        elif _is_in_our_shape(item):
            messages.append(item)
        else:
            role = ROLES.get(speaker.lower(), speaker)
            messages += _as_messages(role, _pieces(item, speaker.lower(), role))
    return messages or [{"role": "assistant", "content": ""}]


def _call_behind(item: dict[str, Any], earlier: list[Message]) -> list[Message]:
    """The call that a tool's result proves, where a log has only the result."""
    name = first_of(item, ("name", "tool_name", "tool"))
    if not name or role_of(item) != "tool":
        return []
    last = next((turn for turn in reversed(earlier) if turn["role"] != "tool"), None)
    if last and name in tools_called(last):
        return []
    return [{"role": "assistant", "content": "", "tool_calls": [tool_call(as_text(name), None)]}]


def _beside_its_calls(record: dict[str, Any]) -> Iterator[Piece]:
    """What has calls and no speaker is the app's. All else in it is what the app said."""
    yield from _calls_beside(record)
    said = {key: value for key, value in record.items() if value and not holds_calls(key)}
    if said:
        yield as_text(said.popitem()[1] if len(said) == 1 else said)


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
    if _calls_of(message) != (calls or []):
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
    if _hides_its_text(message):
        raise NotUnderstood(_having(message))
    pieces: list[Piece]
    if speaker in ("function_call", "tool_call"):  # ShareGPT's, whose text is the call
        pieces = list(_calls_as_content(contents))
    elif role == "tool" and not _holds_results(contents):
        outcome = contents[0] if len(contents) == 1 else contents or ""
        pieces = [parts.result_of(message | {"output": outcome})]
    else:
        pieces = list(parts.pieces_of(contents[0] if len(contents) == 1 else contents))
    yield from pieces
    if message.get("refusal"):
        yield from parts.pieces_of(message["refusal"])
    if isinstance(message.get("audio"), dict):
        yield from parts.pieces_of([message["audio"] | {"type": "audio"}])
    if isinstance(message.get("images"), list):
        yield from ["(image)"] * len(message["images"])
    # LangChain lists a call in the content, and again beside it.
    made = [piece.call.get("id") for piece in pieces if isinstance(piece, Call)]
    yield from _calls_beside(message, but=made)


def _hides_its_text(message: dict[str, Any]) -> bool:
    """Whether a message has none of the usual fields, but others."""
    return not has_content(message) and bool(message.keys() - {"role", "type", "id", "name"})


def _holds_results(contents: list[Any]) -> bool:
    """Whether a tool's message wraps its results in parts, or is the result itself."""
    first = contents[0][0] if contents and isinstance(contents[0], list) and contents[0] else None
    if not isinstance(first, dict):
        return False
    kinds = [first["type"]] if isinstance(first.get("type"), str) else first
    return any("tool" in kind or "function" in kind for kind in kinds)


def _calls_beside(message: dict[str, Any], but: Sequence[Any] = ()) -> Iterator[Piece]:
    """The calls that stand beside a message's content, but for those with these ids."""
    for call in _calls_of(message):
        call_id = first_of(call, parts.IDS) if isinstance(call, dict) else None
        if not (call_id and call_id in but):
            yield from parts.call_with_its_result(call)


def _calls_of(message: dict[str, Any]) -> list[Any]:
    """Its calls. An assistant's row in a table may have one in columns of its own."""
    calls = calls_in(message)
    if calls or role_of(message) != "assistant":
        return calls
    return list(filter(None, [call_in_row(message)]))


def _calls_as_content(contents: list[Any]) -> Iterator[Call]:
    for content in contents:
        calls = content
        if isinstance(content, str):
            calls = parsed(content) or content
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
