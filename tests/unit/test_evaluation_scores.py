import io
from collections import Counter
from itertools import combinations
from xml.etree import ElementTree

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from rich.console import Console

from producer.evaluation.figures import calibration_figure, paper_figure, parity_figure
from producer.evaluation.tables import print_scores
from shared.method.evaluation_ranking import score_ranking
from shared.method.evaluation_regression import score_regression
from shared.method.evaluation_sampling import assign_folds, sample_pairs
from shared.method.evaluation_scores import Scores
from tests.unit.simulated_panels import LOGP, MODELS, close_pairs, ranking_scores, regression_scores, trials

TRIALS = trials(np.random.default_rng(0), 87, bias=0.2, first_recalls=0.6)
UNASKED = [replace(trial, opinions=()) for trial in TRIALS]


def rows(scores):
    return {row.name: row for row in scores.rows}


def printed(scores_by_pack):
    console = Console(file=io.StringIO(), width=100)
    print_scores(scores_by_pack, console)
    return console.file.getvalue()


@given(st.lists(st.sampled_from("abcdefghijklm"), max_size=40), st.integers(1, 6), st.integers())
def test_folds_keep_families_whole_and_balanced_in_any_order(families, count, seed):
    folds = assign_folds(families, count, seed)
    assert len(set(zip(families, folds, strict=True))) == len(set(families))
    sizes = [folds.count(fold) for fold in range(1, count + 1)]
    assert sum(sizes) == len(families)
    assert max(sizes) - min(sizes) <= max(Counter(families).values(), default=0)
    assert assign_folds(families[::-1], count, seed) == folds[::-1]


@given(
    st.lists(st.tuples(st.integers(1, 2), st.integers(0, 9)), max_size=50), st.integers(1, 4), st.integers()
)
def test_pairs_are_untied_within_a_fold_and_fresh_while_they_last(molecules, rounds, seed):
    folds, values = [fold for fold, _ in molecules], [value for _, value in molecules]
    possible = {
        frozenset((a, b))
        for a, b in combinations(range(len(molecules)), 2)
        if folds[a] == folds[b] and values[a] != values[b]
    }
    sampled = [set(map(frozenset, pairs)) for pairs in sample_pairs(folds, values, rounds, seed)]
    assert [len(pairs) for pairs in sampled] == [min(80, len(possible))] * rounds
    used = set().union(*sampled)
    assert used <= possible and len(used) == min(80 * rounds, len(possible))


def test_the_higher_molecule_comes_first_half_the_time():
    pairs = [pair for turn in sample_pairs([1] * 100, range(100), 10, seed=0) for pair in turn]
    assert np.mean([a > b for a, b in pairs]) == pytest.approx(0.5, abs=0.06)


def test_table_1():
    scores = regression_scores(TRIALS)
    table = rows(scores)
    assert list(table) == [*MODELS, "average", "mean", "calibrated", "local estimate", "Crippen"]
    glm = table["glm"].basic.mae
    assert glm.value == pytest.approx(np.mean([abs(t.opinions[2].prior - t.measured) for t in TRIALS]))
    assert glm.low < glm.value < glm.high
    each = [table[model].reflective.r2.value for model in MODELS]
    assert table["average"].reflective.r2.value == pytest.approx(np.mean(each))
    assert table["glm"].reflective.bias == pytest.approx(0.2, abs=0.05)
    recalling = table["deepseek"].reflective
    assert recalling.mae_not_recalled.value > 2 * recalling.mae.value
    assert [model.model for model in scores.recall if model.detected] == ["deepseek"]
    assert scores.contests[-1].winner == "panel" and scores.contests[-1].items == scores.not_recalled
    assert scores == regression_scores(TRIALS[::-1])


def test_a_few_molecules_are_too_few_and_a_bad_panel_loses():
    assert {found.winner for found in regression_scores(TRIALS[:6]).contests} == {"too few to tell"}
    assert regression_scores(trials(np.random.default_rng(0), 30, bias=1.0)).contests[0].winner == "local"


