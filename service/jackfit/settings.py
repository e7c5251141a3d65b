"""Every setting is also an environment variable: JACKFIT_PORT and so on."""

import os
from pathlib import Path
from typing import Any

from pydantic import Field, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from jackfit.errors import InvalidInput
from jackfit.limits import Limits


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Settings(BaseSettings, Limits):
    model_config = SettingsConfigDict(env_prefix="JACKFIT_", env_ignore_empty=True)

    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65535)
    workers: int = Field(default_factory=usable_cores, gt=0)

    data_dir: Path = Field(default_factory=lambda: Path.home() / ".jackfit")
    lease_seconds: float = Field(5, gt=0)

    def store_url(self) -> str:
        return f"sqlite:///{self.data_dir / 'jackfit.db'}"

    def limits(self) -> Limits:
        """The part that workers need, without any secret."""
        return Limits(**{name: getattr(self, name) for name in Limits.model_fields})


def read_settings(**given: Any) -> Settings:
    try:
        return Settings(**given)
    except ValidationError as error:
        fault = error.errors()[0]
        name = "".join(f"JACKFIT_{part}: ".upper() for part in map(str, fault["loc"][:1]))
        raise InvalidInput(name + fault["msg"].removeprefix("Value error, ")) from None
