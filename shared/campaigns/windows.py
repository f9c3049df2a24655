"""Decides how many tasks each queue may have out, and which campaign goes next."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import TypeVar

import msgspec

from shared.campaigns.work import CONTROL_QUEUE, LOCAL_QUEUE

Task = TypeVar("Task")

# Beyond those that run, enough tasks stay queued that no slot idles between two rounds of the dispatcher.
_BACKLOG = 1.5
DEFAULT_SLOTS = 512


class WorkerInfo(msgspec.Struct, frozen=True):
    name: str
    version: str
    slots: int
    cores: int
    queues: tuple[str, ...]


def size_windows(callers: Mapping[str, int | None], workers: Collection[WorkerInfo]) -> dict[str, int]:
    """`callers` gives, for each model queue with work, how many at once fill its quota (None: any number).

    Each worker's slots are shared out evenly, and what a throttled model cannot use goes to the others.
    """
    wanted = {queue: math.inf if count is None else count for queue, count in callers.items()}
    slots = dict.fromkeys(callers, 0.0)
    for worker in sorted(workers, key=lambda worker: len(worker.queues)):
        served = sorted(set(worker.queues) & set(callers), key=lambda queue: wanted[queue] - slots[queue])
        free = float(worker.slots)
        for position, queue in enumerate(served):
            share = min(wanted[queue] - slots[queue], free / (len(served) - position))
            slots[queue] += share
            free -= share
    windows = {queue: math.ceil(count * _BACKLOG) for queue, count in slots.items()}
    windows[LOCAL_QUEUE] = sum(worker.cores + 2 for worker in workers if LOCAL_QUEUE in worker.queues)
    windows[CONTROL_QUEUE] = sum(4 for worker in workers if CONTROL_QUEUE in worker.queues)
    return windows


def take_turns(free: int, out: Mapping[int, int], waiting: Mapping[int, Sequence[Task]]) -> list[Task]:
    """Fill `free` places, always from the campaign with the fewest tasks out. Ties go to the first."""
    ranked = [
        (out.get(campaign, 0) + position, turn, task)
        for turn, (campaign, tasks) in enumerate(waiting.items())
        for position, task in enumerate(tasks)
    ]
    return [task for _, _, task in sorted(ranked, key=lambda entry: entry[:2])[: max(free, 0)]]
