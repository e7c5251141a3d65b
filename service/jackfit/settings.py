"""Every setting is also an environment variable: JACKFIT_PORT and so on."""

import os
from pathlib import Path

from pydantic import Field
from pydantic_settings import BaseSettings, SettingsConfigDict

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
