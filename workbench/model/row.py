"""What one row of a file holds."""

from typing import NamedTuple

from workbench.model.case import Case
from workbench.model.judgment import Judgment
from workbench.model.label import Label, Provenance
from workbench.model.review import CaseReviews


class Row(NamedTuple):
    line: int
    has_id: bool  # whether the file gave the case's id
    case: Case
    judgment: Judgment | None
    labels: list[Label]
    provenance: Provenance | None
    reviews: CaseReviews | None
