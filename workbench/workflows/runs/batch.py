"""A run through the Batch API, or through request and result files."""

import asyncio
import shutil
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Unpack

from workbench.files.replacing import note_as_written, refuse_to_replace
from workbench.files.text import lines, naming, open_text, writing
from workbench.judging.batch import ENDED, BatchLost, BatchService, QueueIsFull, failure_of
from workbench.judging.batch_files import Collected, RequestFiles, Terms, read_results
from workbench.judging.judges import ModelJudge
from workbench.model.errors import Incomplete, WorkbenchError
from workbench.model.run import Run
from workbench.model.waiting import waiting_for
from workbench.store import replies
from workbench.store.database import transaction
from workbench.workflows.options import RunOptions
from workbench.workflows.project import Project
from workbench.workflows.reading import Progress
from workbench.workflows.runs.batch_costs import BatchCosts
from workbench.workflows.runs.job import Job, RunIncomplete
from workbench.workflows.runs.loops import run_async
from workbench.workflows.runs.run import order, require_keys
from workbench.workflows.runs.spending import Spending, forecast_of
from workbench.workflows.runs.summary import Summary

TRIES = 3  # what failed or expired is sent again, this often in all
LONGEST_POLL = 60.0
REQUESTS = "file of requests"

Source = str | Path | Run


def _job(
    project: Project, source: Source, spending: Spending, options: RunOptions, offline: bool
) -> tuple[Job, ModelJudge]:
    wish = order(project, source, **options)
    if not isinstance(wish.judge, ModelJudge):
        raise WorkbenchError("A batch needs a model: name one with --judge openai:MODEL.")
    require_keys(wish, offline)
    spending.require_prices(None if offline else wish.judge, wish.app)
    job = Job(wish, spending)
    spending.require_prices(wish.app)  # it may be the run's own
    if spending.set_limit(None if offline else wish.judge, wish.app) and wish.app:
        spending.allow(job.forecast(batched=True, with_judge=not offline), wish.app)
    return job, wish.judge


def write_requests(
    project: Project,
    source: Source,
    path: Path,
    spending: Spending,
    force: bool = False,
    **options: Unpack[RunOptions],
) -> Summary:
    """Write what the run still needs as batch files. It is incomplete until they are answered."""
    if path.resolve() == project.path.resolve():
        raise WorkbenchError(f"That would overwrite the database {path}. Name another file.")
    refuse_to_replace(path, REQUESTS, force)
    job, judge = _job(project, source, spending, options, offline=True)
    with TemporaryDirectory() as folder:
        requests = RequestFiles(judge, Path(folder, path.name))
        job.judge_open_cases(requests)
        targets = {draft: path.with_name(draft.name) for draft in requests.files}
        for target in targets.values():
            refuse_to_replace(target, REQUESTS, force)
        for draft, target in targets.items():
            with draft.open(encoding="utf-8", newline="") as written, writing(target) as file:
                shutil.copyfileobj(written, file)
            note_as_written(target, REQUESTS)
    files = ", ".join(map(str, targets.values()))
    if files:
        job.wish.notes.append(f"Wrote {len(requests.keys):,} requests to {files}.")
    return job.finish(
        f"Have {files} answered, and give the results with --batch-in in place of --batch-out."
    )


def read_result_files(
    project: Project,
    source: Source,
    paths: Sequence[Path],
    spending: Spending,
    **options: Unpack[RunOptions],
) -> Summary:
    job, judge = _job(project, source, spending, options, offline=True)
    unused = []
    for path in paths:
        with naming(path), open_text(path) as file:
            collected = Collected(judge, dict(read_results(lines(file), str(path))))
        job.judge_open_cases(collected)
        if collected.stop:
            raise collected.stop
        if not collected.used and job.summary().pending:
            unused.append(f"{path} answers no open request. Were rubric, judge and URL the same?")
    job.wish.notes += unused
    missing = "Some results failed or are missing: --batch-out writes their requests again."
    return job.finish(" ".join([*unused, missing]))


def run_batch(
    project: Project,
    source: Source,
    spending: Spending,
    *,
    wait: bool = True,
    progress: Progress | None = None,
    **options: Unpack[RunOptions],
) -> Summary:
    """Send the open requests, wait, collect. What was sent is noted first, so stopping loses nothing."""
    job, judge = _job(project, source, spending, options, offline=False)
    batches = Batches(job, judge, progress)
    try:
        with job.alone(collects_batches=True):
            while replies.open_batches(project.db, job.run.id) or batches.send():
                batches.collect(wait)
    except RunIncomplete:
        raise
    except Incomplete as stop:
        raise RunIncomplete(str(stop), job.summary()) from None
    return job.finish("Some requests expired each time they were sent.")


