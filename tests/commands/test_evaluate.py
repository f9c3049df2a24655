from statistics import fmean

import pytest

from tests.commands.lab import TRUTH, UNSEEN, assert_quote_held, measured, models, sent
from tests.harness import read_rows

LAB_VALUES = measured(UNSEEN[:30])


def by_name(scores):
    return {row["name"]: row for row in scores["rows"]}


def test_thirty_lab_values_are_scored_with_no_keys_and_no_import(small):
    source = small.measurements(LAB_VALUES)
    [scores] = small("evaluate", "regression", source, "--json", "-o", "rows.csv").json["packs"].values()
    rows = read_rows(small.folder / "rows.csv")
    assert [(row["smiles"], float(row["measured_logp"])) for row in rows] == list(LAB_VALUES.items())
    assert list(by_name(scores)) == ["local estimate", "Crippen"]
    for name, column in (("local estimate", "logp_local"), ("Crippen", "logp_crippen")):
        errors = [float(row[column]) - TRUTH[row["smiles"]] for row in rows]
        figures = by_name(scores)[name]["reflective"]
        assert figures["mae"]["value"] == pytest.approx(fmean(map(abs, errors)), abs=1e-3)
        assert figures["bias"] == pytest.approx(fmean(errors), abs=1e-3)
        assert figures["mae"]["low"] < figures["mae"]["value"] < figures["mae"]["high"]
    local = by_name(scores)["local estimate"]["reflective"]
    assert local["mae"]["value"] > 0.2  # the made-up values have noise that only a leak could predict
    assert local["coverage"] > 0.7 and local["rank_correlation"] > 0.5 and len(scores["worst"]) == 5

    tables = small("evaluate", "ranking", source).out
    assert "local estimate" in tables and "Crippen" in tables and "close" in tables.lower()
    assert "Basic" not in tables
    assert small.query("select distinct set_name from cases") == [("lab",)]


def test_a_panels_regression_is_scored_for_each_pack_size(small, panel):
    simulator = panel(models("qwen", "glm", posterior_noise=0.05))
    source = small.measurements(LAB_VALUES)
    result = small(
        "evaluate", "regression", source, "--pack", "1,8", "--folds", 2, "--json", "--figure", "7.svg"
    )
    assert list(result.json["packs"]) == ["1", "8"] and "measured values from measured.csv" in result.err
    assert_quote_held(result.err, simulator)
    assert {len(each.targets) for each in sent(simulator) if each.task == "posterior"} == {1, 7, 8}
    for scores in result.json["packs"].values():
        rows = by_name(scores)
        assert list(rows) == ["glm", "qwen", "average", "mean", "calibrated", "local estimate", "Crippen"]
        for stage, task in (("basic", "prior"), ("reflective", "posterior")):
            errors = [abs(simulator.value("qwen", task, smiles) - TRUTH[smiles]) for smiles in LAB_VALUES]
            assert rows["qwen"][stage]["mae"]["value"] == pytest.approx(fmean(errors))
        assert {contest["winner"] for contest in scores["contests"]} == {"panel"}
    assert "<svg" in (small.folder / "7.svg").read_text()
    assert not small.query("select kind from lessons")


def test_a_panels_ranking_is_scored_by_every_strategy_and_recall_is_discounted(small, panel):
    simulator = panel(models("qwen", recall=0.6) | models("doubao"))
    result = small("evaluate", "ranking", small.measurements(LAB_VALUES), "--pack", 8, "--folds", 2, "--json")
    scores = result.json["packs"]["8"]
    assert scores["pairs"] == 80 and 0 < scores["close_pairs"] < 80
    rows = by_name(scores)
    for name in ("qwen", "doubao", "majority", "weighted", "calibrated", "reviewer", "panel"):
        assert rows[name]["pairs"] == 80 and rows[name]["reflective"]["accuracy"]["value"] > 0.8
    assert {each["model"]: each["detected"] for each in scores["recall"]} == {"qwen": True, "doubao": False}
    assert all(0 < contest["items"] < 40 for contest in scores["contests"])
    assert_quote_held(result.err, simulator)


def test_an_evaluation_in_which_no_model_answered_exits_with_1(small, panel):
    panel(models("qwen", fault_rate=1.0, faults=("not_json",)), top="attempts = 1")
    source = small.measurements(measured(UNSEEN[:4]))
    assert "failed" in small("evaluate", "regression", source, "--pack", 4, code=1).err
