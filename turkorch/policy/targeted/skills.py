"""What is known of each worker's skill: the chance of knowing an answer rather than guessing it.

A skill is a distribution over a grid, under a prior learned for each pool, so that twenty right
answers mean more in a crowd where some are flawless. After any spell of work a worker may lapse
into guessing for good, at a rate that is learned too.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from turkorch.inference.answers import Answers, Codes, Floats
from turkorch.inference.result import normalized

SPELL = 20  # answers
STEP = 0.7  # a full one makes two workers who are compared trade the blame back and forth
# Below zero, a share of the way to being always wrong.
_GRID = np.array(
    [-0.9, -0.4, 0, 0.15, 0.3, 0.45, 0.57, 0.67, 0.75, 0.82, 0.87, 0.91, 0.945, 0.97, 0.988, 0.999]
)
_BASE = normalized(np.array([1, 1, 20, 5, 6, 7, 8, 9, 9, 8, 7, 6, 4, 3, 2, 4], float))
_BASE_WORKERS = 4  # the weight of that shape beside the workers seen
_LAPSES, _SPELLS = 0.05, 100  # the lapse rate's prior, as counts


class Skills:
    """Refined in turn with the tasks' classes."""

    def __init__(self, answers: Answers, pool: Codes, n_pools: int) -> None:
        self.grid = np.where(_GRID < 0, _GRID / (answers.n_classes - 1), _GRID)
        self.prior = np.tile(_BASE, (n_pools + 1, 1))  # by pool; the last is for workers in none
        self.lapse_rate = _LAPSES / _SPELLS
        self.now = np.full(answers.n_workers, self.grid @ _BASE)  # by worker, as expected
        self.spread = np.zeros(answers.n_workers)
        self.by_answer = self.now[answers.worker]  # as its worker's other answers show

        counts = answers.per_worker()
        self._workers = np.flatnonzero(counts)
        self._pool = pool[self._workers]
        spells = -(-counts // SPELL)
        by_worker = np.argsort(answers.worker, kind="stable")
        nth = np.empty(len(answers), np.intp)
        nth[by_worker] = _places(counts)
        spell = (np.cumsum(spells) - spells)[answers.worker] + nth // SPELL
        self._spell_of = spell
        self._in_spell = csr_array(
            (np.ones(len(spell), np.float32), (spell, np.arange(len(spell)))),
            shape=(spells.sum(), len(spell)),
        )
        spells = spells[self._workers]
        self._owner = np.repeat(np.arange(len(spells)), spells)
        self._place = _places(spells)
        self._first, self._last = np.cumsum(spells) - spells, np.cumsum(spells) - 1

    def update(self, support: Floats) -> None:
        """An answer is 1 + skill × its `support` times as likely as a guess."""
        grid = self.grid.astype(np.float32)
        odds = 1 + np.outer(support.astype(np.float32), grid)
        by_spell = (self._in_spell @ np.log(odds)).astype(float)
        running = by_spell.cumsum(axis=0)
        # Row i stands for: this worker kept this skill through spell i, and then lapsed or ended.
        score = running - (running - by_spell)[self._first][self._owner]
        ending = np.full(len(score), np.log(self.lapse_rate))
        ending[self._last] = 0
        score += (ending + self._place * np.log1p(-self.lapse_rate))[:, None]
        score -= np.maximum.reduceat(score.max(axis=1), self._first)[self._owner, None]
        weight = np.exp(score) * self.prior[self._pool][self._owner]
        by_worker = np.add.reduceat(weight, self._first)
        weight /= by_worker.sum(axis=1)[self._owner, None]

        later = weight[::-1].cumsum(axis=0)[::-1]
        during = later - (later - weight)[self._last][self._owner]  # by spell and skill
        lapsed = (1 - during.sum(axis=1)).clip(0)
        apart = during.astype(np.float32)[self._spell_of] / odds  # without the answer itself
        mass, moment = np.stack([np.ones_like(grid), grid]) @ apart.T
        self.by_answer += STEP * (moment / (mass + lapsed[self._spell_of]) - self.by_answer)
        mean = during[self._last] @ self.grid
        self.now[self._workers] = mean
        self.spread[self._workers] = np.sqrt((during[self._last] @ self.grid**2 - mean**2).clip(0))

        self.prior = np.tile(_BASE_WORKERS * _BASE, (len(self.prior), 1))
        np.add.at(self.prior, self._pool, normalized(by_worker))
        self.prior = normalized(self.prior)
        skilled = weight @ (self.grid > 0.5)  # a lapse shows only in those
        lapses = skilled.sum() - skilled[self._last].sum()
        self.lapse_rate = (lapses + _LAPSES) / (lapses + skilled @ self._place + _SPELLS)


def evidence(skill: Floats, n_classes: int) -> Floats:
    """How far one answer is expected to move the log odds of the true class against another."""
    skill = np.clip(skill, 0, _GRID[-1])
    return skill * np.log1p(n_classes * skill / (1 - skill))


def _places(counts: NDArray[np.intp]) -> NDArray[np.intp]:
    """0, 1, ... within each of the runs that have these lengths."""
    return np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
