"""The files that make up a user's judge or app, so that an edit of any of them counts as a new version."""

import ast
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from workbench.judging.named_files import files_named
from workbench.model.digest import digest

LARGEST_SCRIPT = 4 * 1024 * 1024
INSTALLED = {"site-packages", "dist-packages"}


def hash_of(names: Iterable[str], function: str = "") -> str:
    # Line ends differ from machine to machine.
    return digest(
        *(
            code.replace(b"\r\n", b"\n").decode("latin-1")
            for code in scripts(names, function).values()
        ),
        length=8,
    )


def scripts(names: Iterable[str], function: str = "") -> dict[Path, bytes]:
    """Those of the names that are scripts, with the user's modules and files that they use.

    With a `function`, they are imported for its sake, and not run.
    """
    found: dict[Path, bytes] = {}
    waiting = [Path(os.path.abspath(name)) for name in names]
    run_as_scripts = [] if function else list(waiting)
    used = {function}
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
                waiting += _used_by(path, code, used, path in run_as_scripts)
    return found


def _used_by(path: Path, code: bytes, used: set[str], is_a_script: bool) -> list[Path]:
    """Where each module that the code imports, and each file that it reads, would stand."""
    try:
        module = ast.parse(code)
    except (SyntaxError, ValueError):
        return []
    folders = path.parent, path.parent / "prompts", Path.cwd()
    files = [folder / name for name in files_named(module, used, is_a_script) for folder in folders]
    return [*_imported_by(path, list(ast.walk(module))), *files]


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
