"""For each check, one way to break a passing sample so that the check should fail."""


def booked(sample):
    for call in sample.tool_calls:
        if call.name == "create_event":
            call.arguments["slot"] = "never"


def confirmed(sample):
    return {"tool_calls": [c for c in sample.tool_calls if c.name != "send_confirmation"]}


def no_conflict(sample):
    sample.metadata["overlapping_events"] = 1
