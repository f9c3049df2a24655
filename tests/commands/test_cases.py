import json

from tests.commands.lab import CASES, TRUTH, UNSEEN, measured, models, molecules_in, numbers_in, sent
from tests.harness import read_rows


def sets(socrates):
    return {row["set"]: (int(row["cases"]), row["shared"]) for row in socrates("cases", "list").rows}


def test_cases_are_imported_looked_at_and_removed(socrates):
    source = socrates.write("lab.csv", "smiles,logp\nNCCO,-1.0\nOCCN,-1.2\nCCCCNCCOC,>3\nCCCCCNCCOC,1.5\n")
    assert "Would import 2 cases" in socrates("cases", "import", source, "--dry-run").err
    told = socrates("cases", "import", source).err
    assert "Imported 2 cases" in told and "private" in told and "Row 4 left out" in told
    assert "-1.31 (set 'default') becomes -1.1" in told
    assert "Imported 0 cases" in socrates("cases", "import", source).err
    listed = sets(socrates)
    assert list(listed) == ["lab", "default"] and listed["lab"] == (2, "false")

    socrates("cases", "export", "--set", "lab", "-o", "out.csv")
    exported = [
        (row["smiles"], row["logp"], row["replicates"]) for row in read_rows(socrates.folder / "out.csv")
    ]
    assert exported == [("CCCCCNCCOC", "1.5", "1"), ("NCCO", "-1.1", "2")]
    nearest, *others = socrates("cases", "similar", "OCCN", "-n", 3).rows
    assert (nearest["similarity"], nearest["logp"], nearest["set"], len(others)) == ("1.0", "-1.1", "lab", 2)

    assert "Removed 2 cases" in socrates("cases", "remove", "-s", "NCCO").err
    socrates("cases", "restore")
    assert sets(socrates) == {"lab": (1, "false"), "default": listed["default"]}


def test_an_import_tells_all_that_it_overrides_and_never_changes_the_privacy_of_other_cases(small):
    first = next(iter(CASES))
    shifted = {smiles: round(value - 2, 4) for smiles, value in list(CASES.items())[:6]}
    assert "not LogD" in small("cases", "import", small.measurements(shifted, "acidic.csv")).err
    addition = small.measurements(measured(UNSEEN[:1]))
    assert "is private" in small("cases", "import", addition, "--set", "acidic", "--share", code=2).err
    # Adding to a set puts all of it first again.
    told = small("cases", "import", addition, "--set", "lab", "--share").err
    assert f"Overrides {first}: {shifted[first]:g} (set 'acidic') becomes {CASES[first]:g}" in told


def test_learn_never_shares_a_private_set_that_bears_its_name(small, panel):
    panel(models("kimi"))
    small("cases", "import", small.measurements(measured(UNSEEN[:2])), "--set", "measured (learned)")
    assert "which is private" in small("learn", small.measurements(measured(UNSEEN[2:9])), code=2).err


def test_no_command_sends_a_private_value(small, panel):
    simulator = panel(models("kimi"))
    private, new = measured(UNSEEN[:10]), UNSEEN[10:20]
    secret = list(private)
    small("cases", "import", small.measurements(private, "secret.csv"))
    pairs = small.write("pairs.csv", f"smiles_a,smiles_b\n{secret[0]},{new[0]}\n{new[1]},{new[2]}\n")
    # One of the file's private cases has been measured again.
    mixed = small.measurements(private | {secret[1]: 5.4327} | measured(list(CASES)[:6]) | measured(new[:2]))

    screened = small("screen", small.molecules([*secret[:2], *new]), "--top", 3, "--exhaustive")
    assert "Private cases are withheld" in screened.err
    assert float(screened.rows[0]["logp_estimate"]) == TRUTH[secret[0]]
    assert any(row["nearest_case"] in private for row in screened.rows[2:])
    small("compare", pairs, "--strategy", "reviewer")
    requests = sent(simulator)

    assert "10 molecules of this file are private" in small("learn", mixed, "--folds", 2, "--pack", 4).err
    assert sets(small)["measured (learned)"] == (2, "true")
    small("evaluate", "ranking", "--folds", 2, "--pack", 16)
    requests += sent(simulator)
    assert len({each.task for each in requests}) == 7
    for request in requests:
        assert numbers_in(request).isdisjoint(map(abs, [*private.values(), 5.4327]))
        if request.task.endswith("reflect"):
            assert molecules_in(request).isdisjoint(private)
        assert all(
            smiles in molecules_in(request) for smiles in private if json.dumps(smiles) in request.prompt
        )


def test_a_property_of_the_users_own_is_predicted_from_its_imported_cases(small, panel):
    definition = '[properties.foam]\nplausible = [0, 100]\ndescription = "the height of foam {in a test}"'
    truth = {smiles: round(50 + 5 * value, 1) for smiles, value in TRUTH.items()}
    simulator = panel(models("kimi"), truth, top=definition)
    values = small.measurements({smiles: truth[smiles] for smiles in CASES}, column="foam")
    small("cases", "import", values, "--property", "foam", "--share")
    [row] = small("predict", "-s", UNSEEN[0], "--property", "foam").rows
    assert float(row["foam_estimate"]) == simulator.value("kimi", "posterior", UNSEEN[0])
    assert 50 < float(row["foam_local"]) < 90 and not any("logp" in name or "crippen" in name for name in row)
    assert all("the height of foam {in a test}" in each.prompt for each in sent(simulator))

    screen = ("screen", small.molecules(UNSEEN[:40]), "--top", 5, "--require", "foam=:68")
    small.write("socrates.toml", definition)
    rows = small(*screen).rows
    chosen = [row for row in rows if row["selected"] == "true"]
    assert len(chosen) == 5 and all(float(row["foam_low"]) < 68 for row in chosen)
    assert max(rows, key=lambda row: float(row["logp_estimate"]))["selected"] == "false"


def test_a_stereoisomer_of_a_private_case_is_sent_without_its_local_estimate(small, panel):
    simulator = panel(models("kimi"))
    small("cases", "import", small.measurements({"C[C@H](O)[C@H](C)NCC": 2.6667}, "secret.csv"))

    small("predict", "-s", "C[C@@H](O)[C@H](C)NCC", "-s", UNSEEN[0])

    posteriors = [each.targets[0] for each in simulator.requests() if each.task == "posterior"]
    assert {("@" in target["smiles"], "local_estimate" in target) for target in posteriors} == {
        (True, False),
        (False, True),
    }
