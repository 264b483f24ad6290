"""A hash of a callable with all that it refers to, by which a notebook's judge is known again."""

import ast
import dis
import inspect
import re
import sys
import sysconfig
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import is_dataclass
from datetime import date, timedelta
from enum import Enum
from functools import cached_property, partial
from hashlib import sha256
from numbers import Number
from pathlib import Path
from string import Template
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

from workbench.judging.scripts import INSTALLED, hash_of
from workbench.judging.secret_signs import MAY_BE_A_SECRET

MOST_VALUES = 200_000
SCALARS = (type(None), str, bytes, Number, Enum, date, timedelta, range)
# Code that uses one of these may depend on something that is in no variable.
OUTSIDE = {"open", "read_text", "read_bytes", "environ", "getenv", "globals", "eval", "exec"}
# These libraries only compute. Any other may read a file, a database or a server.
SELF_CONTAINED = re.compile(
    "abc|ast|asyncio|bisect|builtins|collections|contextlib|copy|dataclasses|decimal|difflib|enum"
    "|fakes|fractions|functools|hashlib|heapq|html|itertools|json|logging|math|operator|pydantic"
    "|random|re|reprlib|statistics|string|textwrap|thread|threading|time|types|typing|unicodedata"
    "|workbench"
)
STANDARD_LIBRARY = sysconfig.get_path("stdlib")


class Fingerprint(NamedTuple):
    text: str
    unseen: str | None  # something that it uses, and that could change without the hash changing


def fingerprint(function: Any) -> Fingerprint:
    walk = Walk()
    try:
        walk.add(function)
    except RecursionError:
        walk.unseen = "deeply nested data"
    return Fingerprint(walk.hasher.hexdigest()[:8], walk.unseen)


def _is_the_users(module_name: str | None) -> bool:
    module = sys.modules.get(module_name or "")
    if module is None or module_name == "__main__":
        return True
    file = getattr(module, "__file__", None) or next(iter(getattr(module, "__path__", ())), None)
    if not file or str(module_name).partition(".")[0] in ("workbench", "fakes"):
        return False
    return INSTALLED.isdisjoint(Path(file).parts) and not file.startswith(STANDARD_LIBRARY)


def _codes(code: CodeType) -> Iterator[CodeType]:
    """A function's code, and that of the functions inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


def _attributes_of(container: Any) -> list[tuple[str, Any]]:
    """Those of a dict or list of the user's own kind. Some dicts are their own attributes."""
    attributes = getattr(container, "__dict__", {})
    return [] if attributes is container else list(attributes.items())


