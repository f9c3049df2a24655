"""The results of an evaluation. Every field is plain JSON, and a figure that is not defined is None."""

from typing import Literal

import msgspec

RowKind = Literal["model", "average", "consensus", "baseline"]

AVERAGE, LOCAL, CRIPPEN = "average", "local estimate", "Crippen"


class Measure(msgspec.Struct, frozen=True):
    """A figure with its 95% bootstrap interval."""

    value: float
    low: float
    high: float


class Contest(msgspec.Struct, frozen=True):
    """A consensus against the local estimate, on the items that no model remembered."""

    strategy: str
    items: int
    gain: Measure | None  # lower MAE or higher accuracy; positive favours the panel
    winner: Literal["panel", "local", "too few to tell"]


class ModelRecall(msgspec.Struct, frozen=True):
    model: str
    model_id: str
    trials: int
    matches: int
    by_chance: float
    detected: bool
    share: float


class Point(msgspec.Struct, frozen=True):
    """One molecule, predicted by the calibrated consensus or, if no model answered, the local estimate."""

    smiles: str
    measured: float
    predicted: float
    low: float
    high: float
    local: float
    recalled: bool


class CalibrationPoint(msgspec.Struct, frozen=True):
    stated: float  # an interval's level, or the mean probability given to the chosen side
    observed: float
    items: int


class RegressionMetrics(msgspec.Struct, frozen=True):
    mae: Measure | None
    r2: Measure | None
    mae_not_recalled: Measure | None
    bias: float | None  # predicted less measured
    rank_correlation: float | None
    coverage: float | None  # of the 90% intervals


class RegressionRow(msgspec.Struct, frozen=True):
    name: str
    kind: RowKind
    molecules: int
    basic: RegressionMetrics | None  # from priors; a baseline has none
    reflective: RegressionMetrics


class RegressionScores(msgspec.Struct, frozen=True, tag_field="task", tag="regression"):
    title: str
    unit: str
    molecules: int
    not_recalled: int
    rows: tuple[RegressionRow, ...]
    recall: tuple[ModelRecall, ...]
    contests: tuple[Contest, ...]
    worst: tuple[Point, ...]
    points: tuple[Point, ...]
    calibration: dict[str, tuple[CalibrationPoint, ...]]


class RankingMetrics(msgspec.Struct, frozen=True):
    accuracy: Measure | None
    f1: Measure | None
    close_accuracy: Measure | None


class RankingRow(msgspec.Struct, frozen=True):
    name: str
    kind: RowKind
    pairs: int
    basic: RankingMetrics | None  # from priors; baselines and reviewers have none
    reflective: RankingMetrics


class AllPairsRow(msgspec.Struct, frozen=True):
    """A baseline over every untied pair of the molecules, which costs no call."""

    name: str
    molecules: int
    pairs: int
    close_pairs: int
    accuracy: float | None
    close_accuracy: float | None


class PairMiss(msgspec.Struct, frozen=True):
    smiles: tuple[str, str]
    measured: tuple[float, float]
    p_a_higher: float


class RankingScores(msgspec.Struct, frozen=True, tag_field="task", tag="ranking"):
    title: str
    unit: str
    close: float
    pairs: int
    close_pairs: int
    rows: tuple[RankingRow, ...]
    all_pairs: tuple[AllPairsRow, ...]
    recall: tuple[ModelRecall, ...]
    contests: tuple[Contest, ...]
    worst: tuple[PairMiss, ...]
    points: tuple[Point, ...]  # the molecules' local estimates
    calibration: dict[str, tuple[CalibrationPoint, ...]]


Scores = RegressionScores | RankingScores
