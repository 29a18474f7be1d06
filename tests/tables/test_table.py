import random
from math import nan

import openpyxl
import pytest
from numpy.testing import assert_array_equal

from farmfork_protocols.errors import InputError
from farmfork_runtime.tables import workbook as limits
from farmfork_runtime.tables.table import read_table


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_every_separator_and_line_ending_gives_the_same_table(text_file, separator, newline):
    text = "item, mass ,\nleek,1.5,\n\n,,\nkale,2,\n".replace(",", separator).replace("\n", newline)
    assert read_table(text_file(text)).cells.to_dict("index") == {
        2: {"item": "leek", "mass": "1.5"},
        5: {"item": "kale", "mass": "2"},
    }


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("plain_rows", [0, 40_000])
def test_accents_survive_each_encoding(text_file, encoding, plain_rows):
    table = read_table(text_file("item;t\n" + "leek;2\n" * plain_rows + "Kühl °C;3\n", encoding))
    assert table.names == ["item", "t"]
    assert table.cells["item"].iloc[-1] == "Kühl °C"


@pytest.mark.parametrize(
    "top",
    [
        "Cold room\n\n",
        "Cold room;;\nSerial;4711;\n2026-03-01;2026-03-02;\n",
        "sep=;\n",
        "Shop 4, aisle 2\nSaved by Ann, Monday, late\n",
        "# saved by; the; logger\n",
        ";Unit 1;Unit 1\n",
        "Place;Shop;Aisle\n",
    ],
)
def test_the_header_is_found_under_titles(text_file, top):
    table = read_table(text_file(top + "time;air;coil\n2026-03-01;3,5;-8\n2026-03-02;4,5;-9\n"))
    assert table.names == ["time", "air", "coil"]
    assert table.cells.index[0] == top.count("\n") + 2
    assert table.numbers("air").tolist() == [3.5, 4.5]


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        ("Price list\nitem,unit,group\nflour,kg,dry\nleek,each,fresh\n", ["item", "unit", "group"], 2),
        ("brix,850,852\n11.5,0.2,0.3\n12.5,0.1,0.4\n", ["brix", "850", "852"], 2),
        ("item,kind,note\nleek,,\nkale,,\n", ["item", "kind", "note"], 2),
        ("item,price\nleek,ask\nkale,2\nfig,3\nyam,4\n", ["item", "price"], 4),
        ("item,mass\nleek,\nkale,NA\nfig,3\n", ["item", "mass"], 3),
        (",t,t,t #2\n1,2,3,4\n", ["column 1", "t", "t #2", "t #2 #2"], 1),
        ("# x,y\n1,2\n# moved, then cleaned\n3,4\n#end\n", ["x", "y"], 2),
        ("#,item\n#1,leek\n#2,kale\n", ["#", "item"], 2),
        ("x,y\n1,2\nx,y\n3,4\n", ["x", "y"], 2),
        ("day,air\n,°F\n1,40\n2,41\n", ["day", "air (°F)"], 2),
        ("mass\n1\n2\n", ["mass"], 2),
    ],
)
def test_names_and_rows_are_told_apart(text_file, text, names, rows):
    table = read_table(text_file(text))
    assert (table.names, len(table.cells)) == (names, rows)


def test_line_numbers_count_the_breaks_inside_a_cell(text_file):
    table = read_table(text_file('id,note\n1,"a,\nb"\n2,c\n'))
    assert table.cells["note"].to_dict() == {2: "a,\nb", 4: "c"}


def test_a_short_row_is_kept_and_noted(text_file):
    table = read_table(text_file("a,b,c\n1,2,3\n4,5\n"))
    assert_array_equal(table.numbers("c"), [3, nan])
    assert "line 3" in table.notes[0]


def test_columns_are_found_whatever_their_case_spaces_and_unit(text_file):
    table = read_table(text_file("Air  Temp (°C),Net(1),Net(2)\n1,2,3\n"))
    assert table.column("airtemp") == table.column(" AIR TEMP (°c)") == "Air Temp (°C)"
    with pytest.raises(InputError, match=r"no column 'coil'.*'Air Temp \(°C\)', 'Net\(1\)'"):
        table.column("coil")
    with pytest.raises(InputError, match="in full"):
        table.column("net")


