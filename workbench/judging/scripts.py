"""The files that make up a user's judge or app, so that an edit of any of them counts as a new version."""

import ast
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from workbench.model.digest import digest

LARGEST_SCRIPT = 4 * 1024 * 1024
PROMPT_FILE = re.compile(
    r".*(?:prompt|template|instruction|system).*\.(?:txt|md|ya?ml)|.+\.(?:j2|jinja2?|prompt)",
    re.IGNORECASE,
)
INSTALLED = {"site-packages", "dist-packages"}


def hash_of(names: Iterable[str]) -> str:
    # Line ends differ from machine to machine.
    return digest(
        *(code.replace(b"\r\n", b"\n").decode("latin-1") for code in scripts(names).values()),
        length=8,
    )


def scripts(names: Iterable[str]) -> dict[Path, bytes]:
    """Those of the names that are scripts, with the user's modules and prompts that they use."""
    found: dict[Path, bytes] = {}
    waiting = [Path(os.path.abspath(name)) for name in names]
    while waiting:
        path = waiting.pop(0)
        is_readable = (
            os.path.isfile(path)
            and os.access(path, os.R_OK)
            and os.path.getsize(path) <= LARGEST_SCRIPT
        )
        # An interpreter's binary differs from machine to machine too.
        if is_readable and path not in found and b"\0" not in (code := path.read_bytes()):
            found[path] = code
            if path.suffix == ".py" and INSTALLED.isdisjoint(path.parts):
                waiting += _used_by(path, code)
    return found


def _used_by(path: Path, code: bytes) -> list[Path]:
    try:
        nodes = list(ast.walk(ast.parse(code)))
    except (SyntaxError, ValueError):
        return []
    return [*_imported_by(path, nodes), *_prompts_of(path, nodes)]


def _prompts_of(path: Path, nodes: list[ast.AST]) -> Iterator[Path]:
    """Where each prompt file that the code names would stand. One that it writes is a log."""
    written = {text for node in nodes if _writes(node) for text in _texts_in(ast.walk(node))}
    for name in _texts_in(nodes):
        if len(name) < 200 and PROMPT_FILE.fullmatch(name) and name not in written:
            for folder in (path.parent, path.parent / "prompts", Path.cwd()):
                yield folder / name


def _texts_in(nodes: Iterable[ast.AST]) -> list[str]:
    constants = (node.value for node in nodes if isinstance(node, ast.Constant))
    return [value for value in constants if isinstance(value, str)]


def _writes(node: ast.AST) -> bool:
    """Whether it is a call of write_text, or one with a mode for writing."""
    if not isinstance(node, ast.Call):
        return False
    arguments = _texts_in([*node.args, *(keyword.value for keyword in node.keywords)])
    has_a_mode = any(re.fullmatch(r"[wax][bt+]*", text) for text in arguments)
    return has_a_mode or getattr(node.func, "attr", "") == "write_text"


def _imported_by(path: Path, nodes: list[ast.AST]) -> Iterator[Path]:
    """Where each import would stand if it is the user's own: beside the file, or in the current folder."""
    for node in nodes:
        if not isinstance(node, ast.Import | ast.ImportFrom):
            continue
        package, level = (
            (node.module or "", node.level) if isinstance(node, ast.ImportFrom) else ("", 0)
        )
        for folder in path.parents[level - 1 : level] if level else (path.parent, Path.cwd()):
            for alias in node.names:
                place = folder
                for part in filter(None, f"{package}.{alias.name}".split(".")):
                    yield from (place / f"{part}.py", (place := place / part) / "__init__.py")
