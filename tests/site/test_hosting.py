import csv
import json
import socket
import stat

import pytest
from botocore.exceptions import ClientError
from typer.testing import CliRunner

from tests.support.market import client_for, create_hit
from tests.support.postgres import new_database
from tests.support.site import Person, ServedSite, ServerProcess, submit_url
from turkorch.cli.market import app
from turkorch.errors import InputError, TurkorchError
from turkorch.market import hosting
from turkorch.market.hosting import host_market
from turkorch.market.market import Keys


@pytest.fixture(autouse=True)
def no_lingering(monkeypatch):
    monkeypatch.setattr(hosting, "LINGER_SECONDS", 0)


def market(*arguments):
    result = CliRunner().invoke(app, [*map(str, arguments), "--json"], catch_exceptions=False)
    return json.loads(result.stdout)


def link_of(folder, name, *options):
    return market("invite", folder, name, *options)["invitations"][0]["link"]


def requester_of(folder):
    keys = market("keys", folder)
    url = keys.pop("endpoint_url")
    return ServedSite(None, url, client_for(url, Keys(**keys), attempts=3))


def test_link_printed_beforehand_works_each_time_the_market_starts(tmp_path):
    link = link_of(tmp_path, "Zoë")
    for _ in range(2):
        with host_market(tmp_path) as hosted:
            assert hosted.started and hosted.private and link.startswith(hosted.public_url)
            assert "Zoë" in Person(hosted.public_url).get(link).text
    assert link_of(tmp_path, "zoë") == link
    for name in ("market.db", "market.json"):
        assert stat.S_IMODE((tmp_path / name).stat().st_mode) == 0o600


def test_invitations_follow_the_campaigns_settings_and_can_be_revoked(tmp_path):
    (tmp_path / "campaign.toml").write_text(
        '[marketplace]\npublic_url = "https://Work.example.org/"'
    )
    assert link_of(tmp_path, "first", "second").startswith("https://work.example.org/join/")
    market("invite", tmp_path, "first", "--revoke")
    listed = market("invite", tmp_path)["invitations"]
    assert [(row["name"], row["link"] is None) for row in listed] == [
        ("first", True),
        ("second", False),
    ]


def test_payouts_name_people_and_settle_once(tmp_path):
    with host_market(tmp_path, funds=5_000_000):
        assert market("funds", tmp_path, "--add", "0.50")["available"] == "50000.50"
        site = requester_of(tmp_path)
        local = {"QualificationTypeId": "00000000000000000071", "Comparator": "EqualTo"}
        local["LocaleValues"] = [{"Country": "DE"}]
        site.post(AutoApprovalDelayInSeconds=0, QualificationRequirements=[local])
        person = Person(site.url)
        person.get(link_of(tmp_path, "=first", "--country", "de"))
        person.submit(person.accept())
    assert (
        market("payouts", tmp_path, "-o", tmp_path / "owed.csv", "--mark-paid")["total_owed"]
        == "0.10"
    )
    (row,) = csv.DictReader((tmp_path / "owed.csv").read_text("utf-8-sig").splitlines())
    assert (row["name"], row["owed"], row["verified"]) == ("'=first", "0.10", "true")
    assert market("payouts", tmp_path)["total_owed"] == "0.00"
    assert market("funds", tmp_path)["available"] == "50000.40"


@pytest.mark.parametrize(("kind", "message"), [("prolific", "Prolific"), ("mock", "no market")])
def test_payouts_are_only_for_people_whom_the_owner_pays(tmp_path, kind, message):
    (tmp_path / "campaign.toml").write_text(f'[marketplace]\nkind = "{kind}"')
    with pytest.raises(InputError, match=message):
        market("payouts", tmp_path)
    assert not (tmp_path / "market.db").exists()


def test_payouts_find_a_market_without_its_remembered_address(tmp_path, monkeypatch):
    link_of(tmp_path, "first")
    (tmp_path / "market.json").unlink()
    assert market("payouts", tmp_path)["total_owed"] == "0.00"
    with new_database() as url:
        monkeypatch.setenv("TURKORCH_MARKET_DATABASE", url)
        assert market("payouts", tmp_path / "another-host")["total_owed"] == "0.00"


def test_listing_a_mistyped_folder_creates_no_market(tmp_path):
    with pytest.raises(InputError, match="no market"):
        market("invite", tmp_path / "typo")


def test_served_market_is_reused_checks_keys_survives_a_kill_and_logs_no_secret(tmp_path):
    with ServerProcess(tmp_path) as server:
        with host_market(tmp_path) as hosted:
            assert (hosted.started, hosted.endpoint_url) == (False, server.url)
        with pytest.raises(ClientError, match="signature"):
            create_hit(client_for(server.url, Keys(hosted.access_key_id, "wrong")))
        site, person, link = requester_of(tmp_path), Person(server.url), link_of(tmp_path, "first")
        hit = site.post()
        person.get(link)
        assert person.submit(person.accept()).status_code == 200
        server.kill_and_restart()
        assert site.answers(hit) == [{"t0": "1"}]
        assert person.get(link).status_code == 200
    assert server.process.returncode == 0
    assert link[-32:] not in server.log and hosted.secret_access_key not in server.log


def test_two_hosts_share_one_market_in_postgresql(tmp_path):
    with (
        new_database() as url,
        host_market(tmp_path / "a", database=url) as first,
        host_market(tmp_path / "b", database=url) as second,
    ):
        site, person = requester_of(tmp_path / "a"), Person(first.public_url)
        hit = site.post()
        person.get(link_of(tmp_path / "b", "first"))
        target = submit_url(person.accept()).replace(first.public_url, second.public_url)
        person.post(target, data={"t0": "2"})
        assert site.answers(hit) == [{"t0": "2"}]
    assert not list(tmp_path.glob("*/market.db"))


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://me:hunter2@/db?host=%s",
        "postgres://me@/db?host=%s&password=hunter2",
        "hunter2%s",
    ],
)
def test_unusable_database_is_explained_without_its_password(tmp_path, url):
    with pytest.raises(TurkorchError, match="postgresql") as failure:
        market("keys", tmp_path, "--database", url % tmp_path)
    assert "hunter2" not in str(failure.value)
    assert not (tmp_path / "market.json").exists()


def test_taken_port_is_explained_and_changes_no_link(tmp_path):
    link = link_of(tmp_path, "first")
    with (
        socket.create_server(("127.0.0.1", 0)) as other,
        pytest.raises(TurkorchError, match="port"),
    ):
        market("serve", tmp_path, "--port", other.getsockname()[1])
    assert link_of(tmp_path, "first") == link


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (["payouts"], "no market"),
        (["invite", " "], "not a name"),
        (["invite", "--revoke"], "needs the names"),
        (["serve", "--open-hits", "3"], "need --open-link"),
        (["serve", "--public-url", "https://example.org/market"], "no path"),
        (["funds", "--add", "0.001"], "whole cents"),
    ],
)
def test_bad_input_is_named(tmp_path, command, message):
    with pytest.raises(InputError, match=message):
        market(command[0], tmp_path, *command[1:])
