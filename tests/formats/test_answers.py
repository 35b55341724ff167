import json
import random

import pytest

from tests.support import exports
from tests.support.exports import ANSWERS, annotation
from turkorch.errors import InputError
from turkorch.formats import read_answers, read_gold
from turkorch.formats.collected import LeftOut


def votes(collected):
    answers = collected.answers
    coded = zip(answers.task.tolist(), answers.worker.tolist(), answers.label, strict=True)
    return {(collected.tasks[t], collected.workers[w]): collected.classes[c] for t, w, c in coded}


@pytest.fixture
def file(tmp_path):
    def write(content, name="answers.csv"):
        (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content))
        return tmp_path / name

    return write


@pytest.mark.parametrize("per_row", [1, 3])
@pytest.mark.parametrize(
    "style", ["plain", "classifier", "options", "json", "json classifier", "json options"]
)
def test_mturk_results_are_read_without_the_rejected_work(tmp_path, style, per_row):
    collected = read_answers(exports.mturk(tmp_path, style, per_row))
    assert votes(collected) == ANSWERS
    assert collected.left_out == LeftOut(rejected=5, blank=0, unattributed=0, repeated=0)


@pytest.mark.parametrize(
    ("style", "label"),
    [("plain", "Answer.q{n}"), ("options", "Q{n}"), ("json classifier", "Answer.q{n}.label")],
)
def test_numbered_columns_are_paired_by_number(tmp_path, style, label):
    collected = read_answers(exports.mturk(tmp_path, style, 3), task="Input.url{n}", label=label)
    assert votes(collected) == {(f"{t}.png", w): said for (t, w), said in ANSWERS.items()}


def test_numbers_that_do_not_pair_are_refused(file):
    path = file("WorkerId,Input.t1,Input.t2,Answer.q0,Answer.q1\nw,a,b,x,y\n")
    with pytest.raises(InputError, match="labels numbered '0' have no column"):
        read_answers(path, task="t{n}", label="q{n}")
    with pytest.raises(InputError, match="name the task column"):
        read_answers(path)
    with pytest.raises(InputError, match="--label needs it too"):
        read_answers(path, task="t{n}", label="q0")


def test_numbers_can_stand_for_workers_or_for_places_in_a_hit(file):
    path = file("task,by1,said1,by2,said2\nt,v,x,w,y\n")
    by_worker = read_answers(path, worker="by{n}", label="said{n}")
    assert votes(by_worker) == {("t", "v"): "x", ("t", "w"): "y"}
    by_place = read_answers(path, worker="by1", label="said{n}")
    assert votes(by_place) == {("t|1", "v"): "x", ("t|2", "v"): "y"}


@pytest.mark.parametrize(
    "options", ["Answer.q.a,Answer.q.b", "Answer.a.on,Answer.b.on", "Answer.q.1.a,Answer.q.1.b"]
)
def test_no_option_or_several_is_a_blank(file, options):
    rows = "1,v,TRUE,false\n1,w,false,false\n2,v,true,true\n2,w,false,true\n"
    collected = read_answers(file(f"HITId,WorkerId,{options}\n{rows}"))
    assert votes(collected) == {("1", "v"): "a", ("2", "w"): "b"}
    assert collected.left_out.blank == 2


def test_one_checkbox_a_task_is_a_question_of_its_own(file):
    path = file("WorkerId,Input.t1,Input.t2,Answer.q1.on,Answer.q2.on\nw,a,b,true,false\n")
    assert votes(read_answers(path)) == {("a", "w"): "true", ("b", "w"): "false"}


@pytest.mark.parametrize(
    "content",
    [
        "Input.t,Answer.x,Answer.y\nw,a,true,false\nw,b,false,true",
        "Input.t1,Input.t2,Answer.x.on,Answer.y.on\nw,a,c,true,false\nw,b,c,false,true",
        "Input.t1,Input.t2,Answer.x_1.on,Answer.y_1.on,Answer.x_2.on,Answer.y_2.on\n"
        "w,a,b,true,false,false,true",
        "Input.t1,Input.t2,Answer.q1,Answer.q2,Answer.comment1,Answer.comment2\nw,a,b,x,y,hm,ok",
        "Input.t,Answer.q\nw,a,x\nw,b,y\nv,a,{}",
        "HITId,Input.rules,Answer.q\nw,a,Be kind,x\nw,b,Be kind,y",
        'HITId,Answer.taskAnswers\nw,a,"[{""q"":[""x""]}]"\nw,b,"[{""q"":[""y""]}]"',
        "item,Answer,AssignmentStatus\nw,a,x,Approved\nw,b,y,Submitted\nv,b,y,Rejected",
    ],
)
def test_less_usual_shapes_of_mturk_results(file, content):
    assert votes(read_answers(file(f"WorkerId,{content}"))) == {("a", "w"): "x", ("b", "w"): "y"}


