import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom, binomtest, hypergeom

from benchmarks.audit import proven_share
from turkorch.inference.answers import UNKNOWN
from turkorch.policy.audit import (
    allowed_errors,
    default_size,
    judge,
    proof_needed,
    risk_of_look,
    upper_bound,
)

MANY = 10**7
targets = st.sampled_from([0.001, 0.01, 0.03, 0.05, 0.2, 0.45])


@pytest.mark.parametrize(("errors", "size"), [(0, 1), (0, 100), (8, 500), (99, 100), (5, 5)])
def test_the_bound_is_clopper_pearson(errors, size):
    exact = binomtest(errors, size, alternative="less").proportion_ci(0.96).high
    assert upper_bound(errors, size, MANY, 0.04) == pytest.approx(exact)


def test_all_looks_share_five_percent():
    assert [risk_of_look(look) for look in range(3)] == pytest.approx([0.04, 0.005, 0.0025])
    assert sum(map(risk_of_look, range(2000))) == pytest.approx(0.05)
    assert upper_bound(0, 500, MANY, risk_of_look(2000)) > 0.99


def test_three_percent_allows_eight_errors_in_500_and_fewer_at_a_second_look():
    assert [allowed_errors(500, 20_000, 0.03, look) for look in (0, 1)] == [8, 5]
    assert allowed_errors(50, 20_000, 0.03) is None


@given(st.integers(1, 3000), st.floats(0, 1), targets)
def test_labels_just_over_the_target_seldom_pass_a_draw_without_replacement(n_tasks, part, target):
    size = max(1, round(part * n_tasks))
    allowed = allowed_errors(size, n_tasks, target)
    wrong = next(count for count in range(n_tasks + 1) if count / n_tasks > target)
    assert allowed is None or hypergeom.cdf(allowed, n_tasks, wrong, size) <= 0.04


@given(st.integers(1, 10**6), targets, st.integers(0, 5))
def test_the_default_size_and_its_margin_pass_four_times_in_five(n_tasks, target, look):
    proof = proof_needed(n_tasks, target, look=look)
    assert proof.smallest_size <= proof.size == default_size(n_tasks, target, look) <= n_tasks
    assert allowed_errors(proof.smallest_size, n_tasks, target, look) is not None
    assert allowed_errors(proof.smallest_size - 1, n_tasks, target, look) is None
    assert proof.aim <= target
    if proof.size < n_tasks:
        assert proof.aim >= target / 2
        assert binom.cdf(proof.allowed_errors, proof.size, proof.aim) == pytest.approx(0.8)


def test_an_audit_of_every_task_gives_the_error_itself():
    labels = np.zeros(100, np.int32)
    audited = (np.arange(100) < 3).astype(np.int32)
    assert judge(labels, audited, 2, 0.03).overall.upper_bound == 0.03
    assert judge(labels, audited, 2, 0.03).overall.proven
    assert not judge(labels, audited, 2, 0.029).overall.proven


def test_classes_are_judged_apart_and_share_the_risk():
    labels = np.arange(30_000, dtype=np.int32) % 3
    audited = np.where(np.arange(30_000) < 900, labels, UNKNOWN)
    audited[2:60:3] = 0
    verdict = judge(labels, audited, 4, 0.05)
    assert (verdict.overall.size, verdict.overall.errors, verdict.overall.proven) == (900, 20, True)
    assert [bound.proven for bound in verdict.by_class] == [True, True, False, False]
    assert verdict.by_class[0].upper_bound == upper_bound(0, 300, 10_000, 0.01)
    assert verdict.by_class[3].size == 0


def test_a_missing_label_is_an_error():
    assert judge(np.array([UNKNOWN, 1]), np.array([0, 1]), 2, 0.1).overall.errors == 1


def test_drawing_again_until_it_passes_does_not_work():
    assert proven_share(2000, wrong=101, target=0.05, looks=10, audits=200) <= 0.05
    assert proven_share(2000, wrong=20, target=0.05, looks=1, audits=50) >= 0.9
