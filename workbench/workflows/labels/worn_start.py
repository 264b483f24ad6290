"""Finding the start of a run's shuffle that rounds of labelling on earlier outputs have worn."""

from typing import NamedTuple

from sqlite_utils import Database

from workbench.model.run import Run
from workbench.store import cases, samples
from workbench.store.cases import Lot


class Worn(NamedTuple):
    lot: Lot
    was_drawn: bool  # from earlier outputs; a case that was added since was not


def worn_start(db: Database, run: Run, rubric: str) -> list[Worn]:
    """The start of the shuffle, as far as cases that were drawn before crowd it.

    Cases that were added since lie among them. Those belong to the stretch too, or the rest of
    the shuffle would hold too many of them. If all cases were drawn, no stretch stands out.
    """
    drawn = samples.drawn_from_earlier_outputs(db, run, rubric)
    if not drawn:
        return []
    # About twice their share of the run, so that a chance cluster does not count as a crowd.
    crowded = 1 - (1 - len(drawn) / run.answered[rubric]) ** 2
    stretch, passed = [], 0
    largest_excess, end = 0.0, 0
    for lot in cases.shuffled(db, run.id, rubric):
        stretch.append(Worn(lot, lot.row in drawn))
        passed += lot.row in drawn
        excess = passed - crowded * len(stretch)
        if excess > largest_excess:
            largest_excess, end = excess, len(stretch)
        if passed == len(drawn):
            break
    return stretch[:end]
