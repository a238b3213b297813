"""How many threads ``n_jobs`` means."""

import joblib

from tmcore.errors import SpecError


def thread_count(n_jobs: int | None) -> int:
    """None and -1 mean every core that this process may use, -2 all but one, and so on."""
    if n_jobs == 0:
        raise SpecError("n_jobs is 0. Give a number of threads, or -1 for every core.")
    if n_jobs is not None and n_jobs > 0:
        return n_jobs
    return max(1, int(joblib.cpu_count()) + 1 + (n_jobs or -1))
