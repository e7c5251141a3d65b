"""JSON in and out, for requests, files and answers."""

import json
from typing import Any

import orjson

from jackfit.errors import InvalidInput

# Each digit becomes 0, a decimal point stays, and every other byte becomes a space.
_SHAPES = bytes(48 if 48 <= byte <= 57 else 46 if byte == 46 else 32 for byte in range(256))
_LONG_INTEGER = b" " + b"0" * 19


def parse_json(body: bytes) -> Any:
    body = body.removeprefix(b"\xef\xbb\xbf")
    try:
        content = orjson.loads(body)
    except orjson.JSONDecodeError as error:
        if "memory" in error.msg:
            raise MemoryError from None
        here = error.doc[error.pos : error.pos + 9].lstrip("-")
        if here.startswith(("NaN", "Infinity")):
            cause = "NaN and Infinity are not JSON. Send null for a missing value"
        else:
            cause = f"This is not valid JSON: {error.msg}"
        raise InvalidInput(f"{cause} (line {error.lineno}, column {error.colno}).") from None
    # orjson rounds an integer past 64 bits to a float, which would merge long ids.
    return json.loads(body) if _LONG_INTEGER in body.translate(_SHAPES) else content


def written(content: object) -> bytes:
    """Return JSON, in which a number that is not finite becomes null."""
    return orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY)
