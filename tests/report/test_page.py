"""The page itself: self-contained, fit for a phone, and with everyone's text left as text."""

from PIL import Image

from tests.support.browser import PHONE, visit
from tests.support.campaigns import right_answers, write_csv
from tests.support.reports import Report, imported

MARKUP = '<script>alert(1)</script><img src="x"> {{ 7 * 7 }} $\\frac{$'
AWKWARD = [MARKUP, "😀 \u202eשמש", "W" * 500]


def test_awkward_text_stays_text_and_fits_a_phone(world, browser):
    campaign = world.configure(title=MARKUP, question=AWKWARD[2], labels=AWKWARD)
    tasks = [{"id": f"{text}{n}", "text": f"item {n} {text}"} for n, text in enumerate(AWKWARD)]
    write_csv(world.directory / "tasks.csv", tasks)
    world.step()
    for number, comment in enumerate(AWKWARD):

        def answer(page, number=number, comment=comment):
            return dict.fromkeys(right_answers(page), str(number)) | {"comment": comment}

        world.do_one(f"AW{number}", answer)
    world.run()
    report = Report(campaign)
    assert not {"script", "img"} & {tag for tag, _ in report.elements}
    assert not [link for link in report.attributes("href") if not link.startswith("#")]
    assert len(report.attributes("id")) == len(set(report.attributes("id")))

    page = visit(browser, report.path.as_uri(), viewport=PHONE)
    assert page.get_by_role("heading", level=1).inner_text() == MARKUP
    assert set(page.locator("blockquote p").all_inner_texts()) == set(AWKWARD)
    assert f"item 0 {MARKUP}" in page.locator("#tasks").inner_text()
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    assert page.locator("svg").first.bounding_box()["width"] > 0.8 * PHONE["width"]


def test_local_images_are_inside_the_page_and_others_are_never_fetched(world):
    for name in ("here.png", "gone.png"):
        Image.new("P", (900, 300)).save(world.directory / name)
    images = ["here.png", "gone.png", "http://127.0.0.1/far.png"]
    tasks = [{"id": f"t{n}", "image": image} for n, image in enumerate(images)]
    answers = [(task["id"], label, label) for task in tasks for label in ("red", "blue")]
    campaign = imported(world, tasks, answers)
    (world.directory / "gone.png").unlink()
    report = Report(campaign)
    (source,) = report.attributes("src")
    assert source.startswith("data:image/")
    assert "gone.png" in report.words
    assert "far.png" in report.words


def test_long_tables_are_cut_on_the_page_and_whole_in_the_figures(world):
    labels = [f"class {n}" for n in range(200)]
    tasks = [{"id": f"t{n}", "text": "item"} for n in range(500)]
    answers = [(f"t{n}", f"w{n}", labels[n % 200]) for n in range(500)]
    report = Report(imported(world, tasks, answers, labels=labels, hit={"tasks_per_hit": 2}))
    assert (len(report.facts["worker_table"]), len(report.facts["classes"])) == (500, 200)
    assert "And 300 more" in report.words
    assert report.path.stat().st_size < 200_000
