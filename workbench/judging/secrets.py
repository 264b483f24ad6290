"""Keys come from the environment, go only where they were named for, and are never written down."""

import os
import re
from urllib.parse import parse_qsl, urlsplit

from workbench.model.errors import WorkbenchError

SECRET_NAME = re.compile(r"(?:^|[_-]|api)(?:key|token|secret|password)s?(?:$|[_-])", re.IGNORECASE)
SHORTEST_SECRET = 8  # shorter values are placeholders such as "none", which ordinary text may hold

_secrets: set[str] = set()


def remember_secrets(*named: str | None) -> None:
    """Note the environment's keys, so that `redact` finds them where a server or a crash echoes one."""
    for name, value in os.environ.items():
        value = value.strip()
        # A plain word, such as the customary "ollama" or "placeholder", is no key, and outputs may hold it.
        is_word = value.isalpha() and value.islower() and len(value) < 16
        if len(value) >= SHORTEST_SECRET and not is_word and (name in named or SECRET_NAME.search(name)):
            _secrets.add(value)


def redact(text: str) -> str:
    """Text from outside, fit to store: without keys, and without halves of surrogate pairs."""
    for secret in _secrets:
        text = text.replace(secret, "[redacted]")
    return text if text.isascii() else text.encode(errors="replace").decode()


def read_key(variable: str) -> str:
    if not re.fullmatch(r"[A-Za-z_]\w*", variable) or not (key := os.environ.get(variable, "").strip()):
        # The "name" may be a pasted key, so only what looks like a variable's name is repeated.
        named = variable if re.fullmatch(r"[A-Z_][A-Z0-9_]*", variable) else "that you named"
        raise WorkbenchError(
            f"The environment variable {named} is not set. Put the key into it; --key-env takes its name."
        )
    if not (key.isascii() and key.isprintable()):
        raise WorkbenchError(f"{variable} holds a line break or a non-ASCII character. Copy the key again.")
    return key


def checked_url(url: str) -> str:
    """URLs are stored with a run, so one that carries a key is refused."""
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and url.isprintable()
    except ValueError:
        valid = False
    if not valid:
        raise WorkbenchError("The URL is not valid. It should look like http://localhost:11434/v1.")
    if parts.username or any(SECRET_NAME.search(name) for name, _ in parse_qsl(parts.query)):
        raise WorkbenchError("The URL holds a key or password. Put that into a variable and use --key-env.")
    return url
