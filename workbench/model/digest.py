"""Short, stable hashes. Stored data depends on them: changing one needs a migration."""

from hashlib import sha256


def digest(*parts: str | None, length: int = 32) -> str:
    # The lengths keep ("ab", "c") apart from ("a", "bc"), and None apart from "".
    joined = "".join([f"{len(part)}:{part}" if part is not None else "-" for part in parts])
    return sha256(joined.encode(errors="surrogatepass")).hexdigest()[:length]


def draw(text: str) -> int:
    """A fixed lottery number for a text. Sorting by it is a seeded uniform shuffle."""
    return int.from_bytes(sha256(text.encode(errors="surrogatepass")).digest()[:6])
