import csv
import gzip
import io
import json
import sys

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rdkit import Chem

from producer.files import writers
from producer.files.output import check_output, distinct_headers, write_rows
from shared.errors import InputError

ADDED = ["status", "note", "standard_smiles", "logp_estimate", "in_domain"]
ROWS = [
    ["007", "ok", "", "NCCO", np.float64(-1.31), True],
    ["a\n\n$$$$", "invalid", "bad", None, None, False],
]
UNCHANGED = [
    "007",
    "NA",
    "75-04-7",
    "-1.5",
    "-1,5",
    "+3",
    "-",
    "-20 °C",
    "[NH3+]CCO.[Cl-]",
    "a\rb",
    "<r>x</r>",
]
FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t=1"]


def written(tmp_path, ending, rows=ROWS, user=("id",), added=ADDED):
    path = tmp_path / f"out.{ending}"
    check_output(str(path), [])
    write_rows(str(path), user, added, iter(rows))
    return path


def test_csv_to_a_file_and_to_a_pipe(tmp_path, capsys):
    expected = f'id,{",".join(ADDED)}\n007,ok,,NCCO,-1.31,true\n"a\n\n$$$$",invalid,bad,,,false\n'
    write_rows(None, ["id"], ADDED, ROWS)
    assert capsys.readouterr().out == expected
    assert gzip.decompress(written(tmp_path, "CSV.gz").read_bytes()).decode() == expected


def test_json_lines_keep_types(tmp_path):
    lines = written(tmp_path, "jsonl").read_text().splitlines()
    assert [json.loads(line) for line in lines] == [
        dict(zip(["id", *ADDED], row, strict=True)) for row in ROWS
    ]


def test_an_sdf_has_a_record_for_a_rejected_row_too(tmp_path):
    mols = list(Chem.SDMolSupplier(str(written(tmp_path, "sdf"))))
    assert [(Chem.MolToSmiles(mol), mol.GetProp("status")) for mol in mols] == [
        ("NCCO", "ok"),
        ("", "invalid"),
    ]


def test_no_csv_cell_is_a_formula(tmp_path):
    path = written(tmp_path, "csv", [[cell] for cell in UNCHANGED + FORMULAS], ["=id"], [])
    with path.open(newline="", encoding="utf-8") as file:
        assert [cell for (cell,) in csv.reader(file)] == [
            "'=id",
            *UNCHANGED,
            *(f"'{cell}" for cell in FORMULAS),
        ]


def test_xlsx_holds_text_as_text_and_goes_on_to_another_sheet(tmp_path, monkeypatch):
    monkeypatch.setattr(writers, "SHEET_ROWS", 10)
    texts = [text for text in UNCHANGED + FORMULAS if "\r" not in text]
    book = openpyxl.load_workbook(written(tmp_path, "xlsx", [[text, 1.5] for text in texts], added=["x"]))
    rows = [row for sheet in book for row in sheet.iter_rows(min_row=2)]
    assert [(text.value, text.data_type, number.value) for text, number in rows] == [
        (text, "s", 1.5) for text in texts
    ]


@given(st.lists(st.sampled_from(["status", "input_status", "a", "a_2", "", "column"])))
def test_clashing_headers_overwrite_nothing(user):
    headers = distinct_headers(user, ADDED)
    assert len({*headers, *ADDED}) == len(user) + len(ADDED)
    assert all(headers[user.index(header)] == header for header in user if header not in ADDED)


def test_how_clashing_headers_are_renamed():
    assert distinct_headers(["status", "name", "name"], ADDED) == ["input_status", "name", "name_2"]


@pytest.mark.parametrize("ending", ["csv", "xlsx", "sdf.gz", "jsonl"])
def test_an_interrupted_output_leaves_the_old_file(tmp_path, ending):
    def rows():
        yield from ROWS
        raise KeyboardInterrupt

    path = tmp_path / f"out.{ending}"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt):
        written(tmp_path, ending, rows())
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("in.csv", "input file"),
        ("soft.csv", "input file"),
        ("hard.csv", "input file"),
        ("folder.csv", "folder"),
        ("missing/out.csv", "no folder"),
        ("out.docx", "format"),
    ],
)
def test_a_bad_output_path_is_found_early(tmp_path, name, cause):
    given = tmp_path / "in.csv"
    given.write_text("NCCO")
    (tmp_path / "soft.csv").symlink_to(given)
    (tmp_path / "hard.csv").hardlink_to(given)
    (tmp_path / "folder.csv").mkdir()
    with pytest.raises(InputError, match=cause):
        check_output(str(tmp_path / name), [str(given)])


def test_a_narrow_terminal_loses_columns_before_it_folds_names(monkeypatch):
    screen = io.StringIO()
    screen.isatty = lambda: True
    monkeypatch.setattr(sys, "stdout", screen)
    monkeypatch.setenv("COLUMNS", "70")
    added = [f"{name}_{part}" for name in ("logp", "bp") for part in ("estimate", "low", "high", "basis")]
    row = [
        "dimethylcyclohexylamine",
        "CN(C)C1CCCCC1",
        2.2,
        1.9,
        2.5,
        "predicted",
        160.0,
        157.0,
        163.0,
        "measured",
    ]
    write_rows(None, ["name"], ["standard_smiles", *added], [row])
    assert all(text in screen.getvalue() for text in ("dimethylcyclohexylamine", "2.50", "160.00"))
    assert "163.00" not in screen.getvalue()


def test_a_terminal_gets_a_table_in_which_text_stays_text(monkeypatch):
    screen = io.StringIO()
    screen.isatty = lambda: True
    monkeypatch.setattr(sys, "stdout", screen)
    write_rows(None, ["name"], ADDED, [["[red]x\x1b[2J", *ROWS[0][1:]], ROWS[1]])
    assert all(text in screen.getvalue() for text in ("[red]x", "NCCO", "-1.31", "Row 2: invalid: bad"))
    assert "\x1b[2J" not in screen.getvalue()


def test_a_long_sdf_keeps_its_order(tmp_path):
    path = tmp_path / "long.sdf"
    write_rows(str(path), ["name"], ["standard_smiles"], [[f"m{n}", "NCCO"] for n in range(3100)])
    titles = [record.partition("\n")[0] for record in path.read_text().split("$$$$\n")[:-1]]
    assert titles == [f"m{n}" for n in range(3100)]