class Walk:
    def __init__(self) -> None:
        self.hasher = sha256()
        self.unseen: str | None = None
        self._seen: dict[int, Any] = {}  # the values are kept, so that no id is used twice
        self._count = 0

    def _note(self, *words: object) -> None:
        self.hasher.update(repr(words).encode())

    def add(self, value: Any) -> None:
        self._count += 1
        # An enum, a named tuple or a dict of the user's own kind has methods too.
        if type(value).__module__ != "builtins" and _is_the_users(type(value).__module__):
            self.add(type(value))
        if self._count > MOST_VALUES:
            self.unseen = "more data than can be compared"
        elif isinstance(value, SCALARS):
            self._note(value)
        elif isinstance(value, tuple):
            self._add_all("tuple", value)
        elif id(value) in self._seen:
            self._note("again", list(self._seen).index(id(value)) if len(self._seen) < 999 else 0)
        else:
            self._seen[id(value)] = value
            self._add_object(value)

    def _add_all(self, kind: str, values: Any) -> None:
        self._note(kind, len(values))
        for value in list(values):
            self.add(value)

    def _note_library(self, module: str | None) -> None:
        library = str(module).partition(".")[0].lstrip("_")
        if not SELF_CONTAINED.fullmatch(library) and not _is_the_users(module):
            self.unseen = self.unseen or library

    def _add_object(self, value: Any) -> None:
        if isinstance(value, dict):
            self._add_all("dict", value.items())
            self.add((getattr(value, "default_factory", None), *_attributes_of(value)))
        elif isinstance(value, list | deque):
            self._add_all("list", [*value, *_attributes_of(value)])
        elif isinstance(value, set | frozenset):
            self._add_all("set", sorted(value, key=repr))
        elif isinstance(value, re.Pattern):
            self._note(value.pattern, value.flags)
        elif isinstance(value, FunctionType):
            self._add_function(value)
        elif isinstance(value, MethodType):
            self.add((value.__func__, value.__self__))
        elif isinstance(value, partial):
            self.add((value.func, value.args, value.keywords))
        elif isinstance(value, property):
            self.add(value.fget)
        elif isinstance(value, cached_property):
            self.add(value.func)
        elif isinstance(value, ModuleType):
            self._note_library(value.__name__)
            is_own = _is_the_users(value.__name__)
            self._note(value.__name__, is_own and hash_of([getattr(value, "__file__", "") or ""]))
        elif isinstance(value, type):
            self._add_class(value)
        else:
            self._add_instance(value)

    def _add_function(self, function: FunctionType) -> None:
        self._note(function.__name__)
        for cell in function.__closure__ or ():
            with suppress(ValueError):  # a cell that is still empty
                self.add(cell.cell_contents)
        if not _is_the_users(function.__globals__.get("__name__")):
            self._note(function.__module__)
            self._note_library(function.__globals__.get("__name__"))
            return
        self._add_code(function.__code__)
        self.add((function.__defaults__, function.__kwdefaults__, vars(function)))
        self._add_globals(function)

    def _add_code(self, code: CodeType) -> None:
        """By its source where there is one, since that is the same under every Python."""
        source = None
        if code.co_name != "<lambda>":  # several may share a line
            with suppress(OSError, TypeError, SyntaxError):
                source = inspect.getsource(code)
        self._note(source)
        for inner in _codes(code):
            constants = [one for one in inner.co_consts if not isinstance(one, CodeType)]
            if source is None:
                self._note(inner.co_code, inner.co_names)
                self.add(tuple(constants))
            if used := OUTSIDE.intersection(inner.co_names):
                self.unseen = min(used)

    def _add_globals(self, function: FunctionType) -> None:
        steps = [step for code in _codes(function.__code__) for step in dis.get_instructions(code)]
        attributes = sorted({name for code in _codes(function.__code__) for name in code.co_names})
        used = {s.argval for s in steps if s.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
        values = [function.__globals__[name] for name in sorted(used & function.__globals__.keys())]
        for name in sorted({step.argval for step in steps if step.opname == "IMPORT_NAME"}):
            self._add_import(name, attributes)
        for value in values:
            self._add_with_attributes(value, attributes, set())

    def _add_import(self, name: str, attributes: list[str]) -> None:
        """A module that is imported only when the function runs."""
        place = name.replace(".", "/")
        inner = [f"{place}/{module}.py" for module in ("__init__", *attributes)]
        files = [file for file in (f"{place}.py", *inner) if Path(file).is_file()]
        self._note(name, hash_of(files))
        if not files and not SELF_CONTAINED.fullmatch(name.partition(".")[0]):
            self.unseen = self.unseen or name
        for module in (name, *(f"{name}.{inner}" for inner in attributes)):
            if changed := files and changed_constants(sys.modules.get(module)):
                self.add(changed)

    def _add_with_attributes(self, value: Any, attributes: list[str], passed: set[str]) -> None:
        self.add(value)
        is_own = isinstance(value, ModuleType) and _is_the_users(value.__name__)
        if is_own and value.__name__ not in passed:
            passed.add(value.__name__)
            for name in attributes:
                self._add_with_attributes(vars(value).get(name), attributes, passed)

    def _add_class(self, kind: type) -> None:
        self._note(kind.__qualname__)
        if not _is_the_users(kind.__module__):
            self._note_library(kind.__module__)
            return
        for name, member in list(vars(kind).items()):
            is_written = not name.startswith(("__", "_abc")) or name == "__doc__"
            is_a_method = isinstance(member, FunctionType | staticmethod | classmethod)
            if is_a_method or (is_written and not inspect.ismemberdescriptor(member)):
                self.add((name, member))
        for name, field in getattr(kind, "__pydantic_fields__", {}).items():
            self._note(name, str(field))
            self.add(field.default_factory)
        self.add(kind.__bases__)

    def _add_instance(self, value: Any) -> None:
        kind = type(value)
        self.add(kind)
        state = dict(getattr(value, "__dict__", {}))
        is_plain = is_dataclass(value) or isinstance(value, SimpleNamespace | Template)
        if wrapped := inspect.getattr_static(value, "__wrapped__", None):
            self.add(getattr(value, "__wrapped__", wrapped))
        elif is_plain or _is_the_users(kind.__module__):
            slots = [name for base in kind.__mro__ for name in vars(base).get("__slots__", ())]
            self.add((state, [getattr(value, name, None) for name in slots if name[:2] != "__"]))
        elif inspect.isbuiltin(value) or inspect.ismethoddescriptor(value):
            self.add((getattr(value, "__qualname__", ""), getattr(value, "__self__", None)))
        elif kind.__module__ in ("dataclasses", "typing", "types"):
            self._note(kind.__name__)  # a mark or a type, as in a dataclass's own __init__
        else:
            # Of a library's object, such as a client, only the plain settings can be seen.
            self.unseen = f"a {kind.__name__}"
            self._note(str(value) if isinstance(value, Path) else None)
            for name, setting in state.items():
                is_public = not (name.startswith("_") or MAY_BE_A_SECRET.search(name))
                if is_public and isinstance(setting, SCALARS):
                    self._note(name, setting)


def is_as_in_its_file(function: Any) -> bool:
    """False for a function whose file was edited after it had been imported."""
    code = getattr(inspect.unwrap(function), "__code__", None)
    if code is None:
        return True
    try:
        written = compile(Path(code.co_filename).read_bytes(), "", "exec", dont_inherit=True)
    except (OSError, SyntaxError, ValueError):
        return False
    return code in _codes(written)


def changed_constants(module: ModuleType | None) -> dict[str, Any]:
    """The constants of a module that have another value by now than its file gives them."""
    try:
        tree = ast.parse(Path(str(getattr(module, "__file__", ""))).read_bytes())
    except (OSError, SyntaxError, ValueError):
        return {}
    names = (node for node in ast.walk(tree) if isinstance(node, ast.Name))
    assigned = Counter(name.id for name in names if isinstance(name.ctx, ast.Store))
    changed = {}
    for node in tree.body:
        match node:
            case ast.Assign([ast.Name(name)], ast.Constant(written)) | ast.AnnAssign(
                ast.Name(name), _, ast.Constant(written)
            ) if assigned[name] == 1:
                now = getattr(module, name, written)
                if not isinstance(now, SCALARS) or now != written:
                    changed[name] = now
    return changed
