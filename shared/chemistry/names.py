"""Names, abbreviations and CAS numbers, resolved offline.

The catalogue is PubChem's, through `chemicals`. Its synonyms are loose (MDEA is an amphetamine there, and
petroleum ether is benzene), so the kinds of name that it gets wrong are answered here first.
"""

import csv
import re
import unicodedata
from functools import cache
from importlib.resources import files
from typing import Any

import msgspec

from shared.chemistry.identity import family_of
from shared.chemistry.standardize import NO_STRUCTURE, Rejection, Structure, standardize_smiles

CAS_NUMBER = re.compile(r"\d{2,10}-\d\d-\d")
INCHI_KEY = re.compile(r"(?:InChIKey=)?([A-Z]{14}-[A-Z]{10}-[A-Z])")
# Formulas that RDKit would read as another molecule: as a SMILES, CO is methanol.
FORMULAS = {"CO": "carbon monoxide", "NO": "nitric oxide", "COS": "carbonyl sulfide"}

_TYPOGRAPHY = str.maketrans(
    dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2212", "-") | dict.fromkeys("\u2018\u2019\u2032", "'")
)
_GREEK = str.maketrans({"\u03b1": "alpha", "\u03b2": "beta", "\u03b3": "gamma", "\u03b4": "delta"})
_DATE = re.compile(r"\d{4}-\d\d-\d\d|\d\d?[/.]\d\d?[/.]\d{2,4}")
_MIXTURE = re.compile(r"^poly|petroleum|\bmix(ed|ture)\b|\bisomers\b|(anes|enes|ols|amines)$")
_PLACEHOLDERS = frozenset({"control", "blank", "unknown", "none", "n/a", "na", "nan", "null", "-", "?"})
_LOCANTS = re.compile(r"\b(?:\d+|[omp]|cis|trans)\b|[-,()]")
_STARTS_WITH_LOCANT = re.compile(r"[\d,]+-[a-z]")
_UNDERSTOOD_LOCANT = re.compile(r"1-\D+|2-\D+ethanol")  # butanol is 1-butanol; ethanol has no other site
_WITH_ABBREVIATION = re.compile(r"(.+?) \((.+)\)")
_ASK_FOR_SMILES = "give its SMILES"


class Meaning(msgspec.Struct, frozen=True):
    name: str
    smiles: str


@cache
def abbreviations() -> dict[str, list[Meaning]]:
    """The trade's abbreviations of amines. One with two meanings is refused."""
    table: dict[str, list[Meaning]] = {}
    text = files(__package__).joinpath("abbreviations.csv").read_text(encoding="utf-8")
    for row in csv.DictReader(text.splitlines()):
        table.setdefault(row["abbreviation"], []).append(Meaning(row["name"], row["smiles"]))
    return table


def is_abbreviation(text: str) -> bool:
    return _abbreviation_key(text) in abbreviations()


def contradicts(label: str, smiles: str) -> bool:
    """Whether `label` is one of the trade's amines, and `smiles` a different molecule."""
    spelled_out = filter(None, [_spelled_out().get(label.lower())])
    meanings = abbreviations().get(_abbreviation_key(label)) or list(spelled_out)
    return bool(meanings) and all(family_of(meaning.smiles) != family_of(smiles) for meaning in meanings)


def is_listed(text: str) -> bool:
    return bool(_catalogue().search_name(text.lower()))


def look_up(text: str) -> Structure | Rejection:
    """The structure of a name, abbreviation, CAS number or InChIKey, with a note of what it resolved to."""
    name = " ".join(unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY | _GREEK).split())
    found = _meaning(name)
    if isinstance(found, Rejection):
        return found
    result = standardize_smiles(found.smiles)
    resolved = f"{name} resolved to {found.name}"
    if isinstance(result, Rejection):
        return Rejection(result.status, f"{resolved}: {result.reason}")
    return Structure(result.smiles, "; ".join(filter(None, [resolved, result.note])), result.was_salt)


