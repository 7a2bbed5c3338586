import pickle
import tracemalloc
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

import sdpimage.datasets._listing
from sdpimage import (
    RecordingClassifier,
    SignalFeatures,
    check_recordings,
    evaluate,
    read_manifest,
)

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
    with pytest.raises(ValueError, match=r"both manifest\.csv and manifest\.xlsx"):
        read_manifest(tmp_path)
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
        ("file,tool,VB\na,b,0.1", "needs a column 'label' or 'wear'.*columns="),
        ("file,tool,wear\na,b,0.1\nc,d,0.4", "wear from 0.1 to 0.4 .*thresholds="),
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
    assert data.measured.tolist() == [True, True, False, False, False, True]
    sparse = read(GAPS, **options)
    assert sparse.y.tolist() == ["worn", "new", "", "worn", "new", "new"]
    assert sparse.counts == {"new": 3, "worn": 2}
    assert "unlabelled: 1" in repr(sparse)
    with pytest.raises(ValueError, match=r"row 4 [^\n]*no label"):
        read(GAPS)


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


def test_a_group_holds_tools_and_does_not_replace_them(read):
    data = read("file,tool,group,label\ncuts/a.npz,A,lot,x\ncuts/b.npz,B,lot,y")
    assert [(r.tool, r.group) for r in data.recordings] == [("A", "lot"), ("B", "lot")]
    assert data.groups.tolist() == ["lot", "lot"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["W1,,1,x", "w 1,,2,y"], "tools 'W1' and 'w 1' differ only"),
        (["A,Lot,1,x", "B,lot,2,y"], "groups 'Lot' and 'lot' differ only"),
        (["A,,1,Worn", "B,,2,worn"], "labels 'Worn' and 'worn' differ only"),
        (["A,g,1,x", "A,h,2,y"], "row 2 puts the same tool in group 'g'"),
        (["A,,1,x", "A,,1,y"], "row 2 is also cut 1 of tool 'A'"),
    ],
)
def test_what_would_flatter_a_score_is_refused(read, rows, message):
    lines = [f"cuts/{name}.npz,{row}" for name, row in zip("ab", rows, strict=True)]
    with pytest.raises(ValueError, match=message):
        read("\n".join(["file,tool,group,order,label", *lines]))


def test_wear_in_another_unit_than_the_thresholds_is_refused(read):
    text = "file,tool,wear\ncuts/a.npz,A,0\ncuts/b.npz,B,450"
    states = {"thresholds": [0.2, 0.45], "names": ["fresh", "used", "worn"]}
    with pytest.raises(ValueError, match=r"1 fresh, 0 used, 1 worn\. Are they in"):
        read(text, **states)
    assert read(text.replace("B", "A"), **states).counts["used"] == 0


def test_the_order_of_the_classes_and_the_thresholds_come_from_the_wear(read):
    data = read("file,tool,label,wear\ncuts/a.npz,A,dull,0.5\ncuts/b.npz,B,sharp,0.1")
    assert (data.classes, data.thresholds) == (["sharp", "dull"], [0.5])
    data = read("file,tool,label\ncuts/a.npz,A,sharp\ncuts/b.npz,B,dull")
    assert (data.is_ordered, data.thresholds) == (False, None)


def test_settings_are_taken_only_when_asked_for(read):
    text = "file,tool,label,Feed (mm),material,serial\n" + "\n".join(
        f"cuts/{f}.npz,{f},{label},{feed},{material},{f}{label}"
        for f, feed, material in [("a", 0.5, "steel"), ("b", 0.25, "iron")]
        for label in "xy"
    )
    data = read(text)
    assert data.recordings[0].settings is None
    assert data.likely_settings == ["Feed (mm)", "material"]
    unlabelled = read(text.replace("label", "note"), require_labels=False)
    assert "material" in unlabelled.likely_settings
    data = read(text, settings=["feed", "material"])
    assert data.recordings[2].settings == {"feed": 0.25, "material": "iron"}
    assert data.likely_settings == []
    with pytest.raises(ValueError, match=r"no columns \['speed'\]"):
        read(text, settings=["speed"])
    with pytest.raises(ValueError, match=r"row 2 .*no material is given"):
        read(text.replace("steel", "", 1), settings=["material"])


def test_a_rate_that_contradicts_the_file_is_used_and_listed(read, tmp_path, rng):
    np.savez(tmp_path / "cut", F=rng.normal(size=100), fs=1000)
    data = read("file,tool,label,sample_rate\ncut.npz,A,a,2000")
    assert data.recordings[0].sample_rate == 2000
    [detail] = check_recordings(data.recordings)["detail"]
    assert detail == "the manifest says 2000 Hz, and the file 1000 Hz"
    data = read("file,tool,label\ncut.npz,A,a", sample_rate=2000)
    assert data.recordings[0].sample_rate == 1000


@pytest.fixture
def long_cuts(tmp_path, rng):
    for index in range(8):
        np.save(tmp_path / f"{index}", (1 + index % 2) * rng.normal(size=(2, 150_000)))
    rows = [f"{index}.npy,T{index // 2},{index % 2}" for index in range(8)]
    (tmp_path / "manifest.csv").write_text("\n".join(["file,tool,label", *rows]))
    return tmp_path


def test_signals_are_not_held_and_are_read_twice_for_all_folds(long_cuts, monkeypatch):
    reads, module = Counter(), sdpimage.datasets._listing
    read_recording = module.read_recording

    def counted(file, **options):
        reads[file.name] += 1
        return read_recording(file, **options)

    monkeypatch.setattr(module, "read_recording", counted)
    read_manifest(long_cuts)  # Whatever is imported on the way is then not counted.
    reads.clear()
    tracemalloc.start()
    data = read_manifest(long_cuts)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 2 * 150_000 * 8
    steps = make_pipeline(SignalFeatures(), GaussianNB())
    model = RecordingClassifier(steps, max_windows="auto")
    check_recordings(data.recordings)
    lazy = evaluate(model, data.recordings, data.y).predictions
    assert set(reads.values()) == {2}
    copies = [r.load() for r in pickle.loads(pickle.dumps(data.recordings))]
    pd.testing.assert_frame_equal(lazy, evaluate(model, copies, data.y).predictions)


def test_a_file_that_changed_is_refused_unless_it_was_loaded(long_cuts):
    lazy, loaded = read_manifest(long_cuts), read_manifest(long_cuts).load()
    np.save(long_cuts / "0", np.ones((2, 9)))
    assert loaded.recordings[0].signal.shape == (2, 150_000)
    with pytest.raises(ValueError, match="has changed since"):
        lazy.recordings[0].load()


def test_a_data_set_is_shown_in_a_few_lines(read):
    data = read("file,tool,label\ncuts/a.npz,A,<b>\ncuts/b.npz,B,y")
    assert repr(data).splitlines()[1:3] == [
        "  recordings: 2 in 2 groups",
        "  channels: Fy, Fx",
    ]
    assert "&lt;b&gt; (1)" in data._repr_html_()
