"""What of a case and its judgment may go on to a judge, an export or a report."""

import re
from dataclasses import replace

from workbench.judging.secrets import redact_all
from workbench.model.case import Case
from workbench.model.judgment import Error, Judgment, is_app_error

CRASH = re.compile(r"^(the check crashed: (?!AssertionError)\w+): .*", re.DOTALL)


def without_secrets(case: Case) -> Case:
    """The case, redacted. If that changes it, a note keeps checks from passing it unseen."""
    clean = redact_all(case)
    if clean == case:
        return case
    clean.details.setdefault("redacted", {})
    clean.known_as(case)
    return clean


def shareable(judgment: Judgment) -> Judgment:
    """The judgment without what the user's code printed as it failed, which may be anything."""
    if is_app_error(judgment.error) or judgment.error == Error.CRASH:
        judgment = replace(judgment, reason="")
    if checks := judgment.details.get("checks"):
        judgment = replace(judgment, details=judgment.details.copy())
        judgment.details["checks"] = without_crashes(checks)
    return judgment


def without_crashes(checks: dict[str, str]) -> dict[str, str]:
    """Of a check that crashed, only the kind of exception. An assertion's words are its reason."""
    return {name: CRASH.sub(r"\1", why) for name, why in checks.items()}
