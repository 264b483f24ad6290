"""A model proposes failure modes for the notes that are in none. Nothing changes unasked."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Unpack

from workbench.judging.grouping import GroupingForm, GroupReader, Proposal, Proposals
from workbench.judging.prompt import Request
from workbench.judging.replies import Reading
from workbench.judging.secrets import redact, remember_secrets
from workbench.model.errors import Incomplete
from workbench.model.printable import Printable
from workbench.model.review import LONGEST_MODE
from workbench.model.run import Run
from workbench.store import reviews
from workbench.store.database import transaction
from workbench.workflows.labels.reviews import Noted, NoteShelf, Reviews
from workbench.workflows.labels.sorting import ModeNames, sort_notes
from workbench.workflows.labels.viewer import Viewer
from workbench.workflows.options import JudgeChoice, JudgeOptions, spelled_out
from workbench.workflows.project import Project
from workbench.workflows.reading import Progress
from workbench.workflows.runs.engine import Engine
from workbench.workflows.runs.run import judge_from
from workbench.workflows.runs.spending import Confirm, Spending, forecast_each, or_forecast

MOST_NOTES = 200
LONGEST_NOTE = 300


@dataclass
class Group:
    name: str
    description: str
    cases: list[str]
    notes: list[str]
    _noted: list[Noted] = field(repr=False)


@dataclass
class Suggestions(Printable):
    run: str
    judge: str
    notes: int  # that the judge was given
    left_over: int  # notes that were too many for one call
    calls: int
    groups: list[Group]  # the largest first


@or_forecast
@spelled_out
def suggest_modes(
    project: Project,
    run: str | Run | None = None,
    *,
    judge: JudgeChoice = "fake",
    max_cost: float | None = None,
    dry_run: bool = False,
    confirm: Confirm | None = None,
    progress: Progress | None = None,
    viewer: Viewer | None = None,
    **judge_options: Unpack[JudgeOptions],
) -> Suggestions:
    """Ask a model for groups of the unsorted notes. `accept_groups` makes modes of them.

    The model gets the notes and the names of the modes, and no case.
    """
    run = project.run(run)
    viewer = viewer or Viewer(project, run, keeps_seals=False)
    unsorted = NoteShelf(viewer).hand_out(Reviews(project, run).unsorted)
    notes = unsorted[:MOST_NOTES]
    spending = Spending(project, max_cost, dry_run, confirm)
    asked = judge_from(project, judge, **judge_options)
    engine = Engine(project, asked, run.id, "modes", budget=spending.budget)
    remember_secrets(project.folder, *run.key_variables)
    form, readings = GroupingForm(), list[Reading | None]()
    lines = [" ".join(redact(noted.note.text).split())[:LONGEST_NOTE] for noted in notes]
    requests = [form.about(lines, map(redact, ModeNames(project)))] if notes else []

    async def ask(engine: Engine, request: Request) -> None:
        readings.append(await engine.reading(request, GroupReader(form)))

    spending.admit(lambda: forecast_each(project, engine, requests, ask), asked)
    with engine.alone():
        engine.each(requests, partial(ask, engine), progress, len(requests))
    groups = _groups(readings[-1], notes) if readings else []
    left_over = len(unsorted) - len(notes)
    return Suggestions(run.name, asked.name, len(notes), left_over, engine.calls, groups)


def _groups(reading: Reading | None, notes: list[Noted]) -> list[Group]:
    assert reading
    if reading.error:
        raise Incomplete(f"The judge proposed no groups ({reading.error}): {reading.reason}")
    proposals = Proposals.model_validate_json(reading.reason).groups
    groups = [_group(proposal, notes) for proposal in proposals]
    usable = [group for group in groups if group.name and group.notes]
    return sorted(usable, key=lambda group: -len(group.notes))


def _group(proposal: Proposal, notes: list[Noted]) -> Group:
    """A model may make up numbers, and names that no mode can have."""
    numbers = sorted(number for number in set(proposal.notes) if 1 <= number <= len(notes))
    members = [notes[number - 1] for number in numbers]
    return Group(
        name=" ".join(proposal.name.replace("|", "/").split())[:LONGEST_MODE].strip(),
        description=" ".join(proposal.description.split()),
        cases=[noted.case_id for noted in members],
        notes=[noted.note.text for noted in members],
        _noted=members,
    )


def accept_groups(project: Project, groups: Iterable[Group]) -> None:
    """Sort each group's notes into the mode of its name. A mode keeps the description it has."""
    with transaction(project.db):
        for group in groups:
            sort_notes(project, group._noted, into=group.name)
            mode = ModeNames(project).spelled(group.name)
            if mode not in reviews.descriptions(project.db):
                reviews.describe(project.db, mode, group.description)
