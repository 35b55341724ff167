"""Karger, Oh and Shah's low-rank estimator ("Efficient crowdsourcing for multi-class labeling").

K classes become K - 1 questions, "is the class above k?". Each is answered by the top singular
pair of the centred ±1 answers: the left vector scores the tasks, the right one weighs the workers.
Equation numbers are the paper's.
"""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components
from scipy.special import softmax

from turkorch.inference.answers import UNKNOWN, Answers, Codes, Floats, no_gold, tally
from turkorch.inference.result import Inference, normalized
from turkorch.inference.sampling import in_order, sample_tasks
from turkorch.inference.skills import by_worker_and_label, fit_skills

ITERATIONS = 12
BIAS_STEPS = 8
FEW = 5  # answers' worth of shrinkage for each worker's mean and weight
LEAST_WEIGHT = 1e-3  # so that a task which only poor workers saw still follows their answers
GOLD_DOUBT = 1.5  # standard errors by which gold must disagree to reverse the crowd
START_ANSWERS = 100_000
START_ANSWERS_A_WORKER = 20


def spectral(
    answers: Answers,
    gold: Codes | None = None,
    *,
    graph: Codes | None = None,
    shift: bool = True,
    revote: bool = True,
) -> Inference:
    """Label the tasks by eq. 8, or by eq. 7 without `shift`.

    `graph` gives each answer's graph, for the vote across R graphs. `revote` ends with one vote
    weighted by each worker's record against those labels, or against majority vote's if they
    explain the answers better. It supplies the probabilities, which are otherwise 0 or 1.
    """
    gold = no_gold(answers) if gold is None else gold
    if graph is None:
        answers = in_order(answers)
        parts = [answers]
    else:
        parts = [in_order(answers.select(graph == number)) for number in np.unique(graph)]
    graphs = [_Graph(part, gold) for part in parts if len(part)]
    labels = np.zeros(answers.n_tasks, np.int32)
    for k in range(answers.n_classes - 1):
        scores = np.array([each.scores(k, shift) for each in graphs])
        votes = np.sign(scores).sum(axis=0) + np.tanh(scores.sum(axis=0)) / 2  # eq. 3, no ties
        labels[(labels == k) & (votes > 0)] += 1  # eq. 4
    if not revote:
        return Inference.from_scores(_one_hot(labels, answers.n_classes), answers, gold)
    # Where one class holds nearly every task, centring leaves too little for the singular vector.
    plain = tally(answers).argmax(axis=1).astype(np.int32)
    rivals = [labels, plain] if np.sum(plain == gold) >= np.sum(labels == gold) else [labels]
    revotes = (_revote(answers, np.where(gold == UNKNOWN, each, gold)) for each in rivals)
    return Inference.from_scores(max(revotes, key=lambda pair: pair[0])[1], answers, gold)


def spectral_start(answers: Answers, gold: Codes | None = None) -> Floats:
    """Shares of a weighted vote, by task and class, for a worker model to start from.

    The weights come from the most even of the questions, on a sample, so the cost does not grow
    with the number of classes.
    """
    size = max(START_ANSWERS, START_ANSWERS_A_WORKER * answers.n_workers)
    sample, sample_gold = sample_tasks(answers, no_gold(answers) if gold is None else gold, size)
    if not len(sample):
        return normalized(tally(answers))
    below = np.bincount(sample.label).cumsum() / len(sample)
    weights = _Graph(sample, sample_gold).weights(int(np.abs(below - 0.5).argmin()))
    weights += np.abs(weights[sample.worker]).mean() * FEW / (sample.per_worker() + FEW)
    return normalized(tally(answers, np.maximum(weights, LEAST_WEIGHT)[answers.worker]))


def crowd_quality(answers: Answers, prior: Floats) -> float:
    """The paper's q, the mean square of the workers' skills, from 0 to 1; one for all classes.

    It uses no labels, which flatter the workers they were inferred from. An answer's excess
    agreement with the rest of its task has the mean skill × mean skill × the classes' variance,
    so the products of two such excesses of one worker show the square of its skill.
    """
    answers = answers.select(answers.per_task()[answers.task] > 1)
    variance = 1 - prior @ prior
    if not len(answers) or variance <= 0:
        return 0.0
    task, label = answers.task, answers.label
    share = np.bincount(label, minlength=answers.n_classes) / len(answers)
    votes, others = tally(answers), answers.per_task()[task] - 1
    agreement = (votes[task, label] - 1 - (votes @ share)[task] + share[label]) / others
    excess = (agreement - share[label] + share @ share) / variance
    mean_skill = np.sqrt(np.clip(excess.mean(), 0, 1))
    counts = answers.per_worker()
    repeated = counts > 1
    if mean_skill == 0 or not repeated.any():
        return float(mean_skill**2)
    products = np.bincount(answers.worker, excess, len(counts)) ** 2
    products -= np.bincount(answers.worker, excess**2, len(counts))
    square = (products[repeated] / (counts[repeated] - 1)).sum() / counts[repeated].sum()
    return float(np.clip(square / mean_skill**2, mean_skill**2, mean_skill))


