"""A fitted model as plain data, and its form as bytes: MessagePack, so that loading runs no code."""

import zlib
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from worker.local.kernel import Amplitudes, Floats, Scale


class Contributions(msgspec.Struct, frozen=True):
    """The fragments of one kind that the cases have."""

    columns: NDArray[np.int32]
    values: NDArray[np.float32]
    evidence: NDArray[np.float32]  # the sum of its squared counts in the cases


class Process(msgspec.Struct, frozen=True):
    """A Gaussian process on some of the cases."""

    members: NDArray[np.int32]
    scale: Scale
    coordinates: NDArray[np.int16]
    sizes: Floats
    amplitudes: Amplitudes
    offset: float
    weights: Floats  # one for each member, in the property's unit
    contributions: tuple[Contributions, ...]


class ErrorModel(msgspec.Struct, frozen=True):
    """From the sources of doubt about a molecule to the width of its interval."""

    coefficients: Floats
    usual_sd: float  # few of the cases' own estimates are less sure than this


class Expert(msgspec.Struct, frozen=True):
    process: Process
    errors: ErrorModel


class Model(msgspec.Struct, frozen=True):
    plausible: tuple[float, float]
    uses_crippen: bool
    experts: tuple[Expert, ...]
    routes: NDArray[np.int16]  # the expert, by whether the molecule is an amine and by its nearest case
    elements: NDArray[np.bool_]
    # The cases' Morgan tokens, as the rows of a sparse matrix.
    vocabulary: NDArray[np.uint64]
    token_columns: NDArray[np.int32]
    token_starts: NDArray[np.int32]
    # Each case and its mirror image, with the estimate made without its family.
    positions: dict[str, int]
    held_out_value: Floats
    held_out_sd: Floats
    held_out_in_domain: NDArray[np.bool_]


def to_bytes(model: Model) -> bytes:
    def flatten(array: NDArray[Any]) -> tuple[str, tuple[int, ...], bytes]:
        return array.dtype.str, array.shape, array.tobytes()

    return zlib.compress(msgspec.msgpack.encode(model, enc_hook=flatten), 1)


def from_bytes(blob: bytes) -> Model:
    def restore(_: type, flat: Any) -> NDArray[Any]:
        dtype, shape, data = flat
        return np.frombuffer(data, dtype).reshape(shape)

    return msgspec.msgpack.decode(zlib.decompress(blob), type=Model, dec_hook=restore)
