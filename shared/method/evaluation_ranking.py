"""Score comparisons of hidden cases: the paper's Table 2, with baselines and close pairs beside it."""

import random
from collections.abc import Callable, Mapping, Sequence

import msgspec
import numpy as np
from msgspec.structs import replace
from numpy.typing import ArrayLike, NDArray

from shared.method import metrics
from shared.method.error_law import Floats
from shared.method.evaluation_regression import WORST_ROWS, points_of, recall_of
from shared.method.evaluation_sampling import Bootstrap, contest, plain
from shared.method.evaluation_scores import (
    AVERAGE,
    CRIPPEN,
    LOCAL,
    AllPairsRow,
    CalibrationPoint,
    Contest,
    PairMiss,
    RankingMetrics,
    RankingRow,
    RankingScores,
    RowKind,
)
from shared.method.opinions import PairTrial, Trial, Vote
from shared.method.recall import Memory
from shared.method.voting import PairJudge, Verdict, model_votes
from shared.settings.properties import Property

_VOTING_STRATEGIES = ("majority", "weighted", "calibrated")
_CONFIDENCE_EDGES = (0.6, 0.7, 0.8, 0.9, 0.97)
_SMALLEST_BIN = 10
_MOST_MOLECULES = 2000  # beyond this, "all pairs" are those of a seeded sample
_ROUNDING = 9  # decimals: 0.7 - 0.2 is not under 0.5, and isomers' equal Crippen sums are a tie

Verdicts = Sequence[Verdict | None]  # None where no model answered


def score_ranking(
    prop: Property,
    trials: Sequence[PairTrial],
    folds: Sequence[int],
    reviews: Mapping[str, Sequence[Sequence[Vote]]],
    crippen: Sequence[tuple[float, float]] | None,
    history_of_fold: Callable[[int], Sequence[PairTrial]],
    molecules: Sequence[Trial],
    molecule_crippen: Sequence[float] | None,
    seed: int,
) -> RankingScores:
    """`folds`, `crippen` and each strategy's `reviews` run beside `trials`. Tied pairs are left out."""
    untied = [row for row, trial in enumerate(trials) if trial.measured[0] != trial.measured[1]]
    order = sorted(untied, key=lambda row: (trials[row].smiles, msgspec.json.encode(trials[row])))
    trials, folds = [trials[row] for row in order], [folds[row] for row in order]
    memory = Memory(prop, molecules)
    scorer = _Scorer(
        prop, trials, {trial.smiles for trial in molecules if memory.recalled_by_any(trial)}, seed
    )
    without_votes = PairJudge(prop, (), "calibrated")
    local = [without_votes.decide(trial.smiles, trial.local, ()) for trial in trials]
    rows, consensus = [], dict[str, Verdicts]()
    if any(trial.votes for trial in trials):
        rows = _model_rows(scorer, trials)
        histories = {
            fold: _history(trials, folds, fold, history_of_fold(fold)) for fold in sorted(set(folds))
        }
        of_priors = {fold: _priors_only(history) for fold, history in histories.items()}
        for strategy in _VOTING_STRATEGIES:
            basic = _out_of_fold(prop, _priors_only(trials), folds, of_priors, strategy, molecules)
            consensus[strategy] = _out_of_fold(prop, trials, folds, histories, strategy, molecules)
            rows.append(scorer.row(strategy, "consensus", [_said_a(basic)], [_said_a(consensus[strategy])]))
        for strategy in sorted(reviews, reverse=True):
            consensus[strategy] = _reviewed(prop, trials, [reviews[strategy][row] for row in order], strategy)
            rows.append(scorer.row(strategy, "consensus", None, [_said_a(consensus[strategy])]))
    local_said = _by_value([(trial.local[0].value, trial.local[1].value) for trial in trials])
    rows.append(scorer.row(LOCAL, "baseline", None, [local_said]))
    if crippen is not None:
        rows.append(scorer.row(CRIPPEN, "baseline", None, [_by_value([crippen[row] for row in order])]))
    probabilities = {"calibrated": consensus["calibrated"], LOCAL: local} if consensus else {LOCAL: local}
    in_order = sorted(molecules, key=lambda trial: (trial.smiles, trial.measured))
    return RankingScores(
        title=prop.title,
        unit=prop.unit,
        close=prop.close,
        pairs=len(trials),
        close_pairs=int(scorer.close.sum()),
        rows=tuple(rows),
        all_pairs=_all_pairs(prop, molecules, molecule_crippen, seed),
        recall=recall_of(memory),
        contests=tuple(scorer.against(name, _said_a(found), local_said) for name, found in consensus.items()),
        worst=_worst(trials, consensus.get("calibrated", local)),
        points=points_of(in_order, [None] * len(in_order), memory),
        calibration={name: scorer.reliability(found) for name, found in probabilities.items()},
    )


