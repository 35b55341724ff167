import pytest
from playwright.sync_api import expect
from starlette.applications import Starlette
from starlette.responses import HTMLResponse
from starlette.routing import Route

from tests.support.browser import PHONE, answer_page, press, tasks_frame, visit, wait_until
from turkorch.campaign.inputs.pages import PageRenderer, PageTask
from turkorch.market.server import running
from turkorch.mturk.documents import html_question

AWKWARD = ["<script>alert(1)</script>", "a ]]> b &amp; c & d", "😀👩‍👩‍👧", "שלום, עולם!", "x" * 300]


def accepted(browser, site, **options):
    page = visit(browser, site.link("first"), **options)
    press(page, "Accept")
    return page, tasks_frame(page)


def test_awkward_text_shows_as_written_and_fits_a_phone(browser, site):
    site.post(AWKWARD, Title="y" * 120)
    page, frame = accepted(browser, site, viewport=PHONE)
    texts = frame.locator("section p")
    expect(texts).to_have_text(AWKWARD)
    expect(texts.nth(3)).to_have_css("direction", "rtl")
    for root in (page.locator("html"), frame.locator("html")):
        assert root.evaluate("root => root.scrollWidth") <= PHONE["width"]
    expect(frame.get_by_role("group", name="Which pet?")).to_have_count(len(AWKWARD))
    expect(frame.get_by_role("radio", name="cat", exact=True)).to_have_count(len(AWKWARD))


def test_keyboard_alone_does_a_hit_and_answers_survive_a_reload(browser, site):
    hit, _ = site.post(["dog", "cat", "fish"]), site.post(["the next"])
    page, frame = accepted(browser, site)
    wait_until(page, lambda: frame.locator("body").evaluate("() => document.hasFocus()"))
    page.keyboard.type("21")
    frame.get_by_label("Comment").fill("1 was hard")
    wait_until(page, lambda: "1 was hard" in page.evaluate("JSON.stringify(localStorage)"))
    page.reload()
    expect(frame.get_by_label("Comment")).to_have_value("1 was hard")
    wait_until(page, lambda: frame.locator("body").evaluate("() => document.hasFocus()"))
    page.keyboard.type("3\n")
    expect(page.get_by_role("button", name="Accept")).to_be_focused()
    expect(frame.get_by_text("the next")).to_be_visible()
    assert site.answers(hit) == [{"t0": "1", "t1": "0", "t2": "2", "comment": "1 was hard"}]


def test_two_digits_choose_among_many_classes(browser, site):
    renderer = PageRenderer("Many", "Which?", "", [f"class {n}" for n in range(1, 16)])
    tasks = [PageTask(f"t{n}", "text", None, {}) for n in range(2)]
    hit = site.post(Question=html_question(renderer.render(tasks)))
    page, frame = accepted(browser, site)
    frame.get_by_role("radio").first.focus()
    page.keyboard.type("127\n")
    expect(page.get_by_text("no work for you")).to_be_visible()
    assert site.answers(hit) == [{"t0": "11", "t1": "6", "comment": ""}]


def test_waiting_worker_sees_new_work_and_can_skip_previews(browser, site):
    page = visit(browser, site.link("first"))
    expect(page.get_by_text("no work for you")).to_be_visible()
    site.post(), site.post(["the next"])
    press(page, "Accept")
    page.get_by_label("Skip previews").check()
    answer_page(page, lambda task: "dog")
    expect(page.get_by_role("button", name="Return")).to_be_visible()
    expect(tasks_frame(page).get_by_text("the next")).to_be_visible()


def test_late_worker_reads_why_in_the_frame(browser, site):
    site.post()
    page, frame = accepted(browser, site)
    frame.get_by_label("dog").check()
    site.market.clock.sleep(601)
    press(frame, "Submit")
    expect(frame.get_by_role("alert")).to_contain_text("has run out")
    page.wait_for_timeout(2000)
    expect(page.get_by_role("alert")).to_have_count(0)  # a refusal is not an outage


