"""Fits the kernel's amplitudes to the cases, so that a new property needs no settings."""

import numpy as np
from scipy.linalg import cho_factor, lapack
from scipy.sparse import csr_array

from shared.cases.similarity import DotProducts
from worker.local.kernel import Amplitudes, Floats, Singles

OFFSET_VARIANCE = 2.0
# In the order of Amplitudes, each for a term whose mean diagonal is 1. Few cases stay near these.
_USUAL = np.array([3.0, 0.06, 0.06, 0.015, 0.015, 0.7, 0.1, 0.1])
_PULL = 2.0
_ROUNDS = 15


def fit_amplitudes(
    targets: Floats, smooth: Singles, close: Singles, sizes: Floats, fragments: tuple[csr_array, ...]
) -> Amplitudes:
    """Maximise the marginal likelihood under a weak prior, by MacKay's fixed point."""
    grams = [np.vstack([rows for _, rows in DotProducts(kind).in_chunks(kind)]) for kind in fragments]
    norms = np.array([gram.diagonal().mean() for gram in grams])
    terms = np.array(
        [
            smooth,
            close,
            close * np.outer(sizes, sizes),
            np.eye(len(sizes)),
            np.diag(sizes**2),
            *(gram / norm for gram, norm in zip(grams, norms, strict=True)),
        ]
    )
    amplitudes = _USUAL
    for _ in range(_ROUNDS):
        covariance = np.tensordot(amplitudes, terms, 1) + OFFSET_VARIANCE
        factor, _ = cho_factor(covariance.T, lower=True, overwrite_a=True, check_finite=False)
        lower = np.tril(lapack.dpotri(factor, lower=True, overwrite_c=True)[0])
        inverse = lower + np.tril(lower, -1).T
        weights = inverse @ targets
        explained = amplitudes * ((terms @ weights) @ weights)
        expected = amplitudes * np.tensordot(terms, inverse)
        ratio = np.sqrt(amplitudes / _USUAL)
        amplitudes = amplitudes * (explained + _PULL / ratio) / (expected + _PULL * ratio)
    trend, near, near_by_size, noise, noise_by_size, *by_kind = amplitudes.tolist()
    return Amplitudes(trend, near, near_by_size, noise, noise_by_size, tuple((by_kind / norms).tolist()))
