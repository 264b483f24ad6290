"""Telling a secret from an ordinary word, and taking secrets out of text."""

import json
import os
import re
from contextlib import suppress
from copy import copy
from dataclasses import fields, is_dataclass
from functools import cache
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote, unquote

from pydantic_core import to_json

from workbench.model.json_text import storable

T = TypeVar("T")

REDACTED = "[redacted]"
SHORTEST_SECRET = 6
LONGEST_WORD = 15

# As in DB_PASS, PGPASSWORD or OPENAI_API_KEY: the name says that its value is a secret.
IS_A_SECRET = re.compile(
    r"(?:pass(?:word|wort|wd|phrase)|[_-]pass|[_-]pwd?|secret|token|credential"
    r"|(?:api|access|account|secret|private|admin|master|auth)[_-]?key)s?(?:[_-]?\d+)?$",
    re.IGNORECASE,
)
# As in PARTITION_KEY or TOKEN_PROD: the value has to look like one, too.
MAY_BE_A_SECRET = re.compile(
    r"(?:^|[_-]|api)(?:key|token|secret|password|auth|authorization|pat)s?(?:$|[_-])", re.IGNORECASE
)
# As in SSH_KEY_PATH, MAX_TOKENS or COST_PER_TOKEN: the value is a setting.
ABOUT_A_SECRET = re.compile(
    r"[_-](?:path|file|dir|url|name|id|sock)$|(?:^|_)(?:max|min|num|per|allow|first|second)_",
    re.IGNORECASE,
)
PASSWORD_IN_URL = re.compile(r"://[^\s/:@]*:([^\s/]+)@")
# PGPASSWORD=value, --api-key value, "api_key":"value", or Authorization: Bearer value
NAMED_VALUE = re.compile(
    r"""(?:(?<![\w-])([\w-]+)(?:=|[\\"]*: ?)|--([\w-]+) )"""
    r"""(?=[\\"']*(?:Bearer |Basic |Token )?([^\s\\"',;&|}]+))"""
)

WORDS = re.compile(r"[^\W\d_]+(?:[-_ ][^\W\d_]+)*")  # such as not-needed
# As in a .env.example, or a model's <|end|>.
STANDS_IN = re.compile(r"your[-_ ].*|.*[-_ ]here|<.*>|\[[A-Z/]+\]|x+|\*+", re.IGNORECASE)
SHORTEST_PIN = 8  # a shorter number may well be a price or an order's
# A number, or a word as code writes it: createdAt, Address2, CUSTOMER or llama3instruct.
NAME_PART = re.compile(
    r"\d+|(?:[A-Z]?[a-z]{2,22}(?:[A-Z][a-z]+){0,4}|[A-Z]{2,12})\d{0,4}"
    r"|(?=.*[a-z]{7})[a-z\d]{8,15}"
)

# Providers start their keys with a mark, so that a leaked one can be found.
KEY_MARKS = ("sk-", "sk_live_", "ghp_", "github_pat_", "AIza", "xoxb-", "hf_", "gsk_", "xai-")
MARKED_KEY = re.compile(rf"(?<![^\W_])(?:{'|'.join(KEY_MARKS)})[A-Za-z0-9_-]{{20,}}")
PRIVATE_KEY = re.compile(r"(?<=PRIVATE KEY-----)(?:[A-Za-z0-9+/=\s]|\\[nr]){60,}(?=-----END|\Z)")

_known: dict[str, str] = {}  # each secret as it may be spelled, and what is put in its place
_telltales: set[str] = {""}  # a piece of each that no escaping changes


def is_secret(name: str, value: str, is_a_key: bool = False) -> bool:
    """Whether a variable holds a secret that cannot be mistaken for ordinary text."""
    if len(value) < SHORTEST_SECRET or (ABOUT_A_SECRET.search(name) and not is_a_key):
        return False
    if is_a_key or IS_A_SECRET.search(name):
        return not _is_ordinary(value)
    return bool(MAY_BE_A_SECRET.search(name)) and _looks_random(value)


