"""The `cases` commands: changes to the case library, and looks into it."""

from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

import msgspec

from producer.console import counted, say
from producer.files.measurements import Measurements
from producer.files.output import write_rows
from shared.cases.case import DEFAULT_SET, Case
from shared.cases.defaults import default_cases
from shared.cases.offset import shared_offset
from shared.cases.similarity import SimilarityIndex
from shared.cases.view import CaseView
from shared.chemistry.identity import family_of
from shared.chemistry.names import contradicts
from shared.errors import InputError
from shared.settings.properties import Property
from shared.store.database import Database
from shared.store.library import open_library
from shared.store.snapshots import read_view

_LISTED = 20


def set_name_for(path: str) -> str:
    name = "imported" if path == "-" else Path(Path(path).name.removesuffix(".gz")).stem
    return f"my {name}" if name == DEFAULT_SET else name


def usable_cases(measurements: Measurements) -> list[Case]:
    """Tell the user how the file was read, and about every row that was left out."""
    for note in measurements.notes:
        say(note)
    for row, reason in measurements.skipped:
        say(f"Row {row} left out: {reason}")
    if len(measurements.skipped) > 1:
        say(f"{len(measurements.skipped):,} rows were left out.")
    for case in measurements.cases:
        if contradicts(case.name, case.smiles):
            say(
                f"Warning: {case.smiles} is not what {case.name} usually means. The value "
                "goes to the structure."
            )
    if not measurements.cases:
        raise InputError("No row has both a usable structure and a usable value.")
    return measurements.cases


def import_cases(
    database: Database, prop: Property, cases: Sequence[Case], set_name: str, *, share: bool, dry_run: bool
) -> None:
    if set_name == DEFAULT_SET or not set_name.strip():
        raise InputError(f"{set_name!r} cannot name a set of yours. Choose another name with --set.")
    cases = [msgspec.structs.replace(case, set_name=set_name, shared=share) for case in cases]
    before = _current_view(database, prop)
    with open_library(database, prop) as library:
        stored = {case.smiles: case for case in library.read_cases(set_name)}
        changed = [case for case in cases if stored.get(case.smiles) != case]
        others = stored.keys() - {case.smiles for case in cases}
        if others and stored[min(others)].shared != share:
            raise InputError(
                f"The set {set_name!r} is {'private' if share else 'shared'} and has "
                f"{counted(len(others), 'other case')}, "
                "which this import would change too. Choose another name with --set."
            )
        if changed and not dry_run:
            library.add_cases(set_name, changed, shared=share)
    if changed:  # the whole set then outranks the others, its older cases too
        report_overrides(before, [*cases, *(stored[smiles] for smiles in sorted(others))])
    warn_of_offset(prop, before, changed)
    privacy = "shared: its values may enter prompts" if share else "private: its values never enter a prompt"
    verb = "Would import" if dry_run else "Imported"
    say(
        f"{verb} {counted(len(changed), 'case')} of {prop.title} ({len(cases) - len(changed):,} already "
        f"there) into the set {set_name!r}, which is {privacy}."
    )


def warn_of_offset(prop: Property, before: CaseView, changed: Sequence[Case]) -> None:
    if offset := shared_offset(prop, before, changed):
        say(
            f"Warning: these values lie {abs(offset):.{prop.decimals}f} "
            f"{'above' if offset > 0 else 'below'} what the "
            "library predicts for them, nearly all on the same side. Check the unit"
            + (", and that they are not LogD." if prop.name == "logp" else " and the method.")
        )


def report_overrides(before: CaseView, changed: Sequence[Case]) -> None:
    overrides = [
        (old, case) for case in changed if (old := before.find(case.smiles)) and old.value != case.value
    ]
    overrides.sort(key=lambda pair: -abs(pair[0].value - pair[1].value))
    for old, case in overrides[:_LISTED]:
        name = old.name or case.name  # the library's own name shows up a wrong structure
        say(
            f"Overrides {f'{name}, ' if name else ''}{case.smiles}: {old.value:g} (set {old.set_name!r}) "
            f"becomes {case.value:g}"
        )
    if len(overrides) > _LISTED:
        say(f"It overrides {len(overrides) - _LISTED:,} more, by less.")


def remove_cases(
    database: Database,
    prop: Property,
    set_name: str | None,
    structures: Collection[str] | None,
    *,
    with_stereoisomers: bool,
) -> None:
    families = {family_of(smiles) for smiles in structures or ()} if with_stereoisomers else set()
    with open_library(database, prop) as library:
        cases = _of_set(library.read_cases(), set_name, prop)
        unwanted = [
            case
            for case in cases
            if structures is None or case.smiles in structures or case.family in families
        ]
        library.remove_cases(unwanted)
    say(f"Removed {counted(len(unwanted), 'case')} of {prop.title}.")


def restore_default_cases(database: Database, prop: Property) -> None:
    if not (cases := default_cases(prop)):
        raise InputError(f"{prop.title} has no default cases. Import some with `socrates cases import`.")
    with open_library(database, prop) as library:
        library.add_cases(DEFAULT_SET, cases, shared=True)
    say(f"The default set has its {counted(len(cases), 'case')} of {prop.title}.")


def list_sets(database: Database, prop: Property) -> None:
    """In falling precedence."""
    view = _current_view(database, prop)
    with open_library(database, prop) as library:
        sizes = Counter((case.set_name, case.shared) for case in library.read_cases())
    in_use = Counter(case.set_name for case in view.cases)
    reflected = Counter(case.set_name for case in view.cases if (case.smiles,) in view.reflections)
    rows = [
        (prop.name, name, size, in_use[name], reflected[name], shared)
        for (name, shared), size in reversed(sizes.items())
    ]
    write_rows(None, [], ["property", "set", "cases", "in_use", "with_reflections", "shared"], rows)


def export_cases(database: Database, prop: Property, set_name: str | None, path: str | None) -> None:
    """One set, or for each structure the case that is in use."""
    with open_library(database, prop) as library:
        by_smiles = {case.smiles: case for case in _of_set(library.read_cases(), set_name, prop)}
    columns = ["smiles", "name", prop.name, "spread", "replicates", "source", "set", "shared"]
    rows = (
        (
            case.smiles,
            case.name,
            case.value,
            case.spread,
            case.replicates,
            case.source,
            case.set_name,
            case.shared,
        )
        for _, case in sorted(by_smiles.items())
    )
    write_rows(path, [], columns, rows)


def show_similar(database: Database, prop: Property, smiles: str, limit: int) -> None:
    cases = _current_view(database, prop).cases
    [hits] = SimilarityIndex([case.smiles for case in cases]).nearest([smiles], limit, 0.0)
    rows = [
        (round(similarity, 3), case.smiles, case.name, case.value, case.set_name, case.source)
        for position, similarity in hits
        for case in [cases[position]]
    ]
    write_rows(None, [], ["similarity", "smiles", "name", prop.name, "set", "source"], rows)


def _current_view(database: Database, prop: Property) -> CaseView:
    with open_library(database, prop) as library:
        digest = library.snapshot_digest()
    return read_view(database, digest)


def _of_set(cases: list[Case], set_name: str | None, prop: Property) -> list[Case]:
    names = dict.fromkeys(case.set_name for case in cases)
    if set_name is not None and set_name not in names:
        raise InputError(f"{prop.title} has no set {set_name!r}. Its sets: {', '.join(names) or 'none'}.")
    return [case for case in cases if set_name in (None, case.set_name)]
