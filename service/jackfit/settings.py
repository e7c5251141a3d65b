"""Every setting is also an environment variable: JACKFIT_PORT and so on."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import BeforeValidator, Field, FilePath, ValidationError, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from jackfit.errors import InvalidInput
from jackfit.hosts import is_loopback, usable_cores
from jackfit.limits import Limits

_PORT = 8000


def _parted(value: object) -> object:
    return (
        [part.strip() for part in value.split(",") if part.strip()]
        if isinstance(value, str)
        else value
    )


Commas = Annotated[list[str], NoDecode, BeforeValidator(_parted)]


def _unless_a_service_link(value: object) -> object:
    """Kubernetes gives each pod JACKFIT_PORT=tcp://..., if it has a Service named jackfit."""
    return _PORT if isinstance(value, str) and value.startswith("tcp://") else value


class Settings(BaseSettings, Limits):
    model_config = SettingsConfigDict(env_prefix="JACKFIT_", env_ignore_empty=True)

    host: str = "127.0.0.1"
    port: Annotated[int, BeforeValidator(_unless_a_service_link)] = Field(_PORT, ge=0, le=65535)
    workers: int = Field(default_factory=usable_cores, gt=0)
    worker_memory_bytes: int | None = Field(None, gt=0)
    data_dir: Path = Field(default_factory=lambda: Path.home() / ".jackfit")
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    api_keys: Commas = Field([], repr=False)
    open: bool = False
    allowed_hosts: Commas = []
    cors_origins: Commas = []
    root_path: str = Field("", pattern=r"^(/[\w.~-]+)*/?$")

    database_url: str | None = Field(None, repr=False, pattern=r"^postgres(ql)?(\+psycopg)?://")
    lease_seconds: float = Field(5, gt=0)
    dask_scheduler: str | None = None
    dask_ca_file: FilePath | None = None
    dask_cert_file: FilePath | None = None
    dask_key_file: FilePath | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.open and self.api_keys:
            raise ValueError("Set JACKFIT_OPEN or JACKFIT_API_KEYS, not both.")
        if self.dask_scheduler:
            # Whoever reaches a scheduler can run code on its workers, and on this server.
            address = urlsplit(self.dask_scheduler)
            secured = address.scheme == "tls" and self.dask_ca_file and self.dask_cert_file
            if not secured and not (
                address.scheme == "tcp" and is_loopback(address.hostname or "")
            ):
                raise ValueError(
                    "JACKFIT_DASK_SCHEDULER needs a tls:// address, with JACKFIT_DASK_CA_FILE and"
                    " JACKFIT_DASK_CERT_FILE. Plain tcp:// is for loopback only."
                )
        return self

    def store_url(self) -> str:
        return self.database_url or f"sqlite:///{self.data_dir / 'jackfit.db'}"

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
