"""Going through a lesson: each step is worked out, shown, answered and checked."""

import os
import re
from dataclasses import dataclass
from string import Template
from typing import Any, NamedTuple

from workbench.files import values
from workbench.files.bundled import bundled
from workbench.files.toml import parse, read_source
from workbench.model.errors import WorkbenchError
from workbench.model.judgment import PASS_FAIL
from workbench.model.lesson import Lesson, Step
from workbench.store import marks
from workbench.store.database import noting
from workbench.workflows.labels.viewer import Viewer
from workbench.workflows.project import Project
from workbench.workflows.teaching.labs import Facts, Labs

GERMAN_WORDS = {"yes": "ja", "no": "nein", "tie": "unentschieden"}
GERMAN_WORDS |= {"worse": "schlechter", "not worse": "nicht schlechter", "inconclusive": "unklar"}
FIGURES = re.compile(r"[\d.%()–… -]+")


class Named(NamedTuple):
    name: str  # the file's name up to its first dot, so that translations share it
    lesson: Lesson


def default_language() -> str:
    return (
        "de" if (os.environ.get("LC_ALL") or os.environ.get("LANG", "")).startswith("de") else "en"
    )


def lessons(project: Project, language: str) -> list[Named]:
    """The shipped ones, then those in the project's lessons folder. One that has no translation shows in both."""
    found: dict[str, Lesson] = {}
    for folder in (bundled("data") / "lessons", project.folder / "lessons"):
        for path in sorted(folder.glob("*.toml")):
            lesson, name = parse(Lesson, read_source(path), str(path)), path.name.partition(".")[0]
            if lesson.language == language or name not in found:
                found[name] = lesson
    return [Named(*item) for item in found.items()]


def done(project: Project, rater: str) -> set[str]:
    return marks.lessons_done(project.db, rater) if project.exists else set()


def _number(text: str) -> float | None:
    number = values.number(text.removesuffix("%").strip())
    return number / 100 if number and text.endswith("%") else number


def _with_german_figures(fact: str) -> str:
    return fact.replace(".", ",").replace("%", " %") if FIGURES.fullmatch(fact) else fact


@dataclass
class Feedback:
    right: bool | None  # None where the answer could not be understood
    result: str = ""
    solution: str = ""
    explanation: str = ""


class Attempt:
    def __init__(self, project: Project, named: Named, rater: str) -> None:
        self.project, self.rater, (self.name, self.lesson) = project, rater, named
        self._labs = Labs(self.lesson.language)
        # Each case that is to be labelled is a step of its own.
        self._steps = [
            (step, case_id) for step in self.lesson.steps for case_id in step.label or [""]
        ]
        self.length, self.number, self.asked, self.right = len(self._steps), -1, 0, 0
        self._next()

    @property
    def is_over(self) -> bool:
        return self.number >= self.length

    def _next(self) -> None:
        self.number += 1
        self.feedback: Feedback | None = None
        self.may_retry = self._is_answered = False
        if self.is_over:
            with noting(self.project.db):
                marks.finish_lesson(self.project.db, self.rater, self.name)
            return
        self.step, case_id = self._steps[self.number]
        self.case = self._labs.case(case_id) if case_id else None
        self.choices = PASS_FAIL if self.case else self.step.choices
        self._facts = self._worked_out(self.step, {})
        if (
            self.step.lab == "labels"
        ):  # it shows the verdicts of cases that the demo's queue holds too
            shown = [self._labs.case(case_id).text_key for case_id in self._labs.given_labels]
            Viewer(self.project, self._labs.run(self._labs.support), self.rater).record(shown)

    def _worked_out(self, step: Step, typed: dict[str, Any]) -> Facts:
        given = step.given | typed
        try:
            facts: Facts = (
                getattr(self._labs, step.lab)(**given)
                if step.lab and (typed or not step.fill)
                else {}
            )
        except (TypeError, AttributeError) as error:
            raise WorkbenchError(
                f"Lesson {self.name}: `given` does not fit the lab {step.lab}: {error}"
            ) from None
        if self.lesson.language == "de":
            facts = {name: GERMAN_WORDS.get(fact, fact) for name, fact in facts.items()}
        return {
            name: ", ".join(map(str, v)) if isinstance(v, list) else str(v)
            for name, v in given.items()
        } | facts

    def filled(self, text: str) -> str:
        facts = self._facts
        if self.lesson.language == "de":
            facts = {name: _with_german_figures(fact) for name, fact in facts.items()}
        return Template(text).safe_substitute(facts).strip("\n")

    @property
    def awaits_answer(self) -> bool:
        return bool(self.step.question or self.case) and not self._is_answered

    def answer(self, typed: str) -> None:
        """Or go on, where nothing is asked."""
        typed = typed.strip()
        if not self.awaits_answer:
            self._next()
        elif self.step.fill:
            self._try(typed)
        elif (said := self._understood(typed)) is None:
            self.feedback = Feedback(None)
        elif self.case:
            self._labs.given_labels[self.case.id] = said
            self._next()
        elif self.choices:
            self._settle(said == self.solution)
        else:
            number, wanted = float(said), _number(self.solution) or 0
            is_percent = wanted <= 1 < number
            self._settle(abs(number / (100 if is_percent else 1) - wanted) <= self.step.tolerance)

    @property
    def solution(self) -> str:
        return self.filled(self.step.answer)

    def _understood(self, typed: str) -> str | None:
        if not self.choices:
            return None if (number := _number(typed)) is None else str(number)
        numbered = {str(number): choice for number, choice in enumerate(self.choices, 1)}
        begun = [
            choice for choice in self.choices if typed and choice.lower().startswith(typed.lower())
        ]
        return numbered.get(typed) or (begun[0] if len(begun) == 1 else None)

    def _try(self, typed: str) -> None:
        """The student may try until the goal is reached, or ask for a solution with a question mark."""
        step, text = self.step, self.solution if typed == "?" else typed
        parts: list[Any] = [text]
        if step.lab in ("kappa", "paired"):
            parts = [
                int(part) if part.isdecimal() and len(part) < 7 else None
                for part in text.replace(",", " ").split()
            ]
        if not text or None in parts or len(parts) != len(step.fill):
            self.feedback, self.may_retry = Feedback(None), True
            return
        try:
            self._facts = self._worked_out(step, dict(zip(step.fill, parts, strict=True)))
        except WorkbenchError as error:
            self.feedback, self.may_retry = Feedback(False, str(error)), True
            return
        if typed == "?" or all(
            self._facts.get(name) == wanted for name, wanted in step.goal.items()
        ):
            self._settle(typed != "?")
        else:
            self.feedback, self.may_retry = Feedback(False, self.filled(step.result)), True

    def _settle(self, right: bool) -> None:
        self._is_answered, self.may_retry = True, False
        self.asked, self.right = self.asked + 1, self.right + right
        self.feedback = Feedback(
            right, self.filled(self.step.result), self.solution, self.filled(self.step.explain)
        )

    def close(self) -> None:
        self._labs.project.close()
