import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sdpimage import read_manifest

CLEAN = """file,group,label,sample_rate,order,wear,start,end,material
cuts/a.npz,1.1,None,10,1,0.05,0.2,0.7,steel
cuts/b.npz,1.10,worn,10,2,,,,steel
"""


@pytest.fixture
def read(tmp_path):
    (tmp_path / "cuts").mkdir()
    for name in "ab":
        np.savez(tmp_path / "cuts" / name, Fy=np.arange(10.0), Fx=-np.arange(10.0))

    def read(text, **options):
        (tmp_path / "manifest.csv").write_bytes(text.encode())
        return read_manifest(tmp_path / "manifest.csv", **options)

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("file,group", "File,GROUP").replace(",", " , "),
        CLEAN.replace("\n", ",\n") + "\n,,,\n",
        CLEAN.replace("/", "\\"),
        CLEAN.replace("group", "Tool").replace("sample_rate", "Sample Rate"),
        CLEAN.replace("rate,order,wear,start", "rate [Hz],order,Wear (mm),Start(s)"),
        "Wear trial; March\n\n" + CLEAN.replace(",", "\t"),
        "sep=;\n" + CLEAN.replace(",", ";").replace(";0.", ";0,"),
    ],
)
def test_a_manifest_as_people_save_it(read, text):
    data = read(text)
    first, second = data.recordings
    assert data.y.tolist() == ["None", "worn"]
    assert data.groups.tolist() == ["1.1", "1.10"]
    assert_array_equal(data.wear, [0.05, np.nan])
    assert first.signal.tolist() == [[2, 3, 4, 5, 6], [-2, -3, -4, -5, -6]]
    assert (first.channels, first.sample_rate) == (("Fy", "Fx"), 10)
    assert (second.n_times, second.tool, second.order) == (10, "1.10", 2)


def test_a_folder_stands_for_its_manifest(read, tmp_path):
    read("file,group,label\ncuts/a.npz,t,new")
    assert read_manifest(str(tmp_path)).recordings[0].name == "cuts/a.npz"
    pd.read_csv(tmp_path / "manifest.csv").to_excel(tmp_path / "manifest.xlsx")
    (tmp_path / "manifest.csv").unlink()
    assert read_manifest(tmp_path).y.tolist() == ["new"]


def test_every_faulty_row_is_listed(read, tmp_path):
    np.savez(tmp_path / "pickled", x=np.array([{}], dtype=object))
    np.savez(tmp_path / "ragged", x=np.zeros(3), y=np.zeros(4))
    np.savez(tmp_path / "gap", x=[0, np.nan])
    (tmp_path / "cut.npz").write_bytes((tmp_path / "gap.npz").read_bytes()[:100])
    faults = {
        "gone.npz,t,new,,": "There is no file",
        "pickled.npz,t,new,,": "allow_pickle=False",
        "cut.npz,t,new,,": "not a zip file",
        "ragged.npz,t,new,,": "x has 3 samples, y has 4",
        "gap.npz,t,new,,": "channel 'x' contains NaN",
        "cuts/a.npz,,,,": "no group is given; no label is given",
        'cuts/a.npz,t,new,"12,000",': "sample_rate must be empty or a number",
        "cuts/a.npz,t,new,,1": "need a sample_rate",
        "cuts/a.npz,t,new,10,3": "within the recording's 1 s",
        "cuts/../cuts/a.npz,other,new,,": "same file in group 't'",
    }
    with pytest.raises(ValueError, match="faulty rows") as caught:
        read("\n".join(["file,group,label,sample_rate,end", "", *faults]))
    lines = str(caught.value).splitlines()[1:]
    for number, (line, cause) in enumerate(zip(lines, faults.values(), strict=True), 3):
        assert f"row {number} " in line
        assert cause in line


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no row names a column 'file'"),
        ("file,group,label\n", "no rows"),
        ("file,label\na,b", "needs a column 'group' or 'tool'"),
        (CLEAN.replace("0.05", "0,05"), "row 2 .*more cells than the 9 names"),
        ("file,tool,VB\na,b,0.1", "needs a column 'label' or 'wear'.*--column"),
        ("file,tool,wear\na,b,0.1\nc,d,0.4", "wear from 0.1 to 0.4 .*--thresholds"),
        (CLEAN.replace("rate", "rate (kHz)"), r"\(kHz\)' must be in Hz"),
        (CLEAN.replace("start", "start [ms]"), r"\[ms\]' must be in s"),
        (CLEAN.replace("material", "Label"), "two columns named 'label'"),
    ],
)
def test_a_bad_table(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("name", "n_recordings", "n_groups"),
    [
        ("nasa_milling", 144, 15),
        ("nuaa_milling", 161, 9),
        ("limestone_picks", 160, 3),
        ("cwru_bearings", 52, 3),
    ],
)
def test_real_sets(real_data, name, n_recordings, n_groups):
    data = read_manifest(real_data / name)
    assert (len(data.recordings), len(set(data.groups))) == (n_recordings, n_groups)


