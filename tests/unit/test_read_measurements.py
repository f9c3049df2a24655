import math

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from producer.files.measurements import read_measurements
from producer.files.output import write_rows
from producer.files.quantities import UnusableValueError, read_value
from shared.errors import InputError
from shared.settings.properties import built_in_properties

PROPERTIES = built_in_properties()


@pytest.fixture
def read(tmp_path):
    def read(text, prop="logp", **options):
        path = tmp_path / "lab.csv"
        path.write_text(text, encoding="utf-8")
        return read_measurements(str(path), PROPERTIES[prop], **options)

    return read


@pytest.mark.parametrize(
    ("text", "prop", "value"),
    [
        ("smiles,cLogP,LogP (exp.),logD\nNCCO,1,-1.31,2", "logp", -1.31),
        ("smiles;log Kow\nNCCO;\u22121,31", "logp", -1.31),
        ("smiles;logp\nNCCO;-1,310", "logp", -1.31),
        ("smiles,logp at 25 °C\nNCCO,-1.31 ± 0.02", "logp", -1.31),
        ("smiles,value\nNCCO,-1.31", "logp", -1.31),
        ("NCCO,7,-1.31", "logp", -1.31),
        ("smiles,Boiling point (K)\nNCCO,443.15", "bp", 170),
        ("smiles,bp\nNCCO,338 °F", "bp", 170),
        ("smiles,mp [°C]\nNCCO,10-11", "mp", 10.5),
        ("smiles,bp\n,K\nNCCO,443.15", "bp", 170),
        ("smiles,bp (K) exp.\nNCCO,443.15", "bp", 170),
        ("smiles,bp (oC)\nNCCO,170 °C (lit.)", "bp", 170),
        ("smiles,mp,mp_unit,bp,bp_unit\nNCCO,10,C,443.15,K", "bp", 170),
        ("smiles,bp,amount,unit\nNCCO,170,5,g", "bp", 170),
        ("smiles,bp,pressure (kPa),vapour pressure\nNCCO,170,101.3,0.05", "bp", 170),
        ("smiles,mp,mp qualifier,bp\nNCCO,10,<,170", "bp", 170),
        ("Calculated and measured,,\nsmiles,logP,n\nNCCO,-1,3", "logp", -1),
        (",Calculated,Measured\nsmiles,logP,logP\nNCCO,-1,-1.31", "logp", -1.31),
        ("smiles,Solubility log(mol/L)\nNCCO,-2", "logs", -2),
        ("smiles,Solubility (mol L-1) at 25 °C\nNCCO,1.0 \u00d7 10\u207b\u00b3", "logs", -3),
        ("smiles,logS (mol/L)\nNCCO,-2", "logs", -2),
        ("smiles,solubility,unit\nNCCO,610.84,mg/L", "logs", -2),
        ('smiles,Solubility (mg/L)\nNCCO,"6,108.4"', "logs", -1),
        ("smiles;Solubility (mg/L)\nNCCO;61.084\nCNC;0,5", "logs", 0),
        ("smiles,Solubility (µM)\nNCCO,100", "logs", -4),
    ],
)
def test_the_value_in_the_propertys_unit(read, text, prop, value):
    assert read(text, prop).cases[0].value == pytest.approx(value, abs=1e-4)


@pytest.mark.parametrize("header", ["logD", "cLogP", "ALogP", "XLogP3", "logp_pred", "ACD/LogP", "logp_mean"])
def test_a_computed_column_is_taken_only_when_asked_for(read, header):
    text = f"smiles,{header}\nNCCO,1.5"
    with pytest.raises(InputError, match="--value-column"):
        read(text)
    assert read(text, value_column=header).cases[0].value == 1.5


@pytest.mark.parametrize(
    ("text", "prop", "options", "cause"),
    [
        ("smiles,logp,logKow\nNCCO,1,2", "logp", {}, "several columns"),
        ("NCCO,1\nCNC,2", "logp", {}, "--value-column"),
        ("smiles,solubility\nNCCO,1", "logs", {}, "--unit"),
        ("smiles,S (ppm)\nNCCO,1", "logs", {"value_column": "2"}, "--unit"),
        ("smiles,bp_K_exp\nNCCO,443", "bp", {"value_column": "2"}, "--unit"),
        ("smiles,logP,\n,calc.,exp.\nNCCO,-1,-1.31", "logp", {}, "may be computed"),
        ("smiles,value,endpoint\nNCCO,1,logD", "logp", {}, "--value-column"),
        ("smiles,Tb\nNCCO,443", "bp", {}, "--unit"),
        ("smiles,bp (K)\nNCCO,443", "bp", {"unit": "C"}, "says K"),
        ("smiles,logp\nNCCO,1", "logp", {"unit": "K"}, "not a unit"),
    ],
)
def test_what_is_ambiguous_is_refused(read, text, prop, options, cause):
    with pytest.raises(InputError, match=cause):
        read(text, prop, **options)


