"""Stores a file of molecules or pairs: every row in place, and each distinct structure once."""

import zlib
from collections import defaultdict
from collections.abc import Callable

import msgspec

from producer.files.molecules import MoleculeFile, Row
from producer.submission.cases import require_cases, take_snapshot
from shared.campaigns.inputs import MoleculeBlock, StoredRow
from shared.campaigns.spec import Kind, Spec
from shared.cases.view import CaseView
from shared.chemistry.standardize import Rejection, Structure
from shared.store.blocks import append_block
from shared.store.database import Database

_REPREDICTION_FOLDS = 5


def store_molecules(
    database: Database,
    campaign_id: int,
    draft: Spec,
    file: MoleculeFile,
    repredict: bool,
    on_block: Callable[[], None],
) -> Spec:
    snapshots, views = {}, {}
    for name, (prop, _) in draft.properties.items():
        snapshots[name], views[name] = take_snapshot(database, campaign_id, prop)
        require_cases(prop, len(views[name].cases))
    register = _Register(draft, views, repredict)
    for rows in file.blocks():
        stored = [register.enter(row) for row in rows]
        append_block(database, campaign_id, stored, register.close_block())
        on_block()

    hidden = tuple(
        tuple(sorted(register.hidden[fold])) for fold in range(1, max(register.hidden, default=0) + 1)
    )
    for families in map(set, hidden):
        visible = sum(case.family not in families for case in views[draft.prop.name].cases)
        require_cases(draft.prop, visible, " once --repredict has hidden this file's")
    replace = msgspec.structs.replace
    screen = draft.screen and replace(
        draft.screen,
        requirements=tuple(
            replace(each, snapshot=snapshots[each.prop.name]) for each in draft.screen.requirements
        ),
    )
    return replace(
        draft,
        snapshot=snapshots[draft.prop.name],
        hidden=hidden,
        screen=screen,
        columns=tuple(file.columns),
        name_column=file.name_column,
    )


class _Register:
    """Numbers the structures as they first appear."""

    def __init__(self, spec: Spec, views: dict[str, CaseView], repredict: bool) -> None:
        self._spec, self._views, self._repredict = spec, views, repredict
        self._properties = [prop for prop, _ in spec.properties.values()]
        self._numbers: dict[str, int] = {}
        self._first_rows: list[int] = []
        self._rows = 0
        self._block = self._open_block()
        self.hidden: dict[int, set[str]] = defaultdict(set)  # families, by fold

    def enter(self, row: Row) -> StoredRow:
        self._rows += 1
        structures = row.structures
        sides = ("a: ", "b: ") if len(structures) == 2 else ("",)
        smiles = tuple([each.smiles for each in structures])
        remarks = [each.note if isinstance(each, Structure) else each.reason for each in structures]
        notes = [side + remark for side, remark in zip(sides, remarks, strict=True) if remark]
        for each in structures:
            if isinstance(each, Rejection):
                return StoredRow(row.cells, (), smiles, each.status, "; ".join(notes), row.secondary_amine)
        molecules = tuple([self._number(each) for each in smiles])
        if len(molecules) == 1 and (first_row := self._first_rows[molecules[0]]) != self._rows:
            notes.append(f"same structure as row {first_row}")
        return StoredRow(row.cells, molecules, smiles, "", "; ".join(notes), row.secondary_amine)

    def close_block(self) -> MoleculeBlock:
        block, self._block = self._block, self._open_block()
        return block

    def _open_block(self) -> MoleculeBlock:
        return MoleculeBlock(len(self._numbers), measured={name: [] for name in self._views})

    def _number(self, smiles: str) -> int:
        if smiles in self._numbers:
            return self._numbers[smiles]
        # Both molecules of any pair must be hidden at once, so `compare` has a single fold.
        fold = int(self._repredict and self._spec.kind is Kind.COMPARE)
        for prop in self._properties:
            case = self._views[prop.name].find(smiles, or_mirror_image=prop.same_for_enantiomers)
            if case and self._repredict and prop.name == self._spec.prop.name:
                fold = fold or 1 + zlib.crc32(case.family.encode()) % _REPREDICTION_FOLDS
                self.hidden[fold].add(case.family)
                case = None
            self._block.measured[prop.name].append(case.value if case else None)
        if fold:
            self.hidden.setdefault(fold, set())
        self._block.smiles.append(smiles)
        self._block.folds.append(fold)
        self._first_rows.append(self._rows)
        return self._numbers.setdefault(smiles, len(self._numbers))
