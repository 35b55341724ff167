"""The XML documents of the protocol: questions going out and answers coming back."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal
from xml.etree.ElementTree import Element, ParseError
from xml.sax.saxutils import escape

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

MAX_QUESTION_BYTES = 65_535
NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")

_SCHEMAS = "http://mechanicalturk.amazonaws.com/AWSMechanicalTurkDataSchemas/"
_HTML_QUESTION = _SCHEMAS + "2011-11-11/HTMLQuestion.xsd"
_ANSWERS = _SCHEMAS + "2005-10-01/QuestionFormAnswers.xsd"
_FOUR_BYTE = re.compile("[\U00010000-\U0010ffff]")


class MalformedDocument(ValueError):
    pass


@dataclass(frozen=True)
class Question:
    kind: Literal["html", "external"]
    content: str  # the page, or its URL


def html_question(page: str) -> str:
    """Wrap a page as an HTMLQuestion. MTurk refuses emoji unless they are character references."""
    page = _FOUR_BYTE.sub(lambda match: f"&#{ord(match[0])};", page)
    page = page.replace("]]>", "]]]]><![CDATA[>")
    return (
        f'<HTMLQuestion xmlns="{_HTML_QUESTION}"><HTMLContent><![CDATA[{page}]]></HTMLContent>'
        "<FrameHeight>0</FrameHeight></HTMLQuestion>"
    )


def parse_question(document: str) -> Question:
    root = _parse(document)
    name = root.tag.rpartition("}")[2]
    if name not in ("HTMLQuestion", "ExternalQuestion"):
        raise MalformedDocument(f"expected HTMLQuestion or ExternalQuestion, not {name}")
    child = "HTMLContent" if name == "HTMLQuestion" else "ExternalURL"
    content = root.findtext("{*}" + child, "").strip()
    height = root.findtext("{*}FrameHeight", "").strip()
    if not content or not re.fullmatch("[0-9]{1,9}", height):
        raise MalformedDocument(f"{name} needs {child} and a whole-number FrameHeight")
    return Question("html" if name == "HTMLQuestion" else "external", content)


def answers_document(fields: Mapping[str, str]) -> str:
    """A submitted form as QuestionFormAnswers."""
    answers = "".join(
        f"<Answer><QuestionIdentifier>{_text(name)}</QuestionIdentifier>"
        f"<FreeText>{_text(value)}</FreeText></Answer>"
        for name, value in fields.items()
    )
    return (
        '<?xml version="1.0" encoding="ASCII"?>'
        f'<QuestionFormAnswers xmlns="{_ANSWERS}">{answers}</QuestionFormAnswers>'
    )


def parse_answers(document: str) -> dict[str, str]:
    """The fields of a submitted form. Several values for one name are joined by a pipe."""
    values: dict[str, list[str]] = {}
    for answer in _parse(document).iterfind("{*}Answer"):
        given = answer.findall("{*}FreeText") + answer.findall("{*}SelectionIdentifier")
        name = answer.findtext("{*}QuestionIdentifier", "").strip()
        values.setdefault(name, []).extend(value.text or "" for value in given)
    return {name: "|".join(given) for name, given in values.items()}


def _text(value: str) -> str:
    legal = escape(NOT_IN_XML.sub("\ufffd", value), {"\r": "&#13;"})
    return legal.encode("ascii", "xmlcharrefreplace").decode()


def _parse(document: str) -> Element:
    try:
        return fromstring(document.strip())
    except (ParseError, DefusedXmlException, UnicodeError) as error:
        raise MalformedDocument(str(error)) from error
