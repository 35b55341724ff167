"""HITs as a requester alone can see them. These run against any endpoint."""

import re
from datetime import timedelta

import pytest

from tests.support.market import QUESTION, everything, refused, requirement, state, unique

LOCALE = "00000000000000000071"
EXTERNAL = (
    '<ExternalQuestion xmlns="http://mechanicalturk.amazonaws.com/AWSMechanicalTurkDataSchemas/'
    '2006-07-14/ExternalQuestion.xsd"><ExternalURL>{}</ExternalURL>'
    "<FrameHeight>400</FrameHeight></ExternalQuestion>"
)
TERMS = {"Description": "One question", "Reward": "0.10", "AssignmentDurationInSeconds": 600}


def test_a_new_hit_reads_back_as_it_was_posted(client, post):
    created = post(MaxAssignments=3, Keywords="a, b", RequesterAnnotation="é:1", Reward="0.1")
    hit = client.get_hit(HITId=created["HITId"])["HIT"]
    assert re.fullmatch("[A-Z0-9]{30}", hit["HITId"])
    assert (hit["Question"], hit["Reward"], hit["RequesterAnnotation"]) == (QUESTION, "0.10", "é:1")
    assert hit["AutoApprovalDelayInSeconds"] == 30 * 86_400
    assert hit["Expiration"] - hit["CreationTime"] == timedelta(hours=1)
    assert state(client, hit) == ("Assignable", 3, 0, 0)


def test_equal_terms_share_a_hit_type_and_a_hit_can_move_to_another(client, post):
    hit = post()
    same = client.create_hit_type(Title="Name the colour", **TERMS)["HITTypeId"]
    other = client.create_hit_type(Title="Another title", **TERMS)["HITTypeId"]
    assert hit["HITTypeId"] == same != other
    client.update_hit_type_of_hit(HITId=hit["HITId"], HITTypeId=other)
    assert client.get_hit(HITId=hit["HITId"])["HIT"]["Title"] == "Another title"


def test_a_repeated_token_names_the_hit_that_it_created(client, post):
    token = unique()
    hit = post(UniqueRequestToken=token)
    with refused("HitAlreadyExists", hit["HITId"]):
        client.create_hit_with_hit_type(
            HITTypeId=hit["HITTypeId"],
            LifetimeInSeconds=60,
            Question=QUESTION,
            UniqueRequestToken=token,
        )


def test_a_small_hit_grows_once_for_each_token_and_never_past_nine(client, post):
    hit = post(MaxAssignments=3)
    more = {"HITId": hit["HITId"], "NumberOfAdditionalAssignments": 2}
    token = unique()
    client.create_additional_assignments_for_hit(**more, UniqueRequestToken=token)
    with pytest.raises(client.exceptions.RequestError):
        client.create_additional_assignments_for_hit(**more, UniqueRequestToken=token)
    with refused("InvalidMaximumAssignmentsIncrease"):
        client.create_additional_assignments_for_hit(**more | {"NumberOfAdditionalAssignments": 5})
    assert state(client, hit) == ("Assignable", 5, 0, 0)


def test_more_assignments_do_not_reopen_an_expired_hit_but_a_later_expiry_does(client, post):
    hit = post()
    client.update_expiration_for_hit(HITId=hit["HITId"], ExpireAt=0)
    client.create_additional_assignments_for_hit(
        HITId=hit["HITId"], NumberOfAdditionalAssignments=2
    )
    assert state(client, hit) == ("Reviewable", 0, 0, 0)
    client.update_expiration_for_hit(HITId=hit["HITId"], ExpireAt=hit["Expiration"])
    assert state(client, hit) == ("Assignable", 3, 0, 0)


def test_a_finished_hit_moves_between_reviewable_and_reviewing(client, post):
    title = unique()
    hit, _still_open = post(Title=title), post(Title=title)

    def listed(status):
        request = {"HITTypeId": hit["HITTypeId"], "Status": status}
        return [h["HITId"] for h in everything(client, "list_reviewable_hits", "HITs", **request)]

    with refused("InvalidHITState"):
        client.update_hit_review_status(HITId=hit["HITId"])
    client.update_expiration_for_hit(HITId=hit["HITId"], ExpireAt=0)
    client.update_hit_review_status(HITId=hit["HITId"])
    assert (listed("Reviewable"), listed("Reviewing")) == ([], [hit["HITId"]])
    client.update_hit_review_status(HITId=hit["HITId"], Revert=True)
    assert (listed("Reviewable"), listed("Reviewing")) == ([hit["HITId"]], [])


def test_only_a_finished_hit_can_be_deleted_and_only_once(client, post):
    hit_id = post()["HITId"]
    with refused("InvalidHITState", "currently in the state 'Assignable'"):
        client.delete_hit(HITId=hit_id)
    client.update_expiration_for_hit(HITId=hit_id, ExpireAt=0)
    client.delete_hit(HITId=hit_id)
    with refused("InvalidHITState", "currently in the state 'Disposed'"):
        client.delete_hit(HITId=hit_id)
    assert hit_id not in [hit["HITId"] for hit in everything(client, "list_hits", "HITs")]


def test_every_page_with_results_has_a_token_and_the_last_is_empty(client, post, qualify):
    type_id = qualify()
    posted = [post(QualificationRequirements=[requirement(type_id, "Exists")]) for _ in range(3)]
    post()
    paginator = client.get_paginator("list_hits_for_qualification_type")
    pages = list(paginator.paginate(QualificationTypeId=type_id, PaginationConfig={"PageSize": 2}))
    assert [(p["NumResults"], "NextToken" in p) for p in pages] == [
        (2, True),
        (1, True),
        (0, False),
    ]
    assert {h["HITId"] for p in pages for h in p["HITs"]} == {h["HITId"] for h in posted}


def test_an_external_question_is_accepted(post):
    assert post(Question=EXTERNAL.format("https://example.org/task?a=1&amp;b=2"))["HITId"]


def test_unknown_ids_are_request_errors_with_a_code(client):
    with refused("HITDoesNotExist", "Hit NOSUCHHIT does not exist."):
        client.get_hit(HITId="NOSUCHHIT")
    with refused("AssignmentDoesNotExist", "Assignment NOSUCH does not exist."):
        client.approve_assignment(AssignmentId="NOSUCH")


def test_questions_that_mturk_refused_are_refused(post):
    for question, fragment in [
        (QUESTION.replace("<form", "\U0001f600<form"), "not valid for the parameter QuestionXML"),
        (QUESTION[:-5], "error parsing the XML"),
        (QUESTION.replace("<form", "é" * 33_000 + "<form"), ""),
        (EXTERNAL.format("javascript:alert(1)"), ""),
    ]:
        with refused("ParameterValidationError", fragment):
            post(Question=question)


def test_a_requirement_cannot_be_guarded_in_both_ways(post):
    both = requirement(
        LOCALE,
        "EqualTo",
        LocaleValues=[{"Country": "US"}],
        RequiredToPreview=True,
        ActionsGuarded="Accept",
    )
    with refused("InvalidParameterCombinationError", "combination of parameters supplied"):
        post(QualificationRequirements=[both])


def test_the_balance_is_an_amount(client):
    reply = client.get_account_balance()
    assert re.fullmatch(r"\d+\.\d\d", reply["AvailableBalance"])
    assert reply["ResponseMetadata"]["RequestId"]
