"""The background loops of a worker process."""

import logging
import threading
import time
from collections.abc import Callable

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_WARNINGS = 30.0


class Loop:
    """Runs `step` until stopped, waiting the seconds that it returns. An error only delays the next step."""

    def __init__(self, name: str, step: Callable[[], float], wake: threading.Event | None = None) -> None:
        self._step, self._wake = step, wake or threading.Event()
        self._stopped = False
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopped = True
        self._wake.set()
        self._thread.join(timeout=5)

    def _run(self) -> None:
        next_warning = 0.0
        while not self._stopped:
            self._wake.clear()
            try:
                pause = self._step()
            except Exception as error:
                pause = 1.0
                if time.monotonic() >= next_warning:
                    next_warning = time.monotonic() + _SECONDS_BETWEEN_WARNINGS
                    traced = log.isEnabledFor(logging.DEBUG)
                    log.warning("The %s will try again: %r", self._thread.name, error, exc_info=traced)
            self._wake.wait(pause)
