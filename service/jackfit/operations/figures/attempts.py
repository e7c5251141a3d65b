"""A figure that cannot be made is left out and named. It never fails the job."""

import logging
from collections.abc import Callable, Mapping

import numpy as np

from jackfit.errors import Overran, Unfittable
from jackfit.operations.answers import Answer

logger = logging.getLogger("jackfit")


def attempted(makers: Mapping[str, Callable[[], object]]) -> Answer:
    """Return whatever each maker makes, by its key, and under `failed` the keys of the rest."""
    found: Answer = {}
    for key, make in makers.items():
        try:
            if made := make():
                found[key] = _plain(made)
        except Overran:  # the whole request is about to be run again with more time
            raise
        except Exception as error:
            if not isinstance(error, Unfittable):  # as is a custom family too costly to sum
                logger.warning("The figure %s could not be made.", key, exc_info=True)
            found.setdefault("failed", []).append(key)
    return found


def _plain(made: object) -> object:
    """Return it with lists for arrays, as the JSON writer refuses one that is not contiguous."""
    if isinstance(made, np.ndarray | np.generic):
        return made.tolist()
    if isinstance(made, dict):
        return {key: _plain(value) for key, value in made.items()}
    return [_plain(each) for each in made] if isinstance(made, list | tuple) else made
