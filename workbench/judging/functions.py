"""The user's functions by name: loading one, and telling one version of it from another."""

import importlib
import os
import sys
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from workbench.judging.fingerprint import (
    Fingerprint,
    changed_constants,
    fingerprint,
    is_as_in_its_file,
)
from workbench.judging.scripts import hash_of, scripts
from workbench.judging.secrets import redact
from workbench.model.digest import digest
from workbench.model.errors import WorkbenchError

Function = Callable[..., Any]

MARK = "#"  # in the name of a callable that no other process can import, before its fingerprint

_in_memory: dict[str, Function] = {}
# For each module and function, the hash of its files when it was imported.
_loaded_versions: defaultdict[str, dict[str, str]] = defaultdict(dict)
_first_states: dict[tuple[str, str, str], str] = {}  # of each function and version of its files
_states_before: dict[str, str] = {}  # for the state in which a run left a function, that before it


def spec_of(function: Function) -> str:
    """The name under which a run stores a callable, so that it can be called again."""
    named = getattr(function, "func", function)
    module = str(getattr(named, "__module__", None) or "__main__")
    name = getattr(named, "__name__", type(named).__name__)
    is_at_the_top = getattr(sys.modules.get(module), name, None) is function
    state = _state_of(function).text
    if is_at_the_top and module != "__main__" and _file_of(module) and is_as_in_its_file(function):
        # Its files tell all of it, until this process changes something that it refers to.
        files = hash_of([_file_of(module)])
        if _first_states.setdefault((module, name, files), state) == state:
            return f"py:{module}:{name}"
    target = f"{name}{MARK}{state}"
    _in_memory[target] = function
    return f"py:{target}"


def look_in(folder: Path) -> None:
    """Let a project's own modules be found, also where its folder is not the current one."""
    if (place := os.path.abspath(folder)) not in (*sys.path, os.getcwd()):
        sys.path.append(place)


@cache
def load_function(target: str) -> Function:
    """`target` is MODULE:FUNCTION, with the module in the current folder or installed."""
    if target in _in_memory:
        return _in_memory[target]
    if MARK in target:
        raise WorkbenchError(
            f"py:{target} was a function in a notebook or script, and cannot be imported. "
            "Pass it again there, or name another judge or app."
        )
    module, _, name = target.rpartition(":")
    if not module or not name:
        raise WorkbenchError(
            f"'{target}' names no function. Write MODULE:FUNCTION, as in my_app:answer."
        )
    if os.getcwd() not in sys.path:
        sys.path.insert(0, os.getcwd())
    importlib.invalidate_caches()
    module = _module_of(target)
    try:
        function = getattr(importlib.import_module(module), name)
        _loaded_versions[module].setdefault(name, hash_of([_file_of(module)], name))
    except (Exception, SystemExit) as error:
        raise WorkbenchError(
            redact(f"Cannot load {target}: {type(error).__name__}: {error}")
        ) from None
    if not callable(function):
        raise WorkbenchError(f"{target} is not a function.")
    return function  # type: ignore[no-any-return]


def _module_of(target: str) -> str:
    return target.rpartition(":")[0].removesuffix(".py").replace("\\", "/").replace("/", ".")


def _file_of(module: str) -> str:
    return getattr(sys.modules.get(module), "__file__", None) or ""


def current_function(target: str) -> Function:
    """The function as it now stands: a notebook, or the screens, outlive an edit."""
    load_function.cache_clear()
    module = _module_of(target)
    loaded = _loaded_versions[module].items()
    has_changed = any(then != hash_of([_file_of(module)], name) for name, then in loaded)
    if module != "__main__" and has_changed:
        del _loaded_versions[module]
        stale = scripts([_file_of(module)])
        for name in list(sys.modules):
            if name != "__main__" and Path(os.path.abspath(_file_of(name))) in stale:
                del sys.modules[name]
    return load_function(target)


def _state_of(function: Function) -> Fingerprint:
    now = fingerprint(function)
    return now._replace(text=_states_before.get(now.text, now.text))


class Version:
    """A hash of a function's code and of what it refers to, so that an edit is a new version."""

    def __init__(self, target: str) -> None:
        self._function = function = load_function(target)
        self._state = _state_of(function)
        module = _module_of(target)
        if target in _in_memory or module == "__main__":
            self.text, self.unseen = self._state
            return
        files = _file_of(module), _file_of(getattr(function, "__module__", ""))
        self.text = hash_of(files, function=target.rpartition(":")[2])
        self.unseen = None
        if constants := changed_constants(sys.modules.get(module)):
            self.text = digest(self.text, fingerprint(constants).text, length=8)

    def note_own_changes(self) -> None:
        """What a function does to its own state, as to a cache or a counter, is no edit."""
        _states_before.setdefault(fingerprint(self._function).text, self._state.text)
