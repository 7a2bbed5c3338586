"""Progress bars that stay out of logs and pipes."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

from joblib.parallel import get_active_backend
from sklearn.utils.parallel import Parallel
from tqdm.auto import tqdm

Item = TypeVar("Item")


def progress(
    items: Iterable[Item], title: str, total: int | None = None, *, verbose: int
) -> Iterable[Item]:
    """Return the items, with a bar on stderr if asked for and if that is a terminal."""
    return tqdm(items, title, total, disable=None if verbose else True)


def run_jobs(
    jobs: Sequence[Any], title: str, *, n_jobs: int | None, verbose: int, **options: Any
) -> Iterable[Any]:
    """Return the results of joblib's delayed calls in order, with a progress bar."""
    # The multiprocessing backend cannot hand results over one by one.
    streams = get_active_backend(**options)[0].supports_return_generator
    parallel = Parallel(n_jobs, return_as="generator" if streams else "list", **options)
    return progress(parallel(jobs), title, len(jobs), verbose=verbose)