class Batches:
    """As much is sent at once as the budget and the account's queue allow."""

    def __init__(self, job: Job, judge: ModelJudge, progress: Progress | None) -> None:
        self.job, self.judge, self.progress = job, judge, progress
        self.db, self.service = job.project.db, BatchService(judge)
        usual_reply = replies.tokens_to_allow(self.db, judge.key)
        self._costs = BatchCosts(judge, job.spending.budget, usual_reply)
        self._tries: Counter[str] = Counter()  # for each request's key
        self._sent: dict[str, tuple[list[str], Terms]] = {}  # by this command, for each file
        self._most_requests: int | None = None
        self._queue_is_full = False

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

    def _close(self, file_id: str) -> None:
        with transaction(self.db):
            replies.close_batch(self.db, file_id)

    def send(self) -> bool:
        """Send the next batches. False if there was nothing left to ask."""
        self._costs.begin(is_known=replies.mean_tokens(self.db, self.judge.key) is not None)
        with TemporaryDirectory() as folder:
            first = Path(folder, "requests.jsonl")
            requests = RequestFiles(self.judge, first, self._costs.reply_tokens, self._takes)
            self.job.judge_open_cases(requests)
            if self._queue_is_full and not self._most_requests:
                refused_size = min(map(len, requests.files.values()), default=1)
                self._most_requests = max(1, refused_size // 2)
                return self.send()
            forecast = forecast_of(self.job.project, requests, 0, batched=True)
            self._costs.require_room()
            if requests.files:
                self.job.spending.allow(forecast, self.judge)
            given_up = list(self.judge.endpoint.dialect.given_up)
            for path, keys in requests.files.items():
                tries = min(self._tries[key] for key in keys)
                terms = Terms(given_up, self._costs.reply_tokens, self._most_requests, tries)
                file_id = self._call(self.service.upload, path)
                self._note(file_id, None)
                self._sent[file_id] = keys, terms
                self._costs.charge(keys)
                self._create(file_id, keys, terms)
        return bool(requests.files)

    def _create(self, file_id: str, keys: list[str], terms: Terms) -> None:
        try:
            self._note(file_id, self._call(self.service.create, file_id, terms))
        except QueueIsFull:
            self._costs.settle(keys, {})
            self._close(file_id)
            if len(keys) == 1:
                raise
            self._most_requests = len(keys) // 2

    def _takes(self, key: str, size: int) -> bool:
        is_full = self._most_requests and self._costs.taken >= self._most_requests
        return self._tries[key] < TRIES and not is_full and self._costs.take(key, size)

    def collect(self, wait: bool) -> None:
        for file_id, batch_id in replies.open_batches(self.db, self.job.run.id):
            stop: WorkbenchError | None = None
            try:
                if batch_id := batch_id or self._call(self.service.find, file_id):
                    stop = self._read(self._call(self._ended, batch_id, wait), file_id)
            except BatchLost as lost:
                stop = lost
            self._close(file_id)
            if stop:
                raise stop

    def _read(self, batch: Any, file_id: str) -> WorkbenchError | None:
        """Store the batch's results. Gives the reason not to send another, if there is one."""
        results = self._call(self.service.results, batch)
        keys, terms = self._sent.get(file_id) or (list(results), Terms.of(batch.metadata or {}))
        self._costs.settle(keys, results)
        failure = failure_of(batch)
        self._most_requests = terms.most_requests
        if failure and "token_limit_exceeded" in failure.body:
            size = len(keys) or terms.most_requests
            if size != 1:
                self._queue_is_full = True
                self._most_requests = size // 2 if size else None  # else `send` finds the size
                return None
        for key in keys:  # an earlier command may have counted some
            self._tries[key] = max(self._tries[key], terms.tries or 0)
        last_tries = {key for key in keys if self._tries[key] + 1 >= TRIES}
        collected = Collected(self.judge, results, terms, last_tries)
        self.job.judge_open_cases(collected)
        self._tries.update(set(keys) - collected.adapted)
        if collected.was_cut_short:
            self._costs.allow_more_than(terms.reply_tokens or 0)
        self._costs.lift_limit(collected.beyond_the_model, terms.reply_tokens)
        if batch.status in ("failed", "cancelled"):
            cause = f": {failure.message.removesuffix('.')}" if failure else ""
            return Incomplete(f"Batch {batch.id} ended as {batch.status}{cause}.")
        return collected.stop

    async def _ended(self, batch_id: str, wait: bool) -> Any:
        pause = 0.25
        while (batch := await self.service.state(batch_id)).status not in ENDED:
            status = str(batch.status).replace("_", " ")
            if not wait:
                raise Incomplete(f"Batch {batch.id} is {status}.")
            waiting_for(f"batch {batch.id}, which is {status}")
            if self.progress and (counts := batch.request_counts):
                self.progress(counts.completed + counts.failed, counts.total)
            pause = min(LONGEST_POLL, pause * 1.5)
            await asyncio.sleep(pause)
        waiting_for("")
        return batch
