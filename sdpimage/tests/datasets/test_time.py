import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sdpimage import read_recording

from .test_read import INSTRUMENT_FILES, LAB_FILES

pytestmark = pytest.mark.filterwarnings("error")
NOISE = np.random.default_rng(0).normal(size=400).round(4)
TICKS = np.arange(400)


def table(header=True, **columns):
    return pd.DataFrame(columns).to_csv(index=False, header=header)


@pytest.mark.parametrize("seed", range(60))
def test_a_clock_gives_its_rate_and_its_gaps_wherever_it_stands(read, seed):
    rng = np.random.default_rng(seed)
    rate = rng.choice([50, 537.6, 2000, 25_600])
    gaps = sorted(rng.choice(TICKS[5::10], rng.integers(3), replace=False).tolist())
    ticks = TICKS + sum(rng.integers(8, 5000) * (gap <= TICKS) for gap in gaps)
    seconds = (ticks + rng.choice([0, 0.1]) * rng.uniform(-1, 1, 400)) / rate
    name, values = [
        ("Elapsed", seconds),
        ("Aika (ms)", (1e3 * seconds).round(2)),
        ("t_us", (1e6 * seconds).round()),
        ("stamp", (1e9 * seconds).astype(np.int64) + 1_700_000_000 * 10**9),
        ("when", pd.Timestamp("2026-03-02 23:59:59.9") + pd.to_timedelta(seconds, "s")),
    ][seed % 5]
    columns = [("Fx", NOISE), ("Fy", -NOISE)]
    columns.insert(rng.integers(3), (name, values))
    recording = read(table(**dict(columns)))
    assert (recording.channels, list(recording.gaps)) == (("Fx", "Fy"), gaps)
    assert recording.sample_rate == pytest.approx(rate, rel=0.003)


@pytest.mark.parametrize("start", [0.03, 59.99, 86_399.99])
@pytest.mark.parametrize("has_date", [False, True])
def test_a_clock_spread_over_columns(read, start, has_date):
    times = pd.Timestamp("2026-03-02 09:00") + pd.to_timedelta(
        start + TICKS / 25_600 - 32_400 * (start > 60), "s"
    )
    parts = ["year", "month", "day"] * has_date + ["hour", "minute", "second"]
    clock = {part: getattr(times, part) for part in [*parts, "microsecond"]}
    for header in (False, True):
        recording = read(table(header, **clock, Fx=NOISE))
        assert_array_equal(recording.signal, [NOISE])
        assert recording.sample_rate == 25_600


def test_constant_columns_before_a_counter_are_no_clock(read):
    recording = read(table(tool=3, run=7, cut=2, sample=TICKS, Fx=NOISE))
    assert recording.channels == ("tool", "run", "cut", "Fx")
    assert recording.sample_rate is None


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("temperature", 20 + TICKS / 100 + NOISE / 1000),
        ("temperature", (20 + TICKS / 200).round(1)),
        ("position [mm]", TICKS / 10),
        ("switch", TICKS // 200),
        ("angle", TICKS * 7.5 % 360),
    ],
)
def test_a_sensor_that_rises_is_kept(read, name, values):
    assert read(table(Fx=NOISE, **{name: values})).channels == ("Fx", name)


def test_a_ramp_that_might_be_a_sensor_is_left_out_aloud(read):
    text = table(Fx=NOISE, feed=TICKS / 100)
    with pytest.warns(UserWarning, match=r"\['feed'\] rise as evenly as a clock"):
        recording = read(text)
    assert (recording.channels, recording.sample_rate) == (("Fx",), None)
    assert_array_equal(read(text, "feed").signal, [TICKS / 100])
    nameless = table(False, Fx=NOISE, feed=TICKS / 100)
    assert_array_equal(read(nameless, "column 2").signal, [TICKS / 100])


def test_a_tiny_or_a_lone_ramp_is_a_signal(read):
    assert read(table(Fx=TICKS[:10], Fy=NOISE[:10])).channels == ("Fx", "Fy")
    assert read(table(Time=TICKS / 100, Fx=TICKS)).channels == ("Fx",)
    assert read(table(False, Fx=TICKS / 8)).shape == (1, 400)