def _is_ordinary(value: str) -> bool:
    if value.isdecimal():
        return len(value) < SHORTEST_PIN or value in "01234567890" or value.endswith("000")
    is_a_word = WORDS.fullmatch(value) and len(value) <= LONGEST_WORD
    return bool(is_a_word or STANDS_IN.fullmatch(value)) and not _looks_random(value)


def named_values(text: str) -> list[tuple[str, str]]:
    """The settings that a command, a URL or a connection string spells out."""
    named = [(before or option, value) for before, option, value in NAMED_VALUE.findall(text)]
    return named + [("password", value) for value in PASSWORD_IN_URL.findall(text)]


def _looks_random(value: str) -> bool:
    """Whether some long part of it is neither a word, a name in code, nor a number."""
    parts = re.findall(r"[A-Za-z0-9]{8,}", value)
    return any(not NAME_PART.fullmatch(part) for part in parts)


def remember_secrets(folder: Path, *key_variables: str | None) -> None:
    """Note the secrets of the environment and of the folder's .env, for `redact` to find."""
    global _known, _telltales
    found = dict(_known)
    for name, value in (*os.environ.items(), *_dotenv(folder), *_dotenv(Path())):
        found |= _secrets_in(name, value.strip(), name in key_variables)
    # The longest come first, since one key may begin with another.
    _known = {secret: found[secret] for secret in sorted(found, key=len, reverse=True)}
    runs = (re.findall(r"[A-Za-z0-9]*", secret) for secret in _known)
    _telltales = {*KEY_MARKS, "PRIVATE KEY", *(max(run, key=len) for run in runs)}


@cache
def _secrets_in(name: str, value: str, is_a_key: bool) -> dict[str, str]:
    """What to replace for one variable, and with what."""
    secrets = [inner for part, inner in named_values(value) if is_secret(part, inner)]
    secrets += list(map(unquote, secrets))
    if is_secret(name, value, is_a_key):
        pieces = re.split(r"[\s,;]+", value)  # as of a list of keys, or after "Bearer"
        secrets += [value, *filter(_looks_random, pieces)]
    found = {spelling: REDACTED for secret in secrets for spelling in _spellings(secret)}
    # An ordinary word is taken out only where it stands as a password.
    for password in PASSWORD_IN_URL.findall(value):
        found[f":{password}@"] = f":{REDACTED}@"
    is_a_password = IS_A_SECRET.search(name) and not ABOUT_A_SECRET.search(name)
    if is_a_password and value and value not in found and not STANDS_IN.fullmatch(value):
        for form in ("{}={}", "{}: {}", '{}": "{}', "{}': '{}"):
            found[form.format(name, value)] = form.format(name, REDACTED)
    return found


def _spellings(secret: str) -> list[str]:
    return [secret, json.dumps(secret)[1:-1], quote(secret, safe="", errors="replace")]


def _dotenv(folder: Path) -> list[tuple[str, str]]:
    """The variables that an app may load for itself."""
    with suppress(OSError):
        if (path := folder / ".env").is_file():
            from dotenv.parser import parse_stream

            with path.open(encoding="utf-8-sig", errors="replace") as file:
                lines = list(parse_stream(file))
            return [(line.key, line.value) for line in lines if line.key and line.value]
    return []


def redact(text: str) -> str:
    """The text without any secret."""
    for secret, instead in _known.items():
        if secret in text:
            text = text.replace(secret, instead)
    if len(text) > 20 and any(map(text.__contains__, KEY_MARKS)):
        text = MARKED_KEY.sub(_unless_a_slug, text)
    return PRIVATE_KEY.sub(REDACTED, text) if "PRIVATE KEY" in text else text


def _unless_a_slug(marked: re.Match[str]) -> str:
    """A real key has both letter cases or a long run, unlike sk-hynix-hbm3e12high-launch."""
    text = marked[0]
    is_a_slug = text.islower() and not re.search(r"[a-z\d]{16}", text)
    return text if is_a_slug or not _looks_random(text) else REDACTED


def may_hold_a_secret(value: object) -> bool:
    """A quick look, which spares nearly every record the slow walk of `redact_all`."""
    text = to_json(value).decode()
    return any(piece in text for piece in _telltales)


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
