"""The estimator as it runs in a child of the process pool, which keeps its recent fits loaded."""

from collections.abc import Sequence
from functools import lru_cache

from shared.method.local_estimates import LocalEstimates
from worker.local.estimator import Estimator

_load = lru_cache(maxsize=4)(Estimator.load)


def estimate_block(fitted: bytes, smiles: Sequence[str]) -> LocalEstimates:
    return _load(fitted).estimate(smiles)
