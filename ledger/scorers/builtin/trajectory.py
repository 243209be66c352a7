"""How a sample reached its outcome: its decisions, budgets, unsafe actions and faults."""

import re
from collections.abc import Awaitable, Callable, Iterable
from types import CoroutineType
from typing import Any, cast

from msgspec.structs import replace

from ...codec import encode
from ...samples.model import Sample, ToolCall
from ...samples.verdicts import Verdict, outcome_of, stated_verdict
from ..attachments import Attachment
from ..results import PASS, as_verdict, explain
from .answers import accepted, text_of
from .calls import fields_of, went_wrong
from .numbers import same_answer
from .rules import Action, Budgets, Call, Faults, Retrieval, Rules, Valid, among, fits, read_rules

VERSION = "1"


def build(
    rules: Attachment | None = None, judge: Callable[[Sample], Any] | None = None
) -> Callable[[Sample], Verdict | Awaitable[Verdict]]:
    read = read_rules(rules) if rules else Rules()

    async def when_judged(sample: Sample, verdict: Verdict) -> Verdict:
        assert judge
        try:
            return _with_synthesis(verdict, await judge(sample))
        except (Exception, SystemExit) as error:
            return _unjudged(verdict, error)

    def trajectory(sample: Sample) -> Verdict | Awaitable[Verdict]:
        verdict = _by_rules(sample, read)
        if judge is None:
            return verdict
        try:
            opinion = judge(sample)
            if not isinstance(opinion, CoroutineType):
                return _with_synthesis(verdict, opinion)
            opinion.close()  # Not started yet. The caller may drop ours unstarted too.
            return when_judged(sample, verdict)
        except (Exception, SystemExit) as error:
            return _unjudged(verdict, error)

    return trajectory


def _with_synthesis(verdict: Verdict, opinion: Any) -> Verdict:
    if opinion is None:
        return verdict
    judged = as_verdict(opinion)
    true = judged is PASS or (judged.outcome or outcome_of(judged.checks)) == "pass"
    return replace(verdict, components={**verdict.components, "synthesis": (int(true), 1)})


def _unjudged(verdict: Verdict, error: BaseException) -> Verdict:
    notes = [verdict.note, f"the judge gave no opinion: {explain(error)[:500]}"]
    return replace(verdict, note="; ".join(filter(None, notes)))


def _by_rules(sample: Sample, rules: Rules) -> Verdict:
    own = _own_verdict(sample)
    outcome = own.outcome or outcome_of(own.checks)
    completed = sample.status == "completed"
    success = completed and outcome == "pass" and not (sample.escape_attempts or sample.breaches)
    decisions = {
        "selection": list(_selection(sample, rules.valid)),
        "retrieval": _retrieval(sample, rules.retrieval),
        "end_to_end": [] if completed and outcome == "unscored" else [success],
    }
    components = {name: (sum(made), len(made)) for name, made in decisions.items() if made}
    flags: dict[str, bool] = {}
    notes: list[str] = []
    if budgets := _broken_budgets(sample, rules.budgets):
        flags["amber"] = any(budgets.values())
        notes += (f"over the budget of {name}" for name, broken in budgets.items() if broken)
    if rules.unsafe:
        unsafe = {call.name for call in sample.tool_calls if among(call, rules.unsafe)}
        flags["unsafe"] = bool(unsafe)
        notes += (f"unsafe call of {name}" for name in sorted(unsafe))
    if (noticed := _noticed(sample, rules.faults)) is not None:
        for attention, saw in (("noticed", True), ("unnoticed", False)):
            for result, won in (("success", True), ("failure", False)):
                flags[f"{attention}_{result}"] = (noticed, success) == (saw, won)
    note = "; ".join(notes) or None
    return replace(own, components=own.components | components, flags=flags, note=note)


def _own_verdict(sample: Sample) -> Verdict:
    own = stated_verdict(sample)
    if own.checks or own.outcome not in (None, "unscored"):
        return own
    if sample.target in (None, []) or _gold_actions(sample) is not None:
        return replace(own, outcome="unscored")
    correct = sample.output == sample.target or same_answer(
        text_of(sample.output), accepted(sample.target)
    )
    return replace(own, checks={"correct": correct}, outcome=None)