class _Graph:
    """The answers on one graph, which are in order."""

    def __init__(self, answers: Answers, gold: Codes) -> None:
        self.answers, self.gold = answers, gold
        self.degree = answers.per_worker()
        self.answered = answers.per_task() > 0
        self.starts = np.concatenate([[0], answers.per_task().cumsum()]).astype(np.int32)
        self.edges = self.matrix(np.ones(len(answers)))
        # Linking each worker to the first of its task joins the same workers as the tasks do.
        first = answers.worker[self.starts[answers.task]]
        links = csr_array((self.edges.data, (first, answers.worker)), (answers.n_workers,) * 2)
        self.n_parts, self.part = connected_components(links, directed=False)
        self.task_part = np.zeros(answers.n_tasks, np.int32)
        self.task_part[answers.task] = self.part[answers.worker]

    def matrix(self, values: Floats) -> csr_array:
        shape = self.answers.n_tasks, self.answers.n_workers
        return csr_array((values, self.answers.worker, self.starts), shape)

    def signs(self, k: int) -> Floats:
        return np.where(self.answers.label > k, 1.0, -1.0)  # eq. 5

    def vote(self, matrix: csr_array, weights: Floats) -> Floats:
        """Each task's weighted mean, centred (eq. 6).

        A mean, where the paper has a sum: on an uneven graph the sum's singular vector gathers
        in the busiest corner, and vanishes from every other connected part.
        """
        means = matrix @ weights / np.maximum(self.edges @ np.abs(weights), np.finfo(float).tiny)
        return np.asarray((means - means[self.answered].mean()) * self.answered)

    def weights(self, k: int) -> Floats:
        """The right singular vector, by power iteration from majority vote, oriented."""
        signs, worker = self.signs(k), self.answers.worker
        totals = np.bincount(worker, signs, len(self.degree))
        centred = self.matrix(signs - ((totals + FEW * signs.mean()) / (self.degree + FEW))[worker])
        by_worker = centred.T
        weights = np.ones(len(self.degree))
        for _ in range(ITERATIONS):
            scores = self.vote(centred, weights)
            weights = by_worker @ scores / (self.degree + FEW)
        weights *= self.orientation(k, scores, weights, float(signs.mean()))[self.part]
        # Few workers are worse than chance: a negative weight counts only beyond its noise.
        noise = 2 * scores[self.answered].std() * signs.std() / np.sqrt(self.degree + FEW)
        return np.where(weights < -noise, weights + noise, np.maximum(weights, LEAST_WEIGHT))

    def orientation(self, k: int, scores: Floats, weights: Floats, mean: float) -> Floats:
        """+1 or -1 for each connected part: by gold where that is clear, else by eq. 7."""
        by_crowd = np.bincount(self.part, np.abs(weights) * weights * self.degree, self.n_parts)
        known = self.gold != UNKNOWN
        part, truth = self.task_part[known], np.where(self.gold[known] > k, 1, -1)
        by_gold = np.bincount(part, scores[known] * (truth - mean), self.n_parts)
        doubt = np.sqrt(np.bincount(part, scores[known] ** 2, self.n_parts) * (1 - mean**2))
        return np.where(np.where(abs(by_gold) > GOLD_DOUBT * doubt, by_gold, by_crowd) < 0, -1, 1.0)

    def scores(self, k: int, shift: bool) -> Floats:
        """Positive for the tasks whose class is above k; 0 for those outside the graph."""
        signs, weights = self.signs(k), self.weights(k)
        scores = self.vote(self.matrix(signs), weights)
        # Spammers pull the plain mean of the answers toward uniform, so it is weighted.
        trust = (np.abs(weights) * weights)[self.answers.worker]
        bias = float(np.clip(trust @ signs / np.abs(trust).sum(), -1, 1))
        if (spread := scores[self.answered].std()) < 1e-9:
            return bias * self.answered.astype(np.float64)
        if not shift:
            return np.asarray(scores / spread)
        # Eq. 8, oriented first, times √(n (1 - s̄²)). The share of either sign is the next s̄.
        for _ in range(BIAS_STEPS):
            shifted = (scores / spread * np.sqrt(1 - bias**2) + bias) * self.answered
            bias = float(np.sign(shifted[self.answered]).mean())
        return np.asarray(shifted)


def _revote(answers: Answers, labels: Codes) -> tuple[float, Floats]:
    """The answers' log-likelihood, and the classes' probabilities, with skills from the labels."""
    skills = fit_skills(answers, (labels[answers.task] == answers.label).astype(np.float64))
    chosen = _one_hot(labels, answers.n_classes)
    scores = skills.evidence(answers) + np.log(normalized((answers.per_task() > 0) @ chosen + 1))
    guessing = by_worker_and_label(answers) * np.log((1 - skills.skill)[:, None] * skills.habit)
    likelihood = np.logaddexp.reduce(scores, axis=1).sum() + guessing.sum()
    # The labels count as one more vote: they alone carry what contrary workers have shown.
    return float(likelihood), softmax(scores + chosen, axis=1)


def _one_hot(labels: Codes, n_classes: int) -> Floats:
    return np.equal.outer(labels, np.arange(n_classes)).astype(np.float64)
