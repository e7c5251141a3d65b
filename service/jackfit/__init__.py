"""Model selection by maximum likelihood and the jackknife information criterion."""

from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"
__all__ = ["Client", "ConnectionFailed", "JackfitError", "JobFailed", "RequestFailed"]

if TYPE_CHECKING:
    from jackfit.client import Client, ConnectionFailed, JobFailed, RequestFailed
    from jackfit.errors import JackfitError


def __getattr__(name: str) -> Any:
    """Late, so that the command starts quickly."""
    if name not in __all__:
        raise AttributeError(name)
    from importlib import import_module

    return getattr(import_module("jackfit.client"), name)
