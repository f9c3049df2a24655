"""Combine the panel's values and the local estimate into one value with a 90% interval."""

import math
from collections.abc import Sequence
from typing import Literal, TypeVar

import msgspec
import numpy as np

from shared.method.calibration import error_scale, finest_sd, fit_errors, tabulate_errors, trust
from shared.method.calibration_history import gather_trials
from shared.method.error_law import Z90, Floats
from shared.method.opinions import Estimate, Opinion, Trial
from shared.method.recall import Memory, ModelKey
from shared.settings.properties import Property

RegressionStrategy = Literal["mean", "calibrated"]
_Numbers = TypeVar("_Numbers", float, Floats)

# Disagreement widens the interval once its mean square is this many times what history leads one to expect.
_USUAL_DISAGREEMENT = 3.0


class ModelSummary(msgspec.Struct, frozen=True):
    model: str
    model_id: str
    bias: float  # subtracted from its values
    weight: float  # within the panel, when every model answers
    recall_share: float
    trials_used: int


class Calibration(msgspec.Struct, frozen=True):
    strategy: RegressionStrategy
    models: tuple[ModelSummary, ...]
    local_weight: float  # against the panel, for a typical case


class _Panel(msgspec.Struct, frozen=True):
    """What history says about one set of models."""

    weights: tuple[float, ...]
    biases: tuple[float, ...]
    own_variances: tuple[float, ...]
    variance: float  # of their weighted mean, apart from what it repeats of the local error
    trust: float
    scale: float  # measured errors over fitted ones


def panel_mean(opinions: Sequence[Opinion]) -> float:
    """Equation 5 of the paper."""
    return math.fsum(opinion.posterior for opinion in opinions) / len(opinions)


