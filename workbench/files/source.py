"""One run's worth of a file, as plain records."""

from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any

from workbench.files.tables import Layout, Records

Record = dict[str, Any]

LOOK_AHEAD = 1000  # rows from which the file's shape and its kind of verdict are told


@dataclass
class Source:
    records: Records
    is_table: bool = False  # a cell may hold JSON as text, and a blank one means nothing
    tool: str | None = None
    suffix: str = ""  # for the run's name, where one file holds several
    judge: str | None = None
    app: str | None = None
    mapping: dict[str, str] = field(default_factory=dict)  # field -> column: --map, or as if by it
    metrics: list[str] = field(default_factory=list)  # the columns that each give a source
    lower_is_better: bool | None = None  # where the tool that wrote it says so
    question: str = ""  # what the raters were asked, where no column is named for it
    encoding: str | None = None
    layout: Layout = field(default_factory=Layout)
    notices: list[str] = field(default_factory=list)  # complete once all records are read

    def ahead(self, count: int = LOOK_AHEAD) -> list[Record]:
        """The first records. They are still to be read."""
        first = list(islice(self.records, count))
        self.records = chain(first, self.records)
        return [record for _, record in first]

    def take_for_granted(self, **columns: str) -> None:
        """Map these fields, unless the user has mapped them or their columns."""
        for name, column in columns.items():
            if column not in self.mapping.values():
                self.mapping.setdefault(name, column)