def test_a_folds_own_values_never_reach_its_weights():
    folds = [row % 3 + 1 for row in range(len(TRIALS))]
    hidden = {trial.smiles for trial in TRIALS[::3]}
    planted = [replace(trial, measured=9.0) if trial.smiles in hidden else trial for trial in TRIALS]
    before, after = (
        {
            point.smiles: point.low
            for point in score_regression(LOGP, each, folds, None, lambda _: (), 0).points
        }
        for each in (TRIALS, planted)
    )
    assert {smiles for smiles in before if before[smiles] == after[smiles]} == hidden


def test_pairs_in_one_fold_cannot_calibrate_themselves():
    pairs = close_pairs(np.random.default_rng(0), 60)
    inverted = [replace(pair, measured=pair.measured[::-1]) for pair in pairs]
    right, wrong = (
        rows(score_ranking(LOGP, each, [1] * 60, {}, None, lambda _: (), (), None, 0))[
            "calibrated"
        ].reflective
        for each in (pairs, inverted)
    )
    assert right.accuracy.value + wrong.accuracy.value == pytest.approx(1)


def test_table_2():
    scores = ranking_scores(TRIALS)
    table = rows(scores)
    assert list(table)[5:] == [
        "average",
        "majority",
        "weighted",
        "calibrated",
        "reviewer",
        "local estimate",
        "Crippen",
    ]
    assert table["reviewer"].reflective == table["deepseek"].reflective
    assert (
        table["calibrated"].reflective.close_accuracy.value
        > table["majority"].reflective.close_accuracy.value
    )
    untied = [(a, b) for a, b in combinations(TRIALS, 2) if a.measured != b.measured]
    right = [(a.measured > b.measured) == (a.local.value > b.local.value) for a, b in untied]
    assert (scores.all_pairs[0].pairs, scores.all_pairs[0].accuracy) == (
        len(untied),
        pytest.approx(np.mean(right)),
    )


def test_with_no_models_only_baselines_are_scored():
    for scores in (regression_scores(UNASKED), ranking_scores(UNASKED, voting=False)):
        assert list(rows(scores)) == ["local estimate", "Crippen"]
        assert "only the baselines" in printed({1: scores})
        assert b"Crippen" in paper_figure(scores)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("size", [0, 1, 2, 12])
def test_small_and_ragged_evaluations_survive_json(size):
    ragged = [replace(trial, opinions=trial.opinions[row % 6 :]) for row, trial in enumerate(TRIALS[:size])]
    for scores in (regression_scores(ragged), ranking_scores(ragged)):
        assert msgspec.json.decode(msgspec.json.encode(scores), type=Scores) == scores
        assert "local estimate" in printed({1: scores})


@pytest.mark.parametrize("score", [regression_scores, ranking_scores])
def test_tables_fit_100_columns_and_compare_packs(score):
    scores = score(TRIALS)
    text = printed({1: scores, 8: scores})
    assert "by pack size" in text
    assert all(line.count("(") == line.count(")") for line in text.splitlines())


def test_names_stay_text_in_tables_and_figures():
    name = r"[/red]$\x$<b>"
    renamed = [
        replace(t, smiles="C[nH]:smile:", opinions=(replace(t.opinions[1], model=name),)) for t in TRIALS
    ]
    scores = regression_scores(renamed)
    assert name in printed({1: scores}) and "C[nH]:smile:" in printed({1: scores})
    assert name in "".join(ElementTree.fromstring(paper_figure(scores)).itertext())


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("score", [regression_scores, ranking_scores])
def test_figures_are_repeatable_svg(score):
    scores = score(TRIALS)
    for draw in (paper_figure, parity_figure, calibration_figure):
        assert ElementTree.fromstring(draw(scores)).tag.endswith("svg")
    assert parity_figure(scores) == parity_figure(scores)
