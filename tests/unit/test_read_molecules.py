import csv
import datetime
import gzip
import io
import sys

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rdkit import Chem

from producer.files import resolution, source
from producer.files.molecules import read_molecules, read_pairs, typed_molecules
from shared.chemistry.filters import Filters
from shared.errors import InputError

BOTH = ["NCCO", "CNC"]


@pytest.fixture(scope="module")
def save(tmp_path_factory):
    def save(content, name="in.csv"):
        path = tmp_path_factory.mktemp("files") / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return str(path)

    return save


def rows_of(file):
    return [row for block in file.blocks() for row in block]


def outcomes(file):
    return [getattr(result, "status", result.smiles) for row in rows_of(file) for result in row.structures]


def workbook(**sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


def record(smiles, title="", **fields):
    data = "".join(f"> <{field}>\n{value}\n\n" for field, value in fields.items())
    return f"{title}{Chem.MolToMolBlock(Chem.MolFromSmiles(smiles))}{data}$$$$\n"


@pytest.mark.parametrize(
    "text",
    [
        "smiles\nOCCN\nCNC",
        "NCCO\nCNC\n",
        "id;Isomeric SMILES;x\r\n1;NCCO;1,5\r\n\r\n;;\r\n2;CNC;2,5\r\n",
        "NCCO;1,5\nCNC;2,5\n",
        "id\tSmile\r1\tNCCO\r2\tCNC\r",
        "id|smiles\n1|NCCO\n2|CNC\n",
        "sep=;\nid;smiles\n1;NCCO\n2;CNC\n",
        "SMILES of MEA and others\nName,Lab 4\n\nid,smiles,x\n1,NCCO,1\n2,CNC,2\n",
        "Our amines,,\nid,what,x\n1,NCCO,1\n2,CNC,2\n",
        "# made today\nsmiles,x\nNCCO,1\n# paused\nCNC,2\n",
        "```csv\nsmiles,x\nNCCO,1\nCNC,2\n```\n",
        'name, smiles\n"a, b", "NCCO"\nc, CNC\n',
        '"smiles","x"\n"1","NCCO",5\n"2","CNC",6\n',
        ",smiles\n0,NCCO\n1,CNC\n",
        "id,smiles\n#1,NCCO\n#2,CNC\n",
        "smiles,name\nNCCO,ethanolamine\nCNC,N,N-dimethylamine\n",
        "smiles,MEA,DEA\nNCCO,1,2\nCNC,3,4\n",
        "smiles,has_smiles,country\nNCCO,yes,CN\nCNC,yes,CO\n",
        "what,country\nNCCO,CN\nCNC,CO\n",
        "Canonical SMILES,Isomeric SMILES\nCCO,NCCO\nCCO,CNC\n",
        "smiles,canonical_smiles\nOCCN,NCCO\nN(C)C,CNC\n",
        "smiles,status,standard_smiles,nearest_smiles\nNCCO,ok,NCCO,CCO\nCNC,ok,CNC,CCO\n",
        "name,smiles\nethanolamine,\u200bNCCO\u00a0\nx,\uff23\uff2e\uff23\n",
        'id,InChI\n1,"InChI=1S/C2H7NO/c3-1-2-4/h4H,1-3H2"\n2,"InChI=1S/C2H7N/c1-3-2/h3H,1-2H3"\n',
        "InChI=1S/C2H7NO/c3-1-2-4/h4H,1-3H2\nInChI=1S/C2H7N/c1-3-2/h3H,1-2H3\n",
        "Name,CAS No.\nsample,141-43-5\ndimethylamine,\n",
        "Solvent;wt%\nMEA;30\ndimethylamine;10\n",
        "ethanolamine\nN,N-dimethylamine\n",
        "Bezeichnung,x\nethanolamine,1\ndimethylamine,2\n",
        "名称,结构\n乙醇胺,NCCO\n二甲胺,CNC\n",
        "name,what\nethanolamine,NCCO\ndimethylamine,CNC\n",
        "NCCO first one\nCNC second\n",
        "name   smiles\nfirst  NCCO\nsecond CNC\n",
    ],
)
def test_the_same_table_however_it_is_saved(save, text):
    assert outcomes(read_molecules(save(text))) == BOTH


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("C1CC,1\nNCCO,2\nCNC,3\n", ["invalid", *BOTH]),
        ("C1CC\nNCCO\nCNC\n", ["invalid", *BOTH]),
        ("not a molecule\nNCCO\nCNC\n", BOTH),
        ("smiles\nCC O\nCCO ethanol\nNCCO\n", ["invalid", "invalid", "NCCO"]),
        ("smiles\nCCO ethanol\n", ["invalid"]),
        ("smiles,name\n,ethanol\nMEA,x\nCO,y\n", ["invalid", "NCCO", "CO"]),
        ("name\nCO\nethanol\nNCCCO\n", ["unsupported", "CCO", "NCCCO"]),
        ("name,x\nethanol,1\nN,N-dimethylamine,2\n", ["CCO", "invalid"]),
        ("name,cas\nethanol,141-43-5\n", ["invalid"]),
        ("unobtainamine\nethanol\nmethanol\n", ["invalid", "CCO", "CO"]),
        ("ethanol\nNCCO\nCNC\n", ["CCO", *BOTH]),
        ("smiles\n#N/A\nNCCO\n", ["invalid", "NCCO"]),
        ("id,name\n#1,ethanol\n#B2,xyz\n", ["CCO", "invalid"]),
        ("id,InChI\n1,InChI=1S/C2H7NO/c3-1-2-4/h4H,1-3H2\n", ["invalid"]),
        ("id,name\nA1,ethanol\n#B 2,methanol\n", ["CCO", "CO"]),
        ("NCCO MEA\nNCCO\nCNC\nCCN\n", ["invalid", *BOTH, "CCN"]),
        ("name,solvent,smiles\nN,N-x,CCO,NCCO\nb,,CNC\nc,,CNC\n", ["invalid", "CNC", "CNC"]),
        ("smiles\nO\nxyz\n", ["unsupported", "invalid"]),
        ("name,smiles\nMEA,\nDEA,C1CC\n", ["invalid", "invalid"]),
    ],
)
def test_a_bad_row_keeps_its_place(save, text, expected):
    assert outcomes(read_molecules(save(text))) == expected


