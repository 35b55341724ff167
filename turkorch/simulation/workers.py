"""Simulated workers on the market: they accept a HIT, read its form, and submit it."""

import math
from collections.abc import Sequence

import numpy as np

from turkorch.market import refusals
from turkorch.market.market import Market
from turkorch.market.worker import Worker
from turkorch.mturk.forms import field_names
from turkorch.simulation.crowds import Crowd

AT_WORK_TOGETHER = 20
SHIFT = 2000  # assignments, after which the requester gets a turn
_ID_PREFIX = "ASIMULATED"


def worker_id(worker: int) -> str:
    return f"{_ID_PREFIX}{worker}"


def worker_number(simulated_id: str) -> int:
    return int(simulated_id.removeprefix(_ID_PREFIX))


class FormReader:
    """Answers forms as a crowd would. `fields` names each task's radio group."""

    def __init__(self, crowd: Crowd, fields: Sequence[str]) -> None:
        self.crowd = crowd
        self._task_of = {field: task for task, field in enumerate(fields)}
        self._done = np.zeros(crowd.n_workers, np.int32)

    def fill(self, worker: int, page: str) -> tuple[dict[str, str], float]:
        """The fields that the worker submits, and the seconds that it takes."""
        groups = [name for name in field_names(page) if name in self._task_of]
        tasks = [self._task_of[name] for name in groups]
        labels = self.crowd.answer(worker, tasks, self._done[worker])
        self._done[worker] += len(tasks)
        fields = {name: str(label) for name, label in zip(groups, labels, strict=True)}
        return fields | {"comment": ""}, float(self.crowd.seconds[worker] * len(tasks))


class Workforce:
    """A crowd at work on a market whose clock is virtual."""

    def __init__(self, market: Market, reader: FormReader) -> None:
        self._market, self._reader, self._crowd = market, reader, reader.crowd
        self._rng = np.random.default_rng(self._crowd.seed)
        self._hits_left = self._crowd.stamina.copy()

    def work(self) -> bool:
        """Work until nothing is on offer or the shift ends. False if nothing was submitted."""
        present = self._rng.random(self._crowd.n_workers) < self._crowd.attendance
        submitted = 0
        while (
            submitted < SHIFT and (looking := np.flatnonzero(present & (self._hits_left > 0))).size
        ):
            odds = self._crowd.activity[looking]
            count = min(AT_WORK_TOGETHER, math.ceil(len(looking) / 4))
            arrivals = self._rng.choice(looking, count, replace=False, p=odds / odds.sum())
            finished = self._wave(arrivals.tolist())
            present[np.setdiff1d(arrivals, finished)] = False
            self._hits_left[finished] -= 1
            submitted += len(finished)
        return submitted > 0

    def _wave(self, arrivals: list[int]) -> list[int]:
        """All accept at once, and each submits when done. Returns those who submitted."""
        in_hand = []
        with self._market.writing():
            for number in arrivals:
                worker = Worker(self._market, worker_id(number))
                try:
                    work = worker.accept_next()
                except refusals.Refusal:
                    continue
                fields, seconds = self._reader.fill(number, work.question.content)
                in_hand.append((seconds, number, worker, work.assignment_id, fields))
        finished, elapsed = [], 0.0
        for seconds, number, worker, assignment_id, fields in sorted(in_hand):
            self._market.clock.sleep(seconds - elapsed)
            elapsed = seconds
            try:
                worker.submit(assignment_id, fields)
            except refusals.TooLate:
                continue
            finished.append(number)
        return finished
