"""A campaign's stored facts, read when a plan or an export first needs them."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from shared.campaigns.aggregation import Item
from shared.campaigns.plans.stages import Molecules
from shared.campaigns.record import Campaign
from shared.campaigns.spec import Spec
from shared.cases.view import CaseView
from shared.method.local_estimates import LocalEstimates
from shared.store.blocks import read_estimates, read_molecule_blocks, read_row_blocks
from shared.store.campaigns import find_campaign, read_spec
from shared.store.database import Database
from shared.store.items import read_items
from shared.store.snapshots import read_view


class StoredFacts:
    def __init__(self, database: Database, campaign: Campaign, spec: Spec) -> None:
        self.database, self.campaign, self.spec = database, campaign, spec
        self._estimates: dict[str, LocalEstimates] = {}

    @cached_property
    def molecules(self) -> Molecules:
        count = self.campaign.molecules
        measured = {name: np.full(count, np.nan) for name in self.spec.properties}
        molecules = Molecules([], np.zeros(count, dtype=np.int32), measured, set(), [])
        for block in read_molecule_blocks(self.database, self.campaign.id):
            span = range(block.first, block.first + len(block.smiles))
            molecules.blocks.append(span)
            molecules.smiles.extend(block.smiles)
            molecules.folds[span.start : span.stop] = block.folds
            molecules.private.update(block.private)
            for name, values in block.measured.items():
                measured[name][span.start : span.stop] = np.array(values, dtype=float)
        return molecules

    def estimates(self, property_name: str) -> LocalEstimates:
        if property_name not in self._estimates:
            self._estimates[property_name] = read_estimates(
                self.database, self.campaign.id, property_name, self.campaign.molecules
            )
        return self._estimates[property_name]

    def listed_pairs(self) -> Iterator[tuple[int, ...]]:
        blocks = read_row_blocks(self.database, self.campaign.id)
        return (row.molecules for block in blocks for row in block if row.molecules)

    def items(self) -> Iterator[Item]:
        return read_items(self.database, self.campaign.id)

    def view(self, fold: int = 0) -> CaseView:
        return read_view(self.database, self.spec.snapshot, self.spec.hidden_families(fold))


def open_facts(database: Database, name: str) -> StoredFacts:
    """Of the campaign whose id the user typed."""
    campaign = find_campaign(database, name)
    return StoredFacts(database, campaign, read_spec(database, campaign.id))