def test_the_form_column_can_be_named_as_the_label(tmp_path):
    path = exports.mturk(tmp_path, "json classifier")
    assert votes(read_answers(path, label="Answer.taskAnswers")) == ANSWERS


def test_one_of_several_answers_is_never_paired_with_anothers_task(file):
    path = file("WorkerId,Input.t1,Input.t2,Answer.q1,Answer.q2\nw,a,b,x,y\n")
    assert votes(read_answers(path, label="q2")) == {("b", "w"): "y"}
    with pytest.raises(InputError, match="name the label column"):
        read_answers(path, task="t2")


def test_two_questions_on_a_pair_are_not_taken_for_two_tasks(file):
    rows = "".join(f"w,a{n},b{n},entails,sure\n" for n in range(20))
    with pytest.raises(InputError, match=r"candidates are 'Answer\.q1', 'Answer\.q2'"):
        read_answers(file(f"WorkerId,Input.s1,Input.s2,Answer.q1,Answer.q2\n{rows}"))


def test_label_studio_rows_give_the_column_that_annotators_filled(file):
    said = ["a", "b", {"choices": ["a", "b"]}]
    rows = [
        {"id": 1, "label": "imported", "topic": topic, "annotator": n, "annotation_id": n}
        for n, topic in enumerate(said)
    ]
    collected = read_answers(file(rows, "min.json"))
    assert votes(collected) == {("1", "0"): "a", ("1", "1"): "b"}
    assert collected.left_out.blank == 1


def test_a_label_studio_field_that_names_the_job_is_not_the_task(file):
    tasks = [{"id": n, "data": {"task": "sort"}, "annotations": [annotation(1, "a")]} for n in "12"]
    assert read_answers(file(tasks, "ls.json")).tasks.to_list() == ["1", "2"]


@pytest.mark.parametrize(
    ("rows", "note"),
    [
        ("1.23457E+18,w,a\n", "rounded by a spreadsheet"),
        ("1,v,1\n1,w,1.0\n", "'1' and '1.0' are different classes"),
        ("sentiment,w,a\n" * 9, "answers to different tasks"),
    ],
)
def test_a_file_that_may_not_mean_what_it_says_gets_a_note(file, rows, note):
    assert note in read_answers(file(f"task,worker,label\n{rows}")).notes[-1]


@pytest.mark.parametrize("header", ["task,worker,label", '"task","worker","label"'])
def test_joined_files_and_unseen_characters_add_no_task_and_no_class(file, header):
    path = file(f"\ufeff{header}\n1,v,a\u200b\n\ufeff{header}\n1\u00a0,w,a\0\n")
    assert votes(read_answers(path)) == {("1", "v"): "a", ("1", "w"): "a"}


def test_inputs_that_only_together_tell_tasks_apart_make_a_key(file):
    rows = "w,q,a,x\nw,q,b,x\nw,r,a,y\n"
    collected = read_answers(file(f"WorkerId,Input.query_id,Input.page,Answer.fit\n{rows}"))
    assert collected.keys.to_dict(as_series=False) == {
        "Input.query_id": ["q", "q", "r"],
        "Input.page": ["a", "b", "a"],
    }


def test_different_keys_never_make_one_id(file):
    path = file("task,part,worker,label\na|b,c,w,x\na,b|c,w,x\n")
    collected = read_answers(path, task=["task", "part"])
    assert len(collected.tasks) == 2
    assert collected.keys.columns == ["key_task", "part"]


def test_toloka_results_bring_their_gold(tmp_path):
    collected = read_answers(exports.toloka(tmp_path))
    assert votes(collected) == ANSWERS
    assert (collected.gold, collected.left_out.rejected) == ({"01": "cat"}, 1)


