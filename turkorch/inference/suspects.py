"""Judging two blocs of workers: which one would be the ring, and whether it behaves like one."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from turkorch.inference.answers import UNKNOWN, Answers, Codes, Floats, Mask, tally
from turkorch.inference.blocs import LEVELS, Blocs
from turkorch.inference.result import normalized

MEMBER_ABOVE = 0.6  # the chance of following the bloc
LEAST_DEPARTURE = 0.035  # the share of the tasks on which a ring leaves the others
SWAPPED = 0.94  # the share of the tasks on which one bloc's class fixes the other's
CLASS_SHRINKAGE = 10  # tasks
CLOSE = 0.9  # a bloc's mean level
LOOSEST = 0.8
FALLING_APART = 0.15  # agreement lost on the disputed tasks
LOOSE_SHARE = 0.05  # of the workers, times its looseness: a few loose workers prove little
LUCKY_LEVEL = 0.2  # which a guesser can reach


@dataclass(frozen=True)
class Suspect:
    """One of two blocs, taken for a ring. The other then stands for the truth."""

    answers: Answers
    gold: Codes
    blocs: Blocs
    bloc: int

    @cached_property
    def members(self) -> Mask:
        return np.asarray((self.chances > MEMBER_ABOVE) & (self.answers.per_worker() > 0))

    @property
    def chances(self) -> Floats:
        """Each worker's chance of being a member. A close bloc has no room for lucky guessers."""
        least = 0.5 if self._fidelity()[0] > CLOSE else 0
        return np.asarray(self.blocs.kind[:, self.bloc] @ (least < LEVELS)).clip(0, 1)

    @property
    def disputed(self) -> Floats:
        """Each task's chance that the blocs differ on it."""
        return np.asarray(1 - self.blocs.table.trace())

    @property
    def looseness(self) -> float:
        """How often its least faithful members do not follow it."""
        mean, spread = self._fidelity()
        return 1 - mean + 2 * spread

    @cached_property
    def closing(self) -> float:
        """How much more its members agree on the disputed tasks than on all."""
        return self.agreement(self.disputed) - self.agreement(1.0)

    @cached_property
    def suspicion(self) -> float:
        """To compare with the other bloc's. Without gold there is no proof, only these signs.

        A ring is the minority. Its members are close and alike, where honest workers differ in
        skill. Honest workers do not know which tasks are disputed, and agree there as elsewhere.
        The weights were set on planted rings.
        """
        active = self.answers.per_worker() > 0
        size = np.log(active @ self.chances + 1) + (self.members.sum() > active.sum() / 2) / 2
        mean, spread = self._fidelity()
        known = np.flatnonzero(self.gold != UNKNOWN)
        belief = self.blocs.table.sum(axis=1 - self.bloc)[self.gold[known], known]
        rightness = np.log(0.9 * belief + 0.05).sum()
        return float(mean / 2 - 2.5 * spread + 3 * abs(self.closing) - size - rightness / 3)

    def departs_like_a_ring(self) -> bool:
        """Honest crowds divide too, into the strict and the lenient, or over two similar classes.

        Such schools are loose, and differ on some classes only. So the looser a bloc is, the
        further it must depart from the other, either in all or in every class.
        """
        joint = self.blocs.joint if self.bloc else self.blocs.joint.T  # by truth and ring's answer
        if joint.trace() < 1 / len(joint) and joint.max(axis=1).sum() > SWAPPED:
            # Workers who swap the labels need not know each other, and do harm only by winning.
            might = self.answers.per_worker() @ (self.blocs.kind @ LEVELS)
            return bool(might[self.bloc] > might[1 - self.bloc] / 2)
        looseness, departure = self.looseness - max(self.closing, 0), 1 - joint.trace()
        prior = CLASS_SHRINKAGE / self.answers.n_tasks
        by_class = 1 - (joint.diagonal() + prior * joint.trace()) / (joint.sum(axis=1) + prior)
        share = self.members.sum() / np.count_nonzero(self.answers.per_worker())
        if looseness > min(LOOSEST, share / LOOSE_SHARE):
            return False
        if -self.closing > max(FALLING_APART, 1.2 * departure):  # they only find those tasks hard
            return False
        doubt = np.sqrt(departure / self.answers.n_tasks)
        return bool(
            departure - doubt > max(LEAST_DEPARTURE, 0.75 * looseness)
            or by_class.min() - doubt > np.clip(looseness / 3, 0.08, 0.2)
        )

    def agreement(self, weights: Floats | float) -> float:
        """How often two members give the same answer. `weights` has one entry a task."""
        votes = tally(self.answers.select(self.members[self.answers.worker]))
        sizes = votes.sum(axis=1)
        same, pairs = (votes * (votes - 1)).sum(axis=1), sizes * (sizes - 1)
        return float(np.sum(weights * same) / max(np.sum(weights * pairs), 1e-12))

    def _fidelity(self) -> tuple[float, float]:
        """The mean and the spread of how often its workers follow the bloc.

        Those who follow it less, or gave fewer answers, are less surely in it and count for less.
        """
        by_level = np.sqrt(self.answers.per_worker()) @ self.blocs.kind[:, self.bloc]
        weights = normalized(by_level * LEVELS * (LEVELS > LUCKY_LEVEL))
        mean = weights @ LEVELS
        return float(mean), float(np.sqrt(weights @ (LEVELS - mean) ** 2))
