"""The local estimate: fit it to cases once, then ask it about blocks of molecules on any machine."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from scipy.sparse import csr_array
from threadpoolctl import ThreadpoolController

from shared.cases.similarity import TanimotoTable, token_matrix
from shared.errors import InputError
from shared.method.local_estimates import LOCAL_ESTIMATE, MIN_CASES, LocalEstimates
from shared.settings.properties import Property
from worker.local.doubt import HALF_WIDTH_IN_SD, in_domain, sd_of
from worker.local.features import featurize
from worker.local.model import Model, from_bytes, to_bytes
from worker.local.posterior import SUMMARY_COLUMNS, Posterior

ESTIMATOR_VERSION = "1"  # part of a stored fit's key: raise it with any change to features or model


def fit_estimator(prop: Property, smiles: Sequence[str], values: Sequence[float]) -> bytes:
    """Fit to standard SMILES and their measured values. The same cases give the same bytes."""
    if len(smiles) < MIN_CASES:
        raise InputError(
            f"A local estimate of {prop.title} needs {MIN_CASES} measured cases, and there are "
            f"{len(smiles)}. Add some with `socrates cases import`."
        )
    from worker.local.fitting import fit_model  # SciPy's solvers are slow to import

    return to_bytes(fit_model(prop, smiles, values))


class Estimator:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._posteriors = [Posterior(expert.process) for expert in model.experts]
        tokens = (np.ones(len(model.token_columns), np.int16), model.token_columns, model.token_starts)
        self._table = TanimotoTable(csr_array(tokens))
        self._thread_pools = ThreadpoolController()

    @classmethod
    def load(cls, blob: bytes) -> Self:
        return cls(from_bytes(blob))

    def estimate(self, smiles: Sequence[str]) -> LocalEstimates:
        """Estimate standard SMILES on one thread. A case, or its mirror image, is estimated out of fold."""
        estimates = np.zeros(len(smiles), LOCAL_ESTIMATE)
        if not len(smiles):
            return estimates
        with self._thread_pools.limit(limits=1):
            self._predict(smiles, estimates)
        self._hold_out_cases(smiles, estimates)
        lowest, highest = self._model.plausible
        estimates["in_domain"] &= (lowest <= estimates["value"]) & (estimates["value"] <= highest)
        estimates["value"] = value = estimates["value"].clip(lowest, highest)
        estimates["low"] = np.maximum(value - HALF_WIDTH_IN_SD * estimates["sd"], lowest)
        estimates["high"] = np.minimum(value + HALF_WIDTH_IN_SD * estimates["sd"], highest)
        return estimates

    def _predict(self, smiles: Sequence[str], estimates: LocalEstimates) -> None:
        model = self._model
        features, tokens = featurize(smiles)
        routes = np.empty(len(smiles), np.int16)
        summaries = np.empty((len(smiles), SUMMARY_COLUMNS))
        queries = token_matrix(tokens, model.vocabulary)
        for chunk, similarities in self._table.in_chunks(queries, tokens.sizes, np.float32):
            estimates["nearest"][chunk] = nearest = similarities.argmax(axis=1)
            estimates["similarity"][chunk] = similarities[np.arange(len(nearest)), nearest]
            routes[chunk] = model.routes[features.amine[chunk].astype(int), nearest]
            for number in np.unique(routes[chunk]):
                rows = routes[chunk] == number
                summaries[chunk][rows] = self._posteriors[number].summarise(
                    features.descriptors[chunk][rows], similarities if rows.all() else similarities[rows]
                )
        for number in np.unique(routes):
            rows, errors = np.flatnonzero(routes == number), model.experts[number].errors
            values, doubts = self._posteriors[number].predict(features.take(rows), summaries[rows])
            estimates["value"][rows] = values
            estimates["sd"][rows] = sd = sd_of(errors, doubts)
            estimates["in_domain"][rows] = in_domain(errors, sd, estimates["similarity"][rows])
        estimates["in_domain"] &= ~features.elements[:, ~model.elements].any(axis=1)
        estimates["crippen"] = features.crippen if model.uses_crippen else np.nan
        if model.uses_crippen:
            estimates["value"] += features.crippen

    def _hold_out_cases(self, smiles: Sequence[str], estimates: LocalEstimates) -> None:
        model = self._model
        positions = np.array([model.positions.get(each, -1) for each in smiles])
        rows = np.flatnonzero(positions >= 0)
        estimates["nearest"][rows] = cases = positions[rows]
        estimates["value"][rows] = model.held_out_value[cases]
        estimates["sd"][rows] = model.held_out_sd[cases]
        estimates["in_domain"][rows] = model.held_out_in_domain[cases]
