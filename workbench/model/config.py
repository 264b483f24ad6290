"""workbench.toml: named judges and apps, and the gate's rules."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from workbench.model.strict import Mistake, Strict

BUILT_IN = ("openai:", "py:", "cmd:", "http:", "https:")

USUAL_CONCURRENCY = 8

Dollars = Annotated[float, Field(ge=0)]


def is_fake(name: str) -> bool:
    """Whether a name means the simulation, as `fake` and `fake:fair` do."""
    return name.partition(":")[0] == "fake"


class Service(Strict):
    """What judges and apps have in common."""

    use: str  # fake, openai:MODEL, py:MODULE:FUNCTION, cmd:COMMAND, or for an app a URL
    version: str | None = None
    base_url: str | None = None
    key_env: str | None = None  # the name of the variable, never the key
    parameters: dict[str, Any] = {}
    concurrency: int | None = Field(default=None, ge=1, le=1024)
    timeout: float = Field(default=120, gt=0)
    patience: float = Field(default=30, ge=0)  # seconds for which an outage is waited out
    price: tuple[Dollars, Dollars] | None = None  # dollars for a million tokens, in and out
    _is_billed: bool = False  # its server is known to bill, though at no known price

    @property
    def calls_at_once(self) -> int:
        """The user's own code may share a variable or a file between calls, and mix up cases."""
        if self.concurrency:
            return self.concurrency
        return 1 if self.use.startswith(("py:", "cmd:")) else USUAL_CONCURRENCY


class JudgeConfig(Service):
    reply_mode: Literal["schema", "tool", "json"] = "schema"


class AppConfig(Service):
    model: str | None = None
    system: str | None = None


class GateRules(Strict):
    min_pass_rate: float | None = Field(default=None, ge=0, le=1)
    max_error_rate: float = Field(default=0.05, ge=0, le=1)
    margin: float = Field(default=0.05, gt=0, le=1)
    baseline: str | None = None
    uncalibrated: bool = False
    strict: bool = False
    require_recheck: bool = False
    recheck_days: float = Field(default=7, gt=0)
    max_age_days: float | None = Field(default=None, ge=0)


class Bar(Strict):
    min_kappa: float | None = Field(default=None, ge=-1, lt=1)
    min_recall: float | None = Field(default=None, ge=0, lt=1)


class CostRules(Strict):
    ask_above: float = Field(default=5, ge=0)  # dollars for one command that has no --max-cost


class Config(Strict):
    judges: dict[str, JudgeConfig] = {}
    apps: dict[str, AppConfig] = {}
    freeze: Bar = Field(default_factory=Bar)
    gate: GateRules = Field(default_factory=GateRules)
    cost: CostRules = Field(default_factory=CostRules)

    @model_validator(mode="after")
    def _keep_built_in_names(self) -> Self:
        """Otherwise this file would choose what `--judge fake` runs."""
        for table, names in (("judges", self.judges), ("apps", self.apps)):
            for name in names:
                if is_fake(name) or name.startswith(BUILT_IN):
                    raise Mistake(f"'{name}' is a built-in name. Choose another", table, name)
        return self
