"""What each repair voided, and where history under it parts from the original."""

from collections.abc import Sequence

from msgspec import Struct

from ..folds.catalog import RunState
from ..folds.gate import Judged
from ..folds.rounds import Round
from ..opinions import Opinion, Rescored
from .replay import replay
from .standing import WhatIf


class Voided(Struct, frozen=True):
    problem: str
    run: str
    holds_retrospectively: bool  # The new verdicts would also have met the problem.


class Parting(Struct, frozen=True):
    """The first round that passes under one scorer and not under the other."""

    run: str
    problem: str
    position: int
    passed: bool
    passed_retrospectively: bool
    languages: dict[str, tuple[int, int]]
    languages_retrospectively: dict[str, tuple[int, int]]


class Repair(Struct, frozen=True):
    rescore: str
    reason: str
    replaces: str
    scorer: str
    position: int
    finished: bool
    voided: list[Voided]
    parts_at: Parting | None


def repairs_of(
    question: WhatIf, runs: Sequence[RunState], rounds: list[Judged] | None, problem: str | None
) -> list[Repair]:
    """`rounds` are those of the original verdicts, before any was marked superseded."""
    views, track = question.views, question.track
    if rounds is None and track.repairs:
        rounds = replay(track, runs, Opinion(views), question.gate, problem).rounds
    repairs: list[Repair] = []
    for rescore in filter(None, map(views.rescore, track.repairs)):
        started = rescore.started
        judged = [run for run in runs if (run.opened.scorer or "") == started.replaces]
        again = replay(track, judged, Rescored(views, rescore), question.gate, problem).rounds
        original = {each.round.position: each.round for each in rounds or ()}
        pairs = [(original[each.round.position], each.round) for each in again if each.gate]
        met = {(each.run.opened.setup, each.round.problem) for each in again if each.round.promoted}
        setups = {run.number: run.opened.setup for run in judged}
        voided = [
            Voided(old.problem, old.run, (setups[old.opened], old.problem) in met)
            for old, _ in pairs
            if old.promoted
        ]
        comparable = ((old, new) for old, new in pairs if "not_rescored" not in new.reasons)
        parting = next(
            (_parting(old, new) for old, new in comparable if old.passed != new.passed), None
        )
        repairs.append(
            Repair(
                rescore.name,
                started.reason or "",
                started.replaces or "",
                started.scorer,
                started.position,
                rescore.finished is not None,
                voided,
                parting,
            )
        )
    return repairs


def _parting(old: Round, new: Round) -> Parting:
    return Parting(
        old.run, old.problem, old.position, old.passed, new.passed, old.languages, new.languages
    )
