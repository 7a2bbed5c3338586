import json
import sys
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import savemat

from sdpimage import read_recording
from sdpimage.datasets import _columns

LAB_FILES = Path(__file__).parent / "lab_files"
INSTRUMENT_FILES = Path(__file__).parent / "instrument_files"
EXPECTED = {
    folder / name: expected
    for folder in (LAB_FILES, INSTRUMENT_FILES)
    for name, expected in json.loads((folder / "expected.json").read_text()).items()
}
CAUSES = {
    "16_comma": "3 names but 6 fields a row: the comma seems to be both",
    "17_text": "line 19, channel Fz: 'OVERLOAD' is not a number",
    "18_cut": "line 33 has 2 of 3 fields",
    "19_channels": r"Fy is empty from line 26 \(8 of 32 rows\); Fz is",
    "20_two": r": a second table starts at line 19; [^;]*$",
    "24_two": "Fy has 32 samples at 2000 Hz, Fz has 16 samples at 1000 Hz",
    "09_property": "torque has 40 samples at 500 Hz, speed has 8 samples at 100 Hz",
    "13_vendor": "binary format .* export it as text(?!.*encoding)",
    "16_table": "'cut' is a MATLAB table",
    "19_different": "Fy starts 3 s after Fx",
    "27_error": "row 7, channel Fx: '#DIV/0!' is not a number",
}
SIGNAL = np.array([[1.5, 2.25, -0.5, 4, 1], [-30, 0.125, 7, 8.5, 2]])
# Five samples are too few to be sure of a clock without a name.
pytestmark = pytest.mark.filterwarnings("ignore:The columns ..column 1")


def rows(pattern):
    return "".join(
        pattern.format(*pair, i=i, t=i / 100) + "\n" for i, pair in enumerate(SIGNAL.T)
    )


@pytest.mark.filterwarnings("ignore:Complex objects")
@pytest.mark.parametrize("path", EXPECTED, ids=lambda path: path.name)
def test_files_from_labs_and_instruments(path):
    expected = EXPECTED[path]
    if expected["outcome"] == "must refuse":
        cause = CAUSES["_".join(path.stem.split("_")[:2])]
        with pytest.raises(ValueError, match=f"{path.name}.*{cause}"):
            read_recording(path)
        return
    recording = read_recording(path, **expected.get("options", {}))
    assert list(recording.signal.T.shape) == expected["shape"]
    assert (recording.channels and list(recording.channels)) == expected["channels"]
    assert recording.sample_rate == expected.get(
        "sample_rate_hz", expected.get("sample_rate")
    )
    if "units" in expected:
        assert list(recording.units) == expected["units"]
    assert_allclose(
        recording.signal.T[[0, -1]], [expected["first_row"], expected["last_row"]]
    )


@pytest.mark.parametrize(
    ("text", "rate"),
    [
        ("a,b\r" + rows("{},{}").replace("\n", "\r"), None),
        ("a, b\n" + rows("{}, {}"), None),
        ('"a","b"\n' + rows('"{}","{}"').replace(".", ","), None),
        ("a|b\n" + rows("{:e}|{:E}"), None),
        ("# a b\n" + rows("{} {}"), None),
        ("  a  b\n" + rows("  {}  {} ").replace(".", ","), None),
        ("Test 7,,\n,,\na,b,\n" + rows("{},{},") + "Samples:,5\nend", None),
        (",a,b\n" + rows("{i},{},{}"), None),
        ("Sample,a,b\n" + rows("{i},{},{}"), None),
        ("tool,a,b,note\n" + rows("T1,{},{},ok"), None),
        ("Sample rate (kHz):;0.1\na;b\n[N];[g]\n" + rows("{};{}"), 100),
        ("Messzeit [ms],a,b\n" + rows("{i}0,{},{}"), 100),
        ("Sample rate: 12.000 Hz\na;b\n" + rows("{};{}"), None),
        ("a,TIME,b\n" + rows("{},{t},{}"), 100),
        ("Time [ms],a,b\n" + rows("{i}0,{},{}"), 100),
        ("t,a,b\nms,N,N\n" + rows("{i}0,{},{}"), 100),
        ("Time,a,b\n" + rows("{i},{},{}"), None),
        ("Datum;Uhr;a;b\n" + rows("02.03.2026;23:59:59,0{i};{};{}"), 100),
    ],
)
def test_other_ordinary_ways_to_save_a_signal(read, text, rate):
    recording = read(text)
    assert_array_equal(recording.signal, SIGNAL)
    assert (recording.channels, recording.sample_rate) == (("a", "b"), rate)


