"""Progress bars that stay out of logs and pipes."""

from collections.abc import Iterable
from typing import TypeVar

from tqdm.auto import tqdm

Item = TypeVar("Item")


def progress(
    items: Iterable[Item], title: str, total: int | None = None, *, verbose: int
) -> Iterable[Item]:
    """Return the items, with a bar on stderr if asked for and if that is a terminal."""
    return tqdm(items, title, total, disable=None if verbose else True)
