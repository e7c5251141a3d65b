"""Who is calling. A key's owner is a digest of it, so the store never holds a key."""

import hashlib
import os
import secrets
from dataclasses import dataclass

from jackfit.hosts import is_loopback
from jackfit.settings import Settings

COOKIE = "jackfit_key"
SOLE_USER = ""  # owns what was stored with no key, or with the generated one


def _digest(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()


@dataclass(frozen=True)
class Keys:
    owners: dict[str, str]  # by digest, so that a look-up's time says nothing of a key

    def owner(self, key: str | None) -> str | None:
        return self.owners.get(_digest(key or "")) if self.owners else SOLE_USER


def keys_for(settings: Settings) -> Keys:
    if settings.api_keys or settings.open or is_loopback(settings.host):
        return Keys({own: own for own in map(_digest, settings.api_keys)})
    path = settings.data_dir / "api-key"
    if not path.exists() or not path.read_text().strip():
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        with open(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600), "w") as file:
            file.write(f"jf_{secrets.token_urlsafe(24)}\n")
        print(f"Made an API key, kept in {path}: {path.read_text().strip()}", flush=True)
    else:
        print(f"The API key is in {path}", flush=True)
    return Keys({_digest(path.read_text().strip()): SOLE_USER})
