from collections import Counter

from tests.commands.lab import UNSEEN, assert_quote_held, models, molecules_in, question, sent


def asked(simulator):
    return Counter(
        (each.model, each.task, smiles) for each in sent(simulator) for smiles in molecules_in(each)
    )


def once(names, tasks, molecules):
    return {(name, task, smiles): 1 for name in names for task in tasks for smiles in molecules}


def test_packed_replies_are_reused_by_molecule_until_something_that_the_model_reads_changes(small, panel):
    names, both = ("kimi", "glm"), ("prior", "posterior")
    simulator = panel(models(*names, thinking_tokens=1500))
    first, added = UNSEEN[:20], UNSEEN[20]

    def predict(molecules, *options):
        return small("predict", small.molecules(molecules), "--pack", 8, "--yes", *options)

    rows = predict(first).rows
    requests = sent(simulator)
    assert Counter(len(each.targets) for each in requests) == {8: 8, 4: 4}
    for request in (each for each in requests if each.task == "posterior"):
        stated = [smiles for smiles, _ in question(request)["cases"].values()]
        assert len(set(stated)) == len(stated) < sum(len(target["similar"]) for target in request.targets)
    for row in rows:
        assert float(row["logp_kimi"]) == simulator.value("kimi", "posterior", row["smiles"])

    longer = predict([added, *first])
    assert asked(simulator) == once(names, both, [added])
    assert [row["logp_estimate"] for row in longer.rows[1:]] == [row["logp_estimate"] for row in rows]
    assert "Reusing 80 stored replies" in longer.err

    # By now the quote knows how long Kimi thinks.
    assert_quote_held(predict(first[:8], "--fresh").err, simulator)
    assert asked(simulator) == once(names, both, first[:8])

    # A new case changes the evidence, which only posteriors read. A new setting changes one model's all.
    small("cases", "import", small.measurements({first[0]: 4.4}), "--share")
    small.configure(simulator, glm={"temperature": 0.3})
    neighbour = rows[1]["smiles"]
    predict([neighbour])
    assert asked(simulator) == once(["kimi"], ["posterior"], [neighbour]) | once(["glm"], both, [neighbour])


def test_a_bad_answer_is_asked_again_alone_and_a_failure_is_never_reused(small, panel):
    spoiling = models("kimi", fault_rate=1.0, faults=("out_of_range",))  # one answer of every reply
    simulator = panel(spoiling | models("glm"), top="attempts = 2")
    source = small.molecules(UNSEEN[:4])
    rows = small("predict", source, "--pack", 4, "--yes").rows
    sizes = [(each.task, len(each.targets)) for each in sent(simulator) if each.model == "kimi"]
    assert sizes == [("prior", 4), ("prior", 1), ("posterior", 3), ("posterior", 1)]
    partial = [row for row in rows if row["status"] == "partial"]
    assert sorted(row["status"] for row in rows) == ["ok", "ok", "partial", "partial"]
    assert all("kimi" in row["note"] and not row["logp_kimi"] for row in partial)
    assert all(row["logp_mean"] == row["logp_glm"] for row in partial)

    simulator.update("kimi", fault_rate=0.0)
    assert {row["status"] for row in small("predict", source, "--pack", 4, "--yes").rows} == {"ok"}
    again = asked(simulator)
    assert {smiles for _, _, smiles in again} == {row["smiles"] for row in partial}
    assert sorted(key[:2] for key in again.elements()) == [*[("kimi", "posterior")] * 2, ("kimi", "prior")]
