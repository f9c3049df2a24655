"""Where a quota's state is kept. A store applies a pure function to it atomically, on its own clock."""

import random
import threading
import time
from collections.abc import Callable
from typing import Protocol, TypeVar

import msgspec
import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from worker.quota.state import State

Result = TypeVar("Result")
Change = Callable[[State | None, float], tuple[State, Result]]

_KEY_PREFIX = "socrates:quota:1:"  # the number changes with the layout of State
_KEEP_SECONDS = 2 * 86_400
_TIMEOUT_SECONDS = 2.0

# Writes ARGV[2] if the key still holds ARGV[1]; otherwise gives the time and what it holds.
_SWAP = """
local stored = redis.call('GET', KEYS[1]) or ''
if ARGV[1] == stored then
    redis.call('SET', KEYS[1], ARGV[2], 'EX', ARGV[3])
    return false
end
local time = redis.call('TIME')
return {time[1], time[2], stored}
"""


class StoreDown(Exception):
    """The state cannot be reached just now."""


class Store(Protocol):
    visit_spacing: float  # visits closer together than this are worth merging

    def look(self, name: str) -> tuple[State | None, float]:
        """The state and the time."""

    def update(self, name: str, change: Change[Result]) -> tuple[State, Result]: ...

    def close(self) -> None: ...


class MemoryStore:
    visit_spacing = 0.0

    def __init__(self) -> None:
        self._states: dict[str, State] = {}
        self._lock = threading.Lock()

    def look(self, name: str) -> tuple[State | None, float]:
        return self._states.get(name), time.monotonic()

    def update(self, name: str, change: Change[Result]) -> tuple[State, Result]:
        with self._lock:
            self._states[name], result = change(*self.look(name))
            return self._states[name], result

    def close(self) -> None:
        self._states.clear()


class RedisStore:
    visit_spacing = 0.015

    def __init__(self, url: str) -> None:
        self._redis = redis.Redis.from_url(
            url,
            socket_timeout=_TIMEOUT_SECONDS,
            socket_connect_timeout=_TIMEOUT_SECONDS,
            retry=Retry(NoBackoff(), 1),
        )
        self._swap = self._redis.register_script(_SWAP)

    def look(self, name: str) -> tuple[State | None, float]:
        stored, now = self._read(name)
        return _decoded(stored), now

    def update(self, name: str, change: Change[Result]) -> tuple[State, Result]:
        deadline = time.monotonic() + _TIMEOUT_SECONDS
        found = self._read(name)
        collisions = 0
        while time.monotonic() < deadline:
            stored, now = found
            state, result = change(_decoded(stored), now)
            newer = self._swapped(name, stored, msgspec.msgpack.encode(state))
            if newer is None:
                return state, result
            found, collisions = newer, collisions + 1
            if collisions % 3 == 0:
                time.sleep(random.uniform(0, 0.001 * collisions))
                found = self._read(name)
        raise StoreDown

    def close(self) -> None:
        self._redis.close()

    def _read(self, name: str) -> tuple[bytes, float]:
        found = self._swapped(name, b"matches no state", b"")
        assert found is not None
        return found

    def _swapped(self, name: str, old: bytes, new: bytes) -> tuple[bytes, float] | None:
        try:
            found = self._swap([_KEY_PREFIX + name], [old, new, _KEEP_SECONDS])
        except redis.RedisError as error:
            raise StoreDown from error
        return (found[2], int(found[0]) + int(found[1]) / 1e6) if found else None


def _decoded(stored: bytes) -> State | None:
    try:
        return msgspec.msgpack.decode(stored, type=State)
    except msgspec.DecodeError:  # empty or spoilt: either way the state is lost
        return None
