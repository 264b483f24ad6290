"""The prompts and data files of Python code, as far as its source spells out their names."""

import ast
import re
from collections.abc import Iterable

PROMPT_FILE = re.compile(
    r".*(?:prompt|template|instruction|system).*\.(?:txt|md|ya?ml)|.+\.(?:j2|jinja2?|prompt)",
    re.IGNORECASE,
)
DATA_FILE = re.compile(r".+\.(?:txt|md|jsonl?|[ct]sv|ya?ml|toml|xml)", re.IGNORECASE)
# By its name, such a file differs from run to run or from machine to machine.
CHANGING_FILE = re.compile(r"(?<![a-z])logs?(?![a-z])|cache|key\.|token\.|secret|credential", re.I)
WRITING = re.compile(r"write_(text|bytes)|to_(csv|json)|FileHandler|basicConfig|rename|move")
MODE_FOR_WRITING = re.compile(r"[wax][bt+]*|r[bt]?\+[bt]?")
LONGEST_NAME = 200

Variables = dict[str, list[str]]  # for each name, the texts in what was assigned to it


def files_named(module: ast.Module, used: set[str], is_a_script: bool) -> list[str]:
    """The files that a module reads for whoever uses these names. It adds the names that it uses.

    A file that it also writes is a log or a cache.
    """
    written = _written_by(module)
    running = _texts_in(_code_that_runs(module, used, is_a_script))
    data = [text for text in filter(DATA_FILE.fullmatch, running) if not CHANGING_FILE.search(text)]
    prompts = filter(PROMPT_FILE.fullmatch, _texts_in([module]))
    names = [name for name in dict.fromkeys([*prompts, *data]) if name not in written]
    # The folder may be named apart, as in Path("data") / "words.txt".
    folders = [text for text in dict.fromkeys(running) if re.fullmatch(r"[\w./-]+", text)]
    return names + [f"{folder}/{name}" for folder in folders for name in names if name in data]


def _code_that_runs(module: ast.Module, used: set[str], is_a_script: bool) -> list[ast.stmt]:
    """A judge may share its module with tests or a main(), which name the cases and the results."""
    defining = [statement for statement in module.body if _names_defined(statement)]
    running = [
        statement
        for statement in module.body
        if statement not in defining and (is_a_script or not _is_for_scripts(statement))
    ]
    found = list(running)
    while True:
        used.update(_name_of(node) for statement in found for node in ast.walk(statement))
        found = [one for one in defining if one not in running and used & _names_defined(one)]
        if not found:
            return running
        running += found


def _is_for_scripts(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.If) and "__main__" in ast.unparse(statement.test)


def _names_defined(node: ast.AST) -> set[str]:
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        return {node.name}
    if isinstance(node, ast.Assign | ast.AnnAssign):
        targets = node.targets if isinstance(node, ast.Assign) else [node.target]
        return {_name_of(part) for target in targets for part in ast.walk(target)} - {""}
    return set()


def _written_by(module: ast.Module) -> set[str]:
    """The texts in each call that writes, be it through a helper that is given the file's name."""
    assignments = [one for one in module.body if isinstance(one, ast.Assign | ast.AnnAssign)]
    constants = _variables_in(assignments, {})
    calls = []
    for statement in module.body:
        variables = _variables_in(ast.walk(statement), constants)
        for node in ast.walk(statement):
            if isinstance(node, ast.Call):
                calls.append((node, _texts_behind(node, variables), statement))
    helpers: set[str] = set()
    for call, texts, statement in calls:
        if _writes(call) and not any("." in text for text in texts):
            helpers |= _names_defined(statement)
    written: set[str] = set()
    for call, texts, _ in calls:
        if _writes(call) or _name_of(call.func) in helpers:
            written.update(texts)
    return written


def _variables_in(nodes: Iterable[ast.AST], outer: Variables) -> Variables:
    found = dict(outer)
    for node in nodes:
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            holds_content = re.search(r"\b(read|load)", ast.unparse(node.value))
            texts = [] if holds_content else _texts_behind(node.value, found)
            found |= dict.fromkeys(_names_defined(node), texts)
    return found


def _texts_behind(node: ast.AST, variables: Variables) -> list[str]:
    names = map(_name_of, ast.walk(node))
    return [*_texts_in([node]), *(text for name in names for text in variables.get(name, []))]


def _writes(call: ast.Call) -> bool:
    arguments = [*call.args, *(keyword.value for keyword in call.keywords)]
    texts = [str(one.value) for one in arguments if isinstance(one, ast.Constant)]
    has_a_mode = any(map(MODE_FOR_WRITING.fullmatch, texts))
    is_a_move = ast.unparse(call.func) == "os.replace"
    return has_a_mode or is_a_move or bool(WRITING.fullmatch(_name_of(call.func)))


def _name_of(node: ast.AST) -> str:
    """The name of a variable or an attribute, or else nothing."""
    if isinstance(node, ast.Attribute):
        return node.attr
    return node.id if isinstance(node, ast.Name) else ""


def _texts_in(trees: Iterable[ast.AST]) -> list[str]:
    nodes = (node for tree in trees for node in ast.walk(tree))
    constants = (node.value for node in nodes if isinstance(node, ast.Constant))
    return [value for value in constants if isinstance(value, str) and len(value) < LONGEST_NAME]
