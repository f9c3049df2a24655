"""The columns of `compare`."""

import math
from collections.abc import Iterator, Mapping

from producer.files.writers import Cell
from producer.results.table import joined, panel_status
from shared.campaigns.aggregation import Consensus, decide_pair, judges_for
from shared.campaigns.inputs import StoredRow
from shared.campaigns.plans.compare import as_asked
from shared.campaigns.plans.stages import subject_of
from shared.method.questions import Question, other_side
from shared.method.voting import Verdict, model_votes
from shared.store.blocks import read_row_blocks
from shared.store.facts import StoredFacts
from shared.store.items import read_items_about

Results = Mapping[tuple[Question, tuple[int, ...]], Consensus | None]


class PairResults:
    def __init__(self, facts: StoredFacts) -> None:
        self._facts, self._spec = facts, facts.spec
        name = facts.spec.prop.name
        self._judge = judges_for(facts.spec.prop, facts.spec.strategy, facts.view())[1]
        self.columns = [
            *("status", "note", "standard_smiles_a", "standard_smiles_b", "higher", "p_a_higher"),
            *(f"{name}_basis", "in_domain", "models_answered"),
            *(f"higher_{model.name}" for model in facts.spec.models),
            *(f"{name}_estimate_a", f"{name}_estimate_b"),
        ]

    def rows(self) -> Iterator[tuple[StoredRow, list[Cell]]]:
        database, campaign = self._facts.database, self._facts.campaign
        for block in read_row_blocks(database, campaign.id):
            items = read_items_about(
                database, campaign.id, {number for row in block for number in row.molecules}
            )
            results = {(item.question, item.molecules): item.consensus for item in items}
            for row in block:
                added = (
                    self._describe(row, results) if row.molecules else [row.rejection, row.note, *row.smiles]
                )
                yield row, added + [None] * (len(self.columns) - len(added))

    def _describe(self, row: StoredRow, results: Results) -> list[Cell]:
        facts, spec = self._facts, self._spec
        subject = subject_of(facts, spec.prop.name, row.molecules)
        if any(math.isnan(local.value) for local in subject.local):
            return ["pending", row.note, *row.smiles]
        values = [
            local.value if known is None else known
            for local, known in zip(subject.local, subject.measured, strict=True)
        ]
        both_measured, same = None not in subject.measured, row.molecules[0] == row.molecules[1]
        asked = as_asked(spec, facts.molecules, row.molecules)
        turned = asked != row.molecules
        voted = results.get((Question.ORDER, asked))
        verdict: Verdict | None
        if not spec.models or both_measured or same:
            status, note, verdict, turned = "ok", "", decide_pair(self._judge, subject), False
        else:
            status, note = panel_status(voted)
            verdict = voted.verdict if voted else None
            if verdict and spec.review_seats():
                reviewed = results.get((Question.REVIEW, asked))
                review_status, review_note = panel_status(reviewed)
                # Where no reviewer answered, the majority stands.
                verdict = (reviewed.verdict or verdict) if reviewed else None
                status = "pending" if reviewed is None else status if review_status == "ok" else "partial"
                note = joined(note, review_note and f"review: {review_note}")
        higher = chance = None
        if same:
            note, chance = "a and b are the same structure", 0.5
        elif verdict:
            higher = other_side(verdict.higher) if turned else verdict.higher
            # Rounded before it is mirrored, so that a pair and its reverse sum to exactly 1.
            chance = round(1 - round(verdict.p_a_higher, 4), 4) if turned else round(verdict.p_a_higher, 4)
            note = joined(note, "a tie, settled by the tie rule" if verdict.tied else "")
        sides = model_votes(voted.votes) if voted else {}
        in_domain = facts.estimates(spec.prop.name)["in_domain"]
        return [
            *(status, joined(row.note, note), *row.smiles, higher, chance),
            "measured" if both_measured else "predicted",
            all(
                in_domain[number] or known is not None
                for number, known in zip(row.molecules, subject.measured, strict=True)
            ),
            len(sides),
            *(
                other_side(side) if (side := sides.get(model.name)) and turned else side
                for model in spec.models
            ),
            *(round(value, spec.prop.decimals + 1) for value in values),
        ]
