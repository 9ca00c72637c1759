"""Scheduling of a study's seeds in batches, in this process or on any `concurrent.futures.Executor`.

Both schedulers take `pending_seeds`, which lists the seeds to run for each job, and pass each completed batch
to `on_batch`. They report the completed seeds even when an exception, such as Ctrl-C, stops them.
"""

import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Executor, Future, wait

from .._progress import ProgressBar
from ..errors import WumpusError
from .analysis import MetricCollector
from .jobs import CompletedBatch, Job

# The target duration of a batch, and so the interval between progress updates.
_BATCH_SECONDS = 0.5
_POLL_SECONDS = 0.2
_MAX_BATCH_GROWTH = 16
# A batch takes at most this fraction of its job's remaining seeds, so that workers finish together.
_MIN_REMAINING_BATCHES = 16
# The limit on submitted tasks starts low, while batches are small, and grows with each completed task.
_INITIAL_TASK_LIMIT = 64
_TASK_LIMIT_INCREMENT = 4
_MAX_TASK_LIMIT = 1024

type BatchCallback = Callable[[CompletedBatch], None]
type _TaskFuture = Future[tuple[CompletedBatch, float]]


def run_jobs(
    executor: Executor | None,
    jobs: Sequence[Job],
    pending_seeds: Sequence[list[int]],
    on_batch: BatchCallback,
    completed_count: int = 0,
) -> None:
    """Runs on `executor`, or in this process if it is None. The progress bar starts at `completed_count`."""

    def report_batch(batch: CompletedBatch) -> None:
        nonlocal completed_count
        if batch.seeds:
            on_batch(batch)
        completed_count += len(batch.seeds)
        progress_bar.update(completed_count)

    with ProgressBar("seeds", completed_count + sum(map(len, pending_seeds))) as progress_bar:
        if executor is None:
            _run_locally(jobs, pending_seeds, report_batch)
        else:
            _run_on_executor(executor, jobs, pending_seeds, report_batch)


def _run_locally(jobs: Sequence[Job], pending_seeds: Sequence[list[int]], on_batch: BatchCallback) -> None:
    """Runs the jobs in order. The core distributes each batch over its own threads."""
    for job_index, (job, seeds) in enumerate(zip(jobs, pending_seeds, strict=True)):
        start = 0
        while start < len(seeds):
            collector = MetricCollector(job.analyses)
            try:
                job.extend_study(collector, seeds[start : start + job.max_batch_size], _BATCH_SECONDS)
            finally:
                metrics = collector.collect_records()
                completed_seeds = seeds[start : start + len(metrics)]
                on_batch(CompletedBatch(job_index, completed_seeds, metrics))
            start += len(metrics)


def _run_timed_batch(job_index: int, job: Job, seeds: list[int]) -> tuple[CompletedBatch, float]:
    """Runs on a worker. Returns the completed batch, and the elapsed seconds."""
    start_time = time.perf_counter()
    batch = CompletedBatch(job_index, seeds, job.run_seeds(seeds))
    return batch, time.perf_counter() - start_time


def _run_on_executor(
    executor: Executor, jobs: Sequence[Job], pending_seeds: Sequence[list[int]], on_batch: BatchCallback
) -> None:
    """Submits one task for each batch. A job's batch size starts at 1, and adapts to `_BATCH_SECONDS`."""
    seed_queues = {job_index: deque(seeds) for job_index, seeds in enumerate(pending_seeds) if seeds}
    batch_sizes = dict.fromkeys(seed_queues, 1)
    tasks: list[_TaskFuture] = []
    task_limit = _INITIAL_TASK_LIMIT

    def submit_batch() -> None:
        job_index, queue = next(iter(seed_queues.items()))
        batch_size = min(batch_sizes[job_index], len(queue) // _MIN_REMAINING_BATCHES + 1)
        seeds = [queue.popleft() for _ in range(batch_size)]
        tasks.append(executor.submit(_run_timed_batch, job_index, jobs[job_index], seeds))
        if not queue:
            del seed_queues[job_index]

    def collect_batch(future: _TaskFuture) -> None:
        tasks.remove(future)
        batch, elapsed_seconds = future.result()
        on_batch(batch)
        target_size = int(len(batch.seeds) * _BATCH_SECONDS / max(elapsed_seconds, 1e-6))
        max_size = min(_MAX_BATCH_GROWTH * len(batch.seeds), jobs[batch.job_index].max_batch_size)
        batch_sizes[batch.job_index] = max(1, min(target_size, max_size))

    try:
        while seed_queues or tasks:
            while seed_queues and len(tasks) < task_limit:
                submit_batch()
            wait(tasks, _POLL_SECONDS, FIRST_COMPLETED)
            # The result of `wait` omits a future that was cancelled before any worker dequeued it.
            for future in [future for future in tasks if future.done()]:
                collect_batch(future)
                task_limit = min(task_limit + _TASK_LIMIT_INCREMENT, _MAX_TASK_LIMIT)
    except CancelledError:
        raise WumpusError(
            "the executor cancelled some seeds", "keep the executor open until replicate returns"
        ) from None
    finally:
        for future in list(tasks):
            if not future.cancel() and future.done() and future.exception() is None:
                collect_batch(future)
