import csv
import io
from pathlib import Path

import pytest
import sqlalchemy as sql
from rdkit import Chem
from rdkit.Chem.Crippen import MolLogP

from tests.harness import Socrates, five_models, new_amines
from tests.report.browser import chromium
from tests.report.campaigns import HOSTILE, Campaigns
from tests.simulator.handle import Simulator

# A property with a handful of cases fits in a moment.
PROPERTY = '[properties.grease]\ntitle = "Grease"\nplausible = [-9, 19]\ndescription = "a made-up property"\n'


def write_csv(socrates, name, rows):
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    socrates.write(name, text.getvalue())


@pytest.fixture(scope="session")
def campaigns(tmp_path_factory, worker_id):
    """One campaign of each kind in one home, made once for all test processes."""
    base = tmp_path_factory.getbasetemp()
    return Campaigns.once(Path(base if worker_id == "master" else base.parent) / "reported", run_campaigns)


def run_campaigns(socrates: Socrates):
    amines = new_amines(34)
    truth = {smiles: round(MolLogP(Chem.MolFromSmiles(smiles)), 2) for smiles in amines}
    cases, library = amines[::2] + amines[1:7:2], amines[7::2]
    write_csv(
        socrates,
        "cases.csv",
        [("smiles", "grease", "source"), *((each, truth[each], f"lab {HOSTILE}") for each in cases)],
    )
    names = [
        f"name {HOSTILE}",
        '=HYPERLINK("x")',
        'two, "quoted"\nlines',
        *(f"amine {n}" for n in range(4, 15)),
    ]
    rows = [(name, f"{n:03}", each) for n, (name, each) in enumerate(zip(names, library, strict=True), 1)]
    rows += [
        ("known", "015", cases[0]),
        (f"broken {HOSTILE}", "016", "C1CC"),
        ("blend", "017", "NCCO.C1CNCCN1"),
    ]
    write_csv(socrates, "library.csv", [("name", "status", "smiles"), *rows])
    low, high = sorted(library, key=truth.get)[:: len(library) - 1]
    write_csv(socrates, "pairs.csv", [("smiles_a", "smiles_b"), (low, high), (high, low), (low, "C1CC")])

    models = {
        name: model for name, model in five_models(model_id="dated-0125").items() if name in ("kimi", "glm")
    }
    numbers = {}

    def run(name, *arguments, code=0):
        socrates(*arguments, "--property", "grease", "--yes", code=code)
        numbers[name] = len(numbers) + 1

    socrates.write("socrates.toml", PROPERTY)
    socrates("cases", "import", "cases.csv", "--property", "grease", "--share")
    run("local", "screen", "library.csv", "--top", "6")
    run("regression", "evaluate", "regression")
    with Simulator(models, truth) as simulator:
        socrates.configure(simulator, PROPERTY)
        run("ranking", "evaluate", "ranking", "--pack", "8")
        run("learn", "learn", "--pack", "8")
        run("stopped", "predict", "library.csv", "--budget", "0.001", code=3)
        run("predict", "predict", "library.csv", "--pack", "4")
        run("reused", "predict", "library.csv", "--pack", "4")
        run("compare", "compare", "pairs.csv")
        run("screen", "screen", "library.csv", "--top", "6")
    # The simulator's reasoning is fixed, so the stored answers are given a hostile one.
    with socrates.database() as database, database.writing() as connection:
        escaped = HOSTILE.replace("\x1b", "\\u001b")
        for table, column, text in (("answers", "body", escaped), ("calls", "reply", HOSTILE)):
            statement = f"UPDATE {table} SET {column} = replace({column}, 'This answer', :text)"
            connection.execute(sql.text(statement), {"text": f"reasoning {text}"})
    return numbers


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def open_report(browser, campaigns, tmp_path):
    """Opens a report offline. The test fails on any request, alert, error or breach of the policy."""
    context, troubles = browser.new_context(offline=True), []
    path = tmp_path / "report.html"

    def opened(name):
        path.write_text(campaigns.page(name), encoding="utf-8")
        page = context.new_page()
        page.on("request", lambda request: request.url == path.as_uri() or troubles.append(request.url))
        page.on("dialog", lambda dialog: (troubles.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda message: troubles.append(message.text))
        page.on("pageerror", lambda error: troubles.append(error))
        page.goto(path.as_uri())
        page.locator(".card").first.wait_for()
        return page

    yield opened
    context.close()
    assert troubles == []
