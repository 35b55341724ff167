"""Qualification types as a requester alone can see them. These run against any endpoint."""

import pytest

from tests.support.market import everything, refused, requirement, unique


def search(client, text, requestable=False):
    request = {"Query": text, "MustBeRequestable": requestable, "MustBeOwnedByCaller": True}
    found = everything(client, "list_qualification_types", "QualificationTypes", **request)
    return [each["QualificationTypeId"] for each in found]


def test_a_name_is_taken_once_and_can_be_searched_for(client, qualify):
    name = f"Birds{unique()}"
    type_id, _other = qualify(Name=name), qualify()
    with refused("QualificationTypeAlreadyExists"):
        qualify(Name=name)
    assert search(client, name.upper()) == [type_id]
    assert search(client, name[:8] + "%") == []


def test_an_update_changes_only_what_it_names(client, qualify):
    name = unique()
    type_id = qualify(Name=name, Keywords="birds", RetryDelayInSeconds=60)
    client.update_qualification_type(
        QualificationTypeId=type_id, QualificationTypeStatus="Inactive"
    )
    stored = client.get_qualification_type(QualificationTypeId=type_id)["QualificationType"]
    assert stored["QualificationTypeStatus"] == "Inactive"
    assert (stored["Keywords"], stored["RetryDelayInSeconds"]) == ("birds", 60)
    assert search(client, name, requestable=True) == []


def test_a_deleted_type_cannot_be_required(client, post, qualify):
    type_id = qualify()
    client.delete_qualification_type(QualificationTypeId=type_id)
    with pytest.raises(client.exceptions.RequestError):
        post(QualificationRequirements=[requirement(type_id, "Exists")])


def test_system_qualifications_exist(client):
    reply = client.get_qualification_type(QualificationTypeId="00000000000000000071")
    assert reply["QualificationType"]["Name"] == "Worker_Locale"
