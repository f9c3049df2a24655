"""Fixes the cases that a campaign will see."""

from shared.cases.view import CaseView
from shared.errors import InputError
from shared.method.local_estimates import MIN_CASES
from shared.settings.properties import Property
from shared.store.database import Database
from shared.store.library import open_library
from shared.store.snapshots import keep_snapshot, read_view


def take_snapshot(database: Database, campaign_id: int, prop: Property) -> tuple[str, CaseView]:
    """The library as it stands, kept for as long as the campaign is."""
    with open_library(database, prop) as library:
        digest = library.snapshot_digest()
        keep_snapshot(library.connection, campaign_id, digest)
    return digest, read_view(database, digest)


def require_cases(prop: Property, count: int, when: str = "") -> None:
    if count < MIN_CASES:
        raise InputError(
            f"{prop.title} has {count or 'no'} measured cases{when}, and an estimate needs {MIN_CASES}. "
            "Import a file of structures and values with `socrates cases import FILE "
            f"--property {prop.name}`."
        )
