"""The base of everything that users write in TOML."""

from pydantic import BaseModel, ConfigDict


class Strict(BaseModel):
    # An unknown key is usually a typo that would silently switch a rule off.
    # Schemas are built on first use, which keeps start-up short.
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


class Mistake(ValueError):
    """A mistake found while validating a whole file, with the path of keys at which it stands."""

    def __init__(self, message: str, *where: str | int) -> None:
        super().__init__(message)
        self.where = where
