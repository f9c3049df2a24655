"""The process pool for CPU-heavy chemistry, which would otherwise hold the GIL against every thread."""

import importlib
import multiprocessing
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any, TypeVar

Block = TypeVar("Block")
Result = TypeVar("Result")

_WARMED_CHILDREN = 2  # a small file needs no more, and a large one starts the rest itself

_pool: ProcessPoolExecutor | None = None
_pool_lock = threading.Lock()


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def submit(function: Callable[..., Result], *arguments: Any) -> Future[Result]:
    """Run `function` in the pool, starting a new pool if there is none or a child of the last one died."""
    global _pool
    with _pool_lock:
        if _pool is not None:
            try:
                return _pool.submit(function, *arguments)
            except BrokenProcessPool:
                pass
        _pool = ProcessPoolExecutor(core_count(), multiprocessing.get_context("spawn"), _prepare_child)
        return _pool.submit(function, *arguments)


def warm_up(module: str) -> None:
    """Start the children now, so that they import `module` while this process does something else."""
    for _ in range(min(core_count(), _WARMED_CHILDREN)):
        submit(_import, module)


def map_blocks(function: Callable[[Block], Result], blocks: Iterable[Block]) -> Iterator[Result]:
    """Map in order on all cores, reading only a few blocks ahead."""
    pending: deque[Future[Result]] = deque()
    for block in blocks:
        pending.append(submit(function, block))
        if len(pending) > 2 * core_count():
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


def _import(module: str) -> None:
    importlib.import_module(module)


def _prepare_child() -> None:
    os.setpgid(0, 0)  # the parent alone decides what Ctrl-C, or SIGTERM to its group, means
    threading.Thread(target=_die_with_parent, daemon=True).start()


def _die_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