def _history(
    trials: Sequence[PairTrial], folds: Sequence[int], hidden: int, library: Sequence[PairTrial]
) -> list[PairTrial]:
    families = {
        name for trial, fold in zip(trials, folds, strict=True) if fold == hidden for name in trial.families
    }
    return [trial for trial in (*library, *trials) if families.isdisjoint(trial.families)]


def _priors_only(trials: Sequence[PairTrial]) -> list[PairTrial]:
    def as_prior(vote: Vote) -> Vote:
        return replace(vote, posterior=vote.prior, confidence=vote.prior_confidence)

    return [replace(trial, votes=tuple(map(as_prior, trial.votes))) for trial in trials]


def _as_given(trial: PairTrial) -> list[Vote]:
    """The paper asks in one order only."""
    return [vote for vote in trial.votes if not vote.swapped]


def _out_of_fold(
    prop: Property,
    trials: Sequence[PairTrial],
    folds: Sequence[int],
    histories: dict[int, list[PairTrial]],
    strategy: str,
    molecules: Sequence[Trial],
) -> Verdicts:
    judges = {fold: PairJudge(prop, history, strategy, molecules) for fold, history in histories.items()}
    ballots = [trial.votes if strategy == "calibrated" else _as_given(trial) for trial in trials]
    return [
        judges[fold].decide(trial.smiles, trial.local, votes) if votes else None
        for trial, fold, votes in zip(trials, folds, ballots, strict=True)
    ]


def _reviewed(
    prop: Property, trials: Sequence[PairTrial], reviews: Sequence[Sequence[Vote]], strategy: str
) -> Verdicts:
    judge = PairJudge(prop, (), strategy)
    return [
        judge.decide(trial.smiles, trial.local, trial.votes, answers) if answers else None
        for trial, answers in zip(trials, reviews, strict=True)
    ]


def _said_a(verdicts: Verdicts) -> Floats:
    return np.array([verdict.higher == "a" if verdict else np.nan for verdict in verdicts], dtype=float)


def _by_value(pairs: ArrayLike) -> Floats:
    first, second = np.reshape(pairs, (-1, 2)).T
    return np.asarray((1 + np.sign(np.round(first - second, _ROUNDING))) / 2)


def _is_close(prop: Property, difference: Floats) -> NDArray[np.bool_]:
    return np.round(np.abs(difference), _ROUNDING) < prop.close


def _model_rows(scorer: "_Scorer", trials: Sequence[PairTrial]) -> list[RankingRow]:
    basic, final = (
        [model_votes(_as_given(trial)) for trial in these] for these in (_priors_only(trials), trials)
    )
    names = sorted({name for sides in final for name in sides})
    marks = {"a": 1.0, "b": 0.0, None: 0.5}
    priors, posteriors = (
        [np.array([marks[sides[name]] if name in sides else np.nan for sides in stage]) for name in names]
        for stage in (basic, final)
    )
    rows = [scorer.row(name, "model", [priors[row]], [posteriors[row]]) for row, name in enumerate(names)]
    return [*rows, scorer.row(AVERAGE, "average", priors, posteriors)] if names else []


