"""Commits the writes of hundreds of task threads in groups, one transaction a campaign."""

import logging
import queue
import threading
import time
import uuid
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any, NamedTuple

import msgspec

from shared.campaigns.record import Campaign, State
from shared.campaigns.work import Pack, TaskKind, TaskState
from shared.errors import ServiceError
from shared.settings.models import ModelSettings
from shared.store.calls import Call, Funding, Settlement, reserve_calls, settle_calls, withdraw_calls
from shared.store.campaigns import Locked, NoSuchCampaignError, locked
from shared.store.database import Database
from shared.store.jobs import EndedPack, OpenJob, end_packs, read_open_jobs
from shared.store.tasks import Claim, Lease, claim_tasks, held_leases, move_tasks, renew_leases

log = logging.getLogger(__name__)

_GATHER_SECONDS = 0.03  # the least time between two busy commits; fewer commits leave more CPU for calls
_LARGEST_GROUP = 2000
_CRASHES_ALLOWED = 3

_decode_pack = msgspec.json.Decoder(Pack).decode


class Claimed(NamedTuple):
    claim: Claim
    revision: int  # of the campaign's spec
    pack: Pack | None = None
    jobs: Sequence[OpenJob] = ()


class Release(NamedTuple):
    """Hands a task back unfinished."""

    state: TaskState
    seconds: float = 0.0
    needs: int = 0
    waiting_for: str = ""
    crash: str = ""


Handler = Callable[[Locked, list[Any]], Sequence[Any] | None]


class _Entry(NamedTuple):
    campaign_id: int
    handler: Handler
    request: Any
    result: Future[Any]


