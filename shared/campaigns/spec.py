"""A campaign's settings, sealed at submission."""

from enum import StrEnum

import msgspec

from shared.cases.case import Case
from shared.method.questions import Seat
from shared.settings.models import ModelSettings
from shared.settings.properties import Property


class Kind(StrEnum):
    PREDICT = "predict"
    COMPARE = "compare"
    SCREEN = "screen"
    LEARN = "learn"
    EVALUATE_REGRESSION = "evaluate regression"
    EVALUATE_RANKING = "evaluate ranking"

    @property
    def is_study(self) -> bool:
        """Whether its molecules are cases, each predicted with its own value hidden."""
        return self in (Kind.LEARN, Kind.EVALUATE_REGRESSION, Kind.EVALUATE_RANKING)


class Requirement(msgspec.Struct, frozen=True):
    """A window that a screen's molecules must meet on another property. None is an open end."""

    prop: Property
    snapshot: str
    low: float | None
    high: float | None


class Screen(msgspec.Struct, frozen=True, kw_only=True):
    count: int | None = None
    share: float | None = None
    bottom: bool = False
    window: tuple[float | None, float | None] | None = None
    requirements: tuple[Requirement, ...] = ()
    exhaustive: bool = False
    selected_only: bool = False


class Spec(msgspec.Struct, frozen=True, kw_only=True):
    kind: Kind
    prop: Property
    snapshot: str  # the case library as it stood
    # For folds 1, 2, ...: the families that the fold's molecules may not see. Fold 0 sees everything.
    hidden: tuple[tuple[str, ...], ...] = ()

    models: tuple[ModelSettings, ...] = ()  # `resume` may bring new settings for these
    left_out: tuple[str, ...] = ()  # models that `resume --models` went on without
    runs: int = 1
    packs: tuple[int, ...] = (1,)  # only an evaluation has more than one size
    attempts: int = 10
    paper_protocol: bool = False
    fresh: bool = False
    strategy: str = "calibrated"
    reviewers: dict[str, tuple[str, ...]] = {}  # by strategy

    screen: Screen | None = None
    seed: int = 0
    rounds: int = 1  # of sampled pairs
    new_set: str | None = None  # `learn FILE`: the set that the file's cases will join

    columns: tuple[str, ...] = ()
    name_column: int | None = None
    inputs: tuple[str, ...] = ()  # never written to
    output: str | None = None  # where `resume` writes, unless told otherwise
    versions: dict[str, str] = {}

    @property
    def panel(self) -> tuple[ModelSettings, ...]:
        return tuple(model for model in self.models if model.name not in self.left_out)

    @property
    def properties(self) -> dict[str, tuple[Property, str]]:
        """Each property that gets a local estimate, with its snapshot."""
        requirements = self.screen.requirements if self.screen else ()
        others = {each.prop.name: (each.prop, each.snapshot) for each in requirements}
        return others | {self.prop.name: (self.prop, self.snapshot)}

    def model(self, name: str) -> ModelSettings:
        return next(model for model in self.models if model.name == name)

    def joins_library(self, case: Case) -> bool:
        """Whether `learn FILE` adds this case when it finishes."""
        return case.set_name == self.new_set and case.shared

    def hidden_families(self, fold: int) -> tuple[str, ...]:
        return self.hidden[fold - 1] if fold else ()

    def seats(self, *, both_orders: bool = False) -> tuple[Seat, ...]:
        return tuple(
            Seat(model.name, run, swapped)
            for model in self.panel
            for run in range(1, self.runs + 1)
            for swapped in ((False, True) if both_orders else (False,))
        )

    def review_seats(self) -> tuple[Seat, ...]:
        """A model that reviews for two strategies reads the same prompt, so it is asked once."""
        names = {name for reviewers in self.reviewers.values() for name in reviewers}
        return tuple(seat for seat in self.seats() if seat.model in names)
