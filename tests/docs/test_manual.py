"""The manual says what the product does."""

import re
import shlex
import shutil
import subprocess
import sys

import click
import pytest

from producer.cli.main import socrates as command_group
from shared.settings.config import read_config
from tests.docs.reference import PAGE, reference
from tests.harness import COMMAND, ROOT, new_amines

PAGES = sorted([ROOT / "README.md", *(ROOT / "docs").glob("*.md")])


def commands_in(text):
    return [
        shlex.split(line, comments=True)[1:]
        for line in re.findall(r"^(?:\.venv/bin/)?socrates .*", text, re.MULTILINE)
    ]


def blocks(name, language):
    return "".join(
        re.findall(rf"```{language}\n(.*?)```", (ROOT / name).read_text(encoding="utf-8"), re.DOTALL)
    )


def test_the_command_reference_is_current():
    assert PAGE.read_text(encoding="utf-8") == reference(), "run: python -m tests.docs.reference"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_commands_parse(page):
    text = page.read_text(encoding="utf-8")
    for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", re.sub(r"`[^`]*`", "", text)):
        assert (page.parent / target).exists(), target
    for words in commands_in(text):
        command = command_group
        while isinstance(command, click.Group):
            command = command.commands[words.pop(0)]
        command.make_context(command.name, words)


def test_the_readme_and_the_worked_screening_run_and_show_their_real_output(socrates):
    shutil.copytree(ROOT / "examples", socrates.folder / "examples")
    for name in ("README.md", "docs/screening.md"):
        text = (ROOT / name).read_text(encoding="utf-8")
        results = [socrates(*words) for words in commands_in(blocks(name, "sh"))]
        rows = {
            row["standard_smiles"]: row for result in results for row in result.rows if "logp_estimate" in row
        }
        shown = re.findall(r" (\S+) +(-?\d+\.\d\d) +-?\d+\.\d\d +-?\d+\.\d\d +(?:predicted|measured)", text)
        assert shown
        for smiles, value in shown:
            assert float(rows[smiles]["logp_estimate"]) == pytest.approx(float(value), abs=0.011)
    assert (socrates.folder / "report.html").exists() and (socrates.folder / "short-list.xlsx").exists()


def test_a_new_property_works_as_the_configuration_page_says(socrates, monkeypatch):
    monkeypatch.setenv(
        "SOCRATES_CONFIG", str(socrates.write("whole.toml", blocks("docs/configuration.md", "toml")))
    )
    assert list(read_config().models) == ["kimi"]
    _, header, table = blocks("docs/configuration.md", "toml").partition("[properties.")
    socrates.write("socrates.toml", header + table)
    socrates.measurements(
        {smiles: len(smiles) / 20 for smiles in new_amines(20)}, "viscosities.csv", "viscosity"
    )
    shutil.copy(ROOT / "examples" / "amines.csv", socrates.folder)

    _, predicted, screened = (
        socrates(*words) for words in commands_in(blocks("docs/configuration.md", "sh"))
    )

    assert all(row["viscosity_estimate"] for row in (*predicted.rows, *screened.rows))


@pytest.mark.parametrize("words", [["--help"], ["status"]])
def test_quick_commands_import_nothing_heavy(socrates, words):
    traced = [sys.executable, "-X", "importtime", COMMAND, *words]
    imports = subprocess.run(traced, env=socrates.env, capture_output=True, text=True, check=True).stderr

    assert not re.findall(r"\| +(numpy|rdkit|celery|httpx|alembic)$", imports, re.MULTILINE)


def test_files_in_the_users_folder_do_not_shadow_the_packages(socrates):
    for name in ("worker", "shared", "producer"):
        socrates.write(f"{name}.py", "raise SystemExit('shadowed')")

    assert socrates("predict", "-s", "MDEA").rows[0]["status"] == "ok"
