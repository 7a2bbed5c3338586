import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sdpimage import make_manifest, read_cut_log, read_manifest
from sdpimage.shop import read_data

from .folders import PATTERN, write

NAMES = [f"T{t:02d}/T{t:02d}_cut{c}.csv" for t in (3, 10) for c in (9, 10, 11)]


def join(folder, sheet, names=NAMES, pattern=PATTERN, **options):
    for name in names:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).touch()
    (folder / "wear.csv").write_text(sheet, "utf-8")
    options = {"wear": folder / "wear.csv", "out": folder / "manifest.csv"} | options
    return make_manifest(folder, pattern, **options)


def test_files_are_joined_to_their_rows_and_leftovers_are_listed(tmp_path):
    sheet = (
        "Wear log\nTool;Cut;VB (µm);feed;note\n"
        "t3;9;10,5;0,2;\nT 3;11;300;0,2;chipped\nT3;12;310;0,2;\nT7;1;5;0,1;"
    )
    others = ["T03/T04_cut1.csv", "notes.txt", "~$wear.xlsx", ".git/T03_cut1.csv"]
    joined = join(tmp_path, sheet, NAMES + others)
    table = joined.table
    assert table["file"].tolist() == NAMES
    assert table["order"].tolist() == [9, 10, 11] * 2
    assert_array_equal(table["wear (µm)"][:4], [10.5, np.nan, 300, np.nan])
    assert_array_equal(table["feed"][:4], [0.2, 0.2, 0.2, np.nan])
    assert table["note"].dropna().to_dict() == {2: "chipped"}
    assert joined.unmatched_files == ["notes.txt", "T03/T04_cut1.csv"]
    assert joined.unmatched_rows == ["row 5 (T3, cut 12)", "row 6 (T7, cut 1)"]
    assert joined.unmeasured_tools == ["T10"]


def test_a_row_without_a_cut_is_about_its_tool_and_a_changed_job_is_not_spread(
    tmp_path,
):
    sheet = "tool,cut,wear,feed\nT03,9,1,0.2\nT03,11,2,0.3\nT10,,,0.4"
    assert_array_equal(
        join(tmp_path, sheet).table["feed"], [0.2, np.nan, 0.3, *[0.4] * 3]
    )


def test_a_sheet_may_still_be_empty_or_have_full_width_brackets(tmp_path):
    assert join(tmp_path, "tool,cut,wear\n").unmeasured_tools == ["T03", "T10"]
    table = join(tmp_path, "tool,cut,VB \uff08mm\uff09\nT3,9,0.1").table
    assert table["wear (mm)"][0] == 0.1


def test_other_fields_and_wildcards(tmp_path):
    names = ["a/worn-F0.25-A_x.CSV", "-b/new-F0.5-B_y.csv"]
    pattern = r"**\{label}-F{feed}-{tool}_*.csv"
    table = join(tmp_path, "", names, pattern, wear=None).table
    assert table.drop(columns="joined_from").to_numpy().tolist() == [
        [names[0], "A", "worn", 0.25],
        [f"./{names[1]}", "B", "new", 0.5],
    ]


@pytest.mark.parametrize(
    ("sheet", "options", "message"),
    [
        ("tool,cut,wear\nT03,9,1\nT3,9,2", {}, "row 3: row 2 is about the same cut"),
        ("tool,cut,wear\nT03,9,#REF!", {}, "row 2: wear must be empty or a number"),
        ("tool,cut,wear\nT03,9,1\nT03,,2", {}, "not the number of the cut"),
        ("tool,piece,wear\nT03,9,1", {}, "needs a column 'cut' or 'order'"),
        ("", {"pattern": "{order}.csv"}, "needs {tool}"),
        ("", {"pattern": "{tool.csv"}, "cannot have { there"),
        ("", {"pattern": "{tool}.txt"}, "matches {tool}.txt; it holds T03/T03_cut9"),
        ("tool,cut\nA,1", {"names": ["A/A_cut1.csv", "A/A_cut01.csv"]}, "both cut 1"),
        (
            "tool,cut\nA,1",
            {"names": ["A1/A1_cut1.csv", "A01/A01_cut2.csv"]},
            "look alike",
        ),
    ],
)
def test_a_doubtful_join_is_refused(tmp_path, sheet, options, message):
    with pytest.raises(ValueError, match=message):
        join(tmp_path, sheet, **options)
    assert not (tmp_path / "manifest.csv").exists()


def test_a_sheet_whose_wear_is_not_found_is_pointed_out(tmp_path):
    sheet = "tool,cut,abrasion\nT03,9,1"
    with pytest.warns(UserWarning, match=r"holds no wear.*'abrasion'"):
        join(tmp_path, sheet)
    assert join(tmp_path, sheet, columns={"wear": "abrasion"}).n_measured == 1


def test_only_a_joined_manifest_is_replaced(tmp_path):
    sheet = "tool,cut,wear\nT03,9,1"
    (tmp_path / "manifest.csv").write_text("file,tool,order\na,b,1", "utf-8-sig")
    with pytest.raises(FileExistsError, match="not an earlier joined manifest"):
        join(tmp_path, sheet)
    join(tmp_path, sheet, force=True)
    assert join(tmp_path, sheet).unmatched_files == []
    with pytest.raises(ValueError, match="one of the inputs"):
        join(tmp_path, sheet, out=tmp_path / NAMES[0], force=True)


@pytest.mark.parametrize(
    ("pattern", "orders", "wear"),
    [
        ("{tool}_{order}.csv", [2, 2.5], [np.nan, 0.3]),
        ("{tool}_*.csv", [1, 2], [np.nan, 0.3]),
    ],
)
def test_split_gives_a_row_for_each_pass(tmp_path, rng, pattern, orders, wear):
    levels = np.repeat([0.02, 1, 0.02, 2, 0.02], 2000)
    write(tmp_path / "cuts/A_2.csv", rng.normal(size=(3, 10_000)) * levels)
    (tmp_path / "wear.csv").write_text("tool,cut,wear\nA,2,0.3")
    (out := tmp_path / "elsewhere").mkdir()
    options = {"wear": tmp_path / "wear.csv", "out": out / "manifest.csv"}
    make_manifest(tmp_path / "cuts", pattern, split=True, **options)
    data = read_manifest(out, require_labels=False)
    assert [cut.order for cut in data.recordings] == orders
    assert_array_equal(data.wear, wear)
    assert_allclose([cut.signal.std() for cut in data.recordings], [1, 2], rtol=0.05)


def test_a_table_without_files_is_a_log_of_cuts(tmp_path):
    file = tmp_path / "log.csv"
    file.write_text("Tool;Order;Wear;load;job;note\nA;1;0,1;3,5;x;\nA;2;;4;y;noisy")
    log = read_data(file, settings=["job"], thresholds=[0.2])
    assert log.table.drop(columns=["group", "name"]).to_dict("list") == {
        "tool": ["A", "A"],
        "order": [1, 2],
        "job": ["x", "y"],
        "load": [3.5, 4],
    }
    assert log.groups.tolist() == ["A", "A"]
    assert log.counts == {0: 1, 1: 0}
    with pytest.raises(ValueError, match="no column of numbers like 'F\\*'"):
        read_cut_log(file, channels=["F*"])
    file.write_text("recording,tool,order,feed\nlog.csv,A,1,0.2")
    with pytest.raises(ValueError, match="no row names a column 'file'"):
        read_data(file)
