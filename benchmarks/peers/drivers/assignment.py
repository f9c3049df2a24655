"""What every driver shares. Drivers are scripts for a peer's own interpreter, without this project."""

import json
import sys
from pathlib import Path
from types import SimpleNamespace

MODEL = "peer"
NO_TOKEN_LIMIT = 10**10
ATTEMPTS = 100  # so that refusals cost a peer time, and no prompt


def read() -> SimpleNamespace:
    """The fields of `clients.Assignment`."""
    return SimpleNamespace(**json.loads(Path(sys.argv[1]).read_text()))


def wait_for_start() -> None:
    """So that one copy's imports take no CPU from another's calls."""
    Path("ready").touch()
    sys.stdin.readline()


def check(replies: list[str | None], assignment: SimpleNamespace) -> None:
    answered = sum('"answers"' in (reply or "") for reply in replies)
    if answered != len(assignment.prompts):
        sys.exit(f"{answered} replies to {len(assignment.prompts)} prompts")