@pytest.mark.parametrize(
    ("text", "cells"),
    [
        ("NCCO mono ethanol amine\nCNC\n", [["NCCO", "mono ethanol amine"], ["CNC", ""]]),
        ("7 NCCO 95\n8 CNC 96\n", [["7", "NCCO", "95"], ["8", "CNC", "96"]]),
        ("NCCO\ta b\nCNC c\n", [["NCCO", "a b"], ["CNC", "c"]]),
        ("# smiles id\nNCCO |$;;;$| a\nCNC b\n", [["NCCO |$;;;$|", "a"], ["CNC", "b"]]),
        ("NCCO a,b\nCNC c,d\n", [["NCCO", "a,b"], ["CNC", "c,d"]]),
    ],
)
def test_smiles_files(save, text, cells):
    rows = rows_of(read_molecules(save(gzip.compress(text.encode()), "in.smi.gz")))
    assert [row.cells for row in rows] == cells
    assert [row.structures[0].smiles for row in rows] == BOTH


@pytest.mark.parametrize("plain_rows", [0, 9000])
@pytest.mark.parametrize(
    ("encoding", "name"),
    [
        *[(encoding, "β-Voë 25 °C") for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le")],
        ("cp1252", "pipérazine"),
        ("cp1252", "5 µg/L"),
    ],
)
def test_encodings(save, encoding, name, plain_rows):
    text = "smiles,name\n" + ",plain row\n" * plain_rows + f"NCCO,{name}\n"
    with source.Source(save(text.encode(encoding))).text() as decoded:
        assert decoded.read() == text


@pytest.mark.parametrize(("encoding", "name"), [("gb18030", "乙醇胺"), ("cp932", "エタノールアミン")])
def test_a_code_page_is_named(save, encoding, name):
    file = read_molecules(save(f"smiles,name\nNCCO,{name}\n".encode(encoding)))
    assert rows_of(file)[0].cells == ["NCCO", name]
    assert f"as {encoding}" in file.notes[0].lower()


def test_a_file_that_starts_as_ascii_is_utf_8(save, monkeypatch):
    monkeypatch.setattr(source, "_EXAMINED_BYTES", 1000)
    rows = "NCCO,the first sample of the solvent that we have\n" * 30
    file = read_molecules(save(f"smiles,name\n{rows}CNC,\u03b2\n"))
    assert rows_of(file)[-1].cells == ["CNC", "\u03b2"]
    assert len(file.notes) == 1


@given(
    st.lists(st.text("07NA-,;\"' \té=\n", max_size=8), min_size=1, max_size=4),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]),
)
def test_the_users_cells_come_back_unchanged(save, cells, separator, quoting):
    table = [[cell, "NCCO", cell] for cell in cells]
    text = io.StringIO()
    csv.writer(text, delimiter=separator, quoting=quoting).writerows([["id", "smiles", "x"], *table])
    assert [row.cells for row in rows_of(read_molecules(save(text.getvalue())))] == table


