"""Long traces and many reviews: opening a case on a screen, and counting failure modes."""

import json
import random
from statistics import median

from inputs import WORDS
from measure import WORKBENCH, percentile_95, process, row, target
from screens import Terminal

TURNS = (2, 200)
REVIEWS = (100, 10_000, 100_000)


def _trace(lottery, turns):
    def text(words):
        return " ".join(lottery.choices(WORDS, k=words))

    messages = [{"role": "system", "content": " ".join(WORDS * 30)}]
    for turn in range(turns // 2):
        messages.append({"role": "user", "content": text(20)})
        if turn % 2:
            call = {"name": "search", "arguments": json.dumps({"query": text(4), "page": turn})}
            found = [{"title": text(5), "score": lottery.random()} for _ in range(12)]
            messages.append({"role": "assistant", "tool_calls": [{"id": "c", "function": call}]})
            messages.append({"role": "tool", "tool_call_id": "c", "content": json.dumps(found)})
        else:
            messages.append({"role": "assistant", "content": text(160)})
    return messages


def _write(path, records):
    path.parent.mkdir()
    with open(path, "w", encoding="utf-8") as file:
        file.writelines(json.dumps(record) + "\n" for record in records)
    return path


def reading(folder, turns):
    lottery = random.Random(turns)
    traces = ({"id": number, "messages": _trace(lottery, turns)} for number in range(100))
    log = _write(folder / f"turns-{turns}" / "log.jsonl", traces)
    terminal = Terminal(WORKBENCH, "review", log.name, cwd=log.parent)
    terminal.press("", quiet=1)
    # A key that comes again within 0.7 s would wait to see whether it is held.
    opened = [terminal.press("p", quiet=0.75)[0] for _ in range(30)]
    found = {"the next case, median ms": median(opened), "  95% within": percentile_95(opened)}
    if turns > 2:
        found["the next turn, ms"] = median(terminal.press("}")[0] for _ in range(20))
        found["to the end, ms"] = terminal.press("\x1b[F", quiet=0.5)[0]
    terminal.close()
    return found


def counting(folder, size):
    lottery = random.Random(size)

    def reviewed(number):
        modes = lottery.sample(WORDS[:12], lottery.choice((0, 0, 1, 2)))
        note = " ".join(lottery.choices(WORDS, k=10)) if modes else ""
        return {"input": f"question {number}", "output": "a", "note": note, "failure_modes": modes}

    log = _write(folder / f"reviews-{size}" / "log.jsonl", map(reviewed, range(size)))
    commands = {
        "import": "import log.jsonl",
        "modes": "modes",
        "export": "export --out out.jsonl",
        "rubric new --from-modes": f"rubric new mine --from-modes {WORDS[0]},{WORDS[1]}",
    }
    return {
        f"{name}, s": process(WORKBENCH, *line.split(), cwd=log.parent).seconds
        for name, line in commands.items()
    }


def run(folder):
    short, long = (reading(folder, turns) for turns in TURNS)
    row("\nReview", *(f"{turns} turns" for turns in TURNS))
    for name, figure in long.items():
        row(name, f"{short[name]:.0f}" if name in short else "", f"{figure:.0f}")
    ratio = long["the next case, median ms"] / short["the next case, median ms"]
    target(f"200 turns open within 1.5 times the time of 2: {ratio:.2f}", ratio <= 1.5)
    counted = [counting(folder, size) for size in REVIEWS]
    row("\nFailure modes, whole process", *(f"{size:,} reviews" for size in REVIEWS))
    for name in counted[0]:
        row(name, *(f"{figures[name]:.2f}" for figures in counted))
