"""`report` as a command, and `explain`."""

import re

import pytest

from shared.errors import InputError
from tests.harness import five_models, new_amines
from tests.report.campaigns import MARKUP
from tests.simulator.handle import Simulator


def test_report_is_named_for_its_campaign_and_never_replaces_the_input(campaigns):
    socrates = campaigns.socrates
    socrates("report", "1")
    assert (socrates.folder / "report-1.html").read_text(encoding="utf-8").rstrip().endswith("</html>")
    before = (socrates.folder / "library.csv").read_bytes()
    assert "is the input file" in socrates("report", "1", "-o", "library.csv", code=2).err
    assert (socrates.folder / "library.csv").read_bytes() == before
    assert "must end in .html" in socrates("report", "1", "-o", "rows.csv", code=2).err


def test_explain_prints_no_terminal_escape(campaigns):
    told = campaigns.socrates("explain", campaigns.numbers["predict"], 1, "--prompts").out
    assert "\x1b" not in told
    for text in (f"name: name {MARKUP}", f"Source: lab {MARKUP}", f"reasoning {MARKUP}"):
        assert text in " ".join(told.split())


def test_explain_tells_a_screened_row(campaigns):
    row, told = campaigns.exported("local")[4], campaigns.explain("local", 5, prompts=True)
    assert f"Grease is predicted at {float(row['grease_estimate']):.2f}" in told
    assert f"at rank {row['rank']}, on the local estimate alone" in told
    assert f"Nearest measured cases {row['nearest_case']}" in told
    assert "No call is stored" in told


@pytest.mark.parametrize(
    ("name", "row", "text"),
    [
        ("predict", 15, "Grease is measured at"),
        ("predict", 16, "Rejected as invalid"),
        ("local", 17, "a blend"),
        ("compare", 3, "Rejected as invalid"),
        ("stopped", 14, "Its work is not finished."),
        ("learn", 1, "reflection: Simulated cause"),
        ("regression", 1, "which was hidden while it was predicted"),
        ("ranking", 1, "Votes: this molecule (A) against"),
    ],
)
def test_explain_serves_every_kind_of_row(campaigns, name, row, text):
    assert text in campaigns.explain(name, row, prompts=True)


@pytest.mark.parametrize("row", [0, 18])
def test_explain_refuses_a_row_that_is_not_there(campaigns, row):
    with pytest.raises(InputError, match="has 17 rows"):
        campaigns.explain("predict", row)


def test_votes_are_in_the_rows_own_terms_whichever_way_round_they_were_asked(campaigns):
    for row, side in ((1, "B"), (2, "A")):
        told = campaigns.explain("compare", row)
        assert f"{side} has the higher Grease" in told
        assert re.findall(r"posterior: (\w) higher", told) == [side] * 4
        assert told.count("saw B first") == 2


def test_a_hidden_case_is_not_its_own_neighbour(campaigns):
    smiles = campaigns.exported("regression")[0]["smiles"]
    neighbours = campaigns.explain("regression", 1).partition("Nearest measured cases")[2]
    assert "similarity" in neighbours
    assert f" {smiles}:" not in neighbours


@pytest.mark.parametrize("name", ["predict", "reused"])
def test_prompts_are_found_for_a_row_inside_a_pack_and_for_reused_answers(campaigns, name):
    smiles = campaigns.exported(name)[2]["standard_smiles"]
    calls = re.split(r"Call \d of 4: ", campaigns.explain(name, 3, prompts=True))[1:]
    assert len(calls) == 4
    for call in calls:
        assert smiles in call and '"answers"' in call
        assert ("reused from campaign 6" in call) == (name == "reused")


def test_prompts_include_the_failed_calls_of_a_rows_pack(socrates):

    with Simulator({"kimi": five_models(fault_rate=1.0, faults=("not_json",))["kimi"]}) as simulator:
        socrates.configure(simulator)
        socrates("predict", socrates.molecules(new_amines(2)), "--pack", "2", "--yes", code=None)
    told = socrates("explain", "last", 2, "--prompts").out
    first_call = told.partition("Call 1 of")[2].partition("Call 2 of")[0]
    assert all(smiles in first_call for smiles in new_amines(2))
    assert "would rather talk" in first_call and "Problem: " in first_call
