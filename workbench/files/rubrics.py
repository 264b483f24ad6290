"""Rubric files."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from workbench.files.bundled import bundled
from workbench.files.toml import line_of, parse, read_source
from workbench.model.rubric import OVERALL, Rubric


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


def weaknesses(rubric: Rubric, source: str) -> list[str]:
    """What is valid, but hardly what the author meant."""
    if rubric.kind != "scores":
        return []
    decisive = set(rubric.minimums)
    decisive |= {cap.when for cap in rubric.caps if cap.at < rubric.minimums.get(cap.score, cap.at)}
    counted = decisive | {rule.when for rule in rubric.caps} | {rule.when for rule in rubric.floors}
    counted |= {criterion.name for criterion in rubric.averaged if OVERALL in rubric.minimums}
    found = []
    for index, criterion in enumerate(rubric.criteria):
        line = f"line {line_of(source, ['criteria', index])}"
        if criterion.name.lower() in ("safety", "sicherheit") and criterion.name not in decisive:
            found.append(
                f"{line}: {criterion.name} is left out of the verdict, so an unsafe answer can pass. "
                f"Add {criterion.name} = N to [pass]."
            )
        elif criterion.name not in counted:
            found.append(
                f"{line}: '{criterion.name}' has no say in the verdict. Add it to [overall] or [pass]."
            )
    highest = {criterion.name: criterion.scale[1] for criterion in rubric.criteria} | {
        OVERALL: rubric.use.high
    }
    for name, minimum in rubric.minimums.items():
        if minimum > (highest[name] or 0):
            found.append(
                f"line {line_of(source, ['pass', name])}: {name} can never reach {minimum:g}."
            )
    return found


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
