"""The command and its subcommands."""

import io
import sys
import warnings
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from .. import __version__
from ._demo import demo
from ._explore import encode, plot, search
from ._help import ABOUT, EXIT_CODES, closing_help
from ._learn import evaluate, info, train
from ._options import with_groups
from ._output import MISTAKE, remark
from ._predict import predict, watch
from ._prepare import check, manifest


class _Group(TyperGroup):
    def main(self, *args: Any, **options: Any) -> Any:
        # A console may be unable to show a file's name.
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        # On Windows, Typer would take the pattern in --channel "F?" for files.
        options["windows_expand_args"] = False
        return super().main(*args, **options)


app = typer.Typer(
    cls=_Group,
    help=ABOUT,
    epilog=EXIT_CODES,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        typer.echo(f"sdpimage {__version__}")
        raise typer.Exit


@app.callback()
def _main(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, help="Print the version."),
    ] = False,
) -> None:
    pass


def _without_traceback(command: Callable[..., None]) -> Callable[..., None]:
    @wraps(command)
    def run(**options: Any) -> None:
        said = set()

        def warn(message: Warning | str, *_: Any, **__: Any) -> None:
            if str(message) not in said:
                said.add(str(message))
                remark(f"Warning: {message}")

        try:
            with warnings.catch_warnings():
                warnings.showwarning = warn
                command(**options)
        except BrokenPipeError:
            raise  # Typer ends quietly when a reader such as head has had enough.
        except (ImportError, MemoryError, OSError, TypeError, ValueError) as error:
            remark(f"Error: {error}")
            raise typer.Exit(MISTAKE) from None

    return run


_COMMANDS: list[Callable[..., None]] = [
    *(demo, manifest, check, plot, evaluate, train),
    *(info, predict, watch, encode, search),
]
for _command in _COMMANDS:
    _register = app.command(epilog=closing_help(_command.__name__))
    _register(_without_traceback(with_groups(_command)))
