"""The report's plots, as inline SVG. They hold numbers and our own words, never a user's text."""

import io
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib.style
import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter, StrMethodFormatter

Row = Mapping[str, Any]

BLUE, GREY, ORANGE, RED, INK = "#1d5bd0", "#6b7585", "#b45309", "#b3261e", "#1b2330"
ERROR_TICKS = (0, 0.01, 0.05, 0.1, 0.25, 0.5, 0.75, 1)
LABEL_GAP = 0.05  # of the plot's size, between the points that are numbered
_STYLE = {
    "svg.fonttype": "none",
    "font.sans-serif": ["Arial", "DejaVu Sans"],
    "font.size": 11,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "axes.edgecolor": GREY,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.axisbelow": True,
    "grid.color": "#e3e7ec",
    "ytick.left": False,
    "figure.constrained_layout.use": True,
}


def draw_plots(facts: Row) -> dict[str, Markup]:
    """By name, those for which there is something to show."""
    plots: dict[str, Markup] = {}
    if facts["curve"]:
        with _plot(plots, "error", height=3.6) as axes:
            _error_against_cost(axes, facts)
    if rounds := facts["history"]:
        with _plot(plots, "cost") as axes:
            costs = np.diff([float(each["spent"]) for each in rounds], prepend=0)
            axes.bar([each["number"] for each in rounds], costs, width=0.6, color=BLUE)
            axes.set_ylim(0, None if costs.any() else 1)
            _by_round(axes, len(rounds))
    if compared := [each for each in rounds if each["replica_agreement"] is not None]:
        with _plot(plots, "agreement") as axes:
            shares = [each["replica_agreement"] for each in compared]
            axes.plot([each["number"] for each in compared], shares, "o-", c=BLUE, clip_on=False)
            axes.set_ylim(0 if min(shares) < 0.5 else 0.5, 1)
            axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
            _by_round(axes, len(rounds))
    return plots


@contextmanager
def _plot(plots: dict[str, Markup], name: str, height: float = 2.1) -> Iterator[Axes]:
    # Narrow enough for a phone, and the same whatever the user's matplotlibrc says.
    with matplotlib.style.context({**_STYLE, "svg.hashsalt": name}, after_reset=True):
        figure, drawn = Figure((4.8, height)), io.StringIO()
        yield figure.subplots()
        figure.savefig(
            drawn, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"])
        )
    # Inside HTML it needs no prologue or namespaces, and the groups' ids would be repeated.
    svg = drawn.getvalue()
    plots[name] = Markup(
        re.sub(r' xmlns\S*="[^"]*"|(?<=<g) id="[^"]*"', "", svg[svg.index("<svg") :])
    )


def _by_round(axes: Axes, count: int) -> None:
    axes.set(xlim=(0.4, max(count, 4) + 0.6), xlabel="Round")
    axes.set_xticks(range(1, count + 1, count // 12 + 1))


def _error_against_cost(axes: Axes, facts: Row) -> None:
    curve, ahead, target = facts["curve"], facts["forecast"], facts["target_error"]
    costs, errors = _columns(curve)
    right, top = 2.5 * costs[-1] if ahead else 1.1 * costs[-1], max(*errors, 2 * target)
    axes.axhline(target, c=RED, lw=1)
    if ahead:
        fixed_costs, fixed_errors = _columns(ahead["fixed"])
        axes.plot(fixed_costs, fixed_errors, "s--", c=GREY, ms=4, mfc="white")
        axes.plot(*_columns(ahead["onward"]), ":", c=ORANGE, lw=2.2)
        matching = ahead["fixed_at_same_error"] or ahead["fixed"][-1]
        right, top = max(right, 1.25 * float(matching["cost"])), max(top, *fixed_errors)
    axes.plot(costs, errors, "o-", c=BLUE, lw=2, clip_on=False)
    if facts["audit"]:
        bound = facts["audit"]["upper_bound"]
        axes.plot([costs[-1]] * 2, [errors[-1], bound], "_-", c=INK, ms=9, mew=1.5, zorder=1.9)
        top = max(top, bound)
    # A square root gives room to small errors, and unlike a logarithm has a place for none.
    axes.set_yscale("function", functions=(lambda y: np.sqrt(np.maximum(y, 0)), np.square))
    right, top = right or 1, min(1.2 * top, 1)
    ticks = [tick for tick in ERROR_TICKS if tick <= top] if top > 0.1 else _small_ticks(top)
    axes.set(yticks=ticks, xlim=(0, right), ylim=(0, top), xlabel="Total cost")
    axes.yaxis.set_major_formatter(lambda share, _: f"{100 * share:.3g}%")
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
    last = complex(np.inf)
    for point, cost, error in reversed([*zip(curve, costs, errors, strict=True)]):
        place = complex(cost / right, np.sqrt(error / top))
        if abs(place - last) > LABEL_GAP:
            number = axes.annotate(
                str(point["round"]), (cost, error), (6, 4), textcoords="offset points"
            )
            number.set(color=BLUE, bbox={"fc": "white", "lw": 0, "pad": 0.5})
            last = place


def _small_ticks(top: float) -> list[float]:
    return [tick for tick in MaxNLocator(4).tick_values(0, top) if tick <= top]


def _columns(points: Sequence[Row]) -> tuple[list[float], list[float]]:
    return [float(point["cost"]) for point in points], [point["error"] for point in points]
