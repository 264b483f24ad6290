"""Rubric files."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from workbench.files.bundled import bundled
from workbench.files.toml import parse, read_source
from workbench.model.rubric import Rubric


@dataclass(frozen=True)
class RubricFile:
    rubric: Rubric
    source: str
    path: Path | None  # None for a shipped rubric, which is never edited in place


def parse_rubric(source: str, name: str, where: str | None = None) -> Rubric:
    """`name` serves where the source gives none."""
    return parse(Rubric, source, where or name, {"name": name})


def read_rubric(path: Path) -> RubricFile:
    source = read_source(path)
    is_shipped = path.resolve().parent == bundled("rubrics").resolve()
    return RubricFile(
        parse_rubric(source, path.stem, str(path)), source, None if is_shipped else path.resolve()
    )


def with_example(source: str, example: dict[str, Any]) -> str:
    """The source with one more example. Comments and layout stay."""
    import tomlkit

    document: Any = tomlkit.parse(source)
    document.setdefault("examples", tomlkit.aot()).append(example)
    return tomlkit.dumps(document)


def renamed(source: str, name: str) -> str:
    import tomlkit

    document = tomlkit.parse(source)
    document["name"] = name
    return tomlkit.dumps(document)


def shipped_rubric(name: str) -> RubricFile:
    return read_rubric(bundled("rubrics") / f"{name}.toml")
