import pytest

from tests.support.browser import browser  # noqa: F401
from tests.support.prolific import rigged


@pytest.fixture
def rig(tmp_path):
    with rigged(tmp_path) as made:
        yield made
