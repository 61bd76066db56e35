"""Finding the table in a file: separators, encodings, titles, headers and containers."""

import gzip
from datetime import date
from decimal import Decimal
from io import BytesIO

import openpyxl
import pandas as pd
import pytest

from auditkit import AuditError

CLEAN = "name,income,rate,group\nZoë,1200,0.5,a b\nBo,35000,1.25,c\nCy,800,2.0,a b\n"
ROWS = {
    "name": ["Zoë", "Bo", "Cy"],
    "income": [1200, 35000, 800],
    "rate": [0.5, 1.25, 2.0],
    "group": ["a b", "c", "a b"],
}
HEADER, BODY = CLEAN.split("\n", 1)

# Each variant, and the words with which the report must own up to it.
VARIANTS = {
    "clean": (CLEAN, ""),
    "bom": (CLEAN.encode("utf-8-sig"), ""),
    "utf-16": (CLEAN.replace(",", "\t").encode("utf-16"), "UTF-16"),
    "windows-1252": (CLEAN.encode("cp1252"), "Windows-1252"),
    "gzip": (gzip.compress(CLEAN.encode(), mtime=0), ""),
    "crlf": (CLEAN.replace("\n", "\r\n"), ""),
    "cr": (CLEAN.replace("\n", "\r"), ""),
    "semicolons": (CLEAN.replace(",", ";").replace(".", ","), "1.234,5"),
    "bars": (CLEAN.replace(",", "|"), "vertical bars"),
    "spaces": (CLEAN.replace("a b", '"a b"').replace(",", "   "), "spaces"),
    "padded": (CLEAN.replace(",", " , "), "Stray spaces"),
    "space after": (CLEAN.replace(",", ", "), "Spaces at the start"),
    "decomposed accent": (CLEAN.replace("ë", "e\u0308"), ""),
    "excel hint": ("sep=;\n" + CLEAN.replace(",", ";"), "semicolons"),
    "title": ("Loans, 2024\n\n" + CLEAN, "starts on line 3"),
    "padded title": ("Loans,,,\nExported:,2024-01-31,,\n,,,\n" + CLEAN, "starts on line 4"),
    "two header rows": ("Who,Money,,What\n" + CLEAN, "starts on line 2"),
    "blank rows": (CLEAN.replace("\nBo", "\n\n  \n,,,\nBo") + ",,,\n\n", ""),
    "trailing separators": (CLEAN.replace("\n", ",\n"), ""),
    "trailing separators below": (HEADER + "\n" + BODY.replace("\n", ",\n"), ""),
    "empty first column": ("".join(f",{line}\n" for line in CLEAN.splitlines()), ""),
    "repeated header": (CLEAN.replace("Cy", HEADER + "\nCy"), "Repeats of the header"),
    "total": (CLEAN + "Total,37000,3.75,\n", "Line 5 was read as a row of totals"),
    "header case": (CLEAN.replace("income", " INCOME "), "'INCOME' as 'income'"),
}


@pytest.mark.parametrize(("content", "note"), VARIANTS.values(), ids=VARIANTS)
def test_a_variant_reads_like_the_clean_file(read, content, note):
    table = read(content, wanted=list(ROWS))
    assert table.frame.to_dict("list") == ROWS
    assert note in " ".join(table.notes)
    assert not table.doubts


def test_a_clean_file_needs_no_notes(read):
    assert read(CLEAN).notes == []


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (HEADER, "has no rows"),
        (CLEAN.replace("Bo,", "Bo, Jr,"), "line 3 of the data has 5 cell"),
        (CLEAN.replace("Zoë,", "Zoë, Jr,"), "line 2 of the data has 5 cell"),
        (CLEAN + "Di, Jr,90,1.5,\n", "line 5 of the data has 5 cell"),
        (CLEAN.replace("\n", ",\n") + "Di,1.5,c,\n", "line 5 of the data has 4 cell"),
        ("income,age\n1,900,31\n2,800,45\n", "header on line 1 has 2 cells, but the rows have 3"),
        ("income,age,sex\n900,31\n800,45\n", "header on line 1 has 3 cells, but the rows have 2"),
        (CLEAN + "Di,90", "line 5 of the data has 2 cell"),
        (CLEAN.replace("Bo", '"Bo'), "line 3 .* unclosed quote"),
        ("g,x,y\n" + "a,1,2\n" * 5 + ",5,10\n", "line 7 .* sums of 'x', 'y'"),
        (CLEAN + "Source: loan book,,,\n", "line 5 .* footnote.*data.skip_lines"),
        (CLEAN.encode("utf-16-le") + b"\x81", "data.encoding"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "Cannot read"),
        (b"\xd0\xcf\x11\xe0\0\0", "Save it as xlsx"),
        (b"PK\x03\x04junk", "not a readable xlsx"),
        (b"PAR1\0junk", "not a readable Parquet"),
    ],
)
def test_a_broken_file_is_refused_with_its_cause(read, content, message):
    with pytest.raises(AuditError, match=message):
        read(content)


