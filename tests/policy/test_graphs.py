from collections import Counter
from itertools import chain

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from turkorch.policy.graphs import regular_hits


@given(st.sets(st.integers(0, 500), max_size=60), st.integers(0, 12), st.integers(1, 70))
def test_any_subset_gets_a_simple_regular_graph_of_the_fewest_hits(tasks, degree, size):
    hits = regular_hits(sorted(tasks), degree, size, np.random.default_rng(degree))
    assert Counter(chain(*hits)) == Counter(dict.fromkeys(tasks, degree))
    assert all(len(set(hit)) == len(hit) <= size for hit in hits)
    if hits:
        assert max(map(len, hits)) - min(map(len, hits)) <= 1
        assert (len(hits) - 1) * min(size, len(tasks)) < len(tasks) * degree


def test_the_first_hits_cover_the_tasks_evenly():
    hits = regular_hits(range(103), 5, 20, np.random.default_rng(0))
    for taken in range(1, len(hits)):
        counts = np.bincount(list(chain(*hits[:taken])), minlength=103)
        assert np.ptp(counts) <= 1


def test_the_graph_is_connected_and_follows_the_seed():
    hits, again, other = (
        regular_hits(range(1000), 2, 20, np.random.default_rng(seed)) for seed in (1, 1, 2)
    )
    assert hits == again != other
    edges = np.array([(task, 1000 + index) for index, hit in enumerate(hits) for task in hit])
    graph = coo_array((np.ones(len(edges)), edges.T), shape=(1100, 1100))
    assert connected_components(graph, directed=False)[0] == 1
