"""The covariance between two molecules' values: a sum of terms, in units of the cases' variance."""

from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

# Descriptors are rounded to small integers, so that single-precision matrix products of them are exact:
# a molecule's distances cannot depend on its place in a block.
_STEPS = 24  # to a standard deviation
_LIMIT = 12 * _STEPS  # keeps squared distances under 2**24 for up to 50 descriptors
_SMOOTH_RANGE, _CLOSE_RANGE = 8, 1  # mean squared differences, in variances, at which a term halves

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]


class Amplitudes(msgspec.Struct, frozen=True):
    smooth: float  # a slow trend over the descriptors
    close: float  # shared by molecules alike in both fingerprint and descriptors
    close_by_size: float  # the same, growing with the molecules
    noise: float
    noise_by_size: float
    fragments: tuple[float, ...]  # the variance of one fragment's contribution, for each kind


class Scale(msgspec.Struct, frozen=True):
    """What is usual among the cases."""

    centre: Floats
    step: Floats
    atoms: float

    def coordinates(self, descriptors: Floats) -> NDArray[np.int16]:
        return np.rint((descriptors - self.centre) / self.step).clip(-_LIMIT, _LIMIT).astype(np.int16)

    def size(self, atoms: Floats) -> Floats:
        return np.sqrt(atoms / self.atoms)


def scale_of(descriptors: Floats, atoms: Floats) -> Scale:
    # The floor keeps a group that few cases have, or none, from outweighing all the rest.
    spread = np.maximum(descriptors.std(axis=0), 0.3)
    return Scale(descriptors.mean(axis=0), spread / _STEPS, float(atoms.mean()))


class Correlations:
    """The two terms that are not sums over fragments, from any molecules to fixed cases."""

    def __init__(self, coordinates: NDArray[np.int16]) -> None:
        cases = coordinates.astype(np.float32)
        self._cases = np.vstack((-2 * cases.T, np.ones(len(cases), np.float32), (cases**2).sum(axis=1)))
        self._unit = _STEPS**2 * cases.shape[1]

    def to(self, coordinates: NDArray[np.int16], similarities: NDArray[Any]) -> tuple[Singles, Singles]:
        """The smooth and the close correlations, given the Tanimoto similarities."""
        rows = coordinates.astype(np.float32)
        rows = np.column_stack((rows, (rows**2).sum(axis=1), np.ones(len(rows), np.float32)))
        squared_distances = rows @ self._cases
        smooth = squared_distances + _SMOOTH_RANGE * self._unit
        np.divide(_SMOOTH_RANGE * self._unit, smooth, out=smooth)
        close = np.add(squared_distances, _CLOSE_RANGE * self._unit, out=squared_distances)
        np.divide(_CLOSE_RANGE * self._unit, close, out=close)
        close *= similarities
        return smooth, close
