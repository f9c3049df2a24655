"""Equations 1 to 4 of the paper, and rank correlation.

`weights` counts each item, and a matrix of them gives one result a row, as a bootstrap needs.
A result that is not defined is NaN.
"""

import numpy as np
from numpy.typing import ArrayLike

from shared.method.error_law import Floats


def average(values: ArrayLike, weights: ArrayLike = 1.0) -> Floats:
    values, weights = np.broadcast_arrays(np.asarray(values, dtype=float), weights)
    return _ratio((values * weights).sum(axis=-1), weights.sum(axis=-1))


def mean_absolute_error(measured: ArrayLike, predicted: ArrayLike, weights: ArrayLike = 1.0) -> Floats:
    return average(np.abs(np.subtract(measured, predicted)), weights)


def r_squared(measured: ArrayLike, predicted: ArrayLike, weights: ArrayLike = 1.0) -> Floats:
    spread = average(np.subtract(measured, average(measured, weights)[..., None]) ** 2, weights)
    # Equal measurements leave a spread of rounding error only.
    spread = np.where(spread > 1e-18, spread, 0.0)
    return 1 - _ratio(average(np.subtract(measured, predicted) ** 2, weights), spread)


def accuracy(a_is_higher: ArrayLike, said_a: ArrayLike, weights: ArrayLike = 1.0) -> Floats:
    """`said_a` is 1 or 0, or 1/2 for no answer, which scores as a coin would."""
    return 1 - mean_absolute_error(np.asarray(a_is_higher, dtype=float), said_a, weights)


def f1_score(a_is_higher: ArrayLike, said_a: ArrayLike, weights: ArrayLike = 1.0) -> Floats:
    """The harmonic mean of precision and recall. A pair is positive when A is higher."""
    true_positives = average(np.multiply(a_is_higher, said_a), weights)
    return _ratio(2 * true_positives, average(a_is_higher, weights) + average(said_a, weights))


def rank_correlation(measured: ArrayLike, predicted: ArrayLike) -> Floats:
    """Spearman's coefficient."""
    first, second = _centred_ranks(measured), _centred_ranks(predicted)
    return _ratio(first @ second, np.sqrt((first @ first) * (second @ second)))


def _centred_ranks(values: ArrayLike) -> Floats:
    ordered = np.sort(np.asarray(values))
    below, up_to = np.searchsorted(ordered, values, "left"), np.searchsorted(ordered, values, "right")
    return np.asarray((below + up_to - len(ordered)) / 2)


def _ratio(numerator: ArrayLike, denominator: ArrayLike) -> Floats:
    return np.asarray(np.divide(numerator, np.where(np.equal(denominator, 0), np.nan, denominator)))
