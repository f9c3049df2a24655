"""Exact Tanimoto similarity of molecules to many cases."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from shared.chemistry.fingerprints import Tokens, fingerprint

_COMMON_SHARE = 1 / 50  # a column that more cases than this have is faster dense
_CELLS_AT_ONCE = 250_000  # query x case cells that stay in the processor's cache


def token_matrix(tokens: Tokens, vocabulary: NDArray[np.uint64]) -> csr_array:
    """Count each molecule's tokens in the columns of a sorted vocabulary, dropping unknown ones."""
    distinct, which = np.unique(tokens.keys, return_inverse=True)
    columns = np.searchsorted(vocabulary, distinct)
    known = columns < len(vocabulary)
    known[known] = vocabulary[columns[known]] == distinct[known]
    kept = known[which]
    rows = np.repeat(np.arange(len(tokens.sizes), dtype=np.int32), tokens.sizes)[kept]
    cells = (rows, columns.astype(np.int32)[which[kept]])
    return csr_array((np.ones(len(rows), np.int16), cells), shape=(len(tokens.sizes), len(vocabulary)))


def row_chunks(rows: int, columns: int) -> Iterator[slice]:
    step = max(8, _CELLS_AT_ONCE // max(columns, 1))
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))


class DotProducts:
    """Dot products of sparse rows with fixed ones. It uses no BLAS, so no threads and no reordered sums."""

    def __init__(self, fixed: csr_array) -> None:
        by_column = fixed.T.tocsr()
        common = np.diff(by_column.indptr) > _COMMON_SHARE * fixed.shape[0]
        self._common = np.flatnonzero(common)
        self._dense = by_column[self._common].toarray()
        by_column.data[np.repeat(common, np.diff(by_column.indptr))] = 0
        by_column.eliminate_zeros()
        self._sparse = by_column

    def in_chunks(self, rows: csr_array) -> Iterator[tuple[slice, NDArray[Any]]]:
        common = rows[:, self._common]
        for chunk in row_chunks(rows.shape[0], self._dense.shape[1]):
            products = (rows[chunk] @ self._sparse).toarray()
            products += common[chunk] @ self._dense
            yield chunk, products


class TanimotoTable:
    """Similarities to the cases whose token matrix it is given."""

    def __init__(self, cases: csr_array) -> None:
        self._overlap = DotProducts(cases)
        self._sizes = np.diff(cases.indptr)

    def in_chunks(
        self, queries: csr_array, sizes: NDArray[np.int64], dtype: type[np.floating[Any]]
    ) -> Iterator[tuple[slice, NDArray[Any]]]:
        """`sizes` counts all of each query's tokens, also those that no case has."""
        case_sizes, query_sizes = self._sizes.astype(dtype), sizes.astype(dtype)
        for chunk, overlap in self._overlap.in_chunks(queries):
            both = overlap.astype(dtype)
            either = case_sizes - both
            either += query_sizes[chunk, None]
            both /= either
            yield chunk, both


class SimilarityIndex:
    """Finds the nearest of a list of standard SMILES, by Tanimoto on Morgan counts of radius 2."""

    def __init__(self, smiles: Sequence[str]) -> None:
        tokens = fingerprint(smiles)
        self._vocabulary = np.unique(tokens.keys)
        self._table = TanimotoTable(token_matrix(tokens, self._vocabulary))

    def nearest(self, queries: Sequence[str], limit: int, above: float) -> list[list[tuple[int, float]]]:
        """For each query, up to `limit` (position, similarity > `above`): best first, then earliest."""
        tokens = fingerprint(queries)
        chunks = self._table.in_chunks(token_matrix(tokens, self._vocabulary), tokens.sizes, np.float64)
        return [_best(row, limit, above) for _, similarities in chunks for row in similarities]


def _best(similarities: NDArray[np.float64], limit: int, above: float) -> list[tuple[int, float]]:
    # The best few of a sample bound the best few of all from below, which leaves little to sort.
    sample = similarities[::16]
    floor = np.partition(sample, -limit)[-limit] if 0 < limit <= len(sample) else above
    candidates = np.flatnonzero(similarities >= floor if floor > above else similarities > above)
    best = candidates[np.argsort(-similarities[candidates], kind="stable")[:limit]]
    return list(zip(best.tolist(), similarities[best].tolist(), strict=True))
