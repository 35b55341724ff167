"""One round's purchase."""

import math
from dataclasses import replace

import numpy as np

from turkorch.inference.answers import Floats
from turkorch.inference.methods import infer
from turkorch.money import Cents
from turkorch.policy.decisions import Buy
from turkorch.policy.targeted import check, crews, demand, pilot
from turkorch.policy.targeted.crews import Crew
from turkorch.policy.targeted.demand import Counts
from turkorch.policy.targeted.memo import Memo, signature
from turkorch.policy.targeted.orders import Order
from turkorch.policy.targeted.situation import Situation
from turkorch.policy.targeted.skills import evidence

MAY_WAIT = 0.2  # of the wanted answers, for the next round
RECRUITING_ROUNDS = 5  # after these, the cap gives way if the good workers are still too few
TRIAL = 0.55  # answers on trial from each favourite, for each square root of the tasks to be done
SPOT_CHECKS = 0.03  # of first answers get a second one, whatever the worker's record
LEARNING_BUDGET = 0.55  # of the money that first answers do not need, in one round
SHORT_OF_MONEY = 0.5  # of the budget, wanted for one round
ON_OFFER = 3  # answers for any open task, from which a short budget picks
GOLD_SHARE = 0.02
NEARLY_THERE = 1.5  # times the allowance: the check is bought along with the last answers
REPLICA_EVIDENCE = 2.0  # log odds that the second replica should have for a task


