"""Fit the errors that the local estimate and the models made on cases hidden from them.

A model's error is taken as the sum of four parts: its bias, a share of the local estimate's error
(its prompt shows that estimate), an error common to the whole panel, and an error of its own.
Averaging models removes only the last.
"""

from collections.abc import Sequence

import msgspec
import numpy as np
from numpy.typing import NDArray

from shared.method.error_law import Floats
from shared.method.opinions import Trial
from shared.method.recall import Memory, ModelKey
from shared.settings.properties import Property

_HALF_TRUSTED = 10  # the number of cases at which a fitted quantity gets half its say
_EM_STEPS = 40


class ErrorTable(msgspec.Struct, frozen=True):
    """One row a trial and one column a model. Answers given from memory count as absent."""

    models: tuple[ModelKey, ...]
    errors: Floats  # 0 where absent
    present: NDArray[np.bool_]
    local_errors: Floats
    local_sd: Floats
    families: NDArray[np.str_]

    def cases(self, rows: NDArray[np.bool_] | np.bool_) -> int:
        """Repeats, salts and stereoisomers of a case are no new evidence."""
        return len(set(self.families[rows].tolist()))


class ModelErrors(msgspec.Struct, frozen=True):
    bias: float
    own_variance: float
    cases: int


class PanelErrors(msgspec.Struct, frozen=True):
    by_model: dict[ModelKey, ModelErrors]
    newcomer: ModelErrors  # assumed of a model with no history
    anchoring: float = 0.0  # the share of the local estimate's error that the panel repeats
    common_variance: float = 0.0
    local_bias: float = 0.0
    local_scale: float = 1.0  # of the local errors, against their stated sd
    widest_local_sd: float = 1.0  # history says little about molecules less familiar than this

    def of(self, model: ModelKey) -> ModelErrors:
        return self.by_model.get(model, self.newcomer)


def trust(cases: float) -> float:
    return cases**2 / (cases**2 + _HALF_TRUSTED**2)


def error_scale(errors: Floats) -> float:
    """The sd of the normal law with the same 90% interval as these errors.

    The moment of order 1.5 gives nearly that for normal and heavy tails alike, and varies less
    from sample to sample than the 90th percentile does.
    """
    normal_moment = 0.8600
    return float((np.mean(np.abs(errors) ** 1.5) / normal_moment) ** (1 / 1.5))


def tabulate_errors(prop: Property, history: Sequence[Trial], memory: Memory) -> ErrorTable:
    column = {model: position for position, model in enumerate(memory.by_model)}
    rows = sorted(
        (trial.family, trial.local.value - trial.measured, trial.local.sd, errors)
        for trial in history
        if (
            errors := sorted(
                (column[opinion.model, opinion.model_id], opinion.posterior - trial.measured)
                for opinion in trial.opinions
                if not memory.recalled(trial, opinion)
            )
        )
    )
    table = np.full((len(rows), len(column)), np.nan)
    for position, (*_, errors) in enumerate(rows):
        for model, error in errors:
            table[position, model] = error
    return ErrorTable(
        models=tuple(column),
        errors=np.nan_to_num(table),
        present=~np.isnan(table),
        local_errors=np.array([row[1] for row in rows]),
        local_sd=np.array([max(row[2], finest_sd(prop)) for row in rows]),
        families=np.array([row[0] for row in rows], dtype=str),
    )


def finest_sd(prop: Property) -> float:
    """No error can be shown to be smaller than the rounding of the measurements."""
    return 0.3 * 10.0**-prop.decimals


def fit_errors(prop: Property, table: ErrorTable) -> PanelErrors:
    if not len(table.errors):
        return PanelErrors({}, ModelErrors(0.0, prop.close**2, 0))
    known = table.present.any(axis=0)
    models = [table.models[column] for column in np.flatnonzero(known)]
    errors, present = table.errors[:, known], table.present[:, known]
    cases = [table.cases(rows) for rows in present.T]
    overall_trust = trust(table.cases(present.any(axis=1)))

    centred = (errors - errors.sum(axis=0) / present.sum(axis=0)) * present
    local = table.local_errors - table.local_errors.mean()
    anchoring, common, own = _split_variance(centred, present, local, finest_sd(prop) ** 2)
    typical = float(np.median(own))
    by_model = {
        model: ModelErrors(
            bias=_shrunk_mean(errors[present[:, column], column]) * trust(count),
            own_variance=float(own[column] ** trust(count) * typical ** (1 - trust(count))),
            cases=count,
        )
        for column, (model, count) in enumerate(zip(models, cases, strict=True))
    }
    local_bias = _shrunk_mean(table.local_errors) * overall_trust
    local_scale = error_scale((table.local_errors - local_bias) / table.local_sd)
    return PanelErrors(
        by_model=by_model,
        newcomer=ModelErrors(0.0, typical, 0),
        anchoring=anchoring,
        common_variance=common,
        local_bias=local_bias,
        local_scale=max(local_scale, 0.1) ** overall_trust,
        widest_local_sd=float(np.quantile(table.local_sd, 0.95)),
    )


def _shrunk_mean(errors: Floats) -> float:
    """The mean, pulled to zero as far as sampling noise could explain it."""
    mean = float(errors.mean())
    return mean**3 / (mean**2 + float(errors.var()) / len(errors)) if mean**2 else 0.0


def _split_variance(
    centred: Floats, present: NDArray[np.bool_], local: Floats, floor: float
) -> tuple[float, float, Floats]:
    """Anchoring, common variance and each model's own, by expectation-maximisation over the gaps."""
    answers = present.sum(axis=0)
    own = np.maximum((centred**2).sum(axis=0) / answers / 2, floor)
    common = float(own.min())
    for _ in range(_EM_STEPS):
        precision = (present / own).sum(axis=1)
        panel = (centred / own).sum(axis=1) / precision
        leverage = local / (common + 1 / precision)
        anchoring = float(np.clip(leverage @ panel / max(leverage @ local, 1e-12), 0.0, 1.0))
        doubt = 1 / (precision + 1 / common)
        shared = doubt * precision * (panel - anchoring * local)
        left = (centred - (anchoring * local + shared)[:, None]) ** 2 + doubt[:, None]
        own = np.maximum((left * present).sum(axis=0) / answers, floor)
        common = max(float(np.mean(shared**2 + doubt)), floor)
    return anchoring, common, own
