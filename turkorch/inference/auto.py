"""The default method: the worker model, corrected for what the answers show of themselves."""

import numpy as np

from turkorch.inference.answers import Answers, Codes, Floats, no_gold, tally
from turkorch.inference.confidence import calibrated_by_gold, discount, tempered
from turkorch.inference.difficulty import error_correlation, errors_are_uneven, fit_difficulty
from turkorch.inference.many_classes import too_many_classes, weighted_vote
from turkorch.inference.result import Inference, Ring
from turkorch.inference.rings import find_rings, merge_rings
from turkorch.inference.spectral import spectral_start
from turkorch.inference.worker_model import fit_workers, needs_care
from turkorch.inference.workers import gives_one_answer

ASSUMED_SKILL = 0.7  # where nothing shows how good the workers are
LEAST_CORRELATION, WORTH_A_NOTE = 0.003, 0.02
LARGE = 200_000  # answers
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
    probabilities, correlation = _estimate(answers, gold)
    rings: tuple[Ring, ...] = ()
    # Colluders err together. In a large set that cannot hide, so the search can often be spared.
    if correlation or len(answers) < LARGE or too_many_classes(answers):
        # Against a crowd that always ticks one option, the honest workers would look like a ring.
        attentive = ~gives_one_answer(answers, probabilities)
        rings = find_rings(answers.select(attentive[answers.worker]), gold)
    if rings:
        answers = merge_rings(answers, rings)
        probabilities, correlation = _estimate(answers, gold)
    probabilities = calibrated_by_gold(
        probabilities, answers, gold, lambda some: _estimate(answers, some)[0]
    )
    notes = (CORRELATED.format(correlation),) if correlation > WORTH_A_NOTE else ()
    return Inference.from_scores(probabilities, answers, gold, rings=rings, notes=notes)


def _estimate(answers: Answers, gold: Codes) -> tuple[Floats, float]:
    """The probabilities, and the correlation of the workers' errors."""
    if too_many_classes(answers):
        return weighted_vote(answers, gold), 0.0
    votes = tally(answers)
    rival = spectral_start(answers, gold) if needs_care(answers) else None
    fit = fit_workers(answers, gold, votes, rival=rival)
    given, posterior = fit.given, fit.posterior
    counts = given.count(posterior)
    correlation = error_correlation(given, posterior, counts)
    if correlation < LEAST_CORRELATION:
        return posterior, correlation
    # The model of difficulty leans on the vote, which gold may have shown to be wrong.
    vote_stands = np.einsum("tk,tk->", posterior, votes) > len(answers) / answers.n_classes
    if vote_stands and errors_are_uneven(counts):
        posterior += DIFFICULTY_SHARE * (fit_difficulty(given, votes) - posterior)
    return tempered(posterior, discount(given.per_task, correlation)), correlation
