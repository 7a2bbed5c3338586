"""How many threads an encoder, the search or a compiled network may start."""

from numba import config

from ._validation import check_n_jobs


def count_threads(n_jobs: int | None) -> int:
    """Return the threads that `n_jobs` stands for, within this process's cores.

    numba's setting is the number of cores, and joblib lowers it in each of its workers
    to that worker's share. joblib's own count may be that of a whole cluster.
    """
    wanted = check_n_jobs(n_jobs) or 1
    cores: int = config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
    return min(wanted, cores) if wanted > 0 else max(cores + 1 + wanted, 1)
