"""The cells of a manifest, from text or from a workbook."""

import csv
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from io import StringIO
from pathlib import Path

from ._layout import GROUPED, is_number
from ._text import EXCEL_SUFFIXES, decode, read_sheets

TEXT_COLUMNS = ("file", "tool", "group", "label")
NUMBER_COLUMNS = ("sample_rate", "order", "wear", "start", "end")

_MAX_BYTES = 64 * 2**20
_MAX_TITLE_ROWS = 100
_NAME_AND_UNIT = re.compile(r"(.+?)\s*[\[(](.*)[\])]")
# Wear may be in any unit.
_UNITS = {
    "sample_rate": ("Hz", "S/s", "1/s"),
    "start": ("s", "sec"),
    "end": ("s", "sec"),
}
HOW_TO_MAP = (
    "If it has another name, map it as in columns={{'{0}': 'My name'}} or "
    "--column '{0}=My name'"
)
_NOT_MEASURED = ("", "na", "n/a", "nan")

Cells = list[list[str]]


@dataclass
class Row:
    """One recording's line of a manifest."""

    #: As a spreadsheet would show it.
    number: int
    #: For messages: "row 7", or "sheet 'B', row 7".
    place: str
    file: str
    tool: str
    group: str
    label: str
    numbers: dict[str, float] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)
    others: dict[str, float | str] = field(default_factory=dict)
    wear_unit: str = ""


def read_rows(
    manifest: Path,
    columns: Mapping[str, str],
    *,
    encoding: str | None = None,
    key: str = "file",
) -> list[Row]:
    """Return the rows that are not blank. Text stays text: 1.1 and 1.10 differ."""
    known = (*TEXT_COLUMNS, *NUMBER_COLUMNS)
    if unknown := set(columns) - set(known):
        raise ValueError(
            f"columns must map some of {known} to the manifest's own names; got the "
            f"keys {sorted(unknown)}."
        )
    if not manifest.is_file():
        raise FileNotFoundError(f"There is no file {manifest}.")
    try:
        cells, top = _find_header(manifest, _plain(columns.get(key, key)), encoding)
        places = _place_columns(cells[top], columns)
    except Exception as error:  # Each format's library has errors of its own.
        raise ValueError(f"Cannot read the manifest {manifest}: {error}.") from error

    width, rows, texts = len(cells[top]), [], []
    for number, line in enumerate(cells[top + 1 :], top + 2):
        if any(line):
            text = {
                name: line[i] if i < len(line) else "" for name, i in places.items()
            }
            file, tool, group, label = (text.get(name, "") for name in TEXT_COLUMNS)
            rows.append(Row(number, f"row {number}", file, tool, group or tool, label))
            rows[-1].others = {
                name: float(cell.replace(",", ".")) if is_number(cell) else cell
                for i, (name, cell) in enumerate(zip(cells[top], line, strict=False))
                if cell and i not in places.values()
            }
            texts.append({name: text.get(name, "") for name in NUMBER_COLUMNS})
            if any(line[width:]):
                rows[-1].faults.append(f"it has more cells than the {width} names")
    if not rows:
        raise ValueError(f"{manifest} has no rows; list one recording a row.")
    _parse_numbers(rows, texts)
    return rows


def find_column(names: Sequence[str], wanted: str) -> str | None:
    """Return the name that `wanted` stands for, in any letter case or before a unit."""
    place = _place(list(names), wanted)
    return None if place is None else names[place]


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]+", "", name.casefold())


def _readings(manifest: Path, encoding: str | None) -> Iterator[Cells]:
    """Yield the cells of each sheet, or of the text under each delimiter."""
    if manifest.stat().st_size > _MAX_BYTES:
        raise ValueError(f"it is past the limit of {_MAX_BYTES // 2**20} MiB")
    if manifest.suffix.lower() in EXCEL_SUFFIXES:
        yield from (sheet.to_numpy().tolist() for sheet in read_sheets(manifest))
    else:
        text = decode(manifest, encoding)
        for sep in ",;\t|":
            yield list(csv.reader(StringIO(text), delimiter=sep, skipinitialspace=True))


def _find_header(manifest: Path, file: str, encoding: str | None) -> tuple[Cells, int]:
    """Return the reading with the widest row naming the file column, and that row."""
    found = []
    for reading in _readings(manifest, encoding):
        cells = [[cell.strip() for cell in line] for line in reading]
        for top, line in enumerate(cells[:_MAX_TITLE_ROWS]):
            if file in map(_plain, line):
                found.append((sum(map(bool, line)), cells, top))
    if not found:
        raise ValueError(f"no row names a column {file!r}. {HOW_TO_MAP.format('file')}")
    return max(found, key=lambda candidate: candidate[0])[1:]


def _place_columns(header: list[str], columns: Mapping[str, str]) -> dict[str, int]:
    if absent := [name for name in columns.values() if _place(header, name) is None]:
        raise ValueError(f"it lacks the columns {absent}; it has {header}")
    wanted = {name: columns.get(name, name) for name in TEXT_COLUMNS + NUMBER_COLUMNS}
    places = {key: _place(header, name) for key, name in wanted.items()}
    found = {key: place for key, place in places.items() if place is not None}
    for key in _UNITS.keys() & found.keys():
        stated = _NAME_AND_UNIT.fullmatch(header[found[key]])
        if stated and _plain(stated[2]) not in map(_plain, _UNITS[key]):
            raise ValueError(f"its column {stated[0]!r} must be in {_UNITS[key][0]}")
    return found


def _place(header: list[str], name: str) -> int | None:
    """Return the column of that name, or else of that name before a unit."""
    for names in (header, [_NAME_AND_UNIT.sub(r"\1", cell) for cell in header]):
        places = [i for i, cell in enumerate(names) if _plain(cell) == _plain(name)]
        if len(places) > 1:
            raise ValueError(f"it has two columns named {name!r}; keep one")
        if places:
            return places[0]
    return None


def _parse_numbers(rows: list[Row], texts: list[dict[str, str]]) -> None:
    cells = [cell for text in texts for cell in text.values() if is_number(cell)]
    # "12,000" alone may be twelve thousand; "0,25" shows that commas are decimal.
    has_commas = any("," in cell and not GROUPED.fullmatch(cell) for cell in cells)
    mark, other = (",", ".") if has_commas else (".", ",")
    for row, text in zip(rows, texts, strict=True):
        for name, cell in text.items():
            is_valid = is_number(cell) and other not in cell
            if is_valid and math.isfinite(value := float(cell.replace(",", "."))):
                row.numbers[name] = value
            elif cell.lower() not in _NOT_MEASURED:
                row.faults.append(
                    f"{name} must be empty or a number with the decimal mark {mark!r}; "
                    f"got {cell!r}"
                )
