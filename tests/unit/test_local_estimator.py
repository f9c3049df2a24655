import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rdkit import Chem
from rdkit.Chem import Crippen

from shared.cases.defaults import default_cases
from shared.cases.similarity import SimilarityIndex
from shared.chemistry.identity import mirror_image
from shared.errors import InputError
from shared.settings.properties import built_in_properties
from worker.local import regions
from worker.local.estimator import MIN_CASES, Estimator, fit_estimator

LOGP, BP = built_in_properties()["logp"], built_in_properties()["bp"]
AMINES = ["C" * carbons + "N" for carbons in range(1, 11)]
BOILING_POINTS = [-6.0, 17.0, 48.0, 78.0, 104.0, 131.0, 156.0, 179.0, 202.0, 220.0]
CHIRAL = Chem.CanonSmiles("CC[C@H](C)CCO")
ODD = ["C", "C" * 500, "FC(F)(F)" + "C(F)(F)" * 100 + "F", "OC" + "C(O)" * 150 + "CO", "[2H]C([2H])([2H])O"]
ODD += ["C[Se]C", "C[N+](C)(C)CC(=O)[O-]", "C12C3C4C1C1C2C3C41", "IC(I)(I)I", "[H]/N=C(/C)CC"]


def fit(prop, smiles, values):
    return Estimator.load(fit_estimator(prop, smiles, values))


def columns(cases):
    return [case.smiles for case in cases], np.array([case.value for case in cases])


def coverage(estimates, measured):
    return ((estimates["low"] <= measured) & (measured <= estimates["high"])).mean()


def assert_same(first, second):
    for field in first.dtype.names:
        np.testing.assert_allclose(first[field], second[field], rtol=0, atol=1e-9)


@pytest.fixture(scope="module")
def library():
    return default_cases(LOGP)


@pytest.fixture(scope="module")
def known(library):
    short_amines = [c for c in library if "N" in c.smiles and set(c.smiles) <= set("CNO()1")]
    return sorted({*library[::6], *short_amines}, key=lambda case: case.smiles)


@pytest.fixture(scope="module")
def unseen(library, known):
    families = {case.family for case in known}
    return [case for case in library[3::6] if case.family not in families]


@pytest.fixture(scope="module")
def estimator(known):
    return fit(LOGP, *columns(known))


def test_it_beats_crippen_on_unseen_molecules_with_honest_intervals(estimator, unseen):
    smiles, measured = columns(unseen)
    estimates = estimator.estimate(smiles)
    errors = np.abs(estimates["value"] - measured)
    assert errors.mean() < 0.75 * np.abs(estimates["crippen"] - measured).mean()
    assert 0.86 <= coverage(estimates, measured) <= 0.94
    doubtful = estimates["sd"] > np.median(estimates["sd"])
    assert errors[doubtful].mean() > 1.5 * errors[~doubtful].mean()
    assert estimates["in_domain"].mean() > 0.8


def test_crippen_and_the_nearest_case_are_the_usual_ones(estimator, known, unseen):
    smiles = columns(unseen)[0][::5]
    estimates = estimator.estimate(smiles)
    hits = [hit for [hit] in SimilarityIndex(columns(known)[0]).nearest(smiles, 1, -1.0)]
    assert estimates["nearest"].tolist() == [position for position, _ in hits]
    assert estimates["similarity"] == pytest.approx([similarity for _, similarity in hits])
    assert estimates["crippen"] == pytest.approx([Crippen.MolLogP(Chem.MolFromSmiles(s)) for s in smiles])


@pytest.fixture(scope="module")
def whole_block(estimator, unseen):
    smiles = [*columns(unseen)[0], *ODD, *AMINES, "CCN(CCO)CCCN"]
    return smiles, estimator.estimate(smiles)


@given(data=st.data())
def test_a_molecule_does_not_depend_on_its_block(estimator, whole_block, data):
    smiles, expected = whole_block
    rows = data.draw(st.lists(st.integers(0, len(smiles) - 1), max_size=20))
    assert_same(estimator.estimate([smiles[row] for row in rows]), expected[rows])


