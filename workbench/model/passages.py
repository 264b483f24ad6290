"""A context that is a list of passages, as one text in which each stands apart."""

from typing import Any

from workbench.model.json_text import as_text

BODIES = ("text", "content", "page_content", "pageContent", "passage", "chunk", "body")


def passages_text(value: Any) -> str:
    """Each passage is text, or an object with its text and such things as a title or source."""
    passages = value if isinstance(value, list) else [value]
    rows = (passage for passage in passages if isinstance(passage, list))
    if any(isinstance(cell, int | float) for row in rows for cell in row):
        return as_text(value)  # a table, and no passages
    return "\n\n".join(_passage(passage) for passage in passages if passage is not None)


def _passage(passage: Any) -> str:
    if isinstance(passage, list):
        return "\n".join(map(_passage, passage))
    if not isinstance(passage, dict):
        return as_text(passage)
    body = next((name for name in BODIES if isinstance(passage.get(name), str)), None)
    if body is None:
        return as_text(passage)
    lines = [
        f"{name}: {as_text(value)}"
        for name, value in passage.items()
        if name != body
        and value not in (None, "", [], {})
        and (name, value) != ("type", "Document")
    ]
    return "\n".join([*lines, passage[body]])
