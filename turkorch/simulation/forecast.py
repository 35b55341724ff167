"""What each policy would cost and deliver, from trials of the real policies in memory."""

from dataclasses import dataclass, replace
from functools import cache, partial
from statistics import fmean, mode
from time import monotonic

import numpy as np

from turkorch.inference.answers import UNKNOWN, Floats
from turkorch.money import Cents
from turkorch.policy.audit import Proof, proof_needed
from turkorch.policy.catalog import POLICIES
from turkorch.policy.decisions import Goal, History, Policy, StopReason
from turkorch.simulation.fitted import FittedCrowds, shows_the_crowd
from turkorch.simulation.ranges import Range, range_of
from turkorch.simulation.trials import Crowds, Scenario, Trial

TRIALS, FEWEST_TRIALS = 7, 3
PROBE_WORK, TRIAL_WORK = 1_500, 32_000  # a trial's simulated answers
SECONDS = 6.5  # after which a slow machine settles for fewer trials, and so for wider ranges
TIME_UNTIL = {"fixed": 0.15, "doubling": 0.4, "targeted": 1}  # the slowest gets what is left
PROBE_LIMIT, NO_LIMIT = 80, 150  # answers a task
SPARE = 0.8  # a policy that finishes on this share of the budget did not have to economise
MOST_SAVED = 0.7  # by scale, of the cost beyond one answer a task
PACE_SPREAD = 1.64  # nine in ten workers are within this factor of the usual time for a task

# Shares added to both ends of a range, for what the trials cannot show. Chosen by simulation.
ROUNDING_DOUBT = 0.015  # of the cost: short HITs weigh differently on fewer tasks
FITTING_DOUBT = 0.08  # of the cost of a policy that picks workers: a fit blurs the best of them
SCALING_DOUBT = 0.25  # of the saving by scale
ERROR_DOUBT = 0.2


@dataclass(frozen=True)
class Forecast:
    """One policy within the budget. Cents, answers and rounds are whole, and count from now on."""

    cost: Range
    answers: Range
    rounds: Range
    error: Range
    chance_of_target: float  # that the labels' error meets it
    chance_of_proof: float  # that the audit then says so
    chance_out_of_budget: float
    usual_stop: StopReason
    cost_to_finish: Range  # were there no budget
    trials: int
    simulated_tasks: int


@dataclass(frozen=True)
class Plan:
    forecasts: dict[str, Forecast]  # by policy
    proof: Proof
    from_answers: bool  # whether the crowd was fitted to the answers so far, or only assumed


def forecast(
    goal: Goal,
    budget: Cents,
    crowds: Crowds,
    history: History | None = None,
    target: float | None = None,
) -> Plan:
    """`budget` is what is left. `crowds` is assumed until the history shows the real crowd.

    `target` is what the labels are judged by, if the goal aims below it.
    """
    start, target = monotonic(), target or goal.target_error
    scenario = Scenario(goal, crowds)
    if history and shows_the_crowd(goal, history):
        fitted = FittedCrowds(goal, history)
        scenario = Scenario(goal, fitted, history, fitted.error_floor)
    proof = proof_needed(max(int((goal.gold == UNKNOWN).sum()), 1), target)
    forecasts = {}
    for name, share in TIME_UNTIL.items():
        forecaster = _Forecaster(scenario, POLICIES[name], deadline=start + share * SECONDS)
        forecasts[name] = forecaster.forecast(budget, target, proof)
    forecasts = {name: forecasts[name] for name in POLICIES}
    return Plan(forecasts, proof, from_answers=scenario.history is not None)


def hourly_pay(reward: Cents, tasks_per_hit: int, seconds_per_task: float) -> Range:
    """Cents an hour, for nine workers in ten around the usual pace."""
    usual = reward * 3600 / (tasks_per_hit * seconds_per_task)
    return Range(usual / PACE_SPREAD, usual, usual * PACE_SPREAD).whole()


