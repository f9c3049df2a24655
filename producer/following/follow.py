"""Watches a sealed campaign until it ends or is left to the workers."""

import os
import signal
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from producer import launch
from producer.console import say
from producer.following.consent import agree_on_budget
from producer.following.outcome import EXIT_STOPPED, conclude
from producer.following.progress import ProgressDisplay
from producer.following.quote import Quote
from producer.options import RunOptions
from producer.status import unserved_queues
from producer.workspace import Workspace
from shared.campaigns.record import Campaign, State
from shared.campaigns.spec import Spec
from shared.errors import ServiceError
from shared.store.campaigns import read_campaign
from shared.store.lifecycle import approve_campaign, delete_campaign, stop_campaign

_POLL_SECONDS = 0.05
_SECONDS_FOR_WORKERS_TO_JOIN = 5.0


def follow(
    workspace: Workspace,
    campaign_id: int,
    spec: Spec,
    options: RunOptions,
    display: ProgressDisplay,
    *,
    is_new: bool,
) -> int:
    follower = _Follower(workspace, campaign_id, spec, display)
    try:
        if options.detach and follower.campaign.approved:
            return _detach(campaign_id)
        follower.wait(until_quoted=True)
        campaign = follower.campaign
        if campaign.quote_ready and (is_new or not campaign.approved):
            quote = Quote(workspace, campaign, spec)
            quote.show(stderr=not options.dry_run)
            if campaign.state is State.QUOTED and not options.dry_run:
                with display.paused(), _deleting_if_refused(workspace, campaign_id, is_new):
                    approve_campaign(workspace.database, campaign_id, agree_on_budget(quote))
        if options.dry_run and campaign.state in (State.QUOTED, State.FINISHED):
            if not campaign.quote_ready:
                say(
                    "Nothing to pay: no language model would be called, and nothing would "
                    "leave this machine.",
                    stderr=False,
                )
            delete_campaign(workspace.database, campaign_id)
            return 0
        if options.detach:
            return _detach(campaign_id)
        follower.wait(until_quoted=False)
    finally:
        follower.close()
        display.close()
    return conclude(workspace, follower.campaign, spec, options)


def _detach(campaign_id: int) -> int:
    say(
        "The workers go on. Follow it with `socrates status`, and get its rows with `socrates "
        f"export {campaign_id}`."
    )
    print(campaign_id)
    return 0


@contextmanager
def _deleting_if_refused(workspace: Workspace, campaign_id: int, is_new: bool) -> Iterator[None]:
    try:
        yield
    except BaseException:
        if is_new:
            delete_campaign(workspace.database, campaign_id)
        raise


class _Follower:
    def __init__(self, workspace: Workspace, campaign_id: int, spec: Spec, display: ProgressDisplay) -> None:
        self._workspace, self._spec, self._display = workspace, spec, display
        self.campaign: Campaign = read_campaign(workspace.database, campaign_id)
        runs_here = workspace.environment.embedded and self.campaign.state.is_active
        self._worker = launch.start_embedded_worker(workspace, campaign_id, spec.panel) if runs_here else None
        self._interrupted = False
        self._unserved: list[str] = []
        self._next_worker_check = time.monotonic() + _SECONDS_FOR_WORKERS_TO_JOIN

    def wait(self, *, until_quoted: bool) -> None:
        if self._worker:
            self._worker.wake()
        with self._catching_interrupts():
            while True:
                try:
                    self._look()
                except ServiceError as error:  # the workers wait for the database too
                    self._display.notice(f"{error} Waiting for it.")
                    time.sleep(1.0)
                    continue
                campaign = self.campaign  # one that is not approved halts by itself at its quote
                if not campaign.state.is_active or (
                    until_quoted and campaign.quote_ready and campaign.approved
                ):
                    return
                time.sleep(_POLL_SECONDS)

    def close(self) -> None:
        if self._worker:
            self._worker.close()

    def _look(self) -> None:
        database, campaign = self._workspace.database, self.campaign
        if self._interrupted and campaign.state is State.RUNNING:
            say("Stopping once the calls in flight are stored. Ctrl-C again leaves at once.")
            stop_campaign(
                database,
                campaign.id,
                "It was interrupted.",
                cancel=False,
                served=self._workspace.is_served(campaign),
            )
        self.campaign = campaign = read_campaign(database, campaign.id)
        if self._worker and campaign.state is State.STOPPING:
            self._worker.stop_waiting_for_quota()
        if not self._worker and time.monotonic() > self._next_worker_check:
            self._next_worker_check = time.monotonic() + _SECONDS_FOR_WORKERS_TO_JOIN
            before, self._unserved = self._unserved, unserved_queues(database, campaign, self._spec)
            for problem in set(before) & set(self._unserved):
                self._display.notice(problem)
        self._display.show(campaign)

    @contextmanager
    def _catching_interrupts(self) -> Iterator[None]:
        """In a cluster only Ctrl-C stops the campaign: it outlives a terminal that is closed or killed."""
        signals = (signal.SIGINT, signal.SIGTERM) if self._worker else (signal.SIGINT,)
        before = {number: signal.signal(number, self._on_interrupt) for number in signals}
        if self._worker and signal.getsignal(signal.SIGHUP) is signal.SIG_DFL:  # `nohup` ignores it
            before[signal.SIGHUP] = signal.signal(signal.SIGHUP, self._on_hangup)
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)

    def _on_hangup(self, *_: object) -> None:
        """The terminal is gone, and writing to it would fail before the paid replies are stored."""
        with Path(os.devnull).open("w") as nowhere:
            for stream in (1, 2):
                if stat.S_ISCHR(os.fstat(stream).st_mode):
                    os.dup2(nowhere.fileno(), stream)
        self._interrupted = True

    def _on_interrupt(self, *_: object) -> None:
        if self._interrupted:
            show_cursor = "\x1b[?25h" if os.isatty(2) else ""
            os.write(2, f"{show_cursor}\nGo on with: socrates resume {self.campaign.id}\n".encode())
            os._exit(EXIT_STOPPED)
        self._interrupted = True
