"""What the local estimate and the models say about an item, and the record of how that turned out."""

from typing import Literal

import msgspec

Side = Literal["a", "b"]


class Estimate(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """A value with its 90% interval. `sd` is that of the normal error with the same interval."""

    value: float
    sd: float
    low: float
    high: float


class Opinion(msgspec.Struct, frozen=True):
    """One model's answers about one molecule, each the mean over its runs."""

    model: str  # the name in socrates.toml
    model_id: str  # as the provider returned it
    prior: float
    posterior: float


class Trial(msgspec.Struct, frozen=True):
    """A case predicted with its own value hidden."""

    smiles: str
    family: str
    measured: float
    local: Estimate
    opinions: tuple[Opinion, ...]


class Vote(msgspec.Struct, frozen=True):
    """One job's answers about a pair. Sides are those of the pair, whichever way round it was shown."""

    model: str
    model_id: str
    run: int
    swapped: bool  # the model saw b first
    prior: Side
    prior_confidence: float  # 0.5 to 1
    posterior: Side
    confidence: float


class PairTrial(msgspec.Struct, frozen=True):
    """A pair of cases compared with both values hidden."""

    smiles: tuple[str, str]
    families: tuple[str, str]
    measured: tuple[float, float]
    local: tuple[Estimate, Estimate]
    votes: tuple[Vote, ...]
