"""The most that a call of a model can cost, and the limit on its reply that makes it so."""

import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from math import floor

from workbench.judging.budget import Budget, Charge, Quote
from workbench.judging.completions import Problem
from workbench.judging.prices import (
    CHARACTERS_A_TOKEN,
    GUESSED_REPLY_TOKENS,
    assumed_price,
    cost,
)
from workbench.model.config import Service
from workbench.model.judgment import Error, Reply

REPLY_TOKENS = 8192  # reserved for a reply with its reasoning, unless the user has set a limit
FEWEST_TOKENS = 16  # the lowest limit that servers take
SIZE = re.compile(r"too (large|high)|at most|less than|between|range|exceed|<=", re.IGNORECASE)
SMALL_CAP = 3  # calls at their most. Under that, too much of the cap would stay unspent
TEMPLATE_TOKENS = 100  # what a server puts round the messages


@dataclass
class Meter:
    """What one model's calls take from a budget."""

    service: Service
    budget: Budget
    usual_reply: int = 0  # the tokens of this model's replies to earlier commands
    longest_reply: int = 0
    most_added: int = TEMPLATE_TOKENS  # prompt tokens, beyond what was sent
    keeps_to_limits: bool | None = None  # None until a reply has shown it

    def cost(self, prompt_tokens: float, reply_tokens: float, batched: bool = False) -> float:
        price = assumed_price(self.service, prompt_tokens)
        return cost(price, prompt_tokens, reply_tokens, batched)

    def most(self, size: int, reply_tokens: int, batched: bool = False) -> float:
        """`size` is the request's in bytes. No tokenizer makes more tokens than that."""
        choices = self.service.parameters.get("n")
        times = choices if isinstance(choices, int) else 1
        return self.cost(size + self.most_added, times * reply_tokens, batched)

    def quote(self, size: int, reply_tokens: int) -> Quote:
        """For a request of this many bytes, whose reply is meant to have at most so many tokens."""
        if self.keeps_to_limits is False or not self.budget.is_capped:
            reply_tokens = max(reply_tokens, self.longest_reply)
        guessed = min(reply_tokens, max(GUESSED_REPLY_TOKENS, self.longest_reply))
        return Quote(self.most(size, reply_tokens), self.cost(size / CHARACTERS_A_TOKEN, guessed))

    def room_for_a_reply(self, at_least: int) -> int:
        """A limit that the replies so far would have stayed under."""
        limit = at_least
        while limit <= max(1.25 * self.usual_reply, self.longest_reply):
            limit *= 2
        return limit

    def guess(self, size: int, reply: Reply) -> float:
        """The cost of a reply whose tokens the server did not count."""
        written = max(GUESSED_REPLY_TOKENS, len(reply.text) / CHARACTERS_A_TOKEN)
        return self.cost(size / CHARACTERS_A_TOKEN, written, reply.batched)

    def cost_of(self, reply: Reply) -> float | None:
        """None if the server did not count."""
        if reply.prompt_tokens is None or reply.completion_tokens is None:
            return None
        return self.cost(reply.prompt_tokens, reply.completion_tokens, reply.batched)

    @property
    def sets_limits(self) -> bool:
        return self.budget.is_capped and self.most(1, 1) > 0


class Allowance:
    """How long the reply to one request may be. Under a cap, the server is told."""

    def __init__(self, meter: Meter) -> None:
        self.meter, self.budget = meter, meter.budget
        self.limit: int | None = None  # to be sent with this attempt
        self._wanted = meter.room_for_a_reply(REPLY_TOKENS)
        self._fewest = FEWEST_TOKENS
        self._beyond_the_model: int | None = None  # a limit that was refused as too high
        self._charge, self._size = Charge(0), 0

    @asynccontextmanager
    async def paying(self, size: int, own_limit: int | None) -> AsyncIterator[None]:
        """Reserve for one attempt. One that brings no count, as after a timeout, costs it all."""
        meter, self._size, self.limit = self.meter, size, None
        tokens = own_limit or self._beyond_the_model or self._wanted
        if meter.sets_limits and not (own_limit or self._beyond_the_model):
            self.limit = tokens = await self._affordable()
        async with self.budget.reserving(partial(meter.quote, size, tokens)) as self._charge:
            try:
                yield
            except Problem as problem:
                if not problem.may_be_billed:
                    self._charge.dollars = 0
                raise

    async def _affordable(self) -> int:
        """The limit for the reply. It is lower than wanted only if the cap leaves no more."""
        meter, budget = self.meter, self.budget
        most = meter.most(self._size, self._wanted)
        is_small = budget.limit < SMALL_CAP * most
        # A reply of a few tokens shows whether the server can be trusted with the last cents.
        while budget.is_busy and is_small and (meter.keeps_to_limits is None or most > budget.left):
            await budget.next_settlement()
        if is_small and meter.keeps_to_limits is None:
            return self._fewest
        prompt = meter.most(self._size, 0)
        a_token = meter.most(self._size, 1) - prompt
        if not (is_small and meter.keeps_to_limits and a_token):
            return self._wanted
        tokens = floor((budget.left - prompt) / a_token) - 1
        # A reply that is sure to be cut short is not worth paying for.
        return min(max(tokens, self._fewest, meter.usual_reply + 1), self._wanted)

    def settle(self, reply: Reply, own_limit: int | None) -> None:
        """Charge what the reply really cost, and learn from it."""
        meter, tokens = self.meter, reply.completion_tokens or 0
        real = meter.cost_of(reply)
        if real is not None:
            self._charge.dollars = real
        elif not self.budget.is_capped:
            self._charge.dollars = meter.guess(self._size, reply)
        meter.longest_reply = max(meter.longest_reply, tokens)
        meter.most_added = max(meter.most_added, (reply.prompt_tokens or 0) - self._size)
        limit = self.limit or own_limit
        if limit and tokens > limit:
            meter.keeps_to_limits = False
        elif self._cut(reply) and meter.keeps_to_limits is None:
            meter.keeps_to_limits = True

    def _cut(self, reply: Reply) -> bool:
        return was_cut_at(self.limit, reply)

    def raise_for(self, reply: Reply) -> bool:
        """Allow more if our limit cut this reply short: a cap must not change a result."""
        if not (self.limit and self._cut(reply)):
            return False
        if self.limit == self._wanted:
            self._wanted *= 2
        self._fewest = min(self._wanted, 2 * self.limit)
        return True

    def lift_for(self, problem: Problem) -> bool:
        """Send no limit if the model cannot write as much anyway. That much stays reserved."""
        if not (self.limit and is_too_high(self.limit, problem)):
            return False
        self._beyond_the_model = self.limit
        return True


def is_too_high(limit: int, problem: Problem) -> bool:
    """Whether a rejection may be of the limit's size. Some servers add it to the prompt's."""
    if problem.cause == Error.PROMPT_TOO_LONG:
        return True
    said = problem.own_message
    speaks_of_size = re.search(r"(?i)max\w*tokens", said) and SIZE.search(said)
    is_high = limit > 2 * GUESSED_REPLY_TOKENS
    return problem.cause == "rejected" and is_high and bool(speaks_of_size or str(limit) in said)


def was_cut_at(limit: int | None, reply: Reply) -> bool:
    """Whether a reply ended at this limit, and not at a lower one of the server's own."""
    if not limit or reply.error != Error.CUT_OFF:
        return False
    return reply.completion_tokens is None or reply.completion_tokens > 0.75 * limit
