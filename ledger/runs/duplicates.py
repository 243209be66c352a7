"""Whether a sample that comes again is the same sample, and what to say when it is not."""

from collections.abc import Callable

from msgspec import structs

from ..errors import Conflict
from ..events import SampleKey, SampleRecorded
from ..samples.model import Sample

_FACTS = tuple(name for name in SampleRecorded.__struct_fields__ if name != "body")
# A harness that grades a log again may add its grader's tokens and time, or grade a crashed sample.
_EVIDENCE = ("prompt", "target", "output")


def differing_facts(
    held: SampleRecorded,
    given: SampleRecorded,
    bodies: Callable[[], tuple[Sample | None, Sample | None]] | None,
) -> list[str]:
    """What differs, apart from the verdict. Without `bodies`, only the evidence is compared."""
    names = _FACTS if bodies else _EVIDENCE
    differing = [name for name in names if getattr(held, name) != getattr(given, name)]
    if differing or not bodies or held.body == given.body:
        return differing
    # The same sample can be spelt in many ways, so other bytes are not yet other content.
    old, new = bodies()
    if old is None or new is None:
        return []
    differing = [name for name in ("error", "tool_calls") if old[name] != new[name]]
    keys = sorted({*old.metadata, *new.metadata} - {"source", "flags"})
    return differing + [key for key in keys if old.metadata.get(key) != new.metadata.get(key)]


def without_body(sample: SampleRecorded) -> SampleRecorded:
    return structs.replace(sample, body=b"")


def describe(key: SampleKey) -> str:
    names = ("task", "language", "strategy", "attempt")
    return ", ".join(
        f"{name} {part!r}" for name, part in zip(names, key, strict=True) if part != ""
    )


def conflict(key: SampleKey, differing: list[str], here: str, there: str) -> Conflict:
    return Conflict(
        f"{here}: the sample with {describe(key)} is also {there}, with another "
        f"{', '.join(differing)}. Give a new draw its own attempt number or run id, or retract "
        "the run that is wrong."
    )
