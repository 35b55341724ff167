import pytest

from tests.support.market import create_qualification, refused
from turkorch.market import refusals
from turkorch.market.rules.exams import Content, read_test, score
from turkorch.market.worker import Worker

TEST = """<QuestionForm xmlns="http://example.org/QuestionForm.xsd">
<Overview><Title>Birds</Title>
  <FormattedContent><![CDATA[<p>Look <b>closely</b> &amp; think</p>]]></FormattedContent></Overview>
<Question><QuestionIdentifier>flies</QuestionIdentifier>
  <QuestionContent><Text>Which fly?</Text>
    <Binary><DataURL>https://example.org/a.png</DataURL></Binary>
    <Binary><DataURL>javascript:alert(1)</DataURL></Binary></QuestionContent>
  <AnswerSpecification><SelectionAnswer><StyleSuggestion>checkbox</StyleSuggestion><Selections>
    <Selection><SelectionIdentifier>owl</SelectionIdentifier><Text>Owl</Text></Selection>
    <Selection><SelectionIdentifier>jay</SelectionIdentifier><Text>Jay</Text></Selection>
    <Selection><SelectionIdentifier>emu</SelectionIdentifier><Text>Emu</Text></Selection>
  </Selections></SelectionAnswer></AnswerSpecification></Question>
</QuestionForm>"""


def answer_key(mapping=""):
    return f"""<AnswerKey><Question><QuestionIdentifier>flies</QuestionIdentifier>
    <AnswerOption><SelectionIdentifier>owl</SelectionIdentifier>
      <SelectionIdentifier>jay</SelectionIdentifier><AnswerScore>2</AnswerScore></AnswerOption>
    </Question><QualificationValueMapping>{mapping}</QualificationValueMapping></AnswerKey>"""


def tag(name, *content):
    return f"<{name}>{''.join(map(str, content))}</{name}>"


def test_a_test_is_read_as_plain_text_and_safe_images():
    overview, question = read_test(TEST)
    assert (overview.name, overview.content.paragraphs) == ("", ["Birds", "Look closely & think"])
    assert question.content == Content(["Which fly?"], ["https://example.org/a.png"])
    assert (list(question.choices), question.several) == (["owl", "jay", "emu"], True)


RANGE = tag("InclusiveLowerBound", 1), tag("InclusiveUpperBound", 2), tag("QualificationValue", 7)


@pytest.mark.parametrize(
    ("mapping", "right", "wrong"),
    [
        ("", 2, 0),
        (tag("PercentageMapping", tag("MaximumSummedScore", 3)), 67, 0),
        (tag("ScaleMapping", tag("SummedScoreMultiplier", 2.5)), 5, 0),
        (
            tag(
                "RangeMapping",
                tag("SummedScoreRange", *RANGE),
                tag("OutOfRangeQualificationValue", -1),
            ),
            7,
            -1,
        ),
    ],
    ids=["sum", "percentage", "scale", "range"],
)
def test_only_the_exact_set_of_choices_scores(mapping, right, wrong):
    assert score(answer_key(mapping), {"flies": "jay|owl"}) == right
    assert score(answer_key(mapping), {"flies": "jay|owl|emu"}) == wrong


def test_a_timed_test_is_scored_by_its_key_and_retried_after_the_delay(market, client):
    skill = create_qualification(
        client, Test=TEST, AnswerKey=answer_key(), TestDurationInSeconds=60, RetryDelayInSeconds=100
    )
    worker = Worker(market, "A1")
    deadline = worker.request_qualification(skill).deadline
    market.clock.sleep(50)
    assert worker.request_qualification(skill).deadline == deadline
    market.clock.sleep(20)
    with pytest.raises(refusals.TooLate):
        worker.hand_in_test(skill, {"flies": "owl|jay"})
    with pytest.raises(refusals.NotRequestable, match="too soon"):
        worker.request_qualification(skill)
    market.clock.sleep(40)
    worker.request_qualification(skill)
    worker.hand_in_test(skill, {"flies": "owl|jay"})
    held = client.get_qualification_score(QualificationTypeId=skill, WorkerId="A1")
    assert held["Qualification"]["IntegerValue"] == 2


def test_a_test_without_a_key_goes_to_the_requester_and_no_test_can_be_automatic(market, client):
    marked = create_qualification(client, Test=TEST, TestDurationInSeconds=60)
    automatic = create_qualification(client, AutoGranted=True, AutoGrantedValue=9)
    worker = Worker(market, "A1")
    for type_id in (marked, automatic):
        worker.request_qualification(type_id)
    worker.hand_in_test(marked, {"flies": "emu"})
    [request] = client.list_qualification_requests()["QualificationRequests"]
    assert (request["Test"], "emu" in request["Answer"]) == (TEST, True)
    assert worker.messages()[0].text == "Your score is 9."


def test_a_broken_test_or_key_is_refused_before_any_worker_meets_it(client):
    by_zero = answer_key(tag("PercentageMapping", tag("MaximumSummedScore", 0)))
    for code, request in [
        ("ParameterValidationError", {"Test": "<QuestionForm/>"}),
        ("ParameterValidationError", {"Test": '<!DOCTYPE a [<!ENTITY b "c">]>' + TEST}),
        ("ParameterValidationError", {"Test": TEST, "AnswerKey": by_zero}),
        ("InvalidParameterValue", {"Test": TEST, "AutoGranted": True}),
        ("InvalidParameterValue", {"AnswerKey": answer_key()}),
    ]:
        with refused(code):
            create_qualification(client, TestDurationInSeconds=60, **request)
