"""Every campaign fits, estimates locally, and then follows the plan of its kind."""

from collections.abc import Callable

import numpy as np

from shared.campaigns.plans.compare import plan_compare
from shared.campaigns.plans.screen import plan_screen
from shared.campaigns.plans.stages import Ask, EstimateLocally, Facts, Finish, Fit, Request, Stage
from shared.campaigns.plans.study import plan_study
from shared.campaigns.record import Progress
from shared.campaigns.spec import Kind, Spec
from shared.method.questions import Question

_FREE_STAGES = (Fit(), EstimateLocally())


def plan_predict(spec: Spec, facts: Facts, paid_stages: int, progress: Progress) -> Stage:
    if paid_stages or not spec.panel:
        return Finish()
    unmeasured = np.flatnonzero(np.isnan(facts.molecules.measured[spec.prop.name])).tolist()
    return Ask(
        "asking the panel", [Request(Question.VALUE, list(zip(unmeasured)), spec.seats(), spec.packs[0])]
    )


_PLANS: dict[Kind, Callable[[Spec, Facts, int, Progress], Stage]] = {
    Kind.PREDICT: plan_predict,
    Kind.COMPARE: plan_compare,
    Kind.SCREEN: plan_screen,
    Kind.LEARN: plan_study,
    Kind.EVALUATE_REGRESSION: plan_study,
    Kind.EVALUATE_RANKING: plan_study,
}


def next_stage(spec: Spec, facts: Facts, progress: Progress) -> Stage:
    """Called whenever all work so far has ended, and so perhaps again after it has said Finish."""
    if progress.stages < len(_FREE_STAGES):
        return _FREE_STAGES[progress.stages]
    return _PLANS[spec.kind](spec, facts, progress.stages - len(_FREE_STAGES), progress)
