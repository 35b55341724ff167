from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from queue import SimpleQueue

import httpx
import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.support.browser import answer_page, browser, tasks_frame, visit  # noqa: F401
from tests.support.campaigns import read_csv, right_answers, truth
from tests.support.site import Person, frame_url
from turkorch.campaign.commands.labelling import label_in_browser
from turkorch.campaign.inputs.images import check_images
from turkorch.campaign.inputs.pages import PageRenderer, PageTask

RENDERER = PageRenderer("Pets", "Which?", "", ["cat", "dog"])
TASKS = [PageTask(f"t{n}", text, None, {}) for n, text in enumerate(["dog", "cat", "dog"])]


@contextmanager
def sitting(on_answers, tasks=TASKS, images=()):
    links = SimpleQueue()
    with ThreadPoolExecutor(1) as pool:
        done = pool.submit(label_in_browser, RENDERER, tasks, images, on_answers, links.put, 2)
        link = links.get(timeout=30)
        try:
            yield link
        except BaseException:
            httpx.post(link + "stop")
            raise
        done.result(timeout=30)


def test_user_labels_every_page_and_sees_local_images(browser, tmp_path):  # noqa: F811
    Image.new("RGB", (30, 20)).save(tmp_path / "dog.png")
    (image,) = check_images([tmp_path / "dog.png"], "salt")[0].values()
    tasks = [*TASKS[:2], PageTask("t2", "dog", f"/media/{image.name}", {})]
    pages = []
    with sitting(pages.append, tasks, [image]) as link:
        page = visit(browser, link)
        answer_page(page, lambda task: task.locator("p").inner_text())
        assert pages == [{"t0": 1, "t1": 0}]
        expect(tasks_frame(page).get_by_role("img")).to_have_js_property("naturalWidth", 30)
        answer_page(page, lambda task: "dog")
        expect(page.get_by_role("heading")).to_have_text("All done")
    assert pages[1:] == [{"t2": 1}]


def label_one_page(command):
    """Run a command that serves a page, and answer that page as a flawless user."""
    links = SimpleQueue()
    with ThreadPoolExecutor(1) as pool:
        done = pool.submit(command, links.put)
        with Person(link := links.get(timeout=30)) as user:
            try:
                form = user.get(httpx.URL(link).join(frame_url(user.get(link)))).text
                user.post("0/mturk/externalSubmit", data=right_answers(form)).raise_for_status()
                user.get(link)
            except BaseException:
                user.post("stop")
                raise
        return done.result(timeout=30)


def test_gold_and_an_audit_are_labelled_on_the_page(world):
    campaign = world.configure(tasks=12, hit={"tasks_per_hit": 20})
    gold = read_csv(label_one_page(lambda show: campaign.gold(show, 4)))
    assert [row["label"] for row in gold] == [truth(row["id"]) for row in gold] != []
    world.configure(gold="gold.csv").run(yes=True)
    audit = label_one_page(lambda show: campaign.audit(browser=show)).audit
    assert (audit.size, audit.errors, audit.proven) == (8, 0, True)


def test_only_whole_pages_through_the_link_count_and_only_once():
    pages = []
    with sitting(pages.append) as link, httpx.Client(base_url=link) as client:
        assert client.get(link.rsplit("/", 2)[0] + "/guess/").status_code == 404
        forms = [
            {"t0": "1"},
            {"t0": "1", "t1": "7"},
            {"t0": "1", "t1": "0"},
            {"t0": "0", "t1": "0"},
        ]
        replies = [client.post("0/mturk/externalSubmit", data=form) for form in forms]
        client.post("stop")
    assert [reply.status_code for reply in replies] == [400, 400, 200, 409]
    assert pages == [{"t0": 1, "t1": 0}]


def test_failure_to_save_reaches_the_caller_and_the_browser():
    def fail(_labels):
        raise OSError("disk full")

    with pytest.raises(OSError, match="disk full"), sitting(fail) as link:
        reply = httpx.post(link + "0/mturk/externalSubmit", data={"t0": "1", "t1": "0"})
    assert "not saved" in reply.text
