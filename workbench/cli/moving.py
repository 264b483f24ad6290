"""The commands that move cases in and out."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

import workbench as api
from workbench.cli.options import force_option, run_argument
from workbench.cli.output import Outcome
from workbench.cli.progress import progress_line
from workbench.cli.root import command
from workbench.views.reading_options import encoding_option, reading_options, records_option

if TYPE_CHECKING:
    from workbench.workflows.project import Project
    from workbench.workflows.reading import Reading


@command("import")
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("--run", metavar="NAME", help="The run to make or add to. Default: the file's name.")
@click.option(
    "--rubric", metavar="NAME|PATH", help="The rubric that the labels and verdicts answer."
)
@click.option("--rater", metavar="NAME", help="Who gave the labels. Default: imported.")
@click.option("--judge", metavar="NAME", help="Who gave the recorded verdicts.")
@click.option(
    "--hold-out",
    type=float,
    default=0,
    metavar="SHARE",
    help="Hide this share of the labels until freeze.",
)
@reading_options
def import_files(
    project: Project,
    files: tuple[str, ...],
    rater: str | None,
    reading: Reading,
    **options: Any,
) -> Outcome:
    """Read cases, with any outputs, labels and verdicts.

    From CSV, TSV, JSON, JSONL, XLSX or Parquet: tables, traces, forms, and other tools' results.
    """
    from workbench.views.runs import summary_view

    reading = replace(reading, rater=rater)
    summary = api.import_files(
        project, *files, reading=reading, progress=progress_line().saying("Reading"), **options
    )
    return Outcome(summary, summary_view(summary))


@command("export")
@run_argument
@click.option("--out", required=True, metavar="FILE", help="A .jsonl or .csv file.")
@force_option
def export(project: Project, run: str | None, out: str, force: bool) -> Outcome:
    """Write a run and its labels to a file that import reads."""
    written = api.export(project, out, run, force=force)
    return Outcome(written, f"Wrote the {written.cases:,} cases of {written.run} to {written.out}.")


@command("sample")
@click.argument("log")
@click.option(
    "-n", type=click.IntRange(1), default=100, metavar="N", help="Rows to take. Default: 100."
)
@click.option("--seed", type=int, default=0, metavar="S", help="Default: 0.")
@click.option("--by", metavar="COLUMN", help="Spread evenly over this column's values.")
@click.option(
    "--by-day",
    is_flag=False,
    flag_value="auto",
    metavar="[COLUMN]",
    help="Spread evenly over days.",
)
@click.option("--sheet", metavar="NAME", help="The sheet of a workbook.")
@records_option
@encoding_option
@click.option("--out", metavar="FILE", help="A .jsonl or .csv file. Default: JSONL on stdout.")
@force_option
def sample(_: Project, log: str, **options: Any) -> Outcome:
    """Draw a seeded random sample from a log of any size."""
    from pydantic_core import to_json

    taken = api.sample(log, **options)
    if options["out"]:
        groups = f" from {len(taken.groups):,} groups" if taken.groups else ""
        return Outcome(
            taken,
            f"Wrote {len(taken.records):,} of {taken.read:,} rows{groups} to {options['out']}.",
        )
    rows = (
        to_json(record, ensure_ascii=True, inf_nan_mode="null").decode() for record in taken.records
    )
    return Outcome(taken, "\n".join(rows).replace("\x7f", r"\u007f"))
