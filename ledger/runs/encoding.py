"""From a sample and its verdict to their events."""

from collections.abc import Collection
from typing import Any

import msgspec
from xxhash import xxh3_128_hexdigest

from ..codec import encode
from ..events import SampleRecorded, VerdictRecorded
from ..gates import language_of
from ..samples.model import Sample, Tokens
from ..samples.times import seconds_of
from ..samples.verdicts import Verdict, outcome_of, stated_verdict
from ..store.bodies import Digests

_encode_sorted = msgspec.json.Encoder(order="sorted").encode
_NO_TOKENS = Tokens()


class Encoder:
    """For one thread. It remembers what neighbours share: this is the hot loop of an import."""

    def __init__(self, secret: bytes) -> None:
        self._keyed = Digests(secret).of
        self._question: tuple[object, object, object, bytes, bytes] = None, None, None, b"", b""
        self._stated: dict[tuple[bool | None, str | None], bytes] = {}

    def sample(self, sample: Sample, body: bytes, attempt: int) -> SampleRecorded:
        task = sample.task
        last_task, last_prompt, last_target, prompt, target = self._question
        if task != last_task or sample.prompt != last_prompt or sample.target != last_target:
            prompt = self._digest("prompt", task, sample.prompt)
            target = self._digest("target", task, sample.target)
            self._question = task, sample.prompt, sample.target, prompt, target
        tokens = sample.tokens or _NO_TOKENS
        tool_errors = 0
        for call in sample.tool_calls:
            if call.error or call.exit_code:
                tool_errors += 1
        return SampleRecorded(
            task,
            language_of(sample.language),
            sample.strategy or "",
            attempt,
            self._keyed(body),
            prompt,
            target,
            b"" if sample.output is None else self._output_digest(task, sample.output),
            sample.latency,
            sample.family or "",
            tokens.input,
            tokens.output,
            tokens.cache,
            len(sample.tool_calls),
            tool_errors,
            None if sample.time is None else seconds_of(sample.time),
            sample.cost,
            self._digest("uuid", "", sample.uuid, 15) if sample.uuid else None,
            sample.replay,
            sample.status,
            sample.escape_attempts,
            sample.breaches,
        )

    def stated(
        self, sample: Sample, secondary: Collection[str] = (), required: Collection[str] = ()
    ) -> bytes:
        """The event of the verdict that the sample arrived with."""
        rich = sample.checks or sample.scores or sample.components or "flags" in sample.metadata
        if rich or secondary or required:
            return encode(self._event(stated_verdict(sample), secondary, required))
        key = sample.correct, sample.verdict
        if key not in self._stated:
            self._stated[key] = encode(self._event(stated_verdict(sample), (), ()))
        return self._stated[key]

    def scored(self, verdicts: list[Verdict]) -> tuple[list[bytes], list[bytes]]:
        """The events of a scorer's verdicts, and their notes as bodies."""
        states: dict[int, bytes] = {}
        notes: dict[int, bytes] = {}
        identities = list(map(id, verdicts))
        for identity, verdict in dict(zip(identities, verdicts, strict=True)).items():
            notes[identity] = note = encode(verdict.note) if verdict.note else b""
            states[identity] = encode(self._event(verdict, verdict.secondary, (), note))
        return list(map(states.__getitem__, identities)), list(map(notes.__getitem__, identities))

    def _event(
        self,
        verdict: Verdict,
        secondary: Collection[str],
        required: Collection[str],
        note: bytes = b"",
    ) -> VerdictRecorded:
        flags = verdict.flags
        return VerdictRecorded(
            verdict.outcome or outcome_of(verdict.checks, secondary, required),
            verdict.checks,
            verdict.scores,
            verdict.components,
            flags if isinstance(flags, dict) else dict.fromkeys(flags, True),
            self._keyed(note) if note else None,
        )

    def _digest(self, kind: str, task: str, value: Any, size: int = 9) -> bytes:
        """Salted with the task, so that a receipt does not show which tasks share an answer."""
        if value is None:
            return b""
        return self._keyed(f"{kind}\0{task}\0{_text(value)}".encode(), size)

    def _output_digest(self, task: str, output: Any) -> bytes:
        """It only finds repeats, and the body's digest covers the text, so a fast hash may lead."""
        text = output if type(output) is str else _text(output)
        return self._keyed(f"output\0{task}\0{xxh3_128_hexdigest(text.encode())}".encode(), 9)


def _text(value: Any) -> str:
    return value if type(value) is str else _encode_sorted(value).decode()
