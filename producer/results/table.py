"""What the tables of molecules and of pairs have in common."""

from collections.abc import Iterator
from typing import Protocol

from producer.files.writers import Cell
from shared.campaigns.aggregation import Consensus
from shared.campaigns.inputs import StoredRow


class ResultTable(Protocol):
    columns: list[str]  # those added to the user's; `status` and `note` come first

    def rows(self) -> Iterator[tuple[StoredRow, list[Cell]]]: ...


def panel_status(consensus: Consensus | None) -> tuple[str, str]:
    """The status of an item that was put to the panel, and the note that goes with it."""
    if consensus is None:
        return "pending", ""
    if consensus.missing:
        status = "partial" if consensus.opinions or consensus.arguments else "failed"
        return status, "; ".join(f"no answer from {model}: {why}" for model, why in consensus.missing.items())
    return "ok", f"failed runs left out: {consensus.lost_runs}" if consensus.lost_runs else ""


def joined(*notes: str) -> str:
    return "; ".join(filter(None, notes))
