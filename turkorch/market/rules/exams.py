"""Qualification tests: a QuestionForm to show, and an AnswerKey that scores it."""

import html
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Decimal
from xml.etree.ElementTree import Element, ParseError

from defusedxml.ElementTree import fromstring

from turkorch.market.refusals import MalformedParameter
from turkorch.mturk.documents import MAX_QUESTION_BYTES

_SEVERAL = ("checkbox", "multichooser")


@dataclass(frozen=True)
class Content:
    paragraphs: list[str]  # plain text
    images: list[str]  # HTTPS addresses, or paths under /media/


@dataclass(frozen=True)
class Item:
    """A question, or an overview if it has no name. Without choices it takes free text."""

    name: str
    content: Content
    choices: dict[str, Content]
    several: bool


def read_test(document: str) -> list[Item]:
    with _parsing(document, "QuestionForm") as root:
        items = [_item(element) for element in root]
        if not any(item.name for item in items):
            raise ValueError("it has no Question")
        return items


def score(answer_key: str, fields: Mapping[str, str]) -> int:
    """The qualification value that these answers earn. Several choices are joined by a pipe."""
    with _parsing(answer_key, "AnswerKey") as root:
        total = sum(_points(question, fields) for question in root.iterfind("{*}Question"))
        value = _mapped(Decimal(total), root).quantize(1, ROUND_HALF_UP)
        return int(value)


def _item(element: Element) -> Item:
    if _name(element) == "Overview":
        return Item("", _content(element), {}, several=False)
    selections = element.iterfind(".//{*}Selection")
    most = element.findtext(".//{*}MaxSelectionCount")
    style = element.findtext(".//{*}StyleSuggestion", "").strip()
    return Item(
        _text(element, "QuestionIdentifier"),
        _content(_child(element, "QuestionContent")),
        {_text(each, "SelectionIdentifier"): _content(each) for each in selections},
        several=int(most) > 1 if most else style in _SEVERAL,
    )


def _content(parent: Element) -> Content:
    paragraphs, images = [], []
    for element in parent.iter():
        text = (element.text or "").strip()
        if _name(element) in ("Title", "Text", "ListItem"):
            paragraphs.append(text)
        elif _name(element) == "FormattedContent":
            # A test is shown among the site's own pages, where a requester's markup may not go.
            paragraphs.append(" ".join(html.unescape(re.sub("<[^<>]*>", " ", text)).split()))
        elif _name(element) == "DataURL" and text.startswith(("https://", "/media/")):
            images.append(text)
    return Content(paragraphs, images)


def _points(question: Element, fields: Mapping[str, str]) -> int:
    given = set(fields.get(_text(question, "QuestionIdentifier"), "").split("|"))
    options = {
        frozenset(
            (each.text or "").strip() for each in option.iterfind("{*}SelectionIdentifier")
        ): int(_text(option, "AnswerScore"))
        for option in question.iterfind("{*}AnswerOption")
    }
    return options.get(frozenset(given), int(question.findtext("{*}DefaultScore", "0")))


def _mapped(total: Decimal, key: Element) -> Decimal:
    if (mapping := key.find(".//{*}PercentageMapping")) is not None:
        return 100 * total / _number(mapping, "MaximumSummedScore")
    if (mapping := key.find(".//{*}ScaleMapping")) is not None:
        return total * _number(mapping, "SummedScoreMultiplier")
    if (mapping := key.find(".//{*}RangeMapping")) is not None:
        parts = ("InclusiveLowerBound", "InclusiveUpperBound", "QualificationValue")
        ranges = [
            [_number(each, part) for part in parts]
            for each in mapping.iterfind("{*}SummedScoreRange")
        ]
        otherwise = _number(mapping, "OutOfRangeQualificationValue")
        return next((value for low, high, value in ranges if low <= total <= high), otherwise)
    return total


@contextmanager
def _parsing(document: str, root_name: str) -> Iterator[Element]:
    try:
        if len(document.encode()) > MAX_QUESTION_BYTES:
            raise ValueError(f"it is over {MAX_QUESTION_BYTES:,} bytes")
        root = fromstring(document.strip())
        if _name(root) != root_name:
            raise ValueError(f"its root is {_name(root)}")
        yield root
    except (ParseError, ValueError, ArithmeticError) as error:
        raise MalformedParameter(f"There was an error parsing the {root_name}: {error}") from error


def _name(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def _child(parent: Element, name: str) -> Element:
    child = parent.find("{*}" + name)
    if child is None:
        raise ValueError(f"{_name(parent)} needs {name}")
    return child


def _text(parent: Element, name: str) -> str:
    return (_child(parent, name).text or "").strip()


def _number(parent: Element, name: str) -> Decimal:
    return Decimal(_text(parent, name))