def test_label_studio_is_read_without_predictions_and_skips(tmp_path):
    path = exports.label_studio(tmp_path)
    assert votes(read_answers(path)) == ANSWERS
    assert read_answers(path).left_out.blank == 5
    assert read_answers(path, task="image").tasks[0] == "01.png"


def test_an_old_label_studio_export_with_ground_truth(file):
    completions = [annotation(1, "a", ground_truth=True), annotation(2, "a", "b")]
    collected = read_answers(file([{"id": 5, "completions": completions}, {"id": 6}], "ls.json"))
    assert (votes(collected), collected.gold) == ({("5", "1"): "a"}, {"5": "a"})


def test_what_is_left_out_is_counted_and_placed(file):
    path = file("task,worker,label\n1,v, \n1,v,a\n1,v,b\n,v,a\n2,,a\n3,v,\n")
    collected = read_answers(path)
    assert votes(collected) == {("1", "v"): "a"}
    assert collected.left_out == LeftOut(rejected=0, blank=2, unattributed=2, repeated=1)
    assert [note.rpartition(" ")[2] for note in collected.notes] == ["2.", "5.", "4.", "2."]


def test_codes_do_not_depend_on_row_order(file):
    rows = [f"{task},{worker},a\n" for task in (10, 9, "b", "a", "09") for worker in "wv"]
    random.Random(1).shuffle(rows)
    collected = read_answers(file("Item ID,Annotator,Answer\n" + "".join(rows)))
    assert collected.tasks.to_list() == ["09", "9", "10", "a", "b"]
    assert collected.workers.to_list() == ["v", "w"]


def test_spellings_of_a_label_are_merged_unless_told(file):
    path = file("task,worker,label\n1,u,CAT\n 1 ,v,cat \n1,w,cat\n2,w,dog\n")
    assert read_answers(path).classes == ["cat", "dog"]
    assert read_answers(path, exact_labels=True).classes == ["CAT", "cat", "dog"]
    assert read_answers(path, classes=["Dog", "eel", "Cat"]).answers.label.tolist() == [2, 2, 2, 0]
    with pytest.raises(InputError, match="row 5: 'dog' is not one of"):
        read_answers(path, classes=["cat", "dogs"])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("img,who,label\na,b,c\n", "--task. Its columns are 'img', 'who', 'label'.\n.*--worker"),
        ("task,worker,answer,rating\n1,2,3,4\n", "candidates are 'answer', 'rating'"),
        ("WorkerId,HITId,Answer.a,Answer.b\nw,h,x,y\n", "candidates are 'Answer.a', 'Answer.b'"),
        ("WorkerId,HITId,Answer.taskAnswers\nw,h,[{\n", "row 2, Answer.taskAnswers: not valid"),
        ("WorkerId,HITId,Answer.taskAnswers\nw,h,[1]\n", "expected a JSON array"),
        ("id,photo,worker,label\n1,a,v,x\n2,a,w,x\n", "name the task column"),
        ("task,worker,label\n", "has no answers"),
        ("task,worker,label\n1,w,\n", "no usable answers"),
        ("task,worker,label\n" + "".join(f"{n},w,{n}\n" for n in range(1001)), "limit of 1,000"),
        ([{"annotations": [{"completed_by": 1, "result": [3]}]}], "not a task as Label Studio"),
        ([{"id": 1, "annotations": [annotation(1, "a", question=q) for q in "pq"]}], "'choices.q'"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_unclear_or_faulty_answers_are_refused(file, content, message):
    with pytest.raises(InputError, match=message):
        read_answers(file(content, "a.csv" if isinstance(content, str) else "a.json"))


def test_gold_is_spelled_as_declared_and_blanks_are_skipped(file):
    path = file("Known\n\nID;text;Label\n01;x; CAT\n1;y;\n01;x;cat\n")
    assert read_gold(path, ["dog", "cat"]) == {"01": "cat"}
    assert read_gold(file("task,label\n")) == {}


@pytest.mark.parametrize(
    ("rows", "message"),
    [("1,a\n1,b", "row 3: '1' is both 'a' and 'b'"), (",a", "has no id"), ("1,c", "not one of")],
)
def test_faulty_gold_is_refused(file, rows, message):
    with pytest.raises(InputError, match=message):
        read_gold(file(f"id,label\n{rows}"), ["a", "b"])
