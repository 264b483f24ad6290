"""`workbench run`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from workbench.cli.options import cost_options, endpoint_options, force_option
from workbench.cli.output import Outcome, forecast_outcome
from workbench.cli.progress import progress_line
from workbench.cli.root import command
from workbench.model.errors import WorkbenchError
from workbench.views.reading_options import reading_options

if TYPE_CHECKING:
    from workbench.model.config import AppConfig
    from workbench.workflows.project import Project
    from workbench.workflows.runs.spending import Confirm

FILE = click.Path(path_type=Path, dir_okay=False)


@command("run")
@click.argument("source", metavar="FILE|RUN")
@click.option(
    "--rubric",
    metavar="NAME|PATH",
    multiple=True,
    help="For cases that name none. Default: key-statement. Repeat it to name those of a mixed "
    "file whose Python checks may run.",
)
@click.option(
    "--judge",
    metavar="J",
    help="fake, fake:fair, openai:MODEL, py:MODULE:FUNCTION, cmd:COMMAND, or a name from workbench.toml. "
    "Default: the RUN's own, or else fake.",
)
@click.option(
    "--app",
    metavar="A",
    help="fake, openai:MODEL, py:MODULE:FUNCTION, cmd:COMMAND, a URL, or a name.",
)
@click.option("--run", "name", metavar="NAME", help="The new run's name.")
@click.option(
    "--against", metavar="RUN", help="Pair the outputs, as A, with those of this other run, as B."
)
@endpoint_options
@click.option(
    "--app-base-url", metavar="URL", help="The server of an openai: app. Default: --base-url."
)
@click.option(
    "--app-key-env", metavar="VAR", help="The environment variable that holds the app's key."
)
@click.option(
    "--app-version", metavar="V", help="Stored with the outputs. Default: a hash of the app's code."
)
@click.option(
    "--app-model",
    metavar="M",
    help="The model inside the app. A change expires a frozen calibration.",
)
@click.option("--fresh", is_flag=True, help="Ask the judge anew instead of reusing stored replies.")
@click.option(
    "--same-question",
    is_flag=True,
    help="Labels that were given under another rubric, or under none, answer this one too.",
)
@cost_options
@click.option("--batch", is_flag=True, help="Send the requests through the Batch API.")
@click.option(
    "--no-wait", is_flag=True, help="With --batch: send, and collect with the same command later."
)
@click.option(
    "--batch-out", type=FILE, help="Write the requests as a batch file, for an offline engine."
)
@click.option(
    "--batch-in", type=FILE, multiple=True, help="Read that engine's results. Repeatable."
)
@force_option
@reading_options
def run(
    project: Project,
    source: str,
    dry_run: bool,
    max_cost: float | None,
    confirm: Confirm | None,
    force: bool,
    batch: bool,
    no_wait: bool,
    batch_out: Path | None,
    batch_in: tuple[Path, ...],
    **options: Any,
) -> Outcome:
    """Judge a file of cases, or an earlier run again.

    With --app, the app gives the outputs first. The same command resumes a run that was stopped.
    A run that ends mostly in errors exits 4, and `workbench run RUN` asks again for those.
    """
    from workbench.views.runs import summary_view
    from workbench.workflows.runs import run as running
    from workbench.workflows.runs.spending import Spending

    if batch + bool(batch_out) + bool(batch_in) > 1 or (no_wait and not batch):
        raise WorkbenchError(
            "Use one of --batch, --batch-out and --batch-in; --no-wait goes with --batch."
        )
    options["app"], progress = _app(project, source, options), progress_line().saying("Judging")
    if dry_run:
        forecast = running.dry_run(project, source, batched=batch or bool(batch_out), **options)
        return forecast_outcome(forecast)
    spending = Spending(project, max_cost, confirm=confirm)
    if not (batch or batch_in or batch_out):
        summary = running.carry_out(running.order(project, source, **options), spending, progress)
        return Outcome(summary, summary_view(summary), summary.exit_code)
    from workbench.workflows.runs import batch as batching

    if batch_out:
        summary = batching.write_requests(project, source, batch_out, spending, force, **options)
    elif batch_in:
        summary = batching.read_result_files(project, source, batch_in, spending, **options)
    else:
        summary = batching.run_batch(
            project, source, spending, wait=not no_wait, progress=progress, **options
        )
    return Outcome(summary, summary_view(summary), summary.exit_code)


def _app(project: Project, source: str, options: dict[str, Any]) -> AppConfig | None:
    from workbench.workflows.runs.run import own_judge

    own = {name: options.pop(f"app_{name}") for name in ("base_url", "key_env", "version", "model")}
    if not options["app"]:
        if given := [name.replace("_", "-") for name, value in own.items() if value]:
            raise WorkbenchError(f"--app-{given[0]} describes an app. Name one with --app.")
        return None
    if options["app"].startswith("openai:") and not own["base_url"]:
        own["base_url"] = options["base_url"]
        # --key-env is the key of the judge's server, which workbench.toml or the run may put somewhere else.
        judge = options["judge"] or own_judge(project, project.find_run(source))
        config = project.judge_config(judge, base_url=options["base_url"], price=options["price"])
        if config.base_url == own["base_url"]:
            own["key_env"] = own["key_env"] or options["key_env"]
            own["price"] = config.price if config.use == options["app"] else None
    return project.app_config(
        options["app"], concurrency=options["concurrency"], timeout=options["timeout"], **own
    )
