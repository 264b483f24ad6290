"""A case, with the output that an app gave for it."""

from dataclasses import dataclass, field, replace
from typing import Any, TypedDict

from workbench.model.conversation import Message, as_text, content_text, is_conversation, transcript
from workbench.model.digest import digest, draw

TEXT_FIELDS = ("input", "reference", "context", "output", "output_b")

# Case id and answer hash: what a label is tied to, in whichever run that answer stands.
AnswerKey = tuple[str, str]


class Details(TypedDict, total=False):
    """What only some cases have."""

    keywords: list[str]
    rubric: str
    thresholds: dict[str, float]
    kind: str
    high_risk: bool
    must_pass: bool
    messages: dict[
        str, list[Message]
    ]  # for each text field that is the transcript of a conversation
    metadata: dict[str, Any]


@dataclass(slots=True)
class Case:
    id: str = ""
    input: str | None = None
    reference: str | None = None
    context: str | None = None
    output: str | None = None
    output_b: str | None = None
    tags: tuple[str, ...] = ()
    details: Details = field(default_factory=Details)
    answer_hash: str = ""
    rubric: str = ""  # the name of the rubric that applies in this run
    row: int = 0

    @property
    def key(self) -> AnswerKey:
        return self.id, self.answer_hash

    @property
    def has_text(self) -> bool:
        return any(getattr(self, name) is not None for name in TEXT_FIELDS)

    def hash_answer(self) -> str:
        return digest(
            self.input, self.reference, self.context, self.output, self.output_b, length=20
        )

    @property
    def text_key(self) -> int:
        """Tells this answer to this question from others, whatever its id, rubric or reference."""
        if not self.has_text:
            return draw(f"{self.id} {self.answer_hash}")
        outputs = sorted(text.strip() for text in (self.output, self.output_b) if text is not None)
        asked = self.input or self.reference or ""
        return draw(digest(asked.strip(), (self.context or "").strip(), *outputs))

    @property
    def question(self) -> str | None:
        """The input, or of a conversation the first user message."""
        for message in self.details.get("messages", {}).get("input", []):
            if message["role"] in ("user", "human"):
                return content_text(message.get("content"))
        return self.input

    @property
    def question_key(self) -> int:
        """A key of what the user wrote. No version of the app changes it.

        The context may have been retrieved, and a conversation's later turns follow the app's.
        """
        keywords = "|".join(self.details.get("keywords", ()))
        thresholds = sorted(self.details.get("thresholds", {}).items())
        demands = "|".join(f"{name}={least:g}" for name, least in thresholds)
        written = (text and text.strip() for text in (self.question, self.reference))
        return draw(digest(*written, keywords, demands))

    @property
    def input_key(self) -> int | None:
        """Cases with the same one form a cluster. Without an input, the context stands in."""
        shared = self.input or self.context
        return draw(shared.strip()) if shared else None

    def original(self, name: str) -> str | list[Message] | None:
        """A text field as it was given: messages for a conversation, else text."""
        return self.details.get("messages", {}).get(name) or getattr(self, name)

    def chat(self) -> list[Message]:
        """The input as chat messages."""
        return self.details.get("messages", {}).get("input") or [
            {"role": "user", "content": self.input or ""}
        ]

    def changed(self, **values: Any) -> "Case":
        """A copy in which these text fields hold other text or messages."""
        messages = {k: v for k, v in self.details.get("messages", {}).items() if k not in values}
        texts: dict[str, Any] = {}
        for name, value in values.items():
            if is_conversation(value):
                messages[name], texts[name] = value, transcript(value)
            else:
                texts[name] = None if value is None else as_text(value)
        details = self.details.copy()
        details.pop("messages", None)
        if messages:
            details["messages"] = messages
        case = replace(self, details=details, **texts)
        case.answer_hash = case.hash_answer()
        return case

    def swapped(self) -> "Case":
        return self.changed(output=self.original("output_b"), output_b=self.original("output"))

    def as_record(self) -> dict[str, Any]:
        """The case under the field names of a case file, without its metadata."""
        record: dict[str, Any] = {"id": self.id}
        record |= {
            name: value for name in TEXT_FIELDS if (value := self.original(name)) is not None
        }
        if self.tags:
            record["tags"] = list(self.tags)
        return record | {k: v for k, v in self.details.items() if k not in ("messages", "metadata")}
