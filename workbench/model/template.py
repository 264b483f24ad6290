"""The placeholders of a prompt that the user wrote, and filling them in."""

import re
from collections.abc import Collection, Mapping

from workbench.model.case import TEXT_FIELDS, Case
from workbench.model.json_text import as_text
from workbench.model.names import field_of

PLACEHOLDER = re.compile(r"\{([^{}\n]{1,200})\}")
PLAIN_NAME = re.compile(r"[^\W\d]\w*(?:[ .-]\w+){0,3}")
OTHER_FIELDS = ("id", "kind", "keywords", "tags")


def names_in(template: str) -> list[str]:
    """What stands in braces and looks like the name of a column."""
    found = dict.fromkeys(PLACEHOLDER.findall(template))
    return [name for name in found if PLAIN_NAME.fullmatch(name)]


def text_field(name: str, columns: Collection[str], mapped: Mapping[str, str]) -> str | None:
    """The text field that a placeholder stands for: by its own name, or by a column's."""
    if name in TEXT_FIELDS:
        return name
    if name in mapped:
        return mapped[name]
    is_a_usual_name = name not in columns and PLAIN_NAME.fullmatch(name)
    return field_of(name) if is_a_usual_name and field_of(name) in TEXT_FIELDS else None


def fields_in(
    template: str, columns: Collection[str] = (), mapped: Mapping[str, str] | None = None
) -> dict[str, str]:
    """The text field of each placeholder that has one."""
    names = PLACEHOLDER.findall(template)
    found = {name: text_field(name, columns, mapped or {}) for name in names}
    return {name: field for name, field in found.items() if field}


def fillings(template: str, case: Case, columns: Collection[str]) -> dict[str, str]:
    """The text for each placeholder. `columns` are those of the run: a gap in one is empty."""
    extra = case.details.get("metadata", {})
    fields = fields_in(template, {*columns, *extra}, case.details.get("columns"))
    texts = case.texts_for(set(fields.values()))
    found = {}
    for name in PLACEHOLDER.findall(template):
        if name in fields:
            found[name] = texts.get(fields[name], "")
        elif name in extra or name in columns:
            found[name] = as_text(extra.get(name, ""))
        elif field_of(name) in OTHER_FIELDS and PLAIN_NAME.fullmatch(name):
            value = case.as_record().get(str(field_of(name)))
            if value is not None:
                found[name] = ", ".join(value) if isinstance(value, list) else value
    return found


def filled(template: str, texts: Mapping[str, str]) -> str:
    """The template with these placeholders filled in once. What is put in is not looked at."""
    return PLACEHOLDER.sub(lambda found: texts.get(found[1], found[0]), template)
