import json
import zlib
from collections import Counter
from statistics import fmean

import openpyxl
import pytest
from rdkit import Chem

from tests.commands.lab import CASES, CHIRAL, MIRRORED, TRUTH, UNSEEN, models, molecules_in, question, sent
from tests.harness import FAMILIES, ROOT, five_models, read_rows

BEFORE_MODELS = [
    *("status", "note", "standard_smiles", "logp_estimate", "logp_low", "logp_high", "logp_basis"),
    *("in_domain", "models_answered", "logp_mean"),
]
AFTER_MODELS = ["logp_local", "logp_crippen", "nearest_case", "nearest_similarity", "nearest_value"]


def test_with_no_configuration_the_local_estimate_is_the_result_and_a_stray_key_is_not_used(socrates):
    source = ROOT / "examples" / "amines.csv"
    result = socrates("predict", source, MOONSHOT_API_KEY="lying-around", DEEPSEEK_API_KEY="lying-around")
    given = read_rows(source)
    assert list(result.rows[0]) == [*given[0], *BEFORE_MODELS, *AFTER_MODELS]
    assert [{name: row[name] for name in given[0]} for row in result.rows] == given
    assert {(row["status"], row["models_answered"]) for row in result.rows} == {("ok", "0")}
    assert (result.rows[0]["logp_basis"], float(result.rows[0]["logp_estimate"])) == ("measured", -1.31)
    predicted = [row for row in result.rows if row["logp_basis"] == "predicted"]
    assert len(predicted) > 10
    for row in predicted:
        assert row["logp_estimate"] == row["logp_local"]
        assert float(row["logp_low"]) < float(row["logp_estimate"]) < float(row["logp_high"])
    assert socrates.query("select (select count(*) from jobs), (select count(*) from calls)") == [(0, 0)]


def test_five_models_take_each_new_molecule_through_prior_and_posterior_in_each_run(small, panel):
    simulator = panel(five_models(vary_by_seed=True))
    new = UNSEEN[:4]
    respelt = Chem.MolToSmiles(Chem.MolFromSmiles(new[0]), rootedAtAtom=4, canonical=False)
    written = [new[0], "C1CC", new[1], f"{respelt}.Cl", "NCCO.C1CNCCN1", CHIRAL, MIRRORED, *new[2:]]
    lines = [f"00{n},{smiles},TRADE-SECRET-{n}\n" for n, smiles in enumerate(written)]
    source = small.write("in.csv", "lot,smiles,customer\n" + "".join(lines))
    result = small("predict", source, "--runs", 3, "--yes")
    rows, requests = result.rows, simulator.requests()

    by_model = [f"logp_{name}" for name in FAMILIES]
    assert list(rows[0]) == ["lot", "smiles", "customer", *BEFORE_MODELS, *by_model, *AFTER_MODELS]
    assert [(row["lot"], row["smiles"]) for row in rows] == [(f"00{n}", s) for n, s in enumerate(written)]
    assert [row["status"] for row in rows] == ["ok", "invalid", "ok", "ok", "unsupported", *["ok"] * 4]
    assert all(row["note"] and not row["logp_estimate"] for row in (rows[1], rows[4]))
    assert rows[3]["logp_estimate"] == rows[0]["logp_estimate"] and "row 1" in rows[3]["note"]
    for row in rows[5:7]:
        assert (row["logp_basis"], float(row["logp_estimate"])) == ("measured", CASES[CHIRAL])
    assert "mirror image" in rows[6]["note"] and "mirror image" not in rows[5]["note"]

    assert Counter((each.model, each.task, *molecules_in(each)) for each in requests) == {
        (name, task, smiles): 3 for name in FAMILIES for task in ("prior", "posterior") for smiles in new
    }
    assert not any("TRADE-SECRET" in json.dumps(each.body) or "in.csv" in each.prompt for each in requests)
    assert "no reflections yet" in result.err and "socrates learn" in result.err

    def answer(request, task):
        return simulator.value(request.model, task, request.targets[0]["smiles"], request.body.get("seed"))

    row_of = {row["standard_smiles"]: row for row in rows}
    posteriors = [each for each in requests if each.task == "posterior"]
    for smiles in new:
        means = [
            fmean(answer(r, "posterior") for r in posteriors if (r.model, *molecules_in(r)) == (name, smiles))
            for name in FAMILIES
        ]
        assert [float(row_of[smiles][column]) for column in by_model] == pytest.approx(means, abs=6e-4)
        assert float(row_of[smiles]["logp_mean"]) == pytest.approx(fmean(means), abs=6e-4)
        assert row_of[smiles]["models_answered"] == "5"
    for request in requests:
        asked, [target] = question(request), request.targets
        if request.task == "prior":
            assert asked == {"task": "prior", "targets": [{"id": "1", "smiles": target["smiles"]}]}
            continue
        assert target["prior"] == answer(request, "prior")
        local = float(row_of[target["smiles"]]["logp_local"])
        assert target["local_estimate"][0] == pytest.approx(local, abs=0.006)
        assert len(asked["cases"]) == 5 and min(target["similar"].values()) > 0.1
        assert all(CASES[smiles] == value for smiles, value in asked["cases"].values())

    stored = small.query(
        "select body, message, reply, model_id, model, tokens_in, tokens_out, prompt_version "
        "from calls join instructions on digest = instructions"
    )
    assert Counter(f"{row.body}\n{zlib.decompress(row.message).decode()}" for row in stored) == Counter(
        each.prompt for each in requests
    )
    assert all(json.loads(row.reply)["answers"] and row.model_id == row.model for row in stored)
    assert all(row.prompt_version for row in stored)
    for count in ("tokens_in", "tokens_out"):
        assert sum(getattr(row, count) for row in stored) == simulator.total(count)