def test_a_saved_arrays_column_numbers_are_no_samples(read):
    assert_array_equal(read(pd.DataFrame(SIGNAL.T).to_csv(index=False)).signal, SIGNAL)
    assert_array_equal(read(pd.DataFrame(SIGNAL.T).to_csv()).signal, SIGNAL)


def test_one_column_and_a_torque_called_t(read):
    assert_array_equal(read("T\n" + rows("{}")).signal, SIGNAL[:1])
    assert_array_equal(read(rows("{}").replace(".", ","), sep=";").signal, SIGNAL[:1])


@pytest.mark.parametrize(("sep", "mark"), [(",", "."), (";", ","), ("\t", ",")])
def test_decimals_after_thirty_thousand_integers(read, sep, mark):
    text = f"a{sep}b\n" + f"0{sep}0\n" * 30_000 + f"0{mark}25{sep}1\n"
    assert read(text).signal[:, -1].tolist() == [0.25, 1]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no row of numbers"),
        ("a,b\nNaN,NaN\n" + rows("{},{}"), "line 2, channel a: 'NaN'"),
        ("a,b\n" + rows("{},{}") + "OVER,OVER\n", "line 7, channel a: 'OVER'"),
        (rows("{},{}") + "a,b,c\n" + rows("{},{},{i}") * 2, "second table starts"),
        ("a;b\n251;1\n2.058;2\n980;3\n", "thousands separator"),
        ("a,b\n" + rows("{},({})"), r"'\(-30.0\)' is not a number"),
        ("a,b\n" + rows("{},"), "b is empty from line 2"),
        ("a,b\nOVER,1.5\n" + rows("{},{}"), "line 2, channel a: 'OVER'"),
        ("a,b\n1.5\n" + rows("{},{}"), "line 2 has 1 of 2 fields"),
        (
            "a,b\n" + rows("{},{}") + "NaN,NaN\n" + rows("{},{}"),
            "line 7, channel a: 'NaN'",
        ),
        ("a,b\n" + rows("{},{}") + "NaN,NaN\n", "line 7, channel a: 'NaN'"),
        ("a,b\n" + rows("{},{}") + "1,inf\n", "line 7, channel b"),
        ("a,b\n" + rows("{},{}") + "1,2,3\n", "line 7 has more than 2 fields"),
        ("a,b\n" + rows("{},{}") * 20 + "1,2,3,4,5\n", "line 102"),
        ("a;b\n" + rows("{};{}") + "1,234;2\n", "is not a number"),
        ("a,b\n" + rows("{} N,{}"), "'1.5 N' is not a number"),
        (rows("{:.2f},{:.2f}").replace(".", ","), "delimiters or decimal marks"),
        ("T,a\n" + rows("8:00:0{i},{}") + "\n,1\n", "T is empty from line 8"),
        (
            "T,a\n" + rows("8:00:0{i},{}") + "8:0,1\n8:00:07,1",
            "line 7, channel T: '8:0'",
        ),
        ("Time,a\n" + rows("{t},{}") * 2, "time runs back at sample 5"),
        ("Fx;Fy\n1,5;2,5\n3,\0\0;4,5\n5,5;6,5", "line 3 holds a NUL"),
        ('Fx;Fy;Fz\n1,5"2,5;3,5' + "\n4,5;5,5;6,5" * 3, "first row is damaged"),
        pytest.param("1.5," * 20_000, "one sample in each row", id="one long row"),
    ],
)
def test_damaged_or_ambiguous_text_is_refused(read, text, cause):
    with pytest.raises(ValueError, match=cause):
        read(text)


@pytest.mark.parametrize(
    ("channels", "chosen"),
    [
        ("fz [N]", [2]),
        (["Fz [N]", "Fx"], [2, 0]),
        ("Fz", [2]),
        ("F?", [0, 1]),
        ([-1, 0], [2, 0]),
        (1, [1]),
    ],
)
def test_choosing_channels(read, channels, chosen):
    recording = read("Time,Fx,Fy,Fz [N]\n0.0,0,1,2\n0.5,0,1,2", channels)
    assert recording.signal[:, 0].tolist() == chosen


