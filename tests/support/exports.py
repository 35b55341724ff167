"""One small crowd's answers, written as each platform would export them."""

import csv
import json

TRUTH = {"01": "cat", "1": "dog", "NA": "cat", "x,y": "e.g. café", "z": "dog"}
CLASSES = sorted(set(TRUTH.values()))
WORKERS = ("A1", "A2", "A3")
ANSWERS = {
    (task, worker): "dog" if (task, worker) == ("01", "A3") else label
    for task, label in TRUTH.items()
    for worker in WORKERS
}


def write_rows(path, rows, **dialect):
    with path.open("w", newline="", encoding="utf-8") as out:
        csv.writer(out, **dialect).writerows(rows)
    return path


def long_table(folder):
    rows = [(*key, label) for key, label in ANSWERS.items()]
    return write_rows(folder / "answers.csv", [("task", "worker", "label"), *rows])


def mturk(folder, style="plain", per_row=1):
    """With short rows, a rejected worker, a comment box and, if it comes to that, a short HIT."""
    tasks, records = list(TRUTH), []
    for start in range(0, len(tasks), per_row):
        for worker in (*WORKERS, "SPAMMER"):
            status = "Rejected" if worker == "SPAMMER" else "Approved"
            fixed = {"HITId": f"H{start}", "Title": "Two\nlines", "WorkerId": worker}
            inputs, form = {}, {"comments": "thanks"}
            for offset in range(per_row):
                n = offset + 9 if per_row > 1 else ""
                task = "".join(tasks[start + offset : start + offset + 1])
                inputs |= {f"Input.url{n}": task and f"{task}.png", f"Input.id{n}": task}
                form |= _form_fields(style, f"q{n}", task and ANSWERS.get((task, worker), "dog"))
            answers = {"taskAnswers": json.dumps([form])} if "json" in style else _flat(form)
            answers = {f"Answer.{name}": answers[name] for name in sorted(answers)}
            records.append(fixed | {"AssignmentStatus": status} | inputs | answers)
    rows = [[*records[0], "Approve", "Reject"], *(record.values() for record in records)]
    return write_rows(folder / "Batch_1_batch_results.csv", rows, quoting=csv.QUOTE_ALL)


def _form_fields(style, name, label):
    if "options" in style:
        return {name: {option: option == label for option in CLASSES}}
    return {name: {"label": label} if "classifier" in style else label}


def _flat(form):
    flat = {}
    for name, value in form.items():
        inner = value if isinstance(value, dict) else {"": value}
        for option, cell in inner.items():
            flat[f"{name}.{option}".rstrip(".")] = json.dumps(cell) if cell in (0, 1) else cell
    return flat


def toloka(folder):
    header = ["INPUT:image", "OUTPUT:result", "GOLDEN:result", "HINT:text"]
    rows = [[*header, "ASSIGNMENT:worker_id", "ASSIGNMENT:status"]]
    for (task, worker), label in ANSWERS.items():
        rows += [[task, label, "cat" if task == "01" else "", "", worker, "APPROVED"], [""] * 6]
    rows.append(["NA", "dog", "", "", "SPAMMER", "REJECTED"])
    return write_rows(folder / "assignments.tsv", rows, delimiter="\t")


def annotation(worker, *choices, question="animal", **more):
    result = {"type": "choices", "from_name": question, "value": {"choices": list(choices)}}
    note = {"type": "textarea", "from_name": "note", "value": {"text": ["hm"]}}
    return {"completed_by": worker, "result": [result, note], **more}


def label_studio(folder):
    tasks = [
        {
            "id": number,
            "data": {"id": task, "image": f"{task}.png"},
            "annotations": [
                *(annotation({"email": worker}, ANSWERS[task, worker]) for worker in WORKERS),
                annotation(7, "dog", was_cancelled=True),
            ],
            "predictions": [annotation(8, "dog")],
        }
        for number, task in enumerate(TRUTH, 100)
    ]
    path = folder / "project-1.json"
    path.write_text(json.dumps(tasks, indent=1))
    return path
