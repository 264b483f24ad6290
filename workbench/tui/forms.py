"""Asking for a task's options, and reading what was typed."""

from collections.abc import Callable
from pathlib import Path

from workbench.model.errors import WorkbenchError
from workbench.tui.bench import Bench
from workbench.tui.dialogs import Form
from workbench.workflows.reading import Reading

# Seldom needed. They carry the options' names, by which a message asks for them.
READING_FIELDS = {
    "--map": ("", "only if asked for: output=COLUMN, input=COLUMN"),
    "--word": ("", "top=pass, flop=fail"),
    "--threshold": ("", "the score from which a case passes"),
    "--scale": ("", "1-5"),
    "--sheet": ("", "of a workbook"),
    "--random-sample": ("", "yes, if a partly labelled file's were drawn at random"),
}


def number_in(name: str, text: str) -> float | None:
    try:
        return float(text.replace(",", ".")) if text else None
    except ValueError:
        raise WorkbenchError(f"{name} needs a number, such as 0.6.") from None


def is_yes(text: str) -> bool:
    return text.lower() in ("y", "yes")


def path_in(text: str) -> str:
    if not text:
        raise WorkbenchError("Name a file.")
    return str(Path(text).expanduser()) if text.startswith("~/") else text


def _pairs(text: str) -> dict[str, str]:
    parts = (part.partition("=") for part in text.split(",") if part.strip())
    return {name.strip(" '\""): value.strip(" '\"") for name, _, value in parts}


def reading_in(
    mapping: str, words: str, threshold: str, scale: str, sheet: str, random_sample: str
) -> Reading:
    low, dash, high = scale.rpartition("-")
    if scale and not (low and dash and high):
        raise WorkbenchError("Write the scale as in 1-5.")
    ends = (number_in("--scale", low) or 0, number_in("--scale", high) or 0) if scale else None
    least = number_in("--threshold", threshold)
    return Reading(
        map=_pairs(mapping),
        words=_pairs(words),
        scale=ends,
        threshold=least,
        sheet=sheet or None,
        random_sample=is_yes(random_sample),
    )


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
