import html

import pytest
from hypothesis import given
from hypothesis import strategies as st

from turkorch.mturk.documents import (
    MalformedDocument,
    answers_document,
    html_question,
    parse_answers,
    parse_question,
)

legal = st.text(st.characters(min_codepoint=0x20, exclude_categories=["Cs", "Cn", "Cc"]))


@given(st.dictionaries(st.from_regex("[a-z][a-z0-9]{0,8}", fullmatch=True), legal))
def test_a_form_survives_the_answer_document(fields):
    document = answers_document(fields)
    assert document.isascii()
    assert parse_answers(document) == fields


@given(legal)
def test_any_text_survives_the_question_document(text):
    document = html_question(f"<p>{html.escape(text)}]]></p>")
    assert max(document) <= "\uffff"
    assert html.unescape(parse_question(document).content) == f"<p>{text}]]></p>"


@given(st.text())
def test_any_other_text_is_malformed_rather_than_a_crash(text):
    with pytest.raises(MalformedDocument):
        parse_question(text)


def test_entities_are_not_expanded():
    with pytest.raises(MalformedDocument):
        parse_answers('<!DOCTYPE a [<!ENTITY e "x">]><a>&e;</a>')
