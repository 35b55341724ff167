import re

from starlette.routing import Route

from tests.support.market import create_qualification, requirement
from tests.support.site import Person, frame_url, served_site
from turkorch.market.site import passes, sessions
from turkorch.market.site.state import OpenLink, open_path
from turkorch.market.worker import Worker


def test_program_without_javascript_previews_accepts_submits_and_goes_on(site):
    first, second = site.post(), site.post(["cat"])
    person = site.person("first")
    preview = person.get("/work/next")
    assert frame_url(preview).params["assignmentId"] == "ASSIGNMENT_ID_NOT_AVAILABLE"
    assert "Accept the HIT" in person.submit(preview).text
    page = person.press(preview, "accept")
    assert person.submit(page, {"t0": "1", "tags": ["a", "b"]}).status_code == 200
    assert site.answers(first) == [{"t0": "1", "tags": "a|b"}]
    assert frame_url(person.get(page.url)).params["hitId"] == second


def test_returned_hit_goes_to_someone_else(site):
    hit = site.post()
    first, second = site.person("first"), site.person("second")
    page = first.accept()
    assert "no work for you" in second.get("/work").text
    assert "You returned" in first.press(page, "return").text
    assert frame_url(second.accept()).params["hitId"] == hit


def test_accept_takes_another_hit_if_the_previewed_one_is_gone_and_only_one(site):
    hits = [site.post() for _ in range(3)]
    slow = site.person("slow")
    preview = slow.get("/work/next")
    site.person("quick").accept()
    taken = [frame_url(slow.press(preview, "accept")).params["hitId"] for _ in range(2)]
    assert taken == [hits[1], hits[1]]


def test_worker_who_skips_previews_moves_on_from_a_group_that_has_barred_them(site):
    barred = create_qualification(site.requester)
    rule = requirement(barred, "DoesNotExist", ActionsGuarded="DiscoverPreviewAndAccept")
    for _ in range(2):
        site.post(QualificationRequirements=[rule])
    other = site.post()
    person = site.person("first")
    page = person.accept()
    person.submit(page)
    ids = frame_url(page).params
    site.requester.associate_qualification_with_worker(
        QualificationTypeId=barred, WorkerId=ids["workerId"]
    )
    form = dict(re.findall(r'name="(\w+)" value="(\w*)"', page.text))
    assert frame_url(person.post("/work/accept", data=form)).params["hitId"] == other


def test_earnings_show_rewards_bonuses_and_feedback_as_text(site):
    site.post(Title="<i>Pets</i>")
    person = site.person("first")
    page = person.accept()
    person.submit(page)
    ids = frame_url(page).params
    assignment = {"AssignmentId": ids["assignmentId"]}
    site.requester.approve_assignment(**assignment, RequesterFeedback="<b>Good</b>")
    site.requester.send_bonus(**assignment, WorkerId=ids["workerId"], BonusAmount="1", Reason="<u>")
    earnings = person.get("/work/earnings").text
    assert "<dt>Owed to you</dt><dd>1.10 USD" in earnings
    assert all(f"&lt;{tag}&gt;" in earnings and f"<{tag}>" not in earnings for tag in "ibu")


def test_passing_a_qualification_test_opens_the_work(site):
    name = "<QuestionIdentifier>token</QuestionIdentifier>"
    choice = "<SelectionIdentifier>yes</SelectionIdentifier>"
    kind = site.requester.create_qualification_type(
        Name="Knows pets",
        Description="A short test",
        QualificationTypeStatus="Active",
        TestDurationInSeconds=600,
        Test=f"<QuestionForm><Question>{name}<QuestionContent><Text>Do dogs bark?</Text>"
        f"</QuestionContent><Selection>{choice}<Text>Yes</Text></Selection></Question></QuestionForm>",
        AnswerKey=f"<AnswerKey><Question>{name}<AnswerOption>{choice}<AnswerScore>9</AnswerScore>"
        "</AnswerOption></Question></AnswerKey>",
    )["QualificationType"]["QualificationTypeId"]
    needed = {"QualificationTypeId": kind, "Comparator": "EqualTo", "IntegerValues": [9]}
    site.post(QualificationRequirements=[needed])
    person = site.person("first")
    assert "Needs a qualification" in person.get("/work").text
    assert "Take the test" in person.get("/work/qualifications").text
    token = {"token": passes.everyone(site.market)[0].form_token}
    assert "Do dogs bark?" in person.post(f"/work/qualifications/{kind}", data=token).text
    page = person.post(f"/work/qualifications/{kind}/test", data=token | {"answer:token": "yes"})
    assert "<button>Accept" in page.text


def test_open_link_gives_an_unverified_id_a_share_of_work_and_a_code(tmp_path):
    with served_site(tmp_path, open_link=OpenLink(hits=1)) as site:
        site.post(), site.post(), site.link("p1")
        person = Person(site.url)
        assert "Worker id" in person.get(open_path(site.market)).text
        listing = person.get(open_path(site.market), params={"workerId": "p1"})
        assert "no completion code" in person.get("/work/finish").text
        page = person.accept()
        person.submit(page)
        invited, outsider = passes.everyone(site.market)
        assert invited.worker_id != outsider.worker_id == frame_url(page).params["workerId"]
        assert outsider.worker_id.startswith("AUNVERIFIED")
        assert outsider.completion_code in person.press(listing, "accept").text
        assert site.market.crowd_size() is None


def test_open_link_can_end_in_a_redirect(tmp_path):
    link = OpenLink(code="DONE", redirect_url="http://127.0.0.1/end?who={id}&cc={code}")
    with served_site(tmp_path, open_link=link) as site:
        site.post()
        person = Person(site.url)
        person.get(open_path(site.market), params={"workerId": "a&b"})
        person.submit(person.accept())
        end = person.get("/work/finish", follow_redirects=False)
    assert end.headers["location"] == "http://127.0.0.1/end?who=a%26b&cc=DONE"


def test_crowd_is_those_whose_links_work(site):
    passes.invite(site.market, ["first", "second", "FIRST", "third"])
    passes.revoke(site.market, ["third"])
    assert site.market.crowd_size() == 2


def test_confined_visitor_does_only_what_is_accepted_for_them(tmp_path):
    door = Route("/in", lambda request: sessions.sign_in(request, "APANEL", home="/health"))
    with served_site(tmp_path, routes=[door]) as site:
        hit, _ = site.post(), site.post()
        person = Person(site.url)
        person.get("/in")
        work = Worker(site.market, "APANEL").accept(hit)
        page = person.get(f"/work/assignments/{work.assignment_id}")
        assert person.submit(page).status_code == 200
        token = {"token": passes.everyone(site.market)[0].form_token, "group": work.hit_type_id}
        replies = [person.get(path) for path in ("/work", "/work/earnings", page.url)]
        replies.append(person.post("/work/accept", data=token))
        assert {reply.url.path for reply in replies} == {"/health"}
        assert not Worker(site.market, "APANEL").in_hand()
