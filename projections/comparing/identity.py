"""Whether two runs are alike enough to compare. An unknown never passes for the same."""

from collections.abc import Callable, Collection, Iterator
from collections.abc import Set as AbstractSet
from typing import Any, Literal

from msgspec import Struct

from ...ledger.errors import BadInput, suggest
from ..folds.tally import Tally
from .sides import CellKey, Grid, Side, attempts_of, stated_digest

Result = Literal["same", "unknown", "differs"]
_SEVERITY = ("same", "unknown", "differs")
# A run that does not state one of these had one all the same, and nobody knows which.
_ALWAYS_PRESENT = ("model", "sandbox", "evaluator", "scorer", "tools")
_TREATMENTS = ("model", "checkpoint", "adapter", "prompt")


class Finding(Struct, frozen=True):
    """One check's result, and what it found on each side."""

    result: Result
    why: str = ""
    a: Any = None
    b: Any = None


SAME = Finding("same")
FIELD_DIFFERS, FIELD_UNSTATED = "this condition field differs", "a run does not state it"


def findings(
    a: Side, b: Side, asked: tuple[Grid, Grid], judged: tuple[Grid, Grid], vary: Collection[str]
) -> dict[str, Finding]:
    """`asked` are the grids of the original verdicts, and `judged` those that are compared."""
    found = {
        "task_digest": task_digest(*asked, prompts="prompt" not in vary),
        "task_selection": _selection(*asked),
        "languages": _sets("the languages differ", *({key[1] for key in g} for g in asked)),
        "fanout": _fanout(*asked),
    }
    rest = [
        *_fields(a, b, vary),
        ("scorer", _each(a, b, _scorer)),
        ("row_count", _each(a, b, _row_count)),
        ("coverage", _coverage(a, b, *judged)),
        ("fresh_samples", _fresh(a, b)),
        ("result_receipt", _each(a, b, _result_receipt)),
        ("summary_receipt", _each(a, b, _summary_receipt)),
    ]
    for name, finding in rest:  # A condition field may share its name with a check.
        found[name] = _worst(found.get(name, SAME), finding)
    return found


def check_treatments(a: Side, b: Side, vary: Collection[str]) -> None:
    known = sorted({*_TREATMENTS, *a.run.opened.fields, *b.run.opened.fields} - {"scorer"})
    for name in vary:
        if name == "scorer":
            raise BadInput(
                "--vary scorer: rates under two scorers cannot be compared. Re-score both runs "
                "with one, and compare them --under that re-score."
            )
        if name not in known:
            raise BadInput(f"--vary: neither run has a field {name!r}. {suggest(name, known)}")


def task_digest(a: Grid, b: Grid, *, prompts: bool = True) -> Finding:
    """On the cells that both hold. A task may have no target, but is unknown without its prompt."""
    parts = [(0, "prompt"), (1, "target")] if prompts else [(1, "target")]
    needed, doubt, known = parts[0][0], None, False
    for key, cell in a.items():
        if (other := b.get(key)) is None:
            continue
        ours, theirs = cell.tally, other.tally
        if ours.questions == theirs.questions and all(q[needed] for q in ours.questions):
            known = True
            continue
        for index, part in parts:
            left, right = ({q[index] for q in each.questions} for each in (ours, theirs))
            # A blank stands for whatever the other run has: it is no difference.
            if (b"" not in right and left - right - {b""}) or (
                b"" not in left and right - left - {b""}
            ):
                digests = (",".join(sorted(d.hex() for d in s if d)) for s in (left, right))
                return Finding("differs", f"the {part} of {_named(key)} differs", *digests)
            known |= index == needed and any(left) and any(right)
            lacking = _unexcused(left, ours), _unexcused(right, theirs)
            if any(lacking) and (index == needed or any(left | right)) and doubt is None:
                said = ("not recorded" if lacks else "recorded" for lacks in lacking)
                doubt = Finding("unknown", f"no {part} was recorded for {_named(key)}", *said)
    if doubt or known:
        return doubt or SAME
    return Finding("unknown", f"no task has a recorded {parts[0][1]} in both runs")


def _unexcused(digests: set[bytes], tally: Tally) -> bool:
    """Whether a completed sample recorded nothing. One that crashed may well have."""
    crashed = tally.attempts - tally.completed
    return b"" in digests and (not crashed or (tally.completed > 0 and not any(digests)))


def _selection(a: Grid, b: Grid) -> Finding:
    tasks = _sets("the tasks differ", {key[0] for key in a}, {key[0] for key in b})
    if tasks is not SAME or a.keys() == b.keys():
        return tasks
    shared = {key[1] for key in a} & {key[1] for key in b}  # Other languages have their own check.
    cells = ({_named(key) for key in grid if key[1] in shared} for grid in (a, b))
    return _sets("the tasks were tried in other languages or strategies", *cells)


def _sets(why: str, a: AbstractSet[str], b: AbstractSet[str]) -> Finding:
    def told(ours: AbstractSet[str], theirs: AbstractSet[str]) -> str:
        extra = [name or "(none)" for name in sorted(ours - theirs)]
        listed = ", ".join(extra[:5]) + (f" and {len(extra) - 5} more" if extra[5:] else "")
        return f"{len(ours)} in all" + (f"; only here: {listed}" if extra else "")

    return SAME if a == b else Finding("differs", why, told(a, b), told(b, a))


def _fanout(a: Grid, b: Grid) -> Finding:
    for key, cell in a.items():
        if key in b and (ours := cell.tally.attempts) != (theirs := b[key].tally.attempts):
            return Finding("differs", f"the attempts at {_named(key)} differ", ours, theirs)
    return SAME


