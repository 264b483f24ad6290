"""Telling a secret from an ordinary word, and taking secrets out of text."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from copy import copy
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote, unquote

from workbench.model.json_text import storable

T = TypeVar("T")

REDACTED = "[redacted]"
SHORTEST_SECRET = 6
LONGEST_WORD = 15

# As in DB_PASS, PGPASSWORD or OPENAI_API_KEY: the name says that its value is a secret.
IS_A_SECRET = re.compile(
    r"(?:pass(?:word|wort|wd|phrase)|[_-]pass|[_-]pwd?|secret|token|credential"
    r"|(?:api|access|secret|private|admin|master|auth)[_-]?key)s?(?:[_-]?\d+)?$",
    re.IGNORECASE,
)
# As in PARTITION_KEY or TOKEN_PROD: the value has to look like one, too.
MAY_BE_A_SECRET = re.compile(
    r"(?:^|[_-]|api)(?:key|token|secret|password|auth|authorization|pat)s?(?:$|[_-])", re.IGNORECASE
)
ABOUT_A_SECRET = re.compile(r"[_-](?:path|file|dir|url|name|id|sock)$", re.IGNORECASE)
PASSWORD_IN_URL = re.compile(r"://[^\s/:@]*:([^\s/]+)@")

WORDS = re.compile(r"[\W_]*[^\W\d_]+(?:[\W_]+[^\W\d_]+)*[\W_]*")  # such as not-needed
# A number, or a word as code writes it: createdAt, Address2 or CUSTOMER.
NAME_PART = re.compile(r"\d+|(?:[A-Z]?[a-z]{2,22}(?:[A-Z][a-z]+){0,4}|[A-Z]{2,12})\d{0,4}")

# Providers start their keys with a mark, so that a leaked one can be found.
KEY_MARKS = ("sk-", "sk_live_", "ghp_", "github_pat_", "AIza", "xoxb-", "hf_", "gsk_", "xai-")
MARKED_KEY = re.compile(rf"(?<![^\W_])(?:{'|'.join(KEY_MARKS)})[A-Za-z0-9_-]{{20,}}")
PRIVATE_KEY = re.compile(r"(?<=PRIVATE KEY-----)(?:[A-Za-z0-9+/=\s]|\\[nr]){60,}(?=-----END|\Z)")

_known: dict[str, str] = {}  # each secret as it may be spelled, and what is put in its place


def is_secret(name: str, value: str, is_a_key: bool = False) -> bool:
    """Whether a variable holds a secret that cannot be mistaken for ordinary text."""
    if len(value) < SHORTEST_SECRET or (ABOUT_A_SECRET.search(name) and not is_a_key):
        return False
    if is_a_key or IS_A_SECRET.search(name):
        is_ordinary = WORDS.fullmatch(value) or value.isdecimal()
        return len(value) > LONGEST_WORD or not is_ordinary or _looks_random(value)
    return bool(MAY_BE_A_SECRET.search(name)) and _looks_random(value)


def _looks_random(value: str) -> bool:
    """Whether some long part of it is neither a word, a name in code, nor a number."""
    parts = re.findall(r"[A-Za-z0-9]{8,}", value)
    return any(not NAME_PART.fullmatch(part) for part in parts)


def remember_secrets(folder: Path, *key_variables: str | None) -> None:
    """Note the secrets of the environment and of the folder's .env, for `redact` to find."""
    global _known
    found = dict(_known)
    for name, value in (*os.environ.items(), *_dotenv(folder)):
        value = value.strip()
        if is_secret(name, value, is_a_key=name in key_variables):
            found |= dict.fromkeys(_spellings(value), REDACTED)
        elif IS_A_SECRET.search(name) and WORDS.fullmatch(value):
            found[f"{name}={value}"] = f"{name}={REDACTED}"
        for password in PASSWORD_IN_URL.findall(value):
            found[f":{password}@"] = f":{REDACTED}@"
            if is_secret("password", password):
                found |= dict.fromkeys(_spellings(unquote(password)), REDACTED)
    # The longest come first, since one key may begin with another.
    _known = {secret: found[secret] for secret in sorted(found, key=len, reverse=True)}


def _spellings(secret: str) -> list[str]:
    return [secret, json.dumps(secret)[1:-1], quote(secret, safe="", errors="replace")]


def _dotenv(folder: Path) -> Iterator[tuple[str, str]]:
    """The variables that an app may load for itself."""
    with suppress(OSError):
        if (path := folder / ".env").is_file():
            text = path.read_text(encoding="utf-8-sig", errors="replace")
            for name, *forms in re.findall(ASSIGNMENT, text):
                yield name, "".join(forms)


ASSIGNMENT = r"""(?m)^[ \t]*(?:export )?(\w+) *= *(?:"([^"]*)"|'([^']*)'|(\S*))"""


def redact(text: str) -> str:
    """The text without any secret."""
    for secret, instead in _known.items():
        if secret in text:
            text = text.replace(secret, instead)
    if len(text) > 20 and any(map(text.__contains__, KEY_MARKS)):
        text = MARKED_KEY.sub(lambda key: REDACTED if _looks_random(key[0]) else key[0], text)
    return PRIVATE_KEY.sub(REDACTED, text) if "PRIVATE KEY" in text else text


def redact_all(value: T) -> T:
    """A copy with every text redacted, however deep it stands."""
    inner: Any = value
    if type(inner) is str:
        inner = redact(inner)
    elif isinstance(inner, dict):
        inner = {redact_all(key): redact_all(item) for key, item in inner.items()}
    elif type(inner) in (list, tuple):
        inner = type(inner)(map(redact_all, inner))
    elif hasattr(inner, "_make"):  # a named tuple
        inner = inner._make(map(redact_all, inner))
    elif is_dataclass(inner):
        inner = copy(inner)
        for field in fields(inner):
            object.__setattr__(inner, field.name, redact_all(getattr(inner, field.name)))
    return inner  # type: ignore[no-any-return]


def fit_to_store(text: str) -> str:
    """Text from outside, without secrets and without halves of characters."""
    return storable(redact(text))
