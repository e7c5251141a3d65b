"""Model selection by maximum likelihood and the jackknife information criterion."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"
__all__ = [
    "Client",
    "ConnectionFailed",
    "InvalidInput",
    "JackfitError",
    "JobFailed",
    "RequestFailed",
    "load",
    "select",
    "simulate",
]

if TYPE_CHECKING:
    from jackfit.client import Client, ConnectionFailed, JobFailed, RequestFailed
    from jackfit.errors import InvalidInput, JackfitError
    from jackfit.library import load, select, simulate


def __getattr__(name: str) -> Any:
    """Import a name only when it is used, so that the command starts quickly."""
    if name not in __all__:
        raise AttributeError(name)
    if name in ("InvalidInput", "JackfitError"):
        return getattr(import_module("jackfit.errors"), name)
    return getattr(import_module("jackfit.library" if name.islower() else "jackfit.client"), name)
