"""The options that several commands share."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, fields, is_dataclass
from enum import StrEnum
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from .. import shop

if TYPE_CHECKING:
    from ..datasets import Manifest

Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Force = Annotated[
    bool, Option("--force", help="Let an output replace a file of another kind.")
]
ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A file from train.")]
Channels = Annotated[
    list[str] | None,
    Option(
        "--channel",
        metavar="NAME",
        help="A channel's name, pattern or index. Repeatable.",
    ),
]
Columns = Annotated[
    list[str] | None,
    Option(
        "--column",
        metavar="OURS=YOURS",
        help="Your name for a column, as wear=VB. Repeatable.",
    ),
]
Values = Annotated[
    list[str] | None,
    Option("--setting", metavar="NAME=VALUE", help="A cutting setting. Repeatable."),
]
WearFile = Annotated[
    Path | None, Option("--wear", help="A spreadsheet with tool, cut and wear.")
]
MaxRisk = Annotated[
    float | None,
    Option(help="The risk of a late alarm to accept, from 0 to 1. Less alarms sooner."),
]
Weights = Annotated[
    Path | None,
    Option(
        exists=True, dir_okay=False, help="The network's weights, if not downloaded."
    ),
]
PATTERN = "The files' paths in the folder, as {tool}/{tool}_cut{order}.csv."


@dataclass(frozen=True)
class Reading:
    """How to read recordings."""

    sep: Annotated[str | None, Option(help="The recordings' delimiter, or 'tab'.")]
    decimal: Annotated[str | None, Option(help="The recordings' decimal mark.")]
    encoding: Annotated[str | None, Option(help="The encoding of text files.")]
    sample_rate: Annotated[
        float | None, Option(help="In Hz, for files that do not give theirs.")
    ]
    resample: Annotated[float | None, Option(help="Bring all signals to this rate.")]

    @property
    def options(self) -> dict[str, Any]:
        """The arguments for `read_recording`."""
        return asdict(self) | {"sep": "\t" if self.sep in ("tab", r"\t") else self.sep}


@dataclass(frozen=True)
class Source:
    """A manifest, and how to read it."""

    manifest: Annotated[Path, Argument(help="The manifest, or its folder.")]
    thresholds: Annotated[
        str | None, Option(help="Wear at which states begin, as 0.2,0.45.")
    ]
    names: Annotated[str | None, Option(help="The states, as fresh,used,worn.")]
    setting: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="A column of cutting settings. Repeatable."),
    ]
    channel: Channels
    column: Columns
    interpolate: Annotated[bool, Option("--interpolate", help="Fill gaps in wear.")]
    trim: Annotated[bool, Option("--trim", help="Drop idle starts and ends.")]
    reading: Reading

    def read(self, *, require_labels: bool = False) -> "Manifest | shop.CutLog":
        """Return the recordings, or the rows of a table of cuts."""
        return shop.read_data(
            self.manifest,
            columns=parse_pairs(self.column, "--column", "wear=VB"),
            channels=parse_channels(self.channel),
            settings=self.setting,
            thresholds=_parse_thresholds(self.thresholds),
            names=self.names and [name.strip() for name in self.names.split(",")],
            interpolate=self.interpolate,
            trim=self.trim,
            require_labels=require_labels,
            verbose=1,
            **self.reading.options,
        )

    def read_recordings(self, *, require_labels: bool = False) -> "Manifest":
        """Return the recordings, for a command that needs signals."""
        data = self.read(require_labels=require_labels)
        if isinstance(data, shop.CutLog):
            raise TypeError(
                f"{self.manifest} has no column 'file', so it names no recordings. As "
                "a table of cuts, it serves evaluate, train and predict."
            )
        return data

    def files(self) -> list[Path]:
        """Return the manifest and every file that it lists."""
        columns = parse_pairs(self.column, "--column", "wear=VB")
        return shop.list_inputs(self.manifest, columns, self.reading.encoding)


class RecipeName(StrEnum):
    """The recipes of `make_classifier`."""

    default = "default"
    sdp = "sdp-resnet18"
    gasf = "gasf-efficientnet"


@dataclass(frozen=True)
class Recipe:
    """How to build the models."""

    recipe: Annotated[RecipeName | None, Option(help="The classifier.")]
    window: Annotated[
        int | None, Option(min=1, help="Samples a window. [default: by the rate]")
    ]
    max_windows: Annotated[
        int | None, Option(min=1, help="Windows a recording. [default: the model's]")
    ]
    weights: Weights
    max_risk: MaxRisk

    @property
    def options(self) -> dict[str, Any]:
        """The arguments for `train_model` and `compare_models`."""
        return asdict(self) | {"recipe": str(self.recipe or "default"), "verbose": 1}


def _parse_thresholds(text: str | None) -> list[float] | None:
    if text is None:
        return None
    # No state begins at 0, so that is the first half of a decimal comma.
    with suppress(ValueError):
        if min(limits := list(map(float, text.split(",")))) > 0:
            return limits
    raise ValueError(
        "--thresholds must look like 0.2,0.45: above 0, with decimal points; got "
        f"{text}."
    )


def parse_channels(texts: list[str] | None) -> list[str | int] | None:
    """Return the chosen channels, with indices as numbers."""
    return [int(text) if text.isdecimal() else text for text in texts or ()] or None


def parse_pairs(pairs: list[str] | None, flag: str, example: str) -> dict[str, str]:
    """Return the mapping that a repeated ``NAME=VALUE`` gives."""
    if any("=" not in pair for pair in pairs or ()):
        raise ValueError(f"{flag} must look like {example}; got {pairs}.")
    return dict(pair.split("=", 1) for pair in pairs or ())


def given(*groups: Any) -> dict[str, Any]:
    """Return the options of these groups that the user set."""
    found: dict[str, Any] = {}
    for name, value in (item for group in groups for item in vars(group).items()):
        found |= given(value) if is_dataclass(value) else {name: value}
    return {name: value for name, value in found.items() if value}


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of each dataclass that the command takes, in its place."""

    def flatten(name: str, kind: Any, default: Any) -> list[inspect.Parameter]:
        if not is_dataclass(kind):
            only = inspect.Parameter.KEYWORD_ONLY
            return [inspect.Parameter(name, only, default=default, annotation=kind)]
        # A path is an argument that must be given, and every option is off by default.
        defaults: dict[Any, Any] = {Path: inspect.Parameter.empty, bool: False}
        return [
            parameter
            for f in fields(kind)
            for parameter in flatten(
                f.name, f.type, defaults.get(getattr(f.type, "__origin__", None))
            )
        ]

    def gather(name: str, kind: Any, values: dict[str, Any]) -> Any:
        if not (isinstance(kind, type) and is_dataclass(kind)):
            return values[name]
        return kind(*(gather(f.name, f.type, values) for f in fields(kind)))

    own = inspect.signature(command).parameters.values()

    @wraps(command)
    def run(**values: Any) -> None:
        command(**{p.name: gather(p.name, p.annotation, values) for p in own})

    # The command's own options lead its help.
    in_order = sorted(own, key=lambda p: is_dataclass(p.annotation))
    flat = [each for p in in_order for each in flatten(p.name, p.annotation, p.default)]
    run.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    run.__annotations__ = {p.name: p.annotation for p in flat}
    return run
