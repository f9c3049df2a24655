import re

from tests.commands.lab import TRUTH, UNSEEN, models, molecules_in, sent


def selected(rows):
    return {row["smiles"] for row in rows if row["selected"] == "true"}


def in_order(rows):
    return sorted((row for row in rows if row["logp_estimate"]), key=lambda row: float(row["logp_estimate"]))


def test_with_no_models_filters_and_the_local_estimate_are_a_whole_screen(small):
    plain = [smiles for smiles in UNSEEN if not set(smiles) & set("SF#")][:40]
    unwanted = ["CCCCN(CCCC)CCSC", "CCCCN(CCCC)CCC#N", "CCCCCCCCN", f"{'C' * 40}N(C)C"]
    source = small.molecules([*plain, *unwanted, "C1CC"])
    filters = (
        "--elements",
        "C,N,O",
        "--exclude-smarts",
        "C#N",
        "--amine-class",
        "tertiary",
        "--max-weight",
        500,
    )

    result = small("screen", source, "--top", "25%", *filters)
    rows = result.rows
    assert [row["status"] for row in rows] == ["ok"] * 40 + ["filtered"] * 4 + ["invalid"]
    assert len({row["note"] for row in rows[40:44]}) == 4
    assert [row["stage"] for row in rows] == ["local"] * 40 + ["filter"] * 4 + [""]
    assert selected(rows) == {row["smiles"] for row in in_order(rows)[-10:]} and "10 selected" in result.err
    assert sorted(int(row["rank"]) for row in rows[:40]) == list(range(1, 41))

    short = small("screen", source, "--bottom", 3, "--selected-only", *filters).rows
    assert [(row["smiles"], row["rank"]) for row in short] == [
        (row["smiles"], str(rank)) for rank, row in enumerate(in_order(rows)[:3], 1)
    ]

    middle = float(in_order(rows)[20]["logp_estimate"])
    rows = small("screen", source, "--window", f"{middle - 0.9}:{middle + 0.9}", *filters).rows
    distances = {row["smiles"]: abs(float(row["logp_estimate"]) - middle) for row in rows[:40]}
    assert all(distances[smiles] < 0.9 for smiles in selected(rows))
    assert {smiles for smiles, distance in distances.items() if distance < 0.4} <= selected(rows)


def test_the_funnel_finds_the_exhaustive_selection_with_a_fraction_of_its_answers(small, panel):
    simulator = panel(models("kimi", "glm", posterior_noise=0.05))
    library = UNSEEN[:300]
    screen = ("screen", small.molecules(library), "--top", 10, "--yes")
    quote = small(*screen, "--dry-run").out
    funnel_calls, exhaustive_calls = map(int, re.findall(r"(?:In all|With --exhaustive): (\d+) calls", quote))
    assert funnel_calls < exhaustive_calls / 2 and not simulator.total("calls")

    rows = small(*screen).rows
    requests = sent(simulator)
    asked = {smiles for each in requests for smiles in molecules_in(each)}
    assert len(asked) < len(library) / 2 and max(len(each.targets) for each in requests) == 8
    assert asked == {row["smiles"] for row in rows if row["stage"] in ("panel", "pairs")}
    assert any(row["stage"] == "pairs" for row in rows) and {row["status"] for row in rows} == {"ok"}

    everything = small(*screen, "--exhaustive").rows
    assert {row["models_answered"] for row in everything} == {"2"}
    assert len(selected(rows) & selected(everything)) >= 9
    assert len(selected(rows) & set(sorted(library, key=TRUTH.get)[-10:])) >= 8


def test_a_repeated_structure_takes_one_place_and_the_summary_says_so(small):
    result = small("screen", small.molecules(["CCCCCCCCN", "NCCCCCCCC", "CCCCCN", "NCCO"]), "--top", 2)
    assert [row["selected"] for row in result.rows] == ["true", "true", "true", "false"]
    assert "3 selected (2 different structures)" in result.err