class Ledger:
    """Each method but `settle` returns once its write is committed. An absent database is waited for."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._entries: queue.SimpleQueue[_Entry] = queue.SimpleQueue()
        self._last_seen: dict[int, Campaign] = {}
        self._room_for_replies: dict[ModelSettings, threading.Semaphore] = {}
        threading.Thread(target=self._commit_for_ever, name="ledger", daemon=True).start()

    def claim(self, campaign_id: int, task_id: int, kind: TaskKind) -> Claimed | None:
        claimed: Claimed | None = self._enter(campaign_id, _claim, (task_id, kind)).result()
        return claimed

    def reserve(self, call: Call) -> Funding:
        funding: Funding = self._enter(call.lease.campaign_id, reserve_calls, call).result()
        return funding

    def withdraw(self, call: Call) -> None:
        self._enter(call.lease.campaign_id, withdraw_calls, call).result()

    def settle(self, settlement: Settlement) -> Future[None]:
        """Committed no later than this thread's next write, so no reply is used before it is stored.

        Blocks while a reply for each of the model's slots is still uncommitted. The caller keeps its slot
        meanwhile, so a slow database slows the calls, and a kill finds few paid replies in memory.
        """
        model = settlement.call.model
        stored = self._enter(settlement.call.lease.campaign_id, settle_calls, settlement)
        if model.concurrency:
            rooms = self._room_for_replies
            room = rooms.get(model) or rooms.setdefault(model, threading.Semaphore(model.concurrency))
            room.acquire()
            stored.add_done_callback(lambda _: room.release())
        return stored

    def end(self, lease: Lease, pack: Pack, problems: dict[int, str]) -> None:
        self._enter(lease.campaign_id, _end, (lease, EndedPack(lease.task_id, pack, problems))).result()

    def release(self, claim: Claim, release: Release) -> None:
        self._enter(claim.lease.campaign_id, _release, (claim, release)).result()

    def renew(self, leases: Sequence[Lease]) -> None:
        for result in [self._enter(lease.campaign_id, renew_leases, lease) for lease in leases]:
            result.exception()  # the campaign may have been deleted

    def may_call(self, campaign_id: int, model: str) -> bool:
        """By the last commit. It stops calls that were reserved before a suspension or a cancellation."""
        campaign = self._last_seen.get(campaign_id)
        return (
            campaign is not None and campaign.state is State.RUNNING and not campaign.tallies[model].suspended
        )

    def _enter(self, campaign_id: int, handler: Handler, request: object) -> Future[Any]:
        entry = _Entry(campaign_id, handler, request, Future())
        self._entries.put(entry)
        return entry.result

    def _commit_for_ever(self) -> None:
        while True:
            entries = [self._entries.get()]
            started = time.monotonic()
            while not self._entries.empty() and len(entries) < _LARGEST_GROUP:
                entries.append(self._entries.get())
            by_campaign: dict[int, list[_Entry]] = defaultdict(list)
            for entry in entries:
                by_campaign[entry.campaign_id].append(entry)
            for group in by_campaign.values():
                self._commit(group)
            if len(entries) > 3:
                time.sleep(max(0.0, started + _GATHER_SECONDS - time.monotonic()))

    def _commit(self, entries: list[_Entry]) -> None:
        try:
            results = self._apply_patiently(entries)
        except Exception as error:
            if isinstance(error, NoSuchCampaignError):
                self._last_seen.pop(entries[0].campaign_id, None)
            elif len(entries) > 1:  # one bad write must not lose the paid replies beside it
                for entry in entries:
                    self._commit([entry])
                return
            for entry in entries:
                entry.result.set_exception(error)
        else:
            for entry, result in results:
                entry.result.set_result(result)

    def _apply_patiently(self, entries: list[_Entry]) -> list[tuple[_Entry, Any]]:
        warned = False
        while True:
            try:
                return self._apply(entries)
            except ServiceError as error:
                if not warned:
                    log.warning("%s Holding %d writes until it is back.", error, len(entries))
                warned = True
                time.sleep(0.5)

    def _apply(self, entries: list[_Entry]) -> list[tuple[_Entry, Any]]:
        results: list[tuple[_Entry, Any]] = []
        with locked(self._database, entries[0].campaign_id) as transaction:
            for handler in _IN_ORDER:
                if mine := [entry for entry in entries if entry.handler is handler]:
                    answers = handler(transaction, [entry.request for entry in mine]) or [None] * len(mine)
                    results += zip(mine, answers, strict=True)
        self._last_seen[transaction.campaign.id] = transaction.campaign
        return results


def _claim(transaction: Locked, wanted: list[tuple[int, TaskKind]]) -> list[Claimed | None]:
    claims = claim_tasks(transaction, [task_id for task_id, _ in wanted], uuid.uuid4().hex)
    packs = {
        task_id: _decode_pack(claims[task_id].payload)
        for task_id, kind in wanted
        if kind is TaskKind.ASK and task_id in claims
    }
    jobs = dict(zip(packs, read_open_jobs(transaction, list(packs.values())), strict=True))
    revision = transaction.campaign.revision
    # Popping gives a task to only the first of two messages in one group.
    return [
        Claimed(claims.pop(task_id), revision, packs.get(task_id), jobs.get(task_id, ()))
        if task_id in claims
        else None
        for task_id, _ in wanted
    ]


def _end(transaction: Locked, ended: list[tuple[Lease, EndedPack]]) -> None:
    held = held_leases(transaction, [lease for lease, _ in ended])
    end_packs(transaction, [pack for lease, pack in ended if lease in held])


def _release(transaction: Locked, released: list[tuple[Claim, Release]]) -> None:
    held = held_leases(transaction, [claim.lease for claim, _ in released])
    for claim, release in released:
        if claim.lease not in held:
            continue
        crashes = claim.crashes + bool(release.crash)
        due = transaction.now + release.seconds
        move_tasks(
            transaction, [claim.lease.task_id], release.state, due=due, needs=release.needs, crashes=crashes
        )
        if transaction.campaign.state is State.RUNNING:
            transaction.campaign.message = release.waiting_for or transaction.campaign.message
            if release.crash and crashes >= _CRASHES_ALLOWED:
                transaction.campaign.stop(f"A task failed {crashes} times: {release.crash}")


# Replies first, so that the money they free and the answers they give count for what follows.
_IN_ORDER: tuple[Handler, ...] = (
    settle_calls,
    withdraw_calls,
    _end,
    _release,
    renew_leases,
    _claim,
    reserve_calls,
)
