from ... import projections
from .. import words
from ..command import Output, command, open_ledger
from ..terminal import paragraph


@command("evalledger rebuild")
def rebuild() -> Output:
    """Throw the projections away, and fold them again from the events."""
    result = projections.rebuild(open_ledger())
    text = f"Rebuilt the projections from {words.count(result.head.position, 'event')}"
    return Output(result, lambda: paragraph(f"{text}, in {result.path}" if result.path else text))
