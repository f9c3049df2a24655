"""Which column holds a property's measured values, and in which unit."""

import re

from producer.files.columns import label, listing, named_column
from producer.files.headers import is_number, key, words
from producer.files.quantities import find_unit, units_of
from producer.files.table import Table
from shared.errors import InputError
from shared.settings.properties import Property

_OTHER_NAMES = {
    "logp": ("logkow", "logpow", "logpoct", "log10p", "log10kow"),
    "bp": ("bpt", "tb", "tboil"),
    "mp": ("mpt", "tm", "tmelt"),
    "pkah": ("pka", "basicpka", "pkabasic"),
    "logs": ("solubility", "logsolubility", "watersolubility"),
}
# Only these may stand beside the name. Anything else (cLogP, LogP_pred, ACD/LogP) may mean computed.
_MEASURED = (
    "(?:measured|meas|experimental|exptl|expt|exp|observed|obs|literature|lit|values?|normal"
    "|octanol|water|ow|shakeflask|(?:at)?2[05]c)"
)
_LOOKALIKE = re.compile(r"log[pd]|kow|pred|calc|estimat")
COMPUTED = re.compile(r"(?i)\b(?:calc(?!i)|pred|comput|estimat|est\b|qsar)")
_PLAIN_TITLES = ("value", "measured", "measuredvalue")
_MIXES_QUANTITIES = frozenset({"property", "type", "standardtype", "endpoint", "parameter"})
_BRACKETED = re.compile(r"[(\[]([^()\[\]]+)[)\]]")
_USUALLY_IN_OTHER_UNITS = re.compile(r"^t[bm]$|^(?!.*log).*sol")


def value_column(table: Table, prop: Property, name: str | None, taken: int | None) -> int:
    if name is not None:
        return named_column(table, name, "--value-column")
    free = [index for index in range(len(table.columns)) if index != taken]
    titles = {index: title_key(table.columns[index], prop) for index in free}
    computed = [index for index in free if _is_headed_as_computed(table, index)]
    found = [index for index in free if _names(titles[index], prop) and index not in computed]
    lookalikes = [index for index in free if _LOOKALIKE.search(titles[index]) or index in computed]
    if not found and not lookalikes and not _MIXES_QUANTITIES & set(titles.values()):
        found = [index for index in free if titles[index] in _PLAIN_TITLES]
    if not table.has_header:
        found = [index for index in free if _holds_fractions(table, index)]
    if len(found) == 1:
        return found[0]
    if found:
        raise InputError(
            f"{table.name} has several columns that may be {prop.title}: {listing(table, found)}. "
            "Choose one with --value-column."
        )
    why = f" ({listing(table, lookalikes)} may be computed, or another quantity)" if lookalikes else ""
    raise InputError(
        f"Found no column of measured {prop.title} in {table.name}{why}. "
        f"Name one with --value-column: {listing(table, free)}."
    )


def has_values(table: Table, prop: Property) -> bool:
    return any(_names(title_key(header, prop), prop) for header in table.columns)


def title_key(header: str, prop: Property) -> str:
    return key(_split_unit(header, prop)[0])


def column_unit(table: Table, index: int, prop: Property, given: str | None) -> str | None:
    """The unit by the option or the header; None when neither says, and the property's cannot be assumed."""
    title, stated = _split_unit(table.columns[index], prop)
    stated = stated or find_unit(table.head[0].cell(index), prop)  # a row of units
    if stated and "log" in title.lower() and prop.unit.startswith("log") and not stated.startswith("log"):
        stated = find_unit(f"log {stated}", prop)  # logS (mol/L)
        if stated is None:
            raise InputError(f"Column {label(table, index)} is not in {prop.unit}. Convert it first.")
    if given is None:
        # Any other header may state a unit that is not known here, as "S (ppm)" does.
        is_plain = not table.has_header or key(title) in _PLAIN_TITLES or _names(key(title), prop)
        is_open = len(units_of(prop)) > 1 and (not is_plain or _USUALLY_IN_OTHER_UNITS.search(key(title)))
        return stated or (None if is_open else prop.unit)
    unit = find_unit(given, prop)
    if unit is None:
        cure = f"Choose from {', '.join(units_of(prop))}." if prop.unit else "It has none: leave --unit out."
        raise InputError(f"{given!r} is not a unit of {prop.title}. {cure}")
    if stated and stated != unit:
        raise InputError(
            f"--unit says {unit}, but column {label(table, index)} of {table.name} says {stated}."
        )
    return unit


def _names(title: str, prop: Property) -> bool:
    names = "|".join(map(re.escape, [key(prop.name), key(prop.title), *_OTHER_NAMES.get(prop.name, ())]))
    return re.fullmatch(f"{_MEASURED}*(?:{names}){_MEASURED}*", title) is not None


def _is_headed_as_computed(table: Table, index: int) -> bool:
    """By a second row of the header. A merged cell is stored at its left end, and column 1 has titles."""
    groups = [cell for cell in table.above_header[1 : index + 1] if cell.strip()]
    return any(COMPUTED.search(cell) for cell in [*groups[-1:], table.head[0].cell(index)])


def _split_unit(header: str, prop: Property) -> tuple[str, str | None]:
    """`Boiling point (K) at 1 atm`, `bp_K` and `Tb / K` as a title and a unit."""
    parts = words(header.replace("º", " "))
    for start in range(1, len(parts)):
        unit = find_unit(" ".join(parts[start:]), prop)
        if unit and not parts[start - 1].isdigit():  # "at 25 C" is a condition
            return " ".join(parts[:start]), unit
    for match in _BRACKETED.finditer(header):
        if unit := find_unit(match[1], prop):
            return header.replace(match[0], " "), unit
    return header, None


def _holds_fractions(table: Table, index: int) -> bool:
    """With no header, whole numbers are more likely ids than measurements."""
    numbers = [cell for record in table.head if is_number(cell := record.cell(index))]
    return 2 * len(numbers) > len(table.head) and any("." in cell or "," in cell for cell in numbers)