@pytest.mark.parametrize(
    ("separator", "cells", "expected"),
    [
        (";", ["3,5", "-20", "1.234,5", "1.234"], [3.5, -20, 1234.5, 1234]),
        (",", ["1,234.5", "1,234", "1e3", "+.5"], [1234.5, 1234, 1000, 0.5]),
        (",", ["1,234,567", "1,234"], [1234567, 1234]),
        (";", ["1\u202f234,5", "1'234.5"], [1234.5, 1234.5]),
        (",", ["\u22123.5", "(3.5)", "3.5-"], [-3.5] * 3),
        (",", ["1.234", "2.500"], [1.234, 2.5]),
        (";", ["1,234", "2,500"], [1.234, 2.5]),
        (";", ["0.125", "1.234"], [0.125, 1.234]),
        (",", ["1", "---", "NA", "n/a", "", "NaN", "#N/A", "null"], [1] + [nan] * 7),
        (",", ["TRUE", "false", "On", "off", "yes", "No"], [1, 0, 1, 0, 1, 0]),
    ],
)
def test_numbers_are_read_in_every_spelling(text_file, separator, cells, expected):
    text = f"id{separator}x\n" + "".join(f'{row}{separator}"{cell}"\n' for row, cell in enumerate(cells))
    assert_array_equal(read_table(text_file(text)).numbers("x"), expected)


@pytest.mark.parametrize(("other", "expected"), [("0,5", 1234), ("0.5", 1.234)])
def test_other_columns_settle_the_decimal_mark(text_file, other, expected):
    assert read_table(text_file(f"x;y\n1.234;{other}\n")).numbers("x").tolist() == [expected]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id;x\n1;7\n2;1.234\n", "line 3: '1.234' in column 'x' is ambiguous"),
        ('id,x\n1,"1,234"\n', "'1,234' in column 'x' is ambiguous"),
        ("id;x\n1;0,5\n2;0.5\n3;1,234\n", "ambiguous"),
        ("id,x\n1,2\n2,lots\n3,4\n", "line 3: 'lots' in column 'x' is not a number"),
        ("id,x\n1,2\n2,inf\n", "'inf' in column 'x' is not a number"),
        ("id;x\n1;2\n2;1,2,3\n", "not a number"),
        ("id,x\n1,3\n2,3,5\n", "line 3 has 3 fields, but the header has 2"),
        ("id,x,\n1,3,\n2,3,5,\n", "line 3 has 4 fields"),
        ('id,x\n1,"3\n2,4\n', "line 2: not valid CSV"),
        ("2026-03-01,3\n2026-03-02,4\n", "no header"),
        ("id,x\n", "no rows"),
        ("", "is empty"),
        ("\n,,\n", "is empty"),
        ("PK\x03\x04 cut short", "not a readable workbook"),
    ],
)
def test_what_cannot_be_read_safely_is_refused_by_name(text_file, text, message):
    with pytest.raises(InputError, match=message):
        read_table(text_file(text)).numbers("x")


def test_a_folder_a_missing_file_and_a_binary_file_are_refused(tmp_path):
    (tmp_path / "noise").write_bytes(random.Random(0).randbytes(4000))
    for name, message in [("", "is a folder"), ("absent", "Cannot read"), ("noise", "not a table")]:
        with pytest.raises(InputError, match=message):
            read_table(tmp_path / name)


@pytest.mark.parametrize(("limit", "message"), [("MAX_BYTES", "MB"), ("MAX_CELLS", "cells")])
def test_a_file_past_a_limit_is_refused(text_file, monkeypatch, limit, message):
    monkeypatch.setattr(limits, limit, 100)
    with pytest.raises(InputError, match=message):
        read_table(text_file("a,b\n" + "1,2\n" * 60))


def test_a_sheet_with_one_far_cell_is_refused_before_it_is_loaded(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["ZZ40000"] = 1
    book.save(tmp_path / "far.xlsx")
    with pytest.raises(InputError, match="cells"):
        read_table(tmp_path / "far.xlsx")


def test_a_workbook_gives_its_largest_sheet_with_the_sheets_own_row_numbers(workbook):
    rows = [[], [None, "Lot 7"], [None, "code", "mass", "typed"], [None, 4011, 1.234, "3,5"]]
    table = read_table(workbook(About=[["Logger 7"]], Data=rows))
    assert table.cells["code"].to_dict() == {4: "4011"}
    assert (table.numbers("mass")[0], table.numbers("typed")[0]) == (1.234, 3.5)
    assert "'About'" in table.notes[0]
