"""The form of request that a server takes. What it rejects is given up for the rest of the run."""

import re
from typing import Any

from workbench.judging.completions import Problem
from workbench.model.conversation import content_text
from workbench.model.errors import WorkbenchError
from workbench.model.paths import dig

Body = dict[str, Any]

RENAMED = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}
MODE_FIELDS = {"response_format", "tools", "tool_choice"}
MODE_WORDS = re.compile(
    r"response_format|json mode|schema|structured|grammar|\btools?(\b|_)|function.call", re.I
)
NO_SYSTEM_ROLE = re.compile(
    r"(system|developer)\W{1,3}(role|instruction|message|prompt)s?\b.{0,40}(not|unsupported)"
    r"|(not|n't|unsupported|invalid).{0,60}(\Wsystem['\"`]|system (role|instruction|message))"
    r"|roles must alternate|only user and assistant roles",
    re.I,
)
# These stand among the names of the parameters that were given up.
REPLY_MODE, SYSTEM_ROLE, LIMIT_NAME = "reply_mode", "system_role", "limit_name"


class Dialect:
    def __init__(self, model: str, parameters: dict[str, Any], mode: str) -> None:
        self.model, self.mode = model, mode
        self.parameters = {name: value for name, value in parameters.items() if value is not None}
        if reserved := self.parameters.keys() & {"model", "messages", "stream"}:
            raise WorkbenchError(f"parameters cannot set {min(reserved)}. Take it out.")
        self.given_up: list[str] = []

    @property
    def sent(self) -> str:
        """The reply mode and the parameters, as a run records them."""
        settings = [f"{name}={value}" for name, value in self.parameters.items() if name != "tools"]
        if SYSTEM_ROLE in self.given_up:
            settings.append("no system role")
        return " ".join([self.mode, *settings])

    @property
    def own_limit(self) -> int | None:
        """The user's limit on a reply's tokens, if one is sent."""
        limits = [self.parameters.get(name) for name in RENAMED]
        return next((limit for limit in limits if isinstance(limit, int) and limit > 0), None)

    @property
    def limit_name(self) -> str:
        """Most servers know the old name, and those that do not say so."""
        return "max_completion_tokens" if LIMIT_NAME in self.given_up else "max_tokens"

    def body(self, messages: list[Any], schema: Body | None = None) -> Body:
        if SYSTEM_ROLE in self.given_up:
            messages = _without_system_role(messages)
        body: Body = {"model": self.model, "messages": messages, **self.parameters}
        if schema and self.mode == "schema":
            spec = {"name": "judgment", "strict": True, "schema": schema}
            body["response_format"] = {"type": "json_schema", "json_schema": spec}
        elif schema and self.mode == "tool":
            function = {"name": "judgment", "parameters": schema}
            body["tools"] = [{"type": "function", "function": function}]
            body["tool_choice"] = {"type": "function", "function": {"name": "judgment"}}
        return body

    def adapt(self, problem: Problem, body: Body, limit_name: str | None = None) -> bool:
        """Give up whatever a rejection names, and tell whether that changes the request.

        `limit_name` is the name under which a limit of ours was sent beside the body.
        """
        if problem.cause not in ("rejected", "outage") or not 400 <= problem.status <= 501:
            return False
        parameter = dig(problem.detail, "param")
        named = parameter if isinstance(parameter, str) and parameter else problem.own_message
        said = f"{named} {problem.own_message}"
        if _has_system_role(body) and NO_SYSTEM_ROLE.search(said):
            return self.give_up(SYSTEM_ROLE)
        if limit_name and limit_name in said:
            return limit_name == "max_tokens" and self.give_up(LIMIT_NAME)
        # An app without its tools would be another app.
        ours = {name for name in MODE_FIELDS if body.get(name) is not self.parameters.get(name)}
        theirs = body.keys() - ours - {"model", "messages", "metadata", "tools"}
        mentioned = _first_mentioned(theirs, named) if problem.status < 500 else None
        # Where both are named, the user's parameters make the judge, and the mode does not.
        if ours and MODE_WORDS.search(said) and (not mentioned or _first_mentioned(ours, said)):
            return self.give_up(REPLY_MODE)
        return bool(mentioned and self.give_up(mentioned))

    def give_up(self, name: str) -> bool:
        if name in self.given_up:
            return True
        self.given_up.append(name)
        if name == REPLY_MODE:
            self.mode = "json"  # the prompt states the format too, so nothing else is needed
        value = self.parameters.pop(name, None)
        if value and name in RENAMED and RENAMED[name] not in self.given_up:
            self.parameters[RENAMED[name]] = value
        return True


def _first_mentioned(names: set[str], text: str) -> str | None:
    found = {name: re.search(_mention(name), text, re.IGNORECASE) for name in names}
    places = {match.start(): name for name, match in found.items() if match}
    return places[min(places)] if places else None


def _mention(name: str) -> str:
    """Short names such as n and stop are ordinary words too, so they count only where set off."""
    name = re.escape(name)
    return rf"\b{name}\b" if len(name) > 4 or name == "seed" else rf"""(^|['"`]|: ){name}\b"""


def _has_system_role(body: Body) -> bool:
    return any(message["role"] == "system" for message in body["messages"])


def _without_system_role(messages: list[Any]) -> list[Any]:
    """The instructions go to the top of the first user message."""
    texts = [content_text(m.get("content")) for m in messages if m["role"] == "system"]
    others = [message for message in messages if message["role"] != "system"]
    if not texts:
        return messages
    if others and others[0]["role"] == "user":
        texts.append(content_text(others.pop(0).get("content")))
    return [{"role": "user", "content": "\n\n".join(texts)}, *others]