def test_every_row_left_out_is_reported_by_its_line(read):
    lines = ["CCN,>3,", "CCN,99,", "CCN,nan,", "CCN,,", "C1CC,1,", "CCN.Cl,1,", "CCN,3,<", "CCN,1,5,="]
    result = read("\n".join(["Title", "smiles,logp,relation", "", *lines]))
    words = [
        "limit",
        "impossible",
        "not a number",
        "no value",
        "SMILES",
        "--salts-as-parent",
        "limit",
        "cells",
    ]
    assert result.cases == []
    assert [number for number, _ in result.skipped] == list(range(4, 12))
    assert all(word in reason for word, (_, reason) in zip(words, result.skipped, strict=True))


@pytest.mark.parametrize(
    ("text", "prop", "reason"),
    [
        ("smiles,logP,Sign\nNCCO,3,>", "logp", "limit"),
        ("smiles,logP,logP_qualifier\nNCCO,3,'>='", "logp", "limit"),
        ("smiles,,logP\nNCCO,<,3", "logp", "limit"),
        ("smiles,logP,method\nNCCO,1,Calculated", "logp", "not measured"),
        ("smiles,logP,type\nNCCO,1,LogD7.4", "logp", "not measured"),
        ("smiles,bp,Pressure (mmHg)\nNCCO,70,101", "bp", "1 atm"),
        ("smiles,logP,\nNCCO,-1,31", "logp", "cut at its comma"),
        ("smiles,logP,note\nNCCO,-1,31", "logp", "cut at its comma"),
        ("smiles,logP\nNCCO,1.2\u00b2", "logp", "not a number"),
        ("smiles,parent smiles,SMILES 2,logP\nNCCO,NCCO,NCCO.Cl,1", "logp", "salt"),
    ],
)
def test_a_value_that_its_row_belies_is_left_out(read, text, prop, reason):
    result = read(text, prop)
    assert result.cases == []
    assert reason in result.skipped[0][1]


def test_values_on_a_later_sheet_some_typed_with_a_comma(tmp_path):
    book = openpyxl.Workbook()
    for row in [["id", "smiles"], [1, "NCCO"]]:
        book.active.append(row)
    sheet = book.create_sheet()
    for row in [["smiles", "Solubility (mmol/L)"], ["NCCO", 1.234], ["CNC", "6,5"]]:
        sheet.append(row)
    book.save(tmp_path / "lab.xlsx")
    cases = read_measurements(str(tmp_path / "lab.xlsx"), PROPERTIES["logs"]).cases
    assert [1000 * 10**case.value for case in cases] == pytest.approx([1.234, 6.5])


def test_a_comma_that_may_mark_thousands_is_not_guessed(read):
    assert "may be 1.234 or 1234" in read("smiles;solubility\nNCCO;1,234", "logs", unit="mg/L").skipped[0][1]


def test_replicates_become_a_mean_with_its_spread(read):
    text = "name,smiles,logp,Reference\n,OCCN,-1,A\nMEA,NCCO,-2,\n,NCCO.Cl,-3,A"
    (case,) = read(text, salts_as_parent=True).cases
    assert (case.value, case.spread, case.replicates) == (-2, 1, 3)
    assert (case.name, case.source, case.shared) == ("MEA", "A; lab.csv", False)


@pytest.mark.parametrize("ending", ["csv", "tsv.gz", "xlsx", "sdf"])
@pytest.mark.parametrize("prop", PROPERTIES)
def test_an_export_reads_back_but_never_shares_itself(tmp_path, prop, ending):
    columns = ["smiles", "name", prop, "spread", "replicates", "source", "set", "shared"]
    rows = [
        ("NCCO", "-MEA", -1.315, 0.02, 3, "Hansch, 1995", "lab", True),
        ("CNC", "", 1.0, 0.0, 1, "=B", "other", False),
    ]
    path = str(tmp_path / f"cases.{ending}")
    write_rows(path, [], columns, rows)
    assert [
        (case.smiles, case.name, case.value, case.spread, case.replicates, case.source, case.shared)
        for case in read_measurements(path, PROPERTIES[prop]).cases
    ] == [(*row[:6], False) for row in rows]


@given(st.floats(-8, 15), st.sampled_from(".,"), st.integers(1, 6))
def test_either_decimal_mark_gives_the_same_value(value, mark, decimals):
    text = f"{value:.{decimals}f}"
    assert read_value(text.replace(".", mark), PROPERTIES["logp"], "", 1, None) == float(text)


@given(st.lists(st.text("0123456789.,-+e '", max_size=9), min_size=20))
def test_any_cell_is_a_plausible_value_or_a_reason(cells):
    for cell in cells:
        try:
            value = read_value(cell, PROPERTIES["logs"], "mg/L", 60, None)
        except UnusableValueError as error:
            assert str(error)
        else:
            assert math.isfinite(value) and PROPERTIES["logs"].is_plausible(value)
