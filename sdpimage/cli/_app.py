"""The command and its subcommands."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import typer

from ._demo import demo
from ._explore import check, encode, search
from ._learn import evaluate, train
from ._predict import predict

app = typer.Typer(
    help=(
        "Tell how worn a cutting tool is from its force or vibration signal.\n\n"
        "Exit codes: 0 success; 1 check found problems, or predict could not judge "
        "every recording; 2 the command or its input is wrong."
    ),
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _without_traceback(command: Callable[..., None]) -> Callable[..., None]:
    @wraps(command)
    def run(**options: Any) -> None:
        try:
            command(**options)
        except (ImportError, MemoryError, OSError, TypeError, ValueError) as error:
            typer.echo(f"Error: {error}", err=True)
            raise typer.Exit(2) from None

    return run


for command in (check, encode, search, evaluate, train, predict, demo):
    app.command()(_without_traceback(command))
