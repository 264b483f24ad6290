"""What calls cost, at list prices."""

from dataclasses import dataclass
from functools import cache

from workbench.model.errors import Incomplete
from workbench.model.judgment import Reply

Price = tuple[float, float]  # dollars for a million tokens, in and out

CHARACTERS_A_TOKEN = 4
GUESSED_REPLY_TOKENS = 100
BATCH_SHARE = 0.5


@cache
def list_price(model: str) -> Price | None:
    from genai_prices import Usage, calc_price

    try:
        price = calc_price(Usage(input_tokens=1000, output_tokens=1000), model)
    except LookupError:
        return None
    return float(price.input_price) * 1000, float(price.output_price) * 1000


def cost(
    price: Price, prompt_tokens: float, completion_tokens: float, batched: bool = False
) -> float:
    return (
        (prompt_tokens * price[0] + completion_tokens * price[1])
        / 1e6
        * (BATCH_SHARE if batched else 1)
    )


def guess(price: Price, prompt_characters: int, batched: bool = False) -> float:
    return cost(price, prompt_characters / CHARACTERS_A_TOKEN, GUESSED_REPLY_TOKENS, batched)


@dataclass
class Budget:
    """Keeps one command under a cost. Calls in flight count at what the dearest so far would suggest."""

    limit: float
    spent: float = 0.0
    reserved: float = 0.0
    worst_overrun: float = 0.0  # real cost over guessed cost; 0 until a reply has come

    def fits(self, guessed: float) -> bool:
        if self.reserved and not self.worst_overrun:
            return False  # the first call goes alone, to learn what a call really costs
        return self.spent + (self.reserved + guessed) * (self.worst_overrun or 1) <= self.limit

    def settle(self, guessed: float, price: Price, reply: Reply | None) -> None:
        self.reserved = max(0.0, round(self.reserved - guessed, 12))
        real = guessed
        if reply and reply.prompt_tokens is not None:
            real = cost(price, reply.prompt_tokens, reply.completion_tokens or 0, reply.batched)
        self.spent += real
        self.worst_overrun = max(self.worst_overrun, real / guessed if guessed else 1)

    def reached(self) -> Incomplete:
        return Incomplete(
            f"Stopped at ${self.spent:.4g}: the next call could pass --max-cost ${self.limit:g}."
        )
