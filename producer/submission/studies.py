"""Chooses and stores the cases that `learn` or `evaluate` works on."""

import random
from collections import Counter, defaultdict
from collections.abc import Sequence

import msgspec
from rdkit import Chem

from producer.console import counted, say
from producer.library import report_overrides, warn_of_offset
from producer.options import CampaignOptions
from producer.submission.cases import require_cases, take_snapshot
from shared.campaigns.inputs import MoleculeBlock, StoredRow
from shared.campaigns.record import State
from shared.campaigns.spec import Kind, Spec
from shared.cases.case import Case
from shared.cases.retrieval import CASE_THRESHOLD, CASES_PER_MOLECULE
from shared.cases.similarity import SimilarityIndex
from shared.cases.view import CaseView, Snapshot
from shared.chemistry.amines import is_aliphatic_amine
from shared.errors import InputError
from shared.method.evaluation_sampling import assign_folds
from shared.method.local_estimates import MIN_CASES
from shared.store.blocks import append_block
from shared.store.campaigns import list_campaigns, read_spec
from shared.store.database import Database
from shared.store.facts import StoredFacts
from shared.store.snapshots import LIBRARY_LOCK, keep_snapshot, read_snapshot, write_snapshot

_FEWEST_CASES = 4
_BLOCK = 2000
_CAMPAIGN_SAMPLE = 2000


def store_study(
    database: Database,
    campaign_id: int,
    draft: Spec,
    options: CampaignOptions,
    brought: Sequence[Case] | None,
    count: int,
) -> Spec:
    """`brought` are a file's cases. Without them, `learn` takes up to `count` of the library's."""
    digest, library = take_snapshot(database, campaign_id, draft.prop)
    if any(case.set_name == draft.new_set and not case.shared for case in library.cases):
        raise InputError(
            f"`learn` would share the set {draft.new_set!r}, which is private. Give the file another name."
        )
    if brought is not None:
        cases = _keep_private_ones_private(draft, library, brought)
    elif draft.kind is Kind.LEARN:
        cases = _nearest_last_campaign(database, draft, library, count) or _amines(library)[:count]
    else:
        cases = _amines(library)
    families = [case.family for case in cases]
    if len(set(families)) < _FEWEST_CASES:
        raise InputError(
            f"`{draft.kind}` needs at least {_FEWEST_CASES} different measured molecules, and has "
            f"{len(set(families))}. Give a file of structures and their {draft.prop.title}."
        )
    _announce_joining(draft, library, cases)
    cold_start = draft.paper_protocol and draft.kind is not Kind.LEARN
    snapshot = (Snapshot() if cold_start else read_snapshot(database, digest)).with_cases(cases)
    with database.writing(exclusive=LIBRARY_LOCK) as connection:
        digest = write_snapshot(connection, snapshot)
        keep_snapshot(connection, campaign_id, digest)

    folds = assign_folds(families, min(options.folds, len(set(families)) // 2), options.seed)
    hidden: dict[int, set[str]] = defaultdict(set)
    for family, fold in zip(families, folds, strict=True):
        hidden[fold].add(family)
    for unseen in hidden.values():
        visible = sum(case.family not in unseen for case in snapshot.cases)
        if cold_start and visible < MIN_CASES:
            raise InputError(
                f"Under --protocol paper the only cases are the file's other folds. They hold {visible}, and "
                f"an estimate needs {MIN_CASES}. Bring more rows, or drop the option."
            )
        require_cases(draft.prop, visible, " outside a fold")
    for first in range(0, len(cases), _BLOCK):
        _store_block(
            database, campaign_id, draft, first, cases[first : first + _BLOCK], folds[first : first + _BLOCK]
        )
    return msgspec.structs.replace(
        draft,
        snapshot=digest,
        hidden=tuple(tuple(sorted(hidden[fold])) for fold in sorted(hidden)),
        columns=("smiles", "name", f"measured_{draft.prop.name}"),
        name_column=1,
    )


def _announce_joining(spec: Spec, library: CaseView, cases: Sequence[Case]) -> None:
    """`learn FILE` imports, so it says what an import says, before anything is spent."""
    new = [case for case in cases if spec.joins_library(case)]
    if new:
        say(f"{counted(len(new), 'case')} will join the library as the shared set {spec.new_set!r}.")
        report_overrides(library, new)
        warn_of_offset(spec.prop, library, new)


def _store_block(
    database: Database, campaign_id: int, spec: Spec, first: int, cases: Sequence[Case], folds: list[int]
) -> None:
    numbered = list(enumerate(cases, first))
    rows = [
        StoredRow([case.smiles, case.name, repr(case.value)], (n,), (case.smiles,), "", "")
        for n, case in numbered
    ]
    block = MoleculeBlock(
        first,
        smiles=[case.smiles for case in cases],
        folds=folds,
        measured={spec.prop.name: [case.value for case in cases]},
        private=[number for number, case in numbered if not case.shared],
    )
    append_block(database, campaign_id, rows, block)


def _keep_private_ones_private(spec: Spec, library: CaseView, brought: Sequence[Case]) -> list[Case]:
    """A file's values are evidence for its other folds, except those imported as private."""
    cases = []
    for case in brought:
        known = library.find(case.smiles)
        if known and known.value == case.value:
            cases.append(msgspec.structs.replace(known, name=case.name or known.name))
        else:
            cases.append(msgspec.structs.replace(case, shared=known is None or known.shared))
    private = sum(not case.shared for case in cases)
    if private and spec.panel:
        say(
            f"{counted(private, 'molecule')} of this file are private cases, so their values stay out of the "
            "prompts and they get no reflection. `socrates cases import FILE --share` changes that."
        )
    return cases


def _amines(library: CaseView) -> list[Case]:
    return [
        case
        for case in library.cases
        if "N" in case.smiles and is_aliphatic_amine(Chem.MolFromSmiles(case.smiles))
    ]


def _nearest_last_campaign(database: Database, spec: Spec, library: CaseView, count: int) -> list[Case]:
    """The shared cases that its molecules, or those that it asked the panel about, retrieve most."""
    for campaign in list_campaigns(database):
        if campaign.kind.is_study or campaign.state is State.SUBMITTING or not campaign.molecules:
            continue
        facts = StoredFacts(database, campaign, read_spec(database, campaign.id))
        if facts.spec.prop.name == spec.prop.name:
            break
    else:
        return []
    numbers = sorted({number for item in facts.items() for number in item.molecules}) or range(
        campaign.molecules
    )
    sample = random.Random(spec.seed).sample(numbers, min(len(numbers), _CAMPAIGN_SAMPLE))
    shared = [case for case in library.cases if case.shared]
    index = SimilarityIndex([case.smiles for case in shared])
    use: Counter[int] = Counter()
    for hits in index.nearest(
        [facts.molecules.smiles[n] for n in sample], CASES_PER_MOLECULE, CASE_THRESHOLD
    ):
        use.update({position: round(1000 * similarity) for position, similarity in hits})
    say(
        f"Learning from the {counted(min(count, len(use)), 'case')} nearest the molecules of "
        f"campaign {campaign.id}."
    )
    return [shared[position] for position in sorted(position for position, _ in use.most_common(count))]
