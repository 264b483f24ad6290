"""Keys come from the environment, go only where they were named for, and are never written down."""

import os
import re
from urllib.parse import parse_qsl, urlsplit

from workbench.model.config import Service
from workbench.model.errors import WorkbenchError

SECRET_NAME = re.compile(r"(?:^|[_-]|api)(?:key|token|secret|password)s?(?:$|[_-])", re.IGNORECASE)
ABOUT_A_SECRET = re.compile(
    r"_(?:path|file|dir|url|name|id)$", re.IGNORECASE
)  # as in HF_TOKEN_PATH
SIGNING_PARAMETERS = ("code", "sig", "signature", "x-amz-signature", "auth", "authorization")
SHORTEST_SECRET = 8  # shorter values are placeholders such as "none", which ordinary text may hold

_secrets: set[str] = set()


def remember_secrets(*named: str | None) -> None:
    """Note the environment's keys, so that `redact` finds them where a server or a crash echoes one."""
    for name, value in os.environ.items():
        value = value.strip()
        # A plain word, such as the customary "ollama" or "placeholder", is no key, and outputs may hold it.
        is_word = value.isalpha() and value.islower() and len(value) < 16
        is_key = name in named or (SECRET_NAME.search(name) and not ABOUT_A_SECRET.search(name))
        if len(value) >= SHORTEST_SECRET and not is_word and is_key:
            _secrets.add(value)


def refuse_keys_in(service: Service) -> None:
    """A judge's or app's settings are stored with the run, so they must not spell out a key."""
    remember_secrets(service.key_env)
    settings = service.model_dump_json(include={"use", "base_url", "parameters", "system"})
    if redact(settings) != settings:
        raise WorkbenchError(
            "A key stands in the command, URL or parameters, and would be stored with the run. Use --key-env; "
            "in a cmd:, write $VARIABLE inside single quotes, so that it is filled in only when the command runs."
        )


def redact(text: str) -> str:
    """Text from outside, fit to store: without keys, and without halves of surrogate pairs."""
    for secret in sorted(_secrets, key=len, reverse=True):  # one key may begin with another
        text = text.replace(secret, "[redacted]")
    return text if text.isascii() else text.encode(errors="replace").decode()


def read_key(variable: str) -> str:
    if not re.fullmatch(r"[A-Za-z_]\w*", variable) or not (
        key := os.environ.get(variable, "").strip()
    ):
        # The "name" may be a pasted key, so only what looks like a variable's name is repeated.
        named = variable if re.fullmatch(r"[A-Z_][A-Z0-9_]*", variable) else "that you named"
        raise WorkbenchError(
            f"The environment variable {named} is not set. Put the key into it; --key-env takes its name."
        )
    if not (key.isascii() and key.isprintable()):
        raise WorkbenchError(
            f"{variable} holds a line break or a non-ASCII character. Copy the key again."
        )
    return key


def _names_a_secret(parameter: str) -> bool:
    return bool(SECRET_NAME.search(parameter)) or parameter.lower() in SIGNING_PARAMETERS


def checked_url(url: str) -> str:
    """URLs are stored with a run, so one that carries a key is refused."""
    try:
        parts = urlsplit(url)
        valid = (
            parts.scheme in ("http", "https")
            and parts.hostname
            and parts.port != 0
            and url.isprintable()
        )
    except ValueError:
        valid = False
    if not valid:
        raise WorkbenchError("The URL is not valid. It should look like http://localhost:11434/v1.")
    if parts.username or any(map(_names_a_secret, dict(parse_qsl(parts.query)))):
        raise WorkbenchError(
            "The URL holds a key or password. Put that into a variable and use --key-env, or for an app --app-key-env."
        )
    return url
