"""Independent jobs spread over local cores, or over the cluster that the flow has chosen."""

import logging
import sys
from collections.abc import Callable, Sequence
from typing import TypeVar

from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from specimenflow.progress import log, track

Job = TypeVar("Job")
Result = TypeVar("Result")


def fan_out(work: Callable[[Job], Result], jobs: Sequence[Job], label: str) -> list[Result]:
    """Return `work(job)` for each job, in order. Put long jobs first.

    Each job runs on one thread, so results do not depend on the number of cores. A job may run on
    another machine: it must carry its data and its seed.
    """
    results = Parallel(n_jobs=-1, batch_size=1, return_as="generator")(
        delayed(_on_one_thread)(work, job) for job in jobs
    )
    return list(track(results, label, len(jobs)))


def _on_one_thread(work: Callable[[Job], Result], job: Job) -> Result:
    if not log.hasHandlers():  # a worker process: its standard error is the user's terminal
        log.addHandler(logging.StreamHandler(sys.stderr))
        log.setLevel(logging.INFO)
    with threadpool_limits(1):
        return work(job)
