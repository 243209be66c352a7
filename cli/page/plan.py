"""`write_plan_page`: a plan's cost curve, and where it lies on the map of regimes."""

from math import sqrt
from pathlib import Path

from ...projections.planning.curve import Regime, cost_curve, regime_at
from ...projections.planning.query import Plan
from .charts import XY, Chart, Line, Note, linear, logarithmic
from .rendering import render
from .target import check_replaceable

_POINTS = 80
_REGIMES: tuple[Regime, ...] = ("faith", "batch", "monitor")  # As the stake grows.


def write_plan_page(result: Plan, path: str | Path) -> Path:
    check_replaceable(target := Path(path).expanduser())
    page = render("plan.html", plan=result, curve=_cost_chart(result), map=_regime_map(result))
    target.write_bytes(page)
    return target


def _cost_chart(plan: Plan) -> Chart:
    end, best = max(4 * plan.optimal_cases, 10), plan.optimal_cases
    # Closer together near 0, where the curve is steep.
    sizes = [end * (n / _POINTS) ** 2 for n in range(_POINTS + 1)]
    curve = cost_curve(plan.delta, plan.stake, plan.cost, sizes)
    notes = [Note("optimum", best, plan.optimal_cost, "point")]
    if plan.max_cases and plan.max_cases <= end:
        notes.append(Note("most affordable", plan.max_cases))
    return Chart(
        f"The expected cost is {curve[0].cost:,.4g} with no case, and lowest, "
        f"{plan.optimal_cost:,.4g}, at {best:,.4g} cases.",
        linear("cases evaluated", (0, end), snug=True),
        linear("expected cost", (0, *(point.cost for point in curve))),
        [
            Line("total", [(p.cases, p.cost) for p in curve]),
            Line("cases", [(p.cases, plan.cost * p.cases) for p in curve], "second"),
            Line("mistakes", [(p.cases, plan.stake * p.beta) for p in curve], "third"),
        ],
        notes,
    )


def _regime_map(plan: Plan) -> Chart:
    stake = plan.stake / plan.cost
    x = logarithmic("stake, in cases", min(1, stake / 10), max(1e5, stake * 100))
    y = logarithmic("delta", min(0.01, plan.delta / 4), max(2, plan.delta * 2))
    deltas = [y.low * (y.high / y.low) ** (n / _POINTS) for n in range(_POINTS + 1)]

    def border(rank: int, delta: float) -> XY:
        """The least stake whose regime has this rank or a later one."""
        low, high = x.low, x.high
        for _ in range(24):
            middle = sqrt(low) * sqrt(high)
            reached = _REGIMES.index(regime_at(delta, middle, plan.max_cases)) >= rank
            low, high = (low, middle) if reached else (middle, high)
        return high, delta

    borders = [[border(rank, delta) for delta in deltas] for rank in range(len(_REGIMES) + 1)]
    areas: list[Line] = []
    notes = [Note("this plan", stake, plan.delta, "point")]
    for name, left, right in zip(_REGIMES, borders, borders[1:], strict=False):
        areas.append(Line("", [*left, *reversed(right)], name))
        rows = zip(left[8:-8], right[8:-8], strict=True)
        clear = [(a, b) for a, b in rows if abs(y.at(a[1]) - y.at(plan.delta)) > 14]
        (start, delta), (stop, _) = max(clear, key=lambda row: row[1][0] / row[0][0])
        if x.at(stop) - x.at(start) > 8:
            notes.append(Note(name, sqrt(start) * sqrt(stop), delta, "region"))
    return Chart(
        "Small stakes are decided on faith, larger ones on one batch, and those whose optimum is "
        f"beyond the budget by monitoring. This plan, at a stake of {stake:,.4g} cases and a delta "
        f"of {plan.delta:.3g}, is in the regime {plan.regime}.",
        x,
        y,
        [],
        notes,
        areas,
    )
