"""Decides what follows a reply that gave no answer."""

from collections.abc import Sequence
from enum import Enum, auto
from typing import TypeVar

from shared.method.reply import Outcome

Job = TypeVar("Job")


class Reaction(Enum):
    WAIT = auto()  # the provider is busy or away: ask again, using up no attempt
    SUSPEND = auto()  # nothing will work until the user mends something
    GIVE_UP = auto()  # this very prompt will always be refused
    RETRY = auto()


def reaction_to(outcome: Outcome, targets: int) -> Reaction:
    if outcome in (Outcome.RATE_LIMITED, Outcome.OVERLOADED, Outcome.UNREACHABLE):
        return Reaction.WAIT
    if outcome in (Outcome.BAD_KEY, Outcome.NO_BALANCE, Outcome.UNKNOWN_MODEL):
        return Reaction.SUSPEND
    if outcome in (Outcome.FILTERED, Outcome.TOO_LONG) and targets == 1:
        return Reaction.GIVE_UP
    return Reaction.RETRY


def smaller_packs(unanswered: Sequence[Job], asked: int) -> list[Sequence[Job]]:
    """How to ask again about those of `asked` targets that got no answer."""
    if len(unanswered) == asked > 1:
        return [unanswered[: asked // 2], unanswered[asked // 2 :]]
    return [unanswered] if unanswered else []


def pause_before_retry(outcome: Outcome, attempts_used: int) -> float:
    """Seconds. A broken server gets time to recover, lest a brief outage use up every attempt."""
    return min(0.05 * 2.0**attempts_used, 8.0) if outcome is Outcome.SERVER_ERROR else 0.0
