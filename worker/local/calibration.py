"""Fits the width of the intervals to out-of-fold errors."""

import math

import numpy as np
from scipy.optimize import minimize

from worker.local.doubt import COVERAGE, HALF_WIDTH_IN_SD
from worker.local.kernel import Floats
from worker.local.model import ErrorModel

_USUAL_SHARES = np.array([1.0, 0.3, 1.0, 1.0, 1.0, 1.0])
_SHARE_SPREAD = 0.7  # of their logarithms: few cases leave the shares as they usually are
_DOMAIN_SHARE = 0.975
_OPTIMISM = 1.5


def fit_errors(errors: Floats, doubts: Floats, resolution: float) -> ErrorModel:
    """Weigh the sources of doubt by Laplace likelihood, then stretch them to the conformal quantile."""
    misses = np.maximum(np.abs(errors), resolution / 2)

    def cost(logs: Floats) -> tuple[float, Floats]:
        parts = doubts * _USUAL_SHARES * np.exp(logs)
        variance = parts.sum(axis=1)
        scores = misses / np.sqrt(variance)
        # The common scale is profiled out.
        value = len(misses) * np.log(scores.mean()) + np.log(variance).sum() / 2
        slope = ((1 - scores / scores.mean()) / variance) @ parts / 2
        return value + logs @ logs / (2 * _SHARE_SPREAD**2), slope + logs / _SHARE_SPREAD**2

    shares = _USUAL_SHARES * np.exp(minimize(cost, np.zeros(doubts.shape[1]), jac=True, method="L-BFGS-B").x)
    spread = np.sqrt(doubts @ shares)
    rank = min(math.ceil((len(misses) + 1) * COVERAGE), len(misses))
    stretch = np.sort(misses / spread)[rank - 1] / HALF_WIDTH_IN_SD
    # The amplitudes and shares were fitted to these same cases, which flatters a small number of them.
    stretch *= 1 + _OPTIMISM / len(misses)
    usual_sd = stretch * np.quantile(spread, _DOMAIN_SHARE)
    return ErrorModel(shares * stretch**2, float(usual_sd))