class Plan:
    def __init__(self, now: Situation) -> None:
        goal, history = now.goal, now.history
        self.now, self.goal, self.roster, self.skills = now, goal, now.roster, now.beliefs.skills
        self.rng = np.random.default_rng([goal.seed % 2**32, len(history.rounds)])
        self.risk = np.where(now.unlabelled, now.beliefs.risk_of(now.labels), now.open_risk)
        self.missing = demand.shortfall(self.risk, now.allowance, now.top_ups)
        self.missing[now.unlabelled] += 1e-6
        self.work = int(np.count_nonzero(self.missing))
        self.order = Order(goal, history.budget, self.risk + now.unlabelled, self.rng)
        self.memo = Memo(goal=signature(goal), top_ups=0, suspicion=now.suspicion)
        prices = np.array(goal.prices)
        first_hits = math.ceil(now.unlabelled.sum() / goal.tasks_per_hit)
        spare = max(history.budget - first_hits * int(prices.min()), 0)
        self._reserved = history.budget - int(LEARNING_BUDGET * spare)
        # A dear pool is of no use if it leaves some tasks without any answer.
        self.affordable = prices <= max(history.budget / max(first_hits, 1), prices.min())
        self.pool = crews.best_pool(goal, self.roster, self.skills, self.affordable)
        self.cost = self._costs(self.skills.now)

    def buy(self) -> Buy:
        """It has no batches if nothing that would help can be had."""
        rounds = self.now.history.rounds
        if not any(past.filled.any() for past in rounds):
            self._screen(list(range(len(self.goal.prices))))
            if self.order.batches:
                return self._round("A pilot, open to all, learns the crowd.", is_pilot=True)
        elif self.roster.turnout >= crews.POOR_TURNOUT:
            learning = self.now.is_learning
            self._screen(self._pools_to_recruit_from(self.work if learning else self.work // 4))
            if learning and self._try_favourites():
                return self._round("The most promising workers are tried further.", is_pilot=True)
        return self._main_round()

    @property
    def learning_money(self) -> Cents:
        return max(self.order.budget - self._reserved, 0)

    def _costs(self, skill: Floats) -> Floats:
        cost = crews.worker_costs(self.goal, self.roster, skill)
        return np.where(self.affordable[self.roster.pool], cost, np.inf)

    def _pools_to_recruit_from(self, later_work: int) -> list[int]:
        """Recruits pay off only on the work that is left after this round."""
        goal, roster, history = self.goal, self.roster, self.now.history
        pools = pilot.pools_worth_screening(goal, roster, self.skills, self.cost, later_work)
        room = crews.room(goal, roster, goal.max_share * (len(history.answers) + self.work))
        short_handed = room @ crews.good_workers(self.cost) * goal.tasks_per_hit < self.work
        if not pools and short_handed and len(history.rounds) < RECRUITING_ROUNDS:
            return [self.pool] if self.pool is not None and roster.newcomers[self.pool] == 1 else []
        return pools

    def _screen(self, pools: list[int]) -> None:
        shuffled = self.rng.permutation(np.flatnonzero(self.now.to_label & ~self.now.abandoned))
        # Newcomers are best measured on tasks that others have answered.
        use = self.risk[shuffled] + (self.now.have[shuffled] > 0)
        tasks = shuffled[np.argsort(-use, kind="stable")]
        if self.work:
            pilot.screen(self.order, self.roster, pools, tasks, self.work, self.learning_money)

    def _try_favourites(self) -> bool:
        """Pairs of the likely best workers share fresh tasks, while much work is still to come."""
        goal, roster, fresh = self.goal, self.roster, np.flatnonzero(self.now.unlabelled)
        hope = (self.skills.now + self.skills.spread / 2).clip(max=1)
        cost = self._costs(hope)
        favourites = crews.form_crews(goal, roster, hope, cost, goal.max_share, goal.n_tasks)
        favourites = favourites[: crews.MAX_HIRED - 1]
        hits = math.ceil(TRIAL * math.sqrt(len(fresh)) / goal.tasks_per_hit)
        if price := sum(goal.prices[crew.pool] for crew in favourites):
            hits = min(hits, self.learning_money // price)
        pairs = len(favourites) * hits * goal.tasks_per_hit // 2
        if len(favourites) < 2 or not 0 < pairs <= len(fresh) / 3:
            return False
        tasks = self.rng.choice(fresh, pairs, replace=False)
        wanted = 2 * np.bincount(tasks, minlength=goal.n_tasks)
        favourites = [replace(crew, hits=hits) for crew in favourites]
        self.order.give_to_crews(favourites, roster, wanted, wanted < 0, pilot.GOLD_SHARE / 2)
        cost[[worker for crew in favourites for worker in crew.audience.workers]] = np.inf
        pilot.call_witnesses(self.order, roster, self.skills, cost, tasks, self.learning_money)
        return True

    def _main_round(self) -> Buy:
        now, order, pool = self.now, self.order, self.pool
        named = pool is None or self.roster.turnout >= crews.POOR_TURNOUT
        hired = self._crews(self.work) if named else []
        if not hired and pool is None:
            return self._round("")
        best = hired[: crews.FEWEST_CREWS]
        strength = float(np.mean([crew.evidence for crew in best] or self._newcomer_evidence()))
        wanted, note = self._wanted(strength)
        limit = self.goal.tasks_per_hit * order.hits_affordable(
            hired[0].pool if hired else pool or 0
        )
        if wanted.sum() > (step := self._step(limit)) and wanted.sum() > SHORT_OF_MONEY * limit:
            checking = "prediction" in self.memo and wanted.sum() <= limit
            wanted = wanted if checking else self._most_useful(wanted, step, strength)
        elif now.unlabelled.mean() < SPOT_CHECKS:
            self.memo["top_ups"] = now.top_ups + 1
        self._staff(wanted, self._crews(int(wanted.sum())) if hired else [], strength)
        return self._round(note)

    def _staff(self, wanted: Counts, hired: list[Crew], strength: float) -> None:
        """What the crews cannot take goes to newcomers or, failing those, past the cap."""
        order, roster, pool, first = self.order, self.roster, self.pool, self.now.unlabelled
        recruiting = bool(order.batches)
        gold_share = GOLD_SHARE if self.learning_money > GOLD_SHARE * order.budget else 0
        left = order.give_to_crews(hired, roster, wanted, first, gold_share)
        if recruiting or left.sum() <= MAY_WAIT * wanted.sum():
            return
        if pool is None or roster.newcomers[pool] < 1:
            uncapped = [replace(crew, hits=self.goal.n_tasks) for crew in hired]
            left = order.give_to_crews(uncapped, roster, left, first, 0)
        if pool is not None and left.sum() > MAY_WAIT * wanted.sum():
            weaker = max(round(strength / max(self._newcomer_evidence(), 1e-3)), 1)
            order.give_to_newcomers(left * weaker, roster, pool)

    def _newcomer_evidence(self) -> float:
        skill = crews.newcomer_skill(self.skills)
        return float(evidence(skill, self.goal.n_classes)[self.pool or 0])

    def _crews(self, answers: int) -> list[Crew]:
        """With too few good workers, the rest of the work waits for recruits, or the cap gives."""
        goal, history, cost = self.goal, self.now.history, self.cost
        if self.pool is not None and self.roster.newcomers[self.pool] == 1:
            # After a thin pilot, the best of those who came may be worse than whoever comes next.
            cost = np.where(
                cost <= crews.newcomer_costs(goal, self.skills)[self.pool], cost, np.inf
            )
        good, share = crews.good_workers(cost), goal.max_share
        total = len(history.answers) + int(answers * self.roster.turnout)
        hits = answers / goal.tasks_per_hit
        if self.order.batches and len(history.rounds) < RECRUITING_ROUNDS:
            cost = np.where(good, cost, np.inf)
        elif good.any() and crews.room(goal, self.roster, share * total) @ good < hits:
            share = max(share, crews.SLACK / good.sum())
        return crews.form_crews(goal, self.roster, self.skills.now, cost, share, total)

    def _wanted(self, strength: float) -> tuple[Counts, str]:
        """Answers by task, from workers whose answers bring this much evidence, and what for."""
        now = self.now
        evidences = strength * now.beliefs.ease**2
        wanted = demand.answers_wanted(self.missing, evidences, now.have, now.top_ups)
        spot = now.unlabelled & (self.rng.random(len(wanted)) < SPOT_CHECKS)
        wanted = np.maximum(wanted, 2 * spot)
        nearly = now.open_risk.sum() <= NEARLY_THERE * now.allowance and not now.unlabelled.any()
        if now.check.passed or not (nearly and now.has_replicas):
            return wanted, f"Answers for {self.work:,} unlabelled or uncertain tasks."
        labelled = now.to_label & now.answerable & (now.have > 0)
        sample = check.draw_sample(self.goal, now.labels, labelled, self.rng)
        depth = min(math.ceil(REPLICA_EVIDENCE / max(strength, 1e-3)), pilot.SEATS)
        wanted[sample] = wanted[sample].clip(depth)
        self.memo["prediction"] = check.predict(sample, now.labels, now.risk, now.check)
        return wanted, f"A second replica checks {len(sample):,} random tasks."

    def _step(self, limit: int) -> int:
        """The answers to buy when money is short. The rest waits for what these ones show."""
        now, size, firsts = self.now, self.goal.tasks_per_hit, int(self.now.unlabelled.sum())
        step = max(firsts + (limit - firsts) // 4, len(now.history.answers) // 12, 1)
        return min(limit, math.ceil(step / size) * size)

    def _most_useful(self, wanted: Counts, limit: int, strength: float) -> Counts:
        """With the target out of reach, the doubts of the final method are the better guide."""
        now, risk = self.now, self.risk
        if len(now.history.answers):
            risk = 1 - infer(now.history.answers, "auto", self.goal.gold).probabilities.max(axis=1)
        wanted = np.maximum(wanted, ON_OFFER * (now.to_label & ~now.abandoned))
        return demand.most_useful(wanted, limit, risk, strength, now.have)

    def _round(self, note: str, is_pilot: bool = False) -> Buy:
        return Buy(self.order.batches, self.now.reading(note), self.memo, is_pilot)
