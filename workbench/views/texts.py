"""The texts of a case, made for reading: turn by turn, with long parts folded and JSON laid out."""

import json
from collections.abc import Iterator, Sequence
from itertools import takewhile

from workbench.model.case import TEXT_FIELDS, Case
from workbench.model.conversation import Message, is_by_the_app, said_in, tool_calls
from workbench.model.review import Note
from workbench.model.turns import has_turns, is_a_turn, messages_by_field
from workbench.views.blocks import Block, Columns, Para, Quote
from workbench.views.layout import laid_out
from workbench.views.words import counted

# The characters from which a text is folded.
LONG_SYSTEM_PROMPT, LONG_RESULT, LONG_CALL, LONG_CONTEXT = 160, 160, 1000, 600
LINES_OF_A_SHORT_RESULT = 3
SHORT_JSON = 60  # it is read well enough as it stands


def texts(case: Case, raw: bool = False, notes: Sequence[Note] = ()) -> Iterator[Block]:
    """All but the context. Each of the `notes` stands under the turn that it is about."""
    if not case.has_text:
        yield Para("The file held no text for this case.", "dim")
    elif raw:
        yield from _raw(case)
    elif has_turns(case):
        yield from _conversation(case, notes)
    else:
        yield from _plain(case)


def context(case: Case, raw: bool = False) -> Iterator[Block]:
    """Apart from the other texts, since it is often long and would push the output out of sight."""
    if case.context is None or raw:
        return
    quote = Quote("Context", laid_out(case.context) or case.context)
    if len(quote.text) > LONG_CONTEXT:
        quote.summary = _in_words(quote.text)
    yield quote


def note_view(note: Note) -> Quote:
    modes = " ".join(f"[{mode}]" for mode in note.modes)
    return Quote("Note", f"{modes} {note.text}".strip(), "warn", "note", note.turn)


def note_on_top(note: Note) -> Quote:
    """A note that stands apart from its turn, and so names it."""
    return note_view(Note(text=note.worded if note.text else "", modes=note.modes))


def _title(case: Case, field: str) -> str:
    if field == "output" and case.output_b is not None:
        return "Output A"
    return "Output B" if field == "output_b" else field.capitalize()


def _raw(case: Case) -> Iterator[Block]:
    for field in TEXT_FIELDS:
        given = case.original(field)
        if isinstance(given, list):
            given = json.dumps(given, ensure_ascii=False, indent=2)
        if given is not None:
            yield Quote(_title(case, field), given)


def _plain(case: Case) -> Iterator[Block]:
    quotes = {field: _field(case, field) for field in TEXT_FIELDS if field != "context"}
    yield from filter(None, (quotes["input"], quotes["reference"]))
    if quotes["output_b"]:
        yield Columns([quotes["output"] or Quote("Output A", "")], [quotes["output_b"]])
    elif quotes["output"]:
        yield quotes["output"]


def _field(case: Case, field: str) -> Quote | None:
    text = case.texts_for([field]).get(field)
    if text is None:
        return None
    quote = Quote(_title(case, field), text, "strong" if field.startswith("output") else "")
    return _with_json_laid_out(quote)


def _with_json_laid_out(quote: Quote) -> Quote:
    """It says so, since the format may be just what is judged."""
    layout = laid_out(quote.text) if len(quote.text) > SHORT_JSON else None
    if layout:
        quote.text, quote.summary, quote.is_open = layout, "JSON, laid out", True
    return quote


def _conversation(case: Case, notes: Sequence[Note]) -> Iterator[Block]:
    reference = _field(case, "reference")
    turn = 0
    for field, messages in messages_by_field(case).items():
        if reference and field != "input":
            yield reference
            reference = None
        app = "Assistant" if field == "input" else _title(case, field)
        for message, results in _with_results(messages):
            turn += is_a_turn(message)
            for quote in _message(message, results, app):
                quote.turn = turn
                yield quote
            if is_a_turn(message):
                yield from (note_view(note) for note in notes if note.turn == turn)
    if reference:
        yield reference


def _with_results(messages: list[Message]) -> Iterator[tuple[Message, list[Message]]]:
    """Each message, with the results of tools that follow it."""
    place = 0
    while place < len(messages):
        later = (messages[index] for index in range(place + 1, len(messages)))
        results = list(takewhile(lambda message: message["role"] == "tool", later))
        yield messages[place], results
        place += 1 + len(results)


def _message(message: Message, results: list[Message], app: str) -> Iterator[Quote]:
    role, text, calls = message["role"], said_in(message), tool_calls(message)
    speaker = app if role == "assistant" else role.capitalize()
    if role == "tool":
        yield _result(message)
    elif not is_a_turn(message):
        summary = _in_words(text) if len(text) > LONG_SYSTEM_PROMPT else ""
        yield Quote("System", text, "", "system", summary=summary)
    elif not is_by_the_app(message):
        yield _with_json_laid_out(Quote(speaker, text, "accent", "user"))
    elif text or not calls:
        yield _with_json_laid_out(Quote(speaker, text, "", "app"))
    waiting = list(results)
    for place, (name, arguments) in enumerate(calls):
        yield _call(speaker if place == 0 and not text else "", name, arguments)
        own = next((result for result in waiting if _answers(result, message, place)), None)
        if own:
            waiting.remove(own)
            yield _result(own)
    yield from map(_result, waiting)


def _answers(result: Message, message: Message, place: int) -> bool:
    """Whether a result is known to be that of one of the message's calls."""
    call = message["tool_calls"][place]
    call_id = call.get("id") if isinstance(call, dict) else None
    return call_id is not None and call_id == result.get("tool_call_id")


def _call(speaker: str, name: str, arguments: str) -> Quote:
    given = laid_out(arguments) or arguments
    text = f"→ {name}  {given}"
    if "\n" in given:
        text = f"→ {name}\n  " + given.replace("\n", "\n  ")
    summary = counted(text.count("\n") + 1, "line") if len(given) > LONG_CALL else ""
    return Quote(speaker, text.removesuffix("  {}"), "tool", "call", summary=summary)


def _result(message: Message) -> Quote:
    said = said_in(message)
    text = laid_out(said) or said
    lines = text.count("\n") + 1
    if lines <= LINES_OF_A_SHORT_RESULT and len(text) <= LONG_RESULT:
        return Quote("", "← " + (text.replace("\n", "\n  ") or "(empty)"), "", "result")
    summary = f"result, {counted(lines, 'line')}"
    return Quote("", text, "", "result", summary=summary)


def _in_words(text: str) -> str:
    return counted(len(text.split()), "word")
