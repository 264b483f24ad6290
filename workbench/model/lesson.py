"""A lesson, as a trainer writes it. `$name` in its texts stands for a fact that the step's lab has worked out."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from workbench.model.strict import Mistake, Strict


class Step(Strict):
    text: str = ""
    lab: Literal["judge", "kappa", "paired", "demo", "labels"] | None = None
    given: dict[str, Any] = {}  # to the lab
    quotes: dict[str, str] = {}  # title -> text, shown as it is
    question: str = ""
    choices: tuple[str, ...] = ()
    answer: str = ""  # the right choice or number; with `fill`, one way to reach the goal
    tolerance: float = 0.011
    fill: tuple[str, ...] = ()  # what the student types goes to the lab under these names
    goal: dict[str, str] = {}  # the facts that it must then give
    label: tuple[str, ...] = ()  # ids of demo cases, which the student labels blind
    result: str = ""  # shown after each try
    explain: str = ""  # shown once the step is done

    @model_validator(mode="after")
    def _can_be_checked(self) -> Self:
        if self.question and not self.answer:
            raise Mistake("a question needs its answer", "question")
        if self.fill and not (self.lab and self.goal and self.question):
            raise Mistake("fill needs a lab, a question and a goal", "fill")
        return self


class Lesson(Strict):
    title: str
    summary: str = ""
    language: Literal["en", "de"] = "en"
    steps: tuple[Step, ...] = Field(min_length=1)
