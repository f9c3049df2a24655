"""The shape assumed for the error of an estimate: Student's t with four degrees of freedom.

Errors of property models have heavier tails than a normal law. The law is scaled to have the
estimate's own 90% interval, and its distribution function has a closed form, which keeps a
million molecules cheap.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]

Z90 = 1.6448536269514722  # half of a 90% interval, in units of `sd`
_T90 = 2.131846786326649  # the same in units of t


def chance_positive(value: ArrayLike, sd: ArrayLike) -> Floats:
    """The probability that the truth behind an estimate is above zero. With `sd` 0 it is 0, 1/2 or 1."""
    # The clip and the tiny term give infinite and exact values their limits.
    distance = np.clip(value, -1e100, 1e100)
    slant = distance / np.sqrt(distance**2 + np.square(sd) * (2 * Z90 / _T90) ** 2 + 1e-300)
    chance: Floats = 0.5 + slant * (0.75 - 0.25 * slant * slant)
    return chance


def chance_within(value: ArrayLike, sd: ArrayLike, low: float | None, high: float | None) -> Floats:
    """The probability that the truth lies between `low` and `high`, ends included. None is an open end."""
    above_low = np.subtract(value, -np.inf if low is None else low)
    above_high = np.subtract(value, np.inf if high is None else high)
    chance = np.maximum(chance_positive(above_low, sd) - chance_positive(above_high, sd), 0.0)
    return np.where(np.equal(sd, 0), (above_low >= 0) & (above_high <= 0), chance)
