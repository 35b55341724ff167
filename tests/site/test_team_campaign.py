"""Three invited workers in Chromium, from their links to labels.csv."""

import csv
import json
import subprocess
import sys
import time

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.support.browser import PHONE, answer_page, press, visit

LABELS = ["narrow", "wide"]
TRUTH = {f"{n:02}": LABELS[n % 2] for n in range(8)}
TURKORCH = [sys.executable, "-m", "turkorch"]


def text_task(_folder, task, label):
    return f"{label} <b>&{task} 😀"


def read_text(section):
    return section.locator("p").inner_text().split()[0]


def image_task(folder, task, label):
    Image.new("L", (200 if label == "wide" else 20, 50), int(task)).save(
        folder / f"{label}{task}.png"
    )
    return f"{label}{task}.png"


def read_image(section):
    image = section.get_by_role("img")
    expect(image).to_have_js_property("naturalHeight", 50)
    assert not any(label in image.get_attribute("src") for label in LABELS)
    return LABELS[image.evaluate("image => image.naturalWidth > 50")]


def market(*arguments):
    return json.loads(subprocess.check_output([*TURKORCH, "market", *arguments, "--json"]))


@pytest.mark.parametrize(
    ("column", "make", "read", "policy"),
    [("text", text_task, read_text, "targeted"), ("image", image_task, read_image, "fixed")],
)
def test_team_of_three_labels_a_campaign(browser, tmp_path, column, make, read, policy):
    rows = [f"{task},{make(tmp_path, task, label)}" for task, label in TRUTH.items()]
    (tmp_path / "tasks.csv").write_text("\n".join([f"id,{column}", *rows]), "utf-8")
    (tmp_path / "campaign.toml").write_text(
        f'title = "Shapes"\nquestion = "Which shape?"\nlabels = {LABELS}\ntasks = "tasks.csv"\n'
        f'budget = 20\npolicy = "{policy}"\n[hit]\ntasks_per_hit = 8\nreward = 0.25\n'
        '[marketplace]\nkind = "team"\npoll_seconds = 0.2\n'
    )
    invitations = market("invite", tmp_path, "first", "second", "third")["invitations"]
    command = [*TURKORCH, "run", tmp_path, "--yes", "--json"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as run:
        try:
            assert any("market invite" in line for line in run.stderr)
            pages = [visit(browser, person["link"], viewport=PHONE) for person in invitations]
            deadline = time.monotonic() + 180
            while run.poll() is None and time.monotonic() < deadline:
                for page in pages:
                    if page.get_by_role("button", name="Accept").count():
                        with page.expect_navigation():
                            press(page, "Accept")
                    if page.get_by_role("button", name="Return").count():
                        answer_page(page, read)
                    page.wait_for_timeout(100)
        finally:
            run.kill()
        output, progress = run.communicate()
    assert output, progress
    labels = csv.DictReader((tmp_path / "labels.csv").read_text("utf-8-sig").splitlines())
    assert {row["id"]: row["label"] for row in labels} == TRUTH
    payouts = market("payouts", tmp_path)
    assert payouts["total_owed"] == json.loads(output)["spent"]
    assert {row["name"] for row in payouts["payouts"]} == {"first", "second", "third"}
