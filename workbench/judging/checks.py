"""Code checks. Each returns why the output fails it, or "" if it passes."""

import math
from collections.abc import Callable
from typing import Any

from pydantic_core import from_json

from workbench.judging.functions import Version, load_function
from workbench.judging.secrets import REDACTED, fit_to_store, redact
from workbench.model.case import Case
from workbench.model.check import Check
from workbench.model.conversation import is_by_the_app, said_in, tool_calls
from workbench.model.digest import digest
from workbench.model.errors import WorkbenchError
from workbench.model.json_text import as_text
from workbench.model.paths import MISSING, dig

REGEX_SECONDS = 1.0
CANNOT_TELL = "a secret was taken out of this answer. Ask the app again to check it"


class Failed(Exception):
    """The value that a check looks at is not there."""


def run_checks(checks: tuple[Check, ...], case: Case) -> dict[str, str]:
    """For each check by its name, why the case fails it."""
    return {check.name: _result_of(check, case) for check in checks}


def _result_of(check: Check, case: Case) -> str:
    """Where a secret was taken out of what the check looks at, only its earlier result counts."""
    if "redacted" in case.details and (check.function or REDACTED in as_text(case.judged_turns())):
        return case.details["redacted"].get(_key(check), CANNOT_TELL)
    return _run(check, case)


def check_before_redacting(checks: tuple[Check, ...], case: Case) -> dict[str, str]:
    """The results to keep with a case whose real answer is about to be lost."""
    return {_key(check): _run(check, case) for check in checks}


def _key(check: Check) -> str:
    settings = check.model_dump_json(exclude={"name"}, exclude_defaults=True)
    code = Version(check.function).text if check.function else ""
    return digest(settings, code, length=12)


def _run(check: Check, case: Case) -> str:
    try:
        why = CHECKS[check.type](check, case)
    except Failed as failed:
        why = str(failed)
    return why and fit_to_store(why)


def _start_of(value: Any) -> str:
    """It is redacted first, since half of a key is not found any more."""
    return repr(redact(as_text(value))[:60])


def _all_said(case: Case) -> list[str]:
    """The text of each of the app's turns that has any."""
    if not (case.is_chat("output") or case.details.get("whole_log")):
        return [case.output or ""]
    said = [said_in(turn) for turn in case.judged_turns() if is_by_the_app(turn)]
    return list(filter(None, said)) or [""]


def _text(case: Case) -> str:
    """What the user would read as the answer: of several messages, the last."""
    return _all_said(case)[-1]


def _parsed(case: Case) -> Any:
    try:
        return from_json(_text(case), allow_inf_nan=False)
    except ValueError as error:
        raise Failed(f"not valid JSON: {error}") from None


def _value(check: Check, case: Case) -> Any:
    if not check.field:
        return _text(case)
    if (value := dig(_parsed(case), check.field)) is MISSING:
        raise Failed(f"no field '{check.field}'")
    return value


def _outside(check: Check, number: float, unit: str = "") -> str:
    if check.min is not None and number < check.min:
        return f"{number:g}{unit} is under {check.min:g}"
    return (
        f"{number:g}{unit} is over {check.max:g}"
        if check.max is not None and number > check.max
        else ""
    )


def _json(check: Check, case: Case) -> str:
    _parsed(case)
    return ""


def _fields(check: Check, case: Case) -> str:
    document = _parsed(case)
    missing = [name for name in check.fields if dig(document, name) in (MISSING, None)]
    return f"no {', '.join(missing)}" if missing else ""


def _one_of(check: Check, case: Case) -> str:
    value = _value(check, case)
    if check.field:
        allowed = any(
            value == v and isinstance(value, bool) == isinstance(v, bool) for v in check.values
        )
    else:
        allowed = value.strip() in map(as_text, check.values)
    return "" if allowed else f"{_start_of(value)} is not one of the allowed values"


def _range(check: Check, case: Case) -> str:
    text = as_text(_value(check, case))
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    return (
        _outside(check, number) if math.isfinite(number) else f"{_start_of(text)} is not a number"
    )


def _length(check: Check, case: Case) -> str:
    value = _value(check, case)
    if isinstance(value, list):
        return _outside(check, len(value), " items")
    text = as_text(value)
    return _outside(check, len(text.split() if check.unit == "words" else text), f" {check.unit}")


def _presence(found: bool, wanted: bool, what: str) -> str:
    return "" if found == wanted else f"{what} is {'there' if found else 'missing'}"


def _searched(check: Check, case: Case) -> list[str]:
    """What must not be said is looked for in every turn and call. A log is searched whole."""
    if not check.field and check.negate:
        calls = (call for turn in case.judged_turns() for call in tool_calls(turn))
        return [*_all_said(case), *(arguments for _, arguments in calls)]
    if not check.field and case.details.get("whole_log"):
        return _all_said(case)
    return [as_text(_value(check, case))]


def _contains(check: Check, case: Case) -> str:
    found = any(check.text in text for text in _searched(check, case))
    return _presence(found, not check.negate, repr(check.text))


def _regex(check: Check, case: Case) -> str:
    import regex

    texts = _searched(check, case)
    try:
        found = any(regex.search(check.pattern, text, timeout=REGEX_SECONDS) for text in texts)
    except TimeoutError:
        raise WorkbenchError(
            f"Check '{check.name}' took over {REGEX_SECONDS:g} s on case {case.id}. "
            "Simplify its pattern: nested repeats such as (a+)+ can take for ever."
        ) from None
    return _presence(found, not check.negate, "the pattern")


def _tool(check: Check, case: Case) -> str:
    names = case.tools_called()
    called = check.tool in names if check.tool else bool(names)
    return _presence(called, check.type == "tool_called", f"a call of {check.tool or 'a tool'}")


def _python(check: Check, case: Case) -> str:
    function = load_function(check.function)
    try:
        result = function(case.details.get("metadata", {}) | case.as_record())
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # as from sys.exit or pytest.fail
        return f"the check crashed: {type(error).__name__}: {error}"
    passed, why = result if isinstance(result, tuple) and len(result) == 2 else (result, "")
    if passed not in (True, False):
        raise WorkbenchError(
            f"Check '{check.name}' returned {_start_of(result)}. "
            "Return True, False or (False, 'why')."
        )
    return "" if passed else str(why) or "returned False"


CHECKS: dict[str, Callable[[Check, Case], str]] = {
    "json": _json,
    "fields": _fields,
    "one_of": _one_of,
    "range": _range,
    "length": _length,
    "contains": _contains,
    "regex": _regex,
    "tool_called": _tool,
    "tool_not_called": _tool,
    "python": _python,
}