class _Forecaster:
    """Trials of one policy, on as many of the tasks as time allows."""

    def __init__(self, scenario: Scenario, policy: Policy, deadline: float) -> None:
        self.scenario, self.deadline = scenario, deadline
        self.n_tasks = scenario.goal.n_tasks
        self.trial = cache(partial(scenario.trial, policy))
        self.no_limit = scenario.money_for(NO_LIMIT)
        self.probe = self._probe(0)
        self.size = self._size(self.no_limit)
        # What the trials spend, and what that comes to in the whole campaign.
        self.in_trials = self.in_campaign = [0, self.no_limit]
        self.saving = 0.0
        if self.probe.piloted and 2 * self.probe.n_tasks < self.size < self.n_tasks:
            self._allow_for_scale()

    def forecast(self, budget: Cents, target: float, proof: Proof) -> Forecast:
        finished, trials = self._trials(float(np.interp(budget, self.in_campaign, self.in_trials)))
        stops = [trial.reason for trial in trials]
        costs = self._costs(trials)
        answers = [t.answers * cost / (t.cost or 1) for t, cost in zip(trials, costs, strict=True)]
        errors = np.array([trial.error for trial in trials])
        size, doubt = trials[0].n_tasks, self._cost_doubt(trials)
        error = range_of(errors)
        if size < self.n_tasks or self.scenario.history:
            error = error.widened(ERROR_DOUBT)
            error = replace(error, high=max(error.high, 1 / size))  # rarer errors escape a trial
        to_finish = range_of(self._costs(finished)).widened(self._cost_doubt(finished))
        return Forecast(
            cost=range_of(costs).widened(doubt).at_most(budget).whole(),
            answers=range_of(answers).widened(doubt).whole(),
            rounds=range_of([trial.rounds for trial in trials]).whole(),
            error=error.at_most(1),
            chance_of_target=float(np.mean(errors <= target)),
            chance_of_proof=float(np.mean([proof.chance(each) for each in errors])),
            chance_out_of_budget=stops.count("budget") / len(stops),
            usual_stop=mode(stops),
            cost_to_finish=to_finish.whole(),
            trials=len(trials),
            simulated_tasks=size,
        )

    def _probe(self, number: int) -> Trial:
        scenario = self.scenario
        limit = scenario.money_for(PROBE_LIMIT)
        return self.trial(limit, scenario.tasks_within(PROBE_WORK, 1), number)

    def _size(self, budget: float) -> int:
        """The tasks of a trial. A budget that buys fewer answers leaves time for more tasks."""
        needed = NO_LIMIT if self.probe.reason == "budget" else self.probe.answers / self.n_tasks
        affordable = budget / (self.scenario.money_for(1) or 1)
        return self.scenario.tasks_within(TRIAL_WORK, min(needed, affordable))

    def _allow_for_scale(self) -> None:
        """A policy that pays to learn the crowd costs less a task, about as 1/√n, on more tasks."""
        small = fmean(self._probe(n).cost for n in range(FEWEST_TRIALS))
        large = fmean(self.trial(self.no_limit, self.size, n).cost for n in range(FEWEST_TRIALS))
        at_small, at_large, at_all = (
            n**-0.5 for n in (self.probe.n_tasks, self.size, self.n_tasks)
        )
        # No saving is made on each task's first answer.
        firsts = self.scenario.money_for(self.scenario.unanswered_share)
        saving = (small - large) * (at_large - at_all) / (at_small - at_large)
        self.saving = max(min(saving, MOST_SAVED * (large - firsts)), 0)
        if self.saving:
            self.in_trials = [0, firsts, large, 2 * self.no_limit]
            self.in_campaign = [0, firsts, large - self.saving, 2 * self.no_limit]

    def _trials(self, budget: float) -> tuple[list[Trial], list[Trial]]:
        """Trials without a budget, and within it. One serves for both where money is to spare."""
        finished = [self.trial(self.no_limit, self.size, n) for n in range(FEWEST_TRIALS)]
        is_short = min(trial.cost for trial in finished) >= SPARE * budget
        size = self._size(budget) if is_short and not self.saving else self.size
        within: list[Trial] = []
        while len(within) < (TRIALS if monotonic() < self.deadline else FEWEST_TRIALS):
            number = len(within)
            if not is_short and number == len(finished):
                finished.append(self.trial(self.no_limit, size, number))
            to_spare = not is_short and finished[number].cost < SPARE * budget
            within.append(finished[number] if to_spare else self.trial(budget, size, number))
        return finished, within

    def _costs(self, trials: list[Trial]) -> Floats:
        return np.interp([trial.cost for trial in trials], self.in_trials, self.in_campaign)

    def _cost_doubt(self, trials: list[Trial]) -> float:
        """The share of the cost by which scaling up, or a fitted crowd, may be off."""
        costs = self._costs(trials)
        fitted = self.scenario.history is not None
        is_exact = all(trial.reason == "complete" for trial in trials) and np.ptp(costs) == 0
        doubt = ROUNDING_DOUBT * (fitted or (trials[0].n_tasks < self.n_tasks and not is_exact))
        if self.probe.piloted and mode(trial.reason for trial in trials) != "budget":
            doubt += FITTING_DOUBT * fitted + SCALING_DOUBT * self.saving / (costs.mean() or 1)
        return float(doubt)
