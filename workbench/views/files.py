"""How a file was read: its encoding, its columns, and what each word was taken for."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from workbench.model.judgment import class_key
from workbench.views.blocks import Block, Para
from workbench.views.words import some
from workbench.workflows.reading import FileRead, WordRead

MOST_WORDS = 24


def files_view(files: Sequence[FileRead]) -> Iterator[Block]:
    """A file that makes several runs says much the same for each, so no line comes twice."""
    sentences = dict.fromkeys(sentence for file in files for sentence in _sentences(file))
    yield from (Para(text, "dim") for text in sentences)
    for options in dict.fromkeys(file.unmapped for file in files if file.unmapped):
        yield Para(f"Other columns look like fields. If they are, add: {options}", "warn")


def _sentences(file: FileRead) -> Iterator[str]:
    name = f"{file.file} ({file.encoding})" if file.encoding else file.file
    if file.written_by == "workbench":
        yield f"{name}: read as a workbench export."
    elif file.written_by:
        yield f"{name}: read as {file.written_by} results."
    else:
        columns = (
            field if field == column else f"{field} ← {column}"
            for field, column in file.columns.items()
        )
        kept = f" Kept as metadata: {some(file.metadata, 20)}." if file.metadata else ""
        yield f"{name}: {', '.join(columns)}.{kept}"
    by_column: defaultdict[str, list[WordRead]] = defaultdict(list)
    for word in file.words:
        by_column[word.column].append(word)
    for column, words in sorted(by_column.items()):
        yield f"In {column}: {some([_word(word) for word in words], MOST_WORDS)}."
    yield from (f"{file.file}: {notice}" for notice in file.notices)


def _word(read: WordRead) -> str:
    if class_key(read.word) == class_key(read.meaning):
        return f"{read.meaning} ({read.count:,})"
    return f"{read.word} → {read.meaning} ({read.count:,})"
