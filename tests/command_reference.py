"""Writes docs/commands.md from the commands themselves: python tests/command_reference.py"""

from pathlib import Path

import click

from workbench.cli import main
from workbench.cli.root import SECTIONS

PAGE = Path(__file__).parent.parent / "docs" / "commands.md"
INTRODUCTION = """# Commands

`workbench` alone opens the [screens](screens.md). `RUN` is a run's name, and defaults to the latest.

Every command but `fake-server` takes `--db PATH` (default `$WORKBENCH_DB`, or `./workbench.db`). With `--json`, one
that prints a result puts one JSON object alone on stdout, with rates as fractions and each estimate as
`{"value", "low", "high", "defined"}`; a failure has `error` and `exit_code`. Progress goes to stderr.

Exit codes: 0 done or passed, 1 failed, 2 wrong usage or input, 3 cannot decide, 4 incomplete, so that the same
command resumes it, 5 an unforeseen error.
"""
GROUPS = {
    "File options": ("map", "words", "scale", "threshold", "where", "sheet", "random_sample"),
    "Endpoint options": ("base_url", "key_env", "concurrency", "timeout", "reply_mode", "price"),
}


def table(options, context):
    rows = [option.get_help_record(context) for option in options]
    cells = ["| `{}` | {} |".format(*(cell.replace("|", r"\|") for cell in row)) for row in rows]
    return ["", "| Option | Does |", "|---|---|", *cells] if cells else []


def describe(name, command):
    context = click.Context(command)
    if isinstance(command, click.Group):
        own = ["", f"## `{name}`", "", command.help] if command.invoke_without_command else []
        return own + [
            line
            for sub, inner in command.commands.items()
            for line in describe(f"{name} {sub}", inner)
        ]
    names = {option.name for option in command.params}
    groups = [title for title, members in GROUPS.items() if names >= set(members)]
    hidden = {"db", "as_json", *(member for title in groups for member in GROUPS[title])}
    usage = " ".join([name, *command.collect_usage_pieces(context)[1:]])
    also = "".join(
        f" It takes the [{title.lower()}](#{title.lower().replace(' ', '-')})." for title in groups
    )
    own = [
        option
        for option in command.params
        if isinstance(option, click.Option) and option.name not in hidden
    ]
    return ["", f"## `{usage}`", "", " ".join(command.help.split()) + also, *table(own, context)]


def reference():
    lines = [
        line
        for names in SECTIONS.values()
        for name in names
        for line in describe(name, main.commands[name])
    ]
    run = main.commands["run"]
    for title, members in GROUPS.items():
        lines += [
            "",
            f"## {title}",
            *table([o for o in run.params if o.name in members], click.Context(run)),
        ]
    return INTRODUCTION + "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
