"""The keyword options that several functions of the Python API share, with their types."""

import inspect
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal, TypedDict, TypeGuard, TypeVar, get_args, get_type_hints

from workbench.files.options import Reading
from workbench.model.config import AppConfig, JudgeConfig

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])

JudgeChoice = str | JudgeConfig | Callable[..., Any]
RubricChoice = str | Path | Sequence[str | Path]  # of several, the first is for cases without one
AppChoice = str | AppConfig | Callable[..., Any]


class JudgeOptions(TypedDict, total=False):
    """They override what workbench.toml says of a judge."""

    base_url: str | None
    key_env: str | None
    concurrency: int | None
    timeout: float | None
    patience: float | None
    reply_mode: Literal["schema", "tool", "json"] | None
    price: tuple[float, float] | None
    parameters: dict[str, Any] | None
    version: str | None


class RunOptions(JudgeOptions, total=False):
    rubric: RubricChoice | None
    judge: JudgeChoice | None
    app: AppChoice | None
    name: str | None
    against: str | None
    reading: Reading | None
    fresh: bool
    same_question: bool


class GateOptions(TypedDict, total=False):
    """They override [gate] in workbench.toml."""

    min_pass_rate: float | None
    max_error_rate: float | None
    margin: float | None
    uncalibrated: bool | None
    strict: bool | None
    require_recheck: bool | None
    recheck_days: float | None
    max_age_days: float | None


def is_given(choice: T | None) -> TypeGuard[T]:
    """Whether a judge or an app was named. A callable may be false, as an empty dict is."""
    return callable(choice) or bool(choice)


def spelled_out(function: F) -> F:
    """Put each of a function's `**options` into its signature, for help() and a notebook's Tab."""
    signature = inspect.signature(function)
    *own, rest = signature.parameters.values()
    (options,) = get_args(rest.annotation)
    spelled = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=hint)
        for name, hint in get_type_hints(options).items()
    ]
    function.__signature__ = signature.replace(parameters=own + spelled)  # type: ignore[attr-defined]
    return function
