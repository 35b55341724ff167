"""Finding workers who share their answers, and counting each such ring as one voter.

Agreement alone is no evidence, since flawless workers agree too. A ring shows as a second bloc:
where its answer is not the crowd's, its members agree with each other, and so do the others.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from turkorch.inference.answers import UNKNOWN, Answers, Codes, Floats, no_gold
from turkorch.inference.blocs import SAME_BLOC, fit_blocs, fit_united
from turkorch.inference.residuals import independent_fit, suggest_split
from turkorch.inference.result import Ring
from turkorch.inference.sampling import sample_tasks
from turkorch.inference.schools import fit_schools
from turkorch.inference.skills import Skills
from turkorch.inference.suspects import Suspect

MOST_RINGS = 10
FEWEST_MEMBERS, FEWEST_OTHERS = 2, 3
SMALLEST_SAMPLE, LARGEST_SAMPLE = 20_000, 1_500_000  # answers
FEWEST_TASKS = 1_000  # in a sample, at up to 50 answers each
SEARCH_DEPTH, NAMING_DEPTH = 30, 200  # answers a worker
LEAST_GAIN, LEAST_GAIN_AN_ANSWER = 20, 0.02  # in log-probability, over independent workers
TABLE_CELLS = 200_000  # tasks × classes², past which classes are folded together
FEWEST_HEAPS, MOST_HEAPS = 4, 12
FITS, CLEAR_DIVISION = 2, 0.4
CLOSE_CALL = 0.25  # between the two blocs' suspicions
TIGHT = 0.08  # no habit of confusion makes a bloc as tight as this


def find_rings(answers: Answers, gold: Codes | None = None) -> tuple[Ring, ...]:
    """The suspected rings, none of which share a worker. Gold tells a ring from the honest."""
    gold = no_gold(answers) if gold is None else gold
    rings: list[Ring] = []
    while len(rings) < MOST_RINGS and (ring := _find_ring(answers, gold, rings)):
        rings.append(ring)
    # A ring that was found while others still hid in the crowd may have taken in honest workers.
    for _ in range(len(rings) - 1):
        del rings[0]
        if ring := _find_ring(answers, gold, rings):
            rings.append(ring)
    return tuple(rings)


def merge_rings(answers: Answers, rings: Sequence[Ring]) -> Answers:
    """Each ring gives one answer a task, its members' commonest, as its first member."""
    if not rings:
        return answers
    voter = np.arange(answers.n_workers, dtype=np.int32)
    for ring in rings:
        voter[list(ring.workers)] = ring.workers[0]
    kept = np.bincount(voter)[voter][answers.worker] == 1
    rows = np.flatnonzero(~kept)
    ballot = answers.task[rows].astype(np.int64) * answers.n_workers + voter[answers.worker[rows]]
    _, choice, votes = np.unique(
        ballot * answers.n_classes + answers.label[rows], return_inverse=True, return_counts=True
    )
    order = np.lexsort((answers.worker[rows], -votes[choice], ballot))
    kept[rows[order[np.diff(ballot[order], prepend=-1) > 0]]] = True
    return replace(answers, worker=voter[answers.worker]).select(kept)


def _find_ring(answers: Answers, gold: Codes, known: Sequence[Ring]) -> Ring | None:
    if known:
        answers = answers.select(~np.isin(answers.worker, [w for r in known for w in r.workers]))
    found = _search(answers, gold, SEARCH_DEPTH)
    if found and len(found[0].answers) < min(len(answers), LARGEST_SAMPLE) / 1.5:
        found = _search(answers, gold, NAMING_DEPTH, found[0].chances)
    if not found:
        return None
    suspect, rest = found
    workers = np.flatnonzero(suspect.members)
    evidence = (
        f"These {len(workers):,} workers go against the rest on about "
        f"{suspect.disputed.mean():.0%} of the tasks. On those tasks two of them give the same "
        f"answer {suspect.agreement(suspect.disputed):.0%} of the time, which independent "
        "mistakes do not explain."
    )
    # Between two flawless blocs only their sizes decided.
    if suspect.suspicion - rest.suspicion < CLOSE_CALL or rest.looseness < TIGHT:
        evidence += " The rest are nearly as suspect; gold tasks would show which side is right."
    return Ring(tuple(workers.tolist()), evidence)


def _search(
    answers: Answers, gold: Codes, depth: int, start: Floats | None = None
) -> tuple[Suspect, Suspect] | None:
    """A ring and the rest, if a sample of `depth` answers a worker shows one."""
    n_workers = int(np.count_nonzero(answers.per_worker()))
    per_task = min(len(answers) // max(int(np.count_nonzero(answers.per_task())), 1), 50)
    size = min(max(depth * n_workers, FEWEST_TASKS * per_task, SMALLEST_SAMPLE), LARGEST_SAMPLE)
    answers, gold = sample_tasks(answers, gold, size)
    if n_workers < FEWEST_MEMBERS + FEWEST_OTHERS or not len(answers):
        return None
    answers, gold = _fold(answers, gold)
    skills, belief = independent_fit(answers)
    if start is None:
        start = 0.3 + suggest_split(answers, skills, belief) / 4
    # Blocs that began close may settle halfway. From the sides they took, a second fit goes on.
    for _ in range(FITS):
        blocs = fit_blocs(answers, skills, start.clip(0.02, 0.95))
        if blocs.joint.trace() > SAME_BLOC:
            return None
        sides = (Suspect(answers, gold, blocs, bloc) for bloc in (0, 1))
        rest, suspect = sorted(sides, key=lambda side: side.suspicion)
        enough = suspect.members.sum() >= FEWEST_MEMBERS and rest.members.sum() >= FEWEST_OTHERS
        if enough and suspect.departs_like_a_ring() and _beats_independence(suspect, rest, skills):
            return suspect, rest
        if blocs.division < CLEAR_DIVISION:
            break
        start = blocs.sides
    return None


def _beats_independence(suspect: Suspect, rest: Suspect, skills: Skills) -> bool:
    answers, blocs = suspect.answers, suspect.blocs
    # Each cell of the joint distribution was fitted, which is worth about one unit by chance.
    independent = fit_united(answers, skills).fit + blocs.joint.size
    if answers.n_classes > 2 and suspect.looseness > TIGHT:
        independent = max(independent, fit_schools(answers, suspect.chances))
    fewer = min(answers.per_worker() @ side.members for side in (suspect, rest))
    return bool(blocs.fit - independent > LEAST_GAIN + LEAST_GAIN_AN_ANSWER * fewer)


def _fold(answers: Answers, gold: Codes) -> tuple[Answers, Codes]:
    """Many classes dealt, commonest first, into a few heaps. That leaves a ring a ring."""
    counts = np.bincount(answers.label, minlength=answers.n_classes)
    affordable = np.clip(np.sqrt(TABLE_CELLS / answers.n_tasks), FEWEST_HEAPS, MOST_HEAPS)
    k = int(np.clip(np.count_nonzero(counts), 2, affordable))
    heap = (np.argsort(np.argsort(-counts, kind="stable")) % k).astype(np.int32)
    folded = replace(answers, label=heap[answers.label], n_classes=k)
    return folded, np.where(gold == UNKNOWN, gold, heap[gold])
