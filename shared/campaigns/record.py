"""A campaign's changing state and counters. It is one row, and every write to the campaign locks it."""

from enum import StrEnum

import msgspec

from shared.campaigns.health import Health
from shared.campaigns.spec import Kind
from shared.campaigns.workload import Habits, Workload

NANO = 10**9  # money is counted in whole billionths of a dollar, so that sums are exact


class State(StrEnum):
    SUBMITTING = "submitting"  # unsealed, so it never runs
    RUNNING = "running"
    QUOTED = "quoted"  # the free stages are done, and the user has not yet agreed to pay
    STOPPING = "stopping"  # no new calls; those in flight are stored
    STOPPED = "stopped"
    CANCELLED = "cancelled"
    FINISHED = "finished"

    @property
    def is_active(self) -> bool:
        return self in (State.RUNNING, State.STOPPING)


class Tally(msgspec.Struct):
    """One model's counters."""

    jobs: int = 0
    jobs_ended: int = 0
    jobs_failed: int = 0
    calls: int = 0
    refusals: int = 0
    tokens_in: int = 0
    tokens_out: int = 0
    billed: int = 0
    fingerprint: str = ""  # the settings that `habits` were seen under
    habits: Habits = Habits()
    health: Health = Health()
    suspended: str | None = None  # why

    @property
    def jobs_answered(self) -> int:
        return self.jobs_ended - self.jobs_failed


class Progress(msgspec.Struct, frozen=True):
    """What a plan remembers between stages."""

    stages: int = 0  # how many have been opened
    snapshot: str | None = None  # replaces the spec's once a study has written reflections
    ask_limit: int = 0  # screen: the most molecules that the quote allowed for
    compared: bool = False  # screen: the pairs at the cut have been asked


class Campaign(msgspec.Struct, kw_only=True):
    id: int
    kind: Kind
    source: str
    state: State = State.SUBMITTING
    embedded: bool  # served by its command's own worker, and by no other
    revision: int = 0  # rises whenever the spec changes
    created_at: float
    ended_at: float | None = None
    cancelled: bool = False
    message: str = ""  # why it stopped, or what it waits for

    stage: str = "reading"
    progress: Progress = Progress()
    rows: int = 0
    molecules: int = 0
    estimates: int = 0
    estimates_done: int = 0
    items: int = 0
    items_done: int = 0
    job_numbers: int = 0  # how many have been handed out
    tallies: dict[str, Tally] = {}

    workload: Workload | None = None  # what the quote is made from
    quote_ready: bool = False
    approved: bool = False
    budget: int | None = None
    out_of_money: bool = False
    admitted: int = -1  # under a budget, the last position that may be asked
    # Settled calls at their cost, and calls in flight or of unknown outcome at their worst case.
    charged: int = 0

    @property
    def billed(self) -> int:
        return sum(tally.billed for tally in self.tallies.values())

    def stop(self, message: str) -> None:
        self.state, self.message = State.STOPPING, message


def to_nano(usd: float) -> int:
    return round(usd * NANO)
