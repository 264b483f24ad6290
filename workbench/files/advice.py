"""Guessing which options a file needs. A guess is only ever offered, and never applied."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from shlex import quote
from typing import Any

from workbench.files import values, words
from workbench.files.fields import is_label
from workbench.files.traces import holds_a_chat
from workbench.model.judgment import MOST_CLASSES, PAIR, PASS_FAIL
from workbench.model.names import field_of, normalised

RECORDS_LOOKED_AT = 200
DEEPEST = 4
LONGEST_LABEL = 40
KNOWN = (*PASS_FAIL, *PAIR)

# What the name of a column tells of it, where it is none of the usual ones.
TEXTS = {
    "reference": re.compile(r"gold|correct_answer|right_answer|solution|lösung|^ref"),
    "context": re.compile(r"context|knowledge|passage|document|article|evidence"),
    "input": re.compile(r"question|instruction|query|prompt|input|aufgabe"),
    "output": re.compile(
        r"answer|response|output|generat|summary|reply|prediction|hypothesis|^instance$|^text$"
    ),
}
BY_A_JUDGE = re.compile(r"judge|gpt|llm|claude|llama|gemini|predict|auto|^ki\b|^ki_|^ai_")
BY_PEOPLE = re.compile(
    r"human|label|annot|rater|expert|gold|winner|prefer|choice|rating|vote|better"
)
ONE_RATER = re.compile(
    r"(?:human|annotator|annotation|rater|expert|worker|coder|label|bewerter)_?[\da-z]\d*$"
)
NO_LABEL = re.compile(
    r"(?:^|[_.])(?:id|idx|index|nr|no|number|turn|time|length|count|seed)$|^column|attributes|param|token"
)


def as_options(mapping: Mapping[str, str]) -> str:
    return " ".join(f"--map {quote(f'{name}={path}')}" for name, path in mapping.items())


def options_for(records: Sequence[Any], known: Mapping[str, str] | None = None) -> str:
    """The likeliest columns, with what else it takes to read the words in them."""
    guessed = mapping_for(records, known)
    cells = _cells_by_path(records)
    said = [path for name, path in guessed.items() if is_label(name) or name == "verdict"]
    found = [cell for path in said for cell in _singly(cells[path])]
    meanings = {values.WORDS.get(word, word) for word in map(values.word, found)} - {""}
    unknown = [word for word in meanings if word not in KNOWN and values.number(word) is None]
    options = [as_options(guessed)]
    if len(meanings) > 2 and unknown and not set(PASS_FAIL) <= meanings:
        options.append(words.as_classes(found) or "")
    yes = words.YES & {words.key_of(cell) for cell in found}
    if yes and len(meanings) == 2 and all(words.sounds_bad(path) for path in said):
        options.append(words.as_options(dict.fromkeys(sorted(yes), "fail")))
    return " ".join(filter(None, options))


def _singly(cells: list[Any]) -> list[Any]:
    """A cell that is a list has one item for each rater."""
    return [one for cell in cells for one in (cell if isinstance(cell, list) else [cell])]


def mapping_for(records: Sequence[Any], known: Mapping[str, str] | None = None) -> dict[str, str]:
    """The likeliest column for each field that `known`, or else the usual names, leave open."""
    cells = _cells_by_path(records[:RECORDS_LOOKED_AT])
    if known is None:
        known = {field_of(path) or path: path for path in cells if field_of(path)}
    free = {path: found for path, found in cells.items() if path not in known.values()}
    labels = {path: found for path, found in free.items() if _could_be_labels(path, found)}
    texts = [path for path, found in free.items() if path not in labels and _are_texts(found)]
    guessed = _texts_among(texts, known)
    if "output_b" in {*known, *guessed}:
        labels = {
            path: found for path, found in labels.items() if _tell_the_better(found)
        } or labels
    guessed |= _labels_among(labels, known)
    if "id" not in known and "key" in free:
        guessed = {"id": "key"} | guessed
    return guessed


def _cells_by_path(records: Sequence[Any]) -> dict[str, list[Any]]:
    cells = defaultdict(list)
    for record in records:
        for path, cell in _leaves(record, "", DEEPEST):
            if cell not in (None, ""):
                cells[path].append(cell)
    return cells


def _leaves(value: Any, prefix: str, depth: int) -> Iterator[tuple[str, Any]]:
    for name, inner in value.items() if isinstance(value, dict) else ():
        if isinstance(inner, dict) and depth and not holds_a_chat(inner, in_table=False):
            yield from _leaves(inner, f"{prefix}{name}.", depth - 1)
        else:
            yield prefix + name, inner


def _are_texts(cells: list[Any]) -> bool:
    return any(values.number(cell) is None and not isinstance(cell, bool) for cell in cells)


def _could_be_labels(path: str, cells: list[Any]) -> bool:
    """Whether a column holds verdicts, small numbers, or a few words under a telling name."""
    name = normalised(path)
    if NO_LABEL.search(name):
        return False
    cells = _singly(cells)
    if any(isinstance(cell, list | dict) or len(str(cell)) > LONGEST_LABEL for cell in cells):
        return False
    seen = {values.word(cell) for cell in cells} - {""}
    if not seen or (len(seen) == 1 and len(cells) > 1):
        return False
    if len(seen) > 1 and seen <= {*values.WORDS, "0", "1"} - {"a", "b"}:
        return True
    is_telling = BY_A_JUDGE.search(name) or BY_PEOPLE.search(name) or "score" in name
    are_numbers = all(values.number(word) is not None for word in seen)
    return bool(is_telling) and (are_numbers or len(seen) <= min(MOST_CLASSES, 1 + len(cells) / 2))


def _tell_the_better(cells: list[Any]) -> bool:
    sides = (values.WORDS.get(word, word) for word in map(values.word, _singly(cells)))
    return all(side in (*PAIR, "", "0", "1", "2") for side in sides)


def _texts_among(paths: list[str], known: Mapping[str, str]) -> dict[str, str]:
    found: dict[str, list[str]] = defaultdict(list)
    for path in paths:
        name = normalised(path.rpartition(".")[2])
        looks_like = (field for field, pattern in TEXTS.items() if pattern.search(name))
        field = field_of(name) or next(looks_like, None)
        if field in (*TEXTS, "output_b") and field not in known and not NO_LABEL.search(name):
            found[field].append(path)
    guessed = {field: found[field][0] for field in (*TEXTS, "output_b") if found[field]}
    outputs = found["output"]
    if len(outputs) == 2 and outputs[0][:-1] == outputs[1][:-1]:
        guessed["output_b"] = outputs[1]
    return guessed


def _labels_among(columns: dict[str, list[Any]], known: Mapping[str, str]) -> dict[str, str]:
    by_a_judge = [path for path in columns if BY_A_JUDGE.search(normalised(path))]
    others = [path for path in columns if path not in by_a_judge]
    guessed = {}
    if not any(map(is_label, known)):
        guessed = _raters_among(others, columns)
    else:
        by_a_judge += [path for path in others if not BY_PEOPLE.search(normalised(path))]
    if by_a_judge and not {"verdict", "score", "scores"} & known.keys():
        guessed["verdict"] = by_a_judge[0]
    return guessed


def _raters_among(paths: list[str], columns: dict[str, list[Any]]) -> dict[str, str]:
    one_each = [path for path in paths if ONE_RATER.search(normalised(path))]
    if len(one_each) > 1:
        return {f"label_{normalised(path.rpartition('.')[2])}": path for path in one_each}
    # A list has each rater's label, which says more than their majority or mean.
    likeliest = sorted(
        paths,
        key=lambda path: (
            not BY_PEOPLE.search(normalised(path)),
            not isinstance(columns[path][0], list),
        ),
    )
    return {"label": likeliest[0]} if likeliest else {}
