"""`plan`."""

from collections.abc import Sequence

from msgspec import Struct

from ...ledger.errors import BadInput
from ...ledger.handle import Ledger
from ..cache.file import views
from .curve import Point, Regime, cost_curve, optimal_cases, regime_at, separation, sizes_around
from .discrimination import Discrimination, discrimination
from .exact import MOST_CASES, Decision, Exact, exact_optimum
from .simulation import Simulation, simulation

ASSUMPTIONS = (
    "There are two candidates, a good and a bad one, and their error rates are known.",
    "Cases are independent draws from the work that matters, and each costs the same.",
    "The number of cases is fixed beforehand, and one decision follows.",
    "The curve takes both candidates as equally likely and both mistakes as equally costly, and "
    "the count of errors as normal.",
)


class Scenario(Struct, frozen=True):
    """The optimum if one input were different."""

    delta: float
    stake: float
    optimal_cases: float
    cost: float
    beta: float
    regime: Regime
    cases_for_equal_confidence: float  # To be wrong as seldom as the plan itself is.


class Plan(Struct, frozen=True, kw_only=True):
    delta: float
    optimal_cases: float
    regime: Regime
    exact: Exact | None
    optimal_cost: float
    optimal_beta: float
    table: list[Point]
    half_delta: Scenario
    tenfold_stake: Scenario
    stake: float
    cost: float
    max_cases: int | None
    decision: Decision | None  # What `exact` was worked out from.
    simulation: Simulation | None
    discrimination: Discrimination | None
    assumptions: tuple[str, ...]
    notes: list[str]


def plan(
    ledger: Ledger | None = None,
    *,
    stake: float,
    good_error: float | None = None,
    bad_error: float | None = None,
    delta: float | None = None,
    good: str | None = None,
    bad: str | None = None,
    cost: float = 1,
    max_cases: int | None = None,
    cases: Sequence[int] = (),
    prior: float = 0.5,
    accept_bad_stake: float | None = None,
    reject_good_stake: float | None = None,
    simulate: bool = False,
    draws: int = 100_000,
    seed: int = 0,
) -> Plan:
    """How many cases to evaluate. Give two error rates, or `delta`, or two runs of the ledger.

    `stake` is what a wrong decision costs, and `cost` what a case does, in one unit. `prior`, the
    chance that the system is the good one, and the two unequal stakes apply to `exact` alone.
    """
    accept_bad = stake if accept_bad_stake is None else accept_bad_stake
    reject_good = stake if reject_good_stake is None else reject_good_stake
    _check_amounts(stake=stake, cost=cost, accept_bad_stake=accept_bad)
    _check_amounts(reject_good_stake=reject_good)
    _check_counts(max_cases, cases, draws, seed)
    if not 0 < prior < 1:
        raise BadInput(f"--prior {prior:g} leaves nothing to decide. Give a chance such as 0.8.")
    ways = [(good_error, bad_error), (delta,), (good, bad)]
    given = [way for way in ways if any(each is not None for each in way)]
    if len(given) != 1 or None in given[0]:
        raise BadInput(
            "say how far apart the systems are in one way: --good-error with --bad-error, "
            "or --delta, or --good RUN with --bad RUN."
        )
    measured = decision = None
    if good is not None and bad is not None:
        if ledger is None:
            raise BadInput("`good` and `bad` name runs. Give the ledger that holds them.")
        with views(ledger) as cached:
            measured = discrimination(cached, cached.run(good), cached.run(bad))
        good_error, bad_error = measured.good_error, measured.bad_error
    if good_error is not None and bad_error is not None:
        _check_rates(good_error, bad_error, ("--good", "--bad") if measured else _RATE_OPTIONS)
        delta = separation(good_error, bad_error)
        decision = Decision(good_error, bad_error, prior, accept_bad, reject_good, cost)
    elif (prior, accept_bad, reject_good) != (0.5, stake, stake):
        raise BadInput(
            "--prior and unequal stakes apply to the exact plan, which counts errors. "
            "Give --good-error and --bad-error in place of --delta."
        )
    if delta is None or not 1e-12 <= delta <= 1e6:
        raise BadInput(f"a delta of {delta:g} cannot be planned for. Give one from 1e-12 to 1e6.")

    optimum = optimal_cases(delta, stake / cost)

    def scenario(other: float, stake: float) -> Scenario:
        (best,) = cost_curve(other, stake, cost, [optimal_cases(other, stake / cost)])
        regime, equal = regime_at(other, stake / cost, max_cases), optimum * (delta / other) ** 2
        return Scenario(other, stake, best.cases, best.cost, best.beta, regime, equal)

    chosen = scenario(delta, stake)
    capped = [max_cases] if max_cases and chosen.regime == "monitor" else []
    sizes = sorted({*(cases or sizes_around(optimum)), *capped})
    exact = exact_optimum(decision, max_cases) if decision else None
    notes: list[str] = []
    if decision is None:
        notes.append("There is no exact plan: it needs the two error rates, not only delta.")
    elif exact is None:
        notes.append(f"There is no exact plan: it is sought up to {MOST_CASES:,} cases.")
    elif exact.cases and chosen.regime == "faith":
        notes.append("Prefer the exact plan: the normal curve is a poor guide to so few cases.")
    return Plan(
        delta=delta,
        optimal_cases=optimum,
        regime=chosen.regime,
        exact=exact,
        optimal_cost=chosen.cost,
        optimal_beta=chosen.beta,
        table=cost_curve(delta, stake, cost, sizes),
        half_delta=scenario(delta / 2, stake),
        tenfold_stake=scenario(delta, 10 * stake),
        stake=stake,
        cost=cost,
        max_cases=max_cases,
        decision=decision,
        simulation=simulation(delta, decision, sizes, draws, seed) if simulate else None,
        discrimination=measured,
        assumptions=ASSUMPTIONS,
        notes=notes,
    )


_RATE_OPTIONS = ("--good-error", "--bad-error")


def _check_amounts(**amounts: float) -> None:
    for name, amount in amounts.items():
        if not 1e-100 <= amount <= 1e100:
            remedy = "Give one from 1e-100 to 1e100" if amount > 0 else "It must be more than zero"
            option = "--" + name.replace("_", "-")
            raise BadInput(f"{option} {amount:g} is no amount to weigh. {remedy}.")


def _check_counts(max_cases: int | None, cases: Sequence[int], draws: int, seed: int) -> None:
    limits = [("--cases", n, 1, 10**18) for n in cases]
    limits += [("--draws", draws, 100, 10**7), ("--seed", seed, 0, 2**63)]
    limits += [] if max_cases is None else [("--max-cases", max_cases, 1, 10**18)]
    for option, count, least, most in limits:
        if not least <= count <= most:
            raise BadInput(f"{option} {count} is out of range. Give {least} to {most:,}.")


def _check_rates(good: float, bad: float, options: tuple[str, str]) -> None:
    for option, rate in zip(options, (good, bad), strict=True):
        if not 0 <= rate <= 1:
            raise BadInput(f"{option} {rate:g} is no rate. Give 0 to 1, such as 0.05 for 5%.")
    if good == bad:
        raise BadInput(
            f"the two error rates are equal ({good:g}), so no number of cases tells the systems "
            f"apart. Let {options[1]} be the mildest failure that you would need to catch."
        )
    if good > bad:
        raise BadInput(
            f"the error rates are reversed: the good system's ({good:g}) is above the bad one's "
            f"({bad:g}). Swap {options[0]} and {options[1]}."
        )
