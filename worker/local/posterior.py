"""What one fitted process says about new molecules. Every sum runs along one row, never across a block."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from worker.local.doubt import sources_of_doubt
from worker.local.features import Features
from worker.local.fragments import COLUMNS
from worker.local.kernel import Correlations, Floats, Singles
from worker.local.model import Process

SUMMARY_COLUMNS = 5


class Posterior:
    def __init__(self, process: Process) -> None:
        self._process = process
        self._correlations = Correlations(process.coordinates)
        self._sized_weights = process.weights * process.sizes

    def summarise(self, descriptors: Floats, similarities: Singles) -> Floats:
        """Reduce a few molecules' rows of similarities to all cases to the little that `predict` needs."""
        process = self._process
        coordinates = process.scale.coordinates(descriptors)
        smooth, close = self._correlations.to(coordinates, similarities.take(process.members, axis=1))
        exact_close = close.astype(np.float64)
        return np.column_stack(
            (
                np.vecdot(smooth.astype(np.float64), process.weights),
                np.vecdot(exact_close, process.weights),
                np.vecdot(exact_close, self._sized_weights),
                smooth.max(axis=1),
                close.max(axis=1),
            )
        )

    def predict(self, features: Features, summaries: Floats) -> tuple[Floats, Floats]:
        """The values, less the baseline, and their sources of doubt."""
        process, amplitudes = self._process, self._process.amplitudes
        smooth, close, sized_close, highest_smooth, highest_close = summaries.T
        sizes = process.scale.size(features.atoms)
        values = process.offset + amplitudes.smooth * smooth + amplitudes.close * close
        values += amplitudes.close_by_size * sizes * sized_close
        novelty = []
        for counts, known in zip(features.fragments, process.contributions, strict=True):
            values += counts @ _spread_out(known.columns, known.values, 0.0)
            squares = csr_array((counts.data**2, counts.indices, counts.indptr), counts.shape)
            novelty.append(squares @ _spread_out(known.columns, 1 / (1 + known.evidence), 1.0))
        return values, sources_of_doubt(amplitudes, sizes, highest_smooth, highest_close, novelty)


def _spread_out(columns: NDArray[np.int32], values: NDArray[Any], elsewhere: float) -> Floats:
    table = np.full(COLUMNS, elsewhere)
    table[columns] = values
    return table
