"""A known signal, written as instruments lay it out, must come back as it was."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from sdpimage import read_recording
from sdpimage.datasets import _lines, _parse

pytestmark = pytest.mark.filterwarnings("error")
SIGNAL = np.random.default_rng(0).normal(5, 20, (2, 80)).round(3)
AB, NEWTONS = ("a", "b"), ("N", "N")


def rows(pattern, start=0, stop=80):
    """Write each sample as {0} and {1}, with its number i and its time t or ms."""
    return "".join(
        pattern.format(*SIGNAL[:, i], i=i, t=i / 500, ms=2 * i, us=2000 * i) + "\n"
        for i in range(start, stop)
    )


def beside(settings, table):
    lines = table.splitlines()
    padded = settings + [",,"] * len(lines)
    return "".join(map("{0},{1}\n".format, padded, lines))


def labview(*segments, x_columns="One"):
    top = f"LabVIEW Measurement\t\nSeparator\tTab\nX_Columns\t{x_columns}\n"
    header = (
        "\t\nNotes\tdry\nChannels\t2\nTime\t08:00:{:.3f}\t08:00:00\n"
        "Y_Unit_Label\tN\tN\nX0\t0\t0\nDelta_X\t0.002\t0.002\n***End_of_Header***\n"
        "X_Value\ta\tb\tComment\n"
    )
    parts = (header.format(time) + body for time, body in segments)
    return f"{top}***End_of_Header***\n" + "".join(parts)


EXPORTS = {
    "dynamometer": (
        "DynoWare,Version 3.2\nSetup ID:,0\nDate:,Monday, March 2\nTime:,08:00:00\n"
        "Sampling rate [Hz]:,500\nCycle interval:,0\nCycle No:,1\nTime,a,b\ns,N,N\n"
        + rows("{t},{},{}"),
        (AB, NEWTONS, 500),
    ),
    "scope with keyed units": (
        "Model,MSO\nFirmware,1.2\n\nHorizontal Units,s,\nSample Interval,2e-3,\n"
        "Record Length,80,\nVertical Units,V,A\nScale,0.5,2\nLabel,,\nTIME,a,b\n"
        + rows("{t:e},{},{}"),
        (AB, ("V", "A"), 500),
    ),
    "scope with settings beside each channel": (
        "".join(
            f"{left},,{right}\n"
            for left, right in zip(
                *(
                    beside(
                        [
                            '"Record Length",80,"Points"',
                            '"Sample Interval",2e-3,s',
                            "Vertical Units,V,",
                            "Source,CH1,",
                            "Yzero,0.0,",
                        ],
                        rows(f"{{t}},{{{channel}}}"),
                    ).splitlines()
                    for channel in (0, 1)
                ),
                strict=True,
            )
        ),
        (None, ("V", "V"), 500),
    ),
    "scope with a segment table": (
        "SCOPE,1234,Waveform\nSegments,1,SegmentSize,80\nSegment,TrigTime,Since\n"
        "#1,02-Mar-2026 08:00:00,0\nTime,a,b\n" + rows("{t},{},{}"),
        (AB, None, 500),
    ),
    "scope with its step in the header": (
        "Memory Length,80,\nSampling Period,2.0e-03,\nWaveform Data,\n"
        + rows("{},{},"),
        (None, None, 500),
    ),
    "scope with numbers for names": (
        "x-axis,1,2\n" + rows("{t},{},{}"),
        (("1", "2"), None, 500),
    ),
    "scope with its keys in an empty column": (
        '"Model","DL"\n"TraceName","a","b"\n"BlockSize",80,80\n"VUnit","V","A"\n'
        '"SampleRate",500.0,500.0\n"HUnit","s","s"\n\n' + rows(",{},{}"),
        (AB, ("V", "A"), 500),
    ),
    "values under their keys": (
        "dt:\n0.002\t0.002\ndata:\n" + rows("{}\t{}"),
        (None, None, 500),
    ),
    "a row of ranges under the names": (
        "Time,a,b\nRange,10.0,2.5\n" + rows("{t},{},{}"),
        (AB, None, 500),
    ),
    "a calibration in the header": (
        "Units,SI\nCalibration\n"
        + "1.5,0,0,0\n" * 4
        + "Time,a,b\n"
        + rows("{t},{},{}"),
        (AB, None, 500),
    ),
    "remarks in brackets": (
        "Time (Sekunden),F (left),F (daN)\n" + rows("{t},{},{}"),
        (("F (left)", "F (daN)"), ("", "daN"), 500),
    ),
    "a table that is set in, with words beside it": (
        ",,a,b\n" + rows(",dry,{},{}", 0, 1) + rows(",,{},{}", 1) + ",Mean,1.5,2.5",
        (AB, None, None),
    ),
    "logger with words among its units": (
        "Number,Status,a,b,Alarm\nNO.,Hex,N,N,A1234567890\n"
        + rows("{i},0x0F,{},{},LL"),
        (AB, NEWTONS, None),
    ),
    "minutes and seconds": (
        "Time;a;b\n" + rows("59:59,{us:06};{};{}").replace(".", ","),
        (AB, None, 500),
    ),
    "controller with one clock for two channels": (
        "Name,Rig\nStarttime of export,133000000000000000,Monday, 2 March,08:00:00\n\n"
        "Name,a,b\nSymbolComment,first\nof two,\nSampleTime[ms],2,2\nPort,851,851\n"
        "Unit,N (Force),N (Force)\nUnit Offset,0,0\n" + rows("{ms},{},{}") + "EOF",
        (AB, NEWTONS, 500),
    ),
    "controller with full time stamps": (
        "StartTime\t133000000000000000\n\nName\ta\tName\tb\n\n"
        + rows("1330000000{us:07}0\t{}\t1330000000{us:07}0\t{}"),
        (AB, None, 500),
    ),
    "amplifier with many rows for each channel": (
        "DATAFILE_40\n\n02.03.2026\n08:00\nCHANNELS: 3\n\n"
        "Time  1 - sample rate\ta\tb\ns\tµm/m\tkN\ndt =2 ms\tdt =2 ms\tdt =2 ms\n"
        "Unknown\tBridge\tPiezo\n0\t0\t0\nZero: 0\tZero: 1,5\tZero: 2\n"
        "Slot 0\tSlot 1\tSlot 2\n\n" + rows("{t}\t{}\t{}\t").replace(".", ","),
        (AB, ("µm/m", "kN"), 500),
    ),
    "logger with a row under the units": (
        '"TOA5","rig","CR6","7"\n"TIMESTAMP","RECORD","a","b"\n"TS","RN","N","N"\n'
        '"","","Smp","Smp"\n' + rows('"2026-03-02 08:00:00.{us:06}",{i},{},{}'),
        (AB, NEWTONS, 500),
    ),
    "logger with milliseconds apart": (
        "No.,Date&Time,ms,a,b\n"
        + "".join(
            rows(
                f"{i},2026/03/02 8:00:0{i // 40},{(920 + 2 * i) % 1000},{{}},{{}}",
                i,
                i + 1,
            )
            for i in range(80)
        ),
        (AB, None, 500),
    ),
    "logger with a clock of twelve hours": (
        "Date/Time\ta\tb\n" + rows("3/2/2026 1:59:59.{us:06} PM\t{}\t{}"),
        (AB, None, 500),
    ),
    "a rate above its own heading": (
        "Rate,Channels\n500,2\nleft,right\n" + rows("{},{}"),
        (("left", "right"), None, 500),
    ),
    "notes to the right": (
        "a,b\n" + rows("{},{},,feed,0.2", 0, 1) + rows("{},{}", 1),
        (AB, None, None),
    ),
    "groups above the names": (
        "Table,Table\na,b\n" + rows("{},{}"),
        (AB, None, None),
    ),
    "statistics under the table": (
        "Time,a,b\n" + rows("{t},{},{}") + "Mean,1.5,2.5\nPeak,7.5,9\n",
        (AB, None, 500),
    ),
    "names with spaces, between spaces": (
        "Time (s) Acc X (m/s^2) Acc Y (m/s^2)\n" + rows("{t} {} {}"),
        (("Acc X (m/s^2)", "Acc Y (m/s^2)"), ("m/s^2",) * 2, 500),
    ),
    "names with line breaks": (
        '"Time\n[ms]","a\n[N]","b\n[N]"\n' + rows("{ms},{},{}"),
        (AB, NEWTONS, 500),
    ),
    "segments without time": (
        labview((0, rows("\t{}\t{}", 0, 40)), (0.08, rows("\t{}\t{}", 40))),
        (AB, NEWTONS, 500),
    ),
}


@pytest.mark.parametrize("kind", EXPORTS)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_exports(read, kind, line_end):
    text, expected = EXPORTS[kind]
    recording = read(text.replace("\n", line_end))
    assert (recording.channels, recording.units, recording.sample_rate) == expected
    assert_array_equal(recording.signal, SIGNAL)
    assert recording.gaps == ()


def test_a_first_channel_that_ends_early_with_its_own_clock(read):
    top = "Name;slow;Name;a\nSampleTime[ms];20;SampleTime[ms];2\nOffset;0;Offset;0\n\n"
    text = top + rows("{ms}0;{1};{ms};{0}", 0, 8) + rows(";;{ms};{0}", 8)
    assert_array_equal(read(text, "a").signal, SIGNAL[:1])
    slow = read(text, "slow")
    assert (slow.signal.tolist(), slow.sample_rate) == (SIGNAL[1:, :8].tolist(), 50)


def test_a_scope_with_one_channel(read):
    top = "X,CH1,Start,Increment,\nSequence,Volt,-1e-2,2e-3\n"
    recording = read(top + rows("{i},{},"))
    assert (recording.channels, recording.sample_rate) == (("CH1",), 500)


@pytest.mark.parametrize("time", ["n/a", "about 0", ""])
def test_a_first_sample_without_its_time_is_no_header(read, time):
    with pytest.raises(ValueError, match="line 2, channel Time"):
        read(f"Time,a,b\n{time},1.5,7\n" + rows("{t},{},{}"))


def test_labview_segments_keep_their_pauses_and_their_lines(read):
    half = rows("{t}\t{}\t{}", 0, 40)
    assert read(labview((0, half), (5, half))).gaps == (40,)
    text = labview((0, half), (5, half + "0.08\tOVER\t1\n"))
    with pytest.raises(ValueError, match=f"line {text.count(chr(10))}, channel a"):
        read(text)
    with pytest.raises(ValueError, match="segment 2 has other channels"):
        read(labview((0, half), (5, half)).replace("\ta\t", "\tc\t", 1))


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]


def random_table(rng):
    """Return rows of cells, with the signal, names, units and rate that they hold."""
    count, length = rng.integers(1, 5), pick(rng, 20, 59, 200)
    signal = rng.normal(0, 50, (count, length)).round(4)
    names = ["Fx", "Dev1/ai0", "spindle current", "Kraft", "Шум", "AE-2"]
    names = rng.permutation(names)[:count].tolist()
    units = [pick(rng, "lbf", "daN", "mV/V", "µε", "m/s²", "[klb]") for _ in names]
    columns = [
        [n, u, *v.tolist()] for n, u, v in zip(names, units, signal, strict=True)
    ]
    clock = pick(
        rng, None, ("Zeit", "s", 0.004), ("Elapsed", "ms", 4), ("Aika", "s", 0.004)
    )
    if clock:
        ticks = (clock[2] * np.arange(length)).round(6).tolist()
        columns.insert(rng.integers(count + 1), [*clock[:2], *ticks])
    table = [list(row) for row in zip(*columns, strict=True)]
    lines = [
        ["Bench logger"],
        ["Operator:", "night shift"],
        ["Gain", 2.5],
        ["Date", "2026-03-02"],
        ["Range", *[10] * (len(columns) - 1)],
        [],
    ]
    above = [lines[i] for i in rng.permutation(6)[: rng.integers(7)]]
    below = pick(rng, [], [["EOF"]], [[], ["Samples:", length]])
    table[2:2] = pick(rng, [], [[]])
    units = tuple(unit.strip("[]") for unit in units)
    return above + table + below, signal, (tuple(names), units, clock and 250)


@pytest.mark.parametrize("seed", [*range(150), 429])
def test_random_layouts(tmp_path, seed):
    rng = np.random.default_rng(seed)
    table, signal, expected = random_table(rng)
    path = tmp_path / ("cut.csv" if seed % 10 else "cut.xlsx")
    if seed % 10:
        sep, mark = pick(rng, ",.", ";,", ";.", "\t.", "\t,")
        mark, end = mark if len(signal) > 1 else ".", pick(rng, "", sep)
        end += pick(rng, "\n", "\r\n")
        text = "".join(
            sep.join(map(str, row)).replace(".", mark) + end for row in table
        )
        path.write_bytes(text.encode(pick(rng, "utf-8", "utf-8-sig", "utf-16")))
    else:
        pd.DataFrame(map(pd.Series, table)).to_excel(path, header=False, index=False)
    recording = read_recording(path)
    assert (recording.channels, recording.units, recording.sample_rate) == expected
    assert_array_equal(recording.signal, signal)
    assert_array_equal(read_recording(path, -1).signal, signal[-1:])


@pytest.mark.parametrize("row", [0, 1, 2, 30, 70, 78, 79])
@pytest.mark.parametrize("damage", ["OVER,{1}", "{0},", "NaN,NaN", "#N/A,#N/A", "{0}"])
def test_a_damaged_row_is_never_skipped(read, row, damage):
    text = rows("{},{}", 0, row) + rows(damage, row, row + 1) + rows("{},{}", row + 1)
    with pytest.raises(ValueError, match=rf"line {row + 2}\b"):
        read("a,b\n" + text)


def test_blocks_of_a_large_file_join_up(read, monkeypatch):
    monkeypatch.setattr(_parse, "_BLOCK_BYTES", 100)
    monkeypatch.setattr(_lines, "_MOST_COPIED_BYTES", 100)
    text = "Time,a,b,note\n" + rows("8:00:00.{us:06},{},{},é", 0, 70)
    whole = read(
        text
        + rows('8:00:00.{us:06},{},{},"two\nlines"', 70, 79)
        + rows("8:00:00.{us:06},{},{},", 79)
    )
    assert (whole.sample_rate, whole.signal.tolist()) == (500, SIGNAL.tolist())
    with pytest.raises(ValueError, match="line 72, channel b: 'OVER'"):
        read(text + "8:00:00.14,1,OVER,é\n")
    plain = "Title\na,b\n" + rows("{},{}")
    assert_array_equal(read(plain).signal, SIGNAL)
    for damage in ("1,OVER\n", "1,2,3,4,5\n"):
        with pytest.raises(ValueError, match="line 83"):
            read(plain + damage + rows("{},{}"))
    with pytest.raises(ValueError, match="line 72"):
        read(text + "8:00:00.14,1,2,3,4,5,6\n")