def test_two_columns_of_names_are_ambiguous_only_when_they_name_different_molecules(save):
    assert outcomes(read_molecules(save("abbreviation,name\nMEA,ethanolamine\n,dimethylamine\n"))) == BOTH
    with pytest.raises(InputError, match="--column"):
        read_molecules(save("amine,solvent\nMEA,ethanol\nDEA,methanol\n"))


def test_two_possible_columns_need_the_option(save):
    path = save("reactant,product\nCCO,NCCO\nCCN,CNC\n")
    with pytest.raises(InputError, match=r"'reactant', 'product'.*--column"):
        read_molecules(path)
    assert outcomes(read_molecules(path, column="Product")) == BOTH
    assert outcomes(read_molecules(path, column="2")) == BOTH
    with pytest.raises(InputError, match="no column 'other'"):
        read_molecules(path, column="other")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no rows"),
        (b"smiles\n", "no rows"),
        (b"a,b\n1,2\n", "--column"),
        (b"Models can now predict straight from SMILES strings\nas we show\n", "--column"),
        (b'smiles,name\nNCCO,"open\nCNC,b\n', "line 2"),
        (gzip.compress(b"smiles\nNCCO\n" * 50)[:-9], "gzip"),
        (b"Amine,Use\npiperazine,CCS\nmorpholine,CCS\n", "'Amine', 'Use'.*--column"),
        (b"CAS,Supplier\n141-43-5,BOC\n", "'CAS', 'Supplier'.*--column"),
        (record("NCCO").replace("$$$$\n", "").encode() * 2, "several structures"),
        (b"PK\x03\x04 and no more", "spreadsheet"),
        (bytes(range(256)) * 20, "not text"),
        (b"C" * (2 * source.MAX_LINE_BYTES), "line of over"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_read_names_the_cause(save, content, cause):
    with pytest.raises(InputError, match=cause):
        rows_of(read_molecules(save(content)))


def test_the_unpacked_size_is_limited(save, monkeypatch):
    monkeypatch.setattr(source, "MAX_UNPACKED_BYTES", 10_000)
    with pytest.raises(InputError, match="the limit"):
        read_molecules(save(gzip.compress(b"NCCO\n" * 5000)))


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(b"NCCO\nCNC\n"))))
    assert outcomes(read_molecules("-")) == BOTH


def test_a_workbook_with_a_cover_sheet_and_a_title(save):
    data = [[], [None, "Shipment"], [None, "ID", "Smile", "n"], [None, "007", "NCCO", 40.0]]
    data.append([None, "NA", "CNC", datetime.date(2020, 4, 15)])
    file = read_molecules(save(workbook(cover=[["Name", "Lab 4"]], data=data), "in.xlsx"))
    assert (file.columns, file.name_column) == (["ID", "Smile", "n"], 0)
    assert [row.cells for row in rows_of(file)] == [["007", "NCCO", "40"], ["NA", "CNC", "2020-04-15"]]
    assert "sheet 'data'" in file.notes[0]


