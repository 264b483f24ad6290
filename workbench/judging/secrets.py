"""Noting the secrets of this machine, and taking them out of text."""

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

from workbench.judging.secret_signs import (
    PASSWORD_IN_URL,
    is_named_a_password,
    is_secret,
    looks_random,
    named_values,
)
from workbench.model.json_text import storable

T = TypeVar("T")

REDACTED = "[redacted]"

# Providers start their keys with a mark, so that a leaked one can be found.
KEY_MARKS = ("sk-", "sk_live_", "ghp_", "github_pat_", "AIza", "xoxb-", "hf_", "gsk_", "xai-")
MARKED_KEY = re.compile(rf"(?<![^\W_])(?:{'|'.join(KEY_MARKS)})[A-Za-z0-9_-]{{20,}}")
PRIVATE_KEY = re.compile(r"(?<=PRIVATE KEY-----)(?:[A-Za-z0-9+/=\s]|\\[nr]){60,}(?=-----END|\Z)")

_known: dict[str, str] = {}  # each secret as it may be spelled, and what is put in its place
_telltales: set[str] = {""}  # a piece of each that no escaping changes


def remember_secrets(folder: Path, *key_variables: str | None) -> None:
    """Note the secrets of the environment and of the folder's .env, for `redact` to find."""
    global _known, _telltales
    found = dict(_known)
    for name, value in (*os.environ.items(), *_dotenv(folder), *_dotenv(Path())):
        found |= _secrets_in(name, value.strip(), name in key_variables)
    # The longest come first, since one key may begin with another.
    _known = {secret: found[secret] for secret in sorted(found, key=len, reverse=True)}
    _telltales = {*KEY_MARKS, "PRIVATE KEY", *map(_longest_plain_piece, _known)}


def _longest_plain_piece(secret: str) -> str:
    pieces: list[str] = re.findall(r"[A-Za-z0-9]*", secret)
    return max(pieces, key=len)


@cache
def _secrets_in(name: str, value: str, is_a_key: bool) -> dict[str, str]:
    """What to replace for one variable, and with what."""
    secrets = [inner for part, inner in named_values(value) if is_secret(part, inner)]
    secrets += list(map(unquote, secrets))
    if is_secret(name, value, is_a_key):
        pieces = re.split(r"[\s,;]+", value)  # as of a list of keys, or after "Bearer"
        secrets += [value, *filter(looks_random, pieces)]
    found = {spelling: REDACTED for secret in secrets for spelling in _spellings(secret)}
    # An ordinary word is taken out only where it stands as a password.
    for password in PASSWORD_IN_URL.findall(value):
        found[f":{password}@"] = f":{REDACTED}@"
    if value not in found and is_named_a_password(name, value):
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
    if len(text) > 20 and any(mark in text for mark in KEY_MARKS):
        text = MARKED_KEY.sub(_unless_a_slug, text)
    return PRIVATE_KEY.sub(REDACTED, text) if "PRIVATE KEY" in text else text


def _unless_a_slug(marked: re.Match[str]) -> str:
    """A real key has both letter cases or a long run, unlike sk-hynix-hbm3e12high-launch."""
    text = marked[0]
    is_a_slug = text.islower() and not re.search(r"[a-z\d]{16}", text)
    return text if is_a_slug or not looks_random(text) else REDACTED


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
