"""A run: cases x one app version x rubric versions x one judge."""

import json
from dataclasses import dataclass, field
from typing import Literal

from workbench.model.config import is_fake
from workbench.model.digest import digest
from workbench.model.judgment import VerdictKind

Status = Literal["unjudged", "recorded", "incomplete", "done"]

RECORDED = (
    "recorded"  # stands for the judge, and the rubric version, of verdicts that do not name theirs
)

# Starts the key of a judge that nobody named, and that is known only by the verdicts in one file.
ONE_FILE = "file-"
THRESHOLD = "threshold "  # starts the setting that says from which score recorded verdicts pass


def key_of_name(judge: str) -> str:
    """The key of a judge whose verdicts were recorded elsewhere, under this name."""
    return digest(judge, length=12)


def comparable_key(judge: str | None, judge_key: str | None) -> str | None:
    """Files of verdicts can be compared with each other if they call their judges the same."""
    if judge and judge_key and judge_key.startswith(ONE_FILE):
        return key_of_name(judge)
    return judge_key


@dataclass(frozen=True)
class RubricUse:
    """The version of a rubric that a run was judged under."""

    name: str
    version: str
    kind: VerdictKind
    low: float | None = None  # the ends of the scale, for scores
    high: float | None = None


@dataclass
class Run:
    id: int
    name: str
    status: Status
    created: str
    touched: str
    answers_run: int  # the run in which these outputs first stood
    demo: bool = False
    recipe: str | None = (
        None  # a hash of the command or imported file that made it, by which it is known again
    )
    judge: str | None = None
    judge_key: str | None = None  # a hash of the judge with its endpoint and settings
    judge_config: str | None = None  # as JSON, for runs judged in this project
    judge_name: str | None = None  # its name in workbench.toml, if it has one
    app: str | None = None
    app_version: str | None = None
    app_model: str | None = None
    app_config: str | None = None  # as JSON, so that a stopped run can be resumed by its name
    fresh: bool = False  # it reuses no reply of another run
    models: list[str] = field(default_factory=list)  # those that answered
    sent: list[str] = field(default_factory=list)
    rubrics: dict[str, RubricUse] = field(default_factory=dict)  # the one with most cases first
    outputs: dict[str, str] = field(default_factory=dict)  # for each rubric, a hash of its outputs
    answered: dict[str, int] = field(default_factory=dict)  # and how many those are
    made: dict[str, str] = field(default_factory=dict)  # and when this judge first judged them
    clustered_by: Literal["input", "text"] | None = None  # what some of its cases share

    @property
    def key_variables(self) -> list[str | None]:
        """The names of the variables that held the keys of its judge and app."""
        configs = filter(None, (self.judge_config, self.app_config))
        return [json.loads(config).get("key_env") for config in configs]

    @property
    def main_rubric(self) -> RubricUse:
        return next(iter(self.rubrics.values()))

    @property
    def kind(self) -> VerdictKind:
        """All rubrics of a run have the same classes, and the same of those fail."""
        return self.main_rubric.kind

    @property
    def is_pairs(self) -> bool:
        return any(use.kind.name == "pair" for use in self.rubrics.values())

    @property
    def simulated(self) -> bool:
        return is_fake(self.judge or "")
