"""The default method: the worker model, corrected for what the answers show of themselves."""

import numpy as np

from turkorch.inference.answers import Answers, Codes, Floats, no_gold, tally
from turkorch.inference.confidence import discount, gold_power, tempered
from turkorch.inference.difficulty import error_correlation, fit_difficulty, errors_are_uneven
from turkorch.inference.result import Inference
from turkorch.inference.rings import find_rings, merge_rings
from turkorch.inference.spectral import spectral_start
from turkorch.inference.worker_model import WorkerFit, fit_workers, needs_care

ASSUMED_SKILL = 0.7  # where nothing shows how good the workers are
LEAST_CORRELATION, WORTH_A_NOTE = 0.003, 0.02
DIFFICULTY_SHARE = 0.75  # of the probabilities, where the model of difficulty is used
CORRELATED = (
    "Workers tend to err on the same tasks (correlation {:.2f}), and the confidences allow for it. "
    "Errors that the whole crowd shares show only in gold or an audit."
)
UNCHECKED = (
    "No task has two answers, or an answer and gold, so nothing shows how good the workers are. "
    "The labels are their answers, and the confidences are assumed."
)


def auto(answers: Answers, gold: Codes | None = None) -> Inference:
    gold = no_gold(answers) if gold is None else gold
    if answers.n_classes < 2:
        return Inference.from_scores(tally(answers), answers, gold)
    if not answers.overlap(gold):
        scores = ASSUMED_SKILL * tally(answers) + (1 - ASSUMED_SKILL) / answers.n_classes
        return Inference.from_scores(scores, answers, gold, notes=(UNCHECKED,))
    rings = find_rings(answers, gold)
    answers = merge_rings(answers, rings)
    votes = tally(answers)
    rival = spectral_start(answers, gold) if needs_care(answers) else None
    scores, notes = _calibrated(fit_workers(answers, gold, votes, rival=rival), votes)
    return Inference.from_scores(scores, answers, gold, rings=rings, notes=notes)


def _calibrated(fit: WorkerFit, votes: Floats) -> tuple[Floats, tuple[str, ...]]:
    given, posterior, blind = fit.given, fit.posterior, fit.blind
    counts = given.count(posterior)
    correlation = error_correlation(given, posterior, counts)
    if correlation > LEAST_CORRELATION:
        # The model of difficulty leans on the vote, which gold may have shown to be wrong.
        vote_stands = np.einsum("tk,tk->", posterior, votes) > votes.sum() / given.n_classes
        if vote_stands and errors_are_uneven(counts):
            kinds = fit_difficulty(given, votes)
            posterior = posterior + DIFFICULTY_SHARE * (kinds.posterior - posterior)
            blind = blind + DIFFICULTY_SHARE * (kinds.blind - blind)
        power = discount(given.per_task, correlation)
        posterior, blind = tempered(posterior, power), tempered(blind, power[given.gold_tasks])
    checked = given.per_task[given.gold_tasks] > 0
    if checked.any():
        posterior = tempered(posterior, gold_power(blind[checked], given.gold_classes[checked]))
    return posterior, (CORRELATED.format(correlation),) if correlation > WORTH_A_NOTE else ()