def test_second_click_on_a_slow_line_sends_nothing_more(browser, site):
    hit = site.post()
    page, frame = accepted(browser, site)
    frame.get_by_label("dog").check()
    posts = []
    page.on("request", lambda request: request.method == "POST" and posts.append(request))
    with site.market.writing():  # the reply has to wait
        frame.get_by_role("button").evaluate("""async button => {
            button.click(); await new Promise(done => setTimeout(done, 300)); button.click() }""")
    expect(page.get_by_role("status")).to_contain_text("saved")
    assert len(posts) == len(site.answers(hit)) == 1


def test_answers_come_back_after_the_site_was_out_of_reach(browser, site):
    hit = site.post()
    page, frame = accepted(browser, site)
    frame.get_by_label("dog").check()
    page.route("**", lambda route: route.abort())
    press(frame, "Submit")
    expect(page.get_by_role("alert")).to_contain_text("answers are kept")
    page.unroute("**")
    expect(frame.get_by_label("dog")).to_be_checked()
    press(frame, "Submit")
    expect(page.get_by_role("status")).to_contain_text("saved")
    assert site.answers(hit) == [{"t0": "1", "comment": ""}]


def test_requesters_script_reaches_nothing_of_the_site(browser, site):
    probe = """<p></p><script>
    const attempts = [() => document.cookie, () => parent.document.title, () => localStorage.length,
                      () => fetch("/work", {credentials: "include"})];
    Promise.allSettled(attempts.map(async attempt => attempt())).then(results =>
        document.querySelector("p").textContent = results.map(result => result.status).join())
    </script>"""
    site.post(Question=html_question(probe))
    page, frame = accepted(browser, site)
    expect(frame.locator("p")).to_have_text(",".join(["rejected"] * 4))
    page.goto(site.url + page.locator("iframe").get_attribute("src"))
    expect(page.locator("p")).to_have_text("rejected,fulfilled,rejected,rejected")  # no parent


@pytest.mark.parametrize(
    "attributes",
    [
        'method="post" action="https://www.mturk.com/mturk/externalSubmit"',
        "action='https://workersandbox.mturk.com/mturk/externalSubmit'",
        "",
    ],
)
def test_html_question_written_for_amazon_submits_here(browser, site, attributes):
    form = f"""<script src="https://s3.amazonaws.com/mturk-public/externalHIT_v1.js"></script>
    <form id="mturk_form" {attributes}><input name="q"><button>Send</button></form>
    <script>turkSetAssignmentID(); mturk_form.q.value = turkGetParam("absent", "é")</script>"""
    hit = site.post(Question=html_question(form))
    page, frame = accepted(browser, site)
    press(frame, "Send")
    expect(page.get_by_role("status")).to_contain_text("saved")
    assert site.answers(hit) == [{"q": "é"}]


@pytest.mark.parametrize(
    ("host", "target"),
    [
        ("localhost", "to + '/mturk/externalSubmit'"),
        ("127.0.0.1", "new URL('/mturk/externalSubmit', to)"),
    ],
)
def test_external_question_submits_from_its_own_site(browser, site, host, target):
    form = f"""<form method="post"><input name="assignmentId"><input name="q"><button>Send</button>
    </form><script>const query = new URLSearchParams(location.search), form = document.forms[0];
    const to = query.get("turkSubmitTo");
    form.action = {target}; form.q.value = origin === location.origin && query.get("own");
    form.assignmentId.value = query.get("assignmentId")</script>"""
    cookies = []

    def question(request):
        cookies.extend(request.cookies)
        return HTMLResponse(form)

    with running(Starlette(routes=[Route("/", question)])) as url:
        hit = site.post(
            Question=f"<ExternalQuestion><ExternalURL>{url.replace('127.0.0.1', host)}/?own=kept"
            "</ExternalURL><FrameHeight>400</FrameHeight></ExternalQuestion>"
        )
        page, frame = accepted(browser, site)
        press(frame, "Send")
        expect(page.get_by_role("status")).to_contain_text("saved")
    assert site.answers(hit) == [{"q": "kept"}]
    assert not cookies