def test_a_workbook_with_mapped_columns(read, tmp_path):
    rows = [
        ["Trial 7", "", ""],
        ["Datei", "Werkzeug", "VB (mm)"],
        ["cuts/a.npz", "1.10", 0.25],
    ]
    pd.DataFrame(rows).to_excel(tmp_path / "wear.xlsx", header=False, index=False)
    columns = {"file": "datei", "tool": "Werkzeug", "wear": "VB (mm)"}
    data = read_manifest(
        tmp_path / "wear.xlsx", columns=columns, thresholds=[0.1, 0.25]
    )
    assert (data.groups.tolist(), data.wear.tolist(), data.y.tolist()) == (
        ["1.10"],
        [0.25],
        [2],
    )
    with pytest.raises(ValueError, match="thresholds are needed"):
        read_manifest(tmp_path / "wear.xlsx", columns=columns)


GAPS = """file,tool,order,wear,label
cuts/a.npz,A,4,0.4,
cuts/a.npz,A,1,0.1,
cuts/a.npz,A,3,,
cuts/a.npz,A,5,,worn
cuts/b.npz,B,1,,new
cuts/b.npz,B,2,0.1,
"""


def test_wear_is_interpolated_within_a_tool_and_never_extrapolated(read):
    options = {"thresholds": [0.25], "names": ["new", "worn"]}
    data = read(GAPS, interpolate=True, **options)
    assert_allclose(data.wear, [0.4, 0.1, 0.3, np.nan, np.nan, 0.1])
    assert data.y.tolist() == ["worn", "new", "worn", "worn", "new", "new"]
    with pytest.raises(ValueError, match=r"rows:\n  row 4 [^\n]*no label[^\n]*$"):
        read(GAPS, **options)


def test_a_pattern_names_channels_whose_names_differ(read, tmp_path):
    for number in (56, 57):
        np.savez(
            tmp_path / f"{number}", **{f"X0{number}_DE": [1.0, 3, 2], "other": [0, 1]}
        )
    data = read("file,tool,label\n56.npz,A,a\n57.npz,B,b", channels="*_de")
    assert [recording.channels for recording in data.recordings] == [("*_de",)] * 2


def test_idle_stretches_are_trimmed_where_no_start_is_given(read, tmp_path, rng):
    level = np.repeat([0.05, 1, 0.05], [1000, 6000, 3000])
    level[200] = 50  # A knock.
    np.savez(tmp_path / "cut", F=7 + level * rng.normal(size=10_000), fs=1000)
    np.savez(tmp_path / "steady", F=rng.normal(size=10_000))
    text = "file,tool,label,start\ncut.npz,A,a,\ncut.npz,A,a,0.5\nsteady.npz,A,a,"
    assert [r.n_times for r in read(text, trim=True).recordings] == [6000, 9500, 10_000]
