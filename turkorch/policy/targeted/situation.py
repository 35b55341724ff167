"""Everything that is worked out from a history before anything is decided."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from turkorch.inference.answers import UNKNOWN, Codes, Floats, Mask
from turkorch.inference.methods import infer
from turkorch.policy.decisions import Goal, History, Reading
from turkorch.policy.replicas import MIN_WORKERS
from turkorch.policy.targeted import camps, doubts
from turkorch.policy.targeted.beliefs import Beliefs, believe
from turkorch.policy.targeted.check import Check, last_check
from turkorch.policy.targeted.crews import USELESS_SKILL, newcomer_skill, worker_costs
from turkorch.policy.targeted.demand import Counts, safe_errors
from turkorch.policy.targeted.memo import Suspicion, memos, signature
from turkorch.policy.targeted.roster import NO_POOL, Roster, read_roster

TIGHTENING = 0.7  # of the errors allowed, for each failed check
ENOUGH_SKILL = 10  # a task still open after this much squared skill is too hard for the crowd
SECOND_TRIAL = 2000  # tasks that make one worth its cost
MAX_ANSWERS = 100
MAX_BLANKS = 6
HOPELESS = 0.8  # of the errors allowed: with more on abandoned tasks, the target is out of reach


@dataclass(frozen=True)
class Situation:
    goal: Goal
    history: History  # without the answers of workers who are distrusted
    roster: Roster
    beliefs: Beliefs
    check: Check
    suspicion: Suspicion
    is_learning: bool  # whether the pilot may go on
    top_ups: int
    divided: bool  # into camps, with nothing to show which one is right
    have: Counts  # answers by task
    labels: Codes
    risk: Floats  # by task, of that label
    allowed: float  # the expected errors at which buying ends

    @property
    def to_label(self) -> Mask:
        return np.asarray(self.goal.gold == UNKNOWN)

    @cached_property
    def abandoned(self) -> Mask:
        """Tasks that more answers would not settle, or that nobody useful is left to answer."""
        have, blanks, skill = self.have, self.roster.blanks, self.beliefs.skills.by_answer
        skill_spent = np.bincount(self.history.answers.task, skill**2, len(have))
        tried = (skill_spent >= ENOUGH_SKILL) | (have >= MAX_ANSWERS)
        tried |= blanks >= MAX_BLANKS + 2 * have
        return np.asarray(tried | ~self.answerable & (have + blanks > 0))

    @cached_property
    def answerable(self) -> Mask:
        """Tasks that some useful worker has yet to meet."""
        roster, skills = self.roster, self.beliefs.skills
        newcomers = (roster.newcomers > 0) & (newcomer_skill(skills) > USELESS_SKILL)
        for_hire = np.isfinite(worker_costs(self.goal, roster, skills.now))
        return np.asarray(newcomers.any() | (for_hire.astype(int) @ roster.met < for_hire.sum()))

    @cached_property
    def unlabelled(self) -> Mask:
        """Tasks that still wait for a first answer."""
        return np.asarray(self.to_label & (self.have == 0) & ~self.abandoned)

    @property
    def open_risk(self) -> Floats:
        return np.where(self.abandoned, 0, self.risk)

    @property
    def allowance(self) -> float:
        """What the open risks may sum to."""
        lost = float(self.risk[self.abandoned].sum())
        return self.allowed - lost if lost < HOPELESS * self.allowed else self.allowed

    @property
    def is_settled(self) -> bool:
        return not self.unlabelled.any() and self.open_risk.sum() <= self.allowance

    @property
    def has_replicas(self) -> bool:
        """Whether there are workers enough for a second replica."""
        workers = np.count_nonzero(self.history.answers.per_worker())
        return bool(workers >= MIN_WORKERS and self.answerable[self.to_label].mean() >= 1 / 2)

    def reading(self, note: str) -> Reading:
        agreement = self.check.agreement
        skill = self.beliefs.skills.now[self.history.answers.per_worker() > 0]
        if len(skill) < 2:  # one worker is measured against nobody
            return Reading(note=note)
        return Reading(
            estimated_q=float(skill.clip(0).mean()),
            agreement=agreement.share if agreement else None,
            compared=agreement.compared if agreement else 0,
            estimated_error=float(self.risk.sum() / max(self.to_label.sum(), 1)),
            note=note,
        )


def assess(goal: Goal, history: History) -> Situation:
    roster, everything = read_roster(goal, history), history.answers
    last = next(reversed(memos(history).values()), None)
    suspicion = last["suspicion"] if last else Suspicion(searched=[], now=[], ever=[])
    if not _is_learning(history, extra_trial=False):  # earlier, chance would look like rings
        suspicion = camps.look_for_rings(goal, everything.select(~roster.routed), suspicion)
    distrusted = doubts.lazy_workers(goal, everything, roster.pool)
    distrusted[suspicion["now"]] = True
    roster = replace(roster, pool=np.where(distrusted, NO_POOL, roster.pool))
    heard = ~distrusted[everything.worker]
    answers = everything.select(heard)
    with_ring = set(history.round_of[np.isin(everything.worker, suspicion["now"])].tolist())
    rounds = [
        replace(past, discounted=past.discounted or index in with_ring)
        for index, past in enumerate(history.rounds)
    ]
    history = History(
        answers, history.round_of[heard], history.batch_of[heard], rounds, history.budget
    )
    beliefs = believe(goal, answers, roster.pool)
    check = last_check(goal, history, beliefs)
    have, to_label = answers.per_task(), goal.gold == UNKNOWN
    now = Situation(
        goal,
        history,
        roster,
        beliefs,
        check,
        suspicion,
        is_learning=_is_learning(history, extra_trial=bool(suspicion["now"])),
        top_ups=last["top_ups"] if last and last["goal"] == signature(goal) else 0,
        divided=False,
        have=have,
        labels=beliefs.labels,
        risk=np.where(to_label & (have == 0), 1, beliefs.risk_of(beliefs.labels)),
        allowed=safe_errors(goal.target_error, int(to_label.sum())) * TIGHTENING**check.failures,
    )
    if not now.is_settled or (now.has_replicas and not check.passed):
        return now
    # What counts in the end is the risk of the labels that the user will get.
    final = infer(everything, "auto", goal.gold)
    unrouted = answers.select(~roster.routed[heard])
    suspected = everything.per_worker()[suspicion["ever"]].any()  # and not excluded by the user
    hired = answers.select(roster.routed[heard]).per_worker() > 0
    divided = (
        bool(suspected or final.rings)
        or camps.dissent_is_shared(unrouted, beliefs)
        or camps.outsiders_contradict(answers, hired, beliefs)
    )
    relied_on = hired if hired.any() else camps.favoured(beliefs.skills)
    return replace(
        now,
        divided=divided and not doubts.gold_backs(relied_on, goal, answers, beliefs.skills),
        labels=final.labels,
        risk=np.where(final.labels == UNKNOWN, 1, beliefs.risk_of(final.labels)),
    )


def _is_learning(history: History, extra_trial: bool) -> bool:
    """The pilot is a screening and a trial or two; and one more if a ring had won those."""
    trials = 1 + (history.answers.n_tasks >= SECOND_TRIAL) + extra_trial
    return len(history.rounds) <= trials and all(past.order.pilot for past in history.rounds)
