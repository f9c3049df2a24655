"""The default cases: the measured tables of the `chemicals` package, joined to its structures."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path
from statistics import median, stdev
from typing import NamedTuple

from shared.cases.case import Case
from shared.settings.properties import Property


class _Table(NamedTuple):
    module: str  # of `chemicals`
    attribute: str
    credit: str


class _Origin(NamedTuple):
    tables: tuple[_Table, ...]
    column: str
    offset: float  # from the tables' unit to ours
    tolerance: float  # a structure whose values differ by more is dropped


class Measurement(NamedTuple):
    value: float
    credit: str
    name: str


_CRC_LOGP = _Table("environment", "logP_data_CRC", "CRC Handbook")
_SYRRES = _Table("environment", "logP_data_Syrres", "Syracuse Research Corporation")
# The package's other tables of temperatures hold predictions, or mix them in.
_CRC_ORG = _Table("miscdata", "CRC_organic_data", "CRC Handbook")
_WEBBOOK = _Table("miscdata", "webbook_data", "NIST WebBook")
_OPEN_NTBKM = _Table("phase_change", "Tm_ON_data", "Bradley Open Melting Point Dataset")
_ORIGINS = {
    "logp": _Origin((_CRC_LOGP, _SYRRES), "logP", 0.0, 1.0),
    "bp": _Origin((_CRC_ORG, _WEBBOOK), "Tb", -273.15, 20.0),
    "mp": _Origin((_CRC_ORG, _WEBBOOK, _OPEN_NTBKM), "Tm", -273.15, 20.0),
}
# A few registry numbers of salts and hydrates lead to the parent's structure; their names give them away.
_SALT_NAME = re.compile(
    r"hydro(chlor|brom|iod)ide|\b(hcl|hbr|salt)\b|(?<!carbo)hydrate\b|sodium|potassium", re.IGNORECASE
)

PROPERTIES_WITH_DEFAULTS = frozenset(_ORIGINS)


def default_cases(prop: Property) -> list[Case]:
    """One case for each standard SMILES, sorted by it. Empty for a property with no default tables."""
    origin = _ORIGINS.get(prop.name)
    if origin is None:
        return []
    from shared.chemistry.standardize import Structure, standardize_smiles

    by_number: dict[int, list[Measurement]] = defaultdict(list)
    for number, measurement in _read_tables(origin):
        by_number[number].append(measurement)
    by_structure: dict[str, list[Measurement]] = defaultdict(list)
    for number, (written, name) in sorted(_read_structures(by_number).items()):
        structure = standardize_smiles(written)
        if "." in written or not isinstance(structure, Structure) or structure.was_salt:
            continue
        by_structure[structure.smiles] += [
            measurement._replace(name=name)
            for measurement in by_number[number]
            if not _SALT_NAME.search(f"{name} {measurement.name}")
        ]
    cases = (merge(smiles, found, origin.tolerance) for smiles, found in sorted(by_structure.items()))
    return [case for case in cases if case is not None and prop.is_plausible(case.value)]


def merge(smiles: str, measurements: list[Measurement], tolerance: float) -> Case | None:
    """The median of the measurements, or None when they disagree."""
    from shared.chemistry.identity import family_of

    values = [measurement.value for measurement in measurements]
    if not values or max(values) - min(values) > tolerance:
        return None
    credits = sorted({measurement.credit for measurement in measurements})
    return Case(
        smiles=smiles,
        value=round(median(values), 3),
        source="; ".join(credits),
        family=family_of(smiles),
        name=measurements[0].name,
        spread=round(stdev(values), 3) if len(values) > 1 else 0.0,
        replicates=len(values),
    )


def _read_tables(origin: _Origin) -> Iterator[tuple[int, Measurement]]:
    import chemicals

    for module, attribute, credit in origin.tables:
        table = getattr(getattr(chemicals, module), attribute)
        names = next((table[label] for label in table if label.strip() in ("Name", "Chemical")), None)
        for number, value, name in zip(
            table.index, table[origin.column], [""] * len(table) if names is None else names, strict=True
        ):
            if value == value:  # a gap is NaN
                yield _registry_number(number), Measurement(float(value) + origin.offset, credit, str(name))


def _read_structures(numbers: Collection[int]) -> dict[int, tuple[str, str]]:
    """SMILES and common name. The package's own look-up would first index a million synonyms."""
    from chemicals import identifiers

    found = {}
    for file_name in (  # the later ones correct the earlier
        identifiers.PUBCHEM_LARGE_DB_NAME,
        identifiers.PUBCHEM_SMALL_DB_NAME,
        identifiers.PUBCHEM_EXAMPLE_DB_NAME,
    ):
        with Path(identifiers.folder, file_name).open(encoding="utf-8") as lines:
            for line in lines:
                fields = line.split("\t", 9)
                if (number := _registry_number(fields[1])) in numbers:
                    found[number] = (fields[4], fields[8].strip())
    return found


def _registry_number(cas: str | int) -> int:
    return int(str(cas).replace("-", ""))
