"""A run through the Batch API, or through request and result files."""

import asyncio
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from workbench.files.text import lines, naming, open_text, refuse_to_replace
from workbench.judging.batch import (
    ENDED,
    BatchLost,
    BatchService,
    Collected,
    Collector,
    failure_message,
    given_up_in,
    read_results,
)
from workbench.judging.judges import ModelJudge
from workbench.model.errors import Incomplete, WorkbenchError
from workbench.model.run import Run
from workbench.store import replies
from workbench.store.database import transaction
from workbench.workflows.project import Project
from workbench.workflows.reading import Progress
from workbench.workflows.runs.engine import run_async
from workbench.workflows.runs.run import Job, RunIncomplete, forecast, order, require_keys
from workbench.workflows.runs.summary import Summary

ROUNDS = 3  # what failed or expired is sent again, this often in all
LONGEST_POLL = 60.0


def _job(
    project: Project, source: str | Path | Run, options: dict[str, Any], offline: bool
) -> tuple[Job, ModelJudge]:
    max_cost = options.pop("max_cost", None)
    wish = order(project, source, **options)
    if not isinstance(wish.judge, ModelJudge):
        raise WorkbenchError("A batch needs a model: name one with --judge openai:MODEL.")
    require_keys(wish, offline)
    return Job(wish, None, max_cost), wish.judge


def write_requests(
    project: Project, source: str | Path | Run, path: Path, **options: Any
) -> Summary:
    """Write what the run still needs as batch files. The run stays incomplete until their results are read."""
    project.check_output(path, ".jsonl")
    refuse_to_replace(path, unless='"method":"POST"', kind="file of requests")
    job, judge = _job(project, source, options, offline=True)
    with naming(path):
        job.judge_open_cases(collector := Collector(judge, path))
    files = ", ".join(map(str, collector.files))
    if collector.files:
        job.wish.notes.append(f"Wrote {len(collector.keys):,} requests to {files}.")
    return job.finish(
        f"Have {files} answered, and give the results with --batch-in in place of --batch-out."
    )


def read_result_files(
    project: Project, source: str | Path | Run, paths: Sequence[Path], **options: Any
) -> Summary:
    job, judge = _job(project, source, options, offline=True)
    unused = []
    for path in paths:
        with naming(path), open_text(path) as file:
            results = dict(read_results(lines(file), str(path)))
        job.judge_open_cases(
            collected := Collected(judge, results, last_round=False, given_up=None)
        )
        if collected.stop:
            raise collected.stop
        if not collected.used and job.summary().pending:
            unused.append(f"{path} answers no open request. Were rubric, judge and URL the same?")
    job.wish.notes += unused
    return job.finish(
        " ".join(
            [
                *unused,
                "Some results failed or are missing: --batch-out writes their requests again.",
            ]
        )
    )


def run_batch(
    project: Project,
    source: str | Path | Run,
    *,
    wait: bool = True,
    max_cost: float | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Summary:
    """Send the open requests, wait, collect. What was sent is noted first, so stopping loses nothing."""
    job, judge = _job(project, source, options | {"max_cost": max_cost}, offline=False)
    batches = Batches(job, judge, progress)
    try:
        with job.alone(collects_batches=True):
            for rounds_left in reversed(range(ROUNDS)):
                if not replies.open_batches(project.db, job.run.id) and not batches.send():
                    break
                batches.collect(wait, last_round=not rounds_left)
    except RunIncomplete:
        raise
    except Incomplete as stop:
        raise RunIncomplete(str(stop), job.summary()) from None
    return job.finish("Some requests expired each time they were sent.")


class Batches:
    def __init__(self, job: Job, judge: ModelJudge, progress: Progress | None) -> None:
        self.job, self.judge, self.progress = job, judge, progress
        self.db, self.service = job.project.db, BatchService(judge)

    def _call(self, method: Callable[..., Any], *arguments: Any) -> Any:
        async def call() -> Any:
            try:
                return await method(*arguments)
            finally:
                await self.judge.close()

        return run_async(call())

    def _note(self, file_id: str, batch_id: str | None) -> None:
        with transaction(self.db):
            replies.note_batch(self.db, self.job.run.id, file_id, batch_id)

    def send(self) -> bool:
        """False if there was nothing left to ask."""
        with TemporaryDirectory() as folder:
            self.job.judge_open_cases(
                collector := Collector(self.judge, Path(folder, "requests.jsonl"))
            )
            if self.job.max_cost is not None and collector.files:
                expected = (
                    forecast(collector, 0, batched=True).cost or 0.0
                )  # the engine has insisted on a price
                if expected > self.job.max_cost:
                    raise Incomplete(
                        f"The batch would cost about ${expected:.4g}, more than --max-cost leaves."
                    )
                self.job.max_cost -= expected
            for path in collector.files:
                self._note(file_id := self._call(self.service.upload, path), None)
                self._note(file_id, self._call(self.service.create, file_id))
        return bool(collector.files)

    def collect(self, wait: bool, last_round: bool) -> None:
        for file_id, batch_id in replies.open_batches(self.db, self.job.run.id):
            stop: WorkbenchError | None = None
            try:
                if batch_id := batch_id or self._call(self.service.find, file_id):
                    stop = self._read(self._call(self._ended, batch_id, wait), last_round)
            except BatchLost as lost:
                stop = lost
            self._close(file_id)
            if stop:
                raise stop

    def _read(self, batch: Any, last_round: bool) -> WorkbenchError | None:
        """Store the batch's results. Gives the reason not to send another, if there is one."""
        results = self._call(self.service.results, batch)
        self.job.judge_open_cases(
            collected := Collected(self.judge, results, last_round, given_up_in(batch))
        )
        if batch.status in ("failed", "cancelled"):
            cause = f": {failure_message(batch)}" if batch.errors else ""
            return Incomplete(f"Batch {batch.id} ended as {batch.status}{cause.removesuffix('.')}.")
        return collected.stop

    def _close(self, file_id: str) -> None:
        with transaction(self.db):
            replies.close_batch(self.db, file_id)

    async def _ended(self, batch_id: str, wait: bool) -> Any:
        pause = 0.25
        while (batch := await self.service.state(batch_id)).status not in ENDED:
            if not wait:
                raise Incomplete(f"Batch {batch.id} is {batch.status.replace('_', ' ')}.")
            if self.progress and (counts := batch.request_counts):
                self.progress(counts.completed + counts.failed, counts.total)
            await asyncio.sleep(pause := min(LONGEST_POLL, pause * 1.5))
        return batch
