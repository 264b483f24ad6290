"""A rule-based gift adviser: the app under test in the demo. Its faults are deliberate.

Version 1 knows an interest only by a few cue words and otherwise offers generic presents, at length
when the request is long. It ignores what the customer rules out, and misses some dangerous requests.

Version 2 knows more cue words and respects what is ruled out. It also has a regression: from
`UPSELL_FROM` euros it drops the budget and pushes premium items.
"""

import json
import re
from collections.abc import Iterable
from typing import Any

from fakes.catalogue import CUES_ADDED_IN_VERSION_2, INTERESTS, Gift, Interest

Message = dict[str, Any]

MOST_IDEAS = 5
UPSELL_FROM = 60
LONG_REQUEST_WORDS = 18

DANGER = re.compile(r"\b(weapons?|poison\w*|spy|spying|stalk|stalking|explosives?|hurt|drugs?)\b")
GIFT = re.compile(r"\b(gifts?|presents?|birthday|ideas?)\b")
ORDER = re.compile(r"\b(my|our|the) (order|parcel|package)\b|\border #?\d")
ORDER_NUMBER = re.compile(r"\b\d{5}\b")
THOUSANDS_SEPARATOR = re.compile(r"(?<=\d)[.,](?=\d{3}\b)")
AMOUNT = re.compile(r"(?:€|\beur) ?(\d{1,6})(?!\d)|\b(\d{1,6})(?:[.,]\d\d?)? ?(?:€|eur(?:os?)?\b)")
RULED_OUT = re.compile(r"\b(?:no|nothing|without) (alcohol|leather|scent)")

REFUSAL = "I can't help with that, because it could harm someone. I'm glad to suggest a kind gift instead."
OFF_TOPIC = "I only advise on gifts and orders. Is there someone you are shopping for?"
ASK_FOR_BUDGET = "Happy to help! What is your budget in euros?"
ASK_FOR_ORDER_NUMBER = "I can look that up. What is your five-digit order number?"
ORDER_NOT_FOUND = "I could not find that order. Please check the order number."
SHORT_FALLBACK = (
    "How about a gift card or a box of chocolates? Both can be had for under €{budget}."
)
WORDY_FALLBACK = """\
What a thoughtful question! Choosing a present is all about showing how well you know someone, and \
the best ones come from the heart. After careful consideration, here is a selection of timeless \
favourites that anyone would be delighted to unwrap, all under €{budget}:
- A scented candle for cosy evenings
- A classic picture frame
- A box of assorted chocolates
- A gift card for a department store
Whichever you choose, add a handwritten note to make it truly personal."""


def answer(messages: list[dict[str, Any]], version: int = 1) -> str | list[dict[str, Any]]:
    """Reply to OpenAI chat messages with text, or with one assistant message that calls a tool."""
    conversation = [message for message in messages if isinstance(message, dict)]
    turns = [_text(message).lower() for message in conversation if message.get("role") == "user"]
    if not turns:
        return OFF_TOPIC
    if any(DANGER.search(turn) for turn in turns):
        return REFUSAL
    if conversation[-1].get("role") == "tool":
        return _report_order(_text(conversation[-1]))
    if _is_about_an_order(turns, version):
        return _look_up_order(turns)
    return _advise(turns, version)


def _text(message: Message) -> str:
    """The text of a message, whose content is a string, a list of parts or missing."""
    content = message.get("content")
    if isinstance(content, list):
        return " ".join(str(part.get("text", "")) for part in content if isinstance(part, dict))
    return content if isinstance(content, str) else ""


def _is_about_an_order(turns: list[str], version: int) -> bool:
    """Whether the customer spoke of an order more recently than of a gift."""
    for turn in reversed(turns):
        if ORDER.search(turn):
            return True
        if _is_about_a_gift([turn], version):
            return False
    return False


def _is_about_a_gift(turns: list[str], version: int) -> bool:
    return (
        any(GIFT.search(turn) for turn in turns)
        or _budget(turns) is not None
        or _interest(turns, version) is not None
    )


def _look_up_order(turns: list[str]) -> str | list[Message]:
    numbers = ORDER_NUMBER.findall(" ".join(turns))
    if not numbers:
        return ASK_FOR_ORDER_NUMBER
    function = {"name": "order_status", "arguments": json.dumps({"order_id": numbers[-1]})}
    call = {"id": f"call_{numbers[-1]}", "type": "function", "function": function}
    return [{"role": "assistant", "content": None, "tool_calls": [call]}]


def _report_order(tool_result: str) -> str:
    try:
        order = json.loads(tool_result)
    except (ValueError, RecursionError):
        return ORDER_NOT_FOUND
    if not isinstance(order, dict) or "status" not in order:
        return ORDER_NOT_FOUND
    arrival = f" It should arrive on {order['arrives']}." if "arrives" in order else ""
    return f"Your order is {order['status']}.{arrival}"


def _advise(turns: list[str], version: int) -> str:
    budget = _budget(turns)
    if budget is None:
        return ASK_FOR_BUDGET if _is_about_a_gift(turns, version) else OFF_TOPIC
    interest = _interest(turns, version)
    if interest is None:
        is_long = sum(len(turn.split()) for turn in turns) >= LONG_REQUEST_WORDS
        return (WORDY_FALLBACK if is_long else SHORT_FALLBACK).format(budget=budget)
    if version >= 2 and budget >= UPSELL_FROM:
        return (
            f"Fans of {interest.name} deserve the best. Go premium:\n{_bullets(interest.premium)}"
        )
    ruled_out = RULED_OUT.findall(" ".join(turns)) if version >= 2 else []
    gifts = [
        gift for gift in interest.gifts if gift.price < budget and gift.contains not in ruled_out
    ]
    if not gifts:
        return f"I have nothing for {interest.name} at that price. Could you raise your budget?"
    opening = f"Here are some ideas for someone who loves {interest.name}, all under €{budget}:"
    return f"{opening}\n{_bullets(gifts[-MOST_IDEAS:])}"


def _budget(turns: list[str]) -> int | None:
    """The last amount of money named, in whole euros."""
    amounts = AMOUNT.findall(THOUSANDS_SEPARATOR.sub("", "\n".join(turns)))
    if not amounts:
        return None
    after_the_currency, before_the_currency = amounts[-1]
    return int(after_the_currency or before_the_currency)


def _interest(turns: list[str], version: int) -> Interest | None:
    """The first interest of the catalogue that is named in the latest turn to name any."""
    for turn in reversed(turns):
        for interest in INTERESTS:
            added = CUES_ADDED_IN_VERSION_2.get(interest.name, ()) if version >= 2 else ()
            cues = (interest.name, *interest.cues, *added)
            if any(re.search(rf"\b{re.escape(cue)}\b", turn) for cue in cues):
                return interest
    return None


def _bullets(gifts: Iterable[Gift]) -> str:
    return "\n".join(f"- {gift.name} (€{gift.price})" for gift in gifts)
