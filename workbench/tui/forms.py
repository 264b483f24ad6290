"""Asking for a task's options, and reading what was typed."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from workbench.model.errors import WorkbenchError
from workbench.tui.bench import Bench
from workbench.tui.dialogs import Form

READING_FIELDS = {"Options": ("", "only if a message asks: --map output=COLUMN --threshold 0.5")}


def number_in(name: str, text: str) -> float | None:
    try:
        return float(text.replace(",", ".")) if text else None
    except ValueError:
        raise WorkbenchError(f"{name} needs a number, such as 0.6.") from None


def is_yes(text: str) -> bool:
    return text.lower() in ("y", "yes")


def filled_in(**options: object) -> dict[str, Any]:
    """The options without those whose fields were left empty, so that their defaults hold."""
    return {name: value for name, value in options.items() if value}


def path_in(text: str) -> str:
    if not text:
        raise WorkbenchError("Name a file.")
    return str(Path(text).expanduser()) if text.startswith("~/") else text


def ask_form(
    bench: Bench,
    title: str,
    fields: dict[str, tuple[str, str]],
    then: Callable[..., None],
    text: str = "",
) -> None:
    """A form comes back as it was last filled in, so that a mistake costs no retyping."""
    key = title, bench.current and bench.current.id
    if typed := bench.typed.get(key):
        fields = {
            name: (value, hint)
            for (name, (_, hint)), value in zip(fields.items(), typed, strict=True)
        }

    def submitted(values: list[str]) -> None:
        bench.typed[key] = values
        then(*values)

    bench.ask(Form(title, fields, text or ()), submitted)
