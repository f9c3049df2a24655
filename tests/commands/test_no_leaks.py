"""While a molecule is predicted, nothing made from its value, or its family's, may be in the prompt."""

import re

from tests.commands.lab import (
    CASES,
    CHIRAL,
    DIASTEREOMER,
    FLAT,
    MIRRORED,
    TRUTH,
    UNSEEN,
    measured,
    models,
    molecules_in,
    numbers_in,
    question,
    sent,
)

STEREOISOMERS = {CHIRAL: CASES[CHIRAL], MIRRORED: 1.5557, DIASTEREOMER: 1.6667, FLAT: 1.7777}
PLANTED = TRUTH | STEREOISOMERS


def with_relatives(molecules):
    return molecules | (STEREOISOMERS.keys() if molecules & STEREOISOMERS.keys() else set())


def check_for_leaks(requests):
    """Returns how many reflections on cases, similar pairs and reflections on pairs it looked through."""
    seen = [0, 0, 0]
    for request in (each for each in requests if not each.task.endswith("reflect")):
        hidden, asked = with_relatives(molecules_in(request)), question(request)
        pairs = [pair for target in request.targets for pair in target.get("similar_pairs", ())]
        cited = {smiles for smiles, _ in asked.get("cases", {}).values()}
        cited |= {pair[side] for pair in pairs for side in "ab"}
        reflections = [*asked.get("reflections", {}).values()]
        pair_reflections = [pair["reflection"] for pair in pairs if "reflection" in pair]
        words = {word for each in reflections + pair_reflections for word in re.split("[ ;]", each["cause"])}
        assert hidden.isdisjoint(cited | words)
        # Two made-up values may be equal, and an error or a difference may equal one by chance.
        explained = {abs(PLANTED[smiles]) for smiles in cited}
        explained |= {abs(each["error"]) for each in reflections}
        assert (numbers_in(request) - explained).isdisjoint(abs(PLANTED[smiles]) for smiles in hidden)
        seen = [
            count + len(found)
            for count, found in zip(seen, (reflections, pairs, pair_reflections), strict=True)
        ]
    return seen


def test_no_planted_value_reaches_a_prompt_about_its_molecule(small, panel):
    simulator = panel(models("kimi"), PLANTED)
    # The file lacks CHIRAL, whose case in the library must be hidden with its stereoisomers.
    values = measured([*list(CASES)[:6], *UNSEEN[:40]])
    values |= {smiles: value for smiles, value in STEREOISOMERS.items() if smiles != CHIRAL}
    source = small.measurements(values)

    small("learn", source, "--pack", 3, "--folds", 3)
    learning = sent(simulator)
    assert all(check_for_leaks(learning)[:2])

    # Other folds, and only part of the file: the library's reflections now cut across the folds.
    part = dict(list(values.items())[::-3])
    small(
        "evaluate", "regression", small.measurements(part, "part.csv"), "--pack", 2, "--seed", 1, "--folds", 3
    )
    requests = sent(simulator)
    assert check_for_leaks(requests)[0]
    # A reflection could quote any value of the prompt that it answered, its pack-mates' too.
    mates = {
        smiles: molecules_in(each)
        for each in learning
        if each.task == "reflect"
        for smiles in molecules_in(each)
    }
    shown = withheld = 0
    for request in (each for each in requests if each.task == "posterior"):
        asked, hidden = question(request), with_relatives(molecules_in(request))
        for label, (smiles, _) in asked["cases"].items():
            if smiles in mates and smiles not in part:
                has_reflection, tainted = label in asked.get("reflections", {}), bool(mates[smiles] & hidden)
                assert not (has_reflection and tainted)
                shown, withheld = shown + has_reflection, withheld + tainted
    assert shown and withheld

    small("evaluate", "ranking", source, "--pack", 4, "--seed", 2, "--folds", 3)
    assert all(check_for_leaks(sent(simulator)))


def test_under_the_papers_protocol_the_only_cases_are_the_files_other_folds(small, panel):
    simulator = panel(models("kimi"), PLANTED)
    values = measured(UNSEEN[:22])
    tables = small(
        "evaluate", "regression", small.measurements(values), "--protocol", "paper", "--folds", 2
    ).out
    assert "kimi" in tables
    requests = sent(simulator)
    assert len(requests) == 3 * len(values) and check_for_leaks(requests)[0]
    cited = {smiles for each in requests for smiles, _ in question(each).get("cases", {}).values()}
    assert cited <= values.keys() and not any("local" in each.prompt for each in requests)
