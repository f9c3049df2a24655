"""Score predictions of hidden cases: the paper's Table 1, with baselines and intervals beside it."""

from collections.abc import Callable, Sequence

import msgspec
import numpy as np
from msgspec.structs import asdict, replace

from shared.method import metrics
from shared.method.consensus import Combiner, RegressionStrategy
from shared.method.error_law import Z90, Floats, chance_positive
from shared.method.evaluation_sampling import Bootstrap, contest, plain
from shared.method.evaluation_scores import (
    AVERAGE,
    CRIPPEN,
    LOCAL,
    CalibrationPoint,
    Contest,
    ModelRecall,
    Point,
    RegressionMetrics,
    RegressionRow,
    RegressionScores,
    RowKind,
)
from shared.method.opinions import Estimate, Trial
from shared.method.recall import Memory
from shared.settings.properties import Property

WORST_ROWS = 5
_STRATEGIES: tuple[RegressionStrategy, ...] = ("mean", "calibrated")
_LEVELS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)

Estimates = Sequence[Estimate | None]  # None where no model answered


def score_regression(
    prop: Property,
    trials: Sequence[Trial],
    folds: Sequence[int],
    crippen: Sequence[float] | None,
    history_of_fold: Callable[[int], Sequence[Trial]],
    seed: int,
) -> RegressionScores:
    """`history_of_fold(f)` is the library's history with fold f hidden."""
    order = sorted(range(len(trials)), key=lambda row: (trials[row].smiles, trials[row].measured))
    trials, folds = [trials[row] for row in order], [folds[row] for row in order]
    memory = Memory(prop, trials)
    scorer = _Scorer(trials, memory, seed)
    local = [trial.local for trial in trials]
    rows, consensus = [], dict[str, Estimates]()
    if memory.by_model:
        rows = _model_rows(scorer, trials)
        histories = {
            fold: _history(trials, folds, fold, history_of_fold(fold)) for fold in sorted(set(folds))
        }
        of_priors = {fold: _priors_only(history) for fold, history in histories.items()}
        for strategy in _STRATEGIES:
            basic = _out_of_fold(prop, _priors_only(trials), folds, of_priors, strategy)
            consensus[strategy] = _out_of_fold(prop, trials, folds, histories, strategy)
            rows.append(scorer.interval_row(strategy, "consensus", basic, consensus[strategy]))
    rows.append(scorer.interval_row(LOCAL, "baseline", None, local))
    if crippen is not None:
        rows.append(scorer.row(CRIPPEN, "baseline", None, [np.array([crippen[row] for row in order])]))
    points = points_of(trials, consensus.get("calibrated", local), memory)
    return RegressionScores(
        title=prop.title,
        unit=prop.unit,
        molecules=len(trials),
        not_recalled=int(scorer.not_recalled.sum()),
        rows=tuple(rows),
        recall=recall_of(memory),
        contests=tuple(scorer.against(name, estimates, local) for name, estimates in consensus.items()),
        worst=tuple(sorted(points, key=lambda point: -abs(point.predicted - point.measured))[:WORST_ROWS]),
        points=points,
        calibration={
            name: scorer.coverage_curve(found) for name, found in {**consensus, LOCAL: local}.items()
        },
    )


def recall_of(memory: Memory) -> tuple[ModelRecall, ...]:
    return tuple(ModelRecall(*model, **asdict(recall)) for model, recall in memory.by_model.items())


def points_of(trials: Sequence[Trial], estimates: Estimates, memory: Memory) -> tuple[Point, ...]:
    return tuple(
        Point(trial.smiles, trial.measured, best.value, best.low, best.high, trial.local.value, recalled)
        for trial, estimate in zip(trials, estimates, strict=True)
        for best, recalled in [(estimate or trial.local, memory.recalled_by_any(trial))]
    )


def _history(
    trials: Sequence[Trial], folds: Sequence[int], hidden: int, library: Sequence[Trial]
) -> list[Trial]:
    families = {trial.family for trial, fold in zip(trials, folds, strict=True) if fold == hidden}
    return [trial for trial in (*library, *trials) if trial.family not in families]


def _priors_only(trials: Sequence[Trial]) -> list[Trial]:
    return [
        replace(
            trial, opinions=tuple(replace(opinion, posterior=opinion.prior) for opinion in trial.opinions)
        )
        for trial in trials
    ]


