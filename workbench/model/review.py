"""A review: what a rater found on reading one output. It needs no rubric."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from workbench.model.errors import WorkbenchError
from workbench.model.judgment import class_key
from workbench.model.label import Label, Source
from workbench.model.names import composed

WHOLE_CASE = 0  # in place of the number of a turn
LONGEST_MODE = 64
FINE = ("fine", "ok", "okay", "good", "none", "gut", "keine", "in ordnung")


def says_fine(text: str) -> bool:
    """Whether a text only says that nothing went wrong."""
    return class_key(text).strip(".!") in FINE


def mode_name(typed: str) -> str:
    """The name of a failure mode, as it is stored."""
    name = " ".join(composed(typed).split())
    if not 0 < len(name) <= LONGEST_MODE or "|" in name:
        raise WorkbenchError(
            f"A failure mode's name has 1 to {LONGEST_MODE} characters, and no |. "
            "Longer text belongs in a note."
        )
    return name


@dataclass(slots=True)
class Note:
    """What a rater wrote about a case or one of its turns, and the modes that it is sorted into."""

    turn: int = WHOLE_CASE
    text: str = ""
    modes: list[str] = field(default_factory=list)

    @property
    def is_unsorted(self) -> bool:
        return not self.modes and not says_fine(self.text)

    @property
    def worded(self) -> str:
        """The text, with the turn that it is about."""
        return f"turn {self.turn}: {self.text}" if self.turn else self.text

    def join(self, modes: Iterable[str]) -> None:
        self.modes = list(dict.fromkeys([*self.modes, *modes]))

    def leave(self, mode: str) -> None:
        self.modes = [name for name in self.modes if name != mode]


@dataclass(slots=True)
class Review:
    """One rater's notes on one output. Without any, they found it fine."""

    rater: str
    notes: list[Note] = field(default_factory=list)  # at most one for each turn
    created: str = ""
    # A mark for each change, oldest first. It tells an import which of two copies is the later.
    edits: list[str] = field(default_factory=list)

    def note_on(self, turn: int) -> Note:
        """The note on this turn. An empty one is added if there is none."""
        for note in self.notes:
            if note.turn == turn:
                return note
        self.notes.append(Note(turn))
        return self.notes[-1]


@dataclass
class CaseReviews:
    """What a file tells of the reviews of one case."""

    reviews: list[Review] = field(default_factory=list)
    descriptions: dict[str, str] = field(default_factory=dict)  # of the modes that they name
    outputs: str = ""  # the hash of those that the case was drawn from
    drawn: list[Source] = field(default_factory=list)


def modes_in(reviews: Iterable[Review]) -> list[str]:
    """The failure modes that any of these reviews names, each once."""
    named = (mode for review in reviews for note in review.notes for mode in note.modes)
    return list(dict.fromkeys(named))


def in_sight(reviews: Iterable[Review], history: Iterable[Label]) -> list[Review]:
    """The reviews of a case, less those that would give away a label which is held out."""
    hidden = {label.rater for label in history if label.held_out}
    return [review for review in reviews if review.rater not in hidden]
