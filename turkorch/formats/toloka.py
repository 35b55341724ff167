"""Toloka's results: one row an answer."""

from turkorch.formats.export import Export, has_value, with_prefix
from turkorch.tables import Table

WORKER, STATUS, TASK = "ASSIGNMENT:worker_id", "ASSIGNMENT:status", "ASSIGNMENT:task_id"


def toloka(table: Table) -> Export | None:
    worker, outputs = table.find(WORKER), with_prefix(table, "OUTPUT:")
    if not worker or not outputs:
        return None
    inputs, task = with_prefix(table, "INPUT:"), table.find(TASK)
    golden = {output: table.find("GOLDEN:" + output.partition(":")[2]) for output in outputs}
    return Export(
        "toloka",
        table,
        tasks=[task] if task and not inputs else [],
        workers=[worker],
        labels=outputs,
        inputs=inputs,
        prefixes=("INPUT:", "OUTPUT:", "ASSIGNMENT:"),
        rejected=has_value(table, STATUS, "rejected") if table.find(STATUS) else None,
        gold={output: column for output, column in golden.items() if column},
    )
