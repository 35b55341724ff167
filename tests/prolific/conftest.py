import pytest

from tests.support.browser import browser  # noqa: F401
from tests.support.prolific import rigged


@pytest.fixture(autouse=True)
def patient_participants(monkeypatch):
    """Their wait for a study's update is on the wall clock, and a busy machine may outlast it."""
    monkeypatch.setattr("turkorch.market.prolific.bridge.PARTICIPANT_WAIT_SECONDS", None)


@pytest.fixture
def rig(tmp_path):
    with rigged(tmp_path) as made:
        yield made
