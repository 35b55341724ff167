"""A participant's path, from Prolific's link to its completion address."""

import re

import httpx
import pytest
from playwright.sync_api import expect

from tests.support.browser import answer_page, press, visit
from tests.support.prolific import ANN, BOB, Participant


@pytest.fixture
def ann(rig):
    rig.serve_site()
    rig.hits = rig.post(2)
    rig.sync()
    return Participant(rig.url)


def test_in_chromium_from_the_study_to_payment(rig, ann, browser):
    page = visit(browser, f"{rig.url}/studies/{rig.study.id}/start?participant={ANN}")
    expect(page.get_by_text("pays 0.40 USD")).to_be_visible()
    expect(page.get_by_text("We study <pets>.")).to_be_visible()
    press(page, "I agree")
    answer_page(page, lambda task: "dog")
    expect(page.get_by_text("your submission is complete")).to_be_visible()
    (submission,) = rig.study.submissions
    assert submission.entered_code == rig.study.terms.completion_codes[0]["code"]
    rig.approve(submission)
    rig.sync()
    assert submission.status == "APPROVED"


@pytest.mark.parametrize(
    "change",
    [
        {"PROLIFIC_PID": BOB},
        {"STUDY_ID": "0" * 24},
        {"SESSION_ID": "0" * 24},
        {"SESSION_ID": "../studies"},
        {"SESSION_ID": ""},
    ],
)
def test_a_link_that_prolific_does_not_confirm_gets_no_work(rig, ann, change):
    link = httpx.URL(rig.link(rig.start(ANN))).copy_merge_params(change)
    posted = ann.post(link.copy_with(query=None), data={**link.params, "consent": "yes"})
    for reply in (ann.get(link), posted):
        assert reply.status_code == 403 and "does not know this link" in reply.text
    assert not ann.cookies


def test_a_closed_submission_gets_no_work(rig, ann):
    submission = rig.start(ANN)
    rig.prolific.move_submission(submission.id, "RETURN")
    assert "lists it as returned" in ann.get(rig.link(submission)).text


def test_a_submission_that_prolific_is_processing_is_asked_to_reload(rig, ann):
    submission = rig.start(ANN)
    submission.status = "PROCESSING"
    assert ann.get(rig.link(submission)).status_code == 503


def test_nobody_gets_in_while_prolific_cannot_be_asked(rig, ann):
    rig.otherwise = lambda _: "failed"
    page = ann.open_study(rig.study, ANN)
    assert page.status_code == 503
    rig.otherwise = lambda _: None
    assert "Before you start" in ann.get(page.url).text


def test_there_is_no_work_without_consent(rig, ann):
    consent = ann.open_study(rig.study, ANN)
    assert "Cancel participation" in ann.consent(consent, "no").text
    assert ann.consent(consent, headers={"Origin": "https://other.example"}).status_code == 403
    assert ann.get(f"{rig.site_url}/prolific/next").status_code == 403


def test_one_submission_gets_one_assignment(rig, ann):
    consent = ann.open_study(rig.study, ANN)
    work = ann.consent(consent)
    assert ann.consent(consent).url == ann.get(consent.url).url == work.url
    assert ann.get(f"{rig.site_url}/work").url == work.url
    assert "submission is complete" in ann.label(work).text

    again = ann.consent(ann.open_study(rig.study, ANN))
    assert again.url != work.url
    ann.label(again)
    assert rig.study.count("AWAITING REVIEW") == 2


def test_whoever_returns_a_batch_gets_no_code_but_may_take_another(rig, ann):
    work = ann.consent(ann.open_study(rig.study, ANN))
    token = re.search(r'name="token" value="(\w+)"', work.text)[1]
    page = ann.post(f"{work.url}/return", data={"token": token})
    assert "was not submitted" in page.text and "cc=" not in page.text
    assert "submission is complete" in ann.label(ann.consent(page)).text


def test_whoever_finds_no_work_is_asked_to_return_the_submission(rig, ann):
    consent = ann.open_study(rig.study, ANN)
    rig.expire(rig.hits)
    for page in (ann.get(consent.url), ann.consent(consent)):
        assert page.status_code == 200 and "no work left for you" in page.text
    assert rig.study.status == "PAUSED"
    ann.get(re.search('class="button" href="(.*?)"', page.text)[1])
    assert rig.study.submissions[0].return_requested
    assert rig.prolific.spent() == 0


def test_whoever_takes_a_place_that_was_just_returned_gets_its_hit(rig, ann):
    rig.do(BOB)
    rig.prolific.move_submission(rig.arrive(BOB).id, "RETURN")
    assert "/work/assignments/" in ann.consent(ann.open_study(rig.study, ANN)).url.path
