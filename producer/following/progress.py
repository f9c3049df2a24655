"""Shows progress: bars in a terminal, and a line now and then in a log."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple, Self

from rich.progress import BarColumn, Progress, TaskID, TextColumn

from producer.console import console, dollars, duration, say
from shared.campaigns.record import NANO, Campaign, State

_SECONDS_BETWEEN_LINES = 10.0
_SPEED_WINDOW_SECONDS = 60.0


class _Line(NamedTuple):
    label: str
    done: int
    total: int | None
    remark: str = ""


class ProgressDisplay:
    def __init__(self) -> None:
        self._bars = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(bar_width=24),
            TextColumn("{task.fields[text]}", markup=False),
            console=console(),
            transient=True,
            disable=not console().is_terminal,
            redirect_stdout=False,
            speed_estimate_period=_SPEED_WINDOW_SECONDS,
        )
        self._tasks: dict[str, TaskID] = {}
        self._noticed: set[str] = set()
        self._next_line = time.monotonic() + 1.0

    def __enter__(self) -> Self:
        self._bars.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._bars.live.is_started:
            self._bars.stop()

    @contextmanager
    def paused(self) -> Iterator[None]:
        self.close()
        yield
        self._bars.start()

    def notice(self, message: str) -> None:
        """Said once."""
        if message not in self._noticed:
            self._noticed.add(message)
            say(message)

    def show(self, campaign: Campaign) -> None:
        if campaign.message and campaign.state is State.RUNNING:
            self.notice(campaign.message)
        for name, tally in campaign.tallies.items():
            if tally.suspended and campaign.state is State.RUNNING and tally.calls:
                self.notice(f"{name} is suspended: {tally.suspended}.")
        lines = _lines(campaign)
        if [line.label for line in lines] != list(self._tasks):
            for task in self._tasks.values():
                self._bars.remove_task(task)
            self._tasks = {
                line.label: self._bars.add_task(line.label, completed=line.done, text="") for line in lines
            }
        texts = [self._update(line) for line in lines]
        if (
            not console().is_terminal
            and campaign.state is not State.FINISHED
            and time.monotonic() >= self._next_line
        ):
            self._next_line = time.monotonic() + _SECONDS_BETWEEN_LINES
            say(
                "\n".join(
                    f"{line.label}: {text}".removesuffix(": ")
                    for line, text in zip(lines, texts, strict=True)
                )
            )

    def _update(self, line: _Line) -> str:
        task = next(task for task in self._bars.tasks if task.id == self._tasks[line.label])
        task.total = line.total
        self._bars.update(task.id, completed=line.done)
        parts = [f"{line.done:,}/{line.total:,}" if line.total else f"{line.done:,}" if line.done else ""]
        if task.speed and line.done and line.done != line.total:
            parts.append(f"{task.speed:,.0f}/s" if task.speed >= 5 else f"{60 * task.speed:,.1f}/min")
            if line.total:
                parts.append(f"{duration((line.total - line.done) / task.speed)} left")
        text = ", ".join(filter(None, [*parts, line.remark]))
        self._bars.update(task.id, text=text)
        return text


def _lines(campaign: Campaign) -> list[_Line]:
    label = f"Campaign {campaign.id}, {campaign.stage}"
    if campaign.state is State.SUBMITTING:
        return [_Line(label, campaign.rows, None)]
    if not campaign.items:
        return [
            _Line(
                label, campaign.estimates_done, campaign.estimates if campaign.progress.stages > 1 else None
            )
        ]
    spent = dollars(campaign.billed / NANO) if campaign.billed else ""
    lines = [_Line(label, campaign.items_done, campaign.items, spent)]
    for name, tally in campaign.tallies.items():
        counts = (("failed", tally.jobs_failed), ("refused", tally.refusals))
        remark = ", ".join(f"{count:,} {what}" for what, count in counts if count)
        if tally.suspended:  # its jobs end unanswered, which is no progress
            lines.append(_Line(f"  {name}", 0, None, f"suspended at {tally.jobs_answered:,}/{tally.jobs:,}"))
        else:
            lines.append(_Line(f"  {name}", tally.jobs_ended, tally.jobs, remark))
    return lines
