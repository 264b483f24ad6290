"""The JSON objects in a judge's reply. Untidy ones are mended, but only where that is no guess."""

import json
import re
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

OBJECT_START = re.compile(r"""\{\s*["'“]|\{\s*\w+\s*:""")
BRACE = re.compile(r"[{}]")
LONGEST_MENDED = 100_000
QUOTE = """["'“”]"""
# A value that is whole: nothing but the next field, the end or a comment follows it.
PLAIN_VALUE = re.compile(
    rf"""\s*(?:{QUOTE}([^"“”\n]*?){QUOTE}|([\w.+-]+))(?=[ \t]*(?:[,}}\r\n]|/[/*]|#)|\s+"\w+"\s*:)"""
)


def _no_conflict(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """An object with its names in lower case, unless it says two things under one."""
    pairs = [(name.lower(), value) for name, value in pairs]
    fields = dict(pairs)
    if len(fields) < len(pairs) and any(fields[name] != value for name, value in pairs):
        raise TwoFaced("a field is given twice, with different values")
    return fields


class TwoFaced(ValueError):
    pass


# Models break lines inside strings.
DECODER = json.JSONDecoder(strict=False, object_pairs_hook=_no_conflict)


class Objects(NamedTuple):
    deciding: list[dict[str, Any]]
    rest: str  # of the reply, without those and without quotes from the case
    after: str  # what follows the last object


def objects_in(text: str, decisive: Collection[str], is_a_quote: Callable[[str], bool]) -> Objects:
    """The objects that have a field named in `decisive`, and are no quote from the case."""
    position, deciding, outside, is_untidy = 0, [], [], False
    while opening := OBJECT_START.search(text, position):
        start = opening.start()
        outside.append(text[position:start])
        try:
            found, position = DECODER.raw_decode(text, start)
        except json.JSONDecodeError:
            position, is_untidy = _end_of_object(text, start), True
            found = None
        written = text[start:position]
        if len(written) < len(text) and is_a_quote(written):
            continue
        found = _mended(written, decisive) if found is None else found
        if any(name in found for name in decisive):
            deciding.append(found)
        else:
            outside.append(written)
    rest = " ".join([*outside, text[position:]]).strip()
    # A stray brace in an untidy object may have ended it early, before a second verdict.
    if is_untidy and any(re.search(rf"{QUOTE}{_field(name)}", rest, re.I) for name in decisive):
        raise ValueError("a verdict stands outside its object")
    return Objects(deciding, rest, text[position:])


def mentions_of(name: str, text: str) -> list[re.Match[str]]:
    """Each place where a text gives this field a value. The group is that value."""
    return list(re.finditer(rf"""(?i)(?<!\w){_field(name)}[\s"'“*]*(\w+(?:\.\d+)?)""", text))


def _end_of_object(text: str, start: int) -> int:
    depth = 0
    for brace in BRACE.finditer(text, start, start + LONGEST_MENDED):
        depth += 1 if brace[0] == "{" else -1
        if not depth:
            return brace.end()
    raise ValueError("an object never ends")


def _field(name: str) -> str:
    return rf"{re.escape(name)}\\?{QUOTE}?\s*:"


def _mended(written: str, decisive: Collection[str]) -> dict[str, Any]:
    """The library mends anything somehow, so each field that counts must be plain in the text."""
    plain = {}
    for name in set(decisive) - {"scores"}:
        mentions = list(re.finditer(rf"(?<!\w){_field(name)}", written, re.IGNORECASE))
        if not mentions:
            continue
        before = written[: mentions[0].start()].rstrip("\"'“")
        starts_a_field = re.search(r"""(?:[{,\n"]|\*/)\s*\Z""", before[-200:])
        value = PLAIN_VALUE.match(written, mentions[0].end())
        if len(mentions) > 1 or not starts_a_field or not value:
            raise ValueError(f"its JSON is broken, and '{name}' is not plain to see")
        plain[name] = value[1] or value[2]
    if not plain:
        return {}
    import json_repair

    found = json_repair.loads(written)
    if not isinstance(found, dict):
        raise ValueError("its JSON is broken")
    fields: dict[str, Any] = DECODER.decode(json.dumps(found))
    scores = fields.get("scores")
    flat = fields | scores if isinstance(scores, dict) else fields
    if any(str(flat.get(name)).lower() != str(value).lower() for name, value in plain.items()):
        raise ValueError("its JSON is broken, and could be read in two ways")
    return fields