def test_a_repeated_name_is_numbered_and_can_be_chosen(read):
    assert read("F,F\n" + rows("{},{}")).channels == ("F", "F (2)")
    assert_array_equal(read("F,F\n" + rows("{},{}"), "F (2)").signal, SIGNAL[1:])


def test_a_fault_matters_only_in_a_chosen_channel():
    assert read_recording(LAB_FILES / "17_text_in_data.csv", ["Fx", "Fy"]).n_times == 32
    assert read_recording(LAB_FILES / "24_two_rates.tdms", "Fz").sample_rate == 1000
    with pytest.raises(ValueError, match=r"no channel 'Mz', only \['Fx', 'Fy', 'Fz'\]"):
        read_recording(LAB_FILES / "01_plain.csv", "Mz")


def test_stated_options_win(tmp_path):
    (tmp_path / "cut.txt").write_bytes("Сила:x\n1:2\n3:5".encode("cp1251"))
    options = {"sep": ":", "encoding": "cp1251", "sample_rate": 50}
    recording = read_recording(tmp_path / "cut.txt", **options)
    assert (recording.channels, recording.sample_rate) == (("Сила", "x"), 50)


def write_hdf5(path, **options):
    with h5py.File(path, "w", **options) as file:
        for name, row in zip("ab", SIGNAL, strict=True):
            file[name] = row[:, None]
            file[name].attrs["MATLAB_class"] = np.bytes_("double")
        file.attrs["sample_rate"] = 100


def write_mdf(path):
    from asammdf import MDF

    with MDF() as file:
        file.append(TIMED.set_index("time"))
        file.save(path)


def write_matlab_7_3(path):
    write_hdf5(path, userblock_size=512)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


NAMED = {"a": SIGNAL[0], "b": SIGNAL[1]}
TIMED = pd.DataFrame({"time": np.arange(5) / 100, **NAMED})
DATED = pd.DataFrame(
    NAMED, pd.date_range("2026-03-02", periods=5, freq="10ms", tz="UTC")
)


@pytest.mark.parametrize(
    ("name", "write", "is_named", "rate"),
    [
        ("x.npy", lambda path: np.save(path, SIGNAL), False, None),
        ("x.npy", lambda path: np.save(path, TIMED.to_numpy()), False, 100),
        ("x.npy", lambda path: np.save(path, TIMED.to_records(index=False)), True, 100),
        ("x.npz", lambda path: np.savez(path, **NAMED, fs=100, note="dry"), True, 100),
        (
            "x.MAT",
            lambda path: savemat(path, {"data": SIGNAL.T, "Fs": 100}),
            False,
            100,
        ),
        ("x.mat", write_matlab_7_3, True, None),
        ("x.h5", write_hdf5, True, 100),
        ("x.parquet", lambda path: TIMED.to_parquet(path), True, 100),
        ("x.parquet", lambda path: DATED.to_parquet(path), True, 100),
        ("x.csv.gz", lambda path: TIMED.to_csv(path, index=False), True, 100),
        ("x.mf4", write_mdf, True, 100),
        (
            "x.xlsx",
            lambda path: TIMED.to_excel(path, index=False, startrow=2),
            True,
            100,
        ),
    ],
)
def test_binary_formats(tmp_path, name, write, is_named, rate):
    path = tmp_path / name
    write(path)
    recording = read_recording(path)
    assert_array_equal(recording.signal, SIGNAL)
    assert recording.channels == (("a", "b") if is_named else None)
    assert recording.sample_rate == rate
    path.write_bytes(path.read_bytes()[: 400 if name == "x.mf4" else -20])
    with pytest.raises(ValueError, match=f"Cannot read .*{name}"):
        read_recording(path)


class Trap:
    def __reduce__(self):
        return pytest.fail, ("a pickle was run",)


