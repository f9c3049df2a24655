"""A campaign's rows, molecules and local estimates, stored some thousands to a SQL row."""

from collections.abc import Iterator, Sequence

import numpy as np
import sqlalchemy as sql

from shared.campaigns.inputs import MoleculeBlock, StoredRow
from shared.codec import compress, expand
from shared.method.local_estimates import LOCAL_ESTIMATE, LocalEstimates
from shared.store.campaigns import Locked, locked
from shared.store.database import Database
from shared.store.schema import estimates, molecule_blocks, row_blocks

NO_ESTIMATE = np.array((np.nan, np.nan, np.nan, np.nan, False, np.nan, -1, np.nan), dtype=LOCAL_ESTIMATE)


def append_block(
    database: Database, campaign_id: int, rows: Sequence[StoredRow], molecules: MoleculeBlock
) -> None:
    row_body, molecule_body = compress(rows), compress(molecules)
    with locked(database, campaign_id) as (connection, campaign, _):
        if rows:
            connection.execute(
                row_blocks.insert().values(campaign_id=campaign_id, first=campaign.rows, body=row_body)
            )
        if molecules.smiles:
            connection.execute(
                molecule_blocks.insert().values(
                    campaign_id=campaign_id, first=molecules.first, body=molecule_body
                )
            )
        campaign.rows += len(rows)
        campaign.molecules += len(molecules.smiles)


def read_row_blocks(database: Database, campaign_id: int) -> Iterator[list[StoredRow]]:
    return (expand(body, list[StoredRow]) for body in _bodies(database, row_blocks, campaign_id))


def read_molecule_blocks(database: Database, campaign_id: int) -> Iterator[MoleculeBlock]:
    return (expand(body, MoleculeBlock) for body in _bodies(database, molecule_blocks, campaign_id))


def read_molecule_block(database: Database, campaign_id: int, first: int) -> MoleculeBlock:
    query = sql.select(molecule_blocks.c.body).where(
        molecule_blocks.c.campaign_id == campaign_id, molecule_blocks.c.first == first
    )
    with database.reading() as connection:
        return expand(connection.execute(query).scalar_one(), MoleculeBlock)


def write_estimates(
    transaction: Locked,
    property_name: str,
    block: int,
    fold: int,
    molecules: Sequence[int],
    values: LocalEstimates,
) -> None:
    place = {"campaign_id": transaction.campaign.id, "property": property_name, "block": block, "fold": fold}
    numbers = np.asarray(molecules, dtype="<i4").tobytes()
    transaction.connection.execute(
        estimates.insert(), place | {"molecules": numbers, "body": values.tobytes()}
    )
    transaction.campaign.estimates_done += len(molecules)


def read_estimates(
    database: Database, campaign_id: int, property_name: str, molecules: int
) -> LocalEstimates:
    """One record a molecule. The value is NaN where the estimate is not yet made."""
    query = sql.select(estimates.c.molecules, estimates.c.body).where(
        estimates.c.campaign_id == campaign_id, estimates.c.property == property_name
    )
    records = np.full(molecules, NO_ESTIMATE)
    with database.reading() as connection:
        for numbers, body in connection.execute(query):
            records[np.frombuffer(numbers, dtype="<i4")] = np.frombuffer(body, dtype=LOCAL_ESTIMATE)
    return records


def _bodies(database: Database, table: sql.Table, campaign_id: int) -> Iterator[bytes]:
    """A few at a time, so that neither memory nor a connection is held while the caller works."""
    query = sql.select(table.c.first, table.c.body).where(table.c.campaign_id == campaign_id)
    last = -1
    while True:
        with database.reading() as connection:
            page = connection.execute(
                query.where(table.c.first > last).order_by(table.c.first).limit(16)
            ).all()
        if not page:
            return
        last = page[-1].first
        yield from (row.body for row in page)
