import numpy as np
import pytest
from numpy.testing import assert_array_equal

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

    def read(text):
        (tmp_path / "manifest.csv").write_bytes(text.encode())
        return read_manifest(tmp_path / "manifest.csv")

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("file,group", "File,GROUP").replace(",", " , "),
        CLEAN.replace("\n", ",\n") + "\n,,,\n",
        CLEAN.replace("/", "\\"),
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


def test_every_faulty_row_is_listed(read, tmp_path):
    np.savez(tmp_path / "pickled", x=np.array([{}], dtype=object))
    np.savez(tmp_path / "ragged", x=np.zeros(3), y=np.zeros(4))
    np.savez(tmp_path / "gap", x=[0, np.nan])
    (tmp_path / "cut.npz").write_bytes((tmp_path / "gap.npz").read_bytes()[:100])
    faults = {
        "gone.npz,t,new,,": "there is no file",
        "pickled.npz,t,new,,": "not a whole .npz file of numbers",
        "cut.npz,t,new,,": "not a whole .npz file of numbers",
        "ragged.npz,t,new,,": "all of one length",
        "gap.npz,t,new,,": "channel 'x' contains NaN",
        "cuts/a.npz,,,,": "no group and no label",
        'cuts/a.npz,t,new,"1,5",': "sample_rate must be empty or a number",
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
        ("", "comma-separated UTF-8 table"),
        ("file,group,label\n", "no rows"),
        ("file,label\na,b", r"lacks the columns \['group'\]"),
        (CLEAN.replace(",", ";"), "separated by commas"),
        (CLEAN.replace("0.05", "0,05"), "line 2"),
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
