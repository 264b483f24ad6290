"""A row's texts: which of them are conversations, and whether those are a whole log."""

import re
from typing import Any

from workbench.files import values
from workbench.files.fields import Columns
from workbench.files.limits import CELL_CHARACTERS, MB
from workbench.files.source import Record
from workbench.model.case import TEXT_FIELDS, Case
from workbench.model.conversation import (
    Message,
    is_conversation,
    last_answer,
    transcript,
)
from workbench.model.errors import WorkbenchError
from workbench.model.json_text import as_text
from workbench.model.names import field_of, normalised
from workbench.model.parts import NotUnderstood
from workbench.model.passages import passages_text
from workbench.model.shapes import CHOICES, SYSTEM_PROMPTS, TURNS, beyond, chat_of, system_prompt

CHATS = ("input", "output", "output_b")
# As in "gpt-4o" or "Baseline RAG v2": a few words, of which no later one is an ordinary word.
NAME = re.compile(r"[!-~]+(?> [!-~]*[A-Z\d][\w)-]*){0,3}")


def _is_plain_text(cell: Any) -> bool:
    return isinstance(cell, str) and not cell.lstrip().startswith(("[", "{", '"{', '"['))


def chat_in(cell: Any, in_table: bool) -> list[Message] | None:
    if _is_plain_text(cell):
        return None
    if isinstance(cell, str) and cell.startswith(("{'", "[{'")):  # as Python prints it
        cell = as_text(values.structured(cell))
    return chat_of(cell) or (chat_of(values.listed(cell, in_table)) if in_table else None)


def holds_a_chat(cell: Any, in_table: bool) -> bool:
    try:
        return bool(chat_in(cell, in_table))
    except NotUnderstood:  # which its reader will say
        return True


def find_conversation(record: Record, columns: Columns, in_table: bool) -> None:
    """Where no column is named as the input, the only one that holds a conversation is."""
    if "input" in columns.fields and "output" in columns.fields:
        return
    found = [name for name in columns.metadata if holds_a_chat(record[name], in_table)]
    found = [name for name in found if name not in SYSTEM_PROMPTS]
    asked = [name for name in found if name not in CHOICES]
    answered = [name for name in found if name in CHOICES]
    for field, candidates in (("input", asked), ("output", answered)):
        if field not in columns.fields and len(candidates) == 1:
            columns.fields[field] = candidates[0]
            columns.metadata.remove(candidates[0])


class Texts:
    """Puts a row's texts into its case."""

    def __init__(self, in_table: bool, is_export: bool) -> None:
        self.in_table, self.is_export = in_table, is_export
        self.system_column: dict[str, str] = {}  # to be told among the columns, once one is found

    def read(self, case: Case, fields: Record, metadata: Record, input_column: str) -> None:
        given = {name: fields[name] for name in TEXT_FIELDS if name in fields}
        # Nearly every case is plain text, so that is asked first.
        if all(map(_is_plain_text, given.values())):
            for name, text in given.items():
                _put(case, name, text)
            return
        chats = {name: chat for name in CHATS if (chat := self._chat(fields.get(name)))}
        for name in chats.keys() - {"input"}:
            # Without a turn of the app's, an output is only JSON.
            if not self.is_export and last_answer(chats[name]) is None:
                del chats[name]
        is_a_pair = "output_b" in fields or "verdict_swapped" in fields
        if chats and not self.is_export:
            self._add_system_prompt(chats, fields, metadata)
            if not is_a_pair and self._make_a_log(chats, fields, input_column):
                case.details["whole_log"] = True
        for name in TEXT_FIELDS:
            if name in chats:
                case.details.setdefault("messages", {})[name] = chats[name]
                _put(case, name, transcript(chats[name]))
            elif (cell := fields.get(name)) is not None:
                _put(case, name, self._text(name, cell))

    def _chat(self, cell: Any) -> list[Message] | None:
        if self.is_export:  # its labels and hashes are for the messages as they stand
            return cell if is_conversation(cell) else None
        return None if cell is None else chat_in(cell, self.in_table)

    def _text(self, name: str, cell: Any) -> str:
        if name == "context":
            return passages_text(values.listed(cell, in_table=not self.is_export))
        if isinstance(cell, str) and not (self.in_table and cell.startswith("[")):
            return cell
        answers = values.listed(cell, self.in_table) if name == "reference" else None
        if isinstance(answers, list) and all(isinstance(answer, str) for answer in answers):
            return " | ".join(answers)
        return as_text(cell)

    def _add_system_prompt(
        self, chats: dict[str, list[Message]], fields: Record, metadata: Record
    ) -> None:
        """Anthropic, Gemini and the Responses API keep it beside the messages."""
        for name in (*SYSTEM_PROMPTS, "system_prompt"):
            given = values.structured(metadata.get(name))
            is_a_name = isinstance(given, str) and NAME.fullmatch(given)  # of the system on test
            if not given or is_a_name or "input" not in fields:
                continue
            prompt = given if is_conversation(given) else system_prompt(given)
            asked = chats.get("input") or [{"role": "user", "content": as_text(fields["input"])}]
            chats["input"] = asked if asked[:1] == prompt else prompt + asked
            del metadata[name]
            self.system_column = {"system": name}

    def _make_a_log(self, chats: dict[str, list[Message]], fields: Record, column: str) -> bool:
        """Whether the app's turns in the input are its own. If so, it gets the last as output."""
        asked = chats.get("input")
        if not asked:
            return False
        if "output" not in fields:
            last = last_answer(asked)
            if last:
                chats["input"], chats["output"] = asked[:last], asked[last:]
            return bool(last)
        if "output" in chats:
            chats["output"] = beyond(asked, chats["output"])
        return asked[-1]["role"] == "tool" or not self._is_a_given_history(fields, column)

    def _is_a_given_history(self, fields: Record, column: str) -> bool:
        """In our own shape, an input of messages is what the app was given, and no more."""
        if field_of(column) != "input" or normalised(column) in TURNS:
            return False
        asked, answer = (values.listed(fields[name], self.in_table) for name in CHATS[:2])
        is_text = isinstance(answer, str) and not self._chat(answer)
        return _is_in_our_shape(asked) and (is_text or _is_in_our_shape(answer))


def _is_in_our_shape(cell: Any) -> bool:
    return isinstance(cell, list) and chat_of(cell) == cell


def _put(case: Case, name: str, text: str) -> None:
    if len(text) > CELL_CHARACTERS:
        raise WorkbenchError(
            f"the {name} is over the limit of {CELL_CHARACTERS // MB} MB. Shorten it."
        )
    if "output" in name or text.strip() or case.is_chat(name):
        setattr(case, name, text)
