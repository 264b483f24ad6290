"""A case, with the output that an app gave for it."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from itertools import dropwhile
from typing import Any

from typing_extensions import TypedDict  # pydantic checks no other before Python 3.12

from workbench.model.calls import is_a_column_of_calls, listed_calls
from workbench.model.conversation import (
    Message,
    at_the_last_question,
    content_text,
    is_by_the_app,
    is_conversation,
    readable,
    tools_called,
    transcript,
)
from workbench.model.digest import digest, draw
from workbench.model.json_text import as_text
from workbench.model.parts import NotUnderstood
from workbench.model.shapes import chat_of

TEXT_FIELDS = ("input", "reference", "context", "output", "output_b")

# Case id and answer hash: what a label is tied to, in whichever run that answer stands.
AnswerKey = tuple[str, str]


class Original(TypedDict):
    """The keys that a case had before its secrets were taken out, by which it is still known."""

    seal: str  # a hash of these and of the redacted case. After an edit, they no longer hold
    answer: str
    text: int
    question: int
    input: int | None


class Notes(TypedDict, total=False):
    """How a case was read or answered. These are none of its fields."""

    whole_log: bool  # the app's turns in the input are its own work, and are judged too
    replaced_context: str  # set where the app returned the context: the one that the file gave
    outdated_calls: bool  # an extra column has the calls of an answer that an app replaced
    # Set if a secret was taken out of the case: what each check, by its key, had said before.
    redacted: dict[str, str]
    original: Original
    columns: dict[str, str]  # the text field of each column that was mapped by hand


NOTES = tuple(Notes.__annotations__)


class Details(Notes, total=False):
    """What only some cases have."""

    keywords: list[str]
    rubric: str
    thresholds: dict[str, float]
    kind: str
    high_risk: bool
    must_pass: bool
    messages: dict[str, list[Message]]  # for each text field that is a conversation's transcript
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

    def known_as(self, original: "Case") -> None:
        """Let this redacted copy pair with its original, and share its labels."""
        self.details.pop("original", None)
        keys = Original(
            seal="",
            answer=original.answer_hash,
            text=original.text_key,
            question=original.question_key,
            input=original.input_key,
        )
        keys["seal"] = self._seal(keys)
        self.details["original"], self.answer_hash = keys, original.answer_hash

    def find_answer_hash(self) -> None:
        """Set it for a case that was read. An unedited redacted one has its original's."""
        keys = self.details.pop("original", None)
        self.answer_hash = self.hash_answer()
        if keys and keys["seal"] == self._seal(keys):
            self.details["original"], self.answer_hash = keys, keys["answer"]

    def _seal(self, keys: Original) -> str:
        numbers = self.question_key, keys["text"], keys["question"], keys["input"]
        return digest(self.hash_answer(), keys["answer"], *map(str, numbers), length=12)

    @property
    def text_key(self) -> int:
        """Tells this answer to this question from others, whatever its id, rubric or reference."""
        if "original" in self.details:
            return self.details["original"]["text"]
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
        if "original" in self.details:
            return self.details["original"]["question"]
        terms = (term for given in self.details.get("keywords", ()) for term in given.split(","))
        keywords = "|".join(term.strip() for term in terms)
        thresholds = sorted(self.details.get("thresholds", {}).items())
        demands = "|".join(f"{name}={least:g}" for name, least in thresholds)
        written = (text and text.strip() for text in (self.question, self.reference))
        return draw(digest(*written, keywords, demands))

    @property
    def input_key(self) -> int | None:
        """Cases with the same one form a cluster. Without an input, the context stands in."""
        if "original" in self.details:
            return self.details["original"]["input"]
        shared = self.input or self.context
        return draw(shared.strip()) if shared else None

    def original(self, name: str) -> str | list[Message] | None:
        """A text field as it was given: messages for a conversation, else text."""
        return self.details.get("messages", {}).get(name) or getattr(self, name)

    def turns(self, name: str) -> list[Message]:
        """A text field as chat messages."""
        stored = self.details.get("messages", {}).get(name)
        if not stored:
            role = "user" if name == "input" else "assistant"
            return [{"role": role, "content": getattr(self, name) or ""}]
        try:
            return chat_of(stored) or stored  # format 1 stored them in their maker's shape
        except NotUnderstood:
            return stored

    def is_chat(self, name: str) -> bool:
        return name in self.details.get("messages", {})

    def judged_turns(self) -> list[Message]:
        """The output, and of a whole log all that came since the app first spoke."""
        earlier = self.turns("input") if self.details.get("whole_log") else []
        return [*dropwhile(lambda turn: not is_by_the_app(turn), earlier), *self.turns("output")]

    def tools_called(self) -> list[str]:
        """By the judged turns, and by any column of calls that stands beside the output."""
        called = [name for turn in self.judged_turns() for name in tools_called(turn)]
        for column, cell in self.details.get("metadata", {}).items():
            if is_a_column_of_calls(column) and not self.details.get("outdated_calls"):
                called += listed_calls(cell)
        return called

    def texts_for(self, read: Collection[str]) -> dict[str, str]:
        """Those of these fields that the case has, as people and judges read them."""
        texts = {name: text for name in read if (text := getattr(self, name)) is not None}
        if "messages" not in self.details:
            return texts
        turns = {}
        if self.details.get("whole_log") and {"input", "output"} <= texts.keys():
            turns["input"], turns["output"] = at_the_last_question(self.log())
        elif self.details.get("whole_log") and "output" in texts:
            turns["output"] = self.judged_turns()
        turns |= {name: self.turns(name) for name in texts.keys() - turns if self.is_chat(name)}
        return texts | {name: readable(messages) for name, messages in turns.items()}

    def log(self) -> list[Message]:
        """Input and output as one conversation."""
        asked, answer = self.turns("input"), self.turns("output")
        return asked if asked[-1:] == answer else [*asked, *answer]  # a log may hold its answer

    def was_split_by_format_1(self) -> bool:
        """Format 1 took a log's last message for the output, and did not note that it was a log."""
        return self.is_chat("input") and len(self.details["messages"].get("output", ())) == 1

    def without_its_answer(self) -> "Case":
        """The case as an app gets it. A log that ends on a question is that question."""
        asked = self.original("input")
        if self.details.get("whole_log") and not is_by_the_app(self.log()[-1]):
            asked = self.log()
        context = self.details.get("replaced_context", self.context) or None
        case = self.changed(input=asked, context=context, output=None)
        if any(map(is_a_column_of_calls, case.details.get("metadata", ()))):
            case.details["outdated_calls"] = True
        case.details.pop("whole_log", None)
        case.details.pop("replaced_context", None)
        case.details.pop("redacted", None)
        return case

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
        details.pop("original", None)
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
        left_out = ("messages", "metadata", *NOTES)
        return record | {name: v for name, v in self.details.items() if name not in left_out}
