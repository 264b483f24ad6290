"""Telling a secret from an ordinary word, by its name and by its looks."""

import re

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
    r"[_-](?:path|file|dir|url|name|id|sock)$"
    r"|(?:^|_)(?:(?:max|min|num)_\w*tokens|per_\w*tokens?|(?:first|second)_pass|allow_\w+)$",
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


def is_secret(name: str, value: str, is_a_key: bool = False) -> bool:
    """Whether a variable holds a secret that cannot be mistaken for ordinary text."""
    if len(value) < SHORTEST_SECRET or (ABOUT_A_SECRET.search(name) and not is_a_key):
        return False
    if is_a_key or IS_A_SECRET.search(name):
        return not _is_ordinary(value)
    return bool(MAY_BE_A_SECRET.search(name)) and looks_random(value)


def _is_ordinary(value: str) -> bool:
    if value.isdecimal():
        return len(value) < SHORTEST_PIN or value in "01234567890" or value.endswith("000")
    is_a_word = WORDS.fullmatch(value) and len(value) <= LONGEST_WORD
    return bool(is_a_word or STANDS_IN.fullmatch(value)) and not looks_random(value)


def named_values(text: str) -> list[tuple[str, str]]:
    """The settings that a command, a URL or a connection string spells out."""
    named = [(before or option, value) for before, option, value in NAMED_VALUE.findall(text)]
    return named + [("password", value) for value in PASSWORD_IN_URL.findall(text)]


def looks_random(value: str) -> bool:
    """Whether some long part of it is neither a word, a name in code, nor a number."""
    parts = re.findall(r"[A-Za-z0-9]{8,}", value)
    return any(not NAME_PART.fullmatch(part) for part in parts)


def is_named_a_password(name: str, value: str) -> bool:
    """Whether the name says so, however ordinary the value. A placeholder is none."""
    is_named = IS_A_SECRET.search(name) and not ABOUT_A_SECRET.search(name)
    return bool(is_named and value and not STANDS_IN.fullmatch(value))