def _meaning(name: str) -> Meaning | Rejection:
    if meanings := abbreviations().get(_abbreviation_key(name)):
        if len(meanings) == 1:
            return meanings[0]
        choices = " or ".join(f"{meaning.name} ({meaning.smiles})" for meaning in meanings)
        return Rejection("invalid", f"{name} may be {choices}: write the one you mean")
    if name in FORMULAS:
        return Rejection("unsupported", f"among names, {name} is {FORMULAS[name]}: inorganic")
    if name.lower() in _PLACEHOLDERS:
        return NO_STRUCTURE
    if CAS_NUMBER.fullmatch(name):
        return _by_cas_number(name)
    if _DATE.fullmatch(name):
        return Rejection("invalid", "a date: a spreadsheet may have converted a CAS number")
    if key := INCHI_KEY.fullmatch(name):
        record = _catalogue().search_InChI_key(key[1])
        return _of(record) if record else Rejection("invalid", f"unknown InChIKey: {_ASK_FOR_SMILES}")
    if both := _WITH_ABBREVIATION.fullmatch(name):
        if is_abbreviation(both[2]):
            return _by_name(both[1])
        if is_abbreviation(both[1]):  # "MDEA (piperazine)" is more likely a blend
            found = _by_name(both[2])
            if isinstance(found, Meaning) and not contradicts(both[1], found.smiles):
                return found
    return _by_name(name)


def _by_cas_number(number: str) -> Meaning | Rejection:
    digits = number.replace("-", "")
    checksum = sum(place * int(digit) for place, digit in enumerate(reversed(digits[:-1]), 1))
    if checksum % 10 != int(digits[-1]):
        return Rejection("invalid", "not a CAS number: its check digit is wrong")
    # Only a record's own number: those among its synonyms are often of a polymer, salt or mixture.
    record = _catalogue().search_CAS(int(digits))
    return _of(record) if record else Rejection("invalid", f"unknown CAS number: {_ASK_FOR_SMILES}")


def _by_name(name: str) -> Meaning | Rejection:
    lower = name.lower()
    if known := _spelled_out().get(lower):
        return known
    record = _catalogue().search_name(lower)
    if not record:
        return Rejection("invalid", f"not a valid SMILES or a known name: {_ASK_FOR_SMILES}")
    common = record.common_name.lower()
    if lower == record.iupac_name.lower() or (lower == common and len(name) > 4):
        return _of(record)
    guess = f"{record.common_name} ({record.smiles})"
    if len(name) <= 5 or (len(name) <= 7 and name.isupper()):
        return Rejection("invalid", f"{name} is too short to be sure of: if it is {guess}, write that")
    if _MIXTURE.search(lower):
        return Rejection("unsupported", f"{name} names a polymer or a mixture")
    isomers = sum(_LOCANTS.sub("", solvent) == lower for solvent in _spelled_out())  # the methylpiperazines
    if isomers > 1 or (_LOCANTS.sub("", common) == lower and not _UNDERSTOOD_LOCANT.fullmatch(common)):
        return Rejection("invalid", f"{name} does not say which isomer: if it is {guess}, write that")
    # The catalogue has diaminopropane as a synonym of a phenol.
    if (formulas := _formulas_without_locants().get(lower)) and record.formula not in formulas:
        return Rejection(
            "invalid", f"{name} does not say which isomer: write its locants, or {_ASK_FOR_SMILES}"
        )
    return _of(record)


def _of(record: Any) -> Meaning:
    is_unnamed = CAS_NUMBER.fullmatch(record.common_name)
    return Meaning(record.iupac_name or record.smiles if is_unnamed else record.common_name, record.smiles)


def _abbreviation_key(text: str) -> str:
    return text.upper().replace("-", "")


@cache
def _spelled_out() -> dict[str, Meaning]:
    return {meaning.name.lower(): meaning for meanings in abbreviations().values() for meaning in meanings}


@cache
def _formulas_without_locants() -> dict[str, set[str]]:
    formulas: dict[str, set[str]] = {}
    for record in _catalogue().CAS_index.values():
        if _STARTS_WITH_LOCANT.match(record.common_name):
            formulas.setdefault(_LOCANTS.sub("", record.common_name.lower()), set()).add(record.formula)
    return formulas


@cache
def _catalogue() -> Any:
    from chemicals.identifiers import get_pubchem_db  # seconds and 200 MB, so only once a name is met

    catalogue = get_pubchem_db()
    catalogue.finish_loading()  # or an answer could depend on what was asked before
    return catalogue
