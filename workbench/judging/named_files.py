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


def files_read(module: ast.Module, used: set[str], is_a_script: bool) -> list[str]:
    """The files that a module reads for whoever uses these names. It adds the names that it uses.

    A file that it also writes is a log or a cache.
    """
    nodes = list(ast.walk(module))
    variables = _texts_of_variables(nodes)
    written = {
        name for call in _calls_in(nodes) if _writes(call) for name in _names_in(call, variables)
    }
    running = _code_that_runs(module, used, is_a_script)
    read = {
        name for call in _calls_in(running) if _reads(call) for name in _names_in(call, variables)
    }
    data_files = {name for name in read if "." in name and not PRIVATE_FILE.search(name)}
    names = [name for name in _texts_in(nodes) if len(name) < LONGEST_NAME and name not in written]
    return [name for name in names if name in data_files or PROMPT_FILE.fullmatch(name)]


def _code_that_runs(module: ast.Module, used: set[str], is_a_script: bool) -> list[ast.AST]:
    """A judge may share its module with tests or a main(), which read the cases and the results."""
    definitions: dict[str, ast.AST] = {}
    waiting: list[ast.AST] = []
    for statement in module.body:
        is_for_scripts = isinstance(statement, ast.If) and "__main__" in ast.unparse(statement.test)
        if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            definitions[statement.name] = statement
        elif is_a_script or not is_for_scripts:
            waiting.append(statement)
    running: list[ast.AST] = []
    while waiting or used & definitions.keys():
        waiting += [definitions.pop(name) for name in used & definitions.keys()]
        nodes = list(ast.walk(waiting.pop()))
        running += nodes
        used.update(map(_name_of, nodes))
    return running


def _calls_in(nodes: Iterable[ast.AST]) -> list[ast.Call]:
    return [node for node in nodes if isinstance(node, ast.Call)]


def _texts_of_variables(nodes: list[ast.AST]) -> dict[str, list[str]]:
    """For a line such as WORDS = Path("words.txt"), the variable's name with that text."""
    found: dict[str, list[str]] = defaultdict(list)
    for node in nodes:
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            if any(map(_reads, _calls_in(ast.walk(node.value)))):
                continue  # the variable holds a file's content, and not its name
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            found[_name_of(target)] += _texts_in(ast.walk(node.value))
    return found


def _reads(call: ast.Call) -> bool:
    return bool(READING.fullmatch(_name_of(call.func)))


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
