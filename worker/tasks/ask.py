"""The language-model task: takes one pack through its question's steps."""

import os
import time
import zlib
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass

import msgspec

from shared.campaigns.health import CallResult
from shared.campaigns.packing import reuse_rule
from shared.campaigns.record import to_nano
from shared.campaigns.spec import Spec
from shared.campaigns.work import Pack, TaskState
from shared.codec import expand
from shared.method.answers import read_answers
from shared.method.prompts import Prompt, Target
from shared.method.questions import Answer, Step, Subject
from shared.method.reply import Outcome, Reply
from shared.method.retries import Reaction, pause_before_retry, reaction_to, smaller_packs
from shared.store.calls import Call, Settlement
from shared.store.tasks import Lease
from worker.ledger import Claimed, Release
from worker.quota.limiter import Permit
from worker.runtime import Runtime

_LONGEST_QUOTA_WAIT = 10.0  # beyond this the slot is better used by another model
_CHARACTERS_PER_TOKEN = 3  # a first guess on the safe side; the limiter learns the model's own count


@dataclass(slots=True)
class _Job:
    number: int
    subject: Subject
    attempts: int
    answers: dict[Step, Answer]
    problem: str = ""  # set when it has failed for good


class _Released(Exception):
    def __init__(self, release: Release) -> None:
        self.release = release


def ask(runtime: Runtime, spec: Spec, claimed: Claimed) -> Release | None:
    assert claimed.pack
    jobs = [_Job(job.number, expand(job.subject, Subject), job.attempts, job.answers) for job in claimed.jobs]
    conversation = _Conversation(runtime, spec, claimed.claim.lease, claimed.pack)
    try:
        for step in claimed.pack.question.steps:
            conversation.complete(step, [job for job in jobs if step not in job.answers and not job.problem])
    except _Released as released:
        return released.release
    conversation.confirm_stored()
    runtime.ledger.end(
        claimed.claim.lease, claimed.pack, {job.number: job.problem for job in jobs if job.problem}
    )
    return None


class _Conversation:
    def __init__(self, runtime: Runtime, spec: Spec, lease: Lease, pack: Pack) -> None:
        self._runtime, self._spec, self._lease, self._pack = runtime, spec, lease, pack
        self._model = spec.model(pack.seat.model)
        self._rule = reuse_rule(spec, pack.seat, pack.pack_size)
        self._storing: Future[None] | None = None

    def complete(self, step: Step, jobs: Sequence[_Job]) -> None:
        """Ask until each job has its answer or has failed for good."""
        groups = deque([jobs] if jobs else [])
        while groups:
            groups.extend(self._ask_once(step, groups.popleft()))

    def confirm_stored(self) -> None:
        if self._storing:
            self._storing.result()

    def _ask_once(self, step: Step, jobs: Sequence[_Job]) -> list[Sequence[_Job]]:
        """Returns the groups to ask about again."""
        first_step = self._pack.question.steps[0]
        targets = [Target(job.subject, job.answers.get(first_step)) for job in jobs]
        prompt = self._rule.prompter.write(step, targets)
        attempt = max(job.attempts for job in jobs)
        keys = self._rule.keys_in(prompt, 1) if len(jobs) == 1 else self._rule.keys(step, targets)
        with self._call(step, prompt, jobs, attempt) as (call, reply):
            given = {}
            unanswered: list[tuple[_Job, str]] = []
            for job, key, reading in zip(jobs, keys, self._read(step, reply, jobs), strict=True):
                if isinstance(reading, str):
                    unanswered.append((job, reading))
                else:
                    job.answers[step] = reading
                    given[job.number] = key, reading
            reaction = reaction_to(reply.outcome, len(jobs))
            failed = unanswered if reaction in (Reaction.RETRY, Reaction.GIVE_UP) else []
            untried = sum(not job.attempts for job in jobs)
            result = CallResult(reply.outcome, "" if given else unanswered[0][1], untried)
            self._storing = self._runtime.ledger.settle(
                Settlement(call, reply, result, given, [job.number for job, _ in failed])
            )

        if reaction is Reaction.WAIT:
            return [jobs]
        if reaction is Reaction.SUSPEND:
            raise _Released(Release(TaskState.WAITING))
        for job, problem in failed:
            job.attempts += 1
            if reaction is Reaction.GIVE_UP or job.attempts >= self._spec.attempts:
                job.problem = problem
        again = smaller_packs([job for job, _ in failed if not job.problem], len(jobs))
        if again:
            time.sleep(pause_before_retry(reply.outcome, attempt))
        return again

    def _read(self, step: Step, reply: Reply, jobs: Sequence[_Job]) -> list[Answer | str]:
        if reply.outcome is not Outcome.OK:
            return [reply.detail or reply.outcome.value] * len(jobs)
        readings = read_answers(
            reply.text, step, self._spec.prop, len(jobs), reply.model_id or self._model.model
        )
        if step not in (Step.REFLECT, Step.PAIR_REFLECT):
            return readings
        shown = tuple(sorted({smiles for job in jobs for smiles in job.subject.smiles}))
        return [
            each if isinstance(each, str) else msgspec.structs.replace(each, made_from=shown)
            for each in readings
        ]

    @contextmanager
    def _call(
        self, step: Step, prompt: Prompt, jobs: Sequence[_Job], attempt: int
    ) -> Iterator[tuple[Call, Reply]]:
        """Makes a call, and holds its slot until the block ends.

        Money is reserved before the quota is, so that a call leaves at the moment the quota allows.
        """
        runtime, model, run = self._runtime, self._model, self._pack.seat.run
        cap = model.output_cap(len(jobs))
        call = Call(
            id=f"{time.time_ns():016x}{os.urandom(4).hex()}",
            lease=self._lease,
            model=model,
            run=run,
            step=step,
            jobs=[job.number for job in jobs],
            instructions=runtime.instructions_digest(prompt.instructions),
            message=zlib.compress(prompt.message.encode(), 1),
            characters=prompt.characters,
            worst=to_nano(model.cost(prompt.most_tokens, cap)),
        )
        funding = runtime.ledger.reserve(call)
        if not funding.reserved:
            raise _Released(
                Release(TaskState.UNFUNDED, needs=call.worst)
                if funding.over_budget
                else Release(TaskState.WAITING)
            )
        self.confirm_stored()

        client, limiter = runtime.client(model), runtime.quota.limiter(model)
        permit = limiter.acquire(prompt.characters // _CHARACTERS_PER_TOKEN, cap, _LONGEST_QUOTA_WAIT)
        if not isinstance(permit, Permit):
            runtime.ledger.withdraw(call)
            raise _Released(Release(TaskState.DEFERRED, seconds=permit))
        if not runtime.ledger.may_call(self._lease.campaign_id, model.name):
            limiter.settle(permit, None)
            runtime.ledger.withdraw(call)
            raise _Released(Release(TaskState.WAITING))
        reply = client.complete(
            prompt.instructions, prompt.message, run=run, attempt=attempt + 1, output_cap=cap
        )
        try:
            yield call, reply
        finally:
            limiter.settle(permit, reply)