def test_repredicting_under_the_papers_protocol_hides_the_case_and_takes_the_plain_mean(small, panel):
    simulator = panel(models("kimi", "glm"))
    asked = [CHIRAL, MIRRORED, UNSEEN[0]]
    rows = small("predict", small.molecules(asked), "--repredict", "--protocol", "paper").rows
    for row, smiles in zip(rows, asked, strict=True):
        mean = fmean(simulator.value(name, "posterior", smiles) for name in ("kimi", "glm"))
        assert float(row["logp_estimate"]) == float(row["logp_mean"]) == pytest.approx(mean, abs=6e-4)
        assert row["logp_basis"] == "predicted"
    assert CHIRAL not in (rows[0]["nearest_case"], rows[1]["nearest_case"])
    requests = sent(simulator)
    assert len(requests) == 2 * 2 * 3
    assert not any("local" in each.prompt for each in requests)
    assert not any(str(TRUTH[CHIRAL]) in each.prompt for each in requests if UNSEEN[0] not in each.prompt)


def test_standard_input_gives_the_same_rows_in_every_format(small):
    text = f"name,smiles\n=1+1,{UNSEEN[0]}\n007,{UNSEEN[1]}\n"
    result = small("predict", "-", "-o", "out.jsonl", stdin=text)
    assert not result.out
    records = [json.loads(line) for line in (small.folder / "out.jsonl").read_text().splitlines()]
    expected = [(record["name"], record["logp_estimate"]) for record in records]
    assert [name for name, _ in expected] == ["=1+1", "007"]
    for name in ("out.xlsx", "out.sdf", "out.csv"):
        small("export", "last", "-o", name)

    header, *cells = openpyxl.load_workbook(small.folder / "out.xlsx").active.rows
    estimate = [cell.value for cell in header].index("logp_estimate")
    assert [(row[0].value, row[estimate].value) for row in cells] == expected
    assert cells[0][0].data_type == "s"
    molecules = list(Chem.SDMolSupplier(str(small.folder / "out.sdf")))
    assert [(mol.GetProp("name"), mol.GetDoubleProp("logp_estimate")) for mol in molecules] == expected
    rows = read_rows(small.folder / "out.csv")
    assert [float(row["logp_estimate"]) for row in rows] == [value for _, value in expected]
    assert not rows[0]["name"].startswith("=")


def test_a_file_with_no_valid_row_is_written_and_exits_with_1(small, panel):
    simulator = panel(models("kimi"))
    rows = small("predict", small.molecules(["C1CC", "*CCN"]), code=1).rows
    assert [row["status"] for row in rows] == ["invalid", "unsupported"]
    assert not simulator.total("calls")
