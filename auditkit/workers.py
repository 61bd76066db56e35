"""Runs independent tasks on one process, several, or a Dask cluster, and reports progress."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from auditkit.errors import AuditError

Task = TypeVar("Task")
Answer = TypeVar("Answer")

# Called with what is being done, the steps finished and the steps in all.
Progress = Callable[[str, int, int], None]


@dataclass(frozen=True)
class Workers:
    jobs: int = 1
    scheduler: str | None = None
    progress: Progress | None = None

    def __post_init__(self) -> None:
        if self.jobs < 1 and self.jobs != -1:
            raise AuditError(f"jobs must be 1 or more, or -1 for every core; got {self.jobs}.")

    def track(self, label: str, items: Iterable[Task], total: int) -> Iterator[Task]:
        """Yield the items, showing how many are done."""
        report = self.progress or (lambda *_: None)
        report(label, 0, total)
        for done, item in enumerate(items, start=1):
            yield item
            report(label, done, total)

    def map(
        self,
        label: str,
        function: Callable[[Any, Task], Answer],
        shared: Any,
        tasks: Sequence[Task],
    ) -> list[Answer]:
        """`function(shared, task)` for each task, in order.

        Callers cut their work into tasks without regard to the number of workers and seed each
        task by name. That is what makes the numbers the same everywhere.
        """
        answers: Iterable[Answer]
        if self.jobs == 1 or len(tasks) < 2:
            answers = (function(shared, task) for task in tasks)
        else:
            from joblib import Parallel, delayed

            run = Parallel(n_jobs=self.jobs, return_as="generator")
            answers = run(delayed(function)(shared, task) for task in tasks)
        return list(self.track(label, answers, len(tasks)))