class Combiner:
    def __init__(self, prop: Property, history: Sequence[Trial], strategy: RegressionStrategy) -> None:
        self._strategy = strategy
        self._finest_sd = finest_sd(prop)
        history = gather_trials(history)
        self._memory = Memory(prop, history)
        self._table = tabulate_errors(prop, history, self._memory)
        self._errors = fit_errors(prop, self._table)
        self._panels: dict[tuple[ModelKey, ...], _Panel] = {}

    def combine(self, local: Estimate, opinions: Sequence[Opinion]) -> Estimate:
        opinions = sorted(opinions, key=lambda opinion: (opinion.model, opinion.model_id))
        panel = self._panel(tuple((opinion.model, opinion.model_id) for opinion in opinions))
        value, fitted = self._fitted(panel, local, opinions) if panel.trust else (panel_mean(opinions), 0.0)
        # Without history the only measured errors are the local estimate's, so its interval is kept inside.
        below, above = (
            (Z90 * fitted) ** panel.trust * max(Z90 * local.sd, reach) ** (1 - panel.trust)
            for reach in (value - local.low, local.high - value)
        )
        return Estimate(value, (below + above) / (2 * Z90), value - below, value + above)

    def expected_sd(self, local_sd: Floats, models: Sequence[str]) -> Floats:
        """The sd to expect once these models have answered, each under its id with the most history."""
        if not models:
            return local_sd
        panel = self._panel(self._best_known(models))
        _, variance, _ = self._blend(local_sd, np.asarray(panel.variance), panel.trust)
        expected: Floats = (panel.scale * np.sqrt(variance)) ** panel.trust * local_sd ** (1 - panel.trust)
        return np.where(local_sd > 0, expected, 0.0)

    def describe(self) -> Calibration:
        models = self._best_known([name for name, _ in self._memory.by_model])
        if not len(self._table.errors):
            local_weight = 0.0
        else:
            typical_sd, panel = float(np.median(self._table.local_sd)), self._panel(models)
            local_weight = float(self._blend(typical_sd, panel.variance, panel.trust)[0])
        summaries = tuple(
            ModelSummary(
                *model,
                bias=self._panel(models).biases[position],
                weight=self._panel(models).weights[position],
                recall_share=self._memory.by_model[model].share,
                trials_used=self._errors.of(model).cases,
            )
            for position, model in enumerate(models)
        )
        return Calibration(self._strategy, summaries, local_weight)

    def _best_known(self, names: Sequence[str]) -> tuple[ModelKey, ...]:
        by_history = sorted(self._memory.by_model, key=lambda model: self._errors.of(model).cases)
        ids = dict(by_history)
        return tuple((name, ids.get(name, "")) for name in sorted(set(names)))

    def _fitted(self, panel: _Panel, local: Estimate, opinions: Sequence[Opinion]) -> tuple[float, float]:
        values = [opinion.posterior - bias for opinion, bias in zip(opinions, panel.biases, strict=True)]
        centre = math.fsum(weight * value for weight, value in zip(panel.weights, values, strict=True))
        gap = local.value - self._errors.local_bias - centre
        share, variance, gap_variance = map(float, self._blend(local.sd, panel.variance, panel.trust))
        scatter = sum(
            (value - centre) ** 2 / own for value, own in zip(values, panel.own_variances, strict=True)
        )
        disagreement = (scatter + gap**2 / gap_variance) / len(values)
        sd = panel.scale * math.sqrt(variance * max(1.0, disagreement / _USUAL_DISAGREEMENT))
        value = panel_mean(opinions) if self._strategy == "mean" else centre + share * gap
        return value, max(sd, self._finest_sd)

    def _blend(
        self, local_sd: _Numbers, panel_variance: _Numbers, panel_trust: float
    ) -> tuple[Floats, Floats, Floats]:
        """The local estimate's best weight, the blend's variance, and that of its gap to the panel."""
        errors = self._errors
        local = np.square(errors.local_scale * local_sd)
        # A molecule stranger to the local model than any in history is taken as harder for the panel too.
        panel = panel_variance * np.maximum(1.0, local_sd / errors.widest_local_sd) ** 2
        repeated, independent = errors.anchoring, 1 - errors.anchoring
        gap = panel + independent**2 * local
        best = np.maximum(0.0, (panel - repeated * independent * local) / gap)
        share = best * (panel_trust if self._strategy == "calibrated" else 0.0)
        return share, (repeated + share * independent) ** 2 * local + (1 - share) ** 2 * panel, gap

    def _panel(self, models: tuple[ModelKey, ...]) -> _Panel:
        if models not in self._panels:
            self._panels[models] = self._fit_panel(models)
        return self._panels[models]

    def _fit_panel(self, models: tuple[ModelKey, ...]) -> _Panel:
        fits = [self._errors.of(model) for model in models]
        weights, biases, variance = self._weigh(models, np.ones((1, len(models))))
        panel_trust = float(weights[0] @ [trust(fit.cases) for fit in fits])
        return _Panel(
            weights=tuple(weights[0].tolist()),
            biases=tuple(biases.tolist()),
            own_variances=tuple(fit.own_variance for fit in fits),
            variance=float(variance[0]),
            trust=panel_trust,
            scale=self._measured_scale(models, panel_trust) if panel_trust else 1.0,
        )

    def _weigh(self, models: Sequence[ModelKey], present: Floats) -> tuple[Floats, Floats, Floats]:
        """For each row of answering models: their weights, the biases to remove, and the mean's variance."""
        own = np.array([self._errors.of(model).own_variance for model in models])
        biases = np.array([self._errors.of(model).bias for model in models])
        calibrated = self._strategy == "calibrated"
        weights = present / own if calibrated else present
        weights = weights / weights.sum(axis=1, keepdims=True)
        removed = biases if calibrated else np.zeros(len(models))
        variance = self._errors.common_variance + weights**2 @ own + (weights @ (biases - removed)) ** 2
        return weights, removed, variance

    def _measured_scale(self, models: tuple[ModelKey, ...], panel_trust: float) -> float:
        """Replay history with these models, so that the interval rests on errors made, not on assumptions."""
        table = self._table
        known = [model for model in models if model in self._errors.by_model]
        columns = [table.models.index(model) for model in known]
        rows = table.present[:, columns].any(axis=1)
        weights, biases, variance = self._weigh(known, table.present[rows][:, columns].astype(float))
        panel_errors = (weights * (table.errors[rows][:, columns] - biases)).sum(axis=1)
        share, variance, _ = self._blend(table.local_sd[rows], variance, panel_trust)
        errors = (1 - share) * panel_errors + share * (table.local_errors[rows] - self._errors.local_bias)
        # Biases and weights were fitted on these same trials, which flatters them.
        optimism = 1 + 2 / table.cases(rows)
        return error_scale(errors / np.sqrt(variance)) * optimism
