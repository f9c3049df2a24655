"""A small world of made-up measurements. Each has four decimals, so that it can be found in a prompt."""

import json
import random
import re

import pytest
from rdkit import Chem
from rdkit.Chem import Crippen

from tests.harness import five_models, new_amines


def _made_up(smiles):
    value = Crippen.MolLogP(Chem.MolFromSmiles(smiles)) + random.Random(smiles).gauss(0, 0.4)
    return round(round(value, 3) + 0.0007, 4)


_AMINES = random.Random(0).sample(new_amines(700), 400)
TRUTH = {smiles: _made_up(smiles) for smiles in _AMINES}
CASES = {smiles: TRUTH[smiles] for smiles in _AMINES[:24]}
UNSEEN = _AMINES[24:]

# One family: a case, its mirror image, a diastereomer, and the structure without stereochemistry.
CHIRAL, MIRRORED, DIASTEREOMER, FLAT = map(
    Chem.CanonSmiles,
    (
        "C[C@H](O)CN(CCOC)CC[C@H](C)CC",
        "C[C@@H](O)CN(CCOC)CC[C@@H](C)CC",
        "C[C@H](O)CN(CCOC)CC[C@@H](C)CC",
        "CC(O)CN(CCOC)CCC(C)CC",
    ),
)
CASES[CHIRAL] = TRUTH[CHIRAL] = 1.4327


def measured(molecules):
    return {smiles: TRUTH[smiles] for smiles in molecules}


def models(*names, **settings):
    """Cheap enough that a campaign runs without asking."""
    settings = {"price_in": 0.2, "price_out": 0.8} | settings
    return {name: model for name, model in five_models(**settings).items() if name in names}


def question(request):
    return json.loads(request.prompt.rpartition("\n")[2])


def molecules_in(request):
    return {target[key] for target in request.targets for key in ("smiles", "a", "b") if key in target}


def numbers_in(request):
    """Without their signs, wherever they stand: in a field, or in a reflection's words."""
    return {float(number) for number in re.findall(r"\d+\.\d+", request.prompt)}


def assert_quote_held(text, simulator):
    calls, usd = re.search(r"In all: (\d+) calls?, about ([\d.]+) USD", text).groups()
    billed = simulator.total("calls"), pytest.approx(simulator.total("bill"), rel=0.2)
    assert (int(calls), float(usd)) == billed, f"{text}\nBilled: {billed}"


def sent(simulator):
    """The requests since this was last called."""
    requests = simulator.requests()
    simulator.reset()
    return requests