def _fields(a: Side, b: Side, vary: Collection[str]) -> Iterator[tuple[str, Finding]]:
    """The values are keyed digests here. Only a ledger can put the real ones in."""
    opened = a.run.opened, b.run.opened
    for name in sorted({*_ALWAYS_PRESENT, *opened[0].fields, *opened[1].fields} - {"checkpoint"}):
        ours, theirs = (
            each.fields.get(name)
            if name not in ("model", "scorer") or getattr(each, name)
            else None
            for each in opened
        )
        if name == "scorer" and a.rescore:
            yield name, SAME  # One scorer judged both, whichever did at first.
        elif name in _ALWAYS_PRESENT and not (ours and theirs):
            yield name, Finding("unknown", FIELD_UNSTATED, ours, theirs)
        elif name not in vary:
            yield name, SAME if ours == theirs else Finding("differs", FIELD_DIFFERS, ours, theirs)


def _scorer(side: Side) -> Finding:
    if side.rescore and not side.wholly_judged:
        share = f"{attempts_of(side.judged)}/{attempts_of(side.original)}"
        why = f"{side.rescore.name} has not judged both runs whole, and verdicts are never blended"
        return Finding("differs", why, f"{share} judged")
    if side.repair:
        why = f"the scorer was declared defective: compare --under {side.repair}"
        return Finding("differs", why, f"superseded by {side.repair}")
    return Finding("same", "", "stands")


def _row_count(side: Side) -> Finding:
    sealed, expected = side.run.sealed, side.run.opened.expected
    if sealed is None:
        return Finding("unknown", "a run is not sealed", f"open at {side.summary.samples}")
    if expected is None:
        return Finding("unknown", "a run states no expected count", f"{sealed.samples} of unknown")
    why = "a run was sealed with another count than it expected"
    result = "differs" if side.run.incomplete else "same"
    return Finding(result, why, f"{sealed.samples} of {expected}")


def _coverage(a: Side, b: Side, *grids: Grid) -> Finding:
    tallies = [[cell.tally for cell in grid.values()] for grid in grids]
    attempts, errors, unscored, completed = (
        [sum([getattr(tally, name) for tally in each]) for each in tallies]
        for name in ("attempts", "errors", "unscored", "completed")
    )
    cancelled = [bool(side.run.sealed and side.run.sealed.cancelled) for side in (a, b)]
    if any(cancelled):
        said = ("cancelled" if each else "not cancelled" for each in cancelled)
        return Finding("unknown", "a run was cancelled", *said)
    if any(unscored):
        return Finding("unknown", "samples are unscored", *unscored)
    if 100 * abs(errors[0] - errors[1]) > max(attempts):
        why = "the counts of errors differ by over 1% of attempts: an outage is no improvement"
        return Finding("unknown", why, *errors)
    if not all(completed) or any(e == n for e, n in zip(errors, attempts, strict=True)):
        return Finding("unknown", "a run has no sample that completed and was judged", *completed)
    return SAME


def _fresh(a: Side, b: Side) -> Finding:
    if a.run.number == b.run.number:
        return Finding("differs", "a run cannot be compared with itself", a.run.name, b.run.name)
    shared = len(a.draws & b.draws)
    why = "both runs hold the very same samples, as a harness's retry does"
    both = Finding("differs", why, f"{shared} shared", f"{shared} shared") if shared else SAME
    return _worst(_each(a, b, _own_samples), both)


def _own_samples(side: Side) -> Finding:
    run = side.run
    if run.retracted:
        return Finding("differs", "a run was retracted", "retracted")
    if run.copy_of:
        return Finding("differs", "a run repeats earlier outputs", f"copy of {run.copy_of}")
    if reused := attempts_of(cell for cell in side.original if cell.origin):
        return Finding("unknown", "samples were drawn for an earlier run", f"{reused} reused")
    return Finding("same", "", "fresh")


def _result_receipt(side: Side) -> Finding:
    if side.run.sealed is None:
        return Finding("unknown", "a run is not sealed", "no seal")
    whole = side.summary.digests_match(side.run.sealed)
    if side.rescore and (stated := stated_digest(side.rescore, side.run.number)):
        whole = whole and stated == side.rescored_digest
    why = "stored events do not match their digest: run `evalledger verify`"
    return Finding("same", "", "matches") if whole else Finding("differs", why, "does not match")


def _summary_receipt(side: Side) -> Finding:
    seal, summary = side.run.sealed, side.summary
    if seal is None:
        return Finding("unknown", "a run is not sealed", "no seal")
    cells = sum([cell.tally.correct for cell in side.original]), attempts_of(side.original)
    whole = summary.counts_match(seal) and cells == (seal.correct, seal.samples)
    said = f"sealed {seal.correct}/{seal.samples}, recounted {summary.correct}/{summary.samples}"
    why = "the seal, the events and the projections do not agree: run `evalledger verify`"
    return Finding("same" if whole else "differs", why, said)


def _each(a: Side, b: Side, check: Callable[[Side], Finding]) -> Finding:
    """A check that each run must meet alone. It puts what it found in `a`."""
    ours, theirs = check(a), check(b)
    worst = _worst(ours, theirs)
    return SAME if worst.result == "same" else Finding(worst.result, worst.why, ours.a, theirs.a)


def _worst(*found: Finding) -> Finding:
    return max(found, key=lambda finding: _SEVERITY.index(finding.result))


def _named(key: CellKey) -> str:
    within = ", ".join(filter(None, key[1:]))
    return f"task {key[0]}" + (f" ({within})" if within else "")
