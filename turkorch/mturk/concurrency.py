"""Many calls at once, with none of their results lost to a failure or to Ctrl-C."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

CONCURRENCY = 32
CHUNK = 8 * CONCURRENCY  # calls between two writes to the ledger


def chunks(items: Sequence[Item]) -> Iterator[Sequence[Item]]:
    return (items[start : start + CHUNK] for start in range(0, len(items), CHUNK))


class Calls:
    def __init__(self, threads: int) -> None:
        self._threads = threads

    @contextmanager
    def recording(
        self, call: Callable[[Item], Result], items: Sequence[Item]
    ) -> Iterator[list[tuple[Item, Result]]]:
        """Yield the calls that succeeded, in order, to be recorded; then raise any failure.

        After a failure or Ctrl-C, calls under way finish and no others start.
        """
        results: dict[int, Result] = {}
        failures: list[BaseException] = []

        def attempt(index: int) -> None:
            try:
                if not failures:
                    results[index] = call(items[index])
            except BaseException as failure:
                failures.append(failure)

        with ThreadPoolExecutor(self._threads) as threads:
            try:
                list(threads.map(attempt, range(len(items))))
            except KeyboardInterrupt as interrupt:
                failures.insert(0, interrupt)
        yield [(items[index], results[index]) for index in sorted(results)]
        if failures:
            raise failures[0]

    def each(self, call: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """For calls that leave nothing to record until all have succeeded."""
        with self.recording(call, items) as done:
            return [result for _, result in done]
