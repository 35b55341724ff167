"""One round's purchase."""

import math
from dataclasses import replace

import numpy as np

from turkorch.inference.answers import Mask
from turkorch.policy.decisions import Buy
from turkorch.policy.targeted import check, demand, pilot
from turkorch.policy.targeted.crews import (
    MAX_AUDIENCES,
    POOR_TURNOUT,
    Crew,
    best_pool,
    form_crews,
    newcomer_skill,
    worker_costs,
)
from turkorch.policy.targeted.demand import Counts
from turkorch.policy.targeted.orders import Order
from turkorch.policy.targeted.situation import Situation
from turkorch.policy.targeted.skills import evidence

PILOT_ROUNDS = 3
TRIAL = 0.85  # answers on trial from each favourite, for each square root of the tasks to be done
SPOT_CHECKS = 0.04  # of first answers get a second one, whatever the worker's record
GOLD_SHARE = 0.02
NEARLY_THERE = 1.5  # times the allowance: the check is bought along with the last answers
REPLICA_EVIDENCE = 2.0  # log odds that the second replica should have for a task


class Plan:
    def __init__(self, now: Situation) -> None:
        self.now, self.goal, self.roster = now, now.goal, now.roster
        self.skills = now.beliefs.skills
        goal, history = now.goal, now.history
        self.rng = np.random.default_rng([goal.seed % 2**32, len(history.rounds)])
        self.risk = np.where(now.unlabelled, now.beliefs.risk_of(now.labels), now.open_risk)
        # Late rounds aim past the mark and take longer steps, so that a campaign ends soon.
        self.lateness = max(len(check.rounds_toward(goal, history)) - 1, 0)
        headroom = max(0.9 - 0.08 * self.lateness, 0.5)
        self.missing = demand.shortfall(self.risk, now.allowance, headroom)
        self.missing[now.unlabelled] += 1e-6
        self.work = int(np.count_nonzero(self.missing))
        self.order = Order(goal, history.budget, self.risk + now.unlabelled, self.rng)
        prices = np.array(goal.prices)
        first_hits = math.ceil(now.unlabelled.sum() / goal.tasks_per_hit)
        self.spare = max(history.budget - first_hits * int(prices.min()), 0)
        # A dear pool is of no use if it leaves some tasks without any answer.
        self.affordable: Mask = prices <= max(history.budget / max(first_hits, 1), prices.min())
        self.pilots = sum(past.order.pilot for past in history.rounds)

    def buy(self) -> Buy:
        """It has no batches if nothing that would help can be had."""
        now, skills = self.now, self.skills
        if not any(past.filled.any() for past in now.history.rounds):
            self._screen(np.flatnonzero(self.roster.newcomers > 0).tolist())
            if self.order.batches:
                return self._round("A pilot, open to all, learns the crowd.", is_pilot=True)
        cost = worker_costs(self.goal, self.roster, skills.now, self.affordable)
        returning = self.roster.turnout >= POOR_TURNOUT
        if returning and np.isfinite(cost).any():
            self._screen(
                pilot.pools_worth_screening(self.goal, self.roster, skills, cost, self.work)
            )
            if self.pilots < PILOT_ROUNDS and self._try_favourites():
                return self._round("The most promising workers are tried further.", is_pilot=True)
        return self._main_round()

    def _screen(self, pools: list[int]) -> None:
        shuffled = self.rng.permutation(np.flatnonzero(self.now.to_label & ~self.now.abandoned))
        # Newcomers are best measured on tasks that others have answered.
        use = self.risk[shuffled] + (self.now.have[shuffled] > 0)
        tasks = shuffled[np.argsort(-use, kind="stable")]
        money = int(pilot.LEARNING_BUDGET * self.spare)
        if self.work:
            pilot.screen(self.order, self.roster, pools, tasks, self.work, money)

    def _try_favourites(self) -> bool:
        """Pairs of the likely best workers share fresh tasks, while much work is still to come."""
        size, fresh = self.goal.tasks_per_hit, np.flatnonzero(self.now.unlabelled)
        hope = (self.skills.now + self.skills.spread / 2).clip(max=1)
        cost = worker_costs(self.goal, self.roster, hope, self.affordable)
        crews = form_crews(self.goal, self.roster, hope, cost, self.goal.n_tasks)[:MAX_AUDIENCES]
        price = max((self.goal.prices[crew.pool] for crew in crews), default=0)
        hits = math.ceil(TRIAL * math.sqrt(len(fresh)) / size)
        if price:
            hits = min(hits, int(pilot.LEARNING_BUDGET * self.spare) // (price * len(crews)))
        pairs = len(crews) * hits * size // 2
        if len(crews) < 2 or not 0 < pairs <= len(fresh) / 3:
            return False
        wanted = np.zeros_like(self.now.have)
        tasks = self.rng.choice(fresh, pairs, replace=False)
        wanted[tasks] = 2
        crews = [replace(crew, hits=hits) for crew in crews]
        nothing_first = np.zeros(len(wanted), bool)
        self.order.give_to_crews(crews, self.roster, wanted, nothing_first, pilot.GOLD_SHARE / 2)
        cost[[worker for crew in crews for worker in crew.audience.workers]] = np.inf
        pilot.call_witnesses(self.order, self.roster, self.skills, cost, tasks)
        return True

    def _main_round(self) -> Buy:
        now, order, roster = self.now, self.order, self.roster
        pool = best_pool(self.goal, roster, self.skills, self.affordable)
        named = pool is None or roster.turnout >= POOR_TURNOUT
        crews = self._crews(self.work) if named else []
        if crews:
            strength = float(np.mean([crew.evidence for crew in crews[: MAX_AUDIENCES // 2]]))
        elif pool is not None:
            strength = float(evidence(newcomer_skill(self.skills), self.goal.n_classes)[pool])
        else:
            return self._round("")
        wanted, memo = self._wanted(strength), check.stamp(self.goal)
        note = f"More answers for {np.count_nonzero(wanted):,} uncertain tasks."
        if self._time_to_check():
            sample = check.draw_sample(
                self.goal, now.labels, now.to_label & (now.have > 0), self.rng
            )
            depth = min(math.ceil(REPLICA_EVIDENCE / max(strength, 1e-3)), pilot.SEATS)
            wanted[sample] = wanted[sample].clip(depth)
            memo |= check.prediction(sample, now.labels, now.risk, now.check)
            note = f"A second replica checks {len(sample):,} random tasks."
        wanted = self._within_budget(wanted, strength, crews[0].pool if crews else pool or 0)
        if crews:
            crews = self._crews(int(wanted.sum()))
            gold_share = GOLD_SHARE if self.spare > pilot.LEARNING_BUDGET * order.budget else 0
            wanted = order.give_to_crews(crews, roster, wanted, now.unlabelled, gold_share)
        if not order.batches and pool is not None:
            order.give_to_newcomers(wanted, roster, pool)
        if not order.batches:  # only those at the cap are left
            crews = [replace(crew, hits=self.work) for crew in crews]
            order.give_to_crews(crews, roster, wanted, now.unlabelled, 0)
        return replace(self._round(note), memo=memo)

    def _crews(self, answers: int) -> list[Crew]:
        skill = self.skills.now
        cost = worker_costs(self.goal, self.roster, skill, self.affordable)
        total = len(self.now.history.answers) + answers
        return form_crews(self.goal, self.roster, skill, cost, total)

    def _wanted(self, strength: float) -> Counts:
        now = self.now
        boldness = 0.8 + 0.2 * self.lateness
        evidences = strength * now.beliefs.ease**2
        wanted = demand.answers_wanted(self.missing, evidences, now.have, min(boldness, 2))
        spot = now.unlabelled & (self.rng.random(len(wanted)) < SPOT_CHECKS)
        return np.maximum(wanted, 2 * spot)

    def _time_to_check(self) -> bool:
        now = self.now
        nearly = now.open_risk.sum() <= NEARLY_THERE * now.allowance
        return bool(now.has_replicas and nearly and not (now.check.passed or now.unlabelled.any()))

    def _within_budget(self, wanted: Counts, strength: float, pool: int) -> Counts:
        """When money is short, half of it is kept back until this round's answers are known."""
        now, size = self.now, self.goal.tasks_per_hit
        limit = self.order.hits_affordable(pool) * size
        if wanted.sum() > limit:
            firsts = int(now.unlabelled.sum())
            step = max(firsts + (limit - firsts) // 3, limit // 2, len(now.history.answers) // 12)
            limit = min(limit, math.ceil(step / size) * size)
        evidences = np.full(len(wanted), strength)
        return demand.most_useful(wanted, limit, self.risk, evidences, now.have)

    def _round(self, note: str, is_pilot: bool = False) -> Buy:
        return Buy(self.order.batches, self.now.reading(note), pilot=is_pilot)
