import openpyxl
import pytest

from sdpimage.datasets import find_column, read_rows

HEADER = ["file", "tool", "wear"]


@pytest.fixture
def read(tmp_path):
    def read(text, columns=None, *, saved_as="utf-8", **options):
        (tmp_path / "manifest.csv").write_bytes(text.encode(saved_as))
        return read_rows(tmp_path / "manifest.csv", columns or {}, **options)

    return read


@pytest.fixture
def read_book(tmp_path):
    def read_book(change=None, **sheets):
        book = openpyxl.Workbook()
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        if change:
            change(book)
        book.save(tmp_path / "manifest.xlsx")
        return read_rows(tmp_path / "manifest.xlsx", {})

    return read_book


def test_every_visible_manifest_sheet_is_read_and_no_other(read_book):
    rows = read_book(
        lambda book: setattr(book["old"], "sheet_state", "hidden"),
        old=[HEADER, ["x.csv", "T0", 0.5]],
        notes=[["file", "where the cut is"], ["tool", "its name"]],
        A=[HEADER, ["a.csv", 1, 0.25]],
        B=[["Second week"], HEADER[::-1], [0.5, "1.10", "b.csv"]],
    )
    assert [(r.place, r.file, r.tool, r.numbers) for r in rows] == [
        ("sheet 'A', row 2", "a.csv", "1", {"wear": 0.25}),
        ("sheet 'B', row 3", "b.csv", "1.10", {"wear": 0.5}),
    ]


def test_an_error_cell_is_a_fault(read_book):
    first, second = read_book(A=[HEADER, ["a", "T1", "#REF!"], ["b", "#N/A", 0.1]])
    assert "wear must be empty or a number" in first.faults[0]
    assert "'#REF!'" in first.faults[0]
    assert second.faults == ["tool holds the error #N/A"]


@pytest.mark.parametrize(
    "total", [["Total", None, 700], [None, "Mean", 233], [None, None, 700]]
)
def test_a_units_row_merged_tools_and_a_total(read_book, total):
    def merge(book):
        book["A"].merge_cells("A1:A2")
        book["A"].merge_cells("B3:B4")

    cuts = [["a", "T1", 100], ["b", None, 200], ["c", None, 400]]
    rows = read_book(merge, A=[HEADER, [None, None, "µm"], *cuts, total])
    assert [(r.number, r.tool, r.wear_unit, r.faults) for r in rows] == [
        (3, "T1", "µm", []),
        (4, "T1", "µm", []),
        (5, "", "µm", []),
    ]


@pytest.mark.parametrize("row", ["a,A1,", "s,A,0.1", "g.npz,V,", ",T1,0.1"])
def test_a_cut_is_no_units_row_and_no_total(read, row):
    assert len(read(f"file,tool,wear\n{row}")) == 1


@pytest.mark.parametrize(
    ("names", "wear"),
    [
        ("wear_1,wear_2", None),
        ("Wear flute 1 (mm),Wear flute 2 (mm)", None),
        ("VB1,VB2", "VB"),
        ("VB left,VB right", "vb *"),
        ("left,right", ["left", "right"]),
    ],
)
def test_the_most_worn_flute_counts(read, names, wear):
    text = f"file,{names}\na,0.1,0.3\nb,0.2,\nc,,\nd,-1,0.5"
    rows = read(text, wear and {"wear": wear})
    assert [row.numbers.get("wear") for row in rows] == [0.3, 0.2, None, -1]
    assert rows[0].others == {}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("file,wear 1 [mm],wear 2 [µm]\na,1,2", "use one unit"),
        ("file,start\n,ms\na,1", "must be in s, not ms"),
        ("file,wear,Wear\na,1,2", "two columns named 'wear'"),
    ],
)
def test_unclear_columns_are_refused(read, text, cause):
    with pytest.raises(ValueError, match=cause):
        read(text)


@pytest.mark.parametrize(("encoding", "tool"), [("gbk", "刀具一"), ("cp1251", "Фреза")])
def test_a_stated_encoding(read, encoding, tool):
    [row] = read(f"file,tool\na.csv,{tool}", saved_as=encoding, encoding=encoding)
    assert row.tool == tool


def test_other_columns_of_a_table_without_files(read):
    text = "Tool;Order;Load (%);Stock;Lot\n1.10;1;40,5;steel;7\n1.1;2;n/a;;7b\n"
    first, second = read(text, key="tool")
    assert (first.file, first.tool, first.numbers) == ("", "1.10", {"order": 1})
    assert first.others == {"Load (%)": 40.5, "Stock": "steel", "Lot": "7"}
    assert second.others == {"Lot": "7b"}
    assert find_column(list(first.others), "load") == "Load (%)"
    assert find_column(list(first.others), "feed") is None
