"""The options that several commands share."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import sdpimage

Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Window = Annotated[
    int | None, Option(min=1, help="Samples a window. [default: the recipe's]")
]
Columns = Annotated[
    list[str] | None,
    Option("--column", help="A column's name in the manifest, as wear=VB. Repeatable."),
]
Sep = Annotated[str | None, Option(help="The recordings' delimiter, or 'tab'.")]
Decimal = Annotated[str | None, Option(help="The recordings' decimal mark.")]
Encoding = Annotated[str | None, Option(help="The recordings' text encoding.")]
SampleRate = Annotated[float | None, Option(help="In Hz, if no file or row gives it.")]


@dataclass(frozen=True)
class Source:
    """A manifest, and how to read it."""

    manifest: Annotated[Path, Argument(help="The manifest, or its folder.")]
    channel: Annotated[
        list[str] | None, Option(help="A channel's name, pattern or index. Repeatable.")
    ] = None
    column: Columns = None
    thresholds: Annotated[
        str | None, Option(help="Wear at which states begin, as 0.2,0.45.")
    ] = None
    names: Annotated[str | None, Option(help="The states, as fresh,used,worn.")] = None
    interpolate: Annotated[bool, Option("--interpolate", help="Fill gaps in wear.")] = (
        False
    )
    trim: Annotated[bool, Option("--trim", help="Drop idle starts and ends.")] = False
    sep: Sep = None
    decimal: Decimal = None
    encoding: Encoding = None
    sample_rate: SampleRate = None

    @property
    def selectors(self) -> list[Any] | None:
        """The chosen channels, with indices as numbers."""
        return [int(c) if c.isdecimal() else c for c in self.channel or ()] or None

    @property
    def limits(self) -> list[float] | None:
        """The thresholds as numbers."""
        if self.thresholds is None:
            return None
        # No state begins at 0, so that is the first half of a decimal comma.
        with suppress(ValueError):
            if min(limits := list(map(float, self.thresholds.split(",")))) > 0:
                return limits
        raise ValueError(
            "--thresholds must look like 0.2,0.45: above 0, with decimal points; got "
            f"{self.thresholds}."
        )

    @property
    def states(self) -> list[str] | None:
        """The names of the states."""
        return (
            None
            if self.names is None
            else [name.strip() for name in self.names.split(",")]
        )

    def read(self, *, require_labels: bool = True) -> Any:
        """Return the recordings, labels, groups and wear."""
        return sdpimage.read_manifest(
            self.manifest,
            columns=parse_columns(self.column),
            channels=self.selectors,
            thresholds=self.limits,
            names=self.states,
            interpolate=self.interpolate,
            trim=self.trim,
            require_labels=require_labels,
            verbose=1,
            **text_options(self.sep, self.decimal, self.encoding, self.sample_rate),
        )

    def files(self) -> list[Path]:
        """Return the manifest and every file that it lists."""
        from ..datasets import find_file, find_manifest, read_rows

        manifest = find_manifest(self.manifest)
        rows = read_rows(manifest, parse_columns(self.column))
        return [manifest, *(find_file(manifest, row.file) for row in rows)]


def parse_columns(pairs: list[str] | None) -> dict[str, str]:
    """Return the mapping that ``--column`` gives."""
    if any("=" not in pair for pair in pairs or ()):
        raise ValueError(f"--column must look like wear=VB; got {pairs}.")
    return dict(pair.split("=", 1) for pair in pairs or ())


def text_options(
    sep: Any, decimal: Any, encoding: Any, sample_rate: Any
) -> dict[str, Any]:
    """Return the arguments for `read_recording`."""
    sep = "\t" if sep in ("tab", r"\t") else sep
    return {
        "sep": sep,
        "decimal": decimal,
        "encoding": encoding,
        "sample_rate": sample_rate,
    }


def takes_source(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of `Source` in place of the command's first parameter."""
    shared = inspect.signature(Source).parameters
    own = list(inspect.signature(command).parameters.values())[1:]

    @wraps(command)
    def run(**options: Any) -> None:
        command(Source(**{name: options.pop(name) for name in shared}), **options)

    parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in (*own, *shared.values())]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {p.name: p.annotation for p in parameters}
    return run
