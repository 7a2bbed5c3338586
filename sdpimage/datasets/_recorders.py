"""Reading formats that describe their own channels: TDMS, sound, UFF 58 and MDF."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ._arrays import as_column, short_names
from ._cells import bare_unit
from ._columns import Column, check_size, import_extra
from ._rates import plainest, seconds_in, state_rate

_UFF_FUNCTION = 58
_UFF_TIME_RESPONSES = (0, 1)
_LABVIEW_EPOCH = np.datetime64("1904-01-01")


def read_tdms(path: Path) -> list[Column]:
    """Return each channel, with the rate and the start of its waveform."""
    with path.open("rb") as stream:
        file = import_extra("nptdms").TdmsFile.read(stream)
    # A writer may leave the last segment's size open, with no sample missing.
    last = (file.file_status.channel_statuses or {}).values()
    if any(status.read_length < status.expected_length for status in last):
        raise ValueError("its last segment is cut off")
    channels = {
        (group.name, channel.name): channel
        for group in file.groups()
        for channel in group.channels()
        if len(channel) > 1 and channel.dtype.kind in "biufM"
    }
    columns = []
    for name, (place, channel) in zip(
        short_names([*channels]), channels.items(), strict=True
    ):
        own = channel.properties
        column = as_column(name, channel[:], place, str(own.get("unit_string", "")))
        rates = _tdms_rates(own, file[place[0]].properties, file.properties)
        start = column.start if column.role else _tdms_start(own)
        columns.append(replace(column, rates=rates, start=start))
    return columns


def _tdms_rates(*levels: dict[str, Any]) -> tuple[float, ...]:
    """Return the rates in the properties of a channel, or else its group or file."""
    own = levels[0]
    if step := own.get("wf_increment"):
        seconds = seconds_in(own.get("wf_xunit_string") or "s")
        return (float(f"{1 / (step * seconds):.12g}"),) if seconds else ()
    for properties in levels:
        numbers = [(k, v) for k, v in properties.items() if isinstance(v, int | float)]
        if rates := plainest(filter(None, (state_rate(*pair) for pair in numbers))):
            return rates
    return ()


def _tdms_start(properties: dict[str, Any]) -> float | None:
    time = properties.get("wf_start_time")
    if time is None or time <= _LABVIEW_EPOCH:
        return properties.get("wf_start_offset")
    seconds = (time - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    return float(seconds + properties.get("wf_start_offset", 0))


def read_sound(path: Path) -> list[Column]:
    """Return each channel, with integers scaled to ±1."""
    with import_extra("soundfile").SoundFile(path) as file:
        check_size(2 * file.frames * file.channels)
        samples, rates = file.read(always_2d=True), (float(file.samplerate),)
    return [Column(None, channel, role="sensor", rates=rates) for channel in samples.T]


def read_uff(path: Path) -> list[Column]:
    """Return each time response of a universal file, after its clock."""
    file = import_extra("pyuff").UFF(str(path))
    columns = []
    for index in np.flatnonzero(file.get_set_types() == _UFF_FUNCTION):
        record = file.read_sets(int(index))
        if record["func_type"] not in _UFF_TIME_RESPONSES:
            continue
        if len(record["data"]) < record["num_pts"]:
            raise ValueError(f"its record {record['id1']!r} is cut off")
        name = record["id1"].strip()
        if name.upper() in ("", "NONE"):
            name = f"{record['rsp_node']}:{record['rsp_dir']}"
        time_unit = bare_unit(record["abscissa_axis_units_lab"]) or "s"
        unit = bare_unit(record["ordinate_axis_units_lab"])
        columns += [
            Column(None, record["x"], time_unit, "clock"),
            Column(name, record["data"][: record["num_pts"]], unit, "sensor"),
        ]
    if not columns:
        raise ValueError("it has no whole time response in a dataset 58")
    return columns


def read_mdf(path: Path) -> list[Column]:
    """Return each channel of numbers in an ASAM MDF file, after its clock."""
    columns = []
    with path.open("rb") as stream, import_extra("asammdf").MDF(stream) as file:
        groups = [group.channel_group for group in file.groups]
        check_size(sum(group.cycles_nr * group.samples_byte_nr for group in groups))
        for signal in file.iter_channels(copy_master=False):
            samples = signal.samples
            if samples.ndim == 1 and samples.size and samples.dtype.kind in "biuf":
                if signal.invalidation_bits is not None:
                    samples = np.where(signal.invalidation_bits, np.nan, samples)
                columns += [
                    Column(None, signal.timestamps, "s", "clock"),
                    Column(signal.name, samples, signal.unit),
                ]
    return columns
