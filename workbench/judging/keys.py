"""Keys come from the environment, go only where they were named for, and are never written down."""

import os
import re
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from workbench.judging.secret_signs import (
    ABOUT_A_SECRET,
    IS_A_SECRET,
    MAY_BE_A_SECRET,
    is_secret,
    named_values,
)
from workbench.judging.secrets import redact, remember_secrets
from workbench.model.config import Service
from workbench.model.errors import WorkbenchError

SIGNING_PARAMETERS = ("code", "sig", "signature", "x-amz-signature")
LOGIN = re.compile(r"""(?:\s-u|--user)[ =]?[\\"']*[^\s:]+:([^\s\\"']+)""")  # as curl takes it


def refuse_keys_in(service: Service) -> None:
    """A judge's or app's settings are stored and exported, so they must not spell out a secret."""
    remember_secrets(Path(), service.key_env)
    settings = service.model_dump_json(include={"use", "base_url", "parameters", "system"})
    how_to_call = service.model_dump_json(include={"use", "parameters"})
    if redact(settings) != settings or _spells_a_secret(how_to_call):
        raise WorkbenchError(
            "A key or password stands in the command, URL or parameters, and would be stored "
            "with the run. Use --key-env; in a cmd:, write $VARIABLE inside single quotes, so "
            "that it is filled in only when the command runs."
        )


def _spells_a_secret(settings: str) -> bool:
    given = named_values(settings) + [("password", value) for value in LOGIN.findall(settings)]
    is_filled_in_later = ("$", "%", "`", "{", "[")
    return any(
        is_secret(name, value) for name, value in given if not value.startswith(is_filled_in_later)
    )


def read_key(variable: str) -> str:
    is_a_name = re.fullmatch(r"[A-Za-z_]\w*", variable)
    key = os.environ.get(variable, "").strip() if is_a_name else ""
    if not key:
        # The "name" may be a pasted key, so only what looks like a variable's name is repeated.
        named = variable if re.fullmatch(r"[A-Z_][A-Z0-9_]*", variable) else "that you named"
        raise WorkbenchError(
            f"The environment variable {named} is not set. "
            "Put the key into it; --key-env takes its name."
        )
    if not (key.isascii() and key.isprintable()):
        raise WorkbenchError(
            f"{variable} holds a line break or a non-ASCII character. Copy the key again."
        )
    return key


def _names_a_secret(parameter: str) -> bool:
    if parameter.lower() in SIGNING_PARAMETERS or IS_A_SECRET.search(parameter):
        return True
    return bool(MAY_BE_A_SECRET.search(parameter)) and not ABOUT_A_SECRET.search(parameter)


def checked_url(url: str) -> str:
    """Refuse a URL that is broken, or that carries a key: URLs are stored with a run."""
    try:
        parts = urlsplit(url)
        has_a_host = parts.hostname and parts.port != 0
        is_valid = parts.scheme in ("http", "https") and has_a_host and url.isprintable()
    except ValueError:
        is_valid = False
    if not is_valid:
        raise WorkbenchError("The URL is not valid. It should look like http://localhost:11434/v1.")
    if parts.username or any(map(_names_a_secret, dict(parse_qsl(parts.query)))):
        raise WorkbenchError(
            "The URL holds a key or password. Put that into a variable and use --key-env, "
            "or for an app --app-key-env."
        )
    return url
