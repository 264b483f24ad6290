"""What one rule of the gate found."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice
from typing import Literal

from workbench.judging.secrets import redact
from workbench.judging.sharing import shareable
from workbench.model.judgment import Judgment
from workbench.store import cases
from workbench.workflows.project import Project

Status = Literal["incomplete", "undecided", "failed", "passed", "skipped"]

MOST_NAMED = 50
LONGEST_TEXT = 300


@dataclass
class NamedCase:
    case: str
    input: str
    reason: str
    row: int


@dataclass
class Finding:
    rule: str
    status: Status
    message: str
    cases: list[NamedCase] = field(default_factory=list)  # the first of those that are to blame
    more_cases: int = 0

    def naming(self, home: Project, rows: Iterable[int]) -> "Finding":
        rows = list(rows)
        for case, judgment in cases.some(home.db, islice(rows, MOST_NAMED)):
            asked, why = _short(case.question or ""), _short(_why(judgment))
            self.cases.append(NamedCase(redact(case.id), asked, why, case.row))
        self.more_cases = len(rows) - len(self.cases)
        return self


def _why(judgment: Judgment | None) -> str:
    if not judgment:
        return ""
    judgment = shareable(judgment)
    failed = [f"{name}: {why}." for name, why in judgment.details.get("checks", {}).items() if why]
    return " ".join([*failed, judgment.error or judgment.reason])


def _short(text: str) -> str:
    text = " ".join(redact(text).split())
    return text if len(text) <= LONGEST_TEXT else f"{text[:LONGEST_TEXT]} …"


def some(ids: list[str]) -> str:
    named = redact(", ".join(ids[:5]))
    return f"{named} and {len(ids) - 5:,} more" if len(ids) > 5 else named
