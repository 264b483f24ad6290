"""The spans of OpenTelemetry and OpenInference. Each call of a model becomes a case."""

from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

from workbench.files import values
from workbench.files.source import Record, Source
from workbench.files.tables import Records
from workbench.model.conversation import tool_call, tools_called
from workbench.model.errors import WorkbenchError
from workbench.model.json_text import as_text
from workbench.model.names import field_of
from workbench.model.parts import NotUnderstood
from workbench.model.paths import MISSING, dig
from workbench.model.shapes import chat_of, system_prompt

# Where a span has what was asked and what was answered. The most telling pair comes first.
CALLS = (
    ("gen_ai.input.messages", "gen_ai.output.messages"),
    ("llm.input_messages", "llm.output_messages"),
    ("gen_ai.prompt", "gen_ai.completion"),
)
ANY_STEP = ("input.value", "output.value")
SYSTEM = "gen_ai.system_instructions"
TEXTS = (*(name for pair in CALLS for name in pair), *ANY_STEP, SYSTEM)
HOLDERS = ("attributes", "span_attributes", "SpanAttributes")
IDS = ("context.span_id", "span_id", "spanId")
TRACES = ("context.trace_id", "trace_id", "traceId")
SPAN_KINDS = ("SPAN", "INTERNAL", "CLIENT", "SERVER")
ENVELOPES = ("tool_call", "message_content")


def spans_in(document: Any) -> list[Record]:
    """The spans of an OTLP export."""
    if not (isinstance(document, dict) and "resourceSpans" in document):
        return []
    try:
        return [
            span
            for resource in document["resourceSpans"]
            for scope in resource.get("scopeSpans", ())
            for span in scope.get("spans", ())
        ]
    except (TypeError, AttributeError):
        raise WorkbenchError("resourceSpans does not hold spans as OTLP writes them.") from None


def read_spans(source: Source) -> None:
    """Give each span's conversation the columns of a log. Other records stay as they are."""
    if {"input", "output"} & source.mapping.keys():
        return
    found = [_attributes(record) for record in source.ahead()]
    has_calls = any(_first_pair(attributes, CALLS) for attributes in found)
    # A trace's other steps repeat parts of its calls, without the tools that were used.
    pairs = CALLS if has_calls else (ANY_STEP,)
    if has_calls or any(_first_pair(attributes, pairs) for attributes in found):
        source.records = _cases(source.records, pairs, source.notices)


def _cases(records: Records, pairs: tuple[tuple[str, str], ...], notices: list[str]) -> Records:
    left_out = 0
    called: set[tuple[str, str]] = set()  # the trace and tool of each call that a model made
    tool_spans: list[tuple[int, Record, Record]] = []
    for line, record in records:
        attributes = _attributes(record)
        pair = _first_pair(attributes, pairs)
        is_a_span = any(dig(record, path) is not MISSING for path in IDS)
        if not is_a_span:
            pair = pair or _first_pair(attributes, (ANY_STEP,))
        if pair:
            case = _case(record, attributes, pair)
            called |= {(_trace_of(record), tool) for tool in _tools_in(case)}
            yield line, case
        elif _tool_of(attributes):
            tool_spans.append((line, record, attributes))
        elif is_a_span:
            left_out += 1
        else:
            yield line, record
    # A tool that was used must be seen, also where no model is on record as calling it.
    for line, record, attributes in tool_spans:
        if (_trace_of(record), _tool_of(attributes)) in called:
            left_out += 1
        else:
            yield line, _case(record, attributes, ANY_STEP)
    if left_out:
        notices.append(f"Spans that are no call of a model were left out: {left_out:,}.")


def _trace_of(record: Record) -> str:
    found = (dig(record, path) for path in TRACES)
    return next((as_text(trace) for trace in found if trace is not MISSING), "")


def _tool_of(attributes: Record) -> str:
    return as_text(attributes.get("tool.name") or attributes.get("gen_ai.tool.name") or "")


def _tools_in(case: Record) -> list[str]:
    try:
        return [tool for turn in chat_of(case["response"]) or () for tool in tools_called(turn)]
    except NotUnderstood:  # which the reader will say
        return []


def _first_pair(attributes: Record, pairs: tuple[tuple[str, str], ...]) -> tuple[str, str] | None:
    for pair in pairs:
        if any(name.startswith(pair) and _is_text(name) for name in attributes):
            return pair
    return None


