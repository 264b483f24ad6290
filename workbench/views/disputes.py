"""The list of disputes, each with the judge's reason and the label's note."""

from collections.abc import Iterator

from workbench.views.blocks import Block, Heading, Para, Span, Table
from workbench.views.words import counted, shortened, verdict
from workbench.workflows.labels.disputes import Dispute

LONGEST_REASON = 600


def disputes_view(disputes: list[Dispute], most: int) -> Iterator[Block]:
    if not disputes:
        yield Para("No label differs from a verdict. Disputes appear once cases are labelled.")
        return
    still_open = sum(not dispute.settled for dispute in disputes)
    yield Para(
        f"{counted(still_open, 'open dispute')}, and {len(disputes) - still_open:,} settled."
    )
    for dispute in disputes[:most]:
        yield Heading(dispute.case, " · ".join(filter(None, (dispute.kind, dispute.criterion))))
        yield sides(dispute)
    if len(disputes) > most:
        yield Para(f"And {len(disputes) - most:,} more.", "dim")


def sides(dispute: Dispute) -> Table:
    """What the label says, what the judge says, and the cause if it has been given."""
    said = [
        ("Label", verdict(dispute.label), dispute.label_note),
        ("Judge", verdict(dispute.verdict), dispute.reason),
    ]
    if dispute.cause:
        said.append(("Cause", Span(dispute.cause, "accent"), dispute.note))
    rows = [(Span(who, "dim"), word, shortened(why, LONGEST_REASON)) for who, word, why in said]
    return Table((), rows)
