"""Wrote the files in traces/, in an empty folder, with commit c27ebab installed."""

import json
import shutil
from pathlib import Path

import workbench

RUBRIC = """question = "Is it fine?"
[[criteria]]
name = "fine"
question = "Is it fine?"
yes_if = "it is"
no_if = "it is not"
[[checks]]
name = "never refunds"
type = "tool_not_called"
tool = "refund"
"""


def chat(number):
    call = {"name": "refund", "arguments": json.dumps({"to": "Jürgen", "order": number})}
    messages = [
        {"role": "user", "content": f"Refund order {number}"},
        {"role": "assistant", "content": None, "tool_calls": [{"id": "c", "function": call}]},
        {"role": "tool", "tool_call_id": "c", "content": "refunded"},
        {"role": "assistant", "content": "Done, refunded."},
    ]
    return {"reference": "refunded", "messages": messages}


def blocks(number):
    use = {"type": "tool_use", "id": "t", "name": "refund", "input": {"order": number}}
    output = [{"role": "assistant", "content": [{"type": "text", "text": "Refunded."}, use]}]
    return {"id": number, "input": f"Order {number}", "reference": "refunded", "output": output}


def passages(number):
    context = [{"text": "It is refunded."}]
    return {"id": f"p{number}", "reference": "refunded", "context": context, "output": "Refunded."}


Path("rubrics").mkdir()
Path("rubrics/polite.toml").write_text(RUBRIC)
with workbench.Project() as project:
    for make in (chat, blocks, passages):
        name = make.__name__
        rows = (json.dumps(make(number)) + "\n" for number in range(3))
        Path(f"{name}.jsonl").write_text("".join(rows))
        workbench.run(
            project, f"{name}.jsonl", rubric="key-statement" if make is passages else "polite"
        )
        session = workbench.LabelSession(project, name, "anna")
        while session.task:
            session.give("fail")
        workbench.export(project, f"{name}-export.jsonl", name)
shutil.move("workbench.db", "workbench.sqlite")
