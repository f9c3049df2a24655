from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from shared.cases.case import Case, Reflection
from shared.cases.offset import shared_offset
from shared.cases.retrieval import Retriever
from shared.cases.view import CaseView, Snapshot
from shared.method.opinions import Estimate, PairTrial, Trial
from shared.settings.properties import built_in_properties

LOGP = built_in_properties()["logp"]
LOCAL = Estimate(0.0, 1.0, -1.6, 1.6)
CASES = [Case("C" * n + "N", 0.5 * n - 1, "lab", f"family {n}") for n in range(3, 11)]
NEIGHBOURS = list(pairwise(CASES))
SNAPSHOT = Snapshot(
    tuple(CASES),
    (
        *(Reflection((a.smiles,), "m", 0.0, a.value, "", "", (a.smiles, b.smiles)) for a, b in NEIGHBOURS),
        *(
            Reflection((a.smiles, b.smiles), "m", "a", -0.5, "", "", (a.smiles, b.smiles))
            for a, b in NEIGHBOURS
        ),
    ),
    tuple(Trial(case.smiles, case.family, case.value, LOCAL, ()) for case in CASES),
    tuple(
        PairTrial((a.smiles, b.smiles), (a.family, b.family), (a.value, b.value), (LOCAL, LOCAL), ())
        for a, b in NEIGHBOURS
    ),
)
SOME = st.sets(st.sampled_from(CASES), max_size=4)


@given(SOME, SOME)
def test_nothing_made_from_a_hidden_case_is_seen_and_nothing_private_is_evidence(hidden, private):
    snapshot = SNAPSHOT.with_cases(replace(case, shared=False) for case in private)
    view = CaseView(snapshot, [case.family for case in hidden])
    assert len(view.cases) == len(view.trials) == len(CASES) - len(hidden)
    assert len(view.pair_trials) == sum(hidden.isdisjoint(pair) for pair in NEIGHBOURS)
    assert len(view.reflections) == 2 * sum((hidden | private).isdisjoint(pair) for pair in NEIGHBOURS)
    evidence = Retriever(view).retrieve([["CCCCCCN"], ["CCCCCN", "CCCCCCCCN"]])
    assert not any(repr(case.smiles) in repr(evidence) for case in hidden | private)
    assert private - hidden or not any(each.withheld for each in evidence)


def test_a_new_value_voids_what_was_learned_from_the_old_one():
    view = CaseView(SNAPSHOT.with_cases([replace(CASES[0], value=9.0)]))
    assert not any(CASES[0].smiles in subject for subject in view.reflections)
    assert (len(view.trials), len(view.pair_trials)) == (len(CASES) - 1, len(NEIGHBOURS) - 1)
    assert view.values_digest != CaseView(SNAPSHOT).values_digest


def test_a_mirror_image_is_found_only_when_asked_for():
    case = Case("C[C@H](O)CN", -0.96, "lab", "f")
    view = CaseView(Snapshot((case,)))
    assert view.find("C[C@@H](O)CN", or_mirror_image=True) == case
    assert view.find("C[C@@H](O)CN") is view.find("CC(O)CN", or_mirror_image=True) is None


def test_evidence_is_the_nearest_few_and_pairs_are_oriented_like_the_query():
    short, long = "CCCCN", "CCCCCCCCCCCN"
    single, stranger, forward, backward = Retriever(CaseView(SNAPSHOT)).retrieve(
        [[short], ["FC(F)(F)F"], [short, long], [long, short]]
    )
    similarities = [case.similarity for case in single.cases[0]]
    assert len(similarities) == 5 and similarities == sorted(similarities, reverse=True)
    assert stranger.cases == ((),)
    assert forward.pairs and all(
        pair.similarity > 0.6 and pair.measured_difference < 0 for pair in forward.pairs
    )
    assert [pair.smiles for pair in forward.pairs] == [pair.smiles[::-1] for pair in backward.pairs]


@pytest.mark.parametrize(
    ("shifts", "offset"), [([-2] * 8, -2), ([0.2] * 8, None), ([2, 2, -2] * 3, None), ([-2] * 4, None)]
)
def test_an_offset_is_reported_when_it_is_large_and_shared(shifts, offset):
    new = [replace(case, value=case.value + shift) for case, shift in zip(CASES, shifts, strict=False)]
    assert shared_offset(LOGP, CaseView(SNAPSHOT), new) == pytest.approx(offset, abs=0.3)
