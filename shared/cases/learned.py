"""What `learn` adds to the library."""

from collections.abc import Sequence

import msgspec

from shared.cases.case import Case, Reflection
from shared.method.opinions import PairTrial, Trial


class Lessons(msgspec.Struct, frozen=True):
    """Each trial holds the answers of one model, so that models are learned and relearned apart."""

    new_set: str | None
    cases: Sequence[Case]
    reflections: Sequence[Reflection]
    trials: Sequence[Trial]
    pair_trials: Sequence[PairTrial]
