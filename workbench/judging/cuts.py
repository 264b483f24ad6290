"""Some servers silently drop what does not fit. It shows only in their count of prompt tokens."""

import re
from math import ceil

from workbench.model.judgment import Error, Reply

CJK = re.compile(r"[\u3040-\u9fff\uac00-\ud7af]")
SMALLEST_WINDOW = 1000


def is_surely_cut(prompt: str, reply: Reply) -> bool:
    counted = reply.prompt_tokens
    if not counted or len(prompt) < 2 * SMALLEST_WINDOW:
        return False
    words = prompt.split()
    # No tokenizer gets by with fewer tokens than this.
    fewest = max(len(words), sum(map(len, words)) / 16, len(CJK.findall(prompt)) / 2)
    if fewest > SMALLEST_WINDOW and counted < 0.9 * fewest:
        return True
    # English runs at a little over 4 characters a token.
    return not _is_ollama(reply) and _is_near(counted, 1024) and len(prompt) > 5 * counted


def may_be_cut(prompt: str, reply: Reply) -> bool:
    """Whether Ollama counted as many tokens as a window has, which may also be chance."""
    counted = reply.prompt_tokens
    if not (counted and _is_ollama(reply)) or len(prompt.encode()) < counted:
        return False
    return _is_near(counted, 256) or (counted > SMALLEST_WINDOW and _is_near(counted, 250))


def may_have_overflowed(reply: Reply, room: int) -> bool:
    """Whether Ollama's reply passed a window's size. It then forgets the top of the prompt.

    `room` is how many tokens the window is known to hold.
    """
    if not (reply.prompt_tokens and _is_ollama(reply)):
        return False
    known_to_fit = max(reply.prompt_tokens, room)
    total = reply.prompt_tokens + (reply.completion_tokens or 0)
    next_windows = (step * ceil(known_to_fit / step) for step in (SMALLEST_WINDOW, 1024))
    return total > min(next_windows)


def _is_ollama(reply: Reply) -> bool:
    return "ollama" in (reply.fingerprint or "")


def _is_near(counted: int, step: int) -> bool:
    """Ollama cuts to its window, or to half of it and 2 or 3. People set round windows."""
    return counted > step - 3 and (counted + 2) % step <= 5


def mark_as_cut(prompt: str, reply: Reply) -> None:
    reply.error = Error.PROMPT_CUT
    reply.text = (
        f"The server's window is too small for this prompt and its reply: it read "
        f"{reply.prompt_tokens} tokens for {len(prompt)} characters. "
        "Raise its context size (for Ollama, OLLAMA_CONTEXT_LENGTH)."
    )
