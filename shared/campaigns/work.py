"""The units of work. Each is a row in SQL; a Celery message carries only its id."""

from enum import StrEnum

import msgspec

from shared.codec import digest
from shared.method.questions import Question, Seat, Subject
from shared.settings.models import ModelSettings

CONTROL_QUEUE = "control"
LOCAL_QUEUE = "local"


class TaskKind(StrEnum):
    ADVANCE = "advance"  # plan the next stage
    FIT = "fit"
    ESTIMATE = "estimate"
    PREPARE = "prepare"  # retrieve evidence, reuse stored answers, write items and jobs
    ASK = "ask"
    AGGREGATE = "aggregate"

    @property
    def celery_name(self) -> str:
        return f"socrates.{self}"


class TaskState(StrEnum):
    """A task that is done is deleted."""

    WAITING = "waiting"
    QUEUED = "queued"
    RUNNING = "running"
    DEFERRED = "deferred"  # until `due`
    UNFUNDED = "unfunded"  # the budget refused its next call
    FAILED = "failed"  # some of its jobs failed; `resume` reopens it


class LocalWork(msgspec.Struct, frozen=True):
    """A fit, or with `block` the estimates for that block's molecules of one fold."""

    property_name: str
    fold: int
    block: int = 0


class Batch(msgspec.Struct, frozen=True):
    """Items of one fold that are put to the same seats. Item i's job for seat s is numbered from these."""

    question: Question
    fold: int
    pack_size: int
    seats: tuple[Seat, ...]
    first_item: int
    first_job: int
    molecules: list[tuple[int, ...]]
    subjects: list[Subject]

    def job_number(self, item_index: int, seat_index: int) -> int:
        return self.first_job + item_index * len(self.seats) + seat_index


class Pack(msgspec.Struct, frozen=True, array_like=True):
    question: Question
    seat: Seat
    pack_size: int  # as the user asked; this one may hold fewer
    items: list[int]
    jobs: list[int]


def model_lane(model_name: str) -> str:
    """A lane is one campaign's tasks for one queue."""
    return f"model.{model_name}"


def model_queue(model: ModelSettings) -> str:
    """Two campaigns may give one name to different models, which different workers may have keys for."""
    return f"{model_lane(model.name)}.{digest(model.endpoint, model.model, model.key_variables)[:6]}"
