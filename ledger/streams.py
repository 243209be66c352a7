"""The names of streams. A stream's events are numbered from 1 without a gap."""

COMMITS = "commits"
RESCORES = "rescores"  # An index of every re-score's start.
TRACK, SCORER, STEPS = "track/", "scorer/", "steps/"


def samples(run: int) -> str:
    return f"s{run}"


def verdicts(run: int, rescore: int = 0) -> str:
    return f"v{run}.{rescore}" if rescore else f"v{run}"


def verdicts_owner(stream: str) -> tuple[int, int]:
    """The run and the re-score (0 for the original verdicts) that `verdicts` was given."""
    run, _, rescore = stream[1:].partition(".")
    return int(run), int(rescore or 0)


def track(name: str) -> str:
    return TRACK + name


def signature(keyed: str) -> str:
    return f"signature/{keyed}"


def scorer(scorer_hash: str) -> str:
    return SCORER + scorer_hash


def steps(track: str) -> str:
    return STEPS + track


# The rest are indexes: their events point into a track's stream.


def run(name: str) -> str:
    return f"run/{name}"


def gates(track: str) -> str:
    return f"gates/{track}"


def conditions(track: str) -> str:
    return f"conditions/{track}"


def rescore(name: str) -> str:
    return f"rescore/{name}"


def content(digest: str) -> str:
    """Runs and re-scores by what they hold, to recognise them when they come again."""
    return f"content/{digest}"
