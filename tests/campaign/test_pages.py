import html
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from turkorch.campaign.inputs.pages import PageRenderer, PageTask
from turkorch.errors import InputError
from turkorch.mturk.documents import MAX_QUESTION_BYTES, html_question, parse_question

LABELS = ["billing", "<b>delivery</b>", "other"]
STANDARD = PageRenderer("Route", "About what?", "Read & choose.", LABELS)
FORM = '<form><input name="assignmentId">{%% for task in tasks %%}%s{%% endfor %%}</form>'


def tasks(count, text="Where is my parcel?"):
    return [PageTask(f"t{n}", text, None, {"shop": f"<shop {n}>"}) for n in range(count)]


def own(tmp_path, source):
    (tmp_path / "mine.html").write_text(source)
    return PageRenderer("Route", "About what?", "", LABELS, tmp_path / "mine.html")


def test_each_radio_is_inside_its_label_and_valued_by_class():
    page = STANDARD.render(tasks(2))
    found = re.findall(r'<label><input type="radio" name="(\w+)" value="(\d)"[^>]*>(.*?)</', page)
    assert found == [
        (field, str(index), html.escape(label))
        for field in ("t0", "t1")
        for index, label in enumerate(LABELS)
    ]
    assert "<script src" not in page


def test_twenty_long_tasks_fit_in_a_hit():
    assert len(html_question(STANDARD.render(tasks(20, "x" * 2500))).encode()) < MAX_QUESTION_BYTES


@given(st.lists(st.sampled_from(["<script>", "]]>", "&amp;", "😀", "שלום", "{{ 1 }}", '"', "\0"])))
def test_task_text_stays_text_through_the_protocol(pieces):
    text = "a" + "".join(pieces)
    page = parse_question(html_question(STANDARD.render(tasks(1, text)))).content
    shown = re.search(r'<div id="c1">\s*<p dir="auto">([^<]*)</p>', page)[1]
    assert html.unescape(shown) == text.replace("\0", "\ufffd")


def test_own_template_replaces_a_block_and_is_escaped(tmp_path):
    source = '{% extends "hit/page.html" %}{% block content %}{{ task.columns.shop }}{% endblock %}'
    assert "&lt;shop 1&gt;" in own(tmp_path, source).render(tasks(2))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("\n{% for %}", r"mine\.html, line 2"),
        (FORM % "{{ task.columns.missing }}", "line 1: .*missing"),
        ("{{ 1 // 0 }}", "by zero"),
        ('{% extends "gone.html" %}', "no such template: gone.html"),
        (FORM % "{{ task.text }}", "radio group"),
        (FORM % '<input type="radio" name="{{ task.field }}" value="billing">', "values 0 to 2"),
        ("<form>{% for task in tasks %}{{ radios(task) }}{% endfor %}</form>", "assignmentId"),
    ],
)
def test_broken_template_is_refused(tmp_path, source, message):
    with pytest.raises(InputError, match=message):
        own(tmp_path, source).render(tasks(2))


def test_template_that_drops_a_task_on_a_later_page_is_refused(tmp_path):
    renderer = own(tmp_path, FORM % "{% if loop.index < 3 %}{{ radios(task) }}{% endif %}")
    renderer.render(tasks(2))
    with pytest.raises(InputError, match="radio group"):
        renderer.render(tasks(3))
