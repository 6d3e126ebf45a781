"""Keeps what one session has worked out, for later sessions that see the same data."""

import hashlib
from collections.abc import Callable, Hashable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import gpuwaste

T = TypeVar("T")


class VersionedCache:
    """Holds one value for each key, until the version of the data behind it changes.

    Threads share it with no lock: at worst, two of them work out the same value.
    """

    def __init__(self) -> None:
        self._entries: dict[Hashable, tuple[object, Any]] = {}

    def get(self, key: Hashable, version: object, make: Callable[[], T]) -> T:
        entry = self._entries.get(key)
        if not entry or entry[0] != version:
            entry = self._entries[key] = version, make()
        return cast(T, entry[1])


def digest_of(*values: object) -> str:
    """Return a version that can be stored, from values whose `repr` is the same in any process."""
    return hashlib.sha256(repr(values).encode()).hexdigest()


@cache
def program_version() -> str:
    """Return a hash of the code and the catalog, since an upgrade of either can change a result."""
    package, version = Path(gpuwaste.__file__).parent, hashlib.sha256()
    for file in sorted([*package.rglob("*.py"), *package.rglob("*.csv")]):
        version.update(file.read_bytes())
    return version.hexdigest()