def _worst(trials: Sequence[PairTrial], verdicts: Verdicts) -> tuple[PairMiss, ...]:
    """The pairs furthest apart that were put in the wrong order."""
    misses = [
        PairMiss(trial.smiles, trial.measured, verdict.p_a_higher)
        for trial, verdict in zip(trials, verdicts, strict=True)
        if verdict and (verdict.higher == "a") != (trial.measured[0] > trial.measured[1])
    ]
    return tuple(sorted(misses, key=lambda miss: -abs(miss.measured[0] - miss.measured[1]))[:WORST_ROWS])


def _all_pairs(
    prop: Property, molecules: Sequence[Trial], crippen: Sequence[float] | None, seed: int
) -> tuple[AllPairsRow, ...]:
    order = sorted(range(len(molecules)), key=lambda row: (molecules[row].smiles, molecules[row].measured))
    sample = np.array(random.Random(seed).sample(order, min(len(order), _MOST_MOLECULES)), dtype=int)
    measured = np.array([trial.measured for trial in molecules])
    pairs = sample[np.argwhere(measured[sample, None] > measured[sample])]  # the higher one first
    close = _is_close(prop, measured[pairs[:, 0]] - measured[pairs[:, 1]])
    baselines = {LOCAL: [trial.local.value for trial in molecules], CRIPPEN: crippen}
    return tuple(
        AllPairsRow(
            name,
            molecules=len(sample),
            pairs=len(pairs),
            close_pairs=int(close.sum()),
            accuracy=plain(metrics.average(right)),
            close_accuracy=plain(metrics.average(right, close)),
        )
        for name, values in baselines.items()
        if values is not None
        for right in [_by_value(np.array(values)[pairs])]
    )


class _Scorer:
    """Answers are arrays: 1 for A, 0 for B, 1/2 for a tie, NaN for none. Several give their average."""

    def __init__(self, prop: Property, trials: Sequence[PairTrial], recalled: set[str], seed: int) -> None:
        difference = np.array([trial.measured[0] - trial.measured[1] for trial in trials], dtype=float)
        self._a_is_higher = (difference > 0).astype(float)
        self._not_recalled = np.array([recalled.isdisjoint(trial.smiles) for trial in trials], dtype=bool)
        self._bootstrap = Bootstrap([trial.families for trial in trials], seed)
        self.close = _is_close(prop, difference)

    def row(self, name: str, kind: RowKind, basic: list[Floats] | None, final: list[Floats]) -> RankingRow:
        answered = int(np.isfinite(final).any(axis=0).sum())
        return RankingRow(name, kind, answered, self._metrics(basic) if basic else None, self._metrics(final))

    def against(self, strategy: str, said_a: Floats, local_said_a: Floats) -> Contest:
        gain = np.abs(local_said_a - self._a_is_higher) - np.abs(said_a - self._a_is_higher)
        return contest(strategy, np.where(self._not_recalled, gain, np.nan), self._bootstrap)

    def reliability(self, verdicts: Verdicts) -> tuple[CalibrationPoint, ...]:
        answered = np.array([verdict is not None for verdict in verdicts], dtype=bool)
        stated = np.array([max(found.p_a_higher, 1 - found.p_a_higher) for found in verdicts if found])
        right = (_said_a(verdicts) == self._a_is_higher)[answered]
        edges = [0.0]
        for edge in _CONFIDENCE_EDGES:
            if min(np.sum((edges[-1] <= stated) & (stated < edge)), np.sum(stated >= edge)) >= _SMALLEST_BIN:
                edges.append(edge)
        bins = np.digitize(stated, edges)
        return tuple(
            CalibrationPoint(float(stated[inside].mean()), float(right[inside].mean()), int(inside.sum()))
            for inside in (bins == number for number in np.unique(bins))
        )

    def _metrics(self, answers: list[Floats]) -> RankingMetrics:
        measure = self._bootstrap.mean_metric
        return RankingMetrics(
            accuracy=measure(metrics.accuracy, self._a_is_higher, answers),
            f1=measure(metrics.f1_score, self._a_is_higher, answers),
            close_accuracy=measure(metrics.accuracy, self._a_is_higher, answers, self.close),
        )
