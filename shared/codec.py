"""The one encoding of large stored values: compressed JSON."""

import hashlib
import zlib
from typing import Any, TypeVar

import msgspec

Value = TypeVar("Value")


def compress(value: object) -> bytes:
    return zlib.compress(msgspec.json.encode(value), 1)


def expand(blob: bytes, kind: type[Value]) -> Value:
    return msgspec.json.decode(zlib.decompress(blob), type=kind)


def digest(*parts: Any) -> str:
    return hashlib.blake2b(msgspec.json.encode(parts), digest_size=16).hexdigest()
