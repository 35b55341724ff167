from tests.support.market import do, refused, state

KNOWN_ANSWERS = "ScoreMyKnownAnswers/2011-09-01"
PLURALITY = "SimplePlurality/2011-09-01"


def policy(name, key=None, **values):
    parameters = [{"Key": each, "Values": [str(value)]} for each, value in values.items()]
    if key:
        entries = [{"Key": question, "Values": answer} for question, answer in key.items()]
        parameters.append({"Key": "AnswerKey", "MapEntries": entries})
    return {"PolicyName": name, "Parameters": parameters}


def report(client, hit, level):
    reply = client.list_review_policy_results_for_hit(
        HITId=hit["HITId"], PolicyLevels=[level], RetrieveResults=True, RetrieveActions=True
    )[f"{level}ReviewReport"]
    actions = [(action["ActionName"], action["Status"]) for action in reply["ReviewActions"]]
    return reply["ReviewResults"], actions


def statuses(client, hit):
    listed = client.list_assignments_for_hit(HITId=hit["HITId"])["Assignments"]
    return [assignment["AssignmentStatus"] for assignment in listed]


def test_known_answers_approve_reject_and_buy_a_replacement(market, client, post):
    rules = policy(
        KNOWN_ANSWERS,
        {"a": ["x"], "b": ["y", "z"]},
        ApproveIfKnownAnswerScoreIsAtLeast=100,
        RejectIfKnownAnswerScoreIsLessThan=50,
        ExtendIfKnownAnswerScoreIsLessThan=100,
        ExtendMaximumAssignments=3,
    )
    hit = post(AssignmentReviewPolicy=rules)
    do(market, "A1", hit, a="wrong", b="y")
    do(market, "A2", hit, a="x")
    do(market, "A3", hit, a=" x ", b="z|y")
    assert statuses(client, hit) == ["Rejected", "Submitted", "Approved"]
    results, actions = report(client, hit, "Assignment")
    assert [result["Value"] for result in results] == ["0", "50", "100"]
    assert [name for name, _ in actions] == ["reject", "extend", "extend", "approve"]


def test_an_extension_that_cannot_be_paid_for_fails_and_the_answer_stays(market, client, post):
    rules = policy(KNOWN_ANSWERS, {"a": ["x"]}, ExtendIfKnownAnswerScoreIsLessThan=100)
    hit = post(AssignmentReviewPolicy=rules)
    market.add_funds(-market.balance().available)
    do(market, "A1", hit, a="wrong")
    assert report(client, hit, "Assignment")[1] == [("extend", "Failed")]
    assert (state(client, hit), statuses(client, hit)) == (("Reviewable", 0, 0, 0), ["Submitted"])
    assert (market.balance().available, market.balance().on_hold) == (0, 12)


def test_plurality_extends_a_tie_and_then_judges_by_agreement(market, client, post):
    rules = policy(
        PLURALITY,
        QuestionIds="a, b",
        QuestionAgreementThreshold=50,
        DisregardAssignmentIfRejected="T",
        ExtendIfHITAgreementScoreIsLessThan=100,
        ExtendMaximumAssignments=3,
        ExtendMinimumTimeInSeconds=3600,
        ApproveIfWorkerAgreementScoreIsAtLeast=100,
    )
    hit = post(MaxAssignments=2, HITReviewPolicy=rules)
    do(market, "A1", hit, a="x", b="1")
    do(market, "A2", hit, a="x", b="2")
    assert state(client, hit) == ("Assignable", 1, 0, 0)
    do(market, "A3", hit, a="x", b="2")
    assert statuses(client, hit) == ["Submitted", "Approved", "Approved"]
    results, _ = report(client, hit, "HIT")
    latest = {(result["Key"], result.get("QuestionId")): result["Value"] for result in results}
    assert (latest["AgreedAnswer", "b"], latest["QuestionAgreementScore", "b"]) == ("2", "66")


def test_a_wrong_policy_is_refused_when_the_hit_is_created(market, post):
    with refused("InvalidParameterValue", PLURALITY):
        post(HITReviewPolicy=policy(KNOWN_ANSWERS, {"a": ["x"]}))
    with refused("InvalidParameterValue", "QuestionAgreementThreshold"):
        post(HITReviewPolicy=policy(PLURALITY, QuestionIds="a", QuestionAgreementThreshold="half"))
