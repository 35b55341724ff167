"""The default method: the worker model, corrected for what the answers show of themselves."""

import numpy as np

from turkorch.inference.answers import Answers, Codes, Floats, no_gold, tally
from turkorch.inference.assignment import class_clustering
from turkorch.inference.confidence import calibrated_by_gold, discount, tempered
from turkorch.inference.difficulty import error_correlation, errors_are_uneven, fit_difficulty
from turkorch.inference.many_classes import weighted_vote
from turkorch.inference.result import Inference, all_alike
from turkorch.inference.rings import find_rings, merge_rings
from turkorch.inference.spectral import spectral_start
from turkorch.inference.worker_model import fit_workers, needs_care
from turkorch.inference.workers import gives_one_answer

ASSUMED_SKILL = 0.7  # where nothing shows how good the workers are
LEAST_CORRELATION, WORTH_A_NOTE = 0.003, 0.02
FEW_CLASSES = 30
IN_RUNS = 0.05  # the class clustering past which a mix of classes would pass for a bias
DIFFICULTY_SHARE = 0.75  # of the probabilities, where the model of difficulty is used
ATTENTIVE = 0.8  # of the answers, for the vote to mean something
CORRELATED = (
    "Workers tend to err on the same tasks (correlation {:.2f}), and the confidences allow for it. "
    "Errors that the whole crowd shares show only in gold or an audit."
)
SORTED = (
    "Workers got different mixes of classes, as when tasks are posted in sorted order. Each label "
    "leans toward the mix among its workers' other tasks."
)
ALL_ALIKE = (
    "Every task has the same label. If that is wrong, the workers ticked one option without "
    "looking, and the confidences mean nothing."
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
        return Inference.from_scores(
            scores, answers, gold, notes=(UNCHECKED,) if len(answers) else ()
        )
    in_runs = class_clustering(answers) > IN_RUNS
    probabilities, correlation = _estimate(answers, gold, in_runs)
    # Against a crowd that always ticks one option, the honest workers would look like a ring.
    attentive = ~gives_one_answer(answers, probabilities)
    rings = find_rings(
        answers if attentive.all() else answers.select(attentive[answers.worker]), gold
    )
    if rings:
        answers = merge_rings(answers, rings)
        probabilities, correlation = _estimate(answers, gold, in_runs)
    probabilities = calibrated_by_gold(
        probabilities, answers, gold, lambda some: _estimate(answers, some, in_runs)[0]
    )
    notes: tuple[str, ...] = (SORTED,) if in_runs else ()
    notes += (CORRELATED.format(correlation),) if correlation > WORTH_A_NOTE else ()
    labels = probabilities.argmax(axis=1)[answers.per_task() > 0]
    notes += (ALL_ALIKE,) if all_alike(labels) else ()
    return Inference.from_scores(probabilities, answers, gold, rings=rings, notes=notes)


def _estimate(answers: Answers, gold: Codes, in_runs: bool) -> tuple[Floats, float]:
    """The probabilities, and the correlation of the workers' errors."""
    many = answers.n_classes > FEW_CLASSES
    if many and (vote := weighted_vote(answers, gold, in_runs)) is not None:
        return vote, 0.0
    votes = tally(answers)
    rival = spectral_start(answers, gold) if needs_care(answers) else None
    fit = fit_workers(answers, gold, votes, rival=rival, in_runs=in_runs)
    given, posterior = fit.given, fit.posterior
    counts = given.count(posterior)
    correlation = error_correlation(given, posterior, counts)
    if correlation < LEAST_CORRELATION:
        return posterior, correlation
    # The model of difficulty leans on the vote, which gold may have shown to be wrong, and which
    # workers who always tick one option may carry.
    vote_stands = np.einsum("tk,tk->", posterior, votes) > len(answers) / answers.n_classes
    if vote_stands and errors_are_uneven(counts) and _mostly_attentive(answers, posterior):
        posterior += DIFFICULTY_SHARE * (fit_difficulty(given, votes) - posterior)
    return tempered(posterior, discount(given.per_task, correlation)), correlation


def _mostly_attentive(answers: Answers, posterior: Floats) -> bool:
    return bool((~gives_one_answer(answers, posterior))[answers.worker].mean() > ATTENTIVE)
