"""Whether to buy or to stop, and why."""

from dataclasses import replace

import numpy as np

from turkorch.inference.result import all_alike
from turkorch.policy.decisions import Buy, Goal, History, Stop
from turkorch.policy.targeted.crews import MAX_MISSED
from turkorch.policy.targeted.doubts import gold_refutes_the_favoured, looks_like_guessing
from turkorch.policy.targeted.plan import Plan
from turkorch.policy.targeted.situation import Situation, assess
from turkorch.policy.turnout import idle_rounds

MAX_FAILED_CHECKS = 3
MAX_IDLE_ROUNDS = 3
MAX_TOP_UPS = 12
STALLED = "Workers are not taking the HITs."
NO_HELP = "More answers would not settle the remaining tasks."
DIVIDED = (
    "The workers form camps that each agree among themselves, and one may be a ring. "
    "Gold tasks or an audit would show which is right."
)


def targeted(goal: Goal, history: History) -> Buy | Stop:
    now = assess(goal, history)
    decision = _decide(now)
    gave_up = isinstance(decision, Stop) and decision.reason in ("plateau", "stalled")
    if gave_up and (now.roster.missed >= MAX_MISSED).any():
        # Those who seemed to have left get a last call, in case they are all that is missing.
        last_call = _decide(replace(now, roster=replace(now.roster, missed=0 * now.roster.missed)))
        if isinstance(last_call, Buy):
            return Stop("stalled", now.reading(STALLED)) if idle_rounds(history) else last_call
    return decision


def _decide(now: Situation) -> Buy | Stop:
    goal, history = now.goal, now.history
    if stop := _finished(now):
        return stop
    if history.budget < min(goal.prices):
        return Stop("budget", now.reading("The budget is spent."))
    if idle_rounds(history) < MAX_IDLE_ROUNDS and (order := Plan(now).buy()).batches:
        return order
    if now.unlabelled.any() or idle_rounds(history):
        return Stop("stalled", now.reading(STALLED))
    return _plateau(now, "No worker is left whose answers would help.")


def _finished(now: Situation) -> Stop | None:
    if not now.to_label.any():
        return Stop("complete", now.reading("Every task is gold."))
    if now.check.failures >= MAX_FAILED_CHECKS:
        return _plateau(now, "The replicas keep failing to bear each other out.")
    if not now.unlabelled.any() and looks_like_guessing(now.history.answers, now.beliefs.skills):
        return _groundless(now, "The workers agree no more often than guessers would.")
    if not now.is_settled:
        endless = now.top_ups >= MAX_TOP_UPS and not now.unlabelled.any()
        return _plateau(now, NO_HELP) if endless else None
    if all_alike(now.labels[now.to_label]):
        return _groundless(now, "Every task has the same label, so agreement shows nothing.")
    if np.count_nonzero(now.history.answers.per_worker()) == 1 and now.have[now.to_label].all():
        return Stop("complete", now.reading("One worker gave every answer, unchecked."))
    if now.divided:
        return _plateau(now, DIVIDED)
    if gold_refutes_the_favoured(now.goal, now.history.answers, now.beliefs.skills):
        return _plateau(now, "The best workers agree on wrong answers to too many gold tasks.")
    if now.risk.sum() > now.allowed:
        return _plateau(now, NO_HELP)
    if now.check.passed:
        return Stop("agreed", now.reading("The second replica agrees as often as was predicted."))
    if not now.has_replicas:
        return Stop(
            "complete", now.reading("The tasks look settled; the team is too small for replicas.")
        )
    return None


def _groundless(now: Situation, note: str) -> Stop:
    """The answers bear no label out, so the risks say nothing either."""
    reading = replace(now.reading(note), estimated_error=None)
    return Stop("plateau", reading, tuple(np.flatnonzero(now.to_label).tolist()))


def _plateau(now: Situation, note: str) -> Stop:
    """Lists the riskiest tasks, as many as the user would have to settle to meet the target."""
    order = np.argsort(-now.risk, kind="stable")
    from_here_on = now.risk[order][::-1].cumsum()[::-1]
    return Stop("plateau", now.reading(note), tuple(order[from_here_on > now.allowed].tolist()))
