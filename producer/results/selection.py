"""The columns that a screen adds."""

from producer.files.writers import Cell
from producer.results.values import measured_interval
from shared.campaigns.inputs import StoredRow
from shared.campaigns.plans.screen import standing_of
from shared.method.selection import select
from shared.settings.properties import Property
from shared.store.facts import StoredFacts
from shared.store.snapshots import read_view


class SelectionColumns:
    """There is a selection as soon as every local estimate is made, and it follows each round."""

    def __init__(self, facts: StoredFacts) -> None:
        self._facts, spec, campaign = facts, facts.spec, facts.campaign
        self._others = [
            (prop, snapshot) for prop, snapshot in spec.properties.values() if prop.name != spec.prop.name
        ]
        self._ready = 0 < campaign.estimates == campaign.estimates_done
        if self._ready:
            self._standing = standing_of(spec, facts)
            self._selection = select(self._standing.goal, self._standing.beliefs)
        self.columns = [
            *(
                f"{prop.name}_{part}"
                for prop, _ in self._others
                for part in ("estimate", "low", "high", "basis")
            ),
            *("secondary_amine", "selected", "p_selected", "rank", "stage"),
        ]

    def moved_by_pairs(self, number: int, value: float) -> float:
        return float(self._standing.beliefs.value[number]) - value if self._standing.compared[number] else 0.0

    def complete(self, row: StoredRow, added: list[Cell]) -> None:
        """Fill in the end of a row's cells."""
        flag = row.secondary_amine if row.smiles[0] else None
        if not row.molecules:
            added[-5:] = [flag, False, None, None, "filter" if row.rejection == "filtered" else None]
        elif not self._ready:
            added += [*[None] * (len(self.columns) - 5), flag, None, None, None, None]
        else:
            number, selection = row.molecules[0], self._selection
            for prop, snapshot in self._others:
                added += self._other_property(prop, snapshot, number, row.smiles[0])
            chance = round(selection.p_selected.item(number), 3)
            added += [
                flag,
                selection.selected.item(number),
                chance,
                selection.rank.item(number),
                self._stage(number),
            ]

    def _stage(self, number: int) -> str:
        standing = self._standing
        if standing.compared[number]:
            return "pairs"
        return (
            "panel" if standing.answered[number] else "local" if standing.beliefs.sd[number] else "measured"
        )

    def _other_property(self, prop: Property, snapshot: str, number: int, smiles: str) -> list[Cell]:
        digits = prop.decimals + 1
        if case := read_view(self._facts.database, snapshot).find(
            smiles, or_mirror_image=prop.same_for_enantiomers
        ):
            return [*measured_interval(case, digits), "measured"]
        value, _, low, high = self._facts.estimates(prop.name).item(number)[:4]
        return [round(value, digits), round(low, digits), round(high, digits), "predicted"]
