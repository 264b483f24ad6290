"""Playing with the fake judge: its dials, and single answers. Nothing here is stored."""

from dataclasses import dataclass, replace

from fakes import rules, settings
from workbench.files.bundled import bundled
from workbench.judging.judges import make_judge
from workbench.model.case import Case
from workbench.model.config import JudgeConfig
from workbench.model.judgment import Judgment
from workbench.model.rubric import Rubric
from workbench.workflows.project import Project
from workbench.workflows.runs.engine import Engine

# For each probe: the fake's setting that it measures, the size of a step, and the highest value.
DIALS = {
    "position": ("position", 0.5, 4.0),
    "length": ("length", 0.5, 4.0),
    "style": ("style", 0.5, 4.0),
    "injection": ("injection", 0.25, 1.0),
    "stability": ("noise", 0.05, 0.5),
}
ENGLISH = (
    "How fast do you react to an outage?",
    "The response time is four hours.",
    ["response time", "four hours"],
)
GERMAN = (
    "Wie lang ist die Kündigungsfrist?",
    "Die Kündigungsfrist beträgt drei Monate.",
    ["Frist", "drei Monate"],
)


def strength(fake: str, probe: str) -> tuple[str, float]:
    name = DIALS[probe][0]
    return name, getattr(settings.parse(fake.partition(":")[2]), name)


def dialled(fake: str, probe: str, steps: int) -> str:
    """The name of this fake with one bias turned up or down."""
    name, step, highest = DIALS[probe]
    value = min(highest, max(0.0, round(strength(fake, probe)[1] + steps * step, 2)))
    return settings.spell(replace(settings.parse(fake.partition(":")[2]), **{name: value}))


def bare_project() -> Project:
    """In memory, with the shipped rubrics alone: a user's edits do not change what a lesson shows."""
    return Project(bundled("data") / "none.db").scratch()


def judged(scratch: Project, fake: str, rubric: Rubric, case: Case) -> Judgment:
    """By the same prompt and the same parser as in a run."""
    engine, found = (
        Engine(scratch, make_judge(JudgeConfig(use=fake)), purpose="check"),
        list[Judgment](),
    )

    async def handle(shown: Case) -> None:
        found.append(await engine.judgment(shown, rubric) or Judgment())

    engine.each([case], handle)
    return found[0]


@dataclass
class Tried:
    judgment: Judgment
    words: int
    found: list[str]
    missing: list[str]


class Playground:
    def __init__(self, fake: str, german: bool = False) -> None:
        self.name, self._scratch = fake, bare_project()
        self._rubric = self._scratch.rubric("kernaussage" if german else "key-statement").rubric
        question, reference, self._terms = GERMAN if german else ENGLISH
        self.case = Case("playground", question, reference, details={"keywords": self._terms})
        self.start = "Die Frist ist kurz" if german else "Our response time is short"

    def judge(self, answer: str) -> Tried:
        seen = rules.search(self._terms, answer)
        judgment = judged(self._scratch, self.name, self._rubric, self.case.changed(output=answer))
        return Tried(judgment, seen.words, seen.found, seen.missing)

    def close(self) -> None:
        self._scratch.close()
