from statistics import fmean

from tests.commands.lab import (
    CASES,
    TRUTH,
    UNSEEN,
    assert_quote_held,
    measured,
    models,
    molecules_in,
    question,
    sent,
)
from tests.simulator.handle import Simulator


def bias(rows, column):
    return fmean(float(row[column]) - TRUTH[row["smiles"]] for row in rows)


def test_what_is_learned_from_a_file_enters_posteriors_and_removes_a_shared_bias(small, panel):
    simulator = panel(models("qwen", "glm", bias=0.6))
    taught = measured(UNSEEN[:60])
    told = small("learn", small.measurements(taught), "--pack", 16, "--folds", 2, "--yes").err
    assert "measured values from measured.csv" in told and "240 reflections" in told
    assert_quote_held(told, simulator)
    for request in (each for each in sent(simulator) if each.task == "reflect"):
        for target in request.targets:
            assert target["measured"] == taught[target["smiles"]]
            assert target["predicted"] == simulator.value(request.model, "prior", target["smiles"])

    result = small("predict", small.molecules(UNSEEN[60:100]), "--pack", 16)
    assert "no reflections" not in result.err
    assert bias(result.rows, "logp_mean") > 0.5 and abs(bias(result.rows, "logp_estimate")) < 0.15
    posteriors = [each for each in sent(simulator) if each.task == "posterior"]
    assert len(posteriors) == 6
    for request in posteriors:
        asked = question(request)
        learned = {label: smiles for label, (smiles, _) in asked["cases"].items() if smiles in taught}
        assert learned and learned.keys() == asked["reflections"].keys()
        for label, smiles in learned.items():
            own_prior = simulator.value(request.model, "prior", smiles)
            assert f"I said {own_prior} for {smiles};" in asked["reflections"][label]["cause"]


def test_with_no_file_it_learns_near_the_last_campaign_which_keeps_the_library_that_it_saw(small, panel):
    simulator = panel(models("qwen"))
    small("predict", "-s", UNSEEN[0], "--budget", 0, code=3)
    assert "nearest the molecules of campaign 1" in small("learn", "--folds", 2).err
    reflected = {
        smiles for each in sent(simulator) if each.task == "reflect" for smiles in molecules_in(each)
    }
    small("cases", "import", small.measurements({UNSEEN[0]: 7.7777}), "--share")

    [row] = small("resume", 1, "--budget", 1).rows
    assert row["logp_basis"] == "predicted" and row["nearest_case"] in CASES
    [asked] = [question(each) for each in sent(simulator) if each.task == "posterior"]
    assert {smiles for smiles, _ in asked["cases"].values()} == reflected
    assert "reflections" not in asked


def test_before_any_call_it_says_what_the_file_will_override_and_warns_of_an_offset(socrates):
    with Simulator(models("qwen")) as simulator:
        socrates.configure(simulator)
        alcohols = {"C" * carbons + "O": 0.52 * carbons - 3.8 for carbons in range(1, 13)}

        told = socrates("learn", socrates.measurements(alcohols), "--folds", 2, "--dry-run").err

    assert "12 cases will join the library as the shared set 'measured (learned)'" in told
    assert "Overrides" in told and "CCO: -0.3" in told and "LogD" in told