def test_settings_resolve_what_cannot_be_known(read):
    text = "x:y\nŁódź:1\nunits:kg\nKraków:2\n".encode("cp1250")
    table = read(text, encoding="windows-1250", separator=":", skip_lines=3)
    assert table.frame.to_dict("list") == {"x": ["Łódź", "Kraków"], "y": [1, 2]}
    assert read("a,b\n2019,2020\n1,2\n", header=2).frame.to_dict("list") == {
        "2019": [1],
        "2020": [2],
    }


def test_without_a_header_the_first_line_is_data(read):
    text = "A11 6 1\nA12 48 2\nA11 12 1\n"
    assert read(text).frame.column_2.tolist() == [6, 48, 12]
    assert read(text, columns=["status", "months", "risk"]).frame.risk.tolist() == [1, 2, 1]
    with pytest.raises(AuditError, match=r"no header.*data\.columns"):
        read(text, label="risk")
    with pytest.raises(AuditError, match="2 columns are named, but the file has 3"):
        read(text, columns=["a", "b"])


def test_a_first_row_with_gaps_is_not_taken_for_a_title(read):
    assert len(read("x,,\ny,2,3\nx,4,5\ny,6,7\n").frame) == 4


def test_naming_the_columns_does_not_turn_a_header_into_data(read):
    with pytest.raises(AuditError, match=r"line 1 is not data.*data\.header"):
        read(CLEAN, columns=list("abcd"))
    assert read(CLEAN, columns=list("abcd"), header=1).frame.b.tolist() == ROWS["income"]


def test_a_file_of_words_keeps_its_header(read):
    frame = read("sex,approved\nf,approved\nm,declined\n").frame
    assert frame.to_dict("list") == {"sex": ["f", "m"], "approved": ["approved", "declined"]}


def test_unnamed_columns_are_numbered(read):
    assert list(read(",a,,b\n0,x,p,1\n1,y,q,2\n2,x,p,3\n").frame) == [
        "column_1",
        "a",
        "column_3",
        "b",
    ]


def test_duplicate_headers_are_one_column_only_if_they_agree(read):
    assert list(read("a,b,a\n1,2,1\n3,4,3\n", label="a").frame) == ["a", "b"]
    differing = "a,b,a\n1,2,1\n3,4,0\n"
    assert read(differing).frame["a (copy 2)"].tolist() == [1, 0]
    with pytest.raises(AuditError, match="several columns are called 'a'"):
        read(differing, label="a")


def test_columns_that_differ_only_in_case_stay_apart(read):
    assert read("Age,AGE\n1,2\n", wanted=["age"]).frame.to_dict("list") == {"Age": [1], "AGE": [2]}


def workbook(**sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return book


def saved(book):
    book.save(content := BytesIO())
    return content.getvalue()


def test_workbook_cells_keep_their_meaning(read):
    book = workbook(
        loans=[
            ["Loan book"],
            [],
            ["zip", "rate", "typed", "day", "ok"],
            [2134, 1.234, "1,5", date(2024, 1, 31), True],
            [10001, 2.125, "2,5", None, False],
        ]
    )
    book["loans"]["A4"].number_format = "00000"
    frame = read(saved(book), "data.xlsx").frame
    assert frame.drop(columns="day").to_dict("list") == {
        "zip": ["02134", "10001"],
        "rate": [1.234, 2.125],
        "typed": [1.5, 2.5],
        "ok": [True, False],
    }
    assert frame.day.fillna("gap").tolist() == ["2024-01-31", "gap"]
    assert read(saved(book), "data.xlsx", decimal="comma").frame.rate.tolist() == [1.234, 2.125]


def test_a_workbook_with_two_tables_must_name_one(read):
    content = saved(workbook(old=[["a", "b"], [1, 2]], new=[["a", "b"], [3, 4]]))
    with pytest.raises(AuditError, match=r"'old', 'new'.*data\.sheet"):
        read(content, "data.xlsx")
    assert read(content, "data.xlsx", sheet="New").frame.a.tolist() == [3]


def test_a_page_of_notes_is_not_a_second_table(read):
    content = saved(workbook(notes=[["a", "is this"], ["b", "is that"]], rows=[["a", "b"], [3, 4]]))
    assert read(content, "data.xlsx", wanted=["a", "b"]).frame.a.tolist() == [3]


def test_cells_stored_without_their_value_are_named(read):
    with pytest.raises(AuditError, match="formulas without their results"):
        read(saved(workbook(rows=[["a", "b"], [3, "=A2*2"]])), "data.xlsx")
    book = workbook(rows=[["a", "b"], [3, "x"], [4, "x"]])
    book["rows"].merge_cells("B2:B3")
    assert "merged cells" in read(saved(book), "data.xlsx").notes[1]


def test_parquet_keeps_its_types(read):
    stored = pd.DataFrame(
        {
            "code": ["10", "20", None],
            "kind": pd.Categorical(["x", "y", "x"]),
            "priors": [1, -9, 3],
            "amount": [Decimal("1.50"), Decimal("2.25"), None],
        },
        index=pd.Index(["a", "b", "c"], name="id"),
    )
    frame = read(stored.to_parquet(), "data.parquet", missing={"priors": -9}).frame
    assert frame.astype(object).fillna("gap").to_dict("list") == {
        "code": ["10", "20", "gap"],
        "kind": ["x", "y", "x"],
        "priors": [1, "gap", 3],
        "amount": [1.5, 2.25, "gap"],
        "id": ["a", "b", "c"],
    }
