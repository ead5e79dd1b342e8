"""Running jobs on a Dask cluster."""

import logging
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any

from roadscene.batches.plan import Job
from roadscene.errors import RoadsceneError, require_extra
from roadscene.kernels import usable_cores

log = logging.getLogger("roadscene")
_CONNECT_SECONDS = 10


def spread(
    work: Callable[[Job, int], Any], jobs: Sequence[Job], scheduler: str | None, report: Callable[[float], None]
) -> dict[Job, str]:
    """Do the unfinished jobs, and return why any failed. `work` also gets its number of threads.

    Dask gives a lost worker's job to another, which starts it again.
    """
    pending, failures = [job for job in jobs if job.outcome() is None], {}
    if len(pending) < len(jobs):
        log.info("%d of %d recordings are finished already.", len(jobs) - len(pending), len(jobs))
    if not pending:
        return {}
    require_extra("dask", "distributed", "More than one recording")
    from distributed import Client, LocalCluster, as_completed

    with ExitStack() as stack:
        # On a cluster, each of a worker's threads takes a recording.
        workers = min(usable_cores(), len(pending))
        threads = 1 if scheduler else usable_cores() // workers
        local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": logging.ERROR}
        cluster = scheduler or stack.enter_context(LocalCluster(n_workers=workers, threads_per_worker=1, **local))
        try:
            client = stack.enter_context(Client(cluster, timeout=_CONNECT_SECONDS))
        except (OSError, ValueError) as error:
            raise RoadsceneError(f"cannot reach a Dask scheduler at {scheduler}: {error}") from error
        futures = {client.submit(_do, work, job, threads, pure=False): job for job in pending}
        for done, future in enumerate(as_completed(futures), 1):
            if error_found := future.exception():
                failures[futures[future]] = str(error_found)
            elif futures[future].outcome() is None:
                failures[futures[future]] = "its worker does not share this folder"
            report(done / len(pending))
    return failures


def _do(work: Callable[[Job, int], Any], job: Job, threads: int) -> None:
    if job.outcome() is None:
        job.finish(work(job, threads))
