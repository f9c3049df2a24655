"""What can be asked about an item, in which steps, and what comes back."""

from enum import StrEnum

import msgspec

from shared.cases.evidence import Evidence
from shared.method.opinions import Estimate, Side, Vote


class Step(StrEnum):
    """One call to a model. The value is the prompt's `task`."""

    PRIOR = "prior"
    POSTERIOR = "posterior"
    REFLECT = "reflect"
    PAIR_PRIOR = "pair_prior"
    PAIR_POSTERIOR = "pair_posterior"
    PAIR_REFLECT = "pair_reflect"
    PAIR_REVIEW = "pair_review"


class Question(StrEnum):
    VALUE = "value"
    REFLECTION = "reflection"
    ORDER = "order"
    PAIR_REFLECTION = "pair_reflection"
    REVIEW = "review"

    @property
    def steps(self) -> tuple[Step, ...]:
        return _STEPS[self]

    @property
    def needs_evidence(self) -> bool:
        return self in (Question.VALUE, Question.ORDER)

    @property
    def reflects(self) -> bool:
        return self in (Question.REFLECTION, Question.PAIR_REFLECTION)

    @property
    def molecules(self) -> int:
        return 1 if self in (Question.VALUE, Question.REFLECTION) else 2


_STEPS: dict[Question, tuple[Step, ...]] = {
    Question.VALUE: (Step.PRIOR, Step.POSTERIOR),
    Question.REFLECTION: (Step.PRIOR, Step.REFLECT),
    Question.ORDER: (Step.PAIR_PRIOR, Step.PAIR_POSTERIOR),
    Question.PAIR_REFLECTION: (Step.PAIR_PRIOR, Step.PAIR_REFLECT),
    Question.REVIEW: (Step.PAIR_REVIEW,),
}


class Argument(msgspec.Struct, frozen=True):
    """A vote with its reasoning, for a reviewer to read."""

    vote: Vote
    reasoning: str


class Subject(msgspec.Struct, frozen=True, omit_defaults=True):
    """All that is known about an item before it is asked. Tuples have one entry a molecule."""

    smiles: tuple[str, ...]
    local: tuple[Estimate, ...]
    # Only a reflection's prompt shows these. Elsewhere a value that is known enters the verdict alone.
    measured: tuple[float | None, ...] = ()
    descriptors: tuple[tuple[float, float], ...] = ()  # pairs only: molecular weight and TPSA
    evidence: Evidence = Evidence()
    arguments: tuple[Argument, ...] = ()  # reviews only


class Seat(msgspec.Struct, frozen=True, array_like=True):
    """Who answers a job: a model in one run, shown a pair one way round."""

    model: str
    run: int
    swapped: bool = False


class Answer(msgspec.Struct, frozen=True, omit_defaults=True):
    """One valid answer about one target. `higher` is as the model saw the pair."""

    model_id: str = ""
    reasoning: str = ""
    value: float | None = None
    higher: Side | None = None
    confidence: float | None = None
    cause: str = ""
    rule: str = ""
    made_from: tuple[str, ...] = ()  # reflections: the SMILES whose measured values stood in the prompt


def other_side(side: Side) -> Side:
    return "b" if side == "a" else "a"