def test_its_name_gives_a_clock_but_a_pattern_does_not(read):
    text = table(Time=TICKS / 100, Fx=NOISE)
    assert read(text, ["time", "Fx"]).channels == ("Time", "Fx")
    assert read(text, "*").channels == ("Fx",)


@pytest.mark.parametrize(
    ("above", "name", "time", "alone", "given_2000"),
    [
        ("", "Time [s]", TICKS / 500, 500, 500),
        ("", "Time", TICKS / 500, 500, 500),
        ("", "Time", TICKS / 2, None, 2000),
        ("", "Time", TICKS, None, 2000),
        ("", "Time", 46_000 + TICKS / 86_400 / 500, None, 2000),
        ("", "Time [s]", (TICKS / 400) ** 2, None, 2000),
        ("", "Time [s]", TICKS // 20, 20, 20),
        ("Sample rate:,500\n", "Time", 2.0 * TICKS + 0.5, 500, 500),
        ("Sample rate:,5000\n", "Time", TICKS / 500, 500, 500),
        ("Sample rate:,5000\n", "Time [s]", TICKS / 500, 500, 500),
        ("Sampling interval: 2 ms\n", "index", TICKS, 500, 500),
        ("Sampling rate,2ms\n", "index", TICKS, 500, 500),
        ("Sample rate,0.5,kHz\n", "index", TICKS, 500, 500),
        ("FS: 500 N\n", "index", TICKS, None, 2000),
        ("Delta_X,1\n", "Time", TICKS / 500, 500, 500),
        ("Delta_X,0.000039\n", "Time [s]", TICKS / 25_600, 25_600, 25_600),
        ("Delta_X,1\n", "index", TICKS, 1, 2000),
    ],
)
def test_sample_rate_only_fills_in(read, above, name, time, alone, given_2000):
    text = above + table(**{name: time}, Fx=NOISE)
    assert read(text).sample_rate == alone
    assert read(text, sample_rate=2000).sample_rate == given_2000


def test_sample_rate_settles_a_contradiction(tmp_path):
    np.savez(tmp_path / "cut.npz", Fx=NOISE, fs=500, sample_rate=2000)
    with pytest.raises(
        ValueError, match="500 and 2000 Hz; choose one with sample_rate"
    ):
        read_recording(tmp_path / "cut.npz")
    assert read_recording(tmp_path / "cut.npz", sample_rate=500).sample_rate == 500


def test_resampling_keeps_a_tone_and_an_offset_but_no_alias(tmp_path):
    def tones(rate, *frequencies):
        time = np.arange(rate) / rate
        return 1000 + sum(np.sin(2 * np.pi * f * time) for f in frequencies)

    arrays = {"fast": tones(5120, 20, 1300), "slow": tones(300, 20)}
    clocks = {f"time_{k}": np.arange(len(v)) / len(v) for k, v in arrays.items()}
    np.savez(tmp_path / "cut.npz", **arrays, **clocks)
    recording = read_recording(tmp_path / "cut.npz", resample=1000)
    assert (recording.sample_rate, recording.reading.resample) == (1000, 1000)
    assert_allclose(
        recording.signal[:, 50:-50], [tones(1000, 20)[50:-50]] * 2, atol=0.01
    )


def test_resampling_aligns_starts_and_keeps_gaps(read):
    text = table(
        **{
            "t1 [ms]": TICKS,
            "a": NOISE,
            "t2 [ms]": TICKS + 30,
            "b": np.roll(NOISE, -30),
        }
    )
    with pytest.raises(ValueError, match=r"b starts 0\.03 s after a"):
        read(text)
    assert_array_equal(read(text, resample=1000).signal, [NOISE[30:]] * 2)
    paused = read_recording(INSTRUMENT_FILES / "26_gap_in_time.csv", resample=1000)
    assert (paused.n_times, paused.gaps) == (20, (13,))


@pytest.mark.parametrize(
    ("path", "rate", "cause"),
    [
        (INSTRUMENT_FILES / "19_different_start_times.tdms", 1000, "no time in common"),
        (LAB_FILES / "01_plain.csv", 1000, "state it with sample_rate"),
        (LAB_FILES / "23_waveform.tdms", 1e15, "past the limit"),
    ],
)
def test_what_cannot_be_resampled(path, rate, cause):
    with pytest.raises(ValueError, match=cause):
        read_recording(path, resample=rate)
