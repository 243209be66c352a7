"""Which runs a re-score covers, and whether the ledger holds it already."""

from collections.abc import Sequence
from functools import cache, partial

from .. import streams
from ..aggregates import Rescore, Run, load_history
from ..errors import BadInput, Conflict, NotFound, suggest
from ..events import RescoreStarted, ScorerRecorded, decode_as
from ..runs.lifecycle import need_run
from ..scorers import Scorer
from ..store.batch import Batch

UNNAMED = ""  # Stands for the scorer of runs that name none.


def plan(
    batch: Batch,
    scorer: Scorer,
    tracks: list[str],
    *,
    repair: bool,
    track: str | None,
    runs: Sequence[str],
    replaces: str | None,
) -> RescoreStarted:
    if repair and runs:
        raise BadInput(
            "a repair re-scores every run that the defective scorer judged on its track. Leave "
            "out --run, or ask for a --second-opinion."
        )
    if replaces is not None and not repair:
        raise BadInput("--replaces belongs to a repair. Add --repair, or leave it out.")
    chosen = [need_run(batch, name) for name in dict.fromkeys(runs)]
    history = cache(partial(load_history, batch))
    if not chosen and track is None:  # Some tracks may hold only a gate or steps.
        tracks = [name for name in tracks if history(name)[0]] or tracks
    track = _one_track(sorted({run.opened.track for run in chosen}) or tracks, track)
    standing, earlier = history(track)
    chosen = chosen or [run for run in standing if not run.copy_of]
    if repair and chosen:
        replaces = _defective(batch, scorer, chosen, earlier, replaces)
        chosen = [run for run in chosen if (run.opened.scorer or UNNAMED) == replaces]
    counts = [(run.number, batch.length(streams.samples(run.number))) for run in chosen]
    covered = tuple(sorted(pair for pair in counts if pair[1]))
    if not covered:
        raise NotFound(f"track {track!r} holds no sample to re-score. Import a run first.")
    return RescoreStarted(
        track=track,
        rescore="",
        scorer=scorer.hash,
        scorer_name=scorer.name,
        runs=covered,
        replaces=replaces,
    )


def held_already(batch: Batch, wanted: RescoreStarted) -> Rescore | None:
    """The same re-score, finished, or one that was interrupted before more runs came."""
    if not batch.length(streams.scorer(wanted.scorer)):  # Spares a new scorer the whole history.
        return None
    runs, rescores = load_history(batch, wanted.track)
    standing, numbers = {run.number for run in runs}, {run for run, _ in wanted.runs}
    for rescore in reversed(rescores):
        started = rescore.started
        if (started.scorer, started.replaces) == (wanted.scorer, wanted.replaces):
            covered = tuple(pair for pair in started.runs if pair[0] in standing)
            interrupted = not rescore.finished and {run for run, _ in covered} <= numbers
            if covered == wanted.runs or interrupted:
                return rescore
    return None


def _one_track(fitting: list[str], track: str | None) -> str:
    if track is not None and track not in fitting:
        raise NotFound(f"track {track!r} holds none of these runs. {suggest(track, fitting)}")
    if track is None and len(fitting) != 1:
        raise BadInput(f"a re-score covers one track. Give --track. {suggest('', fitting)}")
    return track or fitting[0]


def _defective(
    batch: Batch, scorer: Scorer, runs: list[Run], earlier: list[Rescore], named: str | None
) -> str:
    names = {(h := run.opened.scorer or UNNAMED): _name(batch, h) for run in runs}
    repairs = {r.started.replaces: r.started.scorer for r in earlier}
    if named is not None:
        fitting = [
            h for h in names if names[h] == named or (len(named) > 3 and h.startswith(named))
        ]
    else:
        again = [h for h in names if repairs.get(h) == scorer.hash]
        fitting = again or [h for h in names if h not in repairs] or list(names)
    if len(fitting) != 1:
        listed = ", ".join(f"{name} ({h[:12] or 'no hash'})" for h, name in names.items())
        raise BadInput(f"name the defective scorer or its hash with --replaces, one of: {listed}.")
    if fitting[0] == scorer.hash:
        raise Conflict(
            f"{scorer.name} ({scorer.hash[:12]}) is the scorer that judged these runs, and cannot "
            "repair itself. Change it first, or ask for a --second-opinion."
        )
    return fitting[0]


def _name(batch: Batch, scorer_hash: str) -> str:
    last = batch.last(streams.scorer(scorer_hash))
    return decode_as(ScorerRecorded, last[2]).name if last else "unnamed"