def test_the_sheet_that_the_command_needs_is_chosen(save):
    sheets = {
        "template": [["smiles"]],
        "legend": [["Abbreviation", "Meaning"], ["PZ", "a promoter"]],
        "data": [["barcode", "Struktur"], [1234567890123456, "NCCO"]],
        "other": [["product"], ["CCN"]],
        "pairs": [["left_a", "right_b"], ["NCCO", "CNC"]],
    }
    path = save(workbook(**sheets), "in.xlsx")
    assert [row.cells for row in rows_of(read_molecules(path))] == [["1234567890123456", "NCCO"]]
    assert outcomes(read_molecules(path, column="product")) == ["CCN"]
    assert outcomes(read_pairs(path)) == BOTH


def test_a_stray_cell_far_from_the_table_is_refused(save):
    book, content = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"], book.active["ZZ50000"] = "NCCO", "x"
    book.save(content)
    with pytest.raises(InputError, match="stray cell"):
        read_molecules(save(content.getvalue(), "in.xlsx"))


def test_an_sdf_gives_one_row_a_record(save):
    broken = record("CCC", "broken", id="2").replace("  3  2", "  9  2")
    text = record("NCCO", id="007") + broken + record("", SMILES="CNC") + record("C[C@H](N)CO", late="a\nb")
    file = read_molecules(save(text.lstrip("\n").replace("\n", "\r\n").removesuffix("$$$$\r\n"), "in.sdf"))
    assert outcomes(file) == ["NCCO", "invalid", "CNC", "C[C@H](N)CO"]
    assert file.columns == ["title", "id", "SMILES", "late"]
    cells = [row.cells for row in rows_of(file)]
    assert cells == [["", "007", "", ""], ["broken", "2", "", ""], ["", "", "CNC", ""], ["", "", "", "a\nb"]]


@pytest.mark.parametrize(
    "text",
    [
        "smiles_a,smiles_b\nNCCO,CNC\n",
        "SMILES B;name b;Smiles-A;name a\nCNC;x;NCCO;y\n",
        "smiles2,smiles1\nCNC,NCCO\n",
        "b,a\nCNC,NCCO\n",
        "name_b,name_a\ndimethylamine,MEA\n",
        "NCCO CNC\n",
        "Amine 1,Amine 2\nMEA,dimethylamine\n",
    ],
)
def test_pairs(save, text):
    assert outcomes(read_pairs(save(text))) == BOTH


def test_pairs_among_three_columns_need_the_options(save):
    path = save("x,y,z\nCNC,CCO,NCCO\n")
    with pytest.raises(InputError, match="--column-a and --column-b"):
        read_pairs(path)
    assert outcomes(read_pairs(path, column_a="z", column_b="x")) == BOTH


def test_typed_molecules():
    assert outcomes(typed_molecules(["MEA", "CNC", "TEA", "CO"])) == [*BOTH, "invalid", "CO"]


def test_filters_keep_order_and_structures_across_the_pool(save, monkeypatch):
    monkeypatch.setattr(resolution, "BLOCK_ROWS", 7)
    lines = [f"{text},{number}" for number, text in enumerate(["NCCO", "CNC", "DEA", "C1CC"] * 20)]
    rows = rows_of(read_molecules(save("\n".join(["smiles,id", *lines])), filters=Filters(max_weight=62)))
    assert [",".join(row.cells) for row in rows] == lines
    seen = [
        (getattr(row.structures[0], "status", ""), row.structures[0].smiles, row.secondary_amine)
        for row in rows
    ]
    assert (
        seen
        == [("", "NCCO", False), ("", "CNC", True), ("filtered", "OCCNCCO", True), ("invalid", "", False)]
        * 20
    )
