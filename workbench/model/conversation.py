"""The one model of a conversation, and the transcript that people and judges read.

A conversation is a list of messages in the shape of OpenAI's chat. shapes.py brings every other
shape into this one.
"""

from typing import Any

from workbench.model.calls import written_calls
from workbench.model.json_text import as_text, tidied
from workbench.model.reasoning import after_reasoning

Message = dict[str, Any]

MEDIA = {"image_url": "image", "input_audio": "audio", "file": "file"}  # by the type of their part
NOT_THE_APP = ("system", "developer", "user", "tool")


def is_conversation(value: object) -> bool:
    if not isinstance(value, list) or not value:
        return False
    return all(isinstance(turn, dict) and isinstance(turn.get("role"), str) for turn in value)


def is_by_the_app(message: Message) -> bool:
    return message["role"] not in NOT_THE_APP


def last_answer(messages: list[Message]) -> int | None:
    """The place of the app's last message."""
    places = [place for place, message in enumerate(messages) if is_by_the_app(message)]
    return places[-1] if places else None


def at_the_last_question(log: list[Message]) -> tuple[list[Message], list[Message]]:
    """A log in two: up to the last thing that the user asked, and all that came of it."""
    asked = [place for place, turn in enumerate(log[: last_answer(log)]) if turn["role"] == "user"]
    cut = asked[-1] + 1 if asked else 1
    return log[:cut], log[cut:]


def content_text(content: object) -> str:
    """A message's content, which may be text, null or a list of parts."""
    if isinstance(content, list):
        return "\n".join(map(_part_text, content))
    return "" if content is None else as_text(content)


def _part_text(part: object) -> str:
    if isinstance(part, dict) and "type" in part:
        return as_text(part["text"]) if "text" in part else f"({as_text(part['type'])})"
    return as_text(part)


def tool_call(name: str, arguments: Any, call_id: Any = None) -> dict[str, Any]:
    function = {"name": name, "arguments": as_text({} if arguments is None else arguments)}
    call = {"type": "function", "function": function}
    return {"id": call_id} | call if call_id else call


def tool_calls(message: Message) -> list[tuple[str, str]]:
    """The name and arguments of each call."""
    calls = message.get("tool_calls")
    found = []
    for call in calls if isinstance(calls, list) else ():
        function = call.get("function", call) if isinstance(call, dict) else None
        if isinstance(function, dict):
            arguments = function.get("arguments", function.get("args", ""))
            found.append((as_text(function.get("name", "")), as_text(arguments)))
    return found


def tools_called(message: Message) -> list[str]:
    names = [name for name, _ in tool_calls(message)]
    return names + written_calls(said_in(message)) if is_by_the_app(message) else names


def said_in(message: Message) -> str:
    """A message's text as a reader gets it: without reasoning, and with media by name."""
    content = message.get("content")
    if isinstance(content, list):
        content = [_named_medium(part) for part in content]
    text = content_text(content)
    if message["role"] == "tool":
        return tidied(text)
    if is_by_the_app(message):
        return after_reasoning(text) or ""
    return text


def _named_medium(part: Any) -> Any:
    medium = MEDIA.get(str(part.get("type"))) if isinstance(part, dict) else None
    return f"({medium})" if medium else part


def readable(messages: list[Message]) -> str:
    """The transcript for people and judges. It is the same whichever tool wrote the messages."""
    return transcript(
        [
            {
                "role": "system" if message["role"] == "developer" else message["role"],
                "content": said_in(message),
                "tool_calls": [
                    tool_call(name, tidied(given) or "{}") for name, given in tool_calls(message)
                ],
            }
            for message in messages
        ]
    )


def transcript(messages: list[Message]) -> str:
    """The messages as one text. Answer hashes rest on it, so it must never change."""
    if len(messages) == 1 and not tool_calls(messages[0]):
        return content_text(messages[0].get("content"))
    turns = []
    for message in messages:
        speaker, calls = message["role"].capitalize(), tool_calls(message)
        text = content_text(message.get("content"))
        if text or not calls:
            turns.append(f"{speaker}: {text}")
        turns += [f"{speaker} calls {name}({arguments})" for name, arguments in calls]
    return "\n".join(turns)