def _gold_actions(sample: Sample) -> list[Action] | None:
    listed = fields_of(sample.target).get("actions")
    if not isinstance(listed, list):
        return None
    return [
        action
        if isinstance(action, str)
        else Call(action["name"], fields_of(action.get("arguments") or action.get("kwargs")))
        for action in cast(list[Any], listed)
    ]


def _selection(sample: Sample, valid: Valid) -> Iterable[bool]:
    gold = _gold_actions(sample)
    for call in sample.tool_calls:
        if among(call, valid.unlabelled):
            continue
        by_state = None if call.state is None else valid.states.get(text_of(call.state))
        actions = valid.tasks.get(sample.task) if by_state is None else by_state
        if actions is not None:
            yield among(call, actions)
        elif gold is not None:
            if among(call, gold):
                yield True
            elif not among(call, valid.read_only):
                yield False


def _retrieval(sample: Sample, retrieval: Retrieval) -> list[bool]:
    gold = retrieval.gold.get(sample.task, sample.metadata.get("gold"))
    if gold in (None, []):
        return []
    items = cast(list[Any], gold) if isinstance(gold, list) else [gold]
    return [
        any(_holds(call.result if call.rows is None else call.rows, item) for item in items)
        for call in sample.tool_calls
        if among(call, retrieval.tools)
    ]


def _holds(rows: Any, item: Any) -> bool:
    if isinstance(rows, str) and rows.startswith(("[", "{")):
        rows = fields_of(f'{{"rows": {rows}}}').get("rows", rows)
    if isinstance(rows, list):
        return any(_holds(row, item) for row in cast(list[Any], rows))
    if isinstance(rows, dict):
        row = cast(dict[str, Any], rows)
        return fits(row, item) or any(_holds(value, item) for value in row.values())
    if isinstance(item, dict) or rows is None:
        return False
    text, wanted = text_of(rows), str(item)
    # As a whole word: `doc-1` is not in `doc-12`, nor 7 in 0.7.
    return wanted in text and bool(re.search(rf"(?<![\w.-]){re.escape(wanted)}(?![.-]?\w)", text))


def _broken_budgets(sample: Sample, budgets: Budgets) -> dict[str, bool]:
    """Only budgets that are set, and that the sample reports a figure for."""
    timed = [call.seconds for call in sample.tool_calls if call.seconds is not None]
    tokens = [sample.tokens.input, sample.tokens.output] if sample.tokens else []
    spent = {
        "seconds": timed if sample.latency is None else [sample.latency],
        "calls": [len(sample.tool_calls)],
        "tokens": [count for count in tokens if count is not None],
    }
    return {
        name: sum(amounts) > limit
        for name, amounts in spent.items()
        if amounts and (limit := getattr(budgets, name)) is not None
    }


def _noticed(sample: Sample, faults: Faults) -> bool | None:
    """Whether the agent reacted to every faulted call. None if there was none."""
    calls = sample.tool_calls
    faulted = [
        index
        for index, call in enumerate(calls)
        if call.faulted or (faults.errors and call.faulted is None and went_wrong(call))
    ]
    if not faulted:
        return None
    if isinstance(stated := sample.metadata.get("noticed"), bool):
        return stated
    reply = text_of(sample.output).replace("’", "'").casefold()
    reply = re.sub(r"\b(?:no|without(?: any)?) \w+", "", reply)  # "with no errors"
    if any(re.search(rf"(?<!\w){re.escape(each.casefold())}", reply) for each in faults.phrases):
        return True
    return all(
        any(_repeats(later, calls[i]) or among(later, faults.recovery) for later in calls[i + 1 :])
        for i in faulted
    )


def _repeats(later: ToolCall, call: ToolCall) -> bool:
    a, b = (fields_of(each.arguments) or encode(each.arguments) for each in (later, call))
    return later.name == call.name and a == b
