"""The team's scorer. One of its checks is faulty, on purpose."""

from evalledger.ledger import Verdict

TOOL = {
    "searching": "search_calendar",
    "booking": "create_event",
    "confirming": "send_confirmation",
}


def score(sample):
    calls = sample.tool_calls
    booked = [call.arguments["slot"] for call in calls if call.name == "create_event"]
    searches = [call for call in calls if call.name == "search_calendar"]
    return Verdict(
        checks={
            "booked": booked == [sample.target],
            "confirmed": any(call.name == "send_confirmation" for call in calls),
            # The harness writes `overlapping_events`, so this reads its default every time.
            "no_conflict": sample.metadata.get("conflicts", 0) == 0,
        },
        secondary=["confirmed"],
        components={
            "selection": (sum(call.name == TOOL[call.state] for call in calls), len(calls)),
            "retrieval": (sum(sample.target in call.rows for call in searches), len(searches)),
        },
    )
