"""Inspect's logs, as JSON or as an .eval archive: one part for each scorer."""

import math
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from pydantic_core import from_json

from workbench.files import limits
from workbench.files.tools.part import (
    Part,
    Record,
    Shape,
    joined,
    named,
    present,
    reading,
    text,
    tool_call,
    unique,
    verdict,
)
from workbench.model.errors import WorkbenchError

# Correct, incorrect, partial and no answer, and the words that Inspect takes for 1 and 0.
GRADES = {"c": 1.0, "i": 0.0, "p": 0.5, "n": 0.0, "yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
ZIP_ZSTANDARD = 93
REMEDY = "Check that `inspect view` opens it, or run the task again."


class Block(Shape):
    type: str
    text: str | None = None


class Call(Shape):
    function: str
    arguments: Any = None


class Message(Shape):
    role: str
    content: str | list[Block]
    source: str | None = None
    tool_calls: list[Call] | None = None


class Choice(Shape):
    message: Message


class Output(Shape):
    choices: list[Choice] = []
    completion: str = ""


class Score(Shape):
    value: Any
    explanation: str | None = None
    reason: str | None = None
    history: list["Score"] = []


class Failure(Shape):
    message: str


class Event(Shape):
    event: str
    type: Any = None


class Sample(Shape):
    id: int | str
    epoch: int = 1
    input: str | list[Message]
    target: str | list[str] = ""
    choices: list[str] | None = None
    messages: list[Message] = []
    output: Output
    scores: dict[str, Score] | None = None
    metadata: dict[str, Any] | None = None
    error: Failure | None = None
    events: list[Event] = []
    attachments: dict[str, str] = {}


class Scorer(Shape):
    name: str
    options: dict[str, Any] | None = None


class Task(Shape):
    model: str
    scorers: list[Scorer] | None = None
    model_roles: dict[str, Any] | None = None


class Log(Shape):
    eval: Task
    samples: list[Sample] | None = None


def wrote(document: Record) -> bool:
    task = document.get("eval")
    return isinstance(task, dict) and not task.keys().isdisjoint({"task_id", "run_id"})


def read(document: Record) -> list[Part]:
    with reading("Inspect log", REMEDY):
        log = Log.model_validate(document)
        return _parts(log.eval, log.samples or [])


def read_inspect_archive(path: Path) -> list[Part]:
    from zstandard import ZstdError

    try:
        with reading("Inspect log", REMEDY), ZipFile(path) as archive:
            # A sample that was written again is there twice, and the later one counts.
            members = {member.filename: member for member in archive.infolist()}
            header = members.get("header.json") or members.get(
                "_journal/start.json"
            )  # if unfinished
            if header is None:
                raise ValueError("it has no header.json")
            wanted = [
                m for name, m in members.items() if name.startswith("samples/") and not m.is_dir()
            ]
            if sum(member.file_size for member in [header, *wanted]) > limits.UNPACKED_BYTES:
                raise WorkbenchError(
                    f"this Inspect log unpacks to more than {limits.UNPACKED_BYTES // limits.MB} MB. "
                    "Run the task in pieces with `inspect eval --limit FROM-TO`."
                )
            task = Log.model_validate(from_json(_unpack(archive, header))).eval
            samples = []
            for member in wanted:
                with reading(f"Inspect log's {member.filename!r}", REMEDY):
                    samples.append(Sample.model_validate(from_json(_unpack(archive, member))))
            return _parts(task, samples)
    # zipfile raises RuntimeError for a password or a feature that it lacks.
    except (
        BadZipFile,
        EOFError,
        OSError,
        OverflowError,
        RuntimeError,
        ZstdError,
        zlib.error,
    ) as error:
        cause = str(error) or "it is cut off"
        raise WorkbenchError(f"cannot unpack this Inspect log: {cause}. {REMEDY}") from error


def _unpack(archive: ZipFile, member: ZipInfo) -> bytes:
    """Stops just past the declared size, so a size that lies gains nothing."""
    from zstandard import ZstdDecompressor

    if member.compress_type == ZIP_ZSTANDARD:
        # zipfile cannot unpack zstd, but hands over the packed bytes of a member that it takes for stored.
        packed = ZipInfo(member.filename)
        packed.header_offset = member.header_offset
        packed.file_size = packed.compress_size = member.compress_size
        with ZstdDecompressor().stream_reader(
            archive.open(packed), read_across_frames=True
        ) as unpacking:
            data = unpacking.read(member.file_size + 1)
    elif member.compress_type in (ZIP_STORED, ZIP_DEFLATED):
        with archive.open(member) as stream:
            data = stream.read(member.file_size + 1)
    else:  # zipfile unpacks the other methods without a bound
        raise BadZipFile(f"{member.filename!r} is packed in a way that Inspect does not use")
    if len(data) != member.file_size or zlib.crc32(data) != member.CRC:
        raise BadZipFile(f"{member.filename!r} does not match its declared size and checksum")
    return data


def _parts(task: Task, samples: list[Sample]) -> list[Part]:
    if not samples:
        raise WorkbenchError(
            "this Inspect log holds no samples. Run the task without --no-log-samples."
        )
    # An archive has them in the order in which they finished. Numbers sort before names.
    samples.sort(key=lambda sample: (sample.epoch, isinstance(sample.id, str), sample.id))
    ids = unique(str(s.id) if s.epoch == 1 else f"{s.id}#{s.epoch}" for s in samples)
    cases = [
        (sample, {"id": id_, **_case(sample)}) for id_, sample in zip(ids, samples, strict=True)
    ]

    # A scorer whose value is a dict has judged several things, and gives a part for each key.
    keys: dict[str, dict[str, None]] = {}
    for sample in samples:
        for scorer in sample.scores or {}:
            value = _score(sample, scorer).value
            keys.setdefault(scorer, {}).update(
                dict.fromkeys(value if isinstance(value, dict) else ())
            )
    parts = [
        Part(
            name=f"{scorer} {key or ''}",
            records=[
                case | (_crash(sample) or _judgment(sample, scorer, key)) for sample, case in cases
            ],
            judge=_judge(task, scorer),
            app=task.model,
        )
        for scorer in keys
        for key in list[str | None](keys[scorer]) or [None]
    ]
    return named(
        parts or [Part("", [case | _crash(sample) for sample, case in cases], None, task.model)]
    )


def _judge(task: Task, scorer: str) -> str:
    """The grading model, or else the scorer's name."""
    options = next((s.options for s in task.scorers or [] if s.name == scorer), None) or {}
    model = options.get("model")
    if not model and scorer.startswith("model_graded"):
        model = (task.model_roles or {}).get(
            text(options.get("model_role")) or "grader", task.model
        )
    models = model if isinstance(model, list) else [model]
    return joined([m.get("model") if isinstance(m, dict) else m for m in models], ", ") or scorer


def _case(sample: Sample) -> Record:
    def content(value: str | list[Block]) -> str:
        if isinstance(value, list):
            shown = (block for block in value if block.type != "reasoning")
            return "\n".join(f"[{b.type}]" if b.text is None else content(b.text) for b in shown)
        if value.startswith("attachment://"):
            return sample.attachments.get(value.removeprefix("attachment://"), value)
        return value

    def chat(messages: list[Message]) -> list[Record]:
        return [
            present(
                role=message.role,
                content=content(message.content),
                tool_calls=[
                    tool_call(call.function, call.arguments) for call in message.tool_calls or []
                ],
            )
            for message in messages
        ]

    own = [
        i for i, m in enumerate(sample.messages) if m.role == "assistant" and m.source != "input"
    ]
    output: str | list[Record] | None
    if any(sample.messages[i].tool_calls for i in own):  # an agent's answer is all that it did
        output = chat(sample.messages[own[0] :])
    elif sample.output.completion:
        output = content(sample.output.completion)
    elif sample.output.choices:  # older logs have no completion
        output = content(sample.output.choices[0].message.content)
    else:
        output = None if sample.error else ""
    return present(
        input=content(sample.input) if isinstance(sample.input, str) else chat(sample.input),
        output=output,
        reference=joined(sample.target, "\n"),
        metadata=present(choices=sample.choices) | (sample.metadata or {}),
    )


def _crash(sample: Sample) -> Record:
    """A sample's error is the app's, unless a scorer had already started."""
    if sample.error is None:
        return {}
    first = next((e for e in sample.events if e.event == "error" or e.type == "scorer"), None)
    if first and first.type == "scorer":
        return {} if sample.scores else {"error": "recorded", "reason": sample.error.message}
    return {"error": "app_crash", "reason": sample.error.message}


def _score(sample: Sample, scorer: str) -> Score:
    """The score as the scorer gave it, before anyone edited it."""
    score = (sample.scores or {}).get(scorer)
    if score is None:
        return Score(value=None, explanation=sample.error.message if sample.error else None)
    return score.history[0] if score.history else score


def _judgment(sample: Sample, scorer: str, key: str | None) -> Record:
    score = _score(sample, scorer)
    value: Any = score.value.get(key) if isinstance(score.value, dict) else score.value
    reason = score.explanation or score.reason
    if (grade := GRADES.get(str(value).lower())) is not None:
        return present(verdict=verdict(grade == 1), score=grade, reason=reason)
    with suppress(TypeError, ValueError, OverflowError):
        if math.isfinite(number := float(value)):
            return present(score=number, reason=reason)
        value = None  # NaN is how Inspect writes "unscored"
    if value is None:
        return {"error": "recorded", "reason": reason or "The sample was not scored."}
    return {
        "error": "recorded",
        "reason": f"The score {text(value)} is neither a grade nor a number.",
    }
