"""What each policy would cost and deliver, from trials of the real policies in memory."""

import math
import time
from dataclasses import astuple, dataclass, replace
from functools import cache, partial
from statistics import mode

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from turkorch.inference.answers import UNKNOWN
from turkorch.money import Cents
from turkorch.policy.audit import Proof, proof_needed
from turkorch.policy.catalog import POLICIES
from turkorch.policy.decisions import Goal, History, Policy, StopReason
from turkorch.simulation.fitted import FittedCrowds, shows_the_crowd
from turkorch.simulation.trials import Crowds, Scenario, Trial

COVERAGE = 0.9
FULL_TRIALS = 19  # a 20th outcome falls between their extremes nine times in ten
USUAL_TRIALS, FINISHING_TRIALS, FEWEST_TRIALS = 9, 5, 3
PROBE_WORK, TRIAL_WORK = 1_500, 110_000  # in simulated answers
MOST_SAVED = 0.7  # by scale, of the cost beyond one answer a task
SCALING_DOUBT = 0.25  # of that saving, added to both ends of the range
SECONDS = 6.0  # after which a slow machine settles for fewer trials, and so for wider ranges
NO_LIMIT = 300  # answers a task
PACE_SPREAD = 1.64  # nine in ten workers are within this factor of the usual time for a task


@dataclass(frozen=True)
class Range:
    """Nine outcomes in ten fall between `low` and `high`."""

    low: float
    typical: float
    high: float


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


def forecast(goal: Goal, budget: Cents, crowds: Crowds, history: History | None = None) -> Plan:
    """`budget` is what is left. `crowds` is assumed until the history shows the real crowd."""
    start = time.monotonic()
    scenario = Scenario(goal, crowds)
    if history and shows_the_crowd(goal, history):
        fitted = FittedCrowds(goal, history)
        scenario = Scenario(goal, fitted, history, fitted.error_floor)
    proof = proof_needed(max(int((goal.gold == UNKNOWN).sum()), 1), goal.target_error)
    forecasts = {}
    for index, (name, policy) in enumerate(POLICIES.items()):
        deadline = start + SECONDS * (index + 2) / (len(POLICIES) + 1)  # the first is the slowest
        forecasts[name] = _Forecaster(scenario, policy, deadline).forecast(budget, proof)
    return Plan(forecasts, proof, from_answers=scenario.history is not None)


def hourly_pay(reward: Cents, tasks_per_hit: int, seconds_per_task: float) -> Range:
    """Cents an hour, for nine workers in ten around the usual pace."""
    usual = reward * 3600 / (tasks_per_hit * seconds_per_task)
    return _whole(Range(usual / PACE_SPREAD, usual, usual * PACE_SPREAD))


def range_of(outcomes: ArrayLike, most: float = math.inf) -> Range:
    """The extremes of the trials, stretched about their median if the trials are few."""
    values = np.asarray(outcomes, dtype=float)
    low, typical, high = np.quantile(values, [0, 0.5, 1]).tolist()
    stretch = float(ndtri((1 + COVERAGE) / 2) / ndtri(len(values) / (len(values) + 1)))
    low, high = typical - stretch * (typical - low), typical + stretch * (high - typical)
    return Range(min(max(low, 0), most), min(typical, most), min(high, most))


class _Forecaster:
    """Trials of one policy, on as many of the tasks as time allows."""

    def __init__(self, scenario: Scenario, policy: Policy, deadline: float) -> None:
        self.scenario, self.deadline = scenario, deadline
        self.trial = cache(partial(scenario.trial, policy))
        self.no_limit = scenario.money_for(NO_LIMIT)
        probe = self.trial(self.no_limit, scenario.tasks_within(PROBE_WORK, 1), 0)
        n_tasks = scenario.goal.n_tasks
        self.size = scenario.tasks_within(TRIAL_WORK, probe.answers / n_tasks)
        quick = self.size <= scenario.tasks_within(TRIAL_WORK / 4, probe.answers / n_tasks)
        self.n_trials = FULL_TRIALS if quick else USUAL_TRIALS
        # What the trials spend, and what that comes to in the whole campaign.
        self.in_trials = self.in_campaign = [0, self.no_limit]
        self.doubt = 0.0
        if probe.piloted and self.size < n_tasks:
            self._allow_for_scale()

    def forecast(self, budget: Cents, proof: Proof) -> Forecast:
        goal = self.scenario.goal
        allowed = float(np.interp(budget, self.in_campaign, self.in_trials))
        trials = self._trials(allowed, self.n_trials)
        stops = [trial.reason for trial in trials]
        finished = self._trials(self.no_limit, FINISHING_TRIALS) if "budget" in stops else trials
        errors = np.array([trial.error for trial in trials])
        error = range_of(errors, most=1)
        if self.size < goal.n_tasks:  # rarer errors than this escape a trial
            error = replace(error, high=min(max(error.high, 1 / self.size), 1))
        cost = self._cost(trials, budget)
        answers_a_cent = sum(t.answers for t in trials) / max(sum(t.cost for t in trials), 1)
        return Forecast(
            cost=_whole(cost),
            answers=_whole(Range(*(answers_a_cent * cents for cents in astuple(cost)))),
            rounds=_whole(range_of([trial.rounds for trial in trials])),
            error=error,
            chance_of_target=float(np.mean(errors <= goal.target_error)),
            chance_of_proof=float(np.mean([proof.chance(error) for error in errors])),
            chance_out_of_budget=stops.count("budget") / len(stops),
            usual_stop=mode(stops),
            cost_to_finish=_whole(self._cost(finished, math.inf)),
            trials=len(trials),
            simulated_tasks=self.size,
        )

    def _allow_for_scale(self) -> None:
        """A policy that pays to learn the crowd costs less a task, about as 1/√n, on more tasks."""
        scenario = self.scenario
        large, small = (
            float(np.mean([self.trial(self.no_limit, size, n).cost for n in range(FEWEST_TRIALS)]))
            for size in (self.size, max(self.size // 4, 1))
        )
        # No saving is made on each task's first answer.
        firsts = scenario.money_for(scenario.unanswered_share)
        saving = (small - large) * (1 - math.sqrt(self.size / scenario.goal.n_tasks))
        saving = min(saving, MOST_SAVED * (large - firsts))
        if saving > 0 and large < self.no_limit:
            self.in_trials = [0, firsts, large, self.no_limit]
            self.in_campaign = [0, firsts, large - saving, self.no_limit]
            self.doubt = SCALING_DOUBT * saving

    def _trials(self, budget: float, count: int) -> list[Trial]:
        trials: list[Trial] = []
        while len(trials) < (count if time.monotonic() < self.deadline else FEWEST_TRIALS):
            trials.append(self.trial(budget, self.size, len(trials)))
        return trials

    def _cost(self, trials: list[Trial], budget: float) -> Range:
        costs = np.interp([trial.cost for trial in trials], self.in_trials, self.in_campaign)
        cost = range_of(costs, most=budget)
        if (
            all(trial.reason == "budget" for trial in trials)
            and self.size < self.scenario.goal.n_tasks
        ):
            return replace(cost, high=min(budget, self.no_limit))
        return Range(
            max(cost.low - self.doubt, 0), cost.typical, min(cost.high + self.doubt, budget)
        )


def _whole(exact: Range) -> Range:
    return Range(*(round(value) for value in astuple(exact)))
