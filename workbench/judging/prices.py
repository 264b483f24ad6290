"""What calls cost, at the list prices of the endpoint that is called."""

import os
import re
from functools import cache
from math import ceil
from urllib.parse import urlsplit

from workbench.model.config import Service

Price = tuple[float, float]  # dollars for a million tokens, in and out

OPENAI_URL = "https://api.openai.com/v1"
FREE: Price = (0.0, 0.0)
TYPICAL: Price = (3.0, 15.0)  # of a large hosted model
CHARACTERS_A_TOKEN = 4
GUESSED_REPLY_TOKENS = 100
BATCH_SHARE = 0.5


def usual_url() -> str:
    return (os.environ.get("OPENAI_BASE_URL") or OPENAI_URL).rstrip("/")


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    return host in ("localhost", "::1", "0.0.0.0") or bool(re.fullmatch(r"127(\.\d+){3}", host))


def price_of(service: Service, prompt_tokens: float = 1) -> Price | None:
    """None if it is unknown. A model's name does not tell, since each host has its own prices."""
    scheme, _, model = service.use.partition(":")
    if scheme == "fake":
        return FREE
    if service.price or scheme != "openai":
        return service.price
    url = service.base_url or usual_url()
    return None if is_loopback(url) else _list_price(model, url, ceil(prompt_tokens / 1000) or 1)


def note_a_shared_server(priced: Service, other: Service) -> None:
    """A local server that bills for one model, as a proxy does, bills for the other too."""
    if priced.base_url == other.base_url and priced.use.startswith("openai:"):
        other._is_billed = any(priced.price or FREE)


def assumed_price(service: Service, prompt_tokens: float = 1) -> Price:
    """The price by which to tell when to ask. An unknown one is no reason not to."""
    if price := price_of(service, prompt_tokens):
        return price
    scheme, _, model = service.use.partition(":")
    is_local = is_loopback(service.base_url or usual_url()) and not service._is_billed
    if scheme != "openai" or is_local:
        return FREE
    return _list_price(model.rpartition("/")[2], None, 1) or TYPICAL


@cache
def _list_price(model: str, url: str | None, thousands_in: int) -> Price | None:
    """Without a URL, it is the price of the model's maker. Long prompts may have a higher one."""
    from genai_prices import Usage, calc_price

    usage = Usage(input_tokens=1000 * thousands_in, output_tokens=1000)
    try:
        price = calc_price(usage, model, provider_api_url=url)
    except LookupError:
        return None
    return float(price.input_price) * 1000 / thousands_in, float(price.output_price) * 1000


def cost(price: Price, prompt_tokens: float, reply_tokens: float, batched: bool = False) -> float:
    dollars = (prompt_tokens * price[0] + reply_tokens * price[1]) / 1e6
    return dollars * BATCH_SHARE if batched else dollars
