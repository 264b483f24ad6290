"""workbench.lock: the calibrations that a project has frozen."""

from datetime import date, datetime
from typing import Literal

from workbench.model.config import Bar, JudgeConfig
from workbench.model.strict import Strict


class Frozen(Strict):
    """One rubric version with one judge, and the evidence that they cleared the bar."""

    version: str
    criterion: str | None = None  # if it was frozen alone
    date: date
    max_age_days: float | None = None
    judge: str
    judge_key: str
    models: list[str] = []
    sent: list[str] = []
    app_model: str | None = None
    labels: int
    labels_from_file: int = 0  # nothing shows that these were blind, or did not shape the judge
    judges_tried: int = 1
    outputs: str | None = None  # a hash of those that the sample was drawn from
    drift: datetime | None = None  # when a re-check found it, unless a later one found none
    confusion: list[list[int | float]]
    kappa: tuple[float, float, float]  # value, low, high
    bar: Bar
    judge_config: JudgeConfig | None = None
    verdicts: dict[
        str, str
    ] = {}  # for a re-check: the fingerprints of the answers that got each verdict


class Lock(Strict):
    format: Literal[1, 2] = 2
    rubrics: dict[str, Frozen] = {}


def lock_name(rubric: str, criterion: str | None) -> str:
    """The name under which a rubric, or one of its criteria, stands in the lock."""
    return f"{rubric}/{criterion}" if criterion else rubric


def rubric_of(name: str, frozen: Frozen) -> str:
    """The rubric that an entry of the lock belongs to."""
    return name.removesuffix(f"/{frozen.criterion}") if frozen.criterion else name
