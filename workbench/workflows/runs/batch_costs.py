"""Keeping batches within a budget. One that was sent cannot be stopped, so it is reserved whole."""

from collections.abc import Iterable

from workbench.judging.batch_files import Results, reply_in
from workbench.judging.budget import Budget
from workbench.judging.completions import Problem
from workbench.judging.judges import ModelJudge
from workbench.judging.metering import REPLY_TOKENS, Meter

FIRST_LIMIT = 2048  # on a reply's tokens. It is low, so that many requests fit under a cap


class BatchCosts:
    def __init__(self, judge: ModelJudge, budget: Budget, usual_reply: int) -> None:
        self._dialect, self._budget = judge.endpoint.dialect, budget
        self._meter = Meter(judge.config, budget, usual_reply)
        # The limit that was refused for each request. Without one, its reply is shorter than that.
        self._beyond_the_model: dict[str, int] = {}
        self._sizes: dict[str, int] = {}  # of each request that was taken
        self._most: dict[str, float] = {}  # and what it can cost
        self._charged: dict[str, float] = {}
        self.begin(is_known=False)

    def begin(self, is_known: bool) -> None:
        """Start to fill the next batches. `is_known` says that this judge has replied before."""
        # Without a cap, a first batch shows what replies cost before all the others are sent.
        self._is_bounded = self._budget.is_capped or not is_known
        self.taken, self._total = 0, 0.0
        self._too_dear: float | None = None

    @property
    def reply_tokens(self) -> int | None:
        """The limit to send with each request."""
        if not self._meter.sets_limits or self._dialect.own_limit or self._beyond_the_model:
            return None
        return self._meter.room_for_a_reply(FIRST_LIMIT)

    def allow_more_than(self, tokens: int) -> None:
        self._meter.longest_reply = max(self._meter.longest_reply, tokens)

    def lift_limit(self, keys: Iterable[str], refused: int | None) -> None:
        """Let these requests go next, in a batch of their own that has no limit."""
        self._beyond_the_model |= dict.fromkeys(keys, refused or 0)

    def take(self, key: str, size: int) -> bool:
        """Add a request of this many bytes, if the most that it can cost still fits."""
        if self._beyond_the_model and key not in self._beyond_the_model:
            return False
        tokens = self._dialect.own_limit or self.reply_tokens or self._beyond_the_model.get(key)
        tokens = max(tokens or REPLY_TOKENS, self._meter.longest_reply)
        most = self._meter.most(size, tokens, batched=True)
        fits = not most or self._total + most <= self._budget.left
        if self._is_bounded and not fits and (self.taken or self._budget.is_capped):
            self._too_dear = most
            return False
        self._sizes[key], self._most[key] = size, most
        self.taken += 1
        self._total += most
        return True

    def require_room(self) -> None:
        if self._too_dear and not self.taken:
            raise self._budget.refusal(self._too_dear)

    def charge(self, keys: Iterable[str]) -> None:
        """Count requests as paid, as they are sent."""
        for key in keys:
            self._charged[key] = self._most[key] if self._budget.is_capped else 0.0
            self._budget.spent += self._charged[key]
            self._beyond_the_model.pop(key, None)

    def settle(self, keys: Iterable[str], results: Results) -> None:
        """Put the real costs in their place. What an earlier command sent was in its budget."""
        for key in keys:
            real = self._cost_of(key, results[key]) if key in results else 0.0
            charged = self._charged.pop(key, None)
            if real is not None and charged is not None:
                self._budget.spent += real - charged

    def _cost_of(self, key: str, result: tuple[int, str]) -> float | None:
        """None if it may have been billed, and nothing says for how much."""
        try:
            reply = reply_in(result)
        except Problem as problem:
            return None if problem.status == 200 else 0.0
        self._meter.longest_reply = max(self._meter.longest_reply, reply.completion_tokens or 0)
        real = self._meter.cost_of(reply)
        if real is None and not self._budget.is_capped:
            return self._meter.guess(self._sizes.get(key, 0), reply)
        return real
