"""Each text is stored once. Cases and prompts refer to it by its id."""

from collections.abc import Iterable
from hashlib import sha256

from sqlite_utils import Database

from workbench.store.columns import pack, unpack

CASE_COLUMNS = ("input", "reference", "context", "output", "output_b", "messages", "metadata")
SHORTEST_PIECE = 64  # a shorter text is not worth a look-up


def hash_of(text: str) -> bytes:
    return sha256(text.encode(errors="surrogatepass")).digest()[:16]


def keep(db: Database, text: str) -> int:
    """The text's id. It is stored first if it is new."""
    key = hash_of(text)
    known = db.conn.execute("select id from texts where hash = ?", (key,)).fetchone()
    if known:
        return int(known[0])
    added = db.conn.execute("insert into texts (hash, text) values (?, ?)", (key, text))
    assert added.lastrowid
    return added.lastrowid


def behind(column: str) -> str:
    """SQL for the text whose id stands in a column."""
    return f"(select text from texts where id = {column})"


def in_pieces(db: Database, prompt: str, quoted: Iterable[str | None]) -> str:
    """A prompt as a JSON list, in which the id of each quoted text takes that text's place."""
    pieces: list[str | int] = [prompt]
    worth_it = [text for text in quoted if text and len(text) >= SHORTEST_PIECE]
    for text in sorted(worth_it, key=len, reverse=True):
        for index, piece in enumerate(pieces):
            if isinstance(piece, str) and text in piece:
                before, _, after = piece.partition(text)
                pieces[index : index + 1] = before, keep(db, text), after
                break
    return str(pack(pieces))


def from_pieces(db: Database, pieces: str) -> str:
    """The prompt that `in_pieces` was given."""
    query = "select text from texts where id = ?"
    return "".join(
        piece if isinstance(piece, str) else db.execute(query, [piece]).fetchone()[0]
        for piece in unpack(pieces)
    )


def remove_unused(db: Database) -> None:
    """Delete the texts that no case and no prompt refers to."""
    users = [f"select {column} as id from run_cases" for column in CASE_COLUMNS]
    users.append("select instructions from replies")
    users.append("select p.value from replies, json_each(replies.data) p where p.type = 'integer'")
    used = f"select id from ({' union all '.join(users)}) where id is not null"
    db.execute(f"delete from texts where id not in ({used})")
