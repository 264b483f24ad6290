"""A run: get outputs where an app is named, check them, judge them."""

from pathlib import Path
from typing import Unpack

from workbench.files.memory import Cases, Origin, origin_of
from workbench.judging.apps import ModelApp
from workbench.judging.functions import look_in, spec_of
from workbench.judging.judges import Judge, ModelJudge, make_judge
from workbench.judging.keys import read_key
from workbench.judging.prices import note_a_shared_server
from workbench.model.config import AppConfig, JudgeConfig
from workbench.model.errors import Incomplete, WorkbenchError
from workbench.model.run import Run
from workbench.workflows.options import (
    AppChoice,
    JudgeChoice,
    JudgeOptions,
    RubricChoice,
    RunOptions,
    is_given,
    spelled_out,
)
from workbench.workflows.project import Project
from workbench.workflows.reading import Progress, Reading
from workbench.workflows.runs.job import Job, RunIncomplete, app_from
from workbench.workflows.runs.prepare import Order
from workbench.workflows.runs.spending import Confirm, Forecast, Spending, or_forecast
from workbench.workflows.runs.summary import Summary


def judge_from(project: Project, judge: JudgeChoice, **options: Unpack[JudgeOptions]) -> Judge:
    config = project.judge_config(spec_of(judge) if callable(judge) else judge, **options)
    if config.use.startswith("py:"):
        look_in(project.folder)
    return make_judge(config)


def own_judge(project: Project, run: Run | None) -> str | JudgeConfig:
    """The judge where none is named: the run's own, as workbench.toml now has it, or else the fake."""
    if run and run.judge_name and run.judge_name in project.config.judges:
        return run.judge_name
    return (project.judge_config_of(run) if run else None) or "fake"


def stopped_app(run: Run | None) -> AppConfig | None:
    """The app that a stopped run is resumed with."""
    if run and run.status == "incomplete" and run.app_config:
        return AppConfig.model_validate_json(run.app_config)
    return None


def order(
    project: Project,
    source: Cases | Run,
    *,
    rubric: RubricChoice | None = None,
    judge: JudgeChoice | None = None,
    app: AppChoice | None = None,
    name: str | None = None,
    against: str | None = None,
    reading: Reading | None = None,
    fresh: bool = False,
    same_question: bool = False,
    **judge_options: Unpack[JudgeOptions],
) -> Order:
    """What a `run` asks for, with its judge, app and rubric found."""
    origin = _cases_or_run(project, source)
    earlier = origin if isinstance(origin, Run) else None
    if against and not earlier:
        raise WorkbenchError("--against pairs two runs. Import or run the file first.")
    if against and is_given(app):
        raise WorkbenchError("--against pairs outputs that exist, so it takes no --app.")
    judge = judge if is_given(judge) else own_judge(project, earlier)
    wish = Order(
        project, origin, judge_from(project, judge, **judge_options), name=name or None, fresh=fresh
    )
    if wish.judge.unseen:
        wish.fresh = True
        wish.notes.append(
            f"No stored reply is used: the judge uses {wish.judge.unseen}, which may have changed. "
            'Pass version="1" to say that it is the same for as long as that is.'
        )
    wish.judge_name = judge if isinstance(judge, str) and judge in project.config.judges else None
    app = spec_of(app) if callable(app) else app
    if not (app or against) and (app := stopped_app(earlier)):
        wish.only_resumes = True
    if app:
        wish.app = app_from(project, project.app_config(app) if isinstance(app, str) else app)
        note_a_shared_server(wish.judge.config, wish.app.config)
    rubrics = [rubric] if isinstance(rubric, str | Path) else rubric or []
    wish.named = [project.rubric(name) for name in rubrics if name]
    wish.against = project.run(against) if against else None
    wish.reading = reading or Reading()
    wish.same_question = same_question
    return wish


def _cases_or_run(project: Project, source: Cases | Run) -> Origin | Run:
    if isinstance(source, Run):
        return project.run(source)
    origin = origin_of(source)
    is_a_name = isinstance(origin, Path) and not origin.is_file()
    return project.run(str(source)) if is_a_name else origin


def require_keys(wish: Order, offline: bool = False) -> None:
    """A missing key should leave no run behind, and one that was pasted in place of its name must not be stored."""
    if wish.judge.config.key_env:
        read_key(wish.judge.config.key_env)
    if isinstance(wish.judge, ModelJudge) and not offline:
        wish.judge.endpoint.key()
    if isinstance(wish.app, ModelApp):
        wish.app.endpoint.key()


@or_forecast
@spelled_out
def run(
    project: Project,
    source: Cases | Run,
    *,
    max_cost: float | None = None,
    dry_run: bool = False,
    confirm: Confirm | None = None,
    progress: Progress | None = None,
    **options: Unpack[RunOptions],
) -> Summary:
    """Judge a file, rows, a data frame or a run. The same call resumes an unfinished run."""
    spending = Spending(project, max_cost, dry_run, confirm)
    if dry_run:
        spending.end_at(_forecast(project, source, False, options))
    wish = order(project, source, **options)
    return carry_out(wish, spending, progress)


def carry_out(wish: Order, spending: Spending, progress: Progress | None = None) -> Summary:
    require_keys(wish)
    spending.require_prices(wish.judge, wish.app)
    job = Job(wish, spending, progress)
    with job.alone():
        try:
            spending.admit(job.forecast, wish.judge, wish.app)
        except Incomplete as stop:
            raise RunIncomplete(str(stop), job.summary()) from None
        job.judge_open_cases(wish.judge)
    return job.finish()


@spelled_out
def dry_run(
    project: Project, source: Cases | Run, *, batched: bool = False, **options: Unpack[RunOptions]
) -> Forecast:
    """What `run` would ask and cost. It calls nothing and stores nothing."""
    return _forecast(project, source, batched, options)


def _forecast(
    project: Project, source: Cases | Run, batched: bool, options: RunOptions
) -> Forecast:
    with project.rehearsal() as home:
        return Job(order(home, source, **options), Spending(home)).forecast(batched)
