"""Which addresses are accepted. Nothing here opens a connection."""

import pytest

from turkorch.campaign.settings.model import Settings
from turkorch.campaign.venues.prolific_checks import site_location
from turkorch.errors import InputError
from turkorch.market.prolific.account import LIVE_API, Service


@pytest.fixture(autouse=True)
def no_variable(monkeypatch):
    monkeypatch.delenv("PROLIFIC_API_URL", raising=False)


def with_public_url(url):
    return Settings(question="?", labels=["a", "b"], budget=1, marketplace={"public_url": url})


@pytest.mark.parametrize("url", ["https://api.example.org/api/v1", "http://api.prolific.com", ":"])
def test_the_token_is_only_for_prolific_or_loopback(url):
    with pytest.raises(InputError, match=r"prolific\.api_url"):
        Service.at(url)


def test_participants_return_to_whichever_service_sent_them():
    assert (
        Service.at(None).completion_url("C1")
        == "https://app.prolific.com/submissions/complete?cc=C1"
    )
    stand_in = Service.at("http://localhost:9000")
    assert stand_in.api_url == "http://localhost:9000/api/v1"
    assert stand_in.completion_url("C1") == "http://localhost:9000/submissions/complete?cc=C1"


@pytest.mark.parametrize("url", ["http://127.0.0.1:8001", "https://localhost", "https://laptop"])
def test_prolific_itself_needs_a_public_https_address(url):
    with pytest.raises(InputError, match="public https://"):
        site_location(with_public_url(url), Service(LIVE_API))


def test_the_site_stays_on_loopback_behind_its_public_address():
    location = site_location(with_public_url("https://work.example.org"), Service(LIVE_API))
    assert location.endpoint_url == "http://127.0.0.1:8000"
