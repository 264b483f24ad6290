"""The files that Python code reads, as far as its source spells out their names."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable

PROMPT_FILE = re.compile(
    r".*(?:prompt|template|instruction|system).*\.(?:txt|md|ya?ml)|.+\.(?:j2|jinja2?|prompt)",
    re.IGNORECASE,
)
# These differ from machine to machine, and change no verdict.
PRIVATE_FILE = re.compile(r"\benv\b|key(?!word)|secret|token|credential", re.IGNORECASE)
READING = re.compile(r"open|(read|load).*")
WRITING = re.compile(r"write_(text|bytes)|save.*|to_(csv|json)")
MODE_FOR_WRITING = re.compile(r"[wax][bt+]*|r[bt]?\+[bt]?")
LONGEST_NAME = 200


def files_read(nodes: list[ast.AST]) -> list[str]:
    """`nodes` are those of one module. A file that it also writes is a log or a cache."""
    variables = _texts_of_variables(nodes)
    read: set[str] = set()
    written: set[str] = set()
    for call in nodes:
        if not isinstance(call, ast.Call):
            continue
        if _writes(call):
            written.update(_names_in(call, variables))
        elif READING.fullmatch(_name_of(call.func)):
            read.update(_names_in(call, variables))
    data_files = {name for name in read if "." in name and not PRIVATE_FILE.search(name)}
    names = [name for name in _texts_in(nodes) if len(name) < LONGEST_NAME and name not in written]
    return [name for name in names if name in data_files or PROMPT_FILE.fullmatch(name)]


def _texts_of_variables(nodes: list[ast.AST]) -> dict[str, list[str]]:
    """For a line such as WORDS = Path("words.txt"), the variable's name with that text."""
    found: dict[str, list[str]] = defaultdict(list)
    for node in nodes:
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            if _reads_somewhere(node.value):
                continue  # the variable holds a file's content, and not its name
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            found[_name_of(target)] += _texts_in(ast.walk(node.value))
    return found


def _reads_somewhere(value: ast.AST) -> bool:
    calls = (node for node in ast.walk(value) if isinstance(node, ast.Call))
    return any(READING.fullmatch(_name_of(call.func)) for call in calls)


def _names_in(call: ast.Call, variables: dict[str, list[str]]) -> list[str]:
    parts = list(ast.walk(call))
    names = _texts_in(parts)
    for variable in filter(None, map(_name_of, parts)):
        names += variables.get(variable, [])
    return names


def _name_of(node: ast.AST) -> str:
    """The name of a variable or an attribute, or else nothing."""
    if isinstance(node, ast.Attribute):
        return node.attr
    return node.id if isinstance(node, ast.Name) else ""


def _texts_in(nodes: Iterable[ast.AST]) -> list[str]:
    constants = (node.value for node in nodes if isinstance(node, ast.Constant))
    return [value for value in constants if isinstance(value, str)]


def _writes(call: ast.Call) -> bool:
    arguments = _texts_in([*call.args, *(keyword.value for keyword in call.keywords)])
    has_a_mode = any(map(MODE_FOR_WRITING.fullmatch, arguments))
    return has_a_mode or bool(WRITING.fullmatch(_name_of(call.func)))