def _out_of_fold(
    prop: Property,
    trials: Sequence[Trial],
    folds: Sequence[int],
    histories: dict[int, list[Trial]],
    strategy: RegressionStrategy,
) -> Estimates:
    combiners = {fold: Combiner(prop, history, strategy) for fold, history in histories.items()}
    return [
        combiners[fold].combine(trial.local, trial.opinions) if trial.opinions else None
        for trial, fold in zip(trials, folds, strict=True)
    ]


def _model_rows(scorer: "_Scorer", trials: Sequence[Trial]) -> list[RegressionRow]:
    names = sorted({opinion.model for trial in trials for opinion in trial.opinions})
    priors, posteriors = np.full((2, len(names), len(trials)), np.nan)
    for column, trial in enumerate(trials):
        for opinion in trial.opinions:
            priors[names.index(opinion.model), column] = opinion.prior
            posteriors[names.index(opinion.model), column] = opinion.posterior
    rows = [scorer.row(name, "model", [priors[row]], [posteriors[row]]) for row, name in enumerate(names)]
    return [*rows, scorer.row(AVERAGE, "average", list(priors), list(posteriors))]


def _columns(estimates: Estimates) -> Floats:
    """Value, sd, low and high, each NaN where there is no estimate."""
    rows = [msgspec.structs.astuple(estimate) if estimate else (np.nan,) * 4 for estimate in estimates]
    return np.array(rows, dtype=float).reshape(-1, 4).T


class _Scorer:
    """Predictions are arrays with NaN for no answer. Given several, a figure is the average of theirs."""

    def __init__(self, trials: Sequence[Trial], memory: Memory, seed: int) -> None:
        self._measured = np.array([trial.measured for trial in trials], dtype=float)
        self._bootstrap = Bootstrap([[trial.family] for trial in trials], seed)
        self.not_recalled = np.array([not memory.recalled_by_any(trial) for trial in trials], dtype=bool)

    def row(self, name: str, kind: RowKind, basic: list[Floats] | None, final: list[Floats]) -> RegressionRow:
        answered = int(np.isfinite(final).any(axis=0).sum())
        return RegressionRow(
            name, kind, answered, self._metrics(basic) if basic else None, self._metrics(final)
        )

    def interval_row(
        self, name: str, kind: RowKind, basic: Estimates | None, final: Estimates
    ) -> RegressionRow:
        answered = sum(estimate is not None for estimate in final)
        return RegressionRow(
            name, kind, answered, self._covered(basic) if basic else None, self._covered(final)
        )

    def against(self, strategy: str, estimates: Estimates, local: Estimates) -> Contest:
        gain = np.abs(_columns(local)[0] - self._measured) - np.abs(_columns(estimates)[0] - self._measured)
        return contest(strategy, np.where(self.not_recalled, gain, np.nan), self._bootstrap)

    def coverage_curve(self, estimates: Estimates) -> tuple[CalibrationPoint, ...]:
        value, _, low, high = _columns(estimates)
        error = self._measured - value
        side_sd = np.where(error > 0, high - value, value - low) / Z90
        # The level of the narrowest interval that holds each measurement.
        needed = (2 * chance_positive(np.abs(error), side_sd) - 1)[np.isfinite(value)]
        return tuple(
            CalibrationPoint(level, float(np.mean(needed <= level)), len(needed))
            for level in _LEVELS
            if len(needed)
        )

    def _covered(self, estimates: Estimates) -> RegressionMetrics:
        value, _, low, high = _columns(estimates)
        inside = (low <= self._measured) & (self._measured <= high)
        return replace(self._metrics([value]), coverage=plain(metrics.average(inside, np.isfinite(value))))

    def _metrics(self, predictions: list[Floats]) -> RegressionMetrics:
        measured = self._measured
        answers = [(np.nan_to_num(predicted), np.isfinite(predicted)) for predicted in predictions]
        measure = self._bootstrap.mean_metric
        biases = [metrics.average(predicted - measured, known) for predicted, known in answers]
        ranks = [metrics.rank_correlation(measured[known], predicted[known]) for predicted, known in answers]
        return RegressionMetrics(
            mae=measure(metrics.mean_absolute_error, measured, predictions),
            r2=measure(metrics.r_squared, measured, predictions),
            mae_not_recalled=measure(metrics.mean_absolute_error, measured, predictions, self.not_recalled),
            bias=plain(np.mean(biases)),
            rank_correlation=plain(np.mean(ranks)),
            coverage=None,
        )
