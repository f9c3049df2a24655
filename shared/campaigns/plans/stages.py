"""What a plan reads, and the stages that it can ask for."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

import msgspec
import numpy as np
from numpy.typing import NDArray

from shared.campaigns.aggregation import Item
from shared.campaigns.forecast import Outlook
from shared.cases.case import Reflection
from shared.cases.learned import Lessons
from shared.cases.view import CaseView
from shared.method.local_estimates import LocalEstimates
from shared.method.opinions import Estimate
from shared.method.questions import Argument, Question, Seat, Subject


class Molecules(NamedTuple):
    smiles: list[str]
    folds: NDArray[np.int32]
    measured: dict[str, NDArray[np.float64]]  # by property; NaN where there is no measurement
    private: set[int]
    blocks: list[range]


class Facts(Protocol):
    @property
    def molecules(self) -> Molecules: ...

    def estimates(self, property_name: str) -> LocalEstimates: ...

    def listed_pairs(self) -> Iterator[tuple[int, ...]]: ...

    def items(self) -> Iterator[Item]: ...

    def view(self, fold: int = 0) -> CaseView: ...


class Request(NamedTuple):
    """One question about these items, in this order."""

    question: Question
    items: Sequence[tuple[int, ...]]
    seats: tuple[Seat, ...]
    pack_size: int
    arguments: Sequence[tuple[Argument, ...]] = ()  # for a review, one entry an item


class Fit(msgspec.Struct, frozen=True):
    label: str = "fitting"


class EstimateLocally(msgspec.Struct, frozen=True):
    label: str = "local estimates"


class Ask(msgspec.Struct, frozen=True):
    label: str
    requests: Sequence[Request]
    outlook: Outlook = Outlook()  # what later stages will ask; only the first paid stage's is quoted
    reflections: Sequence[Reflection] = ()  # added to the campaign's view from this stage on
    ask_limit: int = 0
    compares: bool = False


class Finish(msgspec.Struct, frozen=True):
    scores: object = None  # an evaluation's, by pack size
    lessons: Lessons | None = None


Stage = Fit | EstimateLocally | Ask | Finish


def local_estimate(record: np.void) -> Estimate:
    return Estimate(*record.item()[:4])


def subject_of(
    facts: Facts,
    property_name: str,
    item: Sequence[int],
    arguments: tuple[Argument, ...] = (),
    *,
    hide: bool = False,
) -> Subject:
    """With `hide`, measured values are left out."""
    molecules, estimates = facts.molecules, facts.estimates(property_name)
    measured = (float(molecules.measured[property_name][number]) for number in item)
    return Subject(
        smiles=tuple(molecules.smiles[number] for number in item),
        local=tuple(local_estimate(estimates[number]) for number in item),
        measured=tuple(None if hide or math.isnan(value) else value for value in measured),
        arguments=arguments,
    )
