import pytest

from tests.support.site import Person, frame_url, served_site, submit_url
from turkorch.market.site import passes
from turkorch.market.site.state import RATES, open_path
from turkorch.market.site.web import MAX_FORM_BYTES

ANSWER = {"t0": "1"}
ELSEWHERE = {"origin": "http://127.0.0.1:1"}


def refusal(reply, status, words):
    return reply.status_code == status and words in reply.text


@pytest.fixture
def held(site):
    """A HIT, the person who holds it, and their page."""
    hit = site.post()
    person = site.person("holder")
    return hit, person, person.accept()


def test_wrong_links_let_nobody_in(site):
    link, stranger = site.link("first"), Person(site.url)
    altered = link[:-1] + ("0" if link[-1] != "0" else "1")
    for wrong in (altered, "/join/%00%C3%A9", open_path(site.market) + "?workerId=x"):
        assert refusal(stranger.get(wrong), 403, "not valid")
    assert refusal(stranger.get("/work"), 403, "not signed in")


def test_revoking_ends_the_link_the_session_and_the_hold(site, held):
    hit, person, page = held
    link = site.link("holder")
    passes.revoke(site.market, ["Holder"])
    for reply in (
        person.get(link),
        person.get("/work"),
        person.post(submit_url(page), data=ANSWER),
    ):
        assert refusal(reply, 403, "revoked")
    assert site.requester.get_hit(HITId=hit)["HIT"]["NumberOfAssignmentsAvailable"] == 1
    assert site.link("holder") != link
    assert person.get(link).status_code == 403


def test_assignment_of_another_worker_is_out_of_reach(site, held):
    hit, _, page = held
    site.post()
    other = site.person("other")
    form = ANSWER | {"assignmentId": frame_url(page).params["assignmentId"]}
    token = {"token": passes.everyone(site.market)[1].form_token}
    for reply in (
        other.get(page.url),
        other.get(frame_url(page)),
        other.post(f"{page.url}/return", data=token),
        other.post(submit_url(page), data=form),
        other.post(submit_url(other.accept()), data=form),
        other.post("/mturk/externalSubmit", data=form),
    ):
        assert refusal(reply, 403, "not yours")
    assert Person(site.url).post("/mturk/externalSubmit", data=form).status_code == 403
    assert site.answers(hit) == []


def test_second_submission_leaves_the_first(site, held):
    hit, person, page = held
    person.post(submit_url(page), data=ANSWER)
    assert refusal(person.post(submit_url(page), data={"t0": "2"}), 409, "already submitted")
    assert site.answers(hit) == [ANSWER]


def test_late_submission_is_told_so(site, held):
    hit, person, page = held
    site.market.clock.sleep(601)
    for reply in (person.post(submit_url(page), data=ANSWER), person.get(page.url)):
        assert refusal(reply, 410, "has run out")
    assert site.answers(hit) == []


def test_posts_from_other_sites_change_nothing(site, held):
    hit, person, page = held
    form = ANSWER | {"assignmentId": frame_url(page).params["assignmentId"]}
    for reply in (
        person.post(f"{page.url}/return"),
        person.press(page, "return", headers=ELSEWHERE),
        person.press(page, "return", headers={"origin": "null"}),
        person.post(submit_url(page), data=form, headers=ELSEWHERE),
        person.post("/mturk/externalSubmit", data=form, headers=ELSEWHERE),
    ):
        assert reply.status_code == 403
    assert site.answers(hit) == []
    assert person.post("/mturk/externalSubmit", data=form).status_code == 200


def test_ticket_of_a_frame_opens_nothing_else(site, held):
    ticket = frame_url(held[2]).path.removeprefix("/frame/")
    (cookie,) = held[1].cookies
    assert Person(site.url).get(f"/join/{ticket}").status_code == 403
    assert Person(site.url, cookies={cookie: ticket}).get("/work").status_code == 403


def test_large_form_is_refused_whatever_length_it_declares(site, held):
    hit, person, page = held
    chunks = (b"&x=" + b"a" * 2**16 for _ in range(MAX_FORM_BYTES // 2**16 + 1))
    kind = {"content-type": "application/x-www-form-urlencoded"}
    assert refusal(person.post(submit_url(page), content=chunks, headers=kind), 413, "at most")
    assert site.answers(hit) == []


def test_flood_is_slowed_but_loses_no_answer_and_spares_others(site, monkeypatch):
    monkeypatch.setitem(RATES, "worker", (0.001, 6))
    monkeypatch.setitem(RATES, "failure", (0.001, 2))
    site.post()
    person, stranger = site.person("first"), Person(site.url)
    page = person.accept()
    assert [stranger.get("/join/guess").status_code for _ in range(3)] == [403, 403, 429]
    assert refusal([person.get("/work") for _ in range(3)][-1], 429, "Too many")
    assert site.person("second").get("/work").status_code == 200
    assert person.post(submit_url(page), data=ANSWER).status_code == 200
    assert person.get("/work").status_code == 200


def test_behind_a_proxy_the_cookie_is_secure_and_forms_go_to_the_public_address(tmp_path):
    with served_site(tmp_path, public_url="https://work.example.org") as site:
        site.post()
        person = Person(site.url, headers={"x-forwarded-for": "192.0.2.1"})
        cookie = person.get(site.link("first"), follow_redirects=False).headers["set-cookie"]
        assert all(flag in cookie for flag in ("Secure", "HttpOnly", "SameSite=lax"))
        person.headers.update(
            {"cookie": cookie.split(";")[0], "origin": "https://work.example.org"}
        )
        person.follow_redirects = False
        page = person.get(person.accept().headers["location"])
        assert submit_url(page).startswith("https://work.example.org/submit/")
