from functools import cache

import pytest

from shared.cases.defaults import PROPERTIES_WITH_DEFAULTS, Measurement, default_cases, merge
from shared.chemistry.standardize import Structure, standardize_smiles
from shared.settings.properties import built_in_properties


@cache
def cases_of(name):
    return default_cases(built_in_properties()[name])


@pytest.mark.parametrize(
    ("name", "fewest", "ethanolamine", "tolerance"),
    [("logp", 4500, -1.31, 0.01), ("bp", 6000, 170.5, 1.5), ("mp", 13000, 10.4, 1.0)],
)
def test_the_library_holds_credited_measurements(name, fewest, ethanolamine, tolerance):
    cases = cases_of(name)
    smiles = [case.smiles for case in cases]
    assert name in PROPERTIES_WITH_DEFAULTS
    assert len(cases) > fewest
    assert smiles == sorted(set(smiles))
    assert all(standardize_smiles(each) == Structure(each) for each in smiles[::50])
    assert all(case.source and case.family and type(case.value) is float for case in cases)
    assert cases[smiles.index("NCCO")].value == pytest.approx(ethanolamine, abs=tolerance)


def test_a_salt_does_not_lend_its_value_to_its_parent():
    melting_points = {case.smiles: case for case in cases_of("mp")}
    # Their hydrochlorides, which the tables also hold, melt above 190 C.
    assert melting_points["CN"].value < -90
    assert melting_points["Nc1ccccc1"].value < 0
    assert not any("hydrochloride" in case.name for case in melting_points.values())


def test_other_properties_have_none():
    assert cases_of("pkah") == []


def test_sources_that_agree_are_merged_and_others_dropped():
    found = [Measurement(10.0, "B", "x"), Measurement(12.0, "A", "x"), Measurement(29.0, "A", "x")]
    case = merge("NCCO", found, tolerance=20)
    assert (case.value, case.source, case.replicates) == (12.0, "A; B", 3)
    assert merge("NCCO", [*found, Measurement(31.0, "C", "x")], tolerance=20) is None
