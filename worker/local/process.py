"""Fits one Gaussian process, and works out in closed form what it says of each family left out."""

import msgspec
import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_solve, cholesky, lapack
from scipy.sparse import csr_array, hstack

from shared.cases.similarity import DotProducts, TanimotoTable
from worker.local.amplitudes import OFFSET_VARIANCE, fit_amplitudes
from worker.local.doubt import sources_of_doubt
from worker.local.features import Features
from worker.local.kernel import Amplitudes, Correlations, Floats, Singles, scale_of
from worker.local.model import Contributions, Process

_AMPLITUDE_SAMPLE = 1000
# Times the variance and the root of the number of cases. Values with less noise than that, such as computed
# ones, would make a factorisation in single precision fail.
_LEAST_NOISE = 1e-5


class Cases(msgspec.Struct, frozen=True):
    features: Features
    tokens: csr_array
    targets: Floats  # the measured value, less the baseline
    families: NDArray[np.int64]

    def take(self, rows: NDArray[np.int32]) -> "Cases":
        return Cases(self.features.take(rows), self.tokens[rows], self.targets[rows], self.families[rows])


class HeldOut(msgspec.Struct, frozen=True):
    """For each member, with its family left out."""

    errors: Floats  # measured less estimated
    doubts: Floats
    similarity: Floats


def fit_process(library: Cases, members: NDArray[np.int32], resolution: float) -> tuple[Process, HeldOut]:
    """The amplitudes are fitted to the first of the members."""
    cases = library.take(members)
    scale = scale_of(cases.features.descriptors, cases.features.atoms)
    coordinates, sizes = scale.coordinates(cases.features.descriptors), scale.size(cases.features.atoms)
    mean, spread = cases.targets.mean(), max(cases.targets.std(), resolution)

    sample = library.take(members[:_AMPLITUDE_SAMPLE])
    count = len(sample.targets)
    chunks = TanimotoTable(sample.tokens).in_chunks(sample.tokens, np.diff(sample.tokens.indptr), np.float32)
    similarities = np.vstack([rows for _, rows in chunks])
    smooth, close = Correlations(coordinates[:count]).to(coordinates[:count], similarities)
    targets = (sample.targets - mean) / spread
    amplitudes = fit_amplitudes(targets, smooth, close, sizes[:count], sample.features.fragments)

    covariance, highest = _covariance(cases, amplitudes, coordinates, sizes)
    weights, errors = _solve(covariance, cases.targets - mean, cases.families)
    contributions = tuple(
        _contributions(kind, amplitude * weights)
        for kind, amplitude in zip(cases.features.fragments, amplitudes.fragments, strict=True)
    )
    offset = float(mean + OFFSET_VARIANCE * weights.sum())
    novelty = [_held_out_novelty(kind, cases.families) for kind in cases.features.fragments]
    return (
        Process(members, scale, coordinates, sizes, amplitudes, offset, weights, contributions),
        HeldOut(errors, sources_of_doubt(amplitudes, sizes, highest[0], highest[1], novelty), highest[2]),
    )


def _covariance(
    cases: Cases, amplitudes: Amplitudes, coordinates: NDArray[np.int16], sizes: Floats
) -> tuple[Singles, Floats]:
    """The matrix, and each case's highest smooth, close and Tanimoto correlation outside its family."""
    covariance = np.empty((len(sizes), len(sizes)), np.float32)
    weighted = zip(cases.features.fragments, amplitudes.fragments, strict=True)
    fragments = hstack([kind * amplitude**0.5 for kind, amplitude in weighted], format="csr")
    for chunk, products in DotProducts(fragments).in_chunks(fragments):
        covariance[chunk] = products

    highest = np.empty((3, len(sizes)))
    correlations, size = Correlations(coordinates), sizes.astype(np.float32)
    table = TanimotoTable(cases.tokens)
    for chunk, similarities in table.in_chunks(cases.tokens, np.diff(cases.tokens.indptr), np.float32):
        smooth, close = correlations.to(coordinates[chunk], similarities)
        close_variance = amplitudes.close + np.outer(amplitudes.close_by_size * size[chunk], size)
        covariance[chunk] += amplitudes.smooth * smooth + close_variance * close + OFFSET_VARIANCE
        kin = cases.families[chunk, None] == cases.families
        for row, term in zip(highest, (smooth, close, similarities), strict=True):
            term[kin] = 0
            row[chunk] = term.max(axis=1)
    noise = amplitudes.noise + amplitudes.noise_by_size * sizes**2
    variance = covariance.diagonal()
    np.fill_diagonal(covariance, variance + np.maximum(noise, _LEAST_NOISE * len(sizes) ** 0.5 * variance))
    return covariance, highest


def _solve(covariance: Singles, targets: Floats, families: NDArray[np.int64]) -> tuple[Floats, Floats]:
    """The weights, and the errors with each family left out. It works in the matrix's own memory."""
    factor = cholesky(covariance.T, lower=True, overwrite_a=True, check_finite=False)
    weights = cho_solve((factor, True), targets.astype(np.float32), check_finite=False).astype(np.float64)
    inverse_factor = lapack.strtri(factor, lower=True, overwrite_c=True)[0]
    errors = np.empty_like(weights)
    order = np.argsort(families, kind="stable")
    for family in np.split(order, np.flatnonzero(np.diff(families[order])) + 1):
        columns = inverse_factor[family[0] :, family].astype(np.float64)
        errors[family] = np.linalg.solve(columns.T @ columns, weights[family])
    return weights, errors


def _contributions(counts: csr_array, weights: Floats) -> Contributions:
    evidence = np.bincount(counts.indices, counts.data**2)
    columns = np.flatnonzero(evidence).astype(np.int32)
    values = (weights @ counts)[columns]
    return Contributions(columns, values.astype(np.float32), evidence[columns].astype(np.float32))


def _held_out_novelty(counts: csr_array, families: NDArray[np.int64]) -> Floats:
    squares = counts.data.astype(np.float64) ** 2
    rows = np.repeat(np.arange(len(families)), np.diff(counts.indptr))
    _, cell = np.unique(families[rows] * counts.shape[1] + counts.indices, return_inverse=True)
    evidence = np.bincount(counts.indices, squares)[counts.indices] - np.bincount(cell, squares)[cell]
    return np.bincount(rows, squares / (1 + evidence), len(families)).astype(np.float64)
