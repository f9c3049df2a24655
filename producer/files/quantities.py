"""A measured value as people type it, in the property's own unit."""

import math
import re
import unicodedata
from collections.abc import Callable

from shared.settings.properties import Property

# From a value and the molecular weight, in g/mol, to the property's unit.
Conversion = Callable[[float, float], float]


class UnusableValueError(Exception):
    """The cell is no single measurement. The message says why."""


def _molar(factor: float, by_mass: bool = False) -> Conversion:
    def convert(value: float, weight: float) -> float:
        if value <= 0:
            raise UnusableValueError(f"a concentration of {value:g} is impossible")
        return math.log10(value) + math.log10(factor / weight if by_mass else factor)

    return convert


def _unchanged(value: float, weight: float) -> float:
    return value


_UNITS: dict[str, dict[str, Conversion]] = {
    "C": {
        "C": _unchanged,
        "K": lambda value, weight: value - 273.15,
        "F": lambda value, weight: (value - 32) / 1.8,
    },
    "log mol/L": {
        "log mol/L": _unchanged,
        "mol/L": _molar(1),
        "mmol/L": _molar(1e-3),
        "umol/L": _molar(1e-6),
        "g/L": _molar(1, by_mass=True),
        "mg/L": _molar(1e-3, by_mass=True),
        "ug/L": _molar(1e-6, by_mass=True),
        "g/100mL": _molar(10, by_mass=True),
    },
}
_SPELLINGS = {
    "celsius": "c",
    "oc": "c",
    "kelvin": "k",
    "fahrenheit": "f",
    "m": "moll",
    "mm": "mmoll",
    "um": "umoll",
    "mgml": "gl",
    "ugml": "mgl",
    "logm": "logmoll",
}
_NUMBER = r"[-+]?(?:\d+(?:[., ']\d{3})*(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d+)?"
_VALUE = re.compile(
    rf"=? ?(?P<first>{_NUMBER})(?: ?(?:-|to) ?(?P<last>{_NUMBER})| ?(?:±|\+/?-) ?{_NUMBER})?"
    r" ?(?P<unit>[^\d.,].*)?"
)
CENSORED = re.compile(r"[<>≤≥]")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")
_SUPERSCRIPTS = re.compile("[\u207b\u2070\u00b9\u00b2\u00b3\u2074-\u2079]+")
_TIMES_TEN = re.compile(r"(?<=\d) ?[x\u00d7*\u00b7] ?10(?:\^|(?=-))(?=[-+]?\d)")
_DASHES = str.maketrans(dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2212", "-"))


def units_of(prop: Property) -> dict[str, Conversion]:
    return _UNITS.get(prop.unit, {prop.unit: _unchanged})


def find_unit(text: str, prop: Property) -> str | None:
    """The unit of this property that `text` spells, if any."""
    spelled = _unit_key(text)
    return next((unit for unit in units_of(prop) if spelled and _unit_key(unit) == spelled), None)


def _unit_key(text: str) -> str:
    text = (
        unicodedata.normalize("NFKC", text.replace("º", "")).lower().replace("μ", "u").replace("log10", "log")
    )
    text = re.sub(r"^\W*in |deg(rees?)?|[^a-z0-9%]", "", text)
    text = re.sub(r"(?<=l)1$", "", text)  # g L-1
    return _SPELLINGS.get(text, text)


def decimal_mark(cells: list[str]) -> str | None:
    """The mark that a column's unambiguous numbers agree on."""
    numbers = [match["first"] for cell in cells if (match := _parse(cell))]
    marks = {_last_mark(number) for number in numbers if not _THOUSANDS.fullmatch(number)} - {None}
    return marks.pop() if len(marks) == 1 else None


def read_value(cell: str, prop: Property, unit: str, weight: float, mark: str | None) -> float:
    """`unit` is the column's, and `mark` its decimal mark when that is known."""
    text = _tidy(cell)
    if not text:
        raise UnusableValueError("no value")
    if CENSORED.search(text):
        raise UnusableValueError(f"{text[:40]} is a limit, not a measured value")
    match = _parse(cell)
    own_unit = match and (find_unit(match["unit"], prop) if match["unit"] else unit)
    if match is None or own_unit is None:
        raise UnusableValueError(f"{text[:40]!r} is not a number")
    convert = units_of(prop)[own_unit]
    ends = [
        _one_reading(number, mark, prop, convert, weight) for number in match.group("first", "last") if number
    ]
    if not 0 <= ends[-1] - ends[0] < prop.close:  # a melting range is one measurement
        raise UnusableValueError(f"{text} is too wide a range")
    return sum(ends) / len(ends)


def _one_reading(number: str, mark: str | None, prop: Property, convert: Conversion, weight: float) -> float:
    either = _THOUSANDS.fullmatch(number)
    if either and either[1] != (mark or "."):  # 1,234 is a little over one, or over a thousand
        readings = [_as_float(number, either[1]), _as_float(number, None)]
    else:
        readings = [_as_float(number, _last_mark(number))]
    values = [value for reading in readings if prop.is_plausible(value := convert(reading, weight))]
    if not values:
        low, high = prop.plausible
        raise UnusableValueError(
            f"{number} is impossible: {prop.title} lies from {low:g} to {high:g} {prop.unit}".strip()
        )
    if len(values) > 1 and mark is None:
        raise UnusableValueError(
            f"{number} may be {readings[0]:g} or {readings[1]:g}: write the one you mean"
        )
    return values[-1]


def _last_mark(number: str) -> str | None:
    marks = re.findall(r"[.,]", number)
    return marks[-1] if marks and marks.count(marks[-1]) == 1 else None


def _as_float(number: str, mark: str | None) -> float:
    return float(
        "".join("." if char == mark else char for char in number if char == mark or char not in "., '")
    )


def _parse(cell: str) -> re.Match[str] | None:
    return _VALUE.fullmatch(_tidy(cell)) if len(cell) < 100 else None


def _tidy(cell: str) -> str:
    text = _SUPERSCRIPTS.sub(r"^\g<0>", cell.replace("º", "°"))  # or a footnote's mark would become a digit
    text = " ".join(unicodedata.normalize("NFKC", text).translate(_DASHES).split())
    return _TIMES_TEN.sub("e", text).removeprefix("'").removesuffix(" (lit.)")