@pytest.mark.parametrize("first", ODD)
def test_an_odd_molecule_does_not_disturb_those_after_it(estimator, first):
    plain = ["CC(C)O", "CCO", "CC=N", "CN(C)C"]
    assert_same(estimator.estimate([first, *plain])[1:], estimator.estimate(plain))


def test_odd_molecules_stay_plausible(estimator):
    estimates = estimator.estimate(ODD)
    assert np.isfinite(estimates["sd"]).all()
    bounds = [np.full(len(ODD), bound) for bound in LOGP.plausible]
    ladder = [bounds[0], estimates["low"], estimates["value"], estimates["high"], bounds[1]]
    assert (np.diff(ladder, axis=0) >= 0).all()
    assert not estimates["in_domain"][1:4].any()


def test_a_case_is_estimated_without_its_family(known):
    smiles, values = columns(known[::3])
    flat = Chem.CanonSmiles(CHIRAL, useChiral=False)
    estimator = fit(LOGP, [*smiles, flat, CHIRAL], [*values, 6.0, 6.0])  # truly about 1.8
    estimates = estimator.estimate([flat, CHIRAL, mirror_image(CHIRAL)])
    assert estimates["value"] == pytest.approx([1.8] * 3, abs=0.6)
    assert estimates["nearest"].tolist() == [len(smiles), len(smiles) + 1, len(smiles) + 1]
    assert (estimates["similarity"] == 1).all()
    assert_same(estimates[1:2], estimates[2:])


def test_enantiomers_get_equal_estimates(estimator, library):
    chiral = [case.smiles for case in library if "@" in case.smiles]
    mine, mirrored = estimator.estimate(chiral), estimator.estimate([mirror_image(s) for s in chiral])
    assert_same(mine[["value", "sd", "in_domain"]], mirrored[["value", "sd", "in_domain"]])


def test_other_cases_leave_the_amines_as_they_were(estimator, known, unseen):
    amines = ["CCN(CCO)CCCN", "CC(C)(N)CCO"]
    more = fit(LOGP, *columns(known + [case for case in unseen if "c" in case.smiles][:100]))
    assert more.estimate(amines)["value"] == pytest.approx(estimator.estimate(amines)["value"])


def test_ten_cases_are_enough_and_far_molecules_get_wide_intervals():
    near, far = fit(BP, AMINES, BOILING_POINTS).estimate(["CCCCCCCCCCCN", "O=C(O)c1ccc(Cl)cc1"])
    assert near["value"] == pytest.approx(242, abs=15)
    assert far["sd"] > 5 * near["sd"]
    assert not far["in_domain"]
    assert np.isnan(near["crippen"])


def test_too_few_cases_are_refused():
    with pytest.raises(InputError, match=f"needs {MIN_CASES} measured cases, and there are 9"):
        fit_estimator(BP, AMINES[:9], BOILING_POINTS[:9])


@pytest.mark.parametrize(
    ("smiles", "values"),
    [
        (AMINES, [50.0] * 10),
        ([f"CC[{mass}CH2]O" for mass in range(10, 20)], BOILING_POINTS),  # one family
        (ODD, BOILING_POINTS),
    ],
)
def test_degenerate_cases_still_fit(smiles, values):
    estimates = fit(BP, smiles, values).estimate([*smiles, "NCCO"])
    assert np.isfinite(estimates["value"]).all()
    assert (estimates["low"] < estimates["high"]).all()


def test_a_library_too_large_for_one_process_is_divided(monkeypatch, estimator, known, unseen):
    for name, limit in (("MOST_CASES", 500), ("_MOST_IN_CORE", 250), ("_MOST_IN_REGION", 400)):
        monkeypatch.setattr(regions, name, limit)
    blob = fit_estimator(LOGP, *columns(known))
    assert blob == fit_estimator(LOGP, *columns(known))
    smiles, measured = columns(unseen)
    divided, whole = Estimator.load(blob).estimate(smiles), estimator.estimate(smiles)
    assert (divided["value"] != whole["value"]).mean() > 0.9
    assert np.abs(divided["value"] - measured).mean() < 1.15 * np.abs(whole["value"] - measured).mean()
    assert 0.85 <= coverage(divided, measured) <= 0.95


def test_estimating_does_not_import_the_solvers():
    code = "import sys, worker.local.estimator; print({'scipy.optimize', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
