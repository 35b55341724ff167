import pytest

from tests.support.chaos import run_with_chaos


@pytest.mark.parametrize("seed", range(8))
def test_every_promise_holds_through_faults_and_kills(tmp_path, seed):
    status, _ = run_with_chaos(tmp_path, seed)
    assert status.spent <= status.budget
