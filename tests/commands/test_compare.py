from collections import Counter

import pytest

from tests.commands.lab import CASES, TRUTH, UNSEEN, models, question, sent
from tests.harness import FAMILIES, five_models

LOW, *_, HIGH = sorted(UNSEEN[:20], key=TRUTH.get)
NEAR = UNSEEN[20], UNSEEN[21]
LEVEL = TRUTH | dict.fromkeys(NEAR, 3.0)
EXACT = {"prior_noise": 0.0, "posterior_noise": 0.0}


def pairs_file(socrates, pairs):
    return socrates.write("pairs.csv", "smiles_a,smiles_b\n" + "".join(f"{a},{b}\n" for a, b in pairs))


def test_calibrated_asks_both_ways_round_and_a_swap_mirrors_its_answer(small, panel):
    simulator = panel(models("kimi", "glm", lean_to_a=0.3))
    known = sorted(CASES, key=CASES.get)
    pairs = [(LOW, HIGH), (HIGH, LOW), NEAR, NEAR[::-1], (known[-1], known[0]), (LOW, LOW), (LOW, "C1CC")]
    rows = small("compare", pairs_file(small, pairs)).rows
    assert [row["status"] for row in rows] == [*["ok"] * 6, "invalid"]
    assert rows[0]["higher"] == rows[0]["higher_kimi"] == "b" and float(rows[0]["p_a_higher"]) < 0.1
    for row, swapped in (rows[:2], rows[2:4]):
        assert {row["higher"], swapped["higher"]} == {"a", "b"}
        assert float(row["p_a_higher"]) + float(swapped["p_a_higher"]) == pytest.approx(1)
    assert (rows[4]["higher"], rows[4]["p_a_higher"], rows[4]["logp_basis"]) == ("a", "1.0", "measured")
    assert (rows[5]["higher"], rows[5]["p_a_higher"]) == ("", "0.5")

    requests = sent(simulator)
    assert Counter(
        (each.model, each.task, each.targets[0]["a"], each.targets[0]["b"]) for each in requests
    ) == {
        (name, task, *pair): 1
        for name in ("kimi", "glm")
        for task in ("pair_prior", "pair_posterior")
        for pair in pairs[:4]
    }
    for request in requests:
        [target] = request.targets
        assert {"a_weight", "a_tpsa", "b_weight", "b_tpsa"} <= set(target)
        if request.task == "pair_posterior":
            assert ("heuristics" in question(request)) == (not target["similar_pairs"])


def test_the_papers_four_strategies_count_the_votes_that_they_should(small, panel):
    # On a level pair, Doubao and Qwen say a, and the other three say b.
    leans = {name: 0.2 if name in ("doubao", "qwen") else -0.2 for name in FAMILIES}
    simulator = panel(
        {name: five_models(lean_to_a=lean, **EXACT)[name] for name, lean in leans.items()}, LEVEL
    )
    source = pairs_file(small, [NEAR])

    def decide(*options):
        [row] = small("compare", source, *options).rows
        return row["higher"], float(row["p_a_higher"]), sent(simulator)

    higher, share, requests = decide("--protocol", "paper", "--runs", 3)
    assert (higher, share, len(requests)) == ("b", 0.4, 5 * 3 * 2)
    assert not any("local" in each.prompt for each in requests)
    assert decide("--strategy", "weighted")[:2] == ("b", 0.4)

    higher, share, [review] = decide("--strategy", "reviewer")
    assert (higher, share, review.model, review.task) == ("a", 1.0, "doubao", "pair_review")
    opinions = review.targets[0]["opinions"]
    assert sorted(each["higher"] for each in opinions if each["reasoning"]) == list("aabbb")
    higher, share, reviews = decide("--strategy", "panel")
    assert (higher, share) == ("a", 0.6667)
    assert sorted(each.model for each in reviews) == ["glm", "qwen"]  # Doubao's is reused


def test_a_tied_vote_goes_to_the_same_molecule_whichever_comes_first(small, panel):
    panel(models("kimi", lean_to_a=0.2, **EXACT) | models("glm", lean_to_a=-0.2, **EXACT), LEVEL)
    rows = small("compare", pairs_file(small, [NEAR, NEAR[::-1]]), "--strategy", "majority").rows
    assert {row["higher"] for row in rows} == {"a", "b"}
    assert all(row["p_a_higher"] == "0.5" and "tie" in row["note"] for row in rows)
