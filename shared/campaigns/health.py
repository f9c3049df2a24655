"""Decides when a model is suspended from a campaign."""

from typing import NamedTuple

import msgspec

from shared.method.reply import Outcome
from shared.method.retries import Reaction, reaction_to

_FIRST_PROBES = 3  # so that a bad key or id is found within a few calls
_ENOUGH_TO_JUDGE = 20  # failures, and jobs that they fell on
_NEVER_REACHED_SECONDS = 20.0
_TREND_WEIGHT = 0.1
_TREND_LIMIT = 0.85  # about twenty failures in a row

_CAUSES = {
    Outcome.BAD_KEY: "its key was refused",
    Outcome.NO_BALANCE: "it has no balance",
    Outcome.UNKNOWN_MODEL: "the provider does not know this model",
    Outcome.BAD_REQUEST: "the provider rejects its requests",
}
OVERRUN = (
    "a call was billed beyond its worst case, so a budget cannot hold it. If the model thinks, set "
    "`thinking = true`; if the server ignores the output cap, try the other `cap_field`"
)


class CallResult(NamedTuple):
    outcome: Outcome
    problem: str  # empty when the reply held a valid answer
    untried_jobs: int  # among those asked. A job that fails again says more about itself than about the model


class Health(msgspec.Struct, frozen=True):
    """A model's record in one campaign since it was last resumed."""

    successes: int = 0
    failures: int = 0
    jobs_troubled: int = 0  # whose first attempt was among the failures
    failure_trend: float = 0.0
    stalled_since: float | None = None
    unreachable: bool = False
    last_problem: str = ""

    def after(self, result: CallResult, now: float) -> "Health":
        failures, troubled, trend = self.failures, self.jobs_troubled, self.failure_trend
        if not result.problem:
            return Health(self.successes + 1, failures, troubled, trend * (1 - _TREND_WEIGHT))
        if reaction_to(result.outcome, 1) is not Reaction.WAIT:
            failures += 1
            troubled += result.untried_jobs
            trend += _TREND_WEIGHT * (1 - trend) if result.untried_jobs else 0.0
        unreachable = result.outcome is Outcome.UNREACHABLE
        stalled_since = self.stalled_since or now
        return Health(self.successes, failures, troubled, trend, stalled_since, unreachable, result.problem)


def probe_window(health: Health) -> int:
    """How many tasks a model may have out until it has answered once.

    After a failure the fault may lie with the molecule. Trying others at once shows that in the fewest calls.
    """
    return _FIRST_PROBES + _ENOUGH_TO_JUDGE * health.jobs_troubled


def reason_to_suspend(health: Health, result: CallResult, jobs: int) -> str | None:
    """`health` already counts `result`. A few of the model's `jobs` that always fail do not condemn it."""
    if not result.problem:
        return None
    rejected = result.outcome is Outcome.BAD_REQUEST and health.failures >= 3 and not health.successes
    failing = health.failures >= _ENOUGH_TO_JUDGE and health.failures > 4 * health.successes
    hopeless = (
        reaction_to(result.outcome, 1) is Reaction.SUSPEND
        or (rejected and health.jobs_troubled >= min(jobs, _FIRST_PROBES + 1))
        or (failing and health.jobs_troubled >= min(jobs, _ENOUGH_TO_JUDGE))
        or health.failure_trend > _TREND_LIMIT
    )
    if not hopeless:
        return None
    return f"{_CAUSES.get(result.outcome, 'nearly all of its replies fail')}: {result.problem}"


def reason_to_stop_waiting(health: Health, now: float, give_up_after: float) -> str | None:
    if health.unreachable and not health.successes:
        give_up_after = min(give_up_after, _NEVER_REACHED_SECONDS)  # most likely a wrong address
    if health.stalled_since is None or now - health.stalled_since < give_up_after:
        return None
    return f"it has had no success for {give_up_after:g} s ({health.last_problem})"
