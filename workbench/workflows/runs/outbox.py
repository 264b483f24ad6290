"""What the engine has made and not yet stored. It shares commits, and outwaits another writer."""

import asyncio
from time import monotonic
from typing import Any

from sqlite_utils import Database

from workbench.judging.replies import Reading
from workbench.model.case import Case
from workbench.model.judgment import Judgment, Reply
from workbench.model.waiting import Locked, impatient
from workbench.store import cases, judgments, replies, runs
from workbench.store.database import LOCK_SECONDS, transaction
from workbench.store.replies import Call

FREE_BATCH = 500  # what costs nothing to make again is committed in batches of this size
RETRY_SECONDS = 0.1


class Outbox:
    def __init__(self, db: Database, run_id: int, purpose: str) -> None:
        self._db, self._run_id, self._purpose = db, run_id, purpose
        self.calls: list[Call] = []
        self.outputs: list[Case] = []
        self.readings: dict[str, tuple[Reading, str]] = {}  # of those calls, by their keys
        self.models: set[str | None] = set()
        self.is_locked_out = False
        self._judgments: list[tuple[Any, ...]] = []
        self._sent: set[str | None] = set()
        self._models_stored = 0

    def note_origin(self, reply: Reply) -> None:
        self.models.add(reply.model)
        self._sent.add(reply.sent)

    def add_judgment(self, case: Case, judgment: Judgment, is_example: bool) -> None:
        row = judgments.to_row(judgment, is_example)
        self._judgments.append((case.row, self._run_id, case.rubric, *row))

    async def commit(self) -> None:
        """Replies that arrive in one instant share a commit, and no worker moves on before it."""
        await asyncio.sleep(0)
        while self.is_locked_out:  # another worker keeps trying for all
            await asyncio.sleep(RETRY_SECONDS)
        if not (self.calls or self.outputs or len(self._judgments) >= FREE_BATCH):
            return
        deadline = monotonic() + LOCK_SECONDS
        try:
            while not self.is_flushed_at_once():
                if monotonic() > deadline:
                    raise Locked
                self.is_locked_out = True
                await asyncio.sleep(RETRY_SECONDS)  # calls in flight go on meanwhile
        finally:
            self.is_locked_out = False

    def is_flushed_at_once(self) -> bool:
        try:
            with impatient():
                self.flush()
        except Locked:
            return False
        return True

    def flush(self) -> None:
        if not (self.calls or self._judgments or self.outputs):
            return
        with transaction(self._db, synced=False):
            replies.save(self._db, self._run_id or None, self._purpose, self.calls)
            for case in self.outputs:
                cases.save_output(self._db, case)
            judgments.save(self._db, self._judgments)
            if self._purpose == "run" and len(self.models) + len(self._sent) > self._models_stored:
                self._store_models()
        for waiting in (self.calls, self._judgments, self.outputs, self.readings):
            waiting.clear()

    def _store_models(self) -> None:
        run = runs.by_id(self._db, self._run_id)
        models = sorted(filter(None, {*run.models, *self.models}))
        sent = sorted(filter(None, {*run.sent, *self._sent}))
        runs.update(self._db, self._run_id, models=models, sent=sent)
        self._models_stored = len(self.models) + len(self._sent)
