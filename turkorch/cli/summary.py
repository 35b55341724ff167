"""A campaign's status and plan, in words."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from turkorch.campaign.results.status import Status

_STOPS = {
    "agreed": "the replicas agree",
    "complete": "all the planned answers are in",
    "budget": "the budget ran out. Raise it and run again to go on",
    "plateau": "more answers no longer help",
    "stalled": "workers do not take the HITs. Raise the reward or find more people, and run again",
    "paused": "`turkorch run` resumes it",
    "cancelled": "nothing more is bought, unless you `turkorch run --reopen`",
}


def describe_status(status: "Status") -> str:
    return "\n".join(line for line in _status_lines(status) if line)


def _status_lines(s: "Status") -> Iterator[str]:
    if s.simulated:
        yield f"Simulated workers; no money moves. {(s.simulation or {}).get('description', '')}"
    if s.stopped_because:
        yield f"Stopped ({s.stopped_because}): {_STOPS[s.stopped_because]}. {s.note}"
    else:
        yield "Running." if s.running else s.note or "Unfinished. `turkorch run` goes on with it."
    yield f"{s.tasks:,} tasks, {s.answers:,} answers, {s.workers:,} workers, {s.rounds} rounds."
    yield (
        f"Spent {s.spent} of {s.budget} {s.currency}: rewards {s.rewards}, fees {s.fees}, bonuses "
        f"{s.bonuses}.{f' Measured pay is {s.hourly_pay} an hour.' if s.hourly_pay else ''}"
    )
    if s.open_hits or s.reserved or s.owed:
        yield (
            f"Still open: {s.open_hits:,} HITs, with {s.in_hand:,} assignments seen in hand; "
            f"{s.reserved} is reserved and {s.owed} owed. `turkorch run` collects and pays."
        )
    if s.lost_hits:
        yield f"{s.lost_hits} HITs are missing from the marketplace; see `turkorch reconcile`."
    if s.unsettled:
        yield f"{s.unsettled:,} tasks are in unsettled.csv; see `turkorch gold --unsettled`."
    estimates = {"replica agreement": s.replica_agreement, "estimated error": s.estimated_error}
    if known := [f"{name} {value:.1%}" for name, value in estimates.items() if value is not None]:
        yield f"{' and '.join(known).capitalize()}: optimistic, as crowds can be wrong together."
    if s.simulation and s.simulation["true_error"] is not None:
        truth = "invented" if s.simulation["truth_invented"] else "supplied"
        yield f"Error against the simulation's {truth} truth: {s.simulation['true_error']:.1%}."
    if s.audit:
        yield (
            f"Audit: {'proven' if s.audit.proven else 'not proven'}. {s.audit.errors} errors in "
            f"{s.audit.size:,}, so the error is at most {s.audit.upper_bound:.2%} with 95% "
            f"confidence; the target is {s.target_error:.2%}."
        )
    elif s.answers:
        yield s.audit_note or "Not audited. `turkorch audit` measures how good the labels are."


def describe_classes(by_class: Mapping[str, Mapping[str, Any]]) -> str:
    rows = [
        (
            label,
            b["size"],
            b["errors"],
            f"{b['upper_bound']:.1%}",
            "not " * (not b["proven"]) + "proven",
        )
        for label, b in by_class.items()
    ]
    return _table(("label", "sampled", "errors", "error at most", "target"), rows)


def describe_plan(plan: Mapping[str, Any]) -> str:
    rows = [
        (
            name + " *" * (name == plan["policy"]),
            _span(forecast["cost"], "{}"),
            _span(forecast["error"], "{:.1%}"),
            _span(forecast["rounds"], "{:.0f}"),
            f"{forecast['chance_of_target']:.0%}",
            f"{forecast['chance_of_proof']:.0%}",
        )
        for name, forecast in plan["policies"].items()
    ]
    lines = [
        f"Forecast for {plan['tasks']:,} tasks, a target error of {plan['target_error']:.2%} and "
        f"{plan['budget_left']} {plan['currency']} to spend. {plan['basis']}",
        "Each range holds nine outcomes in ten for that crowd; * marks your policy.\n",
        _table(("policy", "cost", "error", "rounds", "meets target", "provable"), rows),
        f"One HIT costs {' or '.join(plan['hit_prices'])} with fees. Workers earn about "
        f"{_span(plan['hourly_pay'], '{}')} an hour. {plan['price_note']}".rstrip(),
        _verdict(plan),
        _proof(plan["audit"], plan["target_error"]),
    ]
    if plan["aim"] < plan["target_error"]:
        lines.append(f"With `prove = true` the policy aims at {plan['aim']:.2%}.")
    elif not plan["audit"]["is_census"]:
        lines.append("Set `prove = true` to buy that margin.")
    return "\n".join(lines)


def _verdict(plan: Mapping[str, Any]) -> str:
    chosen = plan["policies"][plan["policy"]]
    error, needed = _span(chosen["error"], "{:.1%}"), _span(chosen["cost_to_finish"], "{}")
    if not plan["budget_suffices"]:
        outcome = "may not confirm" if plan["reaches_target"] else "cannot reach"
        return (
            f"The budget {outcome} the target: it buys an error of {error}. "
            f"Going on to the end would cost {needed}."
        )
    if chosen["chance_of_target"] == 1:
        return "The budget should reach the target."
    if chosen["chance_of_target"]:
        return (
            f"The budget should be enough, but the target was met in only "
            f"{chosen['chance_of_target']:.0%} of the trials. Plan again after a pilot."
        )
    return f"With this crowd and policy the error would stay at {error}, above the target."


def _proof(proof: Mapping[str, Any], target: float) -> str:
    if proof["aim"] is None:
        return f"Proving the target takes an audit of at least {proof['smallest_size']:,} tasks."
    errors = f"find at most {proof['allowed_errors']} errors"
    if proof["is_census"]:
        return f"To prove the target, audit all {proof['size']:,} tasks and {errors}."
    return (
        f"To prove the target, audit {proof['size']:,} tasks and {errors}. That needs a margin of "
        f"{100 * (target - proof['aim']):.1f} points: a true error of {proof['aim']:.2%} or less."
    )


def _span(values: Mapping[str, Any], form: str) -> str:
    return " to ".join(dict.fromkeys(form.format(values[end]) for end in ("low", "high")))


def _table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    from rich.console import Console
    from rich.table import Table

    table = Table(*header, box=None)
    for row in rows:
        table.add_row(*map(str, row))
    console = Console(markup=False, emoji=False, highlight=False, width=100)
    with console.capture() as captured:
        console.print(table)
    return captured.get()