@pytest.mark.parametrize(("name", "save"), [("x.npy", np.save), ("x.npz", np.savez)])
def test_nothing_is_unpickled(tmp_path, name, save):
    save(tmp_path / name, np.array([Trap()]))
    with pytest.raises(ValueError, match=r"(?i)object"):
        read_recording(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "save"), [("x.npz", np.savez_compressed), ("x.txt.gz", np.savetxt)]
)
def test_the_limit_holds_for_what_a_file_unpacks_to(tmp_path, monkeypatch, name, save):
    save(tmp_path / name, np.zeros(10_000))
    monkeypatch.setattr(_columns, "MAX_BYTES", 10_000)
    with pytest.raises(ValueError, match="past the limit"):
        read_recording(tmp_path / name)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "soundfile", None)
    with pytest.raises(ImportError, match=r"\[formats\]"):
        read_recording(LAB_FILES / "22_pcm24.wav")


@pytest.mark.parametrize(
    ("name", "channel", "unit"),
    [
        ("20_slash_in_channel_name.tdms", "Box2/ai5", None),
        ("20_slash_in_channel_name.tdms", "task/Box2/ai5", None),
        ("20_slash_in_channel_name.tdms", "ai5", None),
        ("23_units_row_any_unit.csv", "lbf", ("lbf",)),
        ("28_wrapped_header.xlsx", "Fx [N]", ("N",)),
        ("09_property_block_two_rates.csv", "torque", None),
        ("07_property_block.csv", -1, None),
    ],
)
def test_a_chosen_channel_has_its_samples_and_no_metadata(name, channel, unit):
    recording = read_recording(INSTRUMENT_FILES / name, channel)
    assert (recording.shape, recording.units) == ((1, 40), unit)
    assert recording.signal[0, [0, -1]].tolist() == [12.006, 7.71]
    assert recording.reading.channels == (channel,)


def test_a_name_never_finds_a_channel_in_another_unit(read):
    text = "Fx (kN),Acc (x),Acc (y)\n" + rows("{0},{1},{1}")
    assert read(text, "Fx").units == ("kN",)
    with pytest.raises(ValueError, match=r"no channel 'Fx \[N\]'"):
        read(text, "Fx [N]")
    with pytest.raises(ValueError, match="may be any of"):
        read(text, "Acc")


@pytest.mark.filterwarnings("ignore:Complex objects")
@pytest.mark.parametrize("channels", [0, "cut", "*"])
def test_no_choice_gives_a_matlab_handle(channels):
    with pytest.raises(ValueError, match="MATLAB table"):
        read_recording(INSTRUMENT_FILES / "16_table_v73.mat", channels)


def test_a_slash_in_a_unit_is_part_of_the_name(tmp_path):
    np.savez(tmp_path / "x.npz", **{"Acc X (m/s^2)": SIGNAL[0]})
    with h5py.File(tmp_path / "x.h5", "w") as file:
        file["run 7/Acc X (m/s^2)"] = SIGNAL[0]
    for recording in map(read_recording, tmp_path.iterdir()):
        assert (recording.channels, recording.units) == (("Acc X (m/s^2)",), ("m/s^2",))


def test_a_workbook_may_have_a_sheet_of_settings_but_not_two_of_samples(tmp_path):
    def write(**sheets):
        with pd.ExcelWriter(tmp_path / "x.xlsx") as book:
            for name, sheet in sheets.items():
                sheet.to_excel(book, sheet_name=name, index=False)
        return tmp_path / "x.xlsx"

    info = pd.DataFrame({"Setting": ["gain", "range"], "Value": [2, 10]})
    assert_array_equal(read_recording(write(info=info, cut=TIMED)).signal, SIGNAL)
    with pytest.raises(ValueError, match=r"2 visible sheets of numbers \['A', 'B'\]"):
        read_recording(write(A=TIMED, B=TIMED))


def test_text_that_calls_itself_a_workbook(tmp_path):
    TIMED.to_csv(tmp_path / "x.xls", sep="\t", index=False)
    assert_array_equal(read_recording(tmp_path / "x.xls").signal, SIGNAL)


def test_a_few_numbers_beside_a_long_signal_are_a_setting(tmp_path):
    force = np.sin(np.arange(1000))
    savemat(tmp_path / "x.mat", {"gains": [1, 5, 2], "Fx": force, "turn": np.eye(3)})
    assert_array_equal(read_recording(tmp_path / "x.mat").signal, [force])
