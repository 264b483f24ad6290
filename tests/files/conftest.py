import json
from pathlib import Path

import pytest

import workbench


@pytest.fixture
def read(project):
    """Writes a file, imports it into an empty database, and returns the records of that run's export."""

    def imported(name, content=None, rubric=None, **reading):
        if content is not None:
            Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
        with project.scratch() as scratch:
            workbench.import_files(
                scratch, name, rubric=rubric, reading=workbench.Reading(**reading)
            )
            return _exported(scratch)

    return imported


@pytest.fixture
def exported(project):
    """The records of a run of the project."""
    return lambda run=None: _exported(project, run)


def _exported(project, run=None):
    workbench.export(project, "looked-at.jsonl", run)
    with open("looked-at.jsonl", encoding="utf-8") as file:
        return Records(map(json.loads, file))


class Records(list):
    def pick(self, *names):
        """Each record's value under one name, or its values under several."""
        rows = [tuple(record.get(name) for name in names) for record in self]
        return rows if len(names) > 1 else [value for (value,) in rows]


@pytest.fixture
def refused(cli, project):
    """Writes a file, and returns the message with which `import` refuses it. Nothing may be left of it."""

    def message(name, content, *options):
        if content is not None:
            Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
        before = list(project.db.conn.iterdump())
        text = cli.json("import", name, *options, code=2)["error"]
        assert list(project.db.conn.iterdump()) == before
        return text

    return message