@lru_cache(maxsize=4096)
def _is_text(name: str) -> bool:
    """Whether an attribute holds part of a conversation."""
    if name.startswith(("gen_ai.prompt.", "gen_ai.completion.")):
        return name.split(".")[2].isdecimal()
    return name in TEXTS or name.startswith(tuple(f"{text}." for text in TEXTS))


def _attributes(record: Record) -> Record:
    """A span's attributes under dotted names, wherever and however deep it keeps them."""
    found = {name.removeprefix("attributes."): v for name, v in record.items() if "." in name}
    for holder in HOLDERS:
        held = values.structured(record.get(holder))
        found |= _flat(_from_otlp({"values": held}) if isinstance(held, list) else held)
    return {name: value for name, value in found.items() if value not in (None, "")}


def _flat(tree: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in tree.items() if isinstance(tree, dict) else ():
        if isinstance(value, dict) and prefix + name not in TEXTS:
            yield from _flat(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def _from_otlp(value: Any) -> Any:
    """OTLP wraps each value in an object that names its type."""
    if not isinstance(value, dict) or len(value) != 1:
        return value
    ((kind, inner),) = value.items()
    with suppress(TypeError, KeyError, AttributeError):
        if kind == "arrayValue":
            return [_from_otlp(item) for item in inner.get("values", ())]
        if kind == "values":
            return {str(item["key"]): _from_otlp(item.get("value")) for item in inner}
    return _from_otlp(inner)


def _case(record: Record, attributes: Record, pair: tuple[str, str]) -> Record:
    case = {
        f"span_{name}" if field_of(name) in ("context", "kind") and _is_own(value) else name: value
        for name, value in record.items()
        if name not in HOLDERS and not _is_text(name.removeprefix("attributes."))
    }
    if rest := {name: v for name, v in attributes.items() if not _is_text(name)}:
        case["attributes"] = {name: v for name, v in rest.items() if name not in case}
    for path in IDS:
        if not any(field_of(name) == "id" for name in case) and dig(record, path) is not MISSING:
            case["id"] = dig(record, path)
    asked, answered = (_under(attributes, name) for name in pair)
    if tool := _tool_of(attributes):
        asked = asked or attributes.get("gen_ai.tool.call.arguments")
        answered = answered or attributes.get("gen_ai.tool.call.result")
        call = {"role": "assistant", "tool_calls": [tool_call(tool, asked)]}
        asked, answered = None, [call, {"role": "tool", "content": as_text(answered or "")}]
    case = {name: v for name, v in case.items() if field_of(name) not in ("input", "output")}
    case |= {"messages": asked, "response": answered}
    if SYSTEM in attributes:
        case["system"] = system_prompt(values.structured(attributes[SYSTEM]))[0:1]
    return case


def _is_own(value: Any) -> bool:
    """Whether a column named context or kind is the span's, and not one that someone added."""
    is_ids = isinstance(value, dict) and "span_id" in value
    return is_ids or isinstance(value, int) or str(value).upper().startswith(SPAN_KINDS)


def _under(attributes: Record, name: str) -> Any:
    if name in ANY_STEP or name.endswith(".messages"):
        return attributes.get(name)
    if name in attributes:
        return _tree(values.structured(attributes[name]))
    inner = {
        key.removeprefix(f"{name}."): value
        for key, value in attributes.items()
        if key.startswith(f"{name}.") and _is_text(key)
    }
    return _tree(inner) or None


def _tree(value: Any) -> Any:
    """Objects and lists from dotted names, as in 0.message.tool_calls.0.tool_call.id."""
    if isinstance(value, list):
        return [_tree(item) for item in value]
    if not isinstance(value, dict):
        return value
    branches: Record = {}
    for name, inner in value.items():
        step, _, rest = name.partition(".")
        if rest and isinstance(branches.setdefault(step, {}), dict):
            branches[step][rest] = inner
        else:
            branches[name] = inner
    if "function_call_name" in branches:
        call = branches.pop("function_call_name"), branches.pop("function_call_arguments_json", "")
        branches["function_call"] = dict(zip(("name", "arguments"), call, strict=True))
    if branches and all(map(str.isdecimal, branches)):
        return [_tree(branches[place]) for place in sorted(branches, key=int)]
    if len(branches) == 1 and next(iter(branches)) in ENVELOPES:
        return _tree(*branches.values())
    return {name: v if name == "arguments" else _tree(v) for name, v in branches.items()}
