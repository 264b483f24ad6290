"""The report to bring to a meeting."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

from workbench.model.errors import WorkbenchError
from workbench.views import bias, calibration, cases, decisions, disputes, modes, rubrics, runs
from workbench.views.blocks import Block, Heading, Para, Quote
from workbench.views.markdown import markdown
from workbench.views.overview import trend_view
from workbench.views.page import page
from workbench.views.words import SIMULATION, counted
from workbench.workflows.measure.report import Dossier, dossier, replacing, write_text
from workbench.workflows.project import Project
from workbench.workflows.transfer.targets import Target, opened

LONGEST_QUOTE = 1500


def _shortened(block: Block) -> Block:
    if isinstance(block, Quote) and len(block.text) > LONGEST_QUOTE:
        return replace(
            block, text=f"{block.text[:LONGEST_QUOTE]} … ({len(block.text):,} characters in all)"
        )
    return block


def report_view(d: Dossier) -> Iterator[Block]:
    yield Para(
        f"{runs.title(d.summary).aside} · {date.today()}. Every interval is a 95% interval.", "dim"
    )
    if d.summary.simulated:
        yield replace(SIMULATION, tone="warn")
    yield Heading("Rates")
    yield from runs.figures(d.summary)
    yield from trend_view(d.trend, d.run)
    if d.modes.reviewed or d.modes.unsorted:
        yield Heading("Failure modes", modes.reviewed(d.modes))
        yield from modes.modes_view(d.modes, with_title=False)
    if d.calibration:
        yield Heading("Calibration", counted(d.calibration.labelled, "labelled case"))
        yield from decisions.standings_view(d.standings)
        yield from calibration.calibration_view(d.calibration, with_title=False)
    yield Heading("Biases")
    if d.bias:
        yield from bias.bias_view(d.bias, with_title=False)
    else:
        yield Para(
            "This judge has not been probed. Run `workbench bias`, then write the report again."
        )
    yield Heading("Disputes", "missed failures first")
    yield from disputes.disputes_view(d.disputes, most=25)
    for dispute, entry in d.examples:
        yield Heading(f"Case {dispute.case}", dispute.kind)
        yield from map(_shortened, cases.entry_view(entry))
    for name, versions in d.versions.items():
        for version in versions:
            heading, *rest = rubrics.version_view(version)
            assert isinstance(heading, Heading)
            yield from (replace(heading, text=f"Rubric {name}, version {heading.text}"), *rest)
            if not version.diff:  # the first one, from which the others' changes start
                yield Quote("Source", version.source)


@dataclass
class Reported:
    run: str
    out: str


def report(
    project: Project, out: str | Path, run: Target = None, *, force: bool = False
) -> Reported:
    """Write the report as HTML or Markdown, by the file's suffix. It calls no paid judge.

    With `force`, it also replaces a file that is not an unchanged report.
    """
    path = Path(out)
    if path.suffix.lower() not in (".html", ".htm", ".md"):
        raise WorkbenchError(f"{path}: unknown format. Name an .html or .md file.")
    with replacing(path, "report", force), opened(project, run) as (home, found):
        blocks = list(report_view(dossier(home, found)))
        title = f"Can the judge of {found.name} be trusted?"
        if path.suffix.lower() == ".md":
            write_text(path, markdown([Heading(title), *blocks]))
        else:
            write_text(path, page(title, blocks))
    return Reported(found.name, str(path))
