"""Writing notes and sorting them into failure modes, which can be renamed, merged and split."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

from workbench.model.case import AnswerKey
from workbench.model.clock import now
from workbench.model.errors import WorkbenchError
from workbench.model.judgment import class_key
from workbench.model.review import Review, mode_name
from workbench.store import reviews
from workbench.store.database import transaction
from workbench.workflows.labels.reviews import Noted
from workbench.workflows.project import Project


class ModeNames:
    """The project's failure modes, the commonest first. Case and underscores make no other mode."""

    def __init__(self, project: Project) -> None:
        self._by_key = {class_key(name): name for name in reviews.mode_names(project.db)}

    def __iter__(self) -> Iterator[str]:
        return iter(self._by_key.values())

    def spelled(self, typed: str) -> str:
        """The name as the project spells it. A new one stays as it was typed."""
        name = mode_name(typed)
        return self._by_key.setdefault(class_key(name), name)


def mode_among(known: Iterable[str], typed: str) -> str:
    """The one of these modes that was meant."""
    names = list(known)
    for name in names:
        if class_key(name) == class_key(typed):
            return name
    if not names:
        raise WorkbenchError("There is no failure mode yet. Find some with `workbench review`.")
    choice = get_close_matches(typed, names, n=5) or names[:8]
    raise WorkbenchError(f"There is no failure mode '{typed}'. Did you mean {', '.join(choice)}?")


@contextmanager
def editing(project: Project, key: AnswerKey, rater: str) -> Iterator[Review]:
    """Give a rater's review of an answer, or a new one, and store it as it is left."""
    with transaction(project.db):
        review = reviews.by_rater(project.db, key, rater) or Review(rater, created=now())
        yield review
        review.edits.append(now())
        reviews.save(project.db, key, review)


def sort_notes(
    project: Project, notes: Iterable[Noted], *, into: str | None = None, out_of: str | None = None
) -> None:
    """Put notes into a mode, take them out of one, or both, which splits a mode."""
    with transaction(project.db):
        joined = [] if into is None else [ModeNames(project).spelled(into)]
        for noted in notes:
            with editing(project, noted.key, noted.rater) as review:
                note = review.note_on(noted.note.turn)
                if noted.is_of_a_label:
                    note.text = note.text or noted.note.text
                if out_of:
                    note.leave(out_of)
                note.join(joined)


def rename_mode(project: Project, old: str, new: str) -> str:
    """Give a mode another name, in every run. With the name of another mode, the two are merged."""
    db = project.db
    with transaction(db):
        names = ModeNames(project)
        old = mode_among(names, old)
        is_respelled = class_key(new) == class_key(old)
        new = mode_name(new) if is_respelled else names.spelled(new)
        for key, stored, _ in reviews.with_mode(db, old):
            with editing(project, key, stored.rater) as review:
                for note in review.notes:
                    if old in note.modes:
                        note.leave(old)
                        note.join([new])
        described = reviews.descriptions(db)
        both = dict.fromkeys(described[name] for name in (new, old) if name in described)
        reviews.describe(db, old, "")
        reviews.describe(db, new, " ".join(both))
    return new


def describe_mode(project: Project, mode: str, description: str) -> None:
    """Say what goes wrong in a mode. A rubric that is drafted from it tells the judge."""
    with transaction(project.db):
        mode = mode_among(ModeNames(project), mode)
        reviews.describe(project.db, mode, " ".join(description.split()))
